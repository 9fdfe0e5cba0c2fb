"""What all actions share: a plan and a result with one item for each session."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

from dsh_git import sessions
from dsh_git.errors import DshGitError, UsageError, explain
from dsh_git.plans import Plan
from dsh_git.rollback import RollbackReport
from dsh_git.sessions import Catalog, Scope, Session
from dsh_git.web.asks import Ask


@dataclass(frozen=True)
class ActionRow:
    """One session's part of a plan or a result. `report` is what it does to the worktree.

    It runs only if its plan still has this `fingerprint`. One that `is_idle` has nothing to confirm, and one
    that `is_unfinished` has run and left something to settle.
    """

    name: str
    title: str = ""
    result: object = None
    report: RollbackReport | None = None
    error: DshGitError | None = None
    fingerprint: str | None = None
    destroys: bool = False
    is_idle: bool = False
    is_unfinished: bool = False


class Action:
    """What a button does: it plans, and then runs, a feature for each session that the form names.

    With no `scope` it is about the repository, and a session only gives it a name.
    """

    scope: ClassVar[Scope | None] = None

    def __init__(self, ask: Ask, catalog: Catalog) -> None:
        self.ask = ask
        self.catalog = catalog
        self.project = catalog.project
        self.name = ask.one("action")

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        """Return the feature's plan. `name` is how the form names the session."""
        raise NotImplementedError

    def with_result(self, item: ActionRow, result: object, *, has_run: bool) -> ActionRow:
        """Return the item with its plan's preview, or with what running it gave."""
        return replace(item, result=result)

    def previewed(self) -> list[ActionRow]:
        """Return the items that the asking page has itself shown, and that need no other plan."""
        return []

    def has_something_to_accept(self, items: list[ActionRow]) -> bool:
        """Tell whether something is in the way that no choice of a file can settle.

        Accepting it overwrites conflicts, so those come first.
        """
        reports = [item.report for item in items if item.report]
        removals = [self.catalog.removals.get(item.name) for item in items]
        if any(report.conflicts for report in reports):
            return False
        if any(report.hiding_gaps or report.not_undone for report in reports):
            return True
        if any(removal and removal.failures for removal in removals):
            return True
        return any(item.error and item.error.reason.code == "rewind-past-load" for item in items)

    def names(self) -> list[str]:
        """Return the form's name for each item. An action on the repository has exactly one."""
        names = list(dict.fromkeys([*self.ask.all("session"), *self.ask.all("export")]))
        if not self.scope:
            return names[:1] or [""]
        if not names:
            raise UsageError("nothing-ticked")
        return names

    def plan(self) -> list[ActionRow]:
        return [self.attempt(ActionRow(name), self._plan) for name in self.names()]

    def run(self, shown: list[ActionRow]) -> list[ActionRow]:
        """Run each item that was shown with something to do. The others stay as they were shown."""
        return [item if item.error or item.is_idle else self.attempt(item, self._run) for item in shown]

    def _plan(self, session: Session, item: ActionRow) -> ActionRow:
        return self.previewing(self.plan_for(session, item.name), item)

    def previewing(self, plan: Plan[object], item: ActionRow) -> ActionRow:
        """Return the item with a plan's preview, and with what its confirmation needs."""
        item = self.with_result(item, plan.preview, has_run=False)
        return replace(item, fingerprint=plan.fingerprint, destroys=plan.destroys, is_idle=plan.is_idle)

    def _run(self, session: Session, item: ActionRow) -> ActionRow:
        result = self.plan_for(session, item.name).run(item.fingerprint)
        return self.with_result(replace(item, report=None), result, has_run=True)

    def session(self, name: str) -> Session:
        if self.scope:
            return sessions.resolve(self.catalog, name, self.scope)
        return self.catalog.session(name)

    def attempt(self, item: ActionRow, work: Callable[[Session, ActionRow], ActionRow]) -> ActionRow:
        """Do the work for one item. A failure stops no other item, and is told under the session's title."""
        with suppress(DshGitError, OSError):  # Without a title, the page shows its name.
            item = replace(item, title=item.title or self.catalog.session(item.name).title)
        try:
            session = self.session(item.name)
            item = replace(item, title=item.title or session.title)
            return work(session, item)
        except Exception as error:
            return replace(item, error=explain(error), report=None)
