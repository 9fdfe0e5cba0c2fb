"""The steps of a removal and of a restore. Each can be repeated."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from dsh_git import rollback, tracking
from dsh_git.errors import DshGitError, InterruptedWorkError
from dsh_git.lifecycle import gc, trash
from dsh_git.messages import Reason
from dsh_git.rollback import RollbackReport
from dsh_git.sessions import Session
from dsh_git.store import records


@dataclass
class LifecycleResult:
    """What a command did, or would do, to one session."""

    id: str
    title: str
    state: str
    subagents: int = 0
    rollback: RollbackReport | None = None
    failures: list[Reason] = field(default_factory=list)
    notices: list[Reason] = field(default_factory=list)


class RemovalRun:
    """A removal or a restore on its way: the durable record, and the result so far."""

    def __init__(self, session: Session, removal: records.Removal) -> None:
        self.session, self.project, self.removal = session, session.project, removal
        self.result = LifecycleResult(session.id, removal.title, "active", max(0, len(removal.folders) - 1))

    def enter(self, state: records.RemovalState) -> None:
        self.removal.state = state
        self.project.store.removal(self.session.id).write(self.removal)

    @property
    def has_failed(self) -> bool:
        return bool(self.removal.conflicts or self.removal.failures)

    @property
    def rollback_request(self) -> rollback.Request | None:
        if self.removal.keep_changes or not self.session.is_tracked:
            return None
        return rollback.Request(
            "rollback", self.session, force=self.removal.force, keep_committed=not self.removal.committed
        )


def roll_back(run: RemovalRun) -> None:
    removal = run.removal
    removal.conflicts, removal.failures = [], []
    if (request := run.rollback_request) is None:
        return
    try:
        worktree = request.worktree(run.project)
        rollback.finish_for(worktree, removal.session)
        tracking.catch_up(worktree, removal.session)
        run.project.store.vouch_for_journal(removal.session)
        report = run.result.rollback = rollback.run(worktree, request)
        removal.conflicts = [conflict.path for conflict in report.conflicts]
    except InterruptedWorkError:
        raise
    except DshGitError as error:
        removal.failures = [error.reason]


def set_logs_aside(run: RemovalRun) -> None:
    project, removal, outline = run.project, run.removal, run.session.log_summary
    if outline:  # Otherwise the session's own export would look new here, and a bare `load` would revive it.
        project.home.mark_seen(removal.session, outline.events)
    if not removal.purge:
        trash.copy_in(project, removal)
    if removal.logs == "in_store":
        removal.logs = "destroyed" if removal.purge else "in_trash"


def clear_away(run: RemovalRun) -> None:
    project, removal = run.project, run.removal
    trash.remove_from_host(project, removal)
    for log_id in removal.folders if removal.purge else ():
        project.home.sidebar.drop_cache(log_id)
    if removal.folders:
        with _updating_sidebar(run):
            project.home.sidebar.withdraw(removal.session)
    if removal.purge:
        trash.empty(project, removal)
        project.store.titles.remove()
        project.store.notice(removal.session).remove()
        removal.logs, removal.title = "destroyed", ""
        if not run.has_failed:
            gc.forget_session(project, removal.session)


def bring_back(run: RemovalRun) -> None:
    project, removal = run.project, run.removal
    if removal.logs == "in_trash":
        trash.copy_out(project, removal)
        removal.logs = "in_store"
        run.enter("restoring")
    if removal.folders:
        with _updating_sidebar(run):
            project.home.sidebar.announce(removal.session, removal.cwd, removal.title)
    trash.empty(project, removal)
    removal.purge, removal.title = False, ""


@contextmanager
def _updating_sidebar(run: RemovalRun) -> Iterator[None]:
    try:
        yield
    except DshGitError as error:
        run.result.notices.append(Reason("sidebar-not-updated", why=error.reason))
