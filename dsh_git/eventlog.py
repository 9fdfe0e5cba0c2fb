"""A log in memory: its header and its events."""

import hashlib
import json
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, compress, islice
from sys import intern
from typing import NamedTuple

from dsh_git import jsontext
from dsh_git.compression import frame, zstd
from dsh_git.jsontext import Object
from dsh_git.limits import KIB

BATCH_BYTES = 256 * KIB
_MOST_KEPT_SELECTED = BATCH_BYTES // 16
# Format 0 spreads a reply over many events, from its first piece to one of these ends.
PIECE = "assistant/chunk"
REPLY_ENDS = frozenset(("assistant/message", "step/end", "turn/end"))


class EventBatch(NamedTuple):
    """Some events that follow each other: their types, and their lines as one zstd frame."""

    types: list[str]
    data: bytes


class _Held(NamedTuple):
    """A batch as a log holds it. `selected` keeps the lines of rare types, which a save asks for often."""

    seqs: range
    data: bytes
    selected: dict[frozenset[str], bytes]


def _held(seqs: range, lines: list[bytes]) -> _Held:
    """Return the batch that holds these lines. The last is empty, so that each ends in a newline."""
    return _Held(seqs, frame(b"\n".join(lines)), {})


def whole_replies(types: list[str]) -> Iterator[range]:
    """Yield the positions of each reply that is spread over several events, and of each other event."""
    start = 0
    for position, kind in enumerate(types):
        if kind in REPLY_ENDS or types[start] != PIECE:
            yield range(start, position + 1)
            start = position + 1
    if start < len(types):
        yield range(start, len(types))


