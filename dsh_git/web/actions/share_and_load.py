"""The actions by which a session leaves or arrives."""

from dataclasses import replace
from typing import cast

from dsh_git import gate, load, save, sync
from dsh_git.errors import DshGitError
from dsh_git.outcomes import Outcome
from dsh_git.plans import Plan
from dsh_git.sessions import Scope, Session
from dsh_git.web.actions.base import Action, ActionRow
from dsh_git.web.asks import Ask

_LOG_FORMATS = {"0": 0, "3": 3, "4": 4}  # With any other choice, the load finds it out.


def save_options(ask: Ask) -> save.SaveOptions:
    return save.SaveOptions(
        private_files="private-files" in ask.choices,
        afresh="afresh" in ask.choices,
        hide=tuple(ask.all("hide")),
        hide_turns=ask.turns,
        lifts_private_mark="lift" in ask.choices,
    )


class SaveAction(Action):
    scope = Scope.STORED

    def previewed(self) -> list[ActionRow]:
        names = self.names()
        fingerprint = self.ask.one("previewed")
        return [ActionRow(names[0], fingerprint=fingerprint)] if fingerprint else []

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        plan = save.SavePlan(session, save_options(self.ask))
        save.keys.require_confirmed(plan.next_save.session.project)
        return plan

    def private_files_included(self, item: ActionRow) -> list[str]:
        """Return what the save would withhold, had the person not chosen to include it."""
        options = replace(save_options(self.ask), private_files=False)
        saved = save.SavePlan(self.session(item.name), options).preview
        return saved.private_files + saved.instructions


class LoadAction(Action):
    scope = Scope.EXPORTED

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        log_format = _LOG_FORMATS.get(self.ask.choices.get("format", ""))
        options = load.LoadOptions(log_format=log_format, to_turn=min(self.ask.turns, default=None))
        return load.LoadPlan(session, options)


class PushAction(Action):
    scope = Scope.SHARED

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        return sync.PushPlan(self.catalog, [session], push_deleted=lambda _: "anyway" in self.ask.choices)

    def with_result(self, item: ActionRow, result: object, *, has_run: bool) -> ActionRow:
        session = self.session(item.name)
        outcomes = cast(list[Outcome[sync.Pushed]], result)
        own_outcomes = [outcome for outcome in outcomes if outcome.name == session.ref_key]
        for outcome in own_outcomes:
            if outcome.error:
                raise outcome.error
        pushed = own_outcomes[0].result if own_outcomes else None
        paths_behind = [] if has_run else sync.paths_behind(session)
        return replace(item, result=(pushed, paths_behind))


class RetractAction(Action):
    scope = Scope.SHARED

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        keep = "keep" in self.ask.choices
        return sync.RetractPlan(self.project, session.id, self.project.repo.root, keep=keep)


class RedactAction(Action):
    scope = Scope.EXPORTED

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        if not (session.export and session.export.path):
            raise DshGitError("no-copy-to-redact")
        return gate.RedactPlan(session.export.path, self.project.rules)


class ConfirmRecipientsAction(Action):
    def plan_for(self, session: Session, name: str) -> Plan[object]:
        return save.keys.RecipientsPlan(save.protected_project(session))


class KeepPrivateAction(Action):
    scope = Scope.STORED

    def plan_for(self, session: Session, name: str) -> Plan[object]:
        return save.PrivateMarkPlan(session)
