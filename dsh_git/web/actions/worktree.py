"""The actions on a session's files."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from dsh_git import load, review, rollback
from dsh_git.errors import UsageError
from dsh_git.journal import Selection
from dsh_git.rollback import Request, RollbackReport
from dsh_git.sessions import Scope, Session
from dsh_git.store import records
from dsh_git.web.actions.base import Action, Item

_KINDS: dict[str, records.Operation] = {"rollback": "rollback", "undo": "undo", "apply": "apply"}


def _with(item: Item, report: RollbackReport) -> Item:
    return replace(
        item,
        report=report,
        fingerprint=report.id,
        is_idle=not (report.ran or report.has_work or report.answered or report.kept or report.reverses)
        or report.is_held_back,
        is_unfinished=report.ran and not report.is_complete,
    )


class ChangeFiles(Action):
    scope: ClassVar[Scope | None] = Scope.ANY

    def request(self, session: Session, item: Item) -> Request:
        turns, paths = self.ask.turns, self.ask.paths
        return Request(
            _KINDS[self.name],
            session,
            Selection(turns, None, paths, is_union=bool(turns and paths)),
            paths_answer=False,
            source=self.ask.one("copy") or None,
            answers=self.ask.answers(item.name),
            forced=self.ask.forced(item.name),
            kept=self.ask.kept(item.name),
        )

    def plan_one(self, session: Session, item: Item) -> Item:
        return _with(item, rollback.preview(self.project, self.request(session, item)))

    def run_one(self, session: Session, item: Item) -> Item:
        return _with(item, rollback.run(self.project, self.request(session, item), expected=item.fingerprint))


class Recover(ChangeFiles):
    scope = None

    def request(self, session: Session, item: Item) -> Request:
        if not (source := self.ask.one("copy")):
            raise UsageError("nothing-ticked")
        return Request("recover", None, Selection(paths=self.ask.paths), source=source)


class Settle(Action):
    def names(self) -> list[str]:
        """It is the worktree's one unfinished rollback, whichever session's page asked."""
        intent = rollback.intents.unfinished(self.project)
        return [intent.session] if intent else super().names()

    def plan_one(self, session: Session, item: Item) -> Item:
        report = rollback.settle(self.project, abort=self.name == "abort", dry_run=True)
        return replace(item, report=report, fingerprint=report.id)

    def run_one(self, session: Session, item: Item) -> Item:
        return _with(
            item, rollback.settle(self.project, abort=self.name == "abort", expected=item.fingerprint)
        )


class Rewind(Action):
    scope = Scope.STORED

    def _options(self, item: Item) -> load.RewindOptions:
        return load.RewindOptions(
            min(self.ask.turns, default=0),
            keep_changes="keep" in self.ask.choices,
            force="accept" in self.ask.choices,
            answers=self.ask.answers(item.name),
            forced=self.ask.forced(item.name),
            kept=self.ask.kept(item.name),
        )

    def plan_one(self, session: Session, item: Item) -> Item:
        planned = load.plan_rewind(session, self._options(item))
        item = replace(item, result=planned, report=planned.rollback, fingerprint=planned.fingerprint)
        return replace(item, is_idle=not planned.is_possible)

    def run_one(self, session: Session, item: Item) -> Item:
        done = load.rewind(session, self._options(item), expected=item.fingerprint)
        return replace(item, result=done, report=done.rollback, is_unfinished=done.id is None)


class Open(Action):
    """It changes nothing, so there is no plan to show."""

    scope = Scope.ANY

    def previewed(self) -> list[Item]:
        return [Item(self.names()[0])]

    def run_one(self, session: Session, item: Item) -> Item:
        paths, app = [*map(Path, self.ask.paths)], self.ask.one("app") or None
        return replace(item, result=review.opening.open_paths(session, paths, app, dry_run=False))
