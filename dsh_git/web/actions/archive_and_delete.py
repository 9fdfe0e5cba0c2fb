"""The actions that end a session's life, or bring it back."""

from dataclasses import replace
from functools import cached_property

from dsh_git import trash
from dsh_git.plans import Plan
from dsh_git.sessions import Scope, Session
from dsh_git.trash import RemovalOptions
from dsh_git.web.actions.base import Action, ActionRow


class ArchiveAction(Action):
    scope = Scope.LOCAL

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        return trash.ArchivePlan(session, archive=self.name == "archive")


class RestoreAction(Action):
    scope = Scope.LOCAL

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        return trash.RestorePlan(session)


class RemoveAction(Action):
    """A delete or a purge. The choice `changes` says what becomes of the files: uncommitted, all or keep."""

    scope = Scope.LOCAL

    @cached_property
    def usual_changes(self) -> str:
        """Return the choice of `changes` that holds until the person makes another."""
        sessions = [self.catalog.session(name) for name in self.names()]
        return "keep" if trash.usually_keeps_changes(sessions) else "uncommitted"

    @property
    def may_roll_back(self) -> bool:
        return self.project.settings_in_force().rollback_on_delete

    @cached_property
    def _options(self) -> RemovalOptions:
        changes = self.ask.choices.get("changes", self.usual_changes)
        names = self.names()
        return RemovalOptions(
            purge=self.name == "purge",
            keep_changes=changes == "keep",
            committed=changes == "all",
            force="accept" in self.ask.choices,
            answers={name: self.ask.answers(name) for name in names},
            forced={name: self.ask.forced(name) for name in names},
            kept={name: self.ask.kept(name) for name in names},
            overrules=True,
        )

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        return trash.RemovalPlan(session, self._options)

    def plan(self) -> list[ActionRow]:
        """Plan each removal on what the ones before it leave."""
        named = [self.attempt(ActionRow(name), _named_by_id) for name in self.names()]
        found = [self.catalog.session(item.name) for item in named if not item.error]
        plans = {plan.session.id: plan for plan in trash.plan_removals(found, self._options)}

        def preview(session: Session, item: ActionRow) -> ActionRow:
            return self.previewing(plans[session.id], item)

        not_found = [item for item in named if item.error]
        planned = [self.attempt(ActionRow(name), preview) for name in plans]
        return not_found + planned

    def with_result(self, item: ActionRow, result: object, *, has_run: bool) -> ActionRow:
        assert isinstance(result, trash.RemovalResult)
        is_unfinished = has_run and result.state != "complete"
        return replace(item, result=result, report=result.rollback, is_unfinished=is_unfinished)


def _named_by_id(session: Session, item: ActionRow) -> ActionRow:
    return replace(item, name=session.id)
