"""Making a session's redacted export in memory."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from dsh_git import exports, git, host, redaction
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.eventlog import EventLog, Log
from dsh_git.exports import Export, Scrubbed
from dsh_git.messages import Reason
from dsh_git.sessions import Session


@dataclass(frozen=True)
class Draft:
    export: Export
    scrubbed: Scrubbed
    notices: list[Reason]


def draft(session: Session, *, attachments: bool, edited: Export | None, saver: str) -> Draft:
    """`edited` is an earlier export that the author has changed by hand. What they removed stays removed."""
    project, notices = session.project, list[Reason]()
    originals = _read_logs(session, notices)
    export = Export({}, _with_edits(originals, edited) if edited else originals)

    def keep_image(name: str) -> bool:
        if attachments and (data := host.images.read(project.home.dsh_home, name)):
            export.attachments[name] = data
        return name in export.attachments

    provenance = _provenance(session)
    personal = host.instructions.withhold(
        export.logs, provenance["directory"] or ".", project.repo.tracked_paths()
    )
    if personal.names:
        notices.append(
            Reason(
                "instructions-withheld",
                names=str(redaction.mask(", ".join(sorted(personal.names)), project.rules)),
            )
        )
    # A secret that only they name may stand elsewhere too.
    unseen = Log({}, EventLog([{"type": "", "seq": 0, "data": personal.texts}]))
    left_out = {
        "instructions": len(personal.names),
        "images": len({name for log in export.logs for name in host.images.omit(log, keep_image)}),
        "providerData": sum(host.streams.drop_bulky_opaque_data(log.events) for log in export.logs),
        "subagents": len(session.logs) - len(export.logs),
    }
    events = export.conversation.events
    title = host.conversation.title(events)
    keeps_title = edited and title == host.conversation.title(edited.conversation.events)
    export.head = {
        "format": exports.FORMAT,
        "savedAt": int(time.time() * 1000),
        "savedBy": saver or os.environ.get("DSH_SESSION_ID") or git.identity(project.repo).name,
        "title": edited.title if edited and keeps_title else title,
        "stats": host.conversation.statistics(events),
        "eventCount": len(events),
        "dshGit": {"version": exports.DETAILS_VERSION, **provenance, "leftOut": left_out},
    }
    scrubbed = exports.scrub(export, project.rules, originals=[*(originals if edited else ()), unseen])
    if edited:
        earlier = edited.head["dshGit"]
        export.head["dshGit"] |= {
            name: earlier[name] for name in ("redactions", "leftOut") if name in earlier
        }
    exports.note_redactions(export, scrubbed)
    return Draft(export, scrubbed, notices)


def _read_logs(session: Session, notices: list[Reason]) -> list[Log]:
    conversation, *subagents = session.logs
    logs = [host.logs.read(conversation.path)]
    if not logs[0].events:
        raise InvalidDataError("session-empty").within(conversation.path)
    for subagent in subagents:
        try:
            if any(log.id == subagent.parent for log in logs):
                logs.append(host.logs.read(subagent.path))
        except DshGitError as error:
            notices.append(Reason("subagent-left-out", why=error.reason))
    return logs


def _with_edits(originals: list[Log], edited: Export) -> list[Log]:
    earlier = {log.id: log for log in edited.logs}
    logs: list[Log] = []
    for original in originals:
        kept = earlier.get(original.id)
        was_removed = not kept and original.header["createdAt"] < (edited.head.get("savedAt") or 0)
        if was_removed or (logs and all(log.id != original.header["parentSession"] for log in logs)):
            continue
        events = EventLog(kept.events if kept else ())
        for event in original.events:
            if event["seq"] >= len(events):
                events.append(event)
        logs.append(Log(dict(kept.header if kept else original.header), events))
    return logs


def _provenance(session: Session) -> dict[str, str | None]:
    repo, cwd = session.project.repo, session.logs[0].cwd
    worktree = session.project.worktree_holding(cwd)
    checkout = git.find(worktree) if worktree and worktree != repo.root and worktree.is_dir() else None
    return {
        "baseCommit": (checkout or repo).commit_id("HEAD"),
        "directory": Path(cwd).resolve().relative_to(worktree).as_posix() if worktree else ".",
        "continues": origin.session if (origin := session.origin) else None,
    }
