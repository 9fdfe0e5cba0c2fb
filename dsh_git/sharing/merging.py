"""Merging two versions of an export, where one only extends the other."""

import re
from pathlib import Path

from dsh_git import host
from dsh_git.eventlog import Log
from dsh_git.exports import Export
from dsh_git.jsontext import dig
from dsh_git.sessions import StoredExport

_NUMBER = re.compile(rb"(\[REDACTED:[a-z-]+):\d+\]")


def _starts_with(longer: Log, shorter: Log) -> bool:
    pairs = zip(longer.events.lines(), shorter.events.lines(), strict=False)
    is_same = all(
        one == other or _NUMBER.sub(rb"\1", one) == _NUMBER.sub(rb"\1", other) for one, other in pairs
    )
    return is_same and longer.header == shorter.header and len(longer.events) >= len(shorter.events)


def _was_cut(export: Export, base: Export | None) -> bool:
    """Whether it lacks something because its author took that out."""
    events, lengths = export.conversation.events, {log.id: len(log.events) for log in export.logs}
    is_marked = dig(export.head, "dshGit", "cutByHand") or dig(export.head, "stats", "events") not in (
        None,
        len(events),
    )
    has_shrunk = base and any(len(log.events) > lengths.get(log.id, 0) for log in base.logs)
    return bool(is_marked or has_shrunk or export.title != host.conversation.title(events))


def _extends(longer: Export, shorter: Export, base: Export | None) -> bool:
    own, logs = {log.id: log for log in shorter.logs}, {log.id: log for log in longer.logs}
    saved_at = shorter.head.get("savedAt") or 0
    lacks_earlier_subagent = any(
        log.header["createdAt"] < saved_at for log in longer.logs if log.id not in own
    )
    is_prefix = all(log.id in logs and _starts_with(logs[log.id], log) for log in shorter.logs)
    return is_prefix and not lacks_earlier_subagent and not _was_cut(shorter, base)


def longer_version(base: Path, ours: Path, theirs: Path) -> Path | None:
    """The version that has all of the other, and nothing that was removed from it."""
    earlier = StoredExport.in_file(base).read() if base.stat().st_size else None
    first, second = (StoredExport.in_file(path) for path in (ours, theirs))
    if first.is_sealed != second.is_sealed:
        return None
    one, other = first.read(), second.read()
    return ours if _extends(one, other, earlier) else theirs if _extends(other, one, earlier) else None
