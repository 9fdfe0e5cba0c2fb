"""Durable writes and path guards. Every write that must survive a crash goes through here."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, Literal

from dsh_git import platforms, progress
from dsh_git.errors import DshGitError
from dsh_git.messages import Reason

# For how long this thread waits for a lock.
lock_seconds = ContextVar("lock_seconds", default=120)
_GIT_DIRECTORY = re.compile(r"(\.git|git~\d+)[. ]*(:.*)?", re.DOTALL)

sync = platforms.sync
sync_directory = platforms.sync_directory


def make_directory(path: Path, mode: int = 0o700) -> None:
    """Create a directory and its missing parents, all with this mode."""
    if not path.is_dir():
        make_directory(path.parent, mode)
        path.mkdir(mode, exist_ok=True)
        sync_directory(path.parent)


def write_new(path: Path, chunks: Iterable[bytes], mode: int) -> None:
    """Create a file that must not exist, not even as a symlink, and sync it."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.writelines(chunks)
        file.flush()
        sync(file.fileno())


@contextmanager
def staging(path: Path, chunks: Iterable[bytes], mode: int = 0o600) -> Iterator[Path]:
    """Write beside `path`, and replace it only if the block succeeds."""
    temporary = path.with_name(f".dsh-git-{name_for(path.name)[:8]}-{os.urandom(6).hex()}.tmp")
    try:
        write_new(temporary, chunks, mode)
        yield temporary
        rename(temporary, path)
    except BaseException as error:
        with suppress(OSError):
            platforms.unlink(temporary)
        if isinstance(error, PermissionError) and platforms.is_held_open(path):
            raise DshGitError("file-held-open", path=path) from None
        if isinstance(error, OSError) and error.filename in (None, temporary, str(temporary)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def write(path: Path, chunks: Iterable[bytes], mode: int = 0o600) -> None:
    """Replace a file. After a crash it holds the old bytes or the new ones."""
    with staging(path, chunks, mode):
        pass


def rename(source: Path, target: Path) -> None:
    platforms.replace(source, target)
    sync_directory(target.parent)
    if source.parent != target.parent:
        sync_directory(source.parent)


def remove(path: Path) -> None:
    if os.path.lexists(path):
        platforms.unlink(path)
        sync_directory(path.parent)


def remove_leftovers(path: Path) -> None:
    """Remove what killed writes of this file left beside it."""
    for leftover in path.parent.glob(f".dsh-git-{name_for(path.name)[:8]}-*.tmp"):
        remove(leftover)


def open_regular(path: Path, mode: Literal["rb", "r+b"] = "rb") -> BinaryIO:
    """Open a file that someone else may have replaced by a pipe or a device, which would never end."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise DshGitError(Reason("not-a-regular-file").at(path))
    return open(path, mode)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold an operating-system lock, which dies with its process."""
    from filelock import FileLock, Timeout

    make_directory(path.parent)
    lock = FileLock(path, mode=0o600)
    for _ in range(lock_seconds.get()):
        try:
            lock.acquire(timeout=1, poll_interval=0.01)
            break
        except Timeout:
            progress.report("waiting-for-lock")
    else:
        raise DshGitError("lock-held", path=path)
    try:
        yield
    finally:
        lock.release()


def is_locked(path: Path) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True


def read_chunks(path: Path) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


def name_for(text: str) -> str:
    """Return a file name for any text: safe on every file system, and distinct even where case is folded."""
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:24]


def is_git_directory(name: str) -> bool:
    """Tell whether some file system would open `.git` under this name (case, NTFS and HFS+ spellings)."""
    if not name.isascii():
        name = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return any(_GIT_DIRECTORY.fullmatch(part) for part in name.casefold().split("\\"))


def escape_reason(path: str) -> Reason | None:
    """Return why a `/`-separated path may not be written inside a worktree, judging by its spelling alone."""
    parts = path.split("/")
    if "\0" in path or any(part in ("", ".", "..") for part in parts):
        return Reason("leaves-worktree")
    if platforms.leads_elsewhere(path):
        return Reason("leaves-worktree")
    return Reason("enters-git") if any(map(is_git_directory, parts)) else None


def parents(path: str) -> list[str]:
    """Return the directories above a `/`-separated path, outermost first."""
    return [path[: match.start()] for match in re.finditer("/", path)]


def is_within(path: str, scopes: Container[str]) -> bool:
    """Tell whether a path is one of `scopes` or lies below one. The empty scope is the whole worktree."""
    return any(place in scopes for place in ("", *parents(path), path))
