"""The pages that only show: home, a session's changes, and the copies that are kept."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from pathlib import Path

from flask import Blueprint, g, render_template, request

from dsh_git import journal, redaction, review, rollback, sessions, setup, trash
from dsh_git.errors import DshGitError, UsageError
from dsh_git.journal import Selection
from dsh_git.review import SearchHit
from dsh_git.review.session_search import Query
from dsh_git.sessions import Catalog
from dsh_git.web import asks, security, transcripts

pages = Blueprint("views", __name__)
_HITS = 50


def _most_hits() -> int:
    requested = request.args.get("most", 0, type=int)
    return min(max(_HITS, requested), security.BATCH)


def _query(words: str) -> Query:
    """Return the search for these words, narrowed down as the request asks."""
    since = 0.0
    # The browser's own field sends a date, or nothing. Windows converts none before 1970.
    with suppress(ValueError, OverflowError, OSError):
        since = datetime.fromisoformat(request.args.get("since", "")).timestamp()
    author = request.args.get("author", "").strip()
    file = request.args.get("file", "").strip().strip("/")
    return Query(words=[words], author=author, since=since, file=file, most=_most_hits())


def _search(query: Query) -> tuple[list[SearchHit], set[str]]:
    """Return the best hits, and every session that has one."""
    try:
        hits = review.session_search.search(g.project, query)
        matching = review.session_search.matching_sessions(g.project, query)
    except UsageError:  # Punctuation alone can still match a title.
        return [], set()
    return hits, matching


@pages.get("/")
def home() -> str:
    """Show this machine's sessions and the project's exports, or those that a search finds."""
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
    only_tracked = set(catalog.tracked_ids) - {row.id for row in own} - {work.session for work in waiting}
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
        others=sorted(only_tracked),
        installation=setup.installation(g.project) if "installation" in request.args else None,
    )


def _is_blank(row: sessions.SessionRow) -> bool:
    """Tell whether it is a new chat. DSH makes its log as soon as it is opened, and does not list it."""
    return row.view == "active" and not (row.turns or row.title or row.problem)


@pages.get("/changes")
def read_changes() -> str:
    """Show what a session has changed, by turn and by resource."""
    named = sessions.resolve(g.catalog, request.args["session"])
    try:
        standing = rollback.standing(named)
    except journal.UntrackedError as error:
        if not named.logs:
            raise
        return render_template("unchanged.html", session=named, why=error)
    session = g.catalog.session(standing.effect.session)
    prompts = {}
    with suppress(DshGitError):  # Changes are worth reading without their conversation.
        if session.logs or session.export:
            prompts = transcripts.read(session).outline.prompts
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
    """Show what a session has changed at one path."""
    session = sessions.resolve(g.catalog, request.args["session"])
    path = asks.unquoted(request.args["path"])
    history = journal.history_of(session).joined()
    patches = journal.diff(history, Selection(paths=(path,)), g.project.rules)
    is_tracked = path in g.project.repo.tracked_paths()
    return render_template("diff.html", session=session, path=path, patches=patches, is_tracked=is_tracked)


@pages.get("/lines")
def read_lines() -> str:
    """Show a file that Git tracks, with a link from each line to the turn that wrote it."""
    path = asks.unquoted(request.args["path"])
    if path not in g.project.repo.tracked_paths() or _leads_through_link(path):
        raise DshGitError("not-a-tracked-file", path=path)
    blamed = review.blame(g.catalog, path)
    texts = [line.text for line in blamed.lines]
    # The whole text is scanned too, since a secret may span lines.
    _whole, masked = redaction.mask(["\n".join(texts), texts], g.project.rules)
    rows = zip(blamed.lines, masked, strict=True)
    by_writer = groupby(rows, lambda row: (row[0].session, row[0].turn))
    runs = [(writer, list(run)) for writer, run in by_writer]
    turns = {(turn.session, turn.turn): turn for turn in blamed.turns}
    return render_template("lines.html", path=path, runs=runs, turns=turns, notices=g.catalog.passed_over)


def _leads_through_link(path: str) -> bool:
    """Tell whether a path in the worktree, or a folder on the way to it, is a link."""
    absolute: Path = g.project.repo.root / path
    return absolute.resolve() != absolute


@pages.get("/copies")
def read_copies() -> str:
    """Show the copies that are kept, in the groups in which they were made, newest first."""
    rows = sorted(rollback.backups.listing(g.project), key=lambda row: (-row.time, row.id))
    groups = [list(group) for _id, group in groupby(rows, lambda row: row.id)]
    return render_template("copies.html", groups=groups)
