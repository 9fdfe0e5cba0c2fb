"""The worktree as last seen, and the scan that finds what has changed since.

Each directory has one signature over its entries' stat data. Only where that differs are entries
compared, and only entries whose own stat data differs are read. Bytes are taken raw from the disk:
anything that goes through Git's index loses them to line-end conversion and filters.
"""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dsh_git import limits, platforms, progress
from dsh_git.config import POLICY_FILE, TrackingSettings
from dsh_git.errors import DshGitError
from dsh_git.journal import Change, State, Worktree, states
from dsh_git.journal.states import ABSENT, Copied, Directory, LargeFile, Uncovered, UncoveredReason
from dsh_git.store import Database
from dsh_git.system import birth
from dsh_git.track import coverage, listings, signatures
from dsh_git.track.listings import NOTHING_SEEN, Listing, SeenFile

# An edit in the same clock tick as our read leaves the stat data unchanged, so anything this fresh
# is read again next time. Whole-second timestamps mean a coarser clock.
_FRESH_NS = 25_000_000
_FRESH_COARSE_NS = 2_100_000_000


class BudgetError(DshGitError):
    """The worktree has more files, or more to copy, than the settings allow."""


def _join(directory: str, name: str) -> str:
    return f"{directory}/{name}" if directory else name


class _Visit(NamedTuple):
    """A directory to look at. What a newly covered one holds is not a change, since we never knew it."""

    directory: str
    is_newly_covered: bool = False


class _Reading(NamedTuple):
    """A directory as it is now, beside what the last scan saw."""

    visit: _Visit
    status: os.stat_result
    entries: dict[str, os.stat_result]
    last: Listing


@dataclass
class _Scan:
    """What one scan has found so far."""

    previous_ns: int = 0
    started_ns: int = field(default_factory=time.time_ns)
    changes: list[Change] = field(default_factory=list)
    file_count: int = 0
    rules_changed: bool = False
    # The inodes of covered files that have left their place, and of new files older than the last scan.
    departed: set[int | None] = field(default_factory=set)
    arrived: dict[str, int] = field(default_factory=dict)

    def note_departure(self, seen: SeenFile) -> None:
        if isinstance(seen.state, Copied):
            self.departed.add(seen.inode)

    def moved_in(self) -> set[str]:
        """Return the paths of the files that came from a place which we do not cover."""
        return {path for path, inode in self.arrived.items() if inode not in self.departed}

    def findings(self) -> list[Change]:
        """Return the changes. A file that was moved in is someone's and may be their only copy, not new."""
        foreign = self.moved_in()
        found = []
        for change in self.changes:
            if change.path in foreign and change.before == ABSENT:
                change = Change(change.path, Uncovered(UncoveredReason.MOVED_IN), change.after)
            found.append(change)
        return found

    def is_fresh(self, status: os.stat_result) -> bool:
        """Tell whether an entry changed so lately that another edit could leave its stat data the same."""
        newest = status.st_ctime_ns
        if newest < status.st_mtime_ns < time.time_ns():  # On Windows, ctime is the time of creation.
            newest = status.st_mtime_ns
        margin = _FRESH_NS if newest % 1_000_000_000 else _FRESH_COARSE_NS
        return newest > self.started_ns - margin


