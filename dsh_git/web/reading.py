"""The pages that only show: home, a transcript, and a session's changes."""

from collections import Counter
from contextlib import suppress

from flask import Blueprint, g, render_template, request

from dsh_git.actions import (
    catalog,
    changes,
    journals,
    opening,
    patches,
    rollback,
    sessions,
    transcript,
    trash,
)
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError
from dsh_git.rollback.selection import Selection

pages = Blueprint("reading", __name__)
_ROWS = 100


def _number(name: str) -> int:
    return min(max(0, request.args.get(name, 0, type=int)), 1_000_000)


@pages.get("/")
def home() -> str:
    project: Project = g.project
    view, words = request.args.get("view", "active"), request.args.get("q", "").casefold().split()
    every_session = sessions.rows(project)

    def matches(*texts: str) -> bool:
        return all(word in " ".join(texts).casefold() for word in words)

    found = [row for row in every_session if matches(row.id, row.title, row.preset)]
    return render_template(
        "home.html",
        view=view if view in sessions.VIEWS else "active",
        counts=Counter(row.view for row in found),
        sessions=[row for row in found if row.view == view],
        exports=[
            row for row in catalog.listing(project) if matches(row.id, row.title, row.file, row.saved_by)
        ],
        others=sorted({*journals.tracked_sessions(project)} - {row.id for row in every_session}),
        shown=max(_ROWS, _number("rows")),
    )


@pages.get("/transcript")
def read_transcript() -> str:
    project: Project = g.project
    is_preview = "session" in request.args
    query = request.args.get("session") or request.args["export"]
    paged = (transcript.of_session if is_preview else transcript.of_export)(project, query)
    thread = min(_number("thread"), len(paged.threads) - 1)
    page, is_raw = _number("page"), "raw" in request.args
    raw, has_more = paged.raw_page(page) if is_raw else ("", page + 1 < len(paged.threads[thread]))
    messages = [] if is_raw else paged.threads[thread][min(page, len(paged.threads[thread]) - 1)]
    found, diffs = None, {}
    with suppress(DshGitError):  # A transcript is worth reading without its journal.
        found = journals.private(project, paged.about.id) or journals.shared(project, paged.about.id)
        if found and not thread:
            turns = {message.turn for message in messages if message.role == "user"}
            diffs = {turn: patches.diff(found, Selection(turns=(turn,)), project.rules) for turn in turns}
    return render_template(
        "transcript.html",
        about=paged.about,
        source={"session" if is_preview else "export": query},
        page_counts=[len(pages) for pages in paged.threads],
        has_journal=found is not None,
        thread=thread,
        page=page,
        raw=raw,
        has_more=has_more,
        messages=messages,
        diffs=diffs,
    )


@pages.get("/changes")
def read_changes() -> str:
    project: Project = g.project
    found = journals.find(project, request.args["session"])
    timeline: dict[str, set[int]] = {}
    for row in changes.journal_rows(found, Selection()):
        if row.type not in ("process", "environment", "dependency"):
            timeline.setdefault(row.name, set()).add(row.turn)
    return render_template(
        "changes.html",
        effect=changes.effect(found),
        title=journals.title_of(project, found.session),
        is_stored=project.store.find(found.session) is not None,
        timeline=timeline,
        turns=sorted({entry.turn for entry in found.history.entries}),
        removal=trash.removal_of(project, found.session),
        recovery=rollback.recovery(found.project, found.session),
        applications=opening.applications(),
    )
