"""The pages that only show: home, a session's changes, and the copies that are kept."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from itertools import groupby

from flask import Blueprint, g, render_template, request

from dsh_git import journal, review, rollback, sessions, trash
from dsh_git.errors import DshGitError, UsageError
from dsh_git.journal import Selection
from dsh_git.review import Hit
from dsh_git.review.searching import Query
from dsh_git.sessions import Catalog
from dsh_git.web import asks, security, transcripts

pages = Blueprint("reading", __name__)
_HITS = 50


def _most_hits() -> int:
    return min(max(_HITS, request.args.get("most", 0, type=int)), security.BATCH)


def _search(words: str) -> list[Hit]:
    since, author, file = 0.0, request.args.get("author", "").strip(), request.args.get("file", "").strip()
    with suppress(ValueError, OverflowError):  # The browser's own field sends a date, or nothing.
        since = datetime.fromisoformat(request.args.get("since", "")).timestamp()
    with suppress(UsageError):  # Punctuation alone can still match a title.
        return review.searching.search(
            g.project, Query([words], author, since, file.strip("/"), most=_most_hits())
        )
    return []


@pages.get("/")
def home() -> str:
    catalog: Catalog = g.catalog
    view, words = request.args.get("view", "active"), request.args.get("q", "").strip()
    own, shared = sessions.session_rows(catalog), sessions.export_rows(catalog)
    hits = _search(words) if words else []
    found = {hit.session for hit in hits}
    listed = [row for row in own if row.id in found or sessions.is_named_by(row, words)]
    waiting = trash.unfinished(catalog)
    return render_template(
        "home.html",
        view=view if view in sessions.VIEWS else "active",
        words_sought=words,
        hits=hits,
        has_more_hits=len(hits) >= _most_hits(),
        counts=Counter(row.view for row in listed),
        sessions=listed,
        exports=[row for row in shared if row.id in found or sessions.is_named_by(row, words)],
        rows={row.id: row for row in own} | {row.id: row for row in shared},
        loaded=catalog.loaded_ids,
        own={row.id for row in own if row.view != "trash"},
        waiting=waiting,
        others=sorted({*catalog.tracked_ids} - {row.id for row in own} - {work.session for work in waiting}),
    )


@pages.get("/changes")
def read_changes() -> str:
    named = sessions.resolve(g.catalog, request.args["session"])
    standing = rollback.standing(named)
    session, prompts = g.catalog.session(standing.effect.session), {}
    with suppress(DshGitError):  # Changes are worth reading without their conversation.
        prompts = transcripts.read(session).outline.prompts if session.logs or session.export else {}
    return render_template(
        "changes.html",
        session=session,
        standing=standing,
        prompts=prompts,
        waiting=[work for work in trash.unfinished(g.catalog) if work.session == session.id],
        applications=review.opening.applications(),
    )


@pages.get("/diff")
def read_diff() -> str:
    session, path = sessions.resolve(g.catalog, request.args["session"]), asks.unquoted(request.args["path"])
    history = journal.history_of(session)
    history = next((other for other in history.elsewhere if path.startswith(other.place)), history)
    patches = journal.diff(history, Selection(paths=(path.removeprefix(history.place),)), g.project.rules)
    return render_template("diff.html", session=session, path=path, patches=patches)


@pages.get("/copies")
def read_copies() -> str:
    rows = sorted(rollback.backups.listing(g.project), key=lambda row: (-row.time, row.id))
    return render_template("copies.html", groups=[[*group] for _, group in groupby(rows, lambda row: row.id)])
