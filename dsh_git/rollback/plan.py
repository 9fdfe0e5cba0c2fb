"""The plans that change a worktree's files, as the fronts and the other features get them."""

from contextlib import nullcontext
from functools import cached_property

from dsh_git.errors import DshGitError, changing
from dsh_git.messages import Reason
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.rollback import intents, operations, worktrees
from dsh_git.rollback.disk import Forecast
from dsh_git.rollback.report import RollbackReport
from dsh_git.rollback.request import Request


class RollbackPlan(Plan[RollbackReport]):
    """A rollback, an apply, an undo or a recovery, in every worktree that it concerns.

    With a `forecast`, it is foreseen as if the earlier plans that shared it had run.
    """

    def __init__(self, project: Project, request: Request, forecast: Forecast | None = None) -> None:
        self._project = project
        self._request = request
        self._forecast = forecast

    @cached_property
    def _requests(self) -> list[Request]:
        return worktrees.split(self._project, self._request)

    def _joined(self, reports: list[RollbackReport]) -> RollbackReport:
        prefixes = [request.prefix for request in self._requests]
        report = worktrees.join_reports(reports, prefixes)
        worktrees.note_missing(self._request, report)
        return report

    def _foresee(self) -> RollbackReport:
        return self._joined(
            [operations.preview(self._project, one, self._forecast) for one in self._requests]
        )

    @property
    def fingerprint(self) -> str:
        return self.preview.id

    @property
    def is_idle(self) -> bool:
        report = self.preview
        if report.is_held_back:
            return True
        has_answers = report.answered or report.kept or self._request.answers or self._request.uncertain
        return not (report.has_work or report.reverses or has_answers)

    def run(self, shown: str | None = None) -> RollbackReport:
        first = self._requests[0]
        if not first.part:
            return self._joined([operations.run(self._project, first, shown)])
        foreseen = [operations.preview(self._project, one) for one in self._requests]
        whole = self._joined(foreseen)
        if shown not in (None, whole.id):
            raise DshGitError("stale-plan", session=whole.session)
        if whole.is_held_back:
            return whole
        done: list[RollbackReport] = []
        for request, report in zip(self._requests, foreseen, strict=True):
            has_begun = any(earlier.steps for earlier in done)
            with changing(Reason("other-worktrees-stay")) if has_begun else nullcontext():
                done.append(operations.run(self._project, request, report.id if shown else None))
        return self._joined(done)


class SettlePlan(Plan[RollbackReport]):
    """Finishing an interrupted rollback, or with `abort` reversing it."""

    def __init__(self, project: Project, *, abort: bool) -> None:
        self._project = intents.interrupted_worktree(project)
        self._abort = abort

    def _foresee(self) -> RollbackReport:
        return operations.preview_settling(self._project, abort=self._abort)

    @property
    def fingerprint(self) -> str:
        return self.preview.id

    def run(self, shown: str | None = None) -> RollbackReport:
        return operations.settle(self._project, abort=self._abort, expected=shown)
