"""The actions that end a session's life, or bring it back."""

from dataclasses import replace
from functools import cached_property

from dsh_git import trash
from dsh_git.sessions import Scope, Session
from dsh_git.trash import RemovalOptions
from dsh_git.web.actions.base import Action, Item


class Archive(Action):
    scope = Scope.LOCAL

    def plan_one(self, session: Session, item: Item) -> Item:
        return replace(item, result=trash.set_archived(session, archive=self.name == "archive", dry_run=True))

    def run_one(self, session: Session, item: Item) -> Item:
        return replace(
            item, result=trash.set_archived(session, archive=self.name == "archive", dry_run=False)
        )


class Restore(Action):
    scope = Scope.LOCAL

    def plan_one(self, session: Session, item: Item) -> Item:
        return replace(item, result=trash.restore(session, dry_run=True))

    def run_one(self, session: Session, item: Item) -> Item:
        return replace(item, result=trash.restore(session, dry_run=False))


class Remove(Action):
    """`changes` is what becomes of the sessions' files: uncommitted, all or keep."""

    scope, holds_session = Scope.LOCAL, True

    @cached_property
    def usual_changes(self) -> str:
        return (
            "keep"
            if trash.usually_keeps_changes([*map(self.catalog.session, self.names())])
            else "uncommitted"
        )

    @property
    def may_roll_back(self) -> bool:
        return self.project.settings_in_force().rollback_on_delete

    @cached_property
    def _options(self) -> RemovalOptions:
        changes, names = self.ask.choices.get("changes", self.usual_changes), self.names()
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

    def plan_one(self, session: Session, item: Item) -> Item:
        return replace(item, name=session.id)

    def plan(self) -> list[Item]:
        """Each is planned on what the ones before it leave."""
        named = {item.name: item for item in super().plan()}
        found = [self.catalog.session(name) for name, item in named.items() if not item.error]
        planned = [item for item in named.values() if item.error]
        for outcome in trash.preview_removals(found, self._options):
            report = outcome.result.rollback if outcome.result else None
            item = replace(named[outcome.name], result=outcome.result, error=outcome.error)
            planned.append(
                replace(item, report=report, fingerprint=report.id if report else trash.NO_ROLLBACK)
            )
        return planned

    def run_one(self, session: Session, item: Item) -> Item:
        done = trash.remove(session, self._options, expected=item.fingerprint)
        return replace(item, result=done, report=done.rollback, is_unfinished=done.state != "complete")
