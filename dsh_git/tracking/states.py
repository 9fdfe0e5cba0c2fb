"""What can stand at a path, and a change from one such state to another."""

import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["absent", "file", "link", "directory", "bulk", "unknown"]
# The file may have become a symlink or a pipe since we looked.
_READ_FLAGS = sum(getattr(os, name, 0) for name in ("O_RDONLY", "O_BINARY", "O_NOFOLLOW", "O_NONBLOCK"))
# Every install rewrites these, so a change to one is nobody's work.
_INSTALLERS_NOTES = (".package-lock.json", ".modules.yaml", ".yarn-integrity", "lock.yaml")


class State(NamedTuple):
    """`content` identifies the bytes of a file or link.

    A `bulk` is a large file or an installed package. We keep no copy of it, so `content` is a
    fingerprint, and it can only be moved. For an `unknown`, `content` says why it is not covered.
    """

    kind: Kind
    mode: int = 0
    content: str = ""
    size: int = 0

    @property
    def is_stored(self) -> bool:
        return self.kind in ("file", "link")

    @property
    def why_uncovered(self) -> str:
        return "larger than max_file_size" if self.kind == "bulk" else self.content

    @property
    def is_package(self) -> bool:
        """A large file has a size, and part of a package has none."""
        return self.kind == "bulk" and not self.size


ABSENT = State("absent")


@dataclass(frozen=True)
class Change:
    path: str
    before: State
    after: State

    def inverse(self) -> "Change":
        return Change(self.path, self.after, self.before)

    @property
    def is_of_package(self) -> bool:
        return self.before.is_package or self.after.is_package

    @property
    def action(self) -> str:
        if self.before == ABSENT:
            return "created"
        if self.after == ABSENT:
            return "deleted"
        if self.before.kind != self.after.kind:
            return "replaced"
        return "mode changed" if self.before.content == self.after.content else "modified"


def content_id(data: bytes) -> str:
    """Git's name for these bytes, so that the repository's own packs can stand in for copies."""
    digest = hashlib.sha1(b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest()


def _bulk(facts: list[str], size: int = 0) -> State:
    return State("bulk", 0, hashlib.sha256(os.fsencode("\0".join(facts))).hexdigest()[:32], size)


def _describe(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


def of_package(path: Path) -> State:
    """The state of part of a package. It survives a move, and changes when anything inside is edited."""
    if path.name in _INSTALLERS_NOTES:
        return _bulk([path.name])
    if path.is_symlink():
        return _bulk([os.readlink(path)])
    if not path.is_dir():
        return _bulk([_describe(path.lstat())])
    facts = [str(path.lstat().st_ino)]
    for directory, folders, names in os.walk(path):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for file in (os.path.join(directory, name) for name in sorted(names)):
            facts.append(f"{file.removeprefix(str(path))}-{_describe(os.lstat(file))}")
    return _bulk(facts)


def mode_of(status: os.stat_result) -> int:
    """Windows knows only whether a file is read-only, and reports the rest as set."""
    return stat.S_IMODE(status.st_mode) & (0o755 if os.name == "nt" else 0o7777)


def is_junction(status: os.stat_result) -> bool:
    """Windows' other kind of link, which looks like a directory."""
    return getattr(status, "st_reparse_tag", 0) == 0xA0000003


def read(path: Path | str, max_size: int, status: os.stat_result | None = None) -> tuple[State, bytes]:
    """The state at a path, never through a final symlink, and its bytes if it has any."""
    try:
        status = status or os.lstat(path)
        mode = mode_of(status)
        if is_junction(status):
            return State("unknown", content="a junction"), b""
        if stat.S_ISDIR(status.st_mode):
            return State("directory", mode), b""
        if stat.S_ISLNK(status.st_mode):
            data = os.fsencode(os.readlink(path))
            return State("link", 0, content_id(data), len(data)), data
        if not stat.S_ISREG(status.st_mode):
            return State("unknown", content="not a regular file"), b""
        if status.st_size > max_size:
            return _bulk([_describe(status)], status.st_size), b""
        data = _read_file(path, status.st_size)
        return State("file", mode, content_id(data), len(data)), data
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT, b""
    except OSError:
        return State("unknown", content="not readable"), b""


def _read_file(path: Path | str, expected_size: int) -> bytes:
    descriptor = os.open(path, _READ_FLAGS)
    try:
        data = os.read(descriptor, expected_size + 1)
        if len(data) != expected_size:  # It is being written, or is too large for one read.
            data += b"".join(iter(lambda: os.read(descriptor, 1 << 20), b""))
        return data
    finally:
        os.close(descriptor)
