"""Reading and encoding one log file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from dsh_git import jsontext, limits
from dsh_git.compression import frame, zstd
from dsh_git.errors import InvalidDataError
from dsh_git.eventlog import EventLog, Log
from dsh_git.host import formats
from dsh_git.jsontext import Object
from dsh_git.messages import Reason

_READ_BYTES = 8 * limits.KIB  # The end of each frame copies what is left of them.
_ROWS_AT_ONCE = 64
_EVIDENCE_EVENTS = 10


def _blocks(path: Path) -> Iterator[bytes]:
    """Yield a file's contents a block at a time, decompressed if its name says so."""
    with open(path, "rb") as file:
        if path.suffix != ".zstd":
            yield from iter(lambda: file.read(_READ_BYTES), b"")
            return
        decoder = zstd.ZstdDecompressor()
        while True:
            data = b""
            if decoder.eof:
                data = decoder.unused_data
                decoder = zstd.ZstdDecompressor()
            if decoder.needs_input and not data:
                data = file.read(_READ_BYTES)
                if not data:
                    return  # A torn last frame is normal: the host may be writing it now.
            try:
                yield decoder.decompress(data, limits.MIB)
            except zstd.ZstdError:
                # A crash can leave zeros where the last frame was to go.
                if data and not (data + file.read(limits.EVENT_BYTES)).strip(b"\0"):
                    return
                raise InvalidDataError("log-compression-damaged") from None


def is_cut_short(path: Path) -> bool:
    """Tell whether a file ends in the middle of a frame or of a line."""
    is_compressed = path.suffix == ".zstd"
    try:
        with zstd.open(path) if is_compressed else open(path, "rb") as file:
            last = b"\n"
            while block := file.read(limits.MIB):
                last = block
    except (EOFError, zstd.ZstdError):
        return True
    return not last.endswith(b"\n")


def lines(path: Path) -> Iterator[bytes]:
    """Yield a file's complete lines. The split is on the newline byte, as text may hold other separators."""
    pending: list[bytes] = []
    pending_bytes = 0
    total = 0
    for block in _blocks(path):
        total += len(block)
        if total > limits.LOG_BYTES:
            raise InvalidDataError("log-too-large", limit=limits.describe(limits.LOG_BYTES))
        *complete, rest = block.split(b"\n")
        if complete:
            complete[0] = b"".join([*pending, complete[0]])
            pending = []
            pending_bytes = 0
            yield from complete
        pending.append(rest)
        pending_bytes += len(rest)
        if pending_bytes > limits.EVENT_BYTES:
            raise InvalidDataError("log-event-too-large", limit=limits.describe(limits.EVENT_BYTES))


def _header(line: bytes | None) -> Object:
    try:
        header: Object = jsontext.parse(line or b"")
    except ValueError:
        raise InvalidDataError("log-without-header") from None
    if not isinstance(header, dict) or header.pop("type", None) != "session":
        raise InvalidDataError("log-without-header")
    return header


def read_header(path: Path) -> Object:
    """Return the header as it stands, unchecked, so that a log of an unknown format can still be placed."""
    return _header(next(lines(path), None))


def read(path: Path, *, of_any_format: bool = False) -> Log:
    """Read and check a whole log. Its format must be one that we know, unless it may be `of_any_format`."""
    try:
        rows = lines(path)
        header = _header(next(rows, None))
        if not of_any_format:
            formats.check_header(header)
        events = EventLog()
        line_number = 2
        while batch := [*islice(rows, _ROWS_AT_ONCE)]:
            if not _add_plain_rows(events, batch):
                for offset, line in enumerate(batch):
                    _add_row(events, line, line_number + offset)
            line_number += len(batch)
    except InvalidDataError as error:
        raise error.within(path) from None
    return Log(header, events)


def _add_plain_rows(events: EventLog, lines: list[bytes]) -> bool:
    """Add these rows the quick way, and tell whether that worked. It does not if one is damaged or packed."""
    rows = jsontext.parse_each_quickly(lines)
    with suppress(TypeError):
        if rows and formats.are_plain_events(rows, len(events)) and not any(map(formats.has_ranges, rows)):
            events.extend([row["type"] for row in rows], [*map(bytes.strip, lines)])
            return True
    return False


def _add_row(events: EventLog, line: bytes, number: int) -> None:
    """Check one row, and add the events that it stands for. `number` is its line's, for an error."""
    try:
        row = jsontext.parse(line)
        is_packed = "seq0" in row
        if not is_packed:
            formats.check_event(row, len(events))
        for event in formats.logical_events(row):
            if event is row and not is_packed:
                events.append_line(row["type"], line.strip())
            else:
                formats.check_event(event, len(events))
                events.append(event)
    except jsontext.StrictJsonError as error:
        raise InvalidDataError(error.reason).at_line(number) from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InvalidDataError("log-line-damaged", line=number) from None


def encode(log: Log, *, compressed: bool) -> Iterator[bytes]:
    header = jsontext.dump({"type": "session", **log.header}) + b"\n"
    if compressed:
        yield frame(header)  # The host stops listing sessions if the first frame holds anything else.
        yield from log.events.frames()
    else:
        yield header
        yield from log.events.blocks()


@dataclass(frozen=True)
class LogOutline:
    """A log's raw title and length. `evidence` has the events that could reveal a secret in the title."""

    title: str
    events: int
    turns: int
    evidence: list[Object]
    problem: Reason | None


def outline(path: Path) -> LogOutline:
    """Read only what a list of sessions needs. Of a damaged log, that is what stands before the damage."""
    title = ""
    last = b""
    turns = 0
    count = 0
    evidence: list[Object] = []
    problem = None
    try:
        for last in islice(lines(path), 1, None):
            if b'"turn/start"' in last[:30]:
                turns += 1
            if b'"session/title"' in last:
                event = jsontext.parse(last)
                if event["type"] == "session/title":
                    title = str(event["data"]["title"])
                    continue
            if b'"user/message"' in last and len(evidence) < _EVIDENCE_EVENTS:
                evidence.append(jsontext.parse(last))
        if last:
            last_events = list(formats.logical_events(jsontext.parse(last)))
            count = last_events[-1]["seq"] + 1
    except InvalidDataError as error:
        problem = error.reason
    except (ValueError, KeyError, TypeError, AttributeError, IndexError):
        problem = Reason("log-event-damaged")
    evidence += _mentions_of(title, path)
    return LogOutline(title=title, events=count, turns=turns, evidence=evidence, problem=problem)


def _mentions_of(title: str, path: Path) -> Iterator[Object]:
    """Yield some events that have a title's unusual words, and may tell that one is a secret."""
    words = [word.encode() for word in re.findall(r"[!#-\[\]-~]{6,}", title) if not word.isalpha()]
    if not words:
        return
    with suppress(InvalidDataError, ValueError):  # The outline names the damage.
        mentions = (line for line in lines(path) if any(word in line for word in words))
        yield from map(jsontext.parse, islice(mentions, 5 * _EVIDENCE_EVENTS))
