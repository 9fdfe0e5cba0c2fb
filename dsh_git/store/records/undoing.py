"""The records of rollbacks, rewinds and removals."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from dsh_git.messages import Reason
from dsh_git.store.records.journal_lines import ChangeRecord, GapLine

Operation = Literal["rollback", "apply", "undo", "recover"]


Phase = Literal["running", "aborting", "done", "aborted", "undone"]


class IntentRecord(Struct):
    """The durable record of a rollback, written before its first change.

    `entries` lists, by path, the journal entries that this undoes or, for an `undo`, brings back.
    `overwritten` has the paths at which it replaced someone else's work. `answered_at` is the time of the
    verdict with the answers that it follows. One that `is_partial` leaves something unsettled.
    The intents that one command made in several worktrees share a `group`. It ran in the one `asked_in`.
    """

    session: str
    kind: Operation
    steps: list[ChangeRecord]
    entries: dict[str, list[str]]
    reverses: Annotated[str, Meta(pattern=r"^\d+\Z")] | None
    overwrites: bool
    phase: Phase
    command: str = ""
    time: float = 0.0
    overwritten: list[str] | UnsetType = UNSET  # An unset field leaves a vouched record's digest as it was.
    answered_at: float | UnsetType = UNSET
    is_partial: bool | UnsetType = UNSET
    group: str | UnsetType = UNSET
    asked_in: str | UnsetType = UNSET


class KeptCopies(Struct):
    """What a purged session had overwritten or removed, and no rollback has brought back.

    `changes` are of the main worktree, and `linked` has those of the others, by name.
    """

    session: str
    changes: list[ChangeRecord]
    linked: dict[str, list[ChangeRecord]] = {}


class Notice(Struct):
    """What a session's model is to be told when the session goes on."""

    text: str


class RewindRecord(Struct):
    """A rewind that has begun. The new session's id is fixed first, so that finishing it makes only one."""

    session: str
    turn: int
    keep_changes: bool
    new_session: str
    force: bool = False
    may_leave_changes: bool = False

    @property
    def command(self) -> str:
        """Return the command line that finishes it."""
        flags = " --keep-changes" * self.keep_changes + " --force" * self.force
        return f"git dsh rewind {self.session} --to-turn {self.turn}{flags}"


RemovalState = Literal[
    "active",
    "delete_requested",
    "rolling_back",
    "rollback_verified",
    "rollback_failed",
    "session_deleted",
    "complete",
    "restoring",
]


class Removal(Struct):
    """The durable record of a delete or a purge.

    `folders` maps each log's id to its folder in the host's store, the conversation first.
    What the session did before `settled_until` was dealt with by an earlier run that completed.
    `untracked_turns` is what only the logs could tell, noted before they left the host.
    """

    session: str
    title: str
    cwd: str
    folders: dict[str, str]
    time: float
    purge: bool = False
    keep_changes: bool = False
    committed: bool = False
    force: bool = False
    state: RemovalState = "active"
    logs: Literal["in_store", "in_trash", "destroyed"] = "in_store"
    conflicts: list[str] = []
    failures: list[Reason] = []
    uncertain: list[str] = []
    settled_until: float = 0.0  # With a whole 0, the record would read back with another digest.
    was_archived: bool | UnsetType = UNSET
    untracked_turns: list[GapLine] = []

    @property
    def command(self) -> Literal["restore", "purge", "delete"]:
        """Return the command that carries it on."""
        if self.state == "restoring":
            return "restore"
        return "purge" if self.purge else "delete"
