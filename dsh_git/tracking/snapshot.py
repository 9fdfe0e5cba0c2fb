"""The worktree as last seen, and the scan that finds what has changed since.

Each directory has one signature over its entries' stat data. Only where that differs are entries
compared, and only entries whose own stat data differs are read. Bytes are taken raw from the disk:
anything that goes through Git's index loses them to line-end conversion and filters.
"""

import json
import os
import sqlite3
import stat
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dsh_git import limits, progress
from dsh_git.config import POLICY_FILE, Policy
from dsh_git.errors import DshGitError
from dsh_git.tracking import birth, coverage, signatures, states
from dsh_git.tracking.contents import Contents
from dsh_git.tracking.states import ABSENT, Change, State

# An edit in the same clock tick as our read leaves the stat data unchanged, so anything this fresh
# is read again next time. Whole-second timestamps mean a coarser clock.
_FRESH_NS = 25_000_000
_FRESH_COARSE_NS = 2_100_000_000
_SOME_DIRECTORY = 0o755  # The mode of an unknown that is a directory. Any other has none.

Listing = dict[
    str, tuple[State, str]
]  # Each name's state, and its inode with the stat data that vouches for it.


class BudgetError(DshGitError):
    pass


def _join(directory: str, name: str) -> str:
    return f"{directory}/{name}" if directory else name


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino}:{hash(signatures.FACTS(status))}"


@dataclass
class _Scan:
    started_ns: int
    changes: list[Change] = field(default_factory=list)
    file_count: int = 0
    rules_changed: bool = False
    # The inodes of covered files that have left their place, and of new files older than the last scan.
    departed: set[str] = field(default_factory=set)
    arrived: dict[str, str] = field(default_factory=dict)
    previous_ns: int = 0

    def note_departure(self, state: State, stamp: str) -> None:
        if state.is_stored:
            self.departed.add(stamp.partition(":")[0])

    def findings(self) -> list[Change]:
        """A file that came from a place we do not cover is someone's, and may be their only copy."""
        foreign = {path for path, inode in self.arrived.items() if inode not in self.departed}
        unknown = State("unknown", content=coverage.MOVED_IN)
        return [Change(one.path, unknown, one.after) if one.path in foreign else one for one in self.changes]

    def is_fresh(self, status: os.stat_result) -> bool:
        newest = status.st_ctime_ns
        if newest < status.st_mtime_ns < time.time_ns():  # On Windows, ctime is the time of creation.
            newest = status.st_mtime_ns
        return newest > self.started_ns - (_FRESH_NS if newest % 1_000_000_000 else _FRESH_COARSE_NS)


