"""Archiving, removing and restoring a session: what is asked for, and whether it may go ahead."""

import time
from collections.abc import Sequence
from contextlib import suppress

from dsh_git import host, journal, outcomes, plans, rollback
from dsh_git.errors import DshGitError, InterruptedWorkError, changing, explain
from dsh_git.messages import Reason
from dsh_git.outcomes import Outcome
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.sessions import Catalog, Session
from dsh_git.store import Trust, records
from dsh_git.trash import log_folders, stages
from dsh_git.trash.stages import Stage
from dsh_git.trash.steps import RemovalOptions, RemovalResult, RemovalRun


class ArchivePlan(Plan[RemovalResult]):
    """Setting DSH's own archive flag, or clearing it."""

    def __init__(self, session: Session, *, archive: bool) -> None:
        self._session = session
        self._archive = archive

    def _foresee(self) -> RemovalResult:
        session = self._session
        if not session.logs:
            raise DshGitError("session-not-in-host", session=session.id)
        return RemovalResult(session.id, session.title, "archived" if self._archive else "active")

    def run(self, shown: str | None = None) -> RemovalResult:
        self._require_as_shown(shown, self._session.id)
        result = self.preview
        self._session.project.home.sidebar.set_archived(self._session.id, archive=self._archive)
        return result


def require_not_purged(session: Session) -> None:
    if session.removal and session.removal.purge:
        raise DshGitError("name-was-purged", session=session.id)


def _is_vouched(project: Project, removal: records.Removal) -> bool:
    return project.store.removal(removal.session).trust(removal) is Trust.VOUCHED


def _on_record(session: Session) -> tuple[records.Removal | None, bool]:
    """Return the session's removal, if it may be acted on, and whether we can vouch for it."""
    # It is read afresh: another command may have moved it on, and a damaged one must not pass for none.
    removal = session.project.store.removal(session.id).read()
    if removal is None or removal.state == "active" or removal.session != session.id:
        return None, False
    is_vouched = _is_vouched(session.project, removal)
    if not is_vouched:
        log_folders.require_own_folders(session, removal)
    return removal, is_vouched


def _prepare(session: Session, options: RemovalOptions) -> RemovalRun:
    """Return the removal to carry out: what is on record, with this command's options."""
    logs = session.logs if session.is_own else []
    removal, is_vouched = _on_record(session)
    if removal is None:
        cwd = logs[0].cwd if logs else ""
        removal = records.Removal(
            session=session.id, title=session.title, cwd=cwd, folders={}, time=time.time()
        )
    stage = Stage.of(removal)
    if stage not in stages.REMOVAL_STARTS:
        raise DshGitError("restore-interrupted", session=session.id)
    for log in logs:
        removal.folders.setdefault(log.id, log.folder)
    if options.overrules:
        removal.settled_until = 0.0
    elif stage is Stage.COMPLETE:
        removal.settled_until = removal.settled_until or removal.time
    # An earlier run's choices hold, if it was interrupted. One that destroys must be vouched for.
    earlier_choices_hold = stage.is_interrupted and not options.overrules
    destructive_choices_hold = earlier_choices_hold and is_vouched
    removal.keep_changes = options.keep_changes or (earlier_choices_hold and removal.keep_changes)
    if not session.project.settings_in_force().rollback_on_delete:
        removal.keep_changes = True
    removal.committed = options.committed or (destructive_choices_hold and removal.committed)
    removal.force = options.force or (destructive_choices_hold and removal.force)
    removal.purge = options.purge or _earlier_purge_holds(removal, options, is_vouched=is_vouched)
    return RemovalRun(session, removal, options)


def _earlier_purge_holds(removal: records.Removal, options: RemovalOptions, *, is_vouched: bool) -> bool:
    """Tell whether the record is of a purge that goes on, even if this command is only a delete."""
    if not removal.purge:
        return False
    if removal.logs == "destroyed":  # It is too late to make a delete of it.
        return True
    return is_vouched and not options.overrules


def usually_keeps_changes(sessions: Sequence[Session]) -> bool:
    """Tell whether removing these leaves the files alone, as it does once a removal has settled them."""
    for session in sessions:
        earlier = session.removal
        if earlier and (earlier.keep_changes or earlier.state == "complete"):
            return True
    return bool(sessions) and not sessions[0].project.settings_in_force().rollback_on_delete


