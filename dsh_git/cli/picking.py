"""Offering a choice on a terminal, where a command was given no session or no turn."""

from collections.abc import Collection

from dsh_git import sessions
from dsh_git.cli import options, output
from dsh_git.errors import DshGitError, UsageError
from dsh_git.messages import _
from dsh_git.sessions import Session
from dsh_git.terminal import short

_MOST_SESSIONS = 15


def _can_offer() -> bool:
    return output.can_ask() and not output.wants_json


def _number(question: str, offered: Collection[int]) -> int:
    answer = output.ask(question)
    if answer not in map(str, offered):
        raise DshGitError("cancelled")
    return int(answer)


def session_id(*, with_journal: bool = False) -> str:
    """Ask for one of the newest sessions."""
    rows = sessions.session_rows(options.catalog()) if _can_offer() else []
    rows = [row for row in rows if row.view != "trash" and (row.tracked or not with_journal)]
    rows.sort(key=lambda row: row.modified, reverse=True)
    if not rows:
        raise UsageError("name-a-session")
    offered = dict(enumerate(rows[:_MOST_SESSIONS], start=1))
    output.table(
        ("#", _("SESSION"), _("WHEN"), _("TITLE")),
        [(number, short(row.id), output.moment(row.modified), row.title) for number, row in offered.items()],
    )
    return offered[_number(_("Which session?"), offered)].id


def turn(session: Session) -> int:
    """Ask for the last turn to keep."""
    from dsh_git import review

    prompts = review.turns.prompts(session) if _can_offer() else {}
    if not prompts:
        raise UsageError("name-the-turn", session=session.id)
    output.table((_("TURN"), _("PROMPT")), prompts.items())
    return _number(_("Which is the last turn to keep? (0 for none)"), [0, *prompts])
