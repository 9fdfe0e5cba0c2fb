"""Rolling a session back, applying a shared one, and undoing or settling either."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from dsh_git import files
from dsh_git.actions import changes, journals, replay, track
from dsh_git.actions.journals import Found
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError, UsageError
from dsh_git.host import running as hosts
from dsh_git.jsontext import Object
from dsh_git.rollback import execution, plan, selection
from dsh_git.rollback import intent as intents
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.intent import Intent
from dsh_git.rollback.plan import Conflict, Plan
from dsh_git.rollback.selection import Selection, path_of
from dsh_git.tracking import processes, recorder, workspace
from dsh_git.tracking.journal import Entry
from dsh_git.tracking.processes import Process
from dsh_git.tracking.states import ABSENT, Change
from dsh_git.tracking.workspace import Workspace

CONFLICT_MODES = ("skip", "abort", "force")


@dataclass(frozen=True)
class Request:
    """`session` may be None only for an undo, which then reverses the last rollback of any session."""

    kind: Literal["rollback", "apply", "undo"]
    session: str | None
    selection: Selection = field(default_factory=Selection)
    force: bool = False
    keep_committed: bool = False


@dataclass(frozen=True)
class Step:
    """`action` is remove, restore, merge or chmod."""

    path: str
    action: str


@dataclass
class Report:
    """A plan, and once `ran` is set, what became of it. `id` changes whenever the plan does."""

    session: str
    kind: str
    id: str = ""
    ran: bool = False
    steps: list[Step] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    left_alone: dict[str, str] = field(default_factory=dict)
    uncertain: list[str] = field(default_factory=list)
    uncovered: dict[str, str] = field(default_factory=dict)
    processes: list[Process] = field(default_factory=list)
    variables: list[Object] = field(default_factory=list)
    gaps: list[Object] = field(default_factory=list)
    commits_since: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def has_work(self) -> bool:
        return bool(self.steps or self.processes or self.variables)


@dataclass
class _Work:
    report: Report
    plan: Plan
    entries: dict[str, list[str]] = field(default_factory=dict)
    reverses: str | None = None


_Planner = Callable[[Workspace, Disk], _Work]


def conflict_mode(project: Project) -> str:
    if (mode := (project.repo.config("dsh.conflict") or "skip").lower()) not in CONFLICT_MODES:
        raise DshGitError(f"git config dsh.conflict is `{mode}`", hint="set it to skip, abort or force")
    return mode


def _locate(project: Project, request: Request) -> tuple[Project, _Planner]:
    force = request.force or conflict_mode(project) == "force"
    if request.kind == "undo":
        session = request.session and _name_for_undo(project, request.session)
        found = journals.private(project, session) if session else None
        return found.project if found else project, partial(_plan_undo, session, force)
    assert request.session is not None
    found = journals.find(project, request.session)
    if request.kind == "apply":
        found = journals.shared(project, found.session)
        if found is None:
            raise DshGitError(
                f"{request.session} has no shared journal",
                hint="its author can run `git dsh save` and `git dsh push`",
            )
    return found.project, partial(_plan_session, found, request, force)


def _name_for_undo(project: Project, query: str) -> str:
    if intents.last_undoable(project.repo, query):
        return query
    try:
        return journals.find(project, query).session
    except journals.UntrackedError:
        return journals.resolve(project, query)


def preview(project: Project, request: Request) -> Report:
    project, planner = _locate(project, request)
    with workspace.opened(project.repo, project.policy) as opened:
        execution.require_settled(opened)
        return planner(opened, Disk(opened)).report


def run(project: Project, request: Request, *, expected: str | None = None) -> Report:
    """With `expected`, the plan that runs is the one with that id, or none does."""
    project, planner = _locate(project, request)
    with workspace.opened(project.repo, project.policy) as opened:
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
        report = work.report
        if work.plan.steps or work.entries or work.reverses:
            # Another session's running call keeps the credit for what it has changed so far.
            track.recorder_for(project, opened).observe_paths(list(work.plan.steps))
            steps = list(work.plan.steps.values())
            intent = Intent(
                intents.next_path(project.repo),
                report.session,
                request.kind,
                steps,
                work.entries,
                work.reverses,
            )
            failures = execution.start(intent, opened, disk)
            report.conflicts += failures
            report.steps = [step for step in report.steps if all(step.path != one.path for one in failures)]
            if work.reverses and report.conflicts:  # It can be tried again, with --force.
                intents.read(intent.path.with_stem(work.reverses)).enter("done")
    report.ran = True
    _restore_variables(project, report)
    _tell_model(project, report)
    return report


def _after_stopping(project: Project, opened: Workspace, planner: _Planner, disk: Disk, work: _Work) -> _Work:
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


def _describe(work: _Work) -> _Work:
    made, report = work.plan, work.report
    for path, step in sorted(made.steps.items()):
        is_chmod = (step.before.kind, step.before.content) == (step.after.kind, step.after.content)
        action = (
            "remove"
            if step.after == ABSENT
            else "chmod"
            if is_chmod
            else "merge"
            if path in made.merged
            else "restore"
        )
        is_directory = (step.before if step.after == ABSENT else step.after).kind == "directory"
        report.steps.append(
            Step(
                path + "/" * is_directory,
                "write" if action == "restore" and report.kind == "apply" else action,
            )
        )
    report.conflicts = [made.conflicts[path] for path in sorted(made.conflicts)]
    report.left_alone = made.left_alone
    work.entries = {
        path: keys
        for path, keys in work.entries.items()
        if path not in made.conflicts and path not in made.left_alone
    }
    report.id = hashlib.sha256(
        ascii((sorted(made.steps.items()), sorted(made.conflicts))).encode()
    ).hexdigest()[:16]
    return work


def _plan_undo(session: str | None, force: bool, opened: Workspace, disk: Disk) -> _Work:
    if (last := intents.last_undoable(opened.repo, session)) is None:
        raise DshGitError(f"there is no rollback{f' of {session}' if session else ''} to undo")
    made = plan.make(last.steps, disk, force=force)
    return _describe(_Work(Report(last.session, "undo"), made, last.entries, last.path.stem))


def _plan_session(found: Found, request: Request, force: bool, opened: Workspace, disk: Disk) -> _Work:
    if found.shared is None:  # It may have grown since we looked, before we held the lock.
        found = journals.private(found.project, found.session) or found
    history, chosen = found.history, request.selection
    activities = [one for one in recorder.running(opened).values() if one.session == found.session]
    if any(not one.is_job and one.is_alive() for one in activities):
        raise DshGitError(
            f"{found.session} is running a tool call right now", hint="wait for it, or stop the session"
        )
    if turn := next(
        (turn for turn in (*chosen.turns, chosen.since_turn or 0) if turn > history.last_turn), None
    ):
        raise UsageError(
            f"{found.session} changed nothing in turn {turn}; its last turn is {history.last_turn}"
        )
    report = Report(found.session, request.kind, uncovered=changes.uncovered(found))
    report.gaps = [gap for gap in found.gaps if chosen.has_turn(gap["turn"] or 0)]
    report.gaps += [
        {"turn": one.turn, "tool": one.tool, "reason": "the call never reported its end"}
        for one in activities
        if not one.is_job
    ]
    settled = history.undone | (selection.reinstalled(history.entries) if found.shared is None else set())
    selected = [entry for entry in chosen.choose(history.entries) if entry.key not in settled]
    if chosen.paths and not chosen.choose(history.entries):
        raise DshGitError(
            f"{found.session} changed nothing at {', '.join(chosen.paths)}", hint="see `git dsh changes`"
        )
    wanted = [entry for entry in selected if entry.certain or request.force or chosen.names(entry)]
    report.uncertain = (
        sorted({path_of(entry) for entry in selected if not entry.certain} - {""})
        if len(wanted) < len(selected)
        else []
    )
    if request.keep_committed:
        kept = selection.committed(wanted, opened.repo, disk, history.baseline.get("head"))
        report.notes += (
            [f"{count} changed path(s) are committed, and stay"]
            if (count := len({path_of(e) for e in wanted if e.key in kept}))
            else []
        )
        wanted = [entry for entry in wanted if entry.key not in kept]
    if found.shared is not None:
        return _describe(
            _Work(report, _plan_shared(found, wanted, disk, force, forward=request.kind == "apply"))
        )
    _add_what_has_no_path(found, wanted, chosen, report)
    at_paths = [(entry, entry.resource.change) for entry in wanted if entry.resource.change]
    moves = {
        path_of(entry): entry.resource.details["from"] for entry in wanted if "from" in entry.resource.details
    }
    work = _Work(report, plan.make([change for _, change in at_paths], disk, moves=moves, force=force))
    for entry, change in at_paths:
        work.entries.setdefault(change.path, []).append(entry.key)
    return _describe(work)


def _plan_shared(found: Found, wanted: list[Entry], disk: Disk, force: bool, *, forward: bool) -> Plan:
    assert found.shared is not None
    replayed = replay.prepare(
        found.shared, {entry.key for entry in wanted}, found.project.repo, disk, forward=forward
    )
    # If one end of a move cannot be written, the other must not be removed.
    moves = {
        path_of(entry): entry.resource.details[end]
        for entry in wanted
        for end in ("from", "to")
        if end in entry.resource.details
    }
    blocked = {*replayed.conflicts, *replayed.left_alone}
    feasible: list[Change] = []
    for change in replayed.changes:
        if moves.get(change.path) in blocked:
            replayed.left_alone[change.path] = (
                f"the other end of its move, {moves[change.path]}, cannot be written"
            )
        else:
            feasible.append(change)
    removed = {change.path for change in feasible if change.before == ABSENT}
    made = plan.make(
        feasible, disk, moves={path: other for path, other in moves.items() if path in removed}, force=force
    )
    made.conflicts |= replayed.conflicts
    made.left_alone |= replayed.left_alone
    return made


def _add_what_has_no_path(found: Found, wanted: list[Entry], chosen: Selection, report: Report) -> None:
    repo, baseline = found.project.repo, found.history.baseline
    others = [entry.resource for entry in wanted if not entry.resource.change]
    started = [one for one in others if one.type == "process"]
    agents = {found.session, *(one.details["agent"] for one in started)} if chosen.is_everything else set()
    report.processes = processes.survivors(
        map(processes.from_resource, started), agents, repo.root, baseline["time"]
    )
    variables: dict[str, Object] = {}
    for one in others:
        if one.type == "dependency":
            report.notes.append(
                f"{one.name} was {one.action} (it was {one.details['before']}); "
                "existing packages are never touched"
            )
        elif one.type == "environment" and one.details["scope"] == "shell":
            report.notes.append(f"{one.name} was {one.action} in a tool's shell, and is already gone")
        elif one.type == "environment":
            variables.setdefault(one.name, {"name": one.name, "before": one.details["before"]})["after"] = (
                one.details["after"]
            )
    report.variables, report.notes = list(variables.values()), list(dict.fromkeys(report.notes))
    for move in found.history.head_moves:
        if chosen.has_turn(move["turn"]):
            report.notes.append(
                f"HEAD moved from {move['from'][:8]} to {move['to'][:8]} in turn {move['turn']}, "
                "and stays where it is"
            )
    since = [f"^{baseline['head']}"] if baseline["head"] else []
    log = repo.maybe("log", "--no-show-signature", "-n50", "--format=%h", "HEAD", *since, "--") or ""
    report.commits_since = log.split()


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


def _notice_path(project: Project, session: str) -> Path:
    return project.repo.private_dir / "notices" / f"{files.name_for(session)}.json"


def _tell_model(project: Project, report: Report) -> None:
    if report.steps and report.kind != "apply" and project.store.find(report.session):
        paths = ", ".join(step.path for step in report.steps[:40]) + (
            ", and more" if len(report.steps) > 40 else ""
        )
        did = "undid an earlier rollback, bringing back" if report.kind == "undo" else "rolled back"
        earlier = (files.read_record(_notice_path(project, report.session)) or {}).get("text", "")
        text = (
            f"{earlier}The user {did} this session's changes to: {paths}. "
            "Read those files again before you rely on them.\n"
        )
        files.write_record(_notice_path(project, report.session), {"text": text})


def take_notice(project: Project, session: str) -> str:
    """What the session's model has not yet been told."""
    record = files.read_record(path := _notice_path(project, session))
    files.remove(path)
    return str(record["text"]) if record else ""


def settle(project: Project, *, abort: bool, dry_run: bool = False) -> Report:
    """Finish or reverse an interrupted rollback."""
    with workspace.opened(project.repo, project.policy) as opened:
        if (intent := intents.unfinished(project.repo)) is None:
            raise DshGitError("there is no interrupted rollback in this worktree")
        steps = (
            [Change(step.path, step.after, step.before) for step in intent.steps] if abort else intent.steps
        )
        made = Plan({step.path: step for step in steps})
        report = _describe(_Work(Report(intent.session, "abort" if abort else intent.kind), made)).report
        if not dry_run:
            report.conflicts, report.ran = execution.settle(intent, opened, abort=abort), True
    if report.ran and not abort:
        _tell_model(project, report)
    return report


def recovery(project: Project, session: str) -> Literal["interrupted", "undoable"] | None:
    if intents.unfinished(project.repo):
        return "interrupted"
    return "undoable" if intents.last_undoable(project.repo, session) else None


def resume_interrupted(project: Project) -> None:
    """Carry on in the direction that was last chosen."""
    if intent := intents.unfinished(project.repo):
        settle(project, abort=intent.phase == "aborting")