class EventLog:
    """Events as JSON lines in compressed batches, so that a large session fits in little memory.

    No reply is divided between two batches, so each can be scanned by itself.
    """

    def __init__(self, events: Iterable[Object] = ()) -> None:
        self.types: list[str] = []
        self.file_lines = array("L")
        self._batches: list[_Held] = []
        self._pending: list[bytes] = []
        self._pending_bytes = 0
        self._is_in_reply = False
        for event in events:
            self.append(event)

    def __len__(self) -> int:
        return len(self.types)

    def append(self, event: Object) -> None:
        self.append_line(event["type"], jsontext.dump(event))

    def append_line(self, event_type: str, line: bytes) -> None:
        self.extend([event_type], [line])

    def extend(self, types: list[str], lines: list[bytes]) -> None:
        """Append events, given as their types and their JSON lines."""
        if self._is_in_reply and not self._pending:  # The log was read in the middle of this reply.
            unfinished = self._batches.pop().data
            self._pending = zstd.decompress(unfinished).split(b"\n")[:-1]
        is_in_reply = self._is_in_reply  # Locals, since the loop runs for every event.
        size = self._pending_bytes
        for kind, line in zip(map(intern, types), lines, strict=True):
            is_in_reply = (kind not in REPLY_ENDS) if is_in_reply else (kind == PIECE)
            self.types.append(kind)
            self._pending.append(line)
            size += len(line)
            if size > BATCH_BYTES and not is_in_reply:
                self._close_batch()
                size = 0
        self._is_in_reply = is_in_reply
        self._pending_bytes = size

    def _close_batch(self) -> None:
        if self._pending:
            seqs = range(len(self) - len(self._pending), len(self))
            self._batches.append(_held(seqs, [*self._pending, b""]))
            self._pending = []
            self._pending_bytes = 0

    def frames(self) -> list[bytes]:
        """Return the lines as zstd frames, each holding whole lines."""
        self._close_batch()
        return [held.data for held in self._batches]

    def batches(self) -> list[EventBatch]:
        self._close_batch()
        return [EventBatch(self.types[seqs.start : seqs.stop], data) for seqs, data, _ in self._batches]

    def add_batch(self, batch: EventBatch) -> None:
        """Append a batch. It must neither start nor end in the middle of a reply."""
        self._close_batch()
        self._batches.append(_Held(range(len(self), len(self) + len(batch.types)), batch.data, {}))
        self.types += batch.types

    def whole_batches(self) -> list[EventBatch]:
        """Return the batches, without a last one that ends in the middle of a reply."""
        return self.batches()[:-1] if self._is_in_reply else self.batches()

    def rebatch(self, batches: Iterable[EventBatch]) -> None:
        """Hold the same events in these batches. None may divide a reply."""
        self._batches = []
        start = 0
        for batch in batches:
            self._batches.append(_Held(range(start, start + len(batch.types)), batch.data, {}))
            start += len(batch.types)

    @property
    def size(self) -> int:
        """Return the size of all the lines, in bytes."""
        return sum(zstd.get_frame_info(data).decompressed_size or 0 for data in self.frames())

    def blocks(self) -> Iterator[bytes]:
        """Yield the lines, many at a time, each ending in a newline."""
        return map(zstd.decompress, self.frames())

    def digest(self, count: int) -> str:
        """Return the digest of the first `count` lines."""
        hashed = hashlib.sha256()
        for block, (seqs, _, _) in zip(self.blocks(), self._batches, strict=True):
            if seqs.stop <= count:
                hashed.update(block)
            elif seqs.start < count:
                hashed.update(b"\n".join([*block.split(b"\n")[: count - seqs.start], b""]))
        return hashed.hexdigest()

    def lines(self) -> Iterator[bytes]:
        for block in self.blocks():
            yield from block.split(b"\n")[:-1]

    def __iter__(self) -> Iterator[Object]:
        for block in self.blocks():
            yield from jsontext.parse_lines(block)

    def select(self, *types: str) -> Iterator[Object]:
        """Yield the events of these types, without parsing the rest."""
        self._close_batch()
        wanted = frozenset(types)
        for held in self._batches:
            yield from jsontext.parse_lines(self._lines_of_types(held, wanted))

    def _lines_of_types(self, held: _Held, types: frozenset[str]) -> bytes:
        if types in held.selected:
            return held.selected[types]
        is_wanted = [*map(types.__contains__, self.types[held.seqs.start : held.seqs.stop])]
        lines = zstd.decompress(held.data).split(b"\n") if any(is_wanted) else []
        found = b"\n".join(compress(lines, is_wanted))
        if len(found) <= _MOST_KEPT_SELECTED:
            held.selected[types] = found
        return found

    def narrowed(self, marker: bytes, *types: str) -> "EventLog":
        """Return a copy to read. Of a batch without `marker`, it has only the events of these types."""
        self._close_batch()
        copy = EventLog()
        for seqs, data, _ in self._batches:
            kinds = self.types[seqs.start : seqs.stop]
            block = zstd.decompress(data)
            lines = block.split(b"\n")[:-1]
            wanted = [True] * len(kinds) if marker in block else [*map(types.__contains__, kinds)]
            copy.extend([*compress(kinds, wanted)], [*compress(lines, wanted)])
        return copy

    def seqs_with(self, *marks: str) -> dict[int, int]:
        """Count these marks, which JSON spells as they are, in each event that has any."""
        self._close_batch()
        spelled = [mark.encode() for mark in marks]
        counts: dict[int, int] = {}
        for seqs, data, _ in self._batches:
            block = zstd.decompress(data)
            present = [mark for mark in spelled if mark in block]
            if not present:
                continue
            for seq, line in zip(seqs, block.split(b"\n"), strict=False):
                if count := sum(map(line.count, present)):
                    counts[seq] = count
        return counts

    def _indexes_with(self, seqs: Iterable[int]) -> list[int]:
        """Return the index of each batch that has one of these seqs."""
        self._close_batch()
        starts = [held.seqs.start for held in self._batches]
        return sorted({bisect_right(starts, seq) - 1 for seq in seqs if seq < len(self)})

    def batches_with(self, seqs: Iterable[int]) -> Iterator[list[Object]]:
        """Yield the events of each batch that has one of these seqs."""
        for index in self._indexes_with(seqs):
            yield jsontext.parse_lines(zstd.decompress(self._batches[index].data))

    def near(self, seqs: Iterable[int]) -> Iterator[Object]:
        """Yield these events and their neighbours, which include the rest of their replies."""
        return chain.from_iterable(self.batches_with(seqs))

    def first(self, count: int) -> "EventLog":
        """Return a copy with so many events at most. It shares the batches that it has whole."""
        self._close_batch()
        copy = EventLog()
        for seqs, data, selected in self._batches:
            if seqs.stop <= count:
                copy._batches.append(_Held(seqs, data, selected))
                copy.types += self.types[seqs.start : seqs.stop]
            elif seqs.start < count:
                lines = zstd.decompress(data).split(b"\n")
                copy.extend(self.types[seqs.start : count], lines[: count - seqs.start])
        return copy

    def after(self, count: int) -> "EventLog":
        """Return a copy to scan, without the batches that lie wholly among the first so many events."""
        self._close_batch()
        copy = EventLog()
        for seqs, data, _ in self._batches:
            if seqs.stop > count:
                copy._batches.append(_Held(range(len(copy), len(copy) + len(seqs)), data, {}))
                copy.types += self.types[seqs.start : seqs.stop]
        return copy

    def begin_with(self, other: "EventLog") -> None:
        """Put another log's events in the place of the first ones.

        Each batch still ends where it did, so a scan knows those that it has seen before.
        """
        self._close_batch()
        lines = other.lines()
        for index, (seqs, data, _) in enumerate(self._batches):
            if taken := list(islice(lines, len(seqs))):
                own = zstd.decompress(data).split(b"\n")
                if taken != own[: len(taken)]:
                    self._batches[index] = _held(seqs, taken + own[len(taken) :])
        count = min(len(self), len(other))
        self.types[:count] = other.types[:count]
        if len(other) > count:
            self.extend(other.types[count:], list(lines))

    def replace(self, events: dict[int, Object]) -> None:
        """Swap in new events by their seq."""
        for index in self._indexes_with(events):
            seqs, data, _ = self._batches[index]
            lines = zstd.decompress(data).split(b"\n")
            for seq in filter(events.__contains__, seqs):
                lines[seq - seqs.start] = jsontext.dump(events[seq])
                self.types[seq] = events[seq]["type"]
            self._batches[index] = _held(seqs, lines)

    def edit(self, marker: bytes, change: Callable[[Object], object]) -> None:
        """Let `change` alter, in place, each event whose line contains `marker`."""
        edited = {}
        for block in self.blocks():
            if marker not in block:
                continue
            for line in block.split(b"\n"):
                if marker in line:
                    event = json.loads(line)
                    change(event)
                    edited[event["seq"]] = event
        self.replace(edited)


@dataclass
class Log:
    """A conversation, or one of its subagents. `header` is the host's, without `type`."""

    header: Object
    events: EventLog

    @property
    def id(self) -> str:
        return str(self.header["id"])

    @property
    def format(self) -> int:
        return int(self.header["version"])

    def first(self, count: int) -> "Log":
        """Return a copy with so many events at most."""
        return Log(dict(self.header), self.events.first(count))

    def copy(self) -> "Log":
        return self.first(len(self.events))
