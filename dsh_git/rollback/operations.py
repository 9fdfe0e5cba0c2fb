"""Previewing and running a rollback, an apply or an undo in one worktree, and settling an interrupted one."""

from dsh_git import recordfile, track
from dsh_git.errors import DshGitError, changing
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.rollback import execution, intents, model_notices, planner, worktree_writes
from dsh_git.rollback.disk import Disk, Forecast
from dsh_git.rollback.file_steps import FileSteps
from dsh_git.rollback.intents import Intent
from dsh_git.rollback.planner import PlannedRollback
from dsh_git.rollback.report import RollbackReport
from dsh_git.rollback.request import Request
from dsh_git.store import records
from dsh_git.system import processes
from dsh_git.track import Recorder, Workspace


def preview(project: Project, request: Request, forecast: Forecast | None = None) -> RollbackReport:
    """Return the plan for a request, and carry out none of it.

    With `forecast`, plan as if the earlier previews that shared it had run, and add this one to it.
    """
    with track.open_workspace(request.worktree(project)) as workspace:
        disk = Disk(workspace, forecast)
        planned = planner.plan(request, workspace, disk)
        undone = [(session, key) for session, keys in planned.returned.items() for key in keys]
        undone += [(planned.report.session, key) for keys in planned.entries.values() for key in keys]
        disk.assume(planned.files.steps.values(), undone)
        return planned.report


def run(project: Project, request: Request, expected: str | None) -> RollbackReport:
    """Plan a request and carry it out. With `expected`, only the plan with that id may run."""
    project = request.worktree(project)
    with track.open_workspace(project) as workspace:
        disk = Disk(workspace)
        planned = planner.plan(request, workspace, disk)
        if expected not in (None, planned.report.id):
            raise DshGitError("stale-plan", session=planned.report.session)
        if planned.report.is_held_back:
            return planned.report
        if planned.report.processes:
            planned = _stop_processes(planned, request, workspace, disk, expected)
        worktree_writes.require_closed(planned.files.conflicts, disk)  # It may only be unreadable for now.
        project.store.record(workspace.database, planned.lines)
        if planned.needs_intent:
            _execute(planned, planned.intent(request), workspace, disk)
    planned.report.ran = True
    with changing(Reason("rolled-back-but")):
        _restore_variables(project, planned.report)
        model_notices.leave(project, planned.report, request.prefix)
    return planned.report


def _stop_processes(
    planned: PlannedRollback, request: Request, workspace: Workspace, disk: Disk, expected: str | None
) -> PlannedRollback:
    """Stop the session's processes and return a new plan, since they may have written after the first."""
    if stubborn := processes.stop(planned.report.processes):
        raise DshGitError("process-would-not-stop", pid=stubborn[0].pid, name=stubborn[0].name)
    Recorder(workspace).observe()
    again = planner.plan(request, workspace, disk)
    if expected not in (None, again.report.id):
        raise DshGitError("stale-plan", session=again.report.session).after(Reason("only-processes-stopped"))
    again.report.processes = planned.report.processes
    return again


def _execute(
    planned: PlannedRollback, record: records.IntentRecord, workspace: Workspace, disk: Disk
) -> None:
    """Carry out a plan, and put into its report what became of it."""
    project = workspace.project
    report = planned.report
    # Another session's running call keeps the credit for what it has changed so far.
    Recorder(workspace).observe_paths(list(planned.files.steps))
    intent = Intent.new(project, record)
    failures = execution.start(intent, workspace, disk)
    report.undo_id = record.group or intent.number
    failed = {failure.path for failure in failures}
    report.conflicts += failures
    report.steps = [step for step in report.steps if step.path.removesuffix("/") not in failed]
    if planned.reverses and report.conflicts:  # It can be tried again, with --force.
        Intent.read(project.store.intent(planned.reverses)).enter("done")


def _restore_variables(project: Project, report: RollbackReport) -> None:
    """Have the running hosts restore their variables. Those that none did become notes in the report."""
    if not report.variables:
        return
    message = {"op": "restore-environment", "variables": recordfile.encode(report.variables)}
    answers = project.home.ask_hosts(message)
    restored = {name for answer in answers for name in answer.get("restored", ())}
    gone = (variable.name for variable in report.variables if variable.name not in restored)
    report.notes += [Reason("variable-no-longer-set", name=name) for name in gone]
    report.variables = [variable for variable in report.variables if variable.name in restored]


def _require_unfinished(project: Project) -> Intent:
    intent = intents.unfinished(project)
    if intent is None:
        raise DshGitError("no-interrupted-rollback")
    return intent


def preview_settling(project: Project, *, abort: bool) -> RollbackReport:
    """Return the plan that finishes or reverses an interrupted rollback."""
    return _describe(_require_unfinished(project), abort=abort)


def settle(project: Project, *, abort: bool, expected: str | None = None) -> RollbackReport:
    """Finish or reverse an interrupted rollback. With `expected`, its plan must have that id."""
    with track.open_workspace(project) as workspace:
        intent = _require_unfinished(project)
        if expected and _describe(intent, abort=abort).id != expected:
            raise DshGitError("stale-plan", session=intent.session)
        return _settle(intent, workspace, abort=abort)


def finish_for(project: Project, session_id: str) -> None:
    """Carry on with an interrupted rollback of this session, in the direction that was last chosen."""
    project = intents.interrupted_worktree(project)
    intent = intents.unfinished(project)
    if intent and intent.session == session_id:
        settle(project, abort=intent.record.phase == "aborting")


def resume_interrupted(project: Project) -> None:
    """Carry on, unasked, in the direction that was last chosen, if one of our own commands began it."""
    if not intents.unfinished(project):
        return
    with track.open_workspace(project) as workspace:
        intent = intents.unfinished(project)  # Another command may have settled it before we held the lock.
        if intent and intent.is_vouched:
            _settle(intent, workspace, abort=intent.record.phase == "aborting")


def _describe(intent: Intent, *, abort: bool) -> RollbackReport:
    report = RollbackReport(intent.session, "abort" if abort else intent.record.kind)
    steps = {step.path: step.inverse() if abort else step for step in intent.steps}
    report.describe(FileSteps(steps=steps))
    if abort and intent.record.group:
        report.is_partial = True
        report.notes.append(Reason("other-worktrees-stay"))
    if intent.record.is_partial and not abort:
        report.is_partial = True
        report.notes.append(Reason("plan-was-partial"))
    return report


def _settle(intent: Intent, workspace: Workspace, *, abort: bool) -> RollbackReport:
    report = _describe(intent, abort=abort)
    report.conflicts = execution.settle(intent, workspace, abort=abort)
    report.ran = True
    if not abort:
        with changing(Reason("rolled-back-but")):
            model_notices.leave(workspace.project, report)
    return report
