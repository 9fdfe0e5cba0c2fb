"""A rollback's plan and result, as a person is shown them."""

import hashlib
from dataclasses import dataclass, field
from typing import Literal

from dsh_git.journal import Change, Gap
from dsh_git.journal.resources import VariableChange
from dsh_git.journal.states import ABSENT, Directory
from dsh_git.messages import Reason
from dsh_git.rollback.plan import Conflict, Plan
from dsh_git.system import Process

StepAction = Literal["remove", "restore", "write", "merge", "chmod"]


@dataclass(frozen=True)
class Step:
    """A directory's path ends in a slash."""

    path: str
    action: StepAction


@dataclass
class RollbackReport:
    """A plan, and once `ran` is set, what became of it. `id` changes whenever the plan does."""

    session: str
    kind: Literal["rollback", "apply", "undo", "abort"]
    id: str = ""
    ran: bool = False
    steps: list[Step] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    left_alone: dict[str, Reason] = field(default_factory=dict)
    uncertain: list[str] = field(default_factory=list)
    uncovered: dict[str, Reason] = field(default_factory=dict)
    processes: list[Process] = field(default_factory=list)
    variables: list[VariableChange] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    commits_since: list[str] = field(default_factory=list)
    notes: list[Reason] = field(default_factory=list)

    @property
    def has_work(self) -> bool:
        return bool(self.steps or self.processes or self.variables)

    def describe(self, plan: Plan) -> None:
        self.steps = [self._step(step, plan) for _, step in sorted(plan.steps.items())]
        self.conflicts = [plan.conflicts[path] for path in sorted(plan.conflicts)]
        self.left_alone = plan.left_alone
        facts = ascii((sorted(plan.steps.items()), sorted(plan.conflicts)))
        self.id = hashlib.sha256(facts.encode()).hexdigest()[:16]

    def _step(self, step: Change, plan: Plan) -> Step:
        if step.after == ABSENT:
            return Step(step.path + "/" * isinstance(step.before, Directory), "remove")
        path = step.path + "/" * isinstance(step.after, Directory)
        if step.action == "mode changed":
            return Step(path, "chmod")
        if step.path in plan.merged:
            return Step(path, "merge")
        return Step(path, "write" if self.kind == "apply" else "restore")
