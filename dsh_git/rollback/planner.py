"""From a request and a history to a plan, and the report that describes it."""

import time
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field, replace

import msgspec

from dsh_git import git, journal
from dsh_git.errors import DshGitError
from dsh_git.journal import Change, Entry, Gap, History, Selection
from dsh_git.journal.resources import Aftermath
from dsh_git.journal.states import Directory, File, PackagePart
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.rollback import (
    backups,
    entry_choice,
    excerpts,
    file_steps,
    intents,
    merged_work,
    shared_patches,
    uncertainty,
    untracked_turns,
)
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.file_steps import FileSteps
from dsh_git.rollback.report import Reversed, RollbackReport
from dsh_git.rollback.request import Request
from dsh_git.rollback.timeline import Timeline
from dsh_git.store import records
from dsh_git.system import processes
from dsh_git.track import Recorder, Workspace

_MOST_PREVIEWS = 50


@dataclass
class PlannedRollback:
    """A plan for one worktree, with its report and all that running it records.

    `entries` lists, by path, the journal entries that the plan undoes. An undo `reverses` an intent.
    `returned` is as in `Timeline`, by session. `lines` go into the journals first, and so do the
    person's `answers`.
    """

    report: RollbackReport
    files: FileSteps
    kind: records.Operation
    entries: dict[str, list[str]] = field(default_factory=dict)
    reverses: str | None = None
    overwrites: bool = False
    causes: list[Entry] = field(default_factory=list)
    questions: list[Entry] = field(default_factory=list)
    answered: list[Entry] = field(default_factory=list)
    returned: dict[str, list[str]] = field(default_factory=dict)
    lines: list[records.PendingLine] = field(default_factory=list)
    answers: records.VerdictLine = field(default_factory=lambda: records.VerdictLine([], [], by_person=True))

    @property
    def has_answers(self) -> bool:
        return bool(self.answers.own or self.answers.others or self.answers.kept)

    @property
    def needs_intent(self) -> bool:
        """Tell whether running it changes anything that an undo would have to take back."""
        return bool(self.files.steps or self.entries or self.reverses or self.has_answers)

    def intent(self, request: Request) -> records.IntentRecord:
        part = request.part
        has_worktrees_left = part is not None and not part.is_last
        is_partial = not self.report.is_complete or has_worktrees_left
        return records.IntentRecord(
            session=self.report.session,
            kind=self.kind,
            steps=[step.to_record() for step in self.files.steps.values()],
            entries=self.entries,
            reverses=self.reverses,
            overwrites=self.overwrites,
            phase="running",
            command=request.command,
            time=time.time(),
            overwritten=sorted(self.report.overwritten) or msgspec.UNSET,
            answered_at=self.answers.time if self.has_answers else msgspec.UNSET,
            is_partial=is_partial or msgspec.UNSET,
            group=part.group if part else msgspec.UNSET,
            asked_in=part.asker.repo.worktree_name if part and part.asker else msgspec.UNSET,
        )


def _conflict_mode(project: Project) -> str:
    mode = (project.repo.config("dsh.conflict") or "skip").lower()
    if mode not in ("skip", "abort", "force"):
        raise DshGitError("invalid-conflict-mode", mode=mode)
    return mode


def plan(request: Request, workspace: Workspace, disk: Disk) -> PlannedRollback:
    """Work out what a request would do in one worktree, and change none of its files."""
    if unfinished := intents.unfinished(workspace.project):
        raise DshGitError("rollback-interrupted", session=unfinished.session)
    mode = _conflict_mode(workspace.project)
    forces_all = request.force or (mode == "force" and not request.keep_mine)
    forced = file_steps.EveryPath() if forces_all else request.forced
    if request.kind == "undo":
        planned = _plan_undo(request, workspace.project, disk, forced=forced)
    elif request.kind == "recover":
        planned = _plan_recovery(request, workspace.project, disk)
    else:
        assert request.history is not None
        history = _up_to_date(request.history, workspace)
        history = merged_work.add_to(history, disk)
        planned = _plan_session(request, history, disk, forced=forced)
    if request.force:
        planned.files.not_undone.clear()
        planned.report.gaps = [replace(gap, hides_changes=False) for gap in planned.report.gaps]
    _keep_files(planned, file_steps.EveryPath() if request.keep_mine else request.kept)
    if planned.has_answers:
        planned.lines.append(records.PendingLine(planned.report.session, planned.answers))
    planned.report.describe(planned.files, planned.causes)
    planned.report.add_lines(planned.files, planned.questions, planned.answered, disk, workspace.project)
    if planned.report.overwritten and mode == "force" and not request.force:
        planned.report.notes.append(Reason("conflict-mode-force"))
    if planned.report.conflicts and mode == "abort":
        planned.report.hold_back()
        return PlannedRollback(planned.report, FileSteps(), planned.kind)
    return planned


