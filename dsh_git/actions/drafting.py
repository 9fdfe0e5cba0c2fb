"""Making a session's export in memory: exactly what a save would let leave the machine."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from dsh_git.actions.project import Project
from dsh_git.actions.sessions import Family
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.exports import document, scrubbing
from dsh_git.exports.document import Export
from dsh_git.exports.scrubbing import Scrubbed
from dsh_git.git import repository, writing
from dsh_git.host import conversation, images, logs, streams
from dsh_git.session import EventLog, Session


@dataclass
class Draft:
    export: Export
    scrubbed: Scrubbed
    notices: list[str] = field(default_factory=list)


def draft(
    project: Project, family: Family, *, attachments: bool, edited: Export | None = None, saver: str = ""
) -> Draft:
    """`edited` is an earlier export that the author has changed by hand. What they removed stays removed."""
    notices: list[str] = []
    originals = _read_family(family, notices)
    sessions = _with_edits(originals, edited) if edited else originals
    export = Export({}, sessions)

    def keep_image(name: str) -> bool:
        if attachments and (data := images.read(project.home, name)):
            export.attachments[name] = data
        return name in export.attachments

    left_out = {
        "images": len({name for session in sessions for name in images.omit(session, keep_image)}),
        "providerData": sum(streams.drop_bulky_opaque_data(session.events) for session in sessions),
        "subagents": len(family) - len(sessions),
    }
    events = sessions[0].events
    title = conversation.title(events)
    export.head = {
        "format": document.FORMAT,
        "savedAt": int(time.time() * 1000),
        "savedBy": saver or os.environ.get("DSH_SESSION_ID") or writing.identity(project.repo).name,
        "title": edited.title if edited and title == conversation.title(edited.family[0].events) else title,
        "stats": conversation.statistics(events),
        "eventCount": len(events),
        "dshGit": {"version": document.DETAILS_VERSION, **_provenance(project, family), "leftOut": left_out},
    }
    scrubbed = scrubbing.scrub(export, project.rules, originals=originals if edited else ())
    if edited:
        earlier = edited.head["dshGit"]
        export.head["dshGit"] |= {
            name: earlier[name] for name in ("redactions", "leftOut") if name in earlier
        }
    scrubbing.record(export, scrubbed)
    return Draft(export, scrubbed, notices)


def _read_family(family: Family, notices: list[str]) -> list[Session]:
    sessions = [logs.read(family[0].log)]
    if not sessions[0].events:
        raise InvalidDataError(f"{family[0].log}: the session has no events yet")
    for member in family[1:]:
        try:
            if any(session.id == member.parent for session in sessions):
                sessions.append(logs.read(member.log))
        except DshGitError as error:
            notices.append(f"left out a subagent: {error.message}")
    return sessions


def _with_edits(originals: list[Session], edited: Export) -> list[Session]:
    earlier = {session.id: session for session in edited.family}
    sessions: list[Session] = []
    for original in originals:
        kept = earlier.get(original.id)
        was_removed = not kept and original.header["createdAt"] < (edited.head.get("savedAt") or 0)
        if was_removed or (sessions and all(one.id != original.header["parentSession"] for one in sessions)):
            continue
        events = EventLog(kept.events if kept else ())
        for event in original.events:
            if event["seq"] >= len(events):
                events.append(event)
        sessions.append(Session(dict(kept.header if kept else original.header), events))
    return sessions


def _provenance(project: Project, family: Family) -> dict[str, str | None]:
    worktree = project.worktree_holding(family[0].cwd)
    directory = Path(family[0].cwd).resolve().relative_to(worktree).as_posix() if worktree else "."
    checkout = (
        repository.find(worktree)
        if worktree and worktree != project.repo.root and worktree.is_dir()
        else None
    )
    origin = family[0].origin()
    return {
        "baseCommit": (checkout or project.repo).commit_id("HEAD"),
        "directory": directory,
        "continues": origin["session"] if origin else None,
    }
