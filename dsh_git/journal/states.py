"""What can stand at a path, and a change from one such state to another."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from dsh_git.messages import Reason
from dsh_git.store import Contents, content_id, records


class UncoveredReason(StrEnum):
    """Why a path is not covered. The name is the reason's code, and the value its stored spelling."""

    IGNORED_DIRECTORY = "ignored directory"
    DEPENDENCY_DIRECTORY = "dependency directory"
    EXCLUDED = "excluded by the policy"
    UNREADABLE = "not readable"
    TOO_LARGE = "larger than max_file_size"
    SPECIAL_FILE = "not a regular file"
    JUNCTION = "a junction"
    NESTED_HISTORY = "a nested repository's history"
    LINK_TO_HISTORY = "a submodule's or worktree's link to its history"
    NESTED_UNREADABLE = "in a nested repository that Git cannot read"
    MOVED_IN = "moved here from a place that is not covered"
    NOT_COVERED = "not covered"

    @property
    def reason(self) -> Reason:
        return Reason(self.name.lower().replace("_", "-"))


class Absent(Struct, frozen=True):
    """Nothing stands at the path."""


class File(Struct, frozen=True):
    """A regular file. `content` is the id of its bytes in the store."""

    mode: int
    content: str
    size: int

    @property
    def is_executable(self) -> bool:
        return bool(self.mode & 0o100)


class Symlink(Struct, frozen=True):
    """A symlink. Its content is its target."""

    content: str
    size: int


class Directory(Struct, frozen=True):
    mode: int


class LargeFile(Struct, frozen=True):
    """A file that is too large to keep a copy of."""

    fingerprint: str
    size: int


class PackagePart(Struct, frozen=True):
    """A file or a whole folder that an installed package owns."""

    fingerprint: str


class Uncovered(Struct, frozen=True):
    """Something is there, or may be, and we know no more. It is never taken for absent."""

    why: UncoveredReason
    is_directory: bool = False


Copied = File | Symlink  # The store has its bytes.
Bulk = LargeFile | PackagePart  # We keep no copy of it, and can only move it.
State = Absent | Copied | Directory | Bulk | Uncovered
Action = Literal["created", "deleted", "replaced", "mode changed", "modified"]

ABSENT = Absent()
IGNORED = Uncovered(UncoveredReason.IGNORED_DIRECTORY, is_directory=True)
_SOME_DIRECTORY = 0o755


def content_of(state: State) -> str:
    """Return the id of a state's bytes, or an empty string if it has none."""
    return state.content if isinstance(state, Copied) else ""


def data_of(state: State, contents: Contents) -> bytes:
    """Return a state's bytes. They are empty if it has none, or their copy is lost."""
    if not isinstance(state, Copied):
        return b""
    return contents.read(state.content) or b""


def holding(data: bytes, like: Copied) -> Copied:
    """Return the same kind of state as `like`, with other bytes."""
    content = content_id(data)
    return File(like.mode, content, len(data)) if isinstance(like, File) else Symlink(content, len(data))


def why_uncovered(state: State) -> UncoveredReason | None:
    """Return why we have no copy of what stands there, or None if it is covered."""
    if isinstance(state, Uncovered):
        return state.why
    return UncoveredReason.TOO_LARGE if isinstance(state, Bulk) else None


def to_record(state: State) -> records.StateRecord:
    match state:
        case File(mode, content, size):
            return records.StateRecord("file", mode, content, size)
        case Symlink(content, size):
            return records.StateRecord("link", 0, content, size)
        case Directory(mode):
            return records.StateRecord("directory", mode)
        case LargeFile(fingerprint, size):
            return records.StateRecord("bulk", 0, fingerprint, size)
        case PackagePart(fingerprint):
            return records.StateRecord("bulk", 0, fingerprint)
        case Uncovered(why, is_directory):
            return records.StateRecord("unknown", _SOME_DIRECTORY if is_directory else 0, why.value)
    return records.StateRecord("absent")


def from_record(record: records.StateRecord) -> State:
    """Return a stored state, or raise ValueError for a record that we cannot have written."""
    kind, mode, content, size = record
    if kind in ("file", "link", "bulk") and not content.isalnum():
        raise ValueError
    match kind:
        case "file":
            return File(mode, content, size)
        case "link":
            return Symlink(content, size)
        case "directory":
            return Directory(mode)
        case "bulk":
            return LargeFile(content, size) if size else PackagePart(content)
        case "unknown":
            return Uncovered(UncoveredReason(content), is_directory=bool(mode))
    return ABSENT


class Change(Struct, frozen=True):
    """A path's passage from one state to another."""

    path: str
    before: State
    after: State

    @classmethod
    def from_record(cls, record: records.ChangeRecord) -> "Change":
        return cls(record.path, from_record(record.before), from_record(record.after))

    def to_record(self) -> records.ChangeRecord:
        return records.ChangeRecord(self.path, to_record(self.before), to_record(self.after))

    def inverse(self) -> "Change":
        return Change(self.path, self.after, self.before)

    @property
    def sides(self) -> tuple[State, State]:
        return self.before, self.after

    @property
    def contents(self) -> set[str]:
        """Return the ids of the bytes on either side."""
        return {side.content for side in self.sides if isinstance(side, Copied)}

    @property
    def is_of_package(self) -> bool:
        return any(isinstance(side, PackagePart) for side in self.sides)

    @property
    def action(self) -> Action:
        if self.before == ABSENT:
            return "created"
        if self.after == ABSENT:
            return "deleted"
        if type(self.before) is not type(self.after):
            return "replaced"
        has_mode = isinstance(self.before, File | Directory)
        if has_mode and content_of(self.before) == content_of(self.after):
            return "mode changed"
        return "modified"


def joined(changes: list[Change]) -> dict[str, list[Change]]:
    """Return each path's changes, oldest first, made one wherever nobody else came between them."""
    runs: dict[str, list[Change]] = {}
    for change in changes:
        run = runs.setdefault(change.path, [])
        if run and run[-1].after == change.before:
            change = Change(change.path, run.pop().before, change.after)
        if change.before != change.after:
            run.append(change)
    return runs
