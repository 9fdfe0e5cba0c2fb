"""From a request and a journal to a plan, and the report that describes it."""

import hashlib
from dataclasses import dataclass, field
from typing import Literal

from dsh_git.actions import changes, journals, replay, track
from dsh_git.actions.journals import Found
from dsh_git.errors import DshGitError, UsageError
from dsh_git.jsontext import Object
from dsh_git.rollback import intent as intents
from dsh_git.rollback import plan, selection
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.plan import Conflict, Plan
from dsh_git.rollback.selection import Selection, path_of
from dsh_git.tracking import processes, recorder
from dsh_git.tracking.journal import Entry
from dsh_git.tracking.processes import Process
from dsh_git.tracking.states import ABSENT, Change
from dsh_git.tracking.workspace import Workspace

Kind = Literal["rollback", "apply", "undo"]


@dataclass(frozen=True)
class Request:
    """`session` may be None only for an undo, which then reverses the last rollback of any session."""

    kind: Kind
    session: str | None
    selection: Selection = field(default_factory=Selection)
    force: bool = False
    keep_committed: bool = False


@dataclass(frozen=True)
class Step:
    """`action` is remove, restore, write, merge or chmod. A directory's path ends in a slash."""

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
class Work:
    """A plan with its report, and what its intent will record."""

    report: Report
    plan: Plan
    kind: Kind
    entries: dict[str, list[str]] = field(default_factory=dict)
    reverses: str | None = None
    overwrites: bool = False

    def __post_init__(self) -> None:
        made, report = self.plan, self.report
        report.steps = [self._step(step) for _, step in sorted(made.steps.items())]
        report.conflicts = [made.conflicts[path] for path in sorted(made.conflicts)]
        report.left_alone = made.left_alone
        facts = ascii((sorted(made.steps.items()), sorted(made.conflicts)))
        report.id = hashlib.sha256(facts.encode()).hexdigest()[:16]
        unfinished = {*made.conflicts, *made.left_alone}
        self.entries = {path: keys for path, keys in self.entries.items() if path not in unfinished}

    def _step(self, step: Change) -> Step:
        if step.after == ABSENT:
            return Step(step.path + "/" * (step.before.kind == "directory"), "remove")
        path = step.path + "/" * (step.after.kind == "directory")
        if step.action == "mode changed":
            return Step(path, "chmod")
        if step.path in self.plan.merged:
            return Step(path, "merge")
        return Step(path, "write" if self.kind == "apply" else "restore")


def plan_undo(session: str | None, force: bool, opened: Workspace, disk: Disk) -> Work:
    if (last := intents.last_undoable(opened.repo, session)) is None:
        raise DshGitError(f"there is no rollback{f' of {session}' if session else ''} to undo")
    made = plan.make(last.steps, disk, force=force)
    overwrites = force and bool(plan.make(last.steps, disk).conflicts)
    # Undoing a forced undo brings back what that overwrote, and so rolls the session back again.
    kind: Kind = "rollback" if last.kind == "undo" else "undo"
    return Work(Report(last.session, "undo"), made, kind, last.entries, last.path.stem, overwrites)


def plan_session(found: Found, request: Request, force: bool, opened: Workspace, disk: Disk) -> Work:
    found = _up_to_date(found, opened)
    report = Report(found.session, request.kind, uncovered=changes.uncovered(found))
    report.gaps = [gap for gap in found.gaps if request.selection.has_turn(gap["turn"] or 0)]
    wanted = _wanted(found, request, disk, report)
    if found.shared is not None:
        return Work(
            report, _plan_shared(found, wanted, disk, force, forward=request.kind == "apply"), request.kind
        )
    _add_what_has_no_path(found, wanted, request.selection, report)
    made = _plan_private(wanted, disk, force)
    if any(entry.resource.type == "configuration" and path_of(entry) in made.conflicts for entry in wanted):
        if len(others := [entry for entry in wanted if entry.resource.type != "dependency"]) < len(wanted):
            wanted, made = others, _plan_private(others, disk, force)
            report.notes.append("new packages stay, because a configuration file that may need them stays")
    entries: dict[str, list[str]] = {}
    for entry in filter(path_of, wanted):
        entries.setdefault(path_of(entry), []).append(entry.key)
    return Work(report, made, request.kind, entries)


def _up_to_date(found: Found, opened: Workspace) -> Found:
    calls = [
        one for one in recorder.running(opened).values() if one.session == found.session and not one.is_job
    ]
    if any(call.is_alive for call in calls):
        raise DshGitError(
            f"{found.session} is running a tool call right now", hint="wait for it, or stop the session"
        )
    if calls:  # One was killed, and what it changed is not recorded yet.
        track.recorder_for(found.project, opened).observe()
    # The journal may have grown since we looked, before we held the lock.
    return found if found.shared is not None else journals.private(found.project, found.session) or found


def _wanted(found: Found, request: Request, disk: Disk, report: Report) -> list[Entry]:
    history, chosen = found.history, request.selection
    if (turn := max([*chosen.turns, chosen.since_turn or 0])) > history.last_turn:
        raise UsageError(
            f"{found.session} changed nothing in turn {turn}; its last turn is {history.last_turn}"
        )
    selected = chosen.choose(history.entries)
    if chosen.paths and not selected:
        raise UsageError(
            f"{found.session} changed nothing at {', '.join(chosen.paths)}", hint="see `git dsh changes`"
        )
    settled = history.undone | (selection.reinstalled(history.entries) if found.shared is None else set())
    wanted, skipped = list[Entry](), set[str]()
    for entry in (entry for entry in selected if entry.key not in settled):
        if entry.certain or request.force or chosen.names(entry):
            wanted.append(entry)
        else:
            skipped.add(path_of(entry))
    report.uncertain = sorted(skipped - {""})
    if included := sorted({path_of(entry) for entry in wanted if not entry.certain}):
        report.notes.append(f"these may be someone else's changes, and are included: {', '.join(included)}")
    if request.keep_committed:
        kept = selection.committed(wanted, found.project.repo, disk, history.baseline.get("head"))
        if paths := {path_of(entry) for entry in wanted if entry.key in kept}:
            report.notes.append(f"committed changes stay, at {len(paths)} of its paths")
        wanted = [entry for entry in wanted if entry.key not in kept]
    return wanted


def _plan_private(wanted: list[Entry], disk: Disk, force: bool) -> Plan:
    moves = {path_of(one): one.resource.details["from"] for one in wanted if "from" in one.resource.details}
    return plan.make(
        [one.resource.change for one in wanted if one.resource.change], disk, moves=moves, force=force
    )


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
