"""What a person has asked to have undone, applied or brought back."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from dsh_git import journal
from dsh_git.errors import DshGitError, UsageError
from dsh_git.journal import History, Selection
from dsh_git.project import Project
from dsh_git.sessions import Session
from dsh_git.store import records

Uncertain = Literal["undo", "keep"]


@dataclass(frozen=True)
class Request:
    """A rollback, an apply, an undo or a recovery, as it was asked for.

    With no `session`, an undo reverses the last rollback of any.
    `source` is the id of the copies to recover, or of the rollback that an undo is meant for.
    `answers` says of each uncertain path whether to undo it, and `uncertain` answers for the rest. With
    `paths_answer`, to select such a path is to say that it is the session's.
    A conflict is overwritten at the `forced` paths, and with `force` at all. It is settled the other way at
    the `kept` paths, and with `keep_mine` at all.
    Changes older than `not_before` stay. `command` is what the user ran, if that is not `kind`.
    With a `part`, it is about one of several worktrees.
    """

    kind: records.Operation
    session: Session | None
    selection: Selection = field(default_factory=Selection)
    force: bool = False
    keep_committed: bool = False
    uncertain: Uncertain | None = None
    answers: dict[str, bool] = field(default_factory=dict)
    not_before: float = 0
    command: str = ""
    source: str | None = None
    forced: Collection[str] = ()
    keep_mine: bool = False
    kept: Collection[str] = ()
    paths_answer: bool = True
    part: "WorktreeRequest | None" = None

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
    def place(self) -> str:
        """Return the way to its worktree, which comes before its paths where they are shown."""
        return self.part.place if self.part else ""

    def worktree(self, project: Project) -> Project:
        """Return the project at the worktree that it changes, or `project` if nothing names another."""
        if self.part:
            return self.part.project
        return self.history.project if self.history else project


@dataclass(frozen=True)
class WorktreeRequest:
    """One worktree's share of a request. `place` comes before its paths where they are shown.

    The parts of one request have one `group`, and come from the `asker`'s worktree.
    Until the one that `is_last` has run, there is more to do.
    """

    project: Project
    place: str
    history: History | None = None
    group: str = ""
    asker: Project | None = None
    is_last: bool = True
