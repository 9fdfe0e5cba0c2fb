"""The private store's database: file contents, the last scan of each worktree, and running calls.

SQLite gives one durable commit for a whole scan, and leaves no temporary files when killed.
"""

import json
import os
import posixpath
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from dsh_git import platforms, recordfile
from dsh_git.errors import DshGitError
from dsh_git.messages import quote
from dsh_git.recordfile import Stored
from dsh_git.store.contents import Contents
from dsh_git.store.records import Activity, GitState, PendingLine, StateRecord
from dsh_git.system import processes

_VERSION = 1
_UNCOPIED = frozenset(("unknown", "bulk"))
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE IF NOT EXISTS contents (id TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS directories (
    worktree BLOB, path BLOB, signature BLOB, names BLOB, folders BLOB, PRIMARY KEY (worktree, path)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS listings (
    worktree BLOB, path BLOB, has_uncovered INTEGER, entries TEXT, PRIMARY KEY (worktree, path)
);
CREATE INDEX IF NOT EXISTS uncovered ON listings (worktree, has_uncovered);
CREATE TABLE IF NOT EXISTS notes (worktree BLOB, name TEXT, value TEXT, PRIMARY KEY (worktree, name));
PRAGMA user_version = {_VERSION};
COMMIT;
"""


# Each name in a directory, with its state and the stamp of its stat data.
ListingRecord = dict[str, tuple[StateRecord, str]]


class DirectoryRecord(NamedTuple):
    """A directory as it was last scanned.

    `names` and `folders` are its entries and its covered subdirectories, joined by slashes.
    """

    path: bytes
    names: bytes
    signature: bytes
    folders: bytes


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the database, which is made if need be, and commit if the block succeeds."""
    os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    try:
        with closing(sqlite3.connect(path)) as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > _VERSION:
                raise DshGitError("newer-record", path=path)
            if version == 0:
                connection.executescript(_SCHEMA)
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA fullfsync = ON")
            yield connection
            connection.commit()
    except sqlite3.DatabaseError as error:
        code = "database-failed" if isinstance(error, sqlite3.OperationalError) else "database-damaged"
        raise DshGitError(code, path=path, complaint=quote(str(error))) from None


def _decode(text: str, record_type: type[Stored]) -> Stored:
    try:
        return recordfile.decode(json.loads(text), record_type)
    except (ValueError, TypeError):
        raise sqlite3.DatabaseError("a record is malformed") from None


class Database:
    """One worktree's view of the database."""

    def __init__(self, connection: sqlite3.Connection, root: Path, contents: Contents) -> None:
        self._connection = connection
        self._worktree = os.fsencode(root)
        self.contents = contents

    def commit(self) -> None:
        self._connection.commit()

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        """Run a statement whose first parameter is this worktree."""
        return self._connection.execute(statement, (self._worktree, *values))

    # The last scan

    def listing(self, directory: str) -> ListingRecord | None:
        query = "SELECT entries FROM listings WHERE worktree = ? AND path = ?"
        row = self._run(query, os.fsencode(directory)).fetchone()
        return None if row is None else _decode(row[0], ListingRecord)

    def set_listing(self, directory: str, listing: ListingRecord, signature: bytes | None) -> None:
        path = os.fsencode(directory)
        kinds = {name: state.kind for name, (state, _) in listing.items()}
        names = os.fsencode("/".join(listing))
        folders = os.fsencode("/".join([name for name, kind in kinds.items() if kind == "directory"]))
        self._run("REPLACE INTO directories VALUES (?, ?, ?, ?, ?)", path, signature, names, folders)
        has_uncovered = not _UNCOPIED.isdisjoint(kinds.values())
        self._run("REPLACE INTO listings VALUES (?, ?, ?, ?)", path, has_uncovered, json.dumps(listing))

    def drop_listing(self, directory: str) -> None:
        for table in ("directories", "listings"):
            self._run(f"DELETE FROM {table} WHERE worktree = ? AND path = ?", os.fsencode(directory))

    def uncovered(self) -> dict[str, StateRecord]:
        """Return by path the entries of which no copy is kept."""
        rows = self._run("SELECT path, entries FROM listings WHERE worktree = ? AND has_uncovered = 1")
        return {
            posixpath.join(os.fsdecode(directory), name): state
            for directory, entries in rows
            for name, (state, _) in _decode(entries, ListingRecord).items()
            if state.kind in _UNCOPIED
        }

    def signed_directories(self) -> list[DirectoryRecord]:
        query = "SELECT path, names, signature, folders FROM directories "
        query += "WHERE worktree = ? AND signature IS NOT NULL"
        return list(map(DirectoryRecord._make, self._run(query)))

    def drop_signatures(self) -> None:
        self._run("UPDATE directories SET signature = NULL WHERE worktree = ?")

    # Small facts that outlive a process

    def _notes(self, prefix: str, record_type: type[Stored]) -> dict[str, Stored]:
        """Return the notes whose names have this prefix, by the rest of the name, oldest first."""
        query = "SELECT name, value FROM notes WHERE worktree = ? AND name >= ? AND name < ? ORDER BY rowid"
        rows = self._run(query, prefix, prefix + "\U0010ffff")
        return {name.removeprefix(prefix): _decode(value, record_type) for name, value in rows}

    def _set_note(self, name: str, record: object) -> None:
        """Write a note, or with None remove it."""
        if record is None:
            self._run("DELETE FROM notes WHERE worktree = ? AND name = ?", name)
        else:
            self._run("REPLACE INTO notes VALUES (?, ?, ?)", name, json.dumps(recordfile.encode(record)))

    def activities(self) -> dict[str, Activity]:
        """Return the calls and jobs that are on record as running, with `is_alive` brought up to date."""
        found = self._notes("running:", Activity)
        for activity in found.values():
            # From inside an agent's sandbox, no process of the host's can be seen.
            is_out_of_sight = (
                "DSH_SESSION_ID" in os.environ and activity.namespace != platforms.process_namespace()
            )
            activity.is_alive = any(is_out_of_sight or process.find() for process in activity.processes)
            if activity.is_job and activity.mark and not activity.is_alive:  # It may have forked away.
                activity.processes = processes.carrying(activity.mark)
                activity.is_alive = bool(activity.processes)
        return found

    def set_activity(self, key: str, activity: Activity | None) -> None:
        self._set_note(f"running:{key}", activity)

    def named_paths(self) -> dict[str, StateRecord]:
        """Return the paths that edit tools have named where no scan goes, as last seen."""
        return self._notes("named:", StateRecord)

    def set_named_path(self, path: str, state: StateRecord | None) -> None:
        self._set_note(f"named:{path}", state)

    def others_edits(self) -> dict[str, float]:
        """Return when someone other than a session last changed each path, for those changed lately."""
        return self._notes("others", dict[str, float]).get("", {})

    def set_others_edits(self, times: dict[str, float]) -> None:
        self._set_note("others", times or None)

    def outbox(self) -> list[PendingLine]:
        """Return the lines that are committed here, and may not be in their journals yet."""
        return self._notes("outbox", list[PendingLine]).get("", [])

    def set_outbox(self, lines: list[PendingLine]) -> None:
        self._set_note("outbox", lines or None)

    def git_state(self) -> GitState:
        return self._notes("git", GitState).get("", GitState())

    def last_scan_ns(self) -> int:
        return self._notes("scanned", int).get("", 0)

    def set_scanned(self, time_ns: int, git_state: GitState) -> None:
        self._set_note("scanned", time_ns)
        self._set_note("git", git_state)

    # Across all worktrees

    def _all_notes(self, prefix: str, record_type: type[Stored]) -> list[Stored]:
        rows = self._connection.execute("SELECT value FROM notes WHERE name LIKE ?", (f"{prefix}%",))
        return [_decode(value, record_type) for (value,) in rows]

    def sessions_running(self) -> set[str]:
        return {activity.session for activity in self._all_notes("running:", Activity)}

    def contents_in_use(self) -> set[str]:
        """Return what the last scans and the running calls refer to: the "before" of the next change."""
        states = self._all_notes("named:", StateRecord)
        staged: set[str] = set()
        for activity in self._all_notes("running:", Activity):
            states += (activity.named or {}).values()
            for contents in (activity.staged, *activity.at_risk.values()):
                staged.update(contents.values())
        for (entries,) in self._connection.execute("SELECT entries FROM listings"):
            states += (state for state, _ in _decode(entries, ListingRecord).values())
        return staged | {state.content for state in states if state.kind in ("file", "link")}

    def drop_missing_worktrees(self) -> None:
        for (worktree,) in self._connection.execute("SELECT DISTINCT worktree FROM directories").fetchall():
            if os.path.isdir(worktree):
                continue
            for table in ("directories", "listings", "notes"):
                self._connection.execute(f"DELETE FROM {table} WHERE worktree = ?", (worktree,))
