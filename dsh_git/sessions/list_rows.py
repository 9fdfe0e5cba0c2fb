"""The rows of the two lists: this repository's sessions, and the project's exports."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from dsh_git.errors import DshGitError
from dsh_git.exports import Summary
from dsh_git.messages import Reason
from dsh_git.sessions.catalog import Catalog
from dsh_git.sessions.session import Session
from dsh_git.sessions.stored_exports import StoredExport
from dsh_git.sessions.threads import ThreadPosition
from dsh_git.store import records

View = Literal["active", "archived", "trash"]
SaveState = Literal["no", "yes", "outdated", "retracted"]
VIEWS: tuple[View, ...] = ("active", "archived", "trash")
_SHORTEST_ID_PART = 6  # A shorter word would be found in ids by chance.


@dataclass(frozen=True)
class SessionRow:
    """One of this repository's sessions, as a list shows it."""

    id: str
    title: str
    view: View
    modified: float
    size: int = 0
    events: int = 0
    subagents: int = 0
    preset: str = ""
    live: bool = False
    tracked: bool = False
    saved: SaveState = "no"
    turns: int = 0
    continues: str = ""
    continued_by: list[str] = field(default_factory=list)
    has_split: bool = False
    is_untouched_copy: bool = False
    is_private: bool = False
    problem: Reason | None = None
    rewound_from: str = ""
    is_pushed: bool = False


def session_rows(catalog: Catalog) -> list[SessionRow]:
    """Return a row for each of this repository's sessions, newest first, and then for each in the trash."""
    archived = catalog.project.home.sidebar.archived()
    rows = [_stored_row(session, is_archived=session.id in archived) for session in catalog.own.values()]
    for removal in catalog.removals.values():
        session = catalog.session(removal.session)
        if removal.logs == "in_trash" and not session.is_own:
            rows.append(_trash_row(session, removal))
    return rows


def _trash_row(session: Session, removal: records.Removal) -> SessionRow:
    return SessionRow(
        id=session.id,
        title=removal.title,
        view="trash",
        modified=removal.time,
        saved=_save_state(session, events=0),
        tracked=session.is_tracked,
    )


def _save_state(session: Session, events: int) -> SaveState:
    """Tell how its last save stands to its log, which now has so many `events`."""
    if session.is_retracted:
        return "retracted"
    if not session.export or not session.export.summary:
        return "no"
    summary = session.export.summary
    is_outdated = _length_when_saved(session, summary) < events or _may_subagent_have_grown(session)
    return "outdated" if is_outdated else "yes"


def _length_when_saved(session: Session, summary: Summary) -> int:
    """Return the length of its log at the last save. An export that was cut by hand is shorter."""
    with suppress(DshGitError):  # The export is never the longer, so this errs towards "outdated".
        note = session.project.store.save_note(session.id).read()
        ref = session.catalog.session_refs.get(session.ref_key)
        last_save = ref.local if ref else None
        last_export = last_save.export if last_save else None
        if note and last_export and last_export.blob == note.blob:
            return max(summary.events, note.lengths.get(session.id, 0))
    return summary.events


def _may_subagent_have_grown(session: Session) -> bool:
    """Tell whether a subagent's log is longer than at the last save, or the note of that cannot be read."""
    if not session.subagents:
        return False
    try:
        note = session.project.store.save_note(session.id).read()
    except DshGitError:
        return True  # "Saved" could lead a person to purge it. A save names the damaged file.
    if not note or not note.lengths:
        return False
    outlines = session.catalog.log_titles
    return any(outlines[log.id].events > note.lengths.get(log.id, 0) for log in session.subagents)


def _stored_row(session: Session, *, is_archived: bool) -> SessionRow:
    conversation = session.conversation
    outline = session.log_summary
    link = session.link
    assert conversation and outline
    return SessionRow(
        id=session.id,
        title=outline.title,
        view="archived" if is_archived else "active",
        modified=conversation.modified,
        size=sum(log.size for log in session.logs),
        events=outline.events,
        subagents=len(session.subagents),
        preset=str(conversation.header.get("agentPreset", "")),
        live=conversation.is_locked(),
        tracked=session.is_tracked,
        saved=_save_state(session, outline.events),
        turns=outline.turns,
        continues=link.continues,
        continued_by=link.continued_by,
        has_split=link.has_split,
        is_untouched_copy=session.is_untouched_copy,
        is_private=session.is_private,
        problem=outline.problem and outline.problem.at(conversation.path),
        rewound_from=session.rewound_from,
        is_pushed=_is_pushed(session),
    )


def _is_pushed(session: Session) -> bool:
    """Tell whether the remote has its last save."""
    ref = session.catalog.session_refs.get(session.ref_key)
    if not (ref and ref.remote and ref.remote.export):
        return False
    return not ref.is_waiting(session.project.repo)


