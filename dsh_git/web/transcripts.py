"""The pages of one conversation: in full, in brief, as its shared journal, and as its bytes."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, g, render_template, request

from dsh_git import review, sessions
from dsh_git.review.pages import PagedSession
from dsh_git.sessions import Scope, Session
from dsh_git.web.actions.share_and_load import save_options
from dsh_git.web.asks import Ask

pages = Blueprint("transcripts", __name__)
_MATCHES = 100
_INDEXED_TURNS = 400
_LEAPS = 50  # The most turns that the index of a very long session has far from the page.


def _requested_index(name: str, count: int) -> int:
    """Return the number that the request has under this name, as an index among `count` things."""
    requested = request.args.get(name, 0, type=int)
    return min(max(0, requested), count - 1)


def _indexed_turns(turns: list[int], progress: float) -> list[int]:
    """Return the turns that the index lists.

    Of a very long session, they are those around the page, and some of all the others to leap to.
    """
    start = max(0, int(len(turns) * progress) - _INDEXED_TURNS // 2)
    near = turns if len(turns) <= _INDEXED_TURNS else turns[start : start + _INDEXED_TURNS]
    leaps = turns[:: len(turns) // _LEAPS + 1]
    return sorted({*near, *leaps})


def read(session: Session) -> PagedSession:
    """Return this machine's own logs as a save would share them, and else the export."""
    if session.logs and "export" not in request.args:
        choices = Ask.of(request.args).choices
        options = save_options(Ask(fields={}, choices=choices))
        return review.pages.of_next_save(session, options, request.args.get("of"))
    return review.pages.of_export(session)


def _is_empty(session: Session) -> bool:
    """Tell whether it is this repository's own, and its log can be read and has no turn."""
    summary = session.log_summary
    return summary is not None and not summary.turns and not summary.problem


def _pages_in_view(paged: PagedSession, view: str, log: int) -> Sequence[Sequence[Any]]:
    """Return a view's pages, which hold changes in the journal's, and messages in any other."""
    if view == "journal":
        return paged.changes
    if view == "brief":
        return paged.brief
    return paged.logs[log]


@pages.get("/transcript")
def read_transcript() -> str:
    """Show one page of the session or export that the request names, in the view that it asks for."""
    key = "export" if "export" in request.args else "session"
    scope = Scope.EXPORTED if key == "export" else Scope.READABLE
    session = sessions.resolve(g.catalog, request.args[key], scope)
    if key == "session" and _is_empty(session):
        return render_template("empty.html", session=session)

    paged = read(session)
    view = request.args.get("view", "")
    words = request.args.get("find", "").strip()
    choices = {name: "1" for name in request.args if name.startswith("choose-")}
    log = _requested_index("log", len(paged.logs))
    shown = _pages_in_view(paged, view, log)
    count = paged.raw_page_count if view == "raw" else len(shown)
    turn = request.args.get("turn", type=int)
    page = _requested_index("page", count) if turn is None else review.pages.page_of_turn(shown, turn)
    return render_template(
        "transcript.html",
        session=session,
        paged=paged,
        source={key: request.args[key], **choices},
        thread=sessions.thread_rows(session),
        view=view if view in ("brief", "journal", "raw") else "",
        indexed_turns=_indexed_turns([*paged.outline.prompts], page / count),
        log=log,
        page=page,
        page_count=count,
        shown=paged.raw_page(page) if view == "raw" else shown[page],
        continued_turn=shown[page - 1][-1].turn if page and view != "raw" else None,
        sought=words,
        pattern=review.pages.pattern_for(words) if words else None,
        matches=paged.find(words, _MATCHES + 1) if words else [],
        most_matches=_MATCHES,
    )
