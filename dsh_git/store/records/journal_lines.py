"""The lines of a private journal, and the file states and changes in them."""

import time
from typing import Annotated, Literal, NamedTuple

from msgspec import UNSET, Meta, Struct, UnsetType, field

from dsh_git.jsontext import Object
from dsh_git.messages import Reason

Mode = Annotated[int, Meta(ge=0, le=0o7777)]


class StateRecord(NamedTuple):
    """A file state as it is stored. Only `journal.states` gives the fields their meaning."""

    kind: Literal["absent", "file", "link", "directory", "bulk", "unknown"]
    mode: Mode = 0
    content: str = ""
    size: int = 0


class ChangeRecord(Struct):
    path: str
    before: StateRecord
    after: StateRecord


class ResourceRecord(Struct):
    type: str
    name: str
    action: str
    owner: str
    change: ChangeRecord | None
    details: Object


class _JournalLine(Struct, kw_only=True):
    time: float = field(default_factory=time.time)


class BaselineLine(_JournalLine, tag="baseline"):
    """A journal's first line: the worktree as it was before the session first wrote."""

    version: int
    session: str
    worktree: str
    head: str | None
    files: int
    uncovered: dict[str, str]
    mark: str | UnsetType = UNSET  # The linked worktree's.


Doubt = Literal[
    "no-evidence",
    "overlap",
    "job",
    "killed",
    "only-copy",
    "tied-to-git",
    "unsettled",
    "stash",
    "came-back",
    "stash-gone",
]


class Parking(Struct, frozen=True):
    """The commit that holds work which Git took out of the worktree."""

    commit: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]
    is_stash: bool


class CallLine(_JournalLine, tag="call"):
    """What one call changed.

    `head` is the commit that the changes were made on, and `sources` what they may be copies of.
    With `is_set_aside`, Git took this work out of the worktree and holds it, in a stash or on a branch.
    `parked_in` is then that stash's commit, or the branch's.
    With `is_guess`, the changes count as certain without proof.
    A line that `is_start` has no changes, and says only that the call was tracked.
    """

    turn: int
    call: str
    tool: str
    certain: bool
    resources: list[ResourceRecord]
    command: str = ""
    head: str | None = None
    sources: list[str] = []
    doubt: Doubt = "no-evidence"
    is_set_aside: bool = False
    is_guess: bool = False
    parked_in: Parking | UnsetType = UNSET
    is_start: bool | UnsetType = UNSET


class VerdictLine(_JournalLine, tag="verdict"):
    """Whose some earlier changes turned out to be. Each is named by its line's time and its path.

    `guessed` are those of its `own` that have no proof. At those `kept`, a person has settled a conflict in
    favour of the file. It `withdraws` the line of that time, whose rollback was undone.
    """

    own: list[tuple[float, str]]
    others: list[tuple[float, str]]
    by_person: bool = False
    guessed: list[tuple[float, str]] = []
    kept: list[tuple[float, str]] = []
    withdraws: float | None = None


class HeadLine(_JournalLine, tag="head", rename={"start": "from", "end": "to"}):
    """A move of HEAD during a turn."""

    turn: int
    start: str
    end: str


class GapLine(_JournalLine, tag="gap"):
    """A call whose changes may be missing from the journal."""

    turn: int
    tool: str
    reason: Reason


class RollbackLine(_JournalLine, tag="rollback"):
    """The entries that a rollback has undone or brought back."""

    undone: list[str]
    redone: list[str]


JournalLine = BaselineLine | CallLine | VerdictLine | HeadLine | GapLine | RollbackLine


class PendingLine(Struct):
    """A line that the database holds until the session's journal does."""

    session: str
    line: JournalLine
