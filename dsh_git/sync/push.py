"""Sending session refs to the one chosen remote. Each save is first brought up to date."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dsh_git import gate, git, journal, outcomes, plans, refs, save
from dsh_git.errors import InvalidDataError
from dsh_git.messages import Reason
from dsh_git.outcomes import Outcome
from dsh_git.plans import Plan
from dsh_git.refs import Remote
from dsh_git.save import NextSave, SaveOptions
from dsh_git.sessions import Catalog, Session
from dsh_git.sync import lineage


@dataclass(frozen=True)
class Pushed:
    """What a push did with one session.

    `saves` is 1, or 0 if the remote has it all and there is only something to say.
    """

    id: str
    remote: str
    saves: int
    notices: list[Reason]


class PushPlan(Plan[list[Outcome[Pushed]]]):
    """Pushing the chosen sessions, or else all. `push_deleted` is asked about each whose file is gone."""

    def __init__(
        self, catalog: Catalog, chosen: Sequence[Session], push_deleted: Callable[[str], bool]
    ) -> None:
        self._catalog = catalog
        self._chosen = chosen
        self._push_deleted = push_deleted

    def _foresee(self) -> list[Outcome[Pushed]]:
        return _push(self._catalog, self._chosen, dry_run=True, push_deleted=self._push_deleted)

    @property
    def fingerprint(self) -> str:
        sessions = self._chosen or [*map(self._catalog.session, self._catalog.session_refs)]
        facts = [(one.ref.local, one.export and one.export.version, paths_behind(one)) for one in sessions]
        return plans.digest(self._catalog.project.repo.session_remote, facts)

    @property
    def is_idle(self) -> bool:
        return not self.preview and not any(map(paths_behind, self._chosen))

    def run(self, shown: str | None = None) -> list[Outcome[Pushed]]:
        self._require_as_shown(shown, self._chosen[0].id if self._chosen else "")
        return _push(self._catalog, self._chosen, dry_run=False, push_deleted=self._push_deleted)


def _push(
    catalog: Catalog, chosen: Sequence[Session], *, dry_run: bool, push_deleted: Callable[[str], bool]
) -> list[Outcome[Pushed]]:
    remote = refs.require_remote(catalog.project.repo)
    named = {session.ref_key for session in chosen}
    held = [key for key, ref in catalog.session_refs.items() if key in named or (ref.local and not named)]
    retracted = [] if dry_run else lineage.catch_up_with(remote, catalog, held)
    outgoing = [
        session
        for session in map(catalog.session, held)
        if _may_have_news(session, is_named=session.id in named)
    ]

    def prepare(session: Session) -> Pushed:
        with catalog.project.store.locked("save"):
            return _bring_up_to_date(session, remote, push_deleted, dry_run=dry_run)

    done = outcomes.each(outgoing, prepare, lambda session: session.id)
    done = [
        outcome for outcome in done if not outcome.result or outcome.result.saves or outcome.result.notices
    ]
    if not dry_run:
        done = send(remote, done)
    for key in retracted:
        error = InvalidDataError("retracted-on-remote", session=key, remote=remote.name)
        done.append(Outcome(key, error=error))
    return done


def send(remote: Remote, prepared: list[Outcome[Pushed]]) -> list[Outcome[Pushed]]:
    """Push the refs that are ready, in one go. Returns the outcomes, with an error for each refusal."""
    local = refs.targets(remote.repo, refs.LOCAL)
    ready = [refs.LOCAL + outcome.name for outcome in prepared if outcome.result and outcome.result.saves]
    refused = remote.push({name: local[name] for name in ready})
    done = []
    for outcome in prepared:
        name = refs.LOCAL + outcome.name
        if name in refused:
            outcome = Outcome(outcome.name, error=_refusal(remote, outcome.name, refused[name]))
        elif name in ready:
            remote.remember(outcome.name, local[name])
        done.append(outcome)
    return done


def _refusal(remote: Remote, key: str, complaint: str) -> InvalidDataError:
    return InvalidDataError("push-refused", remote=remote.name, session=key, complaint=complaint)


def push_new_save(remote: Remote, plan: NextSave) -> bool:
    """Send a planned save, with no file. Returns whether the remote lacked it.

    The ref moves only afterwards, so a refusal leaves no save that nobody has asked for.
    """
    project = plan.session.project
    ref = plan.ref
    save.keys.require_confirmed(project, by_model=False)
    _require_fit_size(plan)
    writer = git.writer(project.repo)
    tree = plan.tree(writer, plan.stored.blob if plan.stored else None)
    commit = ref.next_commit(project.repo, writer, tree, save.commit_message(plan.session, ref.key))
    is_new = not ref.remote or ref.remote.commit != commit
    if is_new:
        if refused := remote.push({ref.name: commit}):
            raise _refusal(remote, ref.key, refused[ref.name])
    remote.remember(ref.key, commit)
    ref.move_to(project.repo, commit)
    save.note_save(plan, tree[plan.name], is_sent_without_file=not plan.session.export_file)
    return is_new


class SaveAndPushPlan(save.SavePlan):
    """Saving all of a session to its ref, with no file, and sending that."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, SaveOptions(lifts_private_mark=True))
        self._remote = refs.require_remote(session.project.repo)

    def catch_up(self) -> None:
        """Fetch what the remote hides of it, so that the preview is what will be sent."""
        lineage.catch_up_with(self._remote, self._session.catalog, [self._session.id])

    def _foresee(self) -> save.Saved:
        return replace(super()._foresee(), file=None)

    def _write(self, next_save: NextSave) -> bool:
        return push_new_save(self._remote, next_save)


