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
    """Tell whether one log begins with another, whatever numbers their placeholders have."""
    pairs = zip(longer.events.lines(), shorter.events.lines(), strict=False)
    is_same = all(
        one == other or _NUMBER.sub(rb"\1", one) == _NUMBER.sub(rb"\1", other) for one, other in pairs
    )
    return is_same and longer.header == shorter.header and len(longer.events) >= len(shorter.events)


def _was_cut(export: Export, base: Export | None) -> bool:
    """Tell whether an export lacks something because its author took that out."""
    events = export.conversation.events
    lengths = {log.id: len(log.events) for log in export.logs}
    is_marked = dig(export.head, "dshGit", "cutByHand")
    is_miscounted = dig(export.head, "stats", "events") not in (None, len(events))
    has_shrunk = base and any(len(log.events) > lengths.get(log.id, 0) for log in base.logs)
    if is_marked or is_miscounted or has_shrunk:
        return True
    return export.title != host.conversation.title(events)


def _extends(longer: Export, shorter: Export, base: Export | None) -> bool:
    logs = {log.id: log for log in longer.logs}
    is_prefix = all(log.id in logs and _starts_with(logs[log.id], log) for log in shorter.logs)
    return is_prefix and not _was_cut(shorter, base) and not _lacks_what_it_could_hold(shorter, longer)


def _lacks_what_it_could_hold(shorter: Export, longer: Export) -> bool:
    """Tell whether it lacks a subagent's event from before it was saved, or an image that it names.

    No mark tells that one of those was taken out.
    """
    lengths = {log.id: len(log.events) for log in shorter.logs}
    saved_at = shorter.head.get("savedAt") or 0
    for log in longer.subagents:
        lacking = islice(log.events, lengths.get(log.id, 0), None)
        if any(event["time"] < saved_at for event in lacking):
            return True
    absent_images = longer.attachments.keys() - shorter.attachments.keys()
    return any(_mentions(shorter, name.encode()) for name in absent_images)


def _mentions(export: Export, name: bytes) -> bool:
    return any(name in line for log in export.logs for line in log.events.lines())


def longer_version(base: Path, ours: Path, theirs: Path) -> Path | None:
    """Return the version that has all of the other, and nothing that was removed from it."""
    earlier = StoredExport.in_file(base).read() if base.stat().st_size else None
    our_file = StoredExport.in_file(ours)
    their_file = StoredExport.in_file(theirs)
    if our_file.is_sealed != their_file.is_sealed:
        return None
    our_export = our_file.read()
    their_export = their_file.read()
    if _extends(our_export, their_export, earlier):
        return ours
    if _extends(their_export, our_export, earlier):
        return theirs
    return None
