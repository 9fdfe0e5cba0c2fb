"""Reading the state that a path has now. Nothing here writes."""

import hashlib
import os
import stat
import time
import unicodedata
from functools import lru_cache
from pathlib import Path

from dsh_git import files, platforms
from dsh_git.journal.states import (
    ABSENT,
    Directory,
    File,
    LargeFile,
    PackagePart,
    State,
    Symlink,
    Uncovered,
    UncoveredReason,
)
from dsh_git.store import content_id

# Every install rewrites these, so a change to one is nobody's work.
_INSTALLERS_NOTES = (".package-lock.json", ".modules.yaml", ".yarn-integrity", "lock.yaml")


class Worktree:
    """A reader of the states of the paths below one root."""

    def __init__(self, root: Path, max_file_size: int) -> None:
        self.root = root
        self._max_file_size = max_file_size
        self._folds_case = os.path.lexists(root / ".GIT")

    def read(self, path: str, *, as_package: bool = False) -> tuple[State, bytes]:
        """Return a path's state and its bytes.

        No symlink is followed, since what lies behind one is not at this path.
        """
        if obstacle := self.obstacle_above(path):
            above = (self.root / obstacle).parent
            is_hidden = above.is_dir() and not os.access(above, os.X_OK)
            state = Uncovered(UncoveredReason.UNREADABLE) if is_hidden else ABSENT
            return state, b""
        if not self._is_spelled_so(self.root / path):
            return ABSENT, b""
        if as_package and os.path.lexists(self.root / path):
            return package_part(self.root / path), b""
        return self.read_last_name(path)

    def read_last_name(self, path: str, status: os.stat_result | None = None) -> tuple[State, bytes]:
        """Do as `read` does, for a caller that has walked the directories above the path itself."""
        location = f"{self.root}/{path}"
        try:
            status = status or os.lstat(location)
            # Windows knows only whether a file is read-only, and reports the rest as set.
            mode = stat.S_IMODE(status.st_mode) & platforms.MODE_BITS
            if platforms.is_junction(status):
                return Uncovered(UncoveredReason.JUNCTION), b""
            if stat.S_ISDIR(status.st_mode):
                return Directory(mode), b""
            if stat.S_ISLNK(status.st_mode):
                data = os.fsencode(os.readlink(location))
                return Symlink(content_id(data), len(data)), data
            if not stat.S_ISREG(status.st_mode):
                return Uncovered(UncoveredReason.SPECIAL_FILE), b""
            if status.st_size > self._max_file_size:
                return LargeFile(_fingerprint([_describe(status)]), status.st_size), b""
            data = _read_file(location, status.st_size)
            return File(mode, content_id(data), len(data)), data
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT, b""
        except OSError:
            return Uncovered(UncoveredReason.UNREADABLE), b""

    def obstacle_above(self, path: str) -> str | None:
        """Return the first parent that is not a real directory."""
        return next((parent for parent in files.parents(path) if not self._is_directory(parent)), None)

    def other_spelling(self, path: str) -> str | None:
        """Return the path or its first parent that opens here, but that is listed in another letter case."""
        if not self._folds_case:
            return None
        for part in (*files.parents(path), path):
            if not self._is_spelled_so(self.root / part):
                return platforms.as_listed(self.root / part).relative_to(self.root).as_posix()
        return None

    def _is_directory(self, path: str) -> bool:
        try:
            status = os.lstat(self.root / path)
        except OSError:
            return False
        is_real = stat.S_ISDIR(status.st_mode) and not platforms.is_junction(status)
        return is_real and self._is_spelled_so(self.root / path)

    def _is_spelled_so(self, path: Path) -> bool:
        """Tell whether a path's last name is spelled as its directory lists it.

        Where case is folded, `a.txt` also opens after `mv a.txt A.txt`, but is not what is there.
        """
        if not self._folds_case or not os.path.lexists(path):
            return True
        name = unicodedata.normalize("NFC", path.name)
        if name in _names_in(path.parent, path.parent.stat().st_mtime_ns):
            return True
        # The directory's time may not have ticked since it was listed.
        return name in _names_in(path.parent, time.perf_counter_ns())


@lru_cache(maxsize=64)
def _names_in(directory: Path, _modified_ns: int) -> frozenset[str]:
    """List a directory. Its time is only a part of the cache's key."""
    return frozenset(unicodedata.normalize("NFC", name) for name in os.listdir(directory))


def _read_file(path: str, expected_size: int) -> bytes:
    descriptor = os.open(path, platforms.READ_FLAGS)
    try:
        data = os.read(descriptor, expected_size + 1)
        if len(data) != expected_size:  # It is being written, or is too large for one read.
            data += b"".join(iter(lambda: os.read(descriptor, 1 << 20), b""))
        return data
    finally:
        os.close(descriptor)


def _fingerprint(facts: list[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(facts))).hexdigest()[:32]


def _describe(status: os.stat_result) -> str:
    return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


def package_part(path: Path) -> PackagePart:
    """Return the state of a file or folder that a package owns.

    Its fingerprint survives a move, and changes when anything inside is edited.
    """
    if path.name in _INSTALLERS_NOTES:
        facts = [path.name]
    elif platforms.is_link(path):
        facts = [os.readlink(path)]
    elif not path.is_dir():
        facts = [_describe(path.lstat())]
    else:
        facts = [str(path.lstat().st_ino)]
        for directory, folders, names in platforms.walk(path):
            folders[:] = sorted(set(folders) - {"__pycache__"})
            for name in sorted(names):
                file = os.path.join(directory, name)
                facts.append(f"{file.removeprefix(str(path))}-{_describe(os.lstat(file))}")
    return PackagePart(_fingerprint(facts))