def _require_fit_size(plan: NextSave) -> None:
    if gate.sizes.would_be_refused(plan.session.project.repo, save.size_of(plan)):
        raise InvalidDataError("ref-too-large", session=plan.session.id)


def _may_have_news(session: Session, *, is_named: bool) -> bool:
    """Tell cheaply whether a push could send anything. A teammate's session is theirs to bring up to date."""
    project = session.project
    ref = session.catalog.session_refs.get(session.id)
    if not ref or ref.is_stale:
        return False
    if ref.is_waiting(project.repo):
        return True
    note = project.store.save_note(session.id).read()
    if session.is_retracted or not (note or session.logs):
        return False
    originals = note.originals if note else {}
    has_original_moved = any(_tip_of(session.catalog.session(name)) != tip for name, tip in originals.items())
    return is_named or has_original_moved or save.has_unseen_version(session) or is_journal_behind(session)


def _tip_of(session: Session) -> str:
    """Return the commit of a session's last save, or "" if it has none."""
    ref = session.catalog.session_refs.get(session.ref_key)
    tip = ref.newest(session.project.repo) if ref else None
    return tip.commit if tip else ""


def _bring_up_to_date(
    session: Session, remote: Remote, push_deleted: Callable[[str], bool], *, dry_run: bool
) -> Pushed:
    """Replace the unpushed saves by one that hides all that is hidden today."""
    repo = session.project.repo
    last = save.find_last_save(session)
    was_waiting = last.ref.is_waiting(repo)
    if was_waiting and session.is_private and not last.is_tombstone:
        notice = Reason("session-private", session=session.id)
        return Pushed(session.id, remote.name, saves=0, notices=[notice])
    if last.is_tombstone or last.is_sealed_for_others:
        unfit = save.sealed_saves.unfit_today(session, last) if was_waiting else []
        save.sealed_saves.require_fit(session, last, unfit)
        if last.tip and was_waiting and not dry_run:  # Earlier unpushed saves may be in the clear.
            message = save.commit_message(session, last.ref.key)
            last.ref.commit(repo, git.writer(repo), last.tip.files(), message)
        return Pushed(session.id, remote.name, saves=int(was_waiting), notices=[])
    plan = save.plan_save(session, SaveOptions(adds_events=False), last)
    if last.have_clones_parted:
        raise InvalidDataError("saved-from-another-clone", session=session.id)
    may_be_unwanted = was_waiting and save.is_file_deleted(session, last)
    if may_be_unwanted and not dry_run and not push_deleted(session.id):
        raise InvalidDataError("export-file-gone", session=session.id, ref=last.ref.name)
    _require_fit_size(plan)
    notices = _why_replaced(plan, dry_run=dry_run) + plan.unread + save.exposure.already_shared(plan)
    if dry_run:
        saved_journal = last.tip.journal if last.tip else None
        is_new = was_waiting or not plan.stored or plan.stored_journal != saved_journal
    else:
        save.write_save(plan, with_file=_is_file_a_copy(plan))
        is_new = session.ref.is_waiting(repo)
    return Pushed(session.id, remote.name, saves=int(is_new), notices=notices)


def _why_replaced(plan: NextSave, *, dry_run: bool) -> list[Reason]:
    if plan.stored:
        return []
    return [Reason("would-update-save" if dry_run else "updated-save")]


def _is_file_a_copy(plan: NextSave) -> bool:
    """Tell whether the worktree's file is that of the save which the plan replaces, and so must follow it."""
    file = plan.session.export_file
    if plan.stored or not file or not plan.last.version:
        return False
    return file.saved_at == plan.last.version.stored.saved_at


def is_journal_behind(session: Session) -> bool:
    """Tell whether its last save withheld a file that Git has come to track, or came during a call."""
    return bool(paths_behind(session))


def paths_behind(session: Session) -> list[str]:
    """Return the paths whose changes a push would bring up to date in the shared journal."""
    project = session.project
    if not (session.is_tracked and session.logs):
        return []
    ref = session.ref
    if not ref.local or ref.newest(project.repo) != ref.local:
        return []
    saved = journal.shared.read(project, session.id, ref)
    entries = saved.entries if saved else []
    lacking = {entry.path for entry in entries if entry.withheld and entry.withheld.code == "not-in-git"}
    unsettled = {entry.path for entry in entries if not entry.certain}
    tracked_since = lacking & project.repo.tracked_paths() if lacking else set()
    return sorted(unsettled | tracked_since)
