"""Sharing at `git push`, after `install --auto`. It acts on session refs alone, and never stops the push."""

from dataclasses import dataclass, field

from dsh_git import host, links, refs, save
from dsh_git.errors import DshGitError, explain
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.refs import Remote
from dsh_git.save import SaveOptions
from dsh_git.sessions import Catalog, Session
from dsh_git.sync import lineage
from dsh_git.sync.choosing_turns import Choice, Chooser
from dsh_git.sync.outgoing import Push
from dsh_git.sync.push import push_new_save, push_sessions


@dataclass
class Shared:
    """What a push did or would do with one session. The remote has its first `turns`, if that is not 0."""

    id: str
    title: str
    turns: int = 0
    held_back: Reason | None = None
    redactions: dict[str, int] = field(default_factory=dict)
    notices: list[Reason] = field(default_factory=list)


def forecast(catalog: Catalog) -> list[Shared]:
    """Say what a push of this branch would share, from what was last fetched."""
    project = catalog.project
    if not (project.store.is_automatic() and refs.find_remote(project.repo)):
        return []
    chooser = Chooser(catalog, Push.of_this_branch(project.repo))
    rows = []
    for choice in _choices(catalog, chooser, chooser.sessions_behind()):
        turns = _saved_turns(choice.session) if choice.sends_own_save else choice.last_turn
        if choice.is_behind or turns > _saved_turns(choice.session) or choice.held_back:
            rows.append(Shared(choice.session.id, choice.session.title, turns, choice.held_back))
    return rows


def share_with(project: Project, push: Push) -> list[Shared]:
    """Share the sessions behind a push, and those that an earlier one cut short."""
    catalog = Catalog(project)
    waiting = project.store.cut_short()
    if not (push.commits or waiting) or (will_happen := push.will_happen()) is False:
        return []
    chooser = Chooser(catalog, push)
    behind = chooser.sessions_behind()
    obstacle = _obstacle(project, push, will_happen=will_happen)
    if not obstacle and (behind or waiting):
        obstacle = _catch_up(catalog, [*waiting, *(session.id for session in behind)])
    choices = _choices(catalog, chooser, behind)
    if obstacle:
        if push.goes_to_session_remote:
            project.store.set_cut_short([choice.session.id for choice in choices])
        return [Shared(one.session.id, one.session.title, 0, obstacle) for one in choices if one.is_behind]
    remote = refs.require_remote(project.repo)
    rows = [_carry_out(remote, choice) for choice in choices]
    project.store.set_cut_short([choice.session.id for choice in choices if choice.is_cut_short])
    return [row for row in rows if row]


def _choices(catalog: Catalog, chooser: Chooser, behind: list[Session]) -> list[Choice]:
    behind_ids = [session.id for session in behind]
    choices = (
        chooser.choose(catalog.session(session_id), is_behind=session_id in behind_ids)
        for session_id in dict.fromkeys([*behind_ids, *catalog.project.store.cut_short()])
    )
    return [choice for choice in choices if choice]


def _obstacle(project: Project, push: Push, *, will_happen: bool | None) -> Reason | None:
    if not project.store.is_automatic():
        return Reason("stays-without-home", home=project.home.dsh_home)
    if not push.goes_to_session_remote:
        return Reason("stays-other-remote", chosen=refs.chosen_remote(project.repo))
    if will_happen is None or push.has_session_refs:
        return Reason("stays-for-next-push")
    return None


def _catch_up(catalog: Catalog, session_ids: list[str]) -> Reason | None:
    """Fetch what may hide more than we know. Returns why that failed."""
    try:
        lineage.catch_up_with(refs.require_remote(catalog.project.repo), catalog, session_ids)
    except DshGitError as error:
        return _failure(error)
    return None


def _failure(error: Exception) -> Reason:
    failure = explain(error)
    return Reason("with-hint", reason=failure.reason, hint=failure.hint) if failure.hint else failure.reason


def _saved_turns(session: Session) -> int:
    tip = session.catalog.session_refs.get(session.ref_key)
    summary = session.catalog.summaries.get(session.id) if tip else None
    return summary.turns if summary else 0


def _carry_out(remote: Remote, choice: Choice) -> Shared | None:
    """Returns None where a session that was only tried again has no news."""
    session = choice.session
    row = Shared(session.id, session.title, held_back=choice.held_back)
    has_news = False
    try:
        if choice.sends_own_save:
            _send_own_save(session, row)
        elif choice.last_turn:
            has_news = _send_turns(remote, choice, row)
    except Exception as error:
        choice.is_cut_short = True
        return Shared(session.id, session.title, held_back=_failure(error))
    return row if choice.is_behind or has_news else None


def _send_own_save(session: Session, row: Shared) -> None:
    for outcome in push_sessions(session.catalog, [session], dry_run=False, push_deleted=lambda _: True):
        if outcome.error:
            raise outcome.error
        row.notices += outcome.result.notices if outcome.result else []
    row.turns = max(1, _saved_turns(session))


def _send_turns(remote: Remote, choice: Choice, row: Shared) -> bool:
    """Returns whether the remote got anything new."""
    session = choice.session
    row.turns = _saved_turns(session)
    if row.turns > choice.last_turn:
        return False  # Its author has sent more than this.
    if not choice.is_behind and row.turns == choice.last_turn and not _has_grown(session):
        choice.is_cut_short = True
        return False
    options = SaveOptions(
        is_automatic=True, last_turn=choice.last_turn, pushed_lines=tuple(choice.pushed_lines)
    )
    with session.project.store.locked("save"):
        plan = save.preview(session, options)
        row.notices = save.exposure.already_shared(plan) if plan.stored is None else []
        has_news = push_new_save(remote, plan)
    choice.is_cut_short |= host.cutting.is_mid_turn(plan.export.conversation)
    row.title = plan.export.title or row.title
    row.turns = choice.last_turn
    row.redactions = plan.export.head["dshGit"]["redactions"]
    return has_news


def _has_grown(session: Session) -> bool:
    note = session.project.store.save_note(session.id).read()
    return not (note and session.log_summary) or note.lengths.get(session.id) != session.log_summary.events


def has_unpushed_saves(project: Project, push: Push) -> bool:
    """Tell whether the commits name a session whose ref a `git dsh push` would send."""
    if push.has_session_refs or not push.goes_to_session_remote:
        return False
    session_refs = refs.read_all(project.repo)
    named = {key for keys in links.named_by(project, push.commits).values() for key in keys}
    return any(session_refs[key].is_waiting(project.repo) for key in named & session_refs.keys())
