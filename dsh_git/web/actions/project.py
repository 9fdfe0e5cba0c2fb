"""The actions on the repository as a whole."""

from dataclasses import replace

from dsh_git import files, rollback, save, setup, sync, trash
from dsh_git.errors import DshGitError
from dsh_git.sessions import Session
from dsh_git.web.actions.base import Action, Item


class Fetch(Action):
    def plan_one(self, session: Session, item: Item) -> Item:
        return replace(item, result=sync.fetch_sessions(self.project, dry_run=True))

    def run_one(self, session: Session, item: Item) -> Item:
        return replace(item, result=sync.fetch_sessions(self.project, dry_run=False))


class Install(Action):
    def plan_one(self, session: Session, item: Item) -> Item:
        return replace(item, result=setup.install(self.project, with_host=True, dry_run=True))

    def run_one(self, session: Session, item: Item) -> Item:
        return replace(item, result=setup.install(self.project, with_host=True, dry_run=False))


class MakeKey(Action):
    def plan_one(self, session: Session, item: Item) -> Item:
        made = save.keys.make_key(self.project, dry_run=True)
        return replace(item, result=made, is_idle=not made.listed)

    def run_one(self, session: Session, item: Item) -> Item:
        return replace(item, result=save.keys.make_key(self.project, dry_run=False))


class Prune(Action):
    def plan_one(self, session: Session, item: Item) -> Item:
        planned = trash.gc.collect(self.project, dry_run=True, prune_now=True)
        copies = rollback.backups.listing(self.project)
        fingerprint = files.name_for(ascii((copies, planned.sessions_dropped)))
        return replace(item, result=(planned, len(copies)), fingerprint=fingerprint)

    def run_one(self, session: Session, item: Item) -> Item:
        if self.plan_one(session, item).fingerprint != item.fingerprint:
            raise DshGitError("stale-removal")
        return replace(item, result=(trash.gc.collect(self.project, dry_run=False, prune_now=True), 0))
