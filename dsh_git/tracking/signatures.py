"""One signature for the stat data of a directory and its entries.

A scan is almost all `lstat` calls, which threads cannot share in Python. So a process that scans often
hands half of them to a helper: this module, run as a program. It ends when its input does.
"""

import marshal
import os
import struct
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from operator import attrgetter

from dsh_git import shipped

FACTS = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")
_HAS_DIRECTORY_HANDLES = os.stat in os.supports_dir_fd
_WORTH_SHARING = 200

Directory = tuple[bytes, bytes]  # Its path, and its entries' names joined by slashes.
_helpers: list[subprocess.Popen[bytes]] = []


def of(statuses: Iterable[os.stat_result]) -> bytes:
    return struct.pack("q", hash(tuple(map(FACTS, statuses))))


def _current(directory: Directory) -> bytes | None:
    """An unchanged directory still has the same names, so it need not be listed."""
    path, names = directory[0], directory[1].split(b"/") if directory[1] else []
    try:
        if not _HAS_DIRECTORY_HANDLES:
            return of(map(os.lstat, [path, *(b"%b/%b" % (path, name) for name in names)]))
        handle = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            return of([os.fstat(handle), *map(partial(os.lstat, dir_fd=handle), names)])
        finally:
            os.close(handle)
    except OSError:
        return None


def start_helper() -> None:
    with suppress(OSError):
        command = [*shipped.python_command(), "-m", __name__]
        pipe = subprocess.PIPE
        _helpers.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL))


def current(directories: list[Directory]) -> list[bytes | None]:
    if _helpers and len(directories) >= _WORTH_SHARING:
        helper, half = _helpers.pop(), len(directories) // 2  # Taken out, so that no other thread uses it.
        assert helper.stdin and helper.stdout
        with suppress(OSError, EOFError, ValueError):
            helper.stdin.write(_packed(directories[half:]))
            helper.stdin.flush()
            found = [*map(_current, directories[:half]), *marshal.loads(marshal.load(helper.stdout))]
            _helpers.append(helper)
            return found
        with suppress(OSError):
            helper.stdin.close()
    return [*map(_current, directories)]


def _packed(value: list[Directory] | list[bytes | None]) -> bytes:
    """Wrapped twice, because `marshal.load` reads a stream one small piece at a time."""
    return marshal.dumps(marshal.dumps(value))


if __name__ == "__main__":
    with suppress(EOFError):
        while True:
            sys.stdout.buffer.write(_packed([*map(_current, marshal.loads(marshal.load(sys.stdin.buffer)))]))
            sys.stdout.buffer.flush()