class RemovalPlan(Plan[RemovalResult]):
    """A delete or a purge. With a `forecast`, it is foreseen on what the earlier plans of a batch leave."""

    def __init__(
        self, session: Session, options: RemovalOptions, forecast: rollback.Forecast | None = None
    ) -> None:
        self.session = session
        self._options = options
        self._forecast = forecast

    def _foresee(self) -> RemovalResult:
        session = self.session
        run = _prepare(session, self._options)
        result = run.result
        request = run.rollback_request
        result.state = "active" if run.removal.logs == "in_store" else run.removal.state
        if request is None and not run.removal.keep_changes:
            result.notices.append(Reason("untracked-so-no-changes"))
        elif request and _previewed_request(run):
            result.rollback = rollback.RollbackPlan(session.project, request, self._forecast).preview
            if result.rollback.steps:
                copies = session.rewound_copies
                result.notices += [Reason("rewound-builds-on-it", session=copy.id) for copy in copies]
        return result

    @property
    def fingerprint(self) -> str:
        report = self.preview.rollback
        return f"{plans.digest(self.session.version)} {report.id if report else ''}"

    @property
    def destroys(self) -> bool:
        return self._options.purge

    def run(self, shown: str | None = None) -> RemovalResult:
        version, _, rollback_id = (shown or "").partition(" ")
        with self.session.project.store.locked("removal"):
            session = self.session.refreshed()
            if shown and version != plans.digest(session.version):
                raise plans.stale(session.id)
            return _remove(_prepare(session, self._options), rollback_id if shown else None)


def plan_removals(sessions: Sequence[Session], options: RemovalOptions) -> list[RemovalPlan]:
    """Return the plans in the order to preview and to run them in: the newest work first."""
    forecast = rollback.Forecast()
    distinct = {session.id: session for session in sessions}.values()
    return [
        RemovalPlan(session, options, forecast)
        for session in sorted(distinct, key=_last_worked, reverse=True)
    ]


def _last_worked(session: Session) -> float:
    """Return the time of the session's last change, or 0 if none is known."""
    with suppress(DshGitError, OSError):  # This only sets the order. Its rollback reports the damage.
        if history := journal.private.read(session.project, session.id):
            return max((entry.time for entry in history.joined().entries), default=0)
    return 0


def _remove(run: RemovalRun, rollback_id: str | None = None) -> RemovalResult:
    """Carry out a delete or a purge.

    With a `rollback_id`, its rollback must still be that one. An empty one stands for none.
    """
    removal = run.removal
    result = run.result
    result.notices += _release(run)
    is_shared = run.session.export is not None  # Asking later would put its title back into a cache.
    if rollback_id is not None and rollback_id != _id_of_rollback(run):
        raise DshGitError("stale-removal")
    start = Stage.REQUESTED if run.options.overrules else stages.REMOVAL_STARTS[Stage.of(removal)]
    if run.rollback_request:
        run.project.store.journals.vouch_for(removal.session)
    run.enter(start.state if start is Stage.REQUESTED else removal.state)
    try:
        stages.advance(run, start)
    except (OSError, DshGitError) as error:
        stopped = Reason(
            "clean-up-stopped",
            state=removal.state,
            command="purge" if removal.purge else "delete",
            session=removal.session,
        )
        raise InterruptedWorkError(explain(error).reason).after(stopped).with_hint(stopped.hint) from None
    result.state = removal.state
    result.failures = removal.failures
    if is_shared:
        result.notices.append(Reason("export-stays", session=removal.session))
    return result


def _id_of_rollback(run: RemovalRun) -> str:
    request = _previewed_request(run)
    return rollback.RollbackPlan(run.project, request).fingerprint if request else ""


def _previewed_request(run: RemovalRun) -> rollback.Request | None:
    """Return the request for the removal's rollback, if it has one that can be foreseen.

    An interrupted rollback is finished first, and what is left after it cannot be foreseen.
    """
    is_foreseeable = run.options.overrules or not rollback.intents.unfinished_anywhere(run.project)
    return run.rollback_request if is_foreseeable else None


