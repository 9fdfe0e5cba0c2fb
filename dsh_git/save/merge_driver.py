"""Merging two versions of an export, where one only extends the other."""

import re
from itertools import islice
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
    logs = {log.id: log for log in longer.logs}
    is_prefix = all(log.id in logs and _starts_with(logs[log.id], log) for log in shorter.logs)
    return is_prefix and not _was_cut(shorter, base) and not _lacks_what_it_could_hold(shorter, longer)


def _lacks_what_it_could_hold(shorter: Export, longer: Export) -> bool:
    """A subagent's event from before it was saved, or an image that it names. No mark tells of those."""
    lengths, saved_at = {log.id: len(log.events) for log in shorter.logs}, shorter.head.get("savedAt") or 0
    for log in longer.logs[1:]:
        if any(event["time"] < saved_at for event in islice(log.events, lengths.get(log.id, 0), None)):
            return True
    absent = [name.encode() for name in longer.attachments.keys() - shorter.attachments.keys()]
    return any(name in line for name in absent for log in shorter.logs for line in log.events.lines())


def longer_version(base: Path, ours: Path, theirs: Path) -> Path | None:
    """The version that has all of the other, and nothing that was removed from it."""
    earlier = StoredExport.in_file(base).read() if base.stat().st_size else None
    first, second = (StoredExport.in_file(path) for path in (ours, theirs))
    if first.is_sealed != second.is_sealed:
        return None
    one, other = first.read(), second.read()
    return ours if _extends(one, other, earlier) else theirs if _extends(other, one, earlier) else None
