"""The steps of a removal and of a restore. Each can be repeated."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from dsh_git import host, journal, rollback, track
from dsh_git.errors import DshGitError, InterruptedWorkError
from dsh_git.messages import Reason
from dsh_git.rollback import RollbackReport
from dsh_git.sessions import Session
from dsh_git.store import records
from dsh_git.trash import gc, log_folders


@dataclass
class RemovalResult:
    """What a command did, or would do, to one session. `copies` are the paths that a purge kept."""

    id: str
    title: str
    state: str
    subagents: int = 0
    rollback: RollbackReport | None = None
    failures: list[Reason] = field(default_factory=list)
    notices: list[Reason] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RemovalOptions:
    """What a person has asked of a delete or a purge.

    `uncertain` and `keep_mine` are as in a rollback's request. So are the three dictionaries, by session.
    With `overrules`, these options hold whatever an earlier removal of the session chose or settled.
    """

    purge: bool = False
    keep_changes: bool = False
    committed: bool = False
    force: bool = False
    uncertain: rollback.Uncertain | None = None
    answers: dict[str, dict[str, bool]] = field(default_factory=dict)
    forced: dict[str, set[str]] = field(default_factory=dict)
    kept: dict[str, set[str]] = field(default_factory=dict)
    keep_mine: bool = False
    overrules: bool = False


class RemovalRun:
    """A removal or a restore on its way: the durable record, and the result so far."""

    def __init__(
        self, session: Session, removal: records.Removal, options: RemovalOptions | None = None
    ) -> None:
        self.session = session
        self.project = session.project
        self.removal = removal
        self.options = options or RemovalOptions()
        subagents = max(0, len(removal.folders) - 1)
        self.result = RemovalResult(id=session.id, title=removal.title, state="active", subagents=subagents)

    def enter(self, state: records.RemovalState) -> None:
        """Write the record, with this state."""
        self.removal.state = state
        self.project.store.removal(self.session.id).write(self.removal)

    @property
    def has_failed(self) -> bool:
        return bool(self.removal.conflicts or self.removal.uncertain or self.removal.failures)

    @property
    def rollback_request(self) -> rollback.Request | None:
        """Return the request for its rollback, or None if the files are to be left alone."""
        if self.removal.keep_changes or not self.session.is_tracked:
            return None
        return rollback.Request(
            "rollback",
            self.session,
            force=self.removal.force and not self.options.keep_mine,
            keep_mine=self.options.keep_mine,
            kept=self.options.kept.get(self.session.id, ()),
            keep_committed=not self.removal.committed,
            uncertain=self.options.uncertain,
            answers=self.options.answers.get(self.session.id, {}),
            forced=self.options.forced.get(self.session.id, ()),
            not_before=0 if self.removal.committed else self.removal.settled_until,
            command="purge" if self.removal.purge else "delete",
        )


def roll_back(run: RemovalRun) -> None:
    """Undo the session's changes, and note in the record whatever is left unsettled."""
    removal = run.removal
    removal.conflicts = []
    removal.uncertain = []
    removal.failures = []
    request = run.rollback_request
    if request is None:
        return
    try:
        report = _run_rollback(run, request)
    except InterruptedWorkError:
        raise
    except DshGitError as error:
        removal.failures = [error.reason]
        return
    run.result.rollback = report
    removal.conflicts = [conflict.path for conflict in report.conflicts]
    removal.uncertain = report.uncertain
    if report.hiding_gaps and not removal.force:
        turns = ", ".join(sorted({str(gap.turn) for gap in report.hiding_gaps}))
        removal.failures.append(Reason("turns-not-covered", turns=turns))
    if report.not_undone:
        removal.failures.append(Reason("not-undone", paths=", ".join(report.not_undone[:10])))


def _run_rollback(run: RemovalRun, request: rollback.Request) -> RollbackReport:
    """Finish an interrupted rollback of the session, bring its journals up to date, and roll it back."""
    session_id = run.removal.session
    worktree = request.worktree(run.project)
    rollback.finish_for(worktree, session_id)
    histories_elsewhere = request.history.elsewhere if request.history else []
    other_worktrees = [other.project for other in histories_elsewhere if other.has_worktree]
    for project in (worktree, *other_worktrees):
        track.catch_up(project, session_id)
    run.project.store.journals.vouch_for(session_id)
    return rollback.RollbackPlan(worktree, request).run()


