"""The steps of a removal and of a restore. Each can be repeated."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from dsh_git import journal, recordfile, rollback, tracking
from dsh_git.errors import DshGitError, InterruptedWorkError
from dsh_git.lifecycle import gc, trash
from dsh_git.messages import Reason
from dsh_git.rollback import RollbackReport
from dsh_git.sessions import Session
from dsh_git.store import Trust, records


@dataclass
class Tidied:
    """What a command did, or would do, to one session."""

    id: str
    title: str
    state: str
    subagents: int = 0
    rollback: RollbackReport | None = None
    failures: list[Reason] = field(default_factory=list)
    notices: list[Reason] = field(default_factory=list)


class Progress:
    """A removal or a restore on its way: the durable record, and the result so far."""

    def __init__(self, session: Session, removal: records.Removal) -> None:
        self.session, self.project, self.removal = session, session.project, removal
        self.result = Tidied(session.id, removal.title, "active", max(0, len(removal.folders) - 1))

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

    # A journal says which files to write and which processes to stop, and an agent can write it.

    def _journal_digest(self) -> str:
        with suppress(DshGitError):
            if history := journal.private.read(self.project, self.session.id):
                return recordfile.digest(ascii((history.baseline, history.entries)))
        return ""

    def vouch_for_journal(self) -> None:
        if self.rollback_request:
            self.project.store.vouchers.issue(f"journal {self.session.id}", self._journal_digest())

    def is_journal_vouched(self) -> bool:
        return (
            self.project.store.vouchers.check(f"journal {self.session.id}", self._journal_digest())
            is Trust.VOUCHED
        )


def roll_back(progress: Progress) -> None:
    removal = progress.removal
    removal.conflicts, removal.failures = [], []
    if (request := progress.rollback_request) is None:
        return
    try:
        worktree = request.worktree(progress.project)
        if (unfinished := rollback.intents.unfinished(worktree)) and unfinished.session == removal.session:
            rollback.settle(worktree, abort=unfinished.record.phase == "aborting")
        tracking.catch_up(worktree, removal.session)
        progress.vouch_for_journal()
        report = progress.result.rollback = rollback.run(worktree, request)
        removal.conflicts = [conflict.path for conflict in report.conflicts]
    except InterruptedWorkError:
        raise
    except DshGitError as error:
        removal.failures = [error.reason]


def set_logs_aside(progress: Progress) -> None:
    project, removal, outline = progress.project, progress.removal, progress.session.outline
    if outline:  # Otherwise the session's own export would look new here, and a bare `load` would revive it.
        project.home.mark_seen(removal.session, outline.events)
    if not removal.purge:
        trash.copy_in(project, removal)
    if removal.logs == "in_store":
        removal.logs = "destroyed" if removal.purge else "in_trash"


def clear_away(progress: Progress) -> None:
    project, removal = progress.project, progress.removal
    trash.remove_from_host(project, removal)
    for log_id in removal.folders if removal.purge else ():
        project.home.sidebar.drop_cache(log_id)
    if removal.folders:
        with _updating_sidebar(progress):
            project.home.sidebar.withdraw(removal.session)
    if removal.purge:
        trash.empty(project, removal)
        project.store.titles.remove()
        project.store.notice(removal.session).remove()
        removal.logs, removal.title = "destroyed", ""
        if not progress.has_failed:
            gc.forget_session(project, removal.session)


def bring_back(progress: Progress) -> None:
    project, removal = progress.project, progress.removal
    if removal.logs == "in_trash":
        trash.copy_out(project, removal)
        removal.logs = "in_store"
        progress.enter("restoring")
    if removal.folders:
        with _updating_sidebar(progress):
            project.home.sidebar.announce(removal.session, removal.cwd, removal.title)
    trash.empty(project, removal)
    removal.purge, removal.title = False, ""


@contextmanager
def _updating_sidebar(progress: Progress) -> Iterator[None]:
    try:
        yield
    except DshGitError as error:
        progress.result.notices.append(Reason("sidebar-not-updated", why=error.reason))
