"""The actions by which a session leaves or arrives."""

from dataclasses import replace

from dsh_git import checking, files, load, refs, save, sync
from dsh_git.errors import DshGitError
from dsh_git.sessions import Scope, Session
from dsh_git.web.actions.base import Action, Item
from dsh_git.web.asks import Ask


def save_options(ask: Ask) -> save.SaveOptions:
    return save.SaveOptions(
        private_files="private-files" in ask.choices,
        afresh="afresh" in ask.choices,
        hide=tuple(ask.all("hide")),
        hide_turns=ask.turns,
        lifts_private_mark="lift" in ask.choices,
    )


class Save(Action):
    scope = Scope.STORED

    def previewed(self) -> list[Item]:
        names, shown = self.names(), self.ask.one("previewed")
        return [Item(names[0], fingerprint=shown)] if shown else []

    def plan_one(self, session: Session, item: Item) -> Item:
        plan = save.preview(session, save_options(self.ask))
        save.keys.require_confirmed(plan.session.project)
        return replace(item, result=save.describe(plan), fingerprint=plan.fingerprint)

    def run_one(self, session: Session, item: Item) -> Item:
        def confirm(plan: save.SavePlan) -> None:
            if plan.fingerprint != item.fingerprint:
                raise DshGitError("changed-since-preview", session=session.id)

        return replace(item, result=save.save_session(session, save_options(self.ask), confirm))


class Load(Action):
    scope, holds_session = Scope.EXPORTED, True

    def _load(self, session: Session, item: Item, *, dry_run: bool) -> Item:
        log_format = {"0": 0, "3": 3, "4": 4}.get(self.ask.choices.get("format", ""))
        options = load.LoadOptions(dry_run, log_format, min(self.ask.turns, default=None))
        return replace(item, result=load.load_export(session, options))

    def plan_one(self, session: Session, item: Item) -> Item:
        return replace(self._load(session, item, dry_run=True), fingerprint=self._copies(session))

    def _copies(self, session: Session) -> str:
        return " ".join(sorted(self.catalog.loaded_ids.get(session.id, ())))

    def run_one(self, session: Session, item: Item) -> Item:
        if item.fingerprint != self._copies(session):
            raise DshGitError("loaded-since-preview", session=session.id)
        return self._load(session, item, dry_run=False)


class Push(Action):
    scope = Scope.SHARED

    def _push(self, session: Session, *, dry_run: bool) -> sync.Pushed | None:
        is_wanted = "anyway" in self.ask.choices
        for outcome in sync.push_sessions(
            self.catalog, [session], dry_run=dry_run, push_deleted=lambda _: is_wanted
        ):
            if outcome.error and outcome.name == session.ref_key:
                raise outcome.error
            if outcome.result:
                return outcome.result
        return None

    def _fingerprint(self, session: Session) -> str:
        remote, version = refs.chosen_remote(self.project.repo), session.export and session.export.version
        return ascii((session.ref.local, version, remote, sync.paths_behind(session)))

    def plan_one(self, session: Session, item: Item) -> Item:
        pushed, behind = self._push(session, dry_run=True), sync.paths_behind(session)
        is_idle = not (pushed or behind)
        return replace(item, result=(pushed, behind), fingerprint=self._fingerprint(session), is_idle=is_idle)

    def run_one(self, session: Session, item: Item) -> Item:
        if item.fingerprint != self._fingerprint(session):
            raise DshGitError("changed-since-preview", session=session.id)
        return replace(item, result=(self._push(session, dry_run=False), []))


class Retract(Action):
    scope = Scope.SHARED

    def plan_one(self, session: Session, item: Item) -> Item:
        keep = "keep" in self.ask.choices
        planned = sync.plan_retraction(self.project, session.id, self.project.repo.root, keep=keep)
        return replace(item, result=planned, fingerprint=files.name_for(ascii(planned)))

    def run_one(self, session: Session, item: Item) -> Item:
        now = self.plan_one(session, item)
        if now.fingerprint != item.fingerprint or not isinstance(now.result, sync.Retraction):
            raise DshGitError("changed-since-preview", session=session.id)
        sync.retract_session(self.project, now.result)
        return now


class Redact(Action):
    scope, holds_session = Scope.EXPORTED, True

    def _redact(self, session: Session, *, dry_run: bool) -> checking.Redacted:
        if not (session.export and session.export.path):
            raise DshGitError("no-copy-to-redact")
        return checking.redact_file(session.export.path, self.project.rules, dry_run=dry_run)

    def plan_one(self, session: Session, item: Item) -> Item:
        found = self._redact(session, dry_run=True)
        return replace(item, result=found, is_idle=not (found.redactions or found.renamed_to))

    def run_one(self, session: Session, item: Item) -> Item:
        return replace(item, result=self._redact(session, dry_run=False))


class ConfirmRecipients(Action):
    def plan_one(self, session: Session, item: Item) -> Item:
        project = save.protected_project(session)
        listed = save.keys.unconfirmed(project)
        return replace(item, result=listed, fingerprint=ascii(project.policy.recipients), is_idle=not listed)

    def run_one(self, session: Session, item: Item) -> Item:
        if (now := self.plan_one(session, item)).fingerprint != item.fingerprint:
            raise DshGitError("recipients-unconfirmed", recipients=now.result)
        save.keys.confirm(save.protected_project(session))
        return replace(now, is_idle=False)
