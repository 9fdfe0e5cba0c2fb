"""Sending session refs to the one chosen remote. Each save is first brought up to date."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dsh_git import checking, git, journal, outcomes, refs, save
from dsh_git.errors import InvalidDataError
from dsh_git.messages import Reason
from dsh_git.outcomes import Outcome
from dsh_git.refs import Remote
from dsh_git.save import SaveOptions, SavePlan
from dsh_git.sessions import Catalog, Session
from dsh_git.sync import lineage


@dataclass(frozen=True)
class Pushed:
    """`saves` is 1, or 0 if the remote has it all and there is only something to say."""

    id: str
    remote: str
    saves: int
    notices: list[Reason]


def push_sessions(
    catalog: Catalog, chosen: Sequence[Session], *, dry_run: bool, push_deleted: Callable[[str], bool]
) -> list[Outcome[Pushed]]:
    """Push the chosen sessions, or else all. `push_deleted` is asked about each whose export file is gone."""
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


def push_new_save(remote: Remote, plan: SavePlan) -> bool:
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
    if is_new and (refused := remote.push({ref.name: commit})):
        raise _refusal(remote, ref.key, refused[ref.name])
    remote.remember(ref.key, commit)
    ref.move_to(project.repo, commit)
    save.note_save(plan, tree[plan.name])
    return is_new


def save_and_push(session: Session, confirm: Callable[[SavePlan], None], *, dry_run: bool) -> save.Saved:
    """Save all of a session to its ref, and send that. `confirm` sees the plan, and raises to stop it."""
    project = session.project
    remote = refs.require_remote(project.repo)
    if not dry_run:
        lineage.catch_up_with(remote, session.catalog, [session.id])
    with project.store.locked("save"):
        plan = save.preview(session, SaveOptions(lifts_private_mark=True))
        confirm(plan)
        saved = replace(save.describe(plan), file=None)
        return saved if dry_run else replace(saved, changed=push_new_save(remote, plan))


def _require_fit_size(plan: SavePlan) -> None:
    if checking.sizes.would_be_refused(plan.session.project.repo, save.size_of(plan)):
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
    return is_named or has_original_moved or save.has_unseen_edit(session) or is_journal_behind(session)


def _tip_of(session: Session) -> str:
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
        return Pushed(session.id, remote.name, 0, [Reason("session-private", session=session.id)])
    if last.is_tombstone or last.is_sealed_for_others:
        save.require_fit_unread(session, last)
        if last.tip and was_waiting and not dry_run:  # Earlier unpushed saves may be in the clear.
            last.ref.commit(
                repo, git.writer(repo), last.tip.files(), save.commit_message(session, last.ref.key)
            )
        return Pushed(session.id, remote.name, int(was_waiting), [])
    plan = save.plan_save(session, SaveOptions(adds_events=False), last)
    if last.have_clones_parted:
        raise InvalidDataError("saved-from-another-clone", session=session.id)
    if was_waiting and save.is_file_deleted(session, last) and not dry_run and not push_deleted(session.id):
        raise InvalidDataError("export-file-gone", session=session.id, ref=last.ref.name)
    _require_fit_size(plan)
    notices = _why_replaced(plan, dry_run=dry_run) + save.exposure.already_shared(plan)
    if dry_run:
        is_new = was_waiting or not plan.stored or plan.stored_journal != (last.tip and last.tip.journal)
        return Pushed(session.id, remote.name, int(is_new), notices)
    save.write_save(plan, with_file=_is_file_a_copy(plan))
    return Pushed(session.id, remote.name, int(session.ref.is_waiting(repo)), notices)


def _why_replaced(plan: SavePlan, *, dry_run: bool) -> list[Reason]:
    if plan.stored:
        return []
    return [Reason("would-update-save" if dry_run else "updated-save")]


def _is_file_a_copy(plan: SavePlan) -> bool:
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
    return sorted(unsettled | (lacking and lacking & project.repo.tracked_paths()))