class Snapshot:
    def __init__(self, root: Path, database: sqlite3.Connection, contents: Contents, policy: Policy) -> None:
        self._root, self._database, self._contents, self._policy = root, database, contents, policy
        self._worktree = os.fsencode(root)
        self._coverage = coverage.Coverage(root, policy.exclude)
        self.file_count = 0

    def reaches(self, path: str) -> bool:
        """Whether a scan looks at this path."""
        return self._listing(path.rpartition("/")[0]) is not None

    def _listing(self, directory: str) -> Listing | None:
        query = "SELECT entries FROM listings WHERE worktree = ? AND path = ?"
        row = self._database.execute(query, (self._worktree, os.fsencode(directory))).fetchone()
        return None if row is None else _decode(row[0])

    def _store(self, directory: str, listing: Listing, signature: bytes | None) -> None:
        key = (self._worktree, os.fsencode(directory))
        folders = [name for name, (state, _) in listing.items() if state.kind == "directory"]
        names = (os.fsencode("/".join(listing)), os.fsencode("/".join(folders)))
        self._database.execute("REPLACE INTO directories VALUES (?, ?, ?, ?, ?)", (*key, signature, *names))
        has_uncovered = any(state.kind in ("unknown", "bulk") for state, _ in listing.values())
        self._database.execute(
            "REPLACE INTO listings VALUES (?, ?, ?, ?)", (*key, has_uncovered, json.dumps(listing))
        )

    def capture(self, path: str, status: os.stat_result | None = None) -> State:
        """Read one path from the disk, and keep its bytes."""
        if self._coverage.is_excluded(path):
            return State("unknown", content=coverage.EXCLUDED)
        state, data = states.read(f"{self._root}/{path}", self._policy.max_file_size, status)
        if state.is_stored:
            self._contents.add(state.content, data)
        return state

    def refresh(self, paths: Iterable[str]) -> list[Change]:
        """Bring single paths up to date without a scan."""
        scan = _Scan(time.time_ns())
        by_directory: dict[str, list[str]] = {}
        for path in sorted(paths):
            by_directory.setdefault(path.rpartition("/")[0], []).append(path)
        for directory in sorted(by_directory):
            if (listing := self._listing(directory)) is not None:
                for path in by_directory[directory]:
                    self._refresh_entry(scan, listing, path)
                self._store(directory, listing, None)
        return scan.changes

    def _refresh_entry(self, scan: _Scan, listing: Listing, path: str) -> None:
        name = path.rpartition("/")[2]
        before, after = listing.get(name, (ABSENT, ""))[0], self.capture(path)
        if after.kind == "directory" and before.kind == "unknown":
            return
        if after.kind == "directory" and before.kind != "directory":
            if reason := self._coverage.skipped([path]).get(path):
                after = State("unknown", _SOME_DIRECTORY, reason)
            else:
                self._store(path, {}, None)
        self._note(scan, path, before, after)
        try:
            listing[name] = (after, f"{os.lstat(self._root / path).st_ino}:")
        except OSError:
            listing.pop(name, None)

    def scan(self, previous_ns: int) -> list[Change]:
        """Walk the worktree. The first scan is the starting point, and reports nothing."""
        scan, is_first = _Scan(time.time_ns(), previous_ns=previous_ns), not self.reaches("")
        if is_first:
            self._contents.start_borrowing()
        unchanged = self._unchanged_directories()
        level = [("", is_first)]
        while level:
            stale, following = [], []
            for directory, is_adopted in level:
                if directory in unchanged:
                    file_count, folders = unchanged[directory]
                    scan.file_count += file_count
                    following += [(_join(directory, name), False) for name in folders]
                else:
                    stale.append((directory, is_adopted))
            level = following + self._compare_level(scan, stale)
        self.file_count = scan.file_count
        if scan.rules_changed:  # Skipped directories are judged again when their parent is compared.
            self._database.execute(
                "UPDATE directories SET signature = NULL WHERE worktree = ?", (self._worktree,)
            )
            return scan.findings() + self.scan(previous_ns)
        return scan.findings()

    def _unchanged_directories(self) -> dict[str, tuple[int, list[str]]]:
        """Each with the number of its files, and the names of its covered subdirectories."""
        query = (
            "SELECT path, names, signature, folders FROM directories WHERE "
            "worktree = ? AND signature IS NOT NULL"
        )
        rows = self._database.execute(query, (self._worktree,)).fetchall()
        now = signatures.current([(b"%b/%b" % (self._worktree, path), names) for path, names, _, _ in rows])
        unchanged = {}
        for (path, names, signature, folders), current in zip(rows, now, strict=True):
            if signature == current:
                inner = os.fsdecode(folders).split("/") if folders else []
                unchanged[os.fsdecode(path)] = (names.count(b"/") + bool(names) - len(inner), inner)
        return unchanged

    def _list(self, directory: str) -> tuple[os.stat_result, dict[str, os.stat_result]] | None:
        path, statuses = f"{self._root}/{directory}", {}
        try:
            own = os.lstat(path)
            for name in sorted(os.listdir(path)):
                if not coverage.is_nobodys(name) or (directory and name == ".git"):
                    try:
                        statuses[name] = os.lstat(f"{path}/{name}")
                    except FileNotFoundError:
                        continue
        except OSError:
            return None
        return own, statuses

    def _compare_level(self, scan: _Scan, stale: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
        """One depth at a time, so that a single `git check-ignore` judges all its new directories."""
        listed = []
        for directory, is_adopted in stale:
            if found := self._list(directory):
                listed.append((directory, is_adopted, self._listing(directory) or {}, *found))
                scan.file_count += sum(not stat.S_ISDIR(status.st_mode) for status in found[1].values())
                self._require_budget(scan)
        unjudged = [
            _join(directory, name)
            for directory, _, old, _, statuses in listed
            for name, status in statuses.items()
            if stat.S_ISDIR(status.st_mode)
            and name != ".git"
            and old.get(name, (ABSENT,))[0].kind != "directory"
        ]
        skipped = self._coverage.skipped(unjudged)
        following: list[tuple[str, bool]] = []
        for directory, is_adopted, old, own, statuses in listed:
            listing: Listing = {}
            for name, status in statuses.items():
                path, (before, stamp) = _join(directory, name), old.pop(name, (ABSENT, ""))
                after = self._state(scan, path, status, before, stamp, skipped.get(path))
                listing[name] = (after, f"{status.st_ino}:" if scan.is_fresh(status) else _stamp(status))
                if not is_adopted and after != before:
                    self._note(scan, path, before, after)
                    self._note_move(scan, path, status, before, stamp, after)
                if after.kind == "directory":
                    # What a directory held before it was covered is unknown, not new.
                    following.append((path, is_adopted or before.kind == "unknown"))
            for name, (before, stamp) in old.items():
                scan.note_departure(before, stamp)
                self._note(scan, _join(directory, name), before, ABSENT)
            is_settled = not scan.is_fresh(own) and not any(
                stamp.endswith(":") for _, stamp in listing.values()
            )
            self._store(directory, listing, signatures.of([own, *statuses.values()]) if is_settled else None)
            if scan.file_count > 5000:
                progress.report(f"Scanning the worktree: {scan.file_count:,} files")
        return following

    def _state(
        self, scan: _Scan, path: str, status: os.stat_result, before: State, stamp: str, skip: str | None
    ) -> State:
        if coverage.is_nested_git(path):
            return State(
                "unknown",
                content=coverage.GIT_DIRECTORY if stat.S_ISDIR(status.st_mode) else coverage.GIT_LINK,
            )
        if stat.S_ISDIR(status.st_mode) and not states.is_junction(status):
            if not os.access(f"{self._root}/{path}", os.R_OK | os.X_OK):
                skip = coverage.UNREADABLE
            if skip or self._coverage.is_excluded(path):
                return State("unknown", _SOME_DIRECTORY, skip or coverage.EXCLUDED)
            return State("directory", states.mode_of(status))
        if stamp and stamp == _stamp(status) and before.kind != "unknown":
            return before
        state = self.capture(path, status)
        if self._contents.bytes_added > self._policy.max_store_size:
            self._require_budget(scan)
        return state

    def _note_move(
        self, scan: _Scan, path: str, status: os.stat_result, before: State, stamp: str, after: State
    ) -> None:
        if not stamp.startswith(f"{status.st_ino}:"):
            scan.note_departure(before, stamp)
        is_only_name = after.kind in ("file", "link", "bulk") and status.st_nlink == 1
        if (
            before == ABSENT
            and is_only_name
            and birth.predates(f"{self._root}/{path}", status, scan.previous_ns)
        ):
            scan.arrived[path] = str(status.st_ino)

    def _note(self, scan: _Scan, path: str, before: State, after: State) -> None:
        if before.kind == "directory" and after.kind != "directory":
            for change in self._forget(scan, path):
                if after.kind != "unknown":
                    scan.changes.append(change)
        if before != after and not (before.kind == after.kind == "unknown"):
            scan.changes.append(Change(path, before, after))
            scan.rules_changed |= path.rpartition("/")[2] in (".gitignore", POLICY_FILE)

    def _forget(self, scan: _Scan, directory: str) -> Iterator[Change]:
        waiting = [directory]
        while waiting:
            directory = waiting.pop()
            for name, (state, stamp) in (self._listing(directory) or {}).items():
                scan.note_departure(state, stamp)
                yield Change(_join(directory, name), state, ABSENT)
                waiting += [_join(directory, name)] if state.kind == "directory" else []
            for table in ("directories", "listings"):
                key = (self._worktree, os.fsencode(directory))
                self._database.execute(f"DELETE FROM {table} WHERE worktree = ? AND path = ?", key)

    def _require_budget(self, scan: _Scan) -> None:
        hint = f"ignore or `exclude` what is not source, or raise the limit in {POLICY_FILE}"
        if scan.file_count > self._policy.max_files:
            raise BudgetError(
                f"{self._root} has more than {self._policy.max_files:,} files (max_files)", hint=hint
            )
        if self._contents.bytes_added > self._policy.max_store_size:
            size = limits.describe(self._policy.max_store_size)
            raise BudgetError(
                f"{self._root} has more than {size} of files to copy (max_store_size)", hint=hint
            )

    def uncovered(self) -> dict[str, State]:
        """Everything that the last scan saw and keeps no copy of."""
        query = "SELECT path, entries FROM listings WHERE worktree = ? AND has_uncovered = 1"
        rows = self._database.execute(query, (self._worktree,))
        return {
            _join(os.fsdecode(directory), name): state
            for directory, entries in rows
            for name, (state, _) in _decode(entries).items()
            if state.kind in ("unknown", "bulk")
        }


def _decode(entries: str) -> Listing:
    return {name: (State(*state), stamp) for name, (state, stamp) in json.loads(entries).items()}


def contents_in_use(database: sqlite3.Connection) -> set[str]:
    """What the last scans of all worktrees refer to: the next change's "before"."""
    rows = database.execute("SELECT entries FROM listings")
    return {state.content for (entries,) in rows for state, _ in _decode(entries).values() if state.is_stored}


def drop_missing_worktrees(database: sqlite3.Connection) -> None:
    for (worktree,) in database.execute("SELECT DISTINCT worktree FROM directories").fetchall():
        if not os.path.isdir(worktree):
            for table in ("directories", "listings", "notes"):
                database.execute(f"DELETE FROM {table} WHERE worktree = ?", (worktree,))
