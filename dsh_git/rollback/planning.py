"""From a request and a history to a plan, and the report that describes it."""

from dataclasses import dataclass, field
from functools import cached_property

from dsh_git import journal
from dsh_git.errors import DshGitError, UsageError
from dsh_git.journal import Entry, History, Selection
from dsh_git.journal.resources import Aftermath, Package
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.rollback import intents, replay, sparing
from dsh_git.rollback import plan as plans
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.plan import Plan
from dsh_git.rollback.report import RollbackReport
from dsh_git.sessions import Session
from dsh_git.store import records
from dsh_git.system import processes
from dsh_git.tracking import Recorder, Workspace


@dataclass(frozen=True)
class Request:
    """`session` may be None only for an undo, which then reverses the last rollback of any session."""

    kind: records.Operation
    session: Session | None
    selection: Selection = field(default_factory=Selection)
    force: bool = False
    keep_committed: bool = False

    @cached_property
    def history(self) -> History | None:
        """An undo needs none. It goes by the intent, and a history only tells it which session and where."""
        if (session := self.session) is None:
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

    def worktree(self, project: Project) -> Project:
        return self.history.project if self.history else project


@dataclass
class PlannedRollback:
    """`entries` lists, by path, the journal entries that the plan undoes. An undo `reverses` an intent."""

    report: RollbackReport
    plan: Plan
    kind: records.Operation
    entries: dict[str, list[str]] = field(default_factory=dict)
    reverses: str | None = None
    overwrites: bool = False

    def intent(self) -> records.IntentRecord:
        steps = [step.to_record() for step in self.plan.steps.values()]
        return records.IntentRecord(
            self.report.session, self.kind, steps, self.entries, self.reverses, self.overwrites, "running"
        )


def conflict_mode(project: Project) -> str:
    if (mode := (project.repo.config("dsh.conflict") or "skip").lower()) not in ("skip", "abort", "force"):
        raise DshGitError("invalid-conflict-mode", mode=mode)
    return mode


def plan(request: Request, workspace: Workspace, disk: Disk) -> PlannedRollback:
    if unfinished := intents.unfinished(workspace.project):
        raise DshGitError("rollback-interrupted", session=unfinished.session)
    force = request.force or conflict_mode(workspace.project) == "force"
    if request.kind == "undo":
        planned = _plan_undo(request, workspace.project, disk, force=force)
    else:
        assert request.history is not None
        planned = _plan_session(request, _up_to_date(request.history, workspace), disk, force=force)
    planned.report.describe(planned.plan)
    unfinished_paths = {*planned.plan.conflicts, *planned.plan.left_alone}
    planned.entries = {path: keys for path, keys in planned.entries.items() if path not in unfinished_paths}
    return planned


def _plan_undo(request: Request, project: Project, disk: Disk, *, force: bool) -> PlannedRollback:
    session_id = (
        request.history.session if request.history else request.session.id if request.session else None
    )
    if (last := intents.last_undoable(project, session_id)) is None:
        raise (
            DshGitError("nothing-to-undo-for", session=session_id)
            if session_id
            else DshGitError("nothing-to-undo")
        )
    made = plans.make(last.steps, disk, force=force)
    overwrites = force and bool(plans.make(last.steps, disk).conflicts)
    # Undoing a forced undo brings back what that overwrote, and so rolls the session back again.
    kind: records.Operation = "rollback" if last.record.kind == "undo" else "undo"
    return PlannedRollback(
        RollbackReport(last.session, "undo"), made, kind, last.record.entries, last.number, overwrites
    )


def _up_to_date(history: History, workspace: Workspace) -> History:
    activities = workspace.database.activities().values()
    calls = [
        activity for activity in activities if activity.session == history.session and not activity.is_job
    ]
    if any(call.is_alive for call in calls):
        raise DshGitError("call-running", session=history.session)
    if calls:  # One was killed, and what it changed is not recorded yet.
        Recorder(workspace).observe()
    # The journal may have grown since it was read, before we held the lock.
    return (
        history if history.is_shared else journal.private.read(workspace.project, history.session) or history
    )


