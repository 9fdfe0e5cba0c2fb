"""What can stand at a path, and a change from one such state to another."""

import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["absent", "file", "link", "directory", "bulk", "unknown"]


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


ABSENT = State("absent")


@dataclass(frozen=True)
class Change:
    path: str
    before: State
    after: State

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


def _describe(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}"


def fingerprint(path: Path | str) -> State:
    """A bulk's state. It survives a move, and changes when anything inside is edited."""
    status = os.lstat(path)
    facts = [str(status.st_ino)]
    if stat.S_ISDIR(status.st_mode):
        for directory, folders, names in os.walk(path):
            folders[:] = sorted(set(folders) - {"__pycache__"})
            for name in sorted(names):
                file = os.path.join(directory, name)
                facts.append(f"{file.removeprefix(str(path))}-{_describe(os.lstat(file))}")
    else:
        facts.append(_describe(status))
    size = 0 if stat.S_ISDIR(status.st_mode) else status.st_size
    return State("bulk", 0, hashlib.sha256(os.fsencode("\0".join(facts))).hexdigest()[:32], size)


def read(path: Path | str, max_size: int) -> tuple[State, bytes]:
    """The state at a path, never through a final symlink, and its bytes if it has any."""
    try:
        status = os.lstat(path)
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISDIR(status.st_mode):
            return State("directory", mode), b""
        if stat.S_ISLNK(status.st_mode):
            data = os.fsencode(os.readlink(path))
            return State("link", 0, content_id(data), len(data)), data
        if not stat.S_ISREG(status.st_mode):
            return State("unknown", content="not a regular file"), b""
        if status.st_size > max_size:
            return fingerprint(path), b""
        with open(path, "rb", buffering=0, opener=_open_without_surprises) as file:
            data = file.readall()
        return State("file", mode, content_id(data), len(data)), data
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT, b""
    except OSError:
        return State("unknown", content="not readable"), b""


def _open_without_surprises(path: str, flags: int) -> int:
    """The file may have become a symlink or a pipe since we looked."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))
