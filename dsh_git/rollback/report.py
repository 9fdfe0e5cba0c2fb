"""A rollback's plan and result, as a person is shown them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from dsh_git import files
from dsh_git.journal import Change, Entry, Gap
from dsh_git.journal.resources import VariableChange
from dsh_git.journal.states import ABSENT, Directory
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.rollback import excerpts
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.file_steps import Conflict, FileSteps
from dsh_git.system import Process

_MOST_SHOWN = 200

StepAction = Literal["remove", "restore", "write", "merge", "chmod"]


@dataclass(frozen=True)
class Step:
    """A directory's path ends in a slash. `turn` and `command` are of the last call that changed it.

    With `is_guess`, a change there counts as the session's without proof. `turns` has all that changed it.
    """

    path: str
    action: StepAction
    turn: int | None = None
    command: str = ""
    is_guess: bool = False
    turns: tuple[int, ...] = ()


@dataclass(frozen=True)
class Question:
    """An uncertain change, with the call that was running. `lines` are its hunks, redacted."""

    path: str
    action: str
    turn: int
    command: str
    why: Reason
    lines: list[str]
    call: str = ""


@dataclass(frozen=True)
class Reversed:
    """The command that an undo takes back."""

    command: str
    time: float


@dataclass
class RollbackReport:
    """A plan, and once `ran` is set, what became of it. `id` changes whenever the plan does.

    One that `is_held_back` does nothing while it has a conflict. `answered` are the questions that a person
    has settled one by one, and `kept` the conflicts that they have settled in favour of the file. `undo_id`
    names this run to an undo. It `is_partial` if it only finishes a plan that left something unsettled.
    `brought_back` has the hunks that a recovery makes, where it overwrites no newer work.
    """

    session: str
    kind: Literal["rollback", "apply", "undo", "recover", "abort"]
    id: str = ""
    ran: bool = False
    steps: list[Step] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    left_alone: dict[str, Reason] = field(default_factory=dict)
    not_undone: list[str] = field(default_factory=list)
    uncertain: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    overwritten: dict[str, list[str]] = field(default_factory=dict)
    uncovered: dict[str, Reason] = field(default_factory=dict)
    processes: list[Process] = field(default_factory=list)
    variables: list[VariableChange] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    commits_since: list[str] = field(default_factory=list)
    notes: list[Reason] = field(default_factory=list)
    answered: list[Question] = field(default_factory=list)
    is_held_back: bool = False
    reverses: Reversed | None = None
    kept: list[str] = field(default_factory=list)
    undo_id: str = ""
    is_partial: bool = False
    brought_back: dict[str, list[str]] = field(default_factory=dict)

    @property
    def has_work(self) -> bool:
        return bool(self.steps or self.processes or self.variables)

    @property
    def hiding_gaps(self) -> list[Gap]:
        return [gap for gap in self.gaps if gap.hides_changes]

    @property
    def is_complete(self) -> bool:
        """Whether nothing is left in doubt."""
        return not (
            self.conflicts
            or self.uncertain
            or self.hiding_gaps
            or self.not_undone
            or self.is_partial
            or (self.kind == "recover" and self.left_alone)
        )

    def add(self, other: "RollbackReport", place: str = "") -> None:
        """Take in another report. `place` is the way to its worktree."""
        self.ran |= other.ran
        self.is_held_back |= other.is_held_back
        self.is_partial |= other.is_partial
        self.undo_id = other.undo_id or self.undo_id
        self.steps += [replace(step, path=place + step.path) for step in other.steps]
        self.conflicts += [replace(conflict, path=place + conflict.path) for conflict in other.conflicts]
        self.questions += [replace(question, path=place + question.path) for question in other.questions]
        self.answered += [replace(question, path=place + question.path) for question in other.answered]
        self.not_undone += [place + path for path in other.not_undone]
        self.uncertain += [place + path for path in other.uncertain]
        self.kept += [place + path for path in other.kept]
        self.left_alone |= {place + path: why for path, why in other.left_alone.items()}
        self.uncovered |= {place + path: why for path, why in other.uncovered.items()}
        self.overwritten |= {place + path: lines for path, lines in other.overwritten.items()}
        self.brought_back |= {place + path: lines for path, lines in other.brought_back.items()}
        self.processes += [process for process in other.processes if process not in self.processes]
        self.variables += other.variables
        self.gaps += other.gaps
        self.notes += [
            Reason("in-worktree", place=place, note=note) if place else note for note in other.notes
        ]

    def hold_back(self) -> None:
        self.is_held_back, self.steps, self.processes, self.variables = True, [], [], []
        self.notes.append(Reason("conflict-mode-abort"))

    def describe(self, plan: FileSteps, causes: Sequence[Entry] = ()) -> None:
        guessed = {entry.path for entry in causes if entry.is_guess}
        turns: dict[str, set[int]] = {}
        for entry in causes:
            turns.setdefault(entry.path, set()).add(entry.turn)
        last_entries = {entry.path: entry for entry in causes}
        calls = {
            path: (entry.turn, entry.command or entry.tool, path in guessed, tuple(sorted(turns[path])))
            for path, entry in last_entries.items()
        }
        self.steps = [
            Step(*self._step(step, plan), *calls.get(path, ())) for path, step in sorted(plan.steps.items())
        ]
        self.conflicts = [plan.conflicts[path] for path in sorted(plan.conflicts)]
        self.left_alone, self.not_undone = plan.left_alone, sorted(plan.not_undone)
        facts = ascii((sorted(plan.steps.items()), sorted(plan.conflicts)))
        self.id = hashlib.sha256(facts.encode()).hexdigest()[:16]

    def add_lines(
        self,
        plan: FileSteps,
        uncertain: Sequence[Entry],
        answered: Sequence[Entry],
        disk: Disk,
        project: Project,
    ) -> None:
        """Show what is in the way, and what is asked about."""
        clashes = excerpts.shown(plan.clashes, plan.clashing, disk, project)
        self.conflicts = [
            replace(conflict, lines=clashes.get(conflict.path, [])) for conflict in self.conflicts
        ]
        self.overwritten = {path: lines for path, lines in clashes.items() if path in plan.steps}
        self.uncertain = sorted({entry.path for entry in uncertain})
        self.questions, self.answered = (_questions(some, disk, project) for some in (uncertain, answered))

    def _step(self, step: Change, plan: FileSteps) -> tuple[str, StepAction]:
        if step.after == ABSENT:
            return (step.path + "/" * isinstance(step.before, Directory), "remove")
        path = step.path + "/" * isinstance(step.after, Directory)
        if step.action == "mode changed":
            return (path, "chmod")
        if step.path in plan.merged:
            return (path, "merge")
        return (path, "write" if self.kind == "apply" else "restore")


def _questions(entries: Sequence[Entry], disk: Disk, project: Project) -> list[Question]:
    chains: dict[str, list[Entry]] = {}
    for entry in entries:
        chains.setdefault(entry.path, []).append(entry)
    # A directory goes with what it holds, and a move is asked about at its new place.
    above = {parent for path in chains for parent in files.parents(path)}
    moved = {source for entry in entries if (source := entry.resource.moved_from)}
    asked = sorted(chains.keys() - above - moved or chains)
    hunks = {path: excerpts.hunks_of(chains[path], disk) for path in asked[:_MOST_SHOWN]}
    changes = {
        path: [entry.change for entry in chains[path] if entry.change and entry.patch is None]
        for path in hunks
    }
    lines = excerpts.shown(hunks, changes, disk, project)
    questions = []
    for path, last in ((path, chains[path][-1]) for path in asked):
        call = (last.turn, last.command or last.tool, Reason(f"doubt-{last.doubt}"))
        questions.append(Question(path, last.resource.action, *call, lines.get(path, []), last.call))
    return questions
