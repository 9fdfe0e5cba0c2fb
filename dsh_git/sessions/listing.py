"""The rows of the two lists: this repository's sessions, and the project's exports."""

from dataclasses import dataclass, field
from typing import Literal

from dsh_git.exports import Summary
from dsh_git.messages import Reason
from dsh_git.sessions.catalog import Catalog, Session
from dsh_git.sessions.stored_exports import StoredExport
from dsh_git.sessions.threads import Link

View = Literal["active", "archived", "trash"]
SaveState = Literal["no", "yes", "outdated"]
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
    problem: Reason | None = None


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
    if not session.export or not session.export.summary:
        return "no"
    return "yes" if session.export.summary.events >= events else "outdated"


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
        problem=outline.problem and outline.problem.at(conversation.path),
    )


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


def export_rows(catalog: Catalog) -> list[ExportRow]:
    return [_export_row(catalog, stored) for stored in catalog.exports]


def _export_row(catalog: Catalog, stored: StoredExport) -> ExportRow:
    caption, summary = catalog.caption(stored), stored.summary or Summary.of({"format": None})
    summary, link = (
        catalog.summaries.get(stored.id, summary) if stored.is_sealed else summary,
        catalog.links.get(stored.id, Link()),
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
    )


def is_new(catalog: Catalog, stored: StoredExport) -> bool:
    """Whether it is the newest of its line of work, and this machine lacks it or has less of it."""
    project, summary = catalog.project, stored.summary
    if summary is None or catalog.links.get(summary.id, Link()).is_superseded:
        return False
    seen = project.home.events_seen(summary.id)
    if seen is not None and seen >= summary.events:
        return False
    return summary.id not in catalog.host_logs  # The author's own session is never new.
