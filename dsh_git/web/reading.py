"""The pages that only show: home, a transcript, and a session's changes."""

from collections import Counter
from contextlib import suppress

from flask import Blueprint, g, render_template, request

from dsh_git import journal, review, rollback, sessions, sharing
from dsh_git.errors import DshGitError
from dsh_git.journal import Selection
from dsh_git.sessions import Catalog, Scope

pages = Blueprint("reading", __name__)
_ROWS = 100


def _number(name: str) -> int:
    return min(max(0, request.args.get(name, 0, type=int)), 1_000_000)


@pages.get("/")
def home() -> str:
    catalog: Catalog = g.catalog
    view, words = request.args.get("view", "active"), request.args.get("q", "").casefold().split()
    every_session = sessions.session_rows(catalog)

    def matches(*texts: str) -> bool:
        return all(word in " ".join(texts).casefold() for word in words)

    found = [row for row in every_session if matches(row.id, row.title, row.preset)]
    return render_template(
        "home.html",
        view=view if view in sessions.VIEWS else "active",
        counts=Counter(row.view for row in found),
        sessions=[row for row in found if row.view == view],
        exports=[
            row for row in sessions.export_rows(catalog) if matches(row.id, row.title, row.file, row.saved_by)
        ],
        others=sorted({*catalog.tracked_ids} - {row.id for row in every_session}),
        shown=max(_ROWS, _number("rows")),
    )


@pages.get("/transcript")
def read_transcript() -> str:
    is_preview = "session" in request.args
    name = request.args.get("session") or request.args["export"]
    session = sessions.resolve(g.catalog, name, Scope.STORED if is_preview else Scope.EXPORTED)
    paged = (review.pages.of_next_save if is_preview else review.pages.of_export)(session)
    thread = min(_number("thread"), len(paged.logs) - 1)
    page, is_raw = _number("page"), "raw" in request.args
    raw, has_more = paged.raw_page(page) if is_raw else ("", page + 1 < len(paged.logs[thread]))
    messages = [] if is_raw else paged.logs[thread][min(page, len(paged.logs[thread]) - 1)]
    history, diffs = None, {}
    with suppress(DshGitError):  # A transcript is worth reading without its journal.
        if (history := journal.find_history(session)) and not thread:
            turns = {message.turn for message in messages if message.role == "user"}
            diffs = {turn: journal.diff(history, Selection(turns=(turn,)), g.project.rules) for turn in turns}
    return render_template(
        "transcript.html",
        about=paged.overview,
        extent=sharing.extent(paged.export),
        source={"session" if is_preview else "export": name},
        page_counts=[len(log) for log in paged.logs],
        has_journal=history is not None,
        thread=thread,
        page=page,
        raw=raw,
        has_more=has_more,
        messages=messages,
        diffs=diffs,
    )


@pages.get("/changes")
def read_changes() -> str:
    history = journal.history_of(sessions.resolve(g.catalog, request.args["session"]))
    session = g.catalog.session(history.session)
    timeline: dict[str, set[int]] = {}
    for row in journal.change_rows(
        entry for entry in history.entries if entry.resource.IS_IN_FILES and not entry.is_set_aside
    ):
        timeline.setdefault(row.name, set()).add(row.turn)
    return render_template(
        "changes.html",
        effect=journal.effect(history, rollback.undone(history)),
        title=session.title,
        is_stored=bool(session.logs),
        timeline=timeline,
        turns=sorted({entry.turn for entry in history.entries}),
        removal=session.removal,
        recovery=rollback.recovery(history.project, session.id),
        applications=review.opening.applications(),
    )
