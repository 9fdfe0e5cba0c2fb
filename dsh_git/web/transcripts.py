"""The pages of one conversation: in full, in brief, as its shared journal, and as its bytes."""

from flask import Blueprint, g, render_template, request

from dsh_git import review, sessions
from dsh_git.review.pages import PagedSession
from dsh_git.sessions import Scope, Session
from dsh_git.web.actions.share_and_load import save_options
from dsh_git.web.asks import Ask

pages = Blueprint("transcripts", __name__)
_MATCHES = 100
_INDEXED_TURNS = 400


def _number(name: str, count: int) -> int:
    return min(max(0, request.args.get(name, 0, type=int)), count - 1)


def _indexed_turns(turns: list[int], progress: float) -> list[int]:
    """Of a very long session, those around the page, and some of all the others to leap to."""
    start = max(0, int(len(turns) * progress) - _INDEXED_TURNS // 2)
    near = turns if len(turns) <= _INDEXED_TURNS else turns[start : start + _INDEXED_TURNS]
    return sorted({*near, *turns[:: len(turns) // 50 + 1]})


def read(session: Session) -> PagedSession:
    """This machine's own logs as a save would share them, and else the export."""
    if session.logs and "export" not in request.args:
        options = save_options(Ask(fields={}, choices=Ask.of(request.args).choices))
        return review.pages.of_next_save(session, options, request.args.get("of"))
    return review.pages.of_export(session)


@pages.get("/transcript")
def read_transcript() -> str:
    key = "export" if "export" in request.args else "session"
    session = sessions.resolve(
        g.catalog, request.args[key], Scope.EXPORTED if key == "export" else Scope.READABLE
    )
    if (
        key == "session"
        and session.log_summary
        and not (session.log_summary.turns or session.log_summary.problem)
    ):
        return render_template("empty.html", session=session)
    paged, view, words = read(session), request.args.get("view", ""), request.args.get("find", "").strip()
    log = _number("log", len(paged.logs))
    shown = paged.changes if view == "journal" else paged.brief if view == "brief" else paged.logs[log]
    count = paged.raw_page_count if view == "raw" else len(shown)
    turn = request.args.get("turn", type=int)
    page = _number("page", count) if turn is None else review.pages.page_of_turn(shown, turn)
    return render_template(
        "transcript.html",
        session=session,
        paged=paged,
        source={key: request.args[key], **{name: "1" for name in request.args if name.startswith("choose-")}},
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
