"""All that Linux, macOS and Windows do differently. What is pure takes the `system`, for tests."""

import hashlib
import ntpath
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any

SYSTEM: str = sys.platform
CAN_POLL_PIPES = SYSTEM != "win32"
# The pre-commit framework, even if installed after us, reads our first line, and on Windows finds no /bin/sh.
HOOK_SHELL = "/usr/bin/env sh" if SYSTEM == "win32" else "/bin/sh"
MODE_BITS = 0o755 if SYSTEM == "win32" else 0o7777  # Windows makes up the others.
# A file may have become a symlink or a pipe since we looked.
READ_FLAGS = sum(getattr(os, name, 0) for name in ("O_RDONLY", "O_BINARY", "O_NOFOLLOW", "O_NONBLOCK"))
_SYNCHRONIZE = 0x100000
_SHARING_VIOLATIONS = (32, 33)
_TRIES = 20
_JUNCTION = 0xA0000003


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
    file = f"{name}.exe" if SYSTEM == "win32" else name
    return _file_on(os.environ.get("PATH", os.defpath), file)


@cache
def _file_on(search_path: str, file: str) -> str | None:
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


def as_listed(path: Path) -> Path:
    """Return a path with its last name in the letter case that its folder has, where any case opens it."""
    with suppress(OSError):
        names = os.listdir(path.parent) if os.path.lexists(path) else []
        alike = [name for name in names if name.casefold() == path.name.casefold()]
        if len(alike) == 1:
            return path.with_name(alike[0])
    return path


def is_held_open(path: Path) -> bool:
    """Tell whether another program has a file or a folder open in a way that keeps us from replacing it."""
    try:
        if SYSTEM == "win32" and path.exists():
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


def _is_read_only(path: Path) -> bool:
    try:
        return not path.lstat().st_mode & stat.S_IWRITE
    except OSError:
        return False


def _patiently(change: Callable[[], None], path: Path) -> None:
    """Replace or remove a file. Windows refuses while it is read-only, or a virus scanner has it open."""
    for _ in range(_TRIES if SYSTEM == "win32" else 0):
        try:
            change()
            return
        except PermissionError as error:
            if is_sharing_violation(error) or is_held_open(path) or not _is_read_only(path):
                time.sleep(0.05)
            else:
                with suppress(OSError):
                    path.chmod(stat.S_IWRITE)
    change()


def replace(source: Path, target: Path) -> None:
    _patiently(partial(os.replace, source, target), target)


def unlink(path: Path) -> None:
    _patiently(partial(path.unlink, missing_ok=True), path)


def is_junction(status: os.stat_result) -> bool:
    """Tell whether an entry is Windows' other kind of link, which looks like a directory."""
    return bool(getattr(status, "st_reparse_tag", 0) == _JUNCTION)


def is_link(path: str | Path) -> bool:
    """Tell whether a path is a symlink or a junction. Anyone may make a junction, and npm does."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return False
    return stat.S_ISLNK(status.st_mode) or is_junction(status)


def walk(top: str | Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """Do as `os.walk` does, but enter no junction."""
    for directory, folders, names in os.walk(top):
        if SYSTEM == "win32":
            folders[:] = [name for name in folders if not is_link(os.path.join(directory, name))]
        yield directory, folders, names


def remove_tree(path: Path) -> None:
    """Remove a folder with all that it holds, and nothing that a link leads to."""
    if SYSTEM != "win32":
        shutil.rmtree(path)
    elif is_link(path) or not path.is_dir():
        unlink(path)
    else:
        for child in path.iterdir():
            remove_tree(child)
        path.rmdir()


def is_on_other_share(path: str | Path, start: str | Path, system: str = SYSTEM) -> bool:
    """Tell whether a path names a network share that `start` is not on. To look at it would sign in there."""
    drive = PureWindowsPath(path).drive.lower()
    return system == "win32" and drive.startswith("\\\\") and drive != PureWindowsPath(start).drive.lower()


def command_line(words: Sequence[str]) -> list[str]:
    """Return a command as the system can start it. Windows by itself finds no `npm.cmd` for `npm`."""
    if SYSTEM != "win32" or os.path.basename(words[0]) != words[0] or program(words[0]):
        return list(words)
    search_path = os.environ.get("PATH", os.defpath)
    scripts = (_file_on(search_path, words[0] + ending) for ending in (".cmd", ".bat"))
    return [next(filter(None, scripts), words[0]), *words[1:]]


def statuses(directory: bytes, names: list[bytes]) -> list[os.stat_result]:
    """Return the stat data of a directory and of these entries. No link is followed."""
    if sys.platform == "win32":
        return [*map(os.lstat, [directory, *(b"%b/%b" % (directory, name) for name in names)])]
    handle = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        return [os.fstat(handle), *map(partial(os.lstat, dir_fd=handle), names)]
    finally:
        os.close(handle)


@cache
def statx() -> Any:
    """Return Linux's call that gives a file's birth time, or None."""
    import ctypes

    return getattr(ctypes.CDLL(None), "statx", None) if SYSTEM == "linux" else None


def _proc(name: str) -> bytes:
    """Read a file of /proc. Only Linux has them, so elsewhere this raises OSError."""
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
    """Count all bytes written, and those bound for a disk. A process inherits its ended children's."""
    fields = _proc(f"{pid}/io").split()
    return int(fields[3]), int(fields[11])


def require_write_counts(ancestor: int) -> None:
    """Raise OSError where the write counts of a process's descendants cannot be had."""
    write_counts(os.getpid())
    _proc(f"{ancestor}/task/{ancestor}/children")


def file_system_of(root: Path) -> str:
    mounts = [os.fsdecode(line).split() for line in _proc("mounts").splitlines()]
    holders = (mount for mount in mounts if root.is_relative_to(mount[1]))
    return max(holders, key=lambda mount: len(mount[1]))[2]


def leads_elsewhere(path: str, system: str = SYSTEM) -> bool:
    """Tell whether a relative path with `/` would name a drive, a stream, a device or another file."""
    device = r"(?:^|/)(?:con|prn|aux|nul|com\d|lpt\d) *(?:[./]|$)"
    return system == "win32" and bool(re.search(rf"(?i)[\\:]|[. ](?:/|$)|{device}", path))


def mode_once_written(path: str, mode: int, system: str = SYSTEM) -> int:
    """Return the mode that a file shows once it is written with `mode`. Windows goes by its name instead."""
    if system != "win32":
        return mode
    is_program = path.lower().endswith((".exe", ".bat", ".cmd", ".com"))
    return mode | 0o111 if is_program else mode & ~0o111


def semaphore_name(lock: str) -> str:
    """Name what DSH holds on Windows in place of a session's lock file, whose path must be absolute."""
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
    """Yield the ways to start an application that is where its installer puts it."""
    if SYSTEM == "darwin" and bundle:
        for folder in (Path("/Applications"), Path.home() / "Applications"):
            if (folder / f"{bundle}.app").exists():
                yield ["/usr/bin/open", "-a", str(folder / f"{bundle}.app")]
    if SYSTEM == "win32" and windows_path:
        own_programs = Path(os.environ.get("LOCALAPPDATA", ""), "Programs")
        for folder in (own_programs, Path(os.environ.get("PROGRAMFILES", ""))):
            if folder.is_absolute() and (folder / windows_path).exists():
                yield [str(folder / windows_path)]


def reveal_command(path: PurePath, *, is_directory: bool, system: str = SYSTEM) -> list[str] | None:
    """Return the command that shows a path in the file manager. A file's default action could run it."""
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
