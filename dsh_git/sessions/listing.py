"""The rows of the two lists: this repository's sessions, and the project's exports."""

from dataclasses import dataclass
from typing import Literal

from dsh_git.exports import Summary
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.sessions.catalog import Catalog, Session
from dsh_git.sessions.stored_exports import StoredExport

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
    conversation, outline = session.conversation, session.log_summary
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
    problem: Reason | None


def export_rows(catalog: Catalog) -> list[ExportRow]:
    return [_export_row(catalog, stored) for stored in catalog.exports]


def _export_row(catalog: Catalog, stored: StoredExport) -> ExportRow:
    caption, summary = catalog.caption(stored), stored.summary or Summary.of({"format": None})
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
        sealed=summary.sealed,
        new=stored.summary is not None and is_new(catalog.project, summary),
        problem=stored.problem,
    )


def is_new(project: Project, summary: Summary) -> bool:
    """Whether this machine lacks the session, or has less of it than the export."""
    seen = project.home.events_seen(summary.id)
    if seen is not None and seen >= summary.events:
        return False
    return project.host_logs.find(summary.id) is None  # The author's own session is never new.
