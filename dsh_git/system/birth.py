"""When a file came into being. A move keeps that time, so it tells a moved file from a new one."""

import ctypes
import os
import struct

from dsh_git import platforms

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_BTIME_OFFSET = 80
_CLOCK_TICK_NS = 25_000_000


def born_ns(path: str, status: os.stat_result) -> int:
    """Python's stat has no birth time on Linux. Where the file system has none, the last edit stands in."""
    buffer = ctypes.create_string_buffer(256)
    if (statx := platforms.statx()) and statx(
        _AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, buffer
    ) == 0:
        seconds, nanoseconds = struct.unpack_from("qI", buffer, _BTIME_OFFSET)
        if struct.unpack_from("I", buffer)[0] & _STATX_BTIME and seconds:
            return int(seconds * 1_000_000_000 + nanoseconds)
    return int(getattr(status, "st_birthtime", status.st_mtime) * 1e9)


def predates(path: str, status: os.stat_result, moment_ns: int) -> bool:
    born = born_ns(path, status)
    # A whole second means a file system that rounds its times down.
    return born < moment_ns - (_CLOCK_TICK_NS if born % 1_000_000_000 else 2_000_000_000)