def _release(run: RemovalRun) -> list[Reason]:
    """Have running hosts close the session. Without its folder it would take prompts that are never saved."""
    session = run.session
    logs = session.logs if session.is_own else []
    if not logs:
        return []
    answers = session.project.home.ask_hosts({"op": "release", "sessions": list(run.removal.folders)})
    if any(log.is_locked() for log in logs) or any(answer.get("loaded") for answer in answers):
        raise DshGitError("session-loaded", session=session.id)
    if not any(log.may_be_loaded_without_lock() for log in logs):
        return []
    if answers and not any(answer.get("error") for answer in answers):
        return [Reason("no-lock-but-not-loaded")]
    raise DshGitError("session-may-be-loaded", session=session.id, seconds=host.RECENT_SECONDS)


class RestorePlan(Plan[RemovalResult]):
    """Bringing a session's logs back from the trash."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def _foresee(self) -> RemovalResult:
        return self._with_notices(_prepare_restore(self._session.refreshed()).result)

    def run(self, shown: str | None = None) -> RemovalResult:
        with self._session.project.store.locked("removal"):
            self._require_as_shown(shown, self._session.id)
            result = _restore(self._session.refreshed())
        return self._with_notices(result)

    def _with_notices(self, result: RemovalResult) -> RemovalResult:
        project = self._session.project
        unfinished = rollback.intents.unfinished_anywhere(project)
        if unfinished and unfinished.session == result.id:
            result.notices.append(Reason("its-rollback-interrupted"))
        elif rollback.intents.can_undo(project, result.id):
            result.notices.append(Reason("files-stay-rolled-back", session=result.id))
        return result


def _prepare_restore(session: Session) -> RemovalRun:
    """Return the restore to carry out, or raise if the session cannot come back."""
    removal, _ = _on_record(session)
    if removal is None:
        raise DshGitError("not-in-trash", session=session.id)
    if removal.logs == "destroyed" or (removal.purge and removal.logs == "in_trash"):
        raise DshGitError("purged-for-good", session=session.id)
    if removal.logs == "in_trash":
        if session.logs and not Stage.of(removal).is_interrupted:
            raise DshGitError("id-taken", session=session.id)
        log_folders.require_unaltered(session.project, removal)
    return RemovalRun(session, removal)


def _restore(session: Session) -> RemovalResult:
    run = _prepare_restore(session)
    run.enter("restoring")
    with changing(Reason("restore-stopped", session=session.id)):
        stages.advance(run, Stage.RESTORING)
    return run.result


def resume_interrupted(project: Project) -> list[Outcome[RemovalResult]]:
    """Finish, unasked, the removals and restores that our own commands began."""

    def resume(session_id: str) -> RemovalResult | None:
        with project.store.locked("removal"):
            session = Catalog(project).session(session_id)
            if not session.removal or not _may_go_on_unasked(RemovalRun(session, session.removal)):
                return None
            if session.removal.state == "restoring":
                return _restore(session)
            return _remove(_prepare(session, RemovalOptions()))

    removals = Catalog(project).removals.values()
    waiting = [removal.session for removal in removals if Stage.of(removal).is_interrupted]
    return [Outcome(done.name, done.result, done.error) for done in outcomes.each(waiting, resume)]


def _may_go_on_unasked(run: RemovalRun) -> bool:
    """Tell whether everything that the remaining steps would act on is as we left it."""
    project = run.project
    removal = run.removal
    stage = Stage.of(removal)
    if not stage.is_interrupted or not _is_vouched(project, removal):
        return False
    if stage is Stage.RESTORING:
        return removal.logs != "in_trash" or project.store.trash.trust(removal.session) is Trust.VOUCHED
    is_past_rollback = stage not in (Stage.REQUESTED, Stage.ROLLING_BACK)
    if is_past_rollback:
        return True
    request = run.rollback_request
    if request is None:
        return True
    if project.store.journals.trust(removal.session) is not Trust.VOUCHED:
        return False
    unfinished = rollback.intents.unfinished_anywhere(request.worktree(project))
    return unfinished is None or unfinished.is_vouched
