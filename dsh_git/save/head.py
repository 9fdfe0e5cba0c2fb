"""The fields of an export that come before its events."""

import hashlib
import os
import re
import time
from collections import Counter
from pathlib import Path

from dsh_git import exports, git, host, jsontext
from dsh_git.eventlog import Log
from dsh_git.exports import Export
from dsh_git.jsontext import Object, dig
from dsh_git.redaction import placeholders
from dsh_git.save import originals
from dsh_git.save.last_save import LastSave
from dsh_git.save.options import SaveOptions
from dsh_git.save.record import Record
from dsh_git.sessions import Session

_PLACEHOLDER = re.compile(placeholders.PATTERN.encode())


def directory_of(session: Session) -> str:
    """Return where the session ran, relative to its worktree."""
    cwd = session.logs[0].cwd
    worktree = session.project.worktree_holding(cwd)
    return Path(cwd).resolve().relative_to(worktree).as_posix() if worktree else "."


def build(export: Export, session: Session, last: LastSave, options: SaveOptions) -> Object:
    """Return the head, without the counts and the record that only the finished events can give."""
    events = export.conversation.events
    if options.adds_events:
        author = git.identity(session.project.repo).name
        saver = options.saver or os.environ.get("DSH_SESSION_ID") or author
        details = _provenance(session) | {"author": author}
    else:
        assert last.version is not None
        saver = last.version.export.head.get("savedBy", "")
        details = dict(last.version.export.head.get("dshGit", {}))
        details.pop("record", None)
        details.pop("cutByHand", None)
        cut = last.version.length_when_saved(last.version.export.conversation) - len(events)
        if cut:
            details["cutByHand"] = cut
    earlier = last.version.stored.saved_at if last.version else 0
    return {
        "format": exports.FORMAT,
        "savedAt": max(int(time.time() * 1000), earlier + 1),  # It tells a copy of this save from any other.
        "savedBy": saver,
        "title": host.conversation.title(events),
        "stats": host.conversation.statistics(events),
        "eventCount": len(events),
        "dshGit": {"version": exports.DETAILS_VERSION, **details},
    }


def _provenance(session: Session) -> Object:
    """Return where the session ran, at which commit, and which export it continues."""
    repo = session.project.repo
    worktree = session.project.worktree_holding(session.logs[0].cwd)
    is_in_another_worktree = worktree and worktree != repo.root and worktree.is_dir()
    checkout = git.find(worktree) if worktree and is_in_another_worktree else None
    origin = originals.loaded_from(session)
    details: Object = {
        "baseCommit": (checkout or repo).commit_id("HEAD"),
        "directory": directory_of(session),
        "continues": origin.session if origin and origin.session else None,
    }
    if origin and origin.session and origin.turns is not None:
        details["inheritedTurns"] = origin.turns
    return details


def _placeholders_in(logs: list[Log]) -> Counter[tuple[bytes, bytes]]:
    blocks = (block for log in logs for block in log.events.blocks() if b"[REDACTED:" in block)
    return Counter(found for block in blocks for found in _PLACEHOLDER.findall(block))


def add_counts(export: Export, sources: list[Log], left_out: dict[str, int]) -> None:
    """Say how much was redacted and left out. A placeholder that the log only quotes does not count."""
    details = export.head["dshGit"]
    own = _placeholders_in(export.logs) - _placeholders_in(sources)
    details["redactions"] = dict(sorted(Counter(kind.decode() for kind, _ in own).items()))
    earlier = details.get("leftOut") if isinstance(details.get("leftOut"), dict) else {}
    counts = {kind: count for kind, count in (earlier | left_out).items() if type(count) is int and count > 0}
    details["leftOut"] = dict(sorted(counts.items()))


def digest(export: Export, record: Record) -> str:
    """Digest what an export shares and what its record keeps, but not when or by whom it was saved."""
    kept = {key: value for key, value in record.fields().items() if key != "originals"}
    about = [export.title, dig(export.head, "dshGit", "continues"), kept, sorted(export.attachments)]
    hashed = hashlib.sha256(jsontext.dump(about))
    for log in export.logs:
        hashed.update(jsontext.dump(log.header))
        hashed.update(log.events.digest(len(log.events)).encode())
    return hashed.hexdigest()
