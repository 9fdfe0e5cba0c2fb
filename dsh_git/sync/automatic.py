"""Sharing at `git push`, after `install --auto`. It acts on session refs alone, and never stops the push."""

import time
from dataclasses import dataclass, field

from dsh_git import host, links, refs, save
from dsh_git.errors import DshGitError, explain
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.refs import Remote
from dsh_git.save import SaveOptions
from dsh_git.sessions import Catalog, Session
from dsh_git.sync import lineage
from dsh_git.sync.outgoing import OutgoingPush
from dsh_git.sync.push import PushPlan, push_new_save
from dsh_git.sync.turn_choice import TurnChoice, TurnChooser

_LONGEST_TURN_SECONDS = 7 * 24 * 3600  # After that, its host has crashed.


@dataclass
class Shared:
    """What a push did or would do with one session. The remote has its first `turns`, if that is not 0."""

    id: str
    title: str
    turns: int = 0
    held_back: Reason | None = None
    redactions: dict[str, int] = field(default_factory=dict)
    notices: list[Reason] = field(default_factory=list)
    was_there: bool = False  # The remote had those turns before this push.


def forecast(catalog: Catalog) -> list[Shared]:
    """Say what a push of this branch would share, from what was last fetched."""
    project = catalog.project
    if not (project.store.is_automatic() and refs.find_remote(project.repo)):
        return []
    chooser = TurnChooser(catalog, OutgoingPush.of_this_branch(project.repo))
    rows = []
    for choice in filter(_has_something_to_say, _choices(catalog, chooser)):
        turns = _saved_turns(choice.session) if choice.sends_own_save else choice.last_turn
        rows.append(Shared(choice.session.id, choice.session.title, turns=turns, held_back=choice.held_back))
    return rows


def share_with(project: Project, asked: OutgoingPush) -> list[Shared]:
    """Share the sessions behind a push, and those that an earlier one cut short."""
    sent = asked.as_git_will_send_it()
    push = sent or asked
    if push.is_dry_run or not (push.commits or project.store.cut_short()):
        return []
    catalog = Catalog(project)
    chooser = TurnChooser(catalog, push)
    choices = _choices(catalog, chooser)
    due = list(filter(_has_something_to_say, choices))
    rows = [Shared("", "", held_back=why) for why in catalog.passed_over if push.commits]
    # Until it is known to have gone, each stays on the list.
    kept = [] if push.goes_to_session_remote else project.store.cut_short()
    project.store.set_cut_short(list(dict.fromkeys([*kept, *(choice.session.id for choice in choices)])))
    obstacle = _obstacle(project, push, is_certain=sent is not None) or _catch_up(catalog, due)
    if obstacle:
        return rows + [_held_back(one.session, obstacle) for one in due if one.is_behind]
    failed = set()
    for earlier in due:
        # What was fetched may be a retraction, or a later save.
        if not (choice := chooser.choose(earlier.session, is_behind=earlier.is_behind)):
            continue
        try:
            rows += _carry_out(refs.require_remote(project.repo), choice)
        except Exception as error:
            failed.add(choice.session.id)
            rows.append(_held_back(choice.session, explain(error).reason_and_hint))
    unfinished = [one.session.id for one in choices if one.session.id in failed or _is_cut_short(one)]
    project.store.set_cut_short(unfinished)
    return rows


def _held_back(session: Session, why: Reason) -> Shared:
    return Shared(session.id, session.title, held_back=why)


def _choices(catalog: Catalog, chooser: TurnChooser) -> list[TurnChoice]:
    behind = {session.id: session for session in chooser.sessions_behind()}
    retried = {session.id: session for session in chooser.with_successors(catalog.project.store.cut_short())}
    choices = (
        chooser.choose(session, is_behind=session.id in behind) for session in (behind | retried).values()
    )
    return [choice for choice in choices if choice]


def _has_something_to_say(choice: TurnChoice) -> bool:
    """Tell whether a session is worth a line. One that is only tried again must have more to send."""
    saved_turns = _saved_turns(choice.session)
    has_more_turns = choice.last_turn > saved_turns
    has_longer_turn = choice.last_turn == saved_turns > 0 and _has_grown(choice.session)
    return choice.is_behind or has_more_turns or has_longer_turn


