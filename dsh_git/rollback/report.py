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
    """One change that a plan makes, as it is shown.

    A directory's path ends in a slash. `turn` and `command` are of the last call that changed it.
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
        """Tell whether nothing is left in doubt."""
        needs_a_person = self.conflicts or self.uncertain
        may_leave_changes = self.hiding_gaps or self.not_undone or self.is_partial
        misses_a_copy = self.kind == "recover" and self.left_alone
        return not (needs_a_person or may_leave_changes or misses_a_copy)

    def add(self, other: "RollbackReport", prefix: str = "") -> None:
        """Take in another report. `prefix` is the way to its worktree."""
        self.ran |= other.ran
        self.is_held_back |= other.is_held_back
        self.is_partial |= other.is_partial
        self.undo_id = other.undo_id or self.undo_id
        self.steps += [replace(step, path=prefix + step.path) for step in other.steps]
        self.conflicts += [replace(conflict, path=prefix + conflict.path) for conflict in other.conflicts]
        self.questions += [replace(question, path=prefix + question.path) for question in other.questions]
        self.answered += [replace(question, path=prefix + question.path) for question in other.answered]
        self.not_undone += [prefix + path for path in other.not_undone]
        self.uncertain += [prefix + path for path in other.uncertain]
        self.kept += [prefix + path for path in other.kept]
        self.left_alone |= {prefix + path: why for path, why in other.left_alone.items()}
        self.uncovered |= {prefix + path: why for path, why in other.uncovered.items()}
        self.overwritten |= {prefix + path: lines for path, lines in other.overwritten.items()}
        self.brought_back |= {prefix + path: lines for path, lines in other.brought_back.items()}
        self.processes += [process for process in other.processes if process not in self.processes]
        self.variables += other.variables
        self.gaps += other.gaps
        self.notes += [
            Reason("in-worktree", worktree=prefix, note=note) if prefix else note for note in other.notes
        ]

    def hold_back(self) -> None:
        """Take all the work out of it, as `dsh.conflict` asks while there is a conflict."""
        self.is_held_back = True
        self.steps = []
        self.processes = []
        self.variables = []
        self.notes.append(Reason("conflict-mode-abort"))

    def describe(self, plan: FileSteps, causes: Sequence[Entry] = ()) -> None:
        """Take in a plan's steps and conflicts, and set the id. `causes` are the entries behind it."""
        causes_by_path = _by_path(causes)
        self.steps = [
            self._step(step, plan, causes_by_path.get(path, [])) for path, step in sorted(plan.steps.items())
        ]
        self.conflicts = [plan.conflicts[path] for path in sorted(plan.conflicts)]
        self.left_alone = plan.left_alone
        self.not_undone = sorted(plan.not_undone)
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
        self.questions = _questions(uncertain, disk, project)
        self.answered = _questions(answered, disk, project)

    def _step(self, step: Change, plan: FileSteps, causes: list[Entry]) -> Step:
        subject = step.before if step.after == ABSENT else step.after
        path = f"{step.path}/" if isinstance(subject, Directory) else step.path
        action = self._action(step, plan)
        if not causes:
            return Step(path, action)
        last = causes[-1]
        return Step(
            path=path,
            action=action,
            turn=last.turn,
            command=last.command or last.tool,
            is_guess=any(entry.is_guess for entry in causes),
            turns=tuple(sorted({entry.turn for entry in causes})),
        )

    def _action(self, step: Change, plan: FileSteps) -> StepAction:
        if step.after == ABSENT:
            return "remove"
        if step.action == "mode changed":
            return "chmod"
        if step.path in plan.merged:
            return "merge"
        return "write" if self.kind == "apply" else "restore"


def _by_path(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    chains: dict[str, list[Entry]] = {}
    for entry in entries:
        chains.setdefault(entry.path, []).append(entry)
    return chains


def _questions(entries: Sequence[Entry], disk: Disk, project: Project) -> list[Question]:
    """Return one question for each path of these uncertain entries."""
    chains = _by_path(entries)
    # A directory goes with what it holds, and a move is asked about at its new path.
    above = {parent for path in chains for parent in files.parents(path)}
    moved = {entry.resource.moved_from for entry in entries if entry.resource.moved_from}
    worth_asking = chains.keys() - above - moved
    asked = sorted(worth_asking or chains)
    hunks = {path: excerpts.hunks_of(chains[path], disk) for path in asked[:_MOST_SHOWN]}
    changes = {
        path: [entry.change for entry in chains[path] if entry.change and entry.patch is None]
        for path in hunks
    }
    lines = excerpts.shown(hunks, changes, disk, project)
    questions = []
    for path in asked:
        last = chains[path][-1]
        question = Question(
            path=path,
            action=last.resource.action,
            turn=last.turn,
            command=last.command or last.tool,
            why=Reason(f"doubt-{last.doubt}"),
            lines=lines.get(path, []),
            call=last.call,
        )
        questions.append(question)
    return questions
