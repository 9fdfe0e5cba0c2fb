"""The private store's database: file contents, the last scan of each worktree, and running calls.

SQLite gives one durable commit for a whole scan, and leaves no temporary files when killed.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dsh_git import files
from dsh_git.errors import DshGitError

_VERSION = 1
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


def path_in(private_dir: Path) -> Path:
    return private_dir / "store.db"


@contextmanager
def connect(private_dir: Path) -> Iterator[sqlite3.Connection]:
    """Lock the store and open it. What the caller has not committed when it fails is discarded."""
    path = path_in(private_dir)
    with files.locked(private_dir / "store.lock"):
        if path.is_symlink():
            raise DshGitError(f"{path} is a symlink", hint="remove it")
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        try:
            with closing(sqlite3.connect(path)) as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
                if version > _VERSION:
                    raise DshGitError(f"{path} was written by a newer dsh-git", hint="upgrade dsh-git")
                if version == 0:
                    database.executescript(_SCHEMA)
                database.executescript("PRAGMA secure_delete = ON; PRAGMA fullfsync = ON")
                yield database
                database.commit()
        except sqlite3.DatabaseError as error:
            is_damaged = not isinstance(error, sqlite3.OperationalError)
            hint = "move it away to start afresh; earlier sessions then cannot be rolled back"
            raise DshGitError(f"{path}: {error}", hint=hint if is_damaged else "") from None
