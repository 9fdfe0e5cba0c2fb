"""Scanning many versions of a session, with each distinct event read once."""

import hashlib
from dataclasses import replace
from itertools import groupby
from typing import IO

from dsh_git.compression import frame, zstd
from dsh_git.eventlog import EventBatch, EventLog, whole_replies
from dsh_git.exports import reader
from dsh_git.exports.document import Export
from dsh_git.exports.envelope import Envelope
from dsh_git.exports.export_scrub import Scrubbed, scrub
from dsh_git.exports.log_scan import CleanStretches
from dsh_git.redaction import Rules

_STAMP = "versions"  # One scanner has one set of rules, so any stamp does.
# A scan never calls a stretch quiet that has one of these, so such events get stretches of their own.
_NEVER_QUIET = (b"[REDACTED:", b'"title"')


def _replies_in(batch: EventBatch) -> list[tuple[int, bytes]]:
    """Return each whole reply or lone event, as its number of events and its lines."""
    lines = zstd.decompress(batch.data).split(b"\n")
    return [
        (len(part), b"\n".join([*lines[part.start : part.stop], b""])) for part in whole_replies(batch.types)
    ]


def _name_of(batch: EventBatch) -> str:
    """Return what a scan calls it among its quiet stretches."""
    return CleanStretches(_STAMP).digest(batch.data)


def _digest(reply: bytes) -> bytes:
    return hashlib.sha256(reply).digest()[:16]


def _is_never_quiet(lines: bytes) -> bool:
    return any(mark in lines for mark in _NEVER_QUIET)


class VersionScanner:
    """Finds what `scrub` finds in each export, and skips the replies in which it has found nothing before.

    The scan itself reads them again once it seeks other values than it did then.
    """

    def __init__(self) -> None:
        self._rules: Rules | None = None
        self._sought = ""
        self._quiet_stretches: set[str] = set()
        self._quiet_replies: set[bytes] = set()
        # Most checks have one file, so replies are indexed only once there is another.
        self._quiet_batches_to_index: list[EventBatch] = []
        self._divided: dict[str, list[EventBatch]] = {}
        self._last_read: list[list[EventBatch]] = []

    def read(self, stream: IO[bytes]) -> Export | Envelope:
        document = reader.read(stream, self._last_read)
        if isinstance(document, Export):
            self._last_read = [log.events.whole_batches() for log in document.logs]
        return document

    def scrub(self, export: Export, rules: Rules) -> Scrubbed:
        scanned_by = replace(rules, policy=replace(rules.policy, seal=False))
        if scanned_by != self._rules:
            self._rules = scanned_by
            self._forget()
        while self._quiet_batches_to_index:
            self._quiet_replies.update(
                _digest(lines) for _, lines in _replies_in(self._quiet_batches_to_index.pop())
            )
        batches = self._divide([log.events for log in export.logs])
        quiet = CleanStretches(_STAMP, self._sought, frozenset(self._quiet_stretches))
        scrubbed = scrub(export, rules, settle=False, quiet=quiet)
        if scrubbed.quiet.sought != self._sought:
            self._sought = scrubbed.quiet.sought
            self._forget()
        new = scrubbed.quiet.stretches - self._quiet_stretches
        self._quiet_batches_to_index = [batch for batch in batches if _name_of(batch) in new]
        self._quiet_stretches |= new
        return scrubbed

    def _forget(self) -> None:
        self._quiet_stretches.clear()
        self._quiet_replies.clear()
        self._quiet_batches_to_index.clear()

    def _divide(self, logs: list[EventLog]) -> list[EventBatch]:
        """Give what is known to be quiet batches of its own. Returns all the batches."""
        earlier = self._divided
        self._divided = {}
        found = []
        for events in logs:
            own = []
            for batch in events.batches():
                name = _name_of(batch)
                is_known = name in self._quiet_stretches
                self._divided[name] = [batch] if is_known else earlier.get(name) or self._parts_of(batch)
                own += self._divided[name]
            events.rebatch(own)
            found += own
        return found

    def _parts_of(self, batch: EventBatch) -> list[EventBatch]:
        if not self._quiet_replies and not _is_never_quiet(zstd.decompress(batch.data)):
            return [batch]

        def batch_kind(reply: tuple[int, bytes]) -> tuple[bool, bool]:
            return _digest(reply[1]) in self._quiet_replies, _is_never_quiet(reply[1])

        parts = []
        start = 0
        for (is_quiet, _), run in groupby(_replies_in(batch), batch_kind):
            counts, lines = zip(*run, strict=True)
            parts.append(EventBatch(batch.types[start : start + sum(counts)], frame(b"".join(lines))))
            start += sum(counts)
            if is_quiet:
                self._quiet_stretches.add(_name_of(parts[-1]))
        return parts