class Snapshot:
    """One worktree as it was last scanned. All its sessions share it."""

    def __init__(self, root: Path, database: Database, settings: TrackingSettings) -> None:
        self._root = root
        self._database = database
        self._settings = settings
        self._worktree = Worktree(root, settings.max_file_size)
        self._coverage = coverage.Coverage(root, settings.exclude)
        self.file_count = 0
        self.moved_in: set[str] = set()

    def reaches(self, path: str) -> bool:
        """Tell whether a scan looks at this path."""
        return self._database.listing(path.rpartition("/")[0]) is not None

    def last_seen(self, path: str) -> State:
        directory, _, name = path.rpartition("/")
        return (listings.read(self._database, directory) or {}).get(name, NOTHING_SEEN).state

    def uncovered(self) -> dict[str, UncoveredReason]:
        """Return everything that the last scan saw and keeps no copy of."""
        reasons = {}
        for path, record in self._database.uncovered().items():
            if why := states.why_uncovered(states.from_record(record)):
                reasons[path] = why
        return reasons

    def capture(self, path: str, status: os.stat_result | None = None) -> State:
        """Read one path from the disk, and keep its bytes."""
        if self._coverage.is_excluded(path):
            return Uncovered(UncoveredReason.EXCLUDED)
        state, data = self._worktree.read_last_name(path, status)
        if isinstance(state, Copied):
            self._database.contents.add(state.content, data)
        return state

    def refresh(self, paths: Iterable[str]) -> list[Change]:
        """Bring single paths up to date without a scan."""
        scan = _Scan()
        by_directory: dict[str, list[str]] = {}
        for path in sorted(paths):
            by_directory.setdefault(path.rpartition("/")[0], []).append(path)
        for directory in sorted(by_directory):
            if (listing := listings.read(self._database, directory)) is not None:
                for path in by_directory[directory]:
                    self._refresh_entry(scan, listing, path)
                listings.write(self._database, directory, listing)
        return scan.changes

    def _refresh_entry(self, scan: _Scan, listing: Listing, path: str) -> None:
        name = path.rpartition("/")[2]
        before = listing.get(name, NOTHING_SEEN).state
        after = self.capture(path)
        if isinstance(after, Directory) and isinstance(before, Uncovered):
            return
        if isinstance(after, Directory) and not isinstance(before, Directory):
            if why := self._coverage.skipped([path]).get(path):
                after = Uncovered(why, is_directory=True)
            else:
                listings.write(self._database, path, {})
        self._note(scan, Change(path, before, after))
        try:
            listing[name] = SeenFile(after, os.lstat(self._root / path).st_ino)
        except OSError:
            listing.pop(name, None)

    def scan(self, previous_ns: int) -> list[Change]:
        """Walk the worktree. The first scan is the starting point, and reports nothing."""
        scan = _Scan(previous_ns)
        is_first = not self.reaches("")
        if is_first:
            self._database.contents.start_borrowing()
        unchanged = self._unchanged_directories()
        level = [_Visit("", is_newly_covered=is_first)]
        while level:
            stale = []
            following = []
            for visit in level:
                if visit.directory in unchanged:
                    file_count, folders = unchanged[visit.directory]
                    scan.file_count += file_count
                    following += [_Visit(_join(visit.directory, name)) for name in folders]
                else:
                    stale.append(visit)
            level = following + self._compare_level(scan, stale)
        self.file_count = scan.file_count
        self.moved_in |= scan.moved_in()
        if scan.rules_changed:  # Skipped directories are judged again when their parent is compared.
            self._database.drop_signatures()
            return scan.findings() + self.scan(previous_ns)
        return scan.findings()

    def _unchanged_directories(self) -> dict[str, tuple[int, list[str]]]:
        """Return each unchanged directory's number of files, and the names of its covered subdirectories."""
        rows = self._database.signed_directories()
        root = os.fsencode(self._root)
        now = signatures.current([(b"%b/%b" % (root, row.path), row.names) for row in rows])
        unchanged = {}
        for row, signature in zip(rows, now, strict=True):
            if row.signature == signature:
                folders = os.fsdecode(row.folders).split("/") if row.folders else []
                entry_count = row.names.count(b"/") + 1 if row.names else 0
                unchanged[os.fsdecode(row.path)] = (entry_count - len(folders), folders)
        return unchanged

    def _read_directory(self, visit: _Visit) -> _Reading | None:
        """Return the stat data of a directory and its entries, or None if it cannot be read."""
        path = f"{self._root}/{visit.directory}"
        entries = {}
        try:
            status = os.lstat(path)
            for name in sorted(os.listdir(path)):
                if not coverage.is_nobodys(name) or (visit.directory and name == ".git"):
                    try:
                        entries[name] = os.lstat(f"{path}/{name}")
                    except FileNotFoundError:
                        continue
        except OSError:
            return None
        last = listings.read(self._database, visit.directory) or {}
        return _Reading(visit=visit, status=status, entries=entries, last=last)

    def _compare_level(self, scan: _Scan, stale: list[_Visit]) -> list[_Visit]:
        """Compare the stale directories of one depth, and return their subdirectories.

        They go together, so that a single `git check-ignore` judges all the new directories in them.
        """
        readings = []
        unjudged = []
        for reading in filter(None, map(self._read_directory, stale)):
            readings.append(reading)
            for name, status in reading.entries.items():
                if not stat.S_ISDIR(status.st_mode):
                    scan.file_count += 1
                elif name != ".git" and not isinstance(reading.last.get(name, NOTHING_SEEN).state, Directory):
                    unjudged.append(_join(reading.visit.directory, name))
            self._require_budget(scan)
        skipped = self._coverage.skipped(unjudged)
        return [visit for reading in readings for visit in self._compare(scan, reading, skipped)]

    def _compare(self, scan: _Scan, reading: _Reading, skipped: dict[str, UncoveredReason]) -> list[_Visit]:
        """Note what has changed in one directory, and return its subdirectories."""
        directory, is_newly_covered = reading.visit
        following = []
        listing: Listing = {}
        for name, status in reading.entries.items():
            path = _join(directory, name)
            last = reading.last.pop(name, NOTHING_SEEN)
            state = self._state(scan, path, status, last, skipped.get(path))
            facts = None if scan.is_fresh(status) else listings.facts_of(status)
            listing[name] = SeenFile(state, status.st_ino, facts)
            if not is_newly_covered and state != last.state:
                self._note(scan, Change(path, last.state, state))
                self._note_move(scan, path, status, last, state)
            if isinstance(state, Directory):
                following.append(_Visit(path, is_newly_covered or isinstance(last.state, Uncovered)))
        for name, last in reading.last.items():
            scan.note_departure(last)
            self._note(scan, Change(_join(directory, name), last.state, ABSENT))
        has_fresh_entry = any(seen.facts is None for seen in listing.values())
        is_settled = not has_fresh_entry and not scan.is_fresh(reading.status)
        signature = signatures.of([reading.status, *reading.entries.values()]) if is_settled else None
        listings.write(self._database, directory, listing, signature)
        if scan.file_count > 5000:
            progress.report("scanning-worktree", count=f"{scan.file_count:,}")
        return following

    def _state(
        self, scan: _Scan, path: str, status: os.stat_result, last: SeenFile, skip: UncoveredReason | None
    ) -> State:
        """Return an entry's state now. A file is read only if its stat data cannot vouch for the last one."""
        is_directory = stat.S_ISDIR(status.st_mode)
        if coverage.is_nested_git(path):
            why = UncoveredReason.NESTED_HISTORY if is_directory else UncoveredReason.LINK_TO_HISTORY
            return Uncovered(why)
        if is_directory:
            if not platforms.can_list(f"{self._root}/{path}"):
                skip = UncoveredReason.UNREADABLE
            if skip or self._coverage.is_excluded(path):
                return Uncovered(skip or UncoveredReason.EXCLUDED, is_directory=True)
        elif last.is_vouched_by(status) and not isinstance(last.state, Uncovered):
            return last.state
        state = self.capture(path, status)
        self._require_budget(scan)
        return state

    def _note_move(
        self, scan: _Scan, path: str, status: os.stat_result, last: SeenFile, state: State
    ) -> None:
        """Note a changed entry's old inode as departed, and its new one as arrived if that file is old."""
        if last.inode == status.st_ino:
            return
        scan.note_departure(last)
        is_only_name = isinstance(state, Copied | LargeFile) and status.st_nlink == 1
        if is_only_name and birth.predates(f"{self._root}/{path}", status, scan.previous_ns):
            scan.arrived[path] = status.st_ino

    def _note(self, scan: _Scan, change: Change) -> None:
        """Add a change to the scan. A directory that is gone takes all that it held with it."""
        if isinstance(change.before, Directory) and not isinstance(change.after, Directory):
            inside = list(self._forget(scan, change.path))
            if not isinstance(change.after, Uncovered):
                scan.changes += inside
        if change.before != change.after and not all(isinstance(side, Uncovered) for side in change.sides):
            scan.changes.append(change)
            scan.rules_changed |= change.path.rpartition("/")[2] in (".gitignore", POLICY_FILE)

    def _forget(self, scan: _Scan, directory: str) -> Iterator[Change]:
        """Drop the listings at and below a directory, and yield the removal of each of their entries."""
        waiting = [directory]
        while waiting:
            directory = waiting.pop()
            for name, seen in (listings.read(self._database, directory) or {}).items():
                scan.note_departure(seen)
                yield Change(_join(directory, name), seen.state, ABSENT)
                if isinstance(seen.state, Directory):
                    waiting.append(_join(directory, name))
            self._database.drop_listing(directory)

    def _require_budget(self, scan: _Scan) -> None:
        if scan.file_count > self._settings.max_files:
            raise BudgetError("too-many-files", root=self._root, limit=f"{self._settings.max_files:,}")
        # Once tracking has begun it goes on, since stopping would leave changes with no way back.
        if not scan.previous_ns and self._database.contents.bytes_added > self._settings.max_store_size:
            raise BudgetError(
                "too-much-to-copy", root=self._root, limit=limits.describe(self._settings.max_store_size)
            )
