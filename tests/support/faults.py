"""Breaks the running process at a durable write, by wrapping the libraries that make them.

As a script, it runs whichever dsh-git its Python has: `faults.py FAULT COUNT LOG ARGUMENT...`.
"""

import errno
import itertools
import os
import re
import runpy
import signal
import sqlite3
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # On Windows, any signal ends a process at once.
FSYNC = "fsync"
REPLACE = "replace"
SQLITE_COMMIT = "SQLite commit"
GIT_REF = "git update-ref"
NO_SPACE = os.strerror(errno.ENOSPC)
_COMMITS = re.compile(r"(^|;)\s*(COMMIT|END)\b", re.IGNORECASE)


def after(point):
    return f"after {point}"


class _Points:
    """Counts the points that the process passes. Both faults number them alike."""

    def __init__(self, fault, count, log):
        self._fault, self._count, self._log = fault, count, log
        self._numbers = itertools.count(1)

    def reach(self, point, *, can_fail=True):
        """Returns whether the disk is full, unless the process dies here."""
        if next(self._numbers) < self._count or not (can_fail or self._fault == "kill"):
            return False
        with open(self._log, "a") as log:
            log.write(f"{point}\n")
        if self._fault == "kill":
            os.kill(os.getpid(), KILL)
        return True

    @contextmanager
    def around(self, point):
        yield self.reach(point)
        self.reach(after(point), can_fail=False)


def _break_files(points):
    def broken(point, real, *args, **kwargs):
        if points.reach(point):
            raise OSError(errno.ENOSPC, NO_SPACE)
        return real(*args, **kwargs)

    os.fsync = partial(broken, FSYNC, os.fsync)
    os.replace = partial(broken, REPLACE, os.replace)


def _break_sqlite(points):
    class Connection(sqlite3.Connection):
        def _run(self, commits, real, *args):
            if not commits:
                return real(*args)
            with points.around(SQLITE_COMMIT) as is_full:
                if is_full:
                    self.rollback()
                    error = sqlite3.OperationalError("database or disk is full")
                    error.sqlite_errorcode, error.sqlite_errorname = sqlite3.SQLITE_FULL, "SQLITE_FULL"
                    raise error
                return real(*args)

        def commit(self):
            return self._run(self.in_transaction, super().commit)

        def __exit__(self, *error):
            return self._run(self.in_transaction and error[0] is None, super().__exit__, *error)

        def execute(self, statement, *args):
            return self._run(_COMMITS.match(statement), super().execute, statement, *args)

        def executescript(self, script):
            return self._run(self.in_transaction or _COMMITS.search(script), super().executescript, script)

    sqlite3.connect = partial(sqlite3.connect, factory=Connection)


def _break_update_ref(points):
    real = subprocess.run
    failing = ["sh", "-c", f"echo 'fatal: update_ref failed: {NO_SPACE}' >&2; exit 128"]

    def broken(words, *args, **kwargs):
        if "update-ref" not in words:
            return real(words, *args, **kwargs)
        with points.around(GIT_REF) as is_full:
            return real(failing if is_full else words, *args, **kwargs)

    subprocess.run = broken


def break_at(fault, count, log):
    """`kill` dies at the count-th point. `full` fails that one and every later one.

    Each point that broke is named on a line of the file `log`.
    """
    points = _Points(fault, count, log)
    for install in (_break_files, _break_sqlite, _break_update_ref):
        install(points)


if __name__ == "__main__":
    _, fault, count, log, *sys.argv[1:] = sys.argv
    break_at(fault, int(count), log)
    runpy.run_module("dsh_git", run_name="__main__")
