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
# A scan never calls a stretch clean that has one of these, so such events get stretches of their own.
_NEVER_CLEAN = (b"[REDACTED:", b'"title"')


def _replies_in(batch: EventBatch) -> list[tuple[int, bytes]]:
    """Return each whole reply or lone event, as its number of events and its lines."""
    lines = zstd.decompress(batch.data).split(b"\n")
    return [
        (len(part), b"\n".join([*lines[part.start : part.stop], b""])) for part in whole_replies(batch.types)
    ]


def _name_of(batch: EventBatch) -> str:
    """Return what a scan calls a batch among its clean stretches."""
    return CleanStretches(_STAMP).digest(batch.data)


def _digest(reply: bytes) -> bytes:
    return hashlib.sha256(reply).digest()[:16]


def _is_never_clean(lines: bytes) -> bool:
    return any(mark in lines for mark in _NEVER_CLEAN)


class VersionScanner:
    """A scanner that finds what `scrub` finds, and skips the replies in which it has found nothing before.

    The scan itself reads them again once it seeks other values than it did then.
    """

    def __init__(self) -> None:
        self._rules: Rules | None = None
        self._sought = ""
        self._clean_stretches: set[str] = set()
        self._clean_replies: set[bytes] = set()
        # Most checks have one file, so replies are indexed only once there is another.
        self._clean_batches_to_index: list[EventBatch] = []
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
        while self._clean_batches_to_index:
            replies = _replies_in(self._clean_batches_to_index.pop())
            self._clean_replies.update(_digest(lines) for _, lines in replies)
        batches = self._divide([log.events for log in export.logs])
        known = CleanStretches(rules=_STAMP, sought=self._sought, stretches=frozenset(self._clean_stretches))
        scrubbed = scrub(export, rules, settle=False, known_clean=known)
        if scrubbed.clean_stretches.sought != self._sought:
            self._sought = scrubbed.clean_stretches.sought
            self._forget()
        new = scrubbed.clean_stretches.stretches - self._clean_stretches
        self._clean_batches_to_index = [batch for batch in batches if _name_of(batch) in new]
        self._clean_stretches |= new
        return scrubbed

    def _forget(self) -> None:
        self._clean_stretches.clear()
        self._clean_replies.clear()
        self._clean_batches_to_index.clear()

    def _divide(self, logs: list[EventLog]) -> list[EventBatch]:
        """Give what is known to be clean batches of its own. Returns all the batches."""
        earlier = self._divided
        self._divided = {}
        found = []
        for events in logs:
            own = []
            for batch in events.batches():
                name = _name_of(batch)
                if name in self._clean_stretches:
                    self._divided[name] = [batch]
                else:
                    self._divided[name] = earlier.get(name) or self._parts_of(batch)
                own += self._divided[name]
            events.rebatch(own)
            found += own
        return found

    def _parts_of(self, batch: EventBatch) -> list[EventBatch]:
        """Divide a batch into runs of replies that are known to be clean, never can be, or are new."""
        if not self._clean_replies and not _is_never_clean(zstd.decompress(batch.data)):
            return [batch]

        def batch_kind(reply: tuple[int, bytes]) -> tuple[bool, bool]:
            return _digest(reply[1]) in self._clean_replies, _is_never_clean(reply[1])

        parts = []
        start = 0
        for (is_clean, _), run in groupby(_replies_in(batch), batch_kind):
            counts, lines = zip(*run, strict=True)
            parts.append(EventBatch(batch.types[start : start + sum(counts)], frame(b"".join(lines))))
            start += sum(counts)
            if is_clean:
                self._clean_stretches.add(_name_of(parts[-1]))
        return parts
