"""Rolling a session back, applying a shared one, and undoing or settling either."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from dsh_git.actions import journals, model_notices, planning, track
from dsh_git.actions.planning import Report, Request, Work
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError
from dsh_git.host import running as hosts
from dsh_git.rollback import execution
from dsh_git.rollback import intent as intents
from dsh_git.rollback.disk import Disk, Forecast
from dsh_git.rollback.intent import Intent
from dsh_git.rollback.plan import Plan
from dsh_git.tracking import processes, workspace
from dsh_git.tracking.workspace import Workspace

CONFLICT_MODES = ("skip", "abort", "force")
_Planner = Callable[[Workspace, Disk], Work]


def conflict_mode(project: Project) -> str:
    if (mode := (project.repo.config("dsh.conflict") or "skip").lower()) not in CONFLICT_MODES:
        raise DshGitError(f"git config dsh.conflict is `{mode}`", hint="set it to skip, abort or force")
    return mode


def _locate(project: Project, request: Request) -> tuple[Project, _Planner]:
    force = request.force or conflict_mode(project) == "force"
    if request.kind == "undo":
        session = request.session and _name_for_undo(project, request.session)
        found = journals.private(project, session) if session else None
        return found.project if found else project, partial(planning.plan_undo, session, force)
    assert request.session is not None
    found = journals.find(project, request.session)
    if request.kind == "apply":
        found = journals.shared(project, found.session)
        if found is None:
            raise DshGitError(
                f"{request.session} has no shared journal",
                hint="its author can run `git dsh save` and `git dsh push`",
            )
    return found.project, partial(planning.plan_session, found, request, force)


def _name_for_undo(project: Project, query: str) -> str:
    if intents.last_undoable(project.repo, query):
        return query
    try:
        return journals.find(project, query).session
    except journals.UntrackedError:
        return journals.resolve(project, query)


def preview(project: Project, request: Request, forecast: Forecast | None = None) -> Report:
    """With `forecast`, plan as if the earlier previews that shared it had run, and add this one to it."""
    project, planner = _locate(project, request)
    with workspace.opened(project.repo, project.policy_or_default) as opened:
        execution.require_settled(opened)
        work = planner(opened, disk := Disk(opened, forecast))
        disk.assume(work.plan.steps.values())
        return work.report


def run(project: Project, request: Request, *, expected: str | None = None) -> Report:
    """With `expected`, the plan that runs is the one with that id, or none does."""
    project, planner = _locate(project, request)
    with workspace.opened(project.repo, project.policy_or_default) as opened:
        execution.require_settled(opened)
        work = planner(opened, disk := Disk(opened))
        _require_same(work.report, expected, "")
        if work.report.conflicts and conflict_mode(project) == "abort":
            work.report.notes.append("nothing was changed, because git config dsh.conflict is `abort`")
            return work.report
        if stopped := work.report.processes:
            work = _after_stopping(project, opened, planner, disk, work)
            _require_same(
                work.report, expected, "The session's processes were stopped. No files were changed."
            )
            work.report.processes = stopped
        if work.plan.steps or work.entries or work.reverses:
            _execute(project, opened, disk, work)
    work.report.ran = True
    _restore_variables(project, work.report)
    model_notices.leave(project, work.report)
    return work.report


def _execute(project: Project, opened: Workspace, disk: Disk, work: Work) -> None:
    report, steps = work.report, list(work.plan.steps.values())
    # Another session's running call keeps the credit for what it has changed so far.
    track.recorder_for(project, opened).observe_paths(list(work.plan.steps))
    path = intents.next_path(project.repo)
    intent = Intent(path, report.session, work.kind, steps, work.entries, work.reverses, work.overwrites)
    failures = execution.start(intent, opened, disk)
    failed = {failure.path for failure in failures}
    report.conflicts += failures
    report.steps = [step for step in report.steps if step.path.removesuffix("/") not in failed]
    if work.reverses and report.conflicts:  # It can be tried again, with --force.
        intents.read(path.with_stem(work.reverses)).enter("done")


def _after_stopping(project: Project, opened: Workspace, planner: _Planner, disk: Disk, work: Work) -> Work:
    if stubborn := processes.stop(work.report.processes):
        raise DshGitError(
            f"process {stubborn[0].pid} ({stubborn[0].name}) would not stop", changed="No files were changed."
        )
    track.recorder_for(project, opened).observe()
    return planner(opened, disk)


def _require_same(report: Report, expected: str | None, changed: str) -> None:
    if expected not in (None, report.id):
        raise DshGitError(
            "the worktree changed after the rollback was planned",
            changed=changed,
            hint=f"preview it again with `git dsh rollback -n {report.session}`",
        )


def _restore_variables(project: Project, report: Report) -> None:
    if report.variables:
        answers = hosts.ask(project.home, {"op": "restore-environment", "variables": report.variables})
        restored = {name for answer in answers for name in answer.get("restored", ())}
        report.notes += [
            f"{one['name']} is no longer set that way in a running host"
            for one in report.variables
            if one["name"] not in restored
        ]
        report.variables = [one for one in report.variables if one["name"] in restored]


def settle(project: Project, *, abort: bool, dry_run: bool = False) -> Report:
    """Finish or reverse an interrupted rollback."""
    with workspace.opened(project.repo, project.policy_or_default) as opened:
        if (intent := intents.unfinished(project.repo)) is None:
            raise DshGitError("there is no interrupted rollback in this worktree")
        made = Plan({step.path: step.inverse() if abort else step for step in intent.steps})
        report = Work(Report(intent.session, "abort" if abort else intent.kind), made, intent.kind).report
        if not dry_run:
            report.conflicts, report.ran = execution.settle(intent, opened, abort=abort), True
    if report.ran and not abort:
        model_notices.leave(project, report)
    return report


def recovery(project: Project, session: str) -> Literal["interrupted", "undoable"] | None:
    if intents.unfinished(project.repo):
        return "interrupted"
    return "undoable" if intents.last_undoable(project.repo, session) else None


def resume_interrupted(project: Project) -> None:
    """Carry on in the direction that was last chosen."""
    if intent := intents.unfinished(project.repo):
        settle(project, abort=intent.phase == "aborting")