def _is_cut_short(choice: TurnChoice) -> bool:
    """Tell whether a later push may have more of it: a change is not pushed, or a turn is running."""
    if choice.waits_for_change or not choice.last_turn:
        return choice.waits_for_change
    stored = choice.session.logs[0]
    if time.time() - stored.modified > _LONGEST_TURN_SECONDS:
        return False
    log = host.logs.read(stored.path)
    return host.turn_cuts.is_mid_turn(log) and host.turn_cuts.turn_numbers(log)[-1] == choice.last_turn


def _obstacle(project: Project, push: OutgoingPush, *, is_certain: bool) -> Reason | None:
    """Return why this push can share nothing, if it cannot."""
    if not project.store.is_automatic():
        return Reason("stays-without-home", home=project.home.dsh_home)
    if not push.goes_to_session_remote:
        return Reason("stays-other-remote", chosen=project.repo.session_remote)
    if not is_certain or push.has_session_refs:
        return Reason("stays-for-next-push")
    return None


def _catch_up(catalog: Catalog, choices: list[TurnChoice]) -> Reason | None:
    """Fetch what may hide more than we know. Returns why that failed."""
    try:
        if choices:
            session_ids = [choice.session.id for choice in choices]
            lineage.catch_up_with(refs.require_remote(catalog.project.repo), catalog, session_ids)
    except DshGitError as error:
        return error.reason_and_hint
    return None


def _saved_turns(session: Session) -> int:
    tip = session.catalog.session_refs.get(session.ref_key)
    summary = session.catalog.summaries.get(session.id) if tip else None
    return summary.turns if summary else 0


def _carry_out(remote: Remote, choice: TurnChoice) -> list[Shared]:
    """Send what was chosen. Returns the session's line, unless it was only tried again and has no news."""
    session = choice.session
    row = Shared(session.id, title="", held_back=choice.held_back)
    has_news = False
    if choice.sends_own_save:
        _send_own_save(session, row)
    elif choice.last_turn:
        has_news = _send_turns(remote, choice, row)
        row.was_there = not has_news
    if not (choice.is_behind or has_news):
        return []
    row.title = row.title or session.title  # Only now, since the log's own title takes a scan.
    return [row]


def _send_own_save(session: Session, row: Shared) -> None:
    for outcome in PushPlan(session.catalog, [session], push_deleted=lambda _: True).run():
        if outcome.error:
            raise outcome.error
        if outcome.result:
            row.notices += outcome.result.notices
    row.turns = max(1, _saved_turns(session))


def _send_turns(remote: Remote, choice: TurnChoice, row: Shared) -> bool:
    """Save up to the chosen turn and send that. Returns whether the remote got anything new."""
    session = choice.session
    row.turns = _saved_turns(session)
    if row.turns > choice.last_turn:
        return False  # Its author has sent more than this.
    options = SaveOptions(
        is_automatic=True, last_turn=choice.last_turn, pushed_lines=tuple(choice.pushed_lines)
    )
    with session.project.store.locked("save"):
        plan = save.plan_addition(session, options)
        row.notices = list(plan.unread)
        if plan.stored is None:
            row.notices += save.exposure.already_shared(plan)
        has_news = push_new_save(remote, plan)
    row.title = plan.export.title
    row.turns = choice.last_turn
    row.redactions = plan.export.head["dshGit"]["redactions"]
    return has_news


def _has_grown(session: Session) -> bool:
    """Tell whether its log may have events that this clone's last save of it lacks."""
    note = session.project.store.save_note(session.id).read()
    return not (note and session.log_summary) or note.lengths.get(session.id) != session.log_summary.events


def has_unpushed_saves(project: Project, push: OutgoingPush) -> bool:
    """Tell whether the commits name a session whose ref a `git dsh push` would send."""
    if push.has_session_refs or not push.goes_to_session_remote:
        return False
    session_refs = refs.read_all(project.repo)
    named = {key for keys in links.named_by(project, push.commits).values() for key in keys}
    return any(session_refs[key].is_waiting(project.repo) for key in named & session_refs.keys())