def _plan_session(request: Request, history: History, disk: Disk, *, force: bool) -> PlannedRollback:
    report = RollbackReport(history.session, request.kind, uncovered=history.uncovered())
    report.gaps = [gap for gap in history.gaps if request.selection.has_turn(gap.turn or 0)]
    wanted = _wanted(request, history, disk, report)
    if history.is_shared:
        made = replay.plan(history, wanted, disk, forward=request.kind == "apply", force=force)
        return PlannedRollback(report, made, request.kind)
    _add_aftermath(history, wanted, request.selection, report)
    made = _plan_entries(wanted, disk, force=force)
    if any(entry.resource.type == "configuration" and entry.path in made.conflicts for entry in wanted):
        if len(others := [entry for entry in wanted if not isinstance(entry.resource, Package)]) < len(
            wanted
        ):
            wanted, made = others, _plan_entries(others, disk, force=force)
            report.notes.append(Reason("packages-stay"))
    keys: dict[str, list[str]] = {}
    for entry in (entry for entry in wanted if entry.change):
        keys.setdefault(entry.path, []).append(entry.key)
    return PlannedRollback(report, made, request.kind, keys)


def _wanted(request: Request, history: History, disk: Disk, report: RollbackReport) -> list[Entry]:
    """The entries to undo. Those that are passed over go into the report."""
    selection = request.selection
    if (turn := max([*selection.turns, selection.since_turn or 0])) > history.last_turn:
        raise UsageError("no-such-turn", session=history.session, turn=turn, last=history.last_turn)
    selected = selection.choose(history.entries)
    if selection.paths and not selected:
        raise UsageError("nothing-at-paths", session=history.session, paths=", ".join(selection.paths))
    settled = history.undone | (set() if history.is_shared else sparing.reinstalled(history.entries))
    wanted, skipped = list[Entry](), set[str]()
    for entry in (entry for entry in selected if entry.key not in settled):
        if entry.certain or request.force or selection.names(entry):
            wanted.append(entry)
        else:
            skipped.add(entry.path)
    report.uncertain = sorted(skipped - {""})
    if included := sorted({entry.path for entry in wanted if not entry.certain}):
        report.notes.append(Reason("uncertain-included", paths=", ".join(included)))
    if request.keep_committed and history.baseline:
        kept = sparing.committed(wanted, history.project.repo, disk, history.baseline.head)
        if paths := {entry.path for entry in wanted if entry.key in kept}:
            report.notes.append(Reason("committed-changes-stay", count=len(paths)))
        wanted = [entry for entry in wanted if entry.key not in kept]
    return wanted


def _plan_entries(entries: list[Entry], disk: Disk, *, force: bool) -> Plan:
    moves = {entry.path: source for entry in entries if (source := entry.resource.moved_from)}
    return plans.make([entry.change for entry in entries if entry.change], disk, moves=moves, force=force)


def _add_aftermath(
    history: History, wanted: list[Entry], selection: Selection, report: RollbackReport
) -> None:
    """Add what has no path: processes, variables, existing packages and commits."""
    repo, baseline, aftermath = history.project.repo, history.baseline, Aftermath()
    assert baseline is not None
    for entry in (entry for entry in wanted if not entry.change):
        entry.resource.undo(aftermath)
    agents = {history.session, *aftermath.agents} if selection.is_everything else set()
    report.processes = processes.survivors(aftermath.processes, agents, repo.root, baseline.time)
    report.variables = list(aftermath.variables.values())
    report.notes += dict.fromkeys(aftermath.notes)
    for move in (move for move in history.head_moves if selection.has_turn(move.turn)):
        report.notes.append(Reason("head-stays", start=move.start[:8], end=move.end[:8], turn=move.turn))
    since = [f"^{baseline.head}"] if baseline.head else []
    report.commits_since = (
        repo.maybe("log", "--no-show-signature", "-n50", "--format=%h", "HEAD", *since, "--") or ""
    ).split()
