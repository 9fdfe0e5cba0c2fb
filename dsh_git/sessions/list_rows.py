"""The rows of the two lists: this repository's sessions, and the project's exports."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from dsh_git.errors import DshGitError
from dsh_git.exports import Summary
from dsh_git.messages import Reason
from dsh_git.sessions.catalog import Catalog, Session
from dsh_git.sessions.stored_exports import StoredExport
from dsh_git.sessions.threads import ThreadPosition

View = Literal["active", "archived", "trash"]
SaveState = Literal["no", "yes", "outdated", "retracted"]
VIEWS: tuple[View, ...] = ("active", "archived", "trash")


@dataclass(frozen=True)
class SessionRow:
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
    archived = catalog.project.home.sidebar.archived()
    rows = [_stored_row(session, is_archived=session.id in archived) for session in catalog.own.values()]
    for removal in catalog.removals.values():
        if removal.logs == "in_trash" and not (session := catalog.session(removal.session)).is_own:
            saved = _save_state(session, 0)
            rows.append(
                SessionRow(
                    session.id, removal.title, "trash", removal.time, tracked=session.is_tracked, saved=saved
                )
            )
    return rows


def _save_state(session: Session, events: int) -> SaveState:
    if session.is_retracted:
        return "retracted"
    if not session.export or not session.export.summary:
        return "no"
    summary = session.export.summary
    is_outdated = _length_when_saved(session, summary) < events or _has_subagent_grown(session)
    return "outdated" if is_outdated else "yes"


def _length_when_saved(session: Session, summary: Summary) -> int:
    """Return the length of its log at the last save. An export that was cut by hand is shorter."""
    with suppress(DshGitError):
        note = session.project.store.save_note(session.id).read()
        tip = session.catalog.session_refs.get(session.ref_key)
        if note and tip and tip.local and tip.local.export and tip.local.export.blob == note.blob:
            return max(summary.events, note.lengths.get(session.id, 0))
    return summary.events


def _has_subagent_grown(session: Session) -> bool:
    with suppress(DshGitError):
        last = session.project.store.save_note(session.id).read() if session.subagents else None
        if last and last.lengths:
            outlines = session.catalog.log_titles
            return any(outlines[log.id].events > last.lengths.get(log.id, 0) for log in session.subagents)
    return False


def _stored_row(session: Session, *, is_archived: bool) -> SessionRow:
    conversation, outline, link = session.conversation, session.log_summary, session.link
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
    return bool(ref and ref.remote and ref.remote.export and not ref.is_waiting(session.project.repo))


@dataclass(frozen=True)
class ExportRow:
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
    """Whether each word is in its title or its author's name, or is a telling part of its id."""
    text = f"{row.title} {row.saved_by if isinstance(row, ExportRow) else ''}".casefold()
    own_part = row.id.casefold().removeprefix("session-")
    return all(
        word in text or (len(word) >= 6 and word.removeprefix("session-") in own_part and word != "session-")
        for word in words.casefold().split()
    )


def export_rows(catalog: Catalog) -> list[ExportRow]:
    return [_export_row(catalog, stored) for stored in catalog.exports]


def _export_row(catalog: Catalog, stored: StoredExport) -> ExportRow:
    caption, summary = catalog.caption(stored), stored.summary or Summary.of({"format": None})
    summary, link = (
        catalog.summaries.get(stored.id, summary) if stored.is_sealed else summary,
        catalog.links.get(stored.id, ThreadPosition()),
    )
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
    """Whether it is the newest of its line of work, and this machine lacks it or has less of it."""
    project, summary = catalog.project, stored.summary
    if summary is None or catalog.links.get(summary.id, ThreadPosition()).is_superseded:
        return False
    if catalog.session(summary.id).is_retracted:
        return False
    seen = project.home.events_seen(summary.id)
    if seen is not None and seen >= summary.events:
        return False
    return summary.id not in catalog.host_logs  # The author's own session is never new.


@dataclass(frozen=True)
class ThreadRow:
    """`depth` counts the handoffs since the thread began. One that `is_here` is in this machine's DSH."""

    id: str
    title: str
    author: str
    turns: int
    depth: int
    is_here: bool
    is_saved: bool
    has_split: bool


def thread_rows(session: Session) -> list[ThreadRow]:
    """The whole thread that a session belongs to, each before those that continue it."""
    catalog, later = session.catalog, dict[str, list[Session]]()
    known = {name: catalog.session(name) for name in (*reversed(catalog.summaries), *reversed(catalog.own))}
    for member in known.values():
        later.setdefault(member.rewound_from or member.link.continues, []).append(member)
    first, passed = session, {session.id}
    while (earlier := known.get(first.rewound_from or first.link.continues)) and earlier.id not in passed:
        first = earlier
        passed.add(first.id)
    rows, waiting = [], [(first, 0)]
    while waiting:
        member, depth = waiting.pop()
        rows.append(_thread_row(member, depth))
        waiting += [
            (other, depth + 1) for other in reversed(later.pop(member.id, [])) if other.id != first.id
        ]
    return rows


def _thread_row(session: Session, depth: int) -> ThreadRow:
    saved, own = session.catalog.summaries.get(session.id), session.log_summary
    return ThreadRow(
        id=session.id,
        title=session.title,
        author=saved.saved_by if saved else "",
        turns=own.turns if own else saved.turns if saved else 0,
        depth=depth,
        is_here=own is not None,
        is_saved=saved is not None,
        has_split=session.link.has_split,
    )
