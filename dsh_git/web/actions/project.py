"""The actions on the repository as a whole."""

from dataclasses import replace

from dsh_git import rollback, save, setup, sync, trash
from dsh_git.plans import Plan
from dsh_git.sessions import Session
from dsh_git.web.actions.base import Action, ActionRow


class FetchAction(Action):
    def plan_for(self, session: Session, name: str) -> Plan[object]:
        return sync.FetchPlan(self.project)


class InstallAction(Action):
    def plan_for(self, session: Session, name: str) -> Plan[object]:
        return setup.InstallPlan(self.project, with_host=True)


class MakeKeyAction(Action):
    def plan_for(self, session: Session, name: str) -> Plan[object]:
        return save.keys.KeyPlan(self.project)


class PruneAction(Action):
    def plan_for(self, session: Session, name: str) -> Plan[object]:
        return trash.PrunePlan(self.project, now=True)

    def with_result(self, item: ActionRow, result: object, *, has_run: bool) -> ActionRow:
        copy_count = len(rollback.backups.listing(self.project))
        return replace(item, result=(result, copy_count))