def _keep_files(planned: PlannedRollback, chosen: Container[str]) -> None:
    """Settle these conflicts in favour of the worktree. The other end of a move stays with them."""
    kept = {path for path in planned.files.conflicts if path in chosen}
    planned.report.kept = sorted(kept)
    kept |= {entry.path for entry in planned.causes if not kept.isdisjoint(entry.resource.other_ends)}
    for path in kept:
        planned.files.conflicts.pop(path, None)
        planned.files.not_undone.discard(path)
        planned.entries.pop(path, None)
        planned.files.leave(path, Reason("kept-as-it-is"))
    if planned.kind == "rollback":
        planned.answers.kept = [(entry.time, entry.path) for entry in planned.causes if entry.path in kept]


def _plan_recovery(request: Request, project: Project, disk: Disk) -> PlannedRollback:
    """Plan to bring copies back, by undoing the change from each copy to what is there now."""
    asker = (request.part and request.part.asker) or project
    copies = backups.choose(asker, request.selection.paths, request.source)
    chosen = [(row, replacement) for row, replacement in copies if row.prefix == request.prefix]
    changes = []
    for _, replacement in chosen:
        copy = replacement.before
        present = disk.read(replacement.path, as_package=isinstance(copy, PackagePart))[0]
        changes.append(Change(replacement.path, copy, present))
    made = file_steps.make(changes, disk)
    for (_, replacement), change in zip(chosen, changes, strict=True):
        is_newer_work = isinstance(change.after, File) and change.after != replacement.after
        if change.path in made.steps and is_newer_work:
            made.note_clash(change, excerpts.hunks_between(change.inverse(), disk))
    sessions = {row.session for row, _ in chosen}
    report = RollbackReport(sessions.pop() if len(sessions) == 1 else "", "recover")
    shown = [step for step in made.steps.values() if step.path not in made.clashes][:_MOST_PREVIEWS]
    hunks = {step.path: excerpts.hunks_between(step, disk) for step in shown}
    lines = excerpts.shown(hunks, {step.path: [step] for step in shown}, disk, project)
    report.brought_back = {path: found for path, found in lines.items() if found}
    return PlannedRollback(report, made, "recover")


def _plan_undo(request: Request, project: Project, disk: Disk, *, forced: Container[str]) -> PlannedRollback:
    """Plan to take back the last intent that still stands."""
    session_id = request.session_id
    last = intents.last_undoable(project, session_id)
    if last is None and session_id:
        raise DshGitError("nothing-to-undo-for", session=session_id)
    if last is None:
        raise DshGitError("nothing-to-undo")
    if request.source not in (None, last.number, last.record.group):
        raise DshGitError("undo-is-for-another", session=last.session)
    # Force would not help with a later rollback's path: undoing that one afterwards would read backwards.
    clashing = file_steps.make(last.steps, disk).conflicts
    blocked = {}
    for later in intents.undoable_after(project, last):
        for step in later.steps:
            if step.path in clashing and later.session != last.session:
                blocked[step.path] = Reason("undo-later-first", session=later.session)
    made = file_steps.make(last.steps, disk, blocked=blocked, forced=forced)
    overwrites = any(path in forced for path in clashing.keys() - blocked.keys())
    entries = {path: keys for path, keys in last.record.entries.items() if path not in made.conflicts}
    # Undoing a forced undo brings back what that overwrote, and so rolls the session back again.
    kind: records.Operation = "rollback" if last.record.kind == "undo" else "undo"
    if kind == "rollback":  # It rolls back only what that undo had itself brought back.
        entries = {path: keys for path, keys in entries.items() if path in made.steps}
    reverses = Reversed(last.record.command or last.record.kind, last.record.time)
    report = RollbackReport(last.session, "undo", reverses=reverses)
    planned = PlannedRollback(
        report, made, kind, entries=entries, reverses=last.number, overwrites=overwrites
    )
    if answered_at := last.record.answered_at:
        withdrawal = records.VerdictLine([], [], withdraws=answered_at)
        planned.lines.append(records.PendingLine(last.session, withdrawal))
    return planned


def _up_to_date(history: History, workspace: Workspace) -> History:
    """Return the history as it is now that we hold the lock, or raise if one of its calls is running."""
    activities = workspace.database.activities().values()
    own = [activity for activity in activities if activity.session == history.session]
    if any(activity.is_alive and not activity.is_job for activity in own):
        raise DshGitError("call-running", session=history.session)
    if not all(activity.is_alive for activity in own):  # What it changed before it ended is not recorded yet.
        Recorder(workspace).observe()
    if history.is_shared:
        return history
    # The journal may have grown since it was read, before we held the lock.
    fresh = journal.private.read(workspace.project, history.session) or history
    fresh.prefix = history.prefix
    return fresh


