"""The pages that only show: home, a session's changes, and the copies that are kept."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from itertools import groupby

from flask import Blueprint, g, render_template, request

from dsh_git import journal, redaction, review, rollback, sessions, setup, trash
from dsh_git.errors import DshGitError, UsageError
from dsh_git.journal import Selection
from dsh_git.review import SearchHit
from dsh_git.review.session_search import Query
from dsh_git.sessions import Catalog
from dsh_git.web import asks, security, transcripts

pages = Blueprint("reading", __name__)
_HITS = 50


def _most_hits() -> int:
    return min(max(_HITS, request.args.get("most", 0, type=int)), security.BATCH)


def _query(words: str) -> Query:
    since = 0.0
    with suppress(ValueError, OverflowError):  # The browser's own field sends a date, or nothing.
        since = datetime.fromisoformat(request.args.get("since", "")).timestamp()
    author = request.args.get("author", "").strip()
    file = request.args.get("file", "").strip().strip("/")
    return Query([words], author, since, file, most=_most_hits())


def _search(query: Query) -> tuple[list[SearchHit], set[str]]:
    """Return the best hits, and every session that has one."""
    try:
        return review.session_search.search(g.project, query), review.session_search.matching_sessions(
            g.project, query
        )
    except UsageError:  # Punctuation alone can still match a title.
        return [], set()


@pages.get("/")
def home() -> str:
    catalog: Catalog = g.catalog
    view = request.args.get("view", "active")
    words = request.args.get("q", "").strip()
    own = sessions.session_rows(catalog)
    shared = sessions.export_rows(catalog)
    query = _query(words)
    hits, found = _search(query) if words else ([], set())
    is_narrowed = bool(words and (query.author or query.since or query.file))

    def is_listed(row: sessions.SessionRow | sessions.ExportRow) -> bool:
        return row.id in found or (not is_narrowed and sessions.is_named_by(row, words))

    listed = [row for row in own if is_listed(row) and not _is_blank(row)]
    waiting = trash.unfinished(catalog)
    return render_template(
        "home.html",
        view=view if view in sessions.VIEWS else "active",
        words_sought=words,
        hits=hits,
        has_more_hits=len(hits) >= _most_hits(),
        counts=Counter(row.view for row in listed),
        sessions=listed,
        exports=[row for row in shared if is_listed(row)],
        rows={row.id: row for row in own} | {row.id: row for row in shared},
        loaded=catalog.loaded_ids,
        own={row.id for row in own if row.view != "trash"},
        active={row.id for row in own if row.view == "active"},
        waiting=waiting,
        others=sorted({*catalog.tracked_ids} - {row.id for row in own} - {work.session for work in waiting}),
        installation=setup.installation(g.project) if "installation" in request.args else None,
    )


def _is_blank(row: sessions.SessionRow) -> bool:
    """DSH makes a log as soon as a new chat is opened, and does not list it either."""
    return row.view == "active" and not (row.turns or row.title or row.problem)


@pages.get("/changes")
def read_changes() -> str:
    named = sessions.resolve(g.catalog, request.args["session"])
    try:
        standing = rollback.standing(named)
    except journal.UntrackedError as error:
        if not named.logs:
            raise
        return render_template("unchanged.html", session=named, why=error)
    session, prompts = g.catalog.session(standing.effect.session), {}
    with suppress(DshGitError):  # Changes are worth reading without their conversation.
        prompts = transcripts.read(session).outline.prompts if session.logs or session.export else {}
    return render_template(
        "changes.html",
        session=session,
        standing=standing,
        prompts=prompts,
        waiting=[work for work in trash.unfinished(g.catalog) if work.session == session.id],
        applications=review.open_in_app.applications(),
    )


@pages.get("/diff")
def read_diff() -> str:
    session, path = sessions.resolve(g.catalog, request.args["session"]), asks.unquoted(request.args["path"])
    patches = journal.diff(journal.history_of(session).joined(), Selection(paths=(path,)), g.project.rules)
    is_tracked = path in g.project.repo.tracked_paths()
    return render_template("diff.html", session=session, path=path, patches=patches, is_tracked=is_tracked)


@pages.get("/lines")
def read_lines() -> str:
    """A file that Git tracks, with a link from each line to the turn that wrote it."""
    path = asks.unquoted(request.args["path"])
    if (
        path not in g.project.repo.tracked_paths()
        or (g.project.repo.root / path).resolve() != g.project.repo.root / path
    ):
        raise DshGitError("not-a-tracked-file", path=path)
    blamed = review.blame(g.catalog, path)
    texts = [line.text for line in blamed.lines]
    _, masked = redaction.mask(["\n".join(texts), texts], g.project.rules)
    rows = zip(blamed.lines, masked, strict=True)
    runs = [(writer, list(run)) for writer, run in groupby(rows, lambda row: (row[0].session, row[0].turn))]
    turns = {(turn.session, turn.turn): turn for turn in blamed.turns}
    return render_template("lines.html", path=path, runs=runs, turns=turns)


@pages.get("/copies")
def read_copies() -> str:
    rows = sorted(rollback.backups.listing(g.project), key=lambda row: (-row.time, row.id))
    return render_template("copies.html", groups=[[*group] for _, group in groupby(rows, lambda row: row.id)])