def set_logs_aside(run: RemovalRun) -> None:
    """Copy the logs into the trash, unless they are to be purged. The host still has them."""
    project = run.project
    removal = run.removal
    summary = run.session.log_summary
    if summary:  # Otherwise the session's own export would look new here, and a bare `load` would revive it.
        project.home.mark_seen(removal.session, summary.events)
    if run.session.logs:
        removal.untracked_turns = rollback.untracked_turns.to_note(run.session)
    if not removal.purge:
        log_folders.copy_in(project, removal)
    if removal.logs == "in_store":
        removal.was_archived = removal.session in project.home.sidebar.archived()
        removal.logs = "destroyed" if removal.purge else "in_trash"


def clear_away(run: RemovalRun) -> None:
    """Take the session out of the host. A purge also destroys its text and, if all went well, its journal."""
    project = run.project
    removal = run.removal
    purges_no_log = removal.purge and not removal.folders
    if purges_no_log and not removal.force and _had_log(run):
        removal.failures.append(Reason("log-not-found", home=project.home.dsh_home))
    log_folders.remove_from_host(project, removal)
    if removal.purge:
        for log_id in removal.folders:
            project.home.sidebar.drop_cache(log_id)
    if removal.folders:
        with _updating_sidebar(run):
            project.home.sidebar.withdraw(removal.session)
    if removal.purge:
        _destroy_text(run)
    if run.has_failed:
        return
    if removal.purge:
        removal.title = ""  # Until now it named the clean-up that was left to finish.
        removal.untracked_turns = []
        _destroy_journal(run)
    removal.settled_until = time.time()


def _destroy_text(run: RemovalRun) -> None:
    """Destroy the session's text outside the host's logs, and name the files where some may remain."""
    project = run.project
    removal = run.removal
    log_folders.empty(project, removal)
    project.store.caches.drop_texts()
    project.store.notice(removal.session).remove()
    removal.logs = "destroyed"
    host.leftovers.remove_spilled_output(removal.folders)
    paths = host.leftovers.remaining(project.home.dsh_home, removal.folders)
    run.result.notices += [Reason("text-may-remain", path=path) for path in paths]


def _destroy_journal(run: RemovalRun) -> None:
    """Destroy the journal, once there are copies of what only it still had."""
    session_id = run.removal.session
    rollback.backups.keep_what_was_destroyed(run.project, session_id)
    rows = rollback.backups.listing(run.project)
    run.result.copies = sorted({row.path for row in rows if row.session == session_id})
    gc.forget_session(run.project, session_id)


def _had_log(run: RemovalRun) -> bool:
    """Tell whether DSH ran this session, rather than `track` alone. In doubt, it did."""
    if run.session.logs:
        return True
    try:
        history = journal.private.read(run.project, run.session.id)
    except DshGitError:
        return _readable_tools(run) != {"track"}
    return history is not None and any(entry.tool != "track" for entry in history.entries)


def _readable_tools(run: RemovalRun) -> set[str]:
    """Return the tools of those calls that can still be read in the session's damaged journals."""
    tools = set()
    for file in run.project.store.journals.of(run.session.id):
        for _, line in file.lines(skip_damaged=True):
            if isinstance(line, records.CallLine):
                tools.add(line.tool)
    return tools


def bring_back(run: RemovalRun) -> None:
    """Move the logs from the trash back into the host, and show the session in its sidebar again."""
    project = run.project
    removal = run.removal
    if removal.logs == "in_trash":
        log_folders.copy_out(project, removal)
        removal.logs = "in_store"
        run.enter("restoring")
    if removal.folders:
        with _updating_sidebar(run):
            project.home.sidebar.announce(removal.session, removal.cwd, removal.title)
            if removal.was_archived:
                project.home.sidebar.set_archived(removal.session, archive=True)
    log_folders.empty(project, removal)
    removal.purge = False
    removal.title = ""


@contextmanager
def _updating_sidebar(run: RemovalRun) -> Iterator[None]:
    """Turn a failure in the block into a notice, since the logs are where they belong all the same."""
    try:
        yield
    except DshGitError as error:
        run.result.notices.append(Reason("sidebar-not-updated", why=error.reason))