def _plan_session(
    request: Request, history: History, disk: Disk, *, forced: Container[str]
) -> PlannedRollback:
    """Plan a rollback or an apply of a session's entries."""
    report = RollbackReport(history.session, request.kind, uncovered=history.uncovered())
    report.gaps = _selected_gaps(request, history)
    last_turn = max([history.last_turn, *(gap.turn or 0 for gap in report.gaps)])
    history = replace(history, last_turn=last_turn)  # A turn that was not tracked can be selected too.
    timeline = Timeline(history, disk)
    choice = entry_choice.choose(request, history, timeline, disk)
    if history.is_shared:
        made = shared_patches.plan(
            history, choice.wanted, disk, forward=request.kind == "apply", forced=forced
        )
    else:
        _add_aftermath(history, choice.wanted, request.selection, report)
        made = entry_choice.plan_of(choice, timeline, disk, forced=forced)
        for path, new_path in uncertainty.moved_away(choice.wanted, history, disk).items():
            made.give_up(path, Reason("moved-by-someone", path=new_path))
    report.notes[:0] = choice.notes
    if request.session:
        report.notes += untracked_turns.notes(request.session, history)
    planned = PlannedRollback(report, made, request.kind, causes=choice.wanted, questions=choice.open)
    planned.answered = [
        entry for entry in (*choice.confirmed, *choice.declined) if entry.path in request.answers
    ]
    if not history.is_shared:
        report.notes += _held_by_git(history.project.repo, {entry.path for entry in choice.wanted}, made)
        _add_journal_notes(planned, choice, timeline)
    elif request.kind == "rollback":
        for entry in choice.wanted:
            if entry.path in made.steps:
                planned.entries.setdefault(entry.path, []).append(entry.key)
    return planned


def _selected_gaps(request: Request, history: History) -> list[Gap]:
    gaps = list(history.gaps)
    if request.session:
        gaps += untracked_turns.gaps(request.session, history, request.selection)
    return [
        gap for gap in gaps if request.selection.has_turn(gap.turn or 0) and gap.time >= request.not_before
    ]


def _add_journal_notes(
    planned: PlannedRollback, choice: entry_choice.EntryChoice, timeline: Timeline
) -> None:
    """Add what the private journals are to record: what is undone, the answers, and the work that is back."""
    made = planned.files
    # Only what this rollback changes has been undone by it. A directory that must wait is noted too.
    for entry in choice.wanted:
        is_directory = entry.change and isinstance(entry.change.after, Directory)
        is_waiting = is_directory and entry.path in made.left_alone
        if entry.path in made.steps or is_waiting:
            planned.entries.setdefault(entry.path, []).append(entry.key)
    planned.answers.own = [(entry.time, entry.path) for entry in choice.confirmed]
    planned.answers.others = [(entry.time, entry.path) for entry in choice.declined]
    # Once these paths have changed, the worktree may no longer show that this work came back.
    for session, key in sorted(timeline.returned(made.steps)):
        planned.returned.setdefault(session, []).append(key)
    planned.lines += [
        records.PendingLine(session, records.RollbackLine(undone=keys, redone=[]))
        for session, keys in planned.returned.items()
    ]


def _held_by_git(repo: git.Repository, paths: set[str], made: FileSteps) -> Iterator[Reason]:
    """Yield notes on the paths that the index or the stash holds.

    Neither is ever touched, and either can bring a change back.
    """

    def among(wanted: Collection[str], *command: str) -> str:
        if not wanted:
            return ""
        listed = git.split_paths(git.attempt(repo.root, *command, "--name-only", "-z").stdout)
        return ", ".join([path for path in listed if path in wanted][:10])

    if staged := among(made.steps, "diff-index", "--cached", "HEAD"):
        yield Reason("still-staged", paths=staged)
    untouched = paths - made.steps.keys() - made.conflicts.keys()
    if stashed := among(untouched, "stash", "show", "--include-untracked"):
        yield Reason("also-in-stash", paths=stashed)


def _add_aftermath(
    history: History, wanted: list[Entry], selection: Selection, report: RollbackReport
) -> None:
    """Add what has no path: processes, variables, existing packages and commits."""
    repo = history.project.repo
    baseline = history.baseline
    assert baseline is not None
    aftermath = Aftermath()
    for entry in wanted:
        if not entry.change:
            entry.resource.undo(aftermath)
    agents = {history.session, *aftermath.agents} if selection.is_everything else set()
    report.processes = processes.survivors(aftermath.processes, agents, repo.root, baseline.time)
    report.variables = list(aftermath.variables.values()) if history.is_main else []
    report.notes += dict.fromkeys(aftermath.notes)
    for move in history.head_moves:
        if selection.has_turn(move.turn):
            report.notes.append(Reason("head-stays", start=move.start[:8], end=move.end[:8], turn=move.turn))
    since = [f"^{baseline.head}"] if baseline.head else []
    commits = repo.maybe("log", "--no-show-signature", "-n50", "--format=%h", "HEAD", *since, "--") or ""
    report.commits_since = commits.split()
