"""All that Linux, macOS and Windows do differently. What is pure takes the `system`, for tests."""

import hashlib
import ntpath
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path, PurePath
from typing import Any

SYSTEM: str = sys.platform
CAN_POLL_PIPES = SYSTEM != "win32"
MODE_BITS = 0o755 if SYSTEM == "win32" else 0o7777  # Windows makes up the others.
# A file may have become a symlink or a pipe since we looked.
READ_FLAGS = sum(getattr(os, name, 0) for name in ("O_RDONLY", "O_BINARY", "O_NOFOLLOW", "O_NONBLOCK"))
_SYNCHRONIZE = 0x100000
_SHARING_VIOLATIONS = (32, 33)
_REPLACE_TRIES = 20


def sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # There, fsync leaves the data in the drive's own cache.
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_directory(path: Path) -> None:
    if SYSTEM != "win32":  # Windows cannot open a directory, and NTFS journals renames itself.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def program(name: str) -> str | None:
    """Find a program on PATH. Windows would look in the current folder first, where an agent can write."""
    return _program_on(name, os.environ.get("PATH", os.defpath))


@cache
def _program_on(name: str, search_path: str) -> str | None:
    file = f"{name}.exe" if SYSTEM == "win32" else name
    folders = (folder.strip('"') for folder in search_path.split(os.pathsep))
    candidates = (os.path.join(folder, file) for folder in folders if os.path.isabs(folder))
    return next((path for path in candidates if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def relative(path: str | Path, start: str | Path = os.curdir) -> str:
    """Return the way to a path, with `/` between its parts. To one on another drive there is none."""
    try:
        way = os.path.relpath(path, start)
    except ValueError:
        way = os.path.abspath(path)
    return way.replace(os.sep, "/")


def is_held_open(path: Path) -> bool:
    """Tell whether another program has a file open in a way that keeps us from replacing it."""
    try:
        if SYSTEM == "win32" and path.is_file():
            os.rename(path, path)
    except OSError as error:
        return is_sharing_violation(error)
    return False


def can_list(directory: str) -> bool:
    """Tell whether we may read a directory. Windows' `access` says yes to any that exists."""
    if SYSTEM != "win32":
        return os.access(directory, os.R_OK | os.X_OK)
    try:
        os.scandir(directory).close()
    except OSError:
        return False
    return True


def is_sharing_violation(error: OSError) -> bool:
    return getattr(error, "winerror", None) in _SHARING_VIOLATIONS


def replace(source: Path, target: Path) -> None:
    """Windows replaces no file that is read-only, or that a reader or a virus scanner has open just now."""
    for _ in range(_REPLACE_TRIES if SYSTEM == "win32" else 0):
        try:
            os.replace(source, target)
            return
        except PermissionError:
            with suppress(OSError):
                target.chmod(stat.S_IWRITE)
            time.sleep(0.05)
    os.replace(source, target)


def unlink(path: Path) -> None:
    """Windows refuses to remove a read-only file, as Git's objects are."""
    try:
        path.unlink(missing_ok=True)
    except PermissionError as error:
        if SYSTEM != "win32" or is_sharing_violation(error):
            raise
        path.chmod(stat.S_IWRITE)
        path.unlink()


def remove_tree(path: Path) -> None:
    for folder, _, names in os.walk(path) if SYSTEM == "win32" else ():
        for name in names:
            unlink(Path(folder, name))
    shutil.rmtree(path)


def statuses(directory: bytes, names: list[bytes]) -> list[os.stat_result]:
    """A directory's, and those of these entries. No link is followed."""
    if sys.platform == "win32":
        return [*map(os.lstat, [directory, *(b"%b/%b" % (directory, name) for name in names)])]
    handle = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        return [os.fstat(handle), *map(partial(os.lstat, dir_fd=handle), names)]
    finally:
        os.close(handle)


@cache
def statx() -> Any:
    """Linux's call that gives a file's birth time, or None."""
    import ctypes

    return getattr(ctypes.CDLL(None), "statx", None) if SYSTEM == "linux" else None


def _proc(name: str) -> bytes:
    """Only Linux has these files. Elsewhere this raises OSError."""
    with open(f"/proc/{name}", "rb", buffering=0) as file:
        return file.read()


def children(pid: int) -> list[int]:
    found: list[int] = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError):
                found += map(int, _proc(f"{pid}/task/{thread}/children").split())
    return found


def write_counts(pid: int) -> tuple[int, int]:
    """All bytes written, and those bound for a disk. A process inherits the counts of children that end."""
    fields = _proc(f"{pid}/io").split()
    return int(fields[3]), int(fields[11])


def require_write_counts(ancestor: int) -> None:
    """Raises where those of a process's descendants cannot be had."""
    write_counts(os.getpid())
    _proc(f"{ancestor}/task/{ancestor}/children")


def file_system_of(root: Path) -> str:
    mounts = [os.fsdecode(line).split() for line in _proc("mounts").splitlines()]
    holders = (mount for mount in mounts if root.is_relative_to(mount[1]))
    return max(holders, key=lambda mount: len(mount[1]))[2]


def leads_elsewhere(path: str, system: str = SYSTEM) -> bool:
    """Whether a relative, `/`-separated path would name a drive, a stream, a device or another file."""
    device = r"(?:^|/)(?:con|prn|aux|nul|com\d|lpt\d) *(?:[./]|$)"
    return system == "win32" and bool(re.search(rf"(?i)[\\:]|[. ](?:/|$)|{device}", path))


def mode_once_written(path: str, mode: int, system: str = SYSTEM) -> int:
    """Return the mode that a file shows once it is written with `mode`. Windows goes by its name instead."""
    if system != "win32":
        return mode
    is_program = path.lower().endswith((".exe", ".bat", ".cmd", ".com"))
    return mode | 0o111 if is_program else mode & ~0o111


def semaphore_name(lock: str) -> str:
    """What DSH holds on Windows in place of a session's lock file, whose path must be absolute."""
    return "Local\\dsh-session-lock-" + hashlib.sha256(ntpath.normpath(lock).lower().encode()).hexdigest()


def is_held_by_host(lock: Path) -> bool:
    if sys.platform == "win32":
        import ctypes

        kernel = ctypes.WinDLL("kernel32")
        kernel.OpenSemaphoreW.restype = ctypes.c_void_p
        # It exists only while someone has it open.
        handle = kernel.OpenSemaphoreW(_SYNCHRONIZE, False, semaphore_name(str(lock.absolute())))
        if handle:
            kernel.CloseHandle(ctypes.c_void_p(handle))
        return bool(handle)
    import fcntl

    try:
        with suppress(FileNotFoundError), open(lock, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def installed_commands(bundle: str, windows_path: str) -> Iterator[list[str]]:
    """The ways to start an application that is where its installer puts it."""
    for folder in (
        (Path("/Applications"), Path.home() / "Applications") if SYSTEM == "darwin" and bundle else ()
    ):
        if (folder / f"{bundle}.app").exists():
            yield ["/usr/bin/open", "-a", str(folder / f"{bundle}.app")]
    folders = (Path(os.environ.get("LOCALAPPDATA", ""), "Programs"), Path(os.environ.get("PROGRAMFILES", "")))
    for folder in folders if SYSTEM == "win32" and windows_path else ():
        if folder.is_absolute() and (folder / windows_path).exists():
            yield [str(folder / windows_path)]


def reveal_command(path: PurePath, *, is_directory: bool, system: str = SYSTEM) -> list[str] | None:
    """Never the default action for a file, which could be to run it."""
    if system == "darwin":
        return ["/usr/bin/open", "-R", str(path)]
    if system == "win32":
        return [
            os.path.join(os.environ.get("SYSTEMROOT", ""), "explorer.exe"),
            str(path) if is_directory else f"/select,{path}",
        ]
    opener = program("xdg-open")
    return [opener, str(path if is_directory else path.parent)] if opener else None


def process_namespace() -> int:
    """Return a number that differs where process ids mean other processes, as in a sandbox on Linux."""
    with suppress(OSError):
        return os.stat("/proc/self/ns/pid").st_ino
    return 0
