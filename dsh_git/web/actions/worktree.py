"""The actions on a session's files."""

from dataclasses import replace
from pathlib import Path

from dsh_git import load, review, rollback
from dsh_git.errors import UsageError
from dsh_git.journal import Selection
from dsh_git.plans import Plan
from dsh_git.rollback import Request, RollbackReport
from dsh_git.sessions import Scope, Session
from dsh_git.store import records
from dsh_git.web.actions.base import Action, ActionRow

_KINDS: dict[str, records.Operation] = {"rollback": "rollback", "undo": "undo", "apply": "apply"}


class _WorktreeAction(Action):
    """An action whose plan and result are both a rollback's report."""

    def with_result(self, item: ActionRow, result: object, *, has_run: bool) -> ActionRow:
        assert isinstance(result, RollbackReport)
        return replace(item, report=result, is_unfinished=has_run and not result.is_complete)


class ChangeFilesAction(_WorktreeAction):
    """A rollback, an undo or an apply."""

    scope = Scope.ANY

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        turns = self.ask.turns
        paths = self.ask.paths
        request = Request(
            _KINDS[self.name],
            session,
            Selection(turns=turns, paths=paths, is_union=bool(turns and paths)),
            paths_answer=False,
            source=self.ask.one("copy") or None,
            answers=self.ask.answers(name),
            forced=self.ask.forced(name),
            kept=self.ask.kept(name),
        )
        return rollback.RollbackPlan(self.project, request)


class RecoverAction(_WorktreeAction):
    def plan_for(self, session: Session, name: str) -> Plan[object]:
        source = self.ask.one("copy")
        if not source:
            raise UsageError("nothing-ticked")
        request = Request("recover", None, Selection(paths=self.ask.paths), source=source)
        return rollback.RollbackPlan(self.project, request)


class SettleAction(_WorktreeAction):
    """Finishing or reversing a rollback that was interrupted."""

    def names(self) -> list[str]:
        """Return the session of the worktree's one unfinished rollback, whichever session's page asked."""
        intent = rollback.intents.unfinished_anywhere(self.project)
        return [intent.session] if intent else super().names()

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        return rollback.SettlePlan(self.project, abort=self.name == "abort")


class RewindAction(Action):
    scope = Scope.STORED

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        options = load.RewindOptions(
            turn=min(self.ask.turns, default=0),
            keep_changes="keep" in self.ask.choices,
            force="accept" in self.ask.choices,
            answers=self.ask.answers(name),
            forced=self.ask.forced(name),
            kept=self.ask.kept(name),
        )
        return load.RewindPlan(session, options)

    def with_result(self, item: ActionRow, result: object, *, has_run: bool) -> ActionRow:
        assert isinstance(result, load.Rewind)
        return replace(item, result=result, report=result.rollback, is_unfinished=has_run and not result.id)


class OpenAction(Action):
    """Opening a session's files in an application. It changes nothing, so there is no plan to show."""

    scope = Scope.ANY

    def previewed(self) -> list[ActionRow]:
        return [ActionRow(self.names()[0])]

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        paths = [Path(path) for path in self.ask.paths]
        application = self.ask.one("app") or None
        return review.open_in_app.OpenPlan(session, paths, application)
