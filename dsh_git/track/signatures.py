"""One signature for the stat data of a directory and its entries.

A scan is almost all `lstat` calls, which threads cannot share in Python. So a process that scans often
hands half of them to a helper.
"""

import os
import struct
from collections.abc import Iterable
from operator import attrgetter

from dsh_git import platforms
from dsh_git.second_process import Helper

FACTS = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")
_WORTH_SHARING = 200

Directory = tuple[bytes, bytes]  # Its path, and its entries' names joined by slashes.
_helpers: list[Helper[list[Directory], list[bytes | None]]] = []


def of(statuses: Iterable[os.stat_result]) -> bytes:
    return struct.pack("q", hash(tuple(map(FACTS, statuses))))


def _current(directory: Directory) -> bytes | None:
    """Return a directory's signature now. An unchanged one has the same names, so it need not be listed."""
    path, names = directory
    try:
        return of(platforms.statuses(path, names.split(b"/") if names else []))
    except OSError:
        return None


def _of_all(directories: list[Directory]) -> list[bytes | None]:
    return [*map(_current, directories)]


def start_helper() -> None:
    _helpers.append(Helper(_of_all))


def current(directories: list[Directory]) -> list[bytes | None]:
    """Return each directory's signature now, or None where it or one of those entries cannot be read."""
    if not _helpers or len(directories) < _WORTH_SHARING:
        return _of_all(directories)
    half = len(directories) // 2
    second = _helpers[0].begin(directories[half:])
    return _of_all(directories[:half]) + second.result()
