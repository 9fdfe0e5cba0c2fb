"""When a file came into being. A move keeps that time, so it tells a moved file from a new one."""

import ctypes
import os
import struct

from dsh_git import platforms

_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_BTIME_OFFSET = 80
_SECOND_NS = 1_000_000_000
_CLOCK_TICK_NS = 25_000_000


def born_ns(path: str, status: os.stat_result) -> int:
    """Return a file's birth time. Where the file system has none, the last edit stands in."""
    if (born := _born_by_statx(path)) is not None:
        return born
    # Before Python 3.12, Windows gives the birth time only as ctime.
    stand_in = status.st_ctime if platforms.SYSTEM == "win32" else status.st_mtime
    return int(getattr(status, "st_birthtime", stand_in) * 1e9)


def _born_by_statx(path: str) -> int | None:
    """Ask Linux itself, since Python's stat has no birth time there."""
    statx = platforms.statx()
    if not statx:
        return None
    buffer = ctypes.create_string_buffer(256)
    if statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, buffer) != 0:
        return None
    (filled_fields,) = struct.unpack_from("I", buffer)
    seconds, nanoseconds = struct.unpack_from("qI", buffer, _BTIME_OFFSET)
    if filled_fields & _STATX_BTIME and seconds:
        return int(seconds * _SECOND_NS + nanoseconds)
    return None


def predates(path: str, status: os.stat_result, moment_ns: int) -> bool:
    """Tell whether a file was surely born before a moment, however coarse the file system's clock is."""
    born = born_ns(path, status)
    # A whole second means a file system that rounds its times down.
    margin = _CLOCK_TICK_NS if born % _SECOND_NS else 2 * _SECOND_NS
    return born < moment_ns - margin
