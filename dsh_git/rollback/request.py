"""What a person has asked to have undone, applied or brought back."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from dsh_git import journal
from dsh_git.errors import DshGitError, UsageError
from dsh_git.journal import History, Selection
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.rollback import untracked_turns
from dsh_git.sessions import Session
from dsh_git.store import records

Uncertain = Literal["undo", "keep"]


@dataclass(frozen=True)
class Request:
    """A rollback, an apply, an undo or a recovery, as it was asked for."""

    kind: records.Operation
    session: Session | None  # With none, an undo reverses the last rollback of any session.
    selection: Selection = field(default_factory=Selection)
    force: bool = False  # Overwrite every conflict.
    keep_committed: bool = False
    uncertain: Uncertain | None = None  # The answer for each uncertain path that `answers` lacks.
    answers: dict[str, bool] = field(default_factory=dict)  # Whether to undo each uncertain path.
    not_before: float = 0  # Older changes stay.
    command: str = ""  # What the user ran, if that is not `kind`.
    source: str | None = None  # The id of the copies to recover, or of the rollback to undo.
    forced: Collection[str] = ()  # Overwrite the conflicts at these paths.
    keep_mine: bool = False  # Leave every file that has a conflict as it is.
    kept: Collection[str] = ()  # Leave these files as they are.
    paths_answer: bool = True  # To select an uncertain path is to say that it is the session's.
    part: "WorktreeRequest | None" = None  # Set if it is about one of several worktrees.

    def __post_init__(self) -> None:
        if self.force and self.keep_mine:
            raise UsageError("force-or-keep-mine")

    @cached_property
    def history(self) -> History | None:
        """Return the history that the request is about. An apply takes the shared one.

        An undo needs none. It goes by the intent, and a history only tells it which session and where.
        """
        if self.part:
            return self.part.history
        session = self.session
        if session is None:
            return None
        try:
            history = journal.history_of(session)
        except journal.UntrackedError:
            if self.kind == "undo":
                return None
            raise
        is_of_original = journal.is_of_original(history, session)
        if is_of_original and self.kind == "rollback" and untracked_turns.has_any(session):
            advice = Reason("roll-back-original", session=history.session)
            raise journal.UntrackedError("session-untracked", session=session.id).with_hint(advice)
        if self.kind != "apply" or history.is_shared:
            return history
        if shared := journal.shared.read(session.project, session.id, session.ref):
            return shared
        raise DshGitError("no-shared-journal", session=session.id)

    @property
    def session_id(self) -> str | None:
        if self.history:
            return self.history.session
        return self.session.id if self.session else None

    @property
    def prefix(self) -> str:
        """Return the way to its worktree, which comes before its paths where they are shown."""
        return self.part.prefix if self.part else ""

    def worktree(self, project: Project) -> Project:
        """Return the project at the worktree that it changes, or `project` if nothing names another."""
        if self.part:
            return self.part.project
        return self.history.project if self.history else project


@dataclass(frozen=True)
class WorktreeRequest:
    """One worktree's share of a request. `prefix` comes before its paths where they are shown.

    The parts of one request have one `group`, and come from the `asker`'s worktree.
    Until the one that `is_last` has run, there is more to do.
    """

    project: Project
    prefix: str
    history: History | None = None
    group: str = ""
    asker: Project | None = None
    is_last: bool = True