@dataclass(frozen=True)
class ExportRow:
    """One of the project's exports, as a list shows it."""

    id: str
    file: str
    title: str
    saved_at: int
    saved_by: str
    events: int
    turns: int
    preset: str
    size: int
    stored_in: Literal["file", "ref"]
    sealed: bool
    new: bool
    continues: str
    continued_by: list[str]
    has_split: bool
    problem: Reason | None
    retracted: bool
    is_pushed: bool


def is_named_by(row: SessionRow | ExportRow, words: str) -> bool:
    """Tell whether each word is in its title or its author's name, or is a telling part of its id."""
    author = row.saved_by if isinstance(row, ExportRow) else ""
    text = f"{row.title} {author}".casefold()
    bare_id = row.id.casefold().removeprefix("session-")

    def is_part_of_id(word: str) -> bool:
        is_telling = len(word) >= _SHORTEST_ID_PART and word != "session-"
        return is_telling and word.removeprefix("session-") in bare_id

    return all(word in text or is_part_of_id(word) for word in words.casefold().split())


def export_rows(catalog: Catalog) -> list[ExportRow]:
    return [_export_row(catalog, stored) for stored in catalog.exports]


def _export_row(catalog: Catalog, stored: StoredExport) -> ExportRow:
    caption = catalog.caption(stored)
    summary = stored.summary or Summary.of({"format": None})  # An unreadable export gets a blank one.
    if stored.is_sealed:
        summary = catalog.summaries.get(stored.id, summary)
    link = catalog.links.get(stored.id, ThreadPosition())
    return ExportRow(
        id=stored.id,
        file=caption.file,
        title=caption.title,
        saved_at=summary.saved_at,
        saved_by=summary.saved_by,
        events=summary.events,
        turns=summary.turns,
        preset=summary.preset,
        size=stored.size,
        stored_in="file" if stored.path else "ref",
        sealed=stored.is_sealed,
        new=is_new(catalog, stored),
        continues=link.continues,
        continued_by=link.continued_by,
        has_split=link.has_split,
        problem=stored.problem,
        retracted=bool(stored.id) and catalog.session(stored.id).is_retracted,
        is_pushed=bool(stored.id) and _is_pushed(catalog.session(stored.id)),
    )


def is_new(catalog: Catalog, stored: StoredExport) -> bool:
    """Tell whether it is the newest of its line of work, and this machine lacks it or has less of it."""
    summary = stored.summary
    if summary is None or catalog.links.get(summary.id, ThreadPosition()).is_superseded:
        return False
    if catalog.session(summary.id).is_retracted:
        return False
    seen = catalog.project.home.events_seen(summary.id)
    if seen is not None and seen >= summary.events:
        return False
    return summary.id not in catalog.host_logs  # The author's own session is never new.


@dataclass(frozen=True)
class ThreadRow:
    """One session of a thread, as a list shows it.

    `depth` counts the handoffs since the thread began. One that `is_here` is in this machine's DSH.
    """

    id: str
    title: str
    author: str
    turns: int
    depth: int
    is_here: bool
    is_saved: bool
    has_split: bool


def thread_rows(session: Session) -> list[ThreadRow]:
    """Return the whole thread that a session belongs to, each before those that continue it."""
    catalog = session.catalog
    ids = (*reversed(catalog.summaries), *reversed(catalog.own))
    known = {session_id: catalog.session(session_id) for session_id in ids}
    successors: dict[str, list[Session]] = {}
    for member in known.values():
        successors.setdefault(_predecessor_id(member), []).append(member)

    first = _first_of_thread(session, known)
    rows = []
    waiting = [(first, 0)]
    while waiting:
        member, depth = waiting.pop()
        rows.append(_thread_row(member, depth))
        for successor in reversed(successors.pop(member.id, [])):
            if successor.id != first.id:
                waiting.append((successor, depth + 1))
    return rows


def _predecessor_id(session: Session) -> str:
    """Return the id of the session that it was rewound from, or else of the one that it continues."""
    return session.rewound_from or session.link.continues


def _first_of_thread(session: Session, known: dict[str, Session]) -> Session:
    """Return the earliest known session that this one comes from. Exports may name each other in a circle."""
    passed = {session.id}
    while True:
        earlier = known.get(_predecessor_id(session))
        if earlier is None or earlier.id in passed:
            return session
        passed.add(earlier.id)
        session = earlier


def _thread_row(session: Session, depth: int) -> ThreadRow:
    saved = session.catalog.summaries.get(session.id)
    own = session.log_summary
    latest = own or saved
    return ThreadRow(
        id=session.id,
        title=session.title,
        author=saved.saved_by if saved else "",
        turns=latest.turns if latest else 0,
        depth=depth,
        is_here=own is not None,
        is_saved=saved is not None,
        has_split=session.link.has_split,
    )
