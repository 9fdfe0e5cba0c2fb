"""Reading and validating an export in any JSON spelling, without building the whole document."""

import base64
import re
from collections.abc import Sequence
from functools import partial
from itertools import chain, repeat
from typing import IO

from dsh_git import jsontext, limits, progress
from dsh_git.compression import zstd
from dsh_git.errors import InvalidDataError
from dsh_git.eventlog import EventBatch, EventLog, Log
from dsh_git.exports import document
from dsh_git.exports.cursor import Cursor, Run
from dsh_git.exports.document import Export, Summary
from dsh_git.exports.envelope import Envelope
from dsh_git.host import formats, images
from dsh_git.jsontext import Json, Object, dig
from dsh_git.messages import Reason

_BODY = ("events", "children", "attachments", "ciphertext")


def _start(stream: IO[bytes]) -> Cursor:
    """Return a cursor before the document's opening brace, or say what the file has instead."""
    cursor = Cursor(stream)
    if not cursor.peek():
        raise InvalidDataError("file-empty")
    if cursor.starts_with("version https:"):
        raise InvalidDataError("lfs-pointer")
    if cursor.peek() != "{":
        raise cursor.unexpected(Reason("json-expects-object"))
    return cursor


def _require_format(name: Json) -> None:
    if name in (document.FORMAT, document.SEALED_FORMAT):
        return
    if isinstance(name, str) and re.fullmatch(r"dsh-[a-z-]{1,20}/v\d{1,3}", name):
        raise formats.UnknownFormatError("newer-export-format", format=name)
    raise InvalidDataError("not-an-export", format=document.FORMAT)


def read_summary(stream: IO[bytes]) -> Summary:
    """Read an export's head. It stops at the events, unless another key order has put the head after them."""
    cursor = _start(stream)
    fields: Object = {}
    for key in cursor.members():
        if key not in _BODY:
            fields[key] = cursor.value()[0]
        elif _is_whole_head(fields):
            break
        elif cursor.peek() == "[":
            count = sum(1 for _ in cursor.elements() if cursor.value())
            if key == "events":
                fields["eventCount"] = count
        else:
            cursor.value()
    _require_format(fields.get("format"))
    summary = Summary.of(fields)
    if not summary.id:
        raise InvalidDataError("header-missing")
    return summary


def _is_whole_head(fields: Object) -> bool:
    return {"format", "eventCount"} <= fields.keys() and ("title" in fields or "recipients" in fields)


def read(stream: IO[bytes], earlier: Sequence[Sequence[EventBatch]] = ()) -> Export | Envelope:
    """Read and validate a whole export, or the envelope of a sealed one.

    `earlier` has the batches of each log of another version. Those that recur are not parsed again.
    """
    known = chain(earlier, repeat(()))
    of_conversation = next(known)
    cursor = _start(stream)
    fields: Object = {}
    for key in cursor.members():
        if key == "events":
            fields[key] = _events(cursor, of_conversation)
        elif key == "children":
            fields[key] = [_child(cursor, next(known)) for _ in cursor.elements()]
        elif key in _BODY:
            fields[key] = [cursor.value()[0] for _ in cursor.elements()]
        else:
            fields[key] = cursor.value()[0]
        if key == "format":
            _require_format(fields[key])
        elif key == "session":  # An unknown format explains the odd events that follow.
            formats.check_header(fields[key])
    if cursor.peek():
        raise cursor.unexpected(Reason("json-trailing-text"))
    _require_format(fields.get("format"))
    return Envelope.of(fields) if fields["format"] == document.SEALED_FORMAT else _export(fields)


def _take_known(cursor: Cursor, known: Sequence[EventBatch], events: EventLog) -> None:
    """Take the leading batches that the file spells just as we would, one event to a line."""
    for batch in known:
        lines = zstd.decompress(batch.data)
        line = cursor.line
        if len(lines) > limits.EVENT_BYTES // 2:
            return  # A long text would make the cursor read past its limit for one event.
        if not cursor.skip_if_next(lines.replace(b"\n", b",\n").decode()):
            return
        events.add_batch(batch)
        events.file_lines.extend(range(line, line + len(batch.types)))


def _events(cursor: Cursor, known: Sequence[EventBatch]) -> EventLog:
    events = EventLog()
    for run in cursor.events(partial(_take_known, cursor, known, events)):
        if not formats.are_plain_events(run.values, len(events)):
            _check_each(run, len(events))
        texts = _each_on_one_line(run)
        events.extend([event["type"] for event in run.values], texts)
        events.file_lines.extend(run.lines)
        if len(events) % 20_000 < len(texts):
            progress.report("reading-events", count=f"{len(events):,}")
    return events


def _each_on_one_line(run: Run) -> list[bytes]:
    """Return the events' texts. One that the file spreads over several lines is spelled anew."""
    joined = b"".join(run.texts)
    if b"\n" not in joined and b"\r" not in joined:
        return run.texts
    return [
        jsontext.dump(event) if b"\n" in text or b"\r" in text else text
        for event, text in zip(run.values, run.texts, strict=True)
    ]


def _check_each(run: Run, first: int) -> None:
    """Check events one by one, to say which is wrong. `first` is the seq that the first must have."""
    for seq, (event, line) in enumerate(zip(run.values, run.lines, strict=True), start=first):
        try:
            formats.check_event(event, seq)
        except InvalidDataError as error:
            raise error.at_line(line) from None


def _child(cursor: Cursor, known: Sequence[EventBatch]) -> Log:
    fields: Object = {
        key: _events(cursor, known) if key == "events" else cursor.value()[0] for key in cursor.members()
    }
    if fields.keys() != {"session", "events"}:
        raise cursor.error("subagent-malformed")
    formats.check_header(fields["session"])
    return Log(fields["session"], fields["events"])


def _export(fields: Object) -> Export:
    header = fields.pop("session", None)
    formats.check_header(header)
    if not (events := fields.pop("events", None)):
        raise InvalidDataError("no-events")
    if fields.get("eventCount", len(events)) != len(events):
        raise InvalidDataError("event-count-mismatch", count=len(events))
    if not isinstance(fields.get("title") or "", str):
        raise InvalidDataError("title-not-text")
    if "dshGit" in fields and dig(fields, "dshGit", "version") != document.DETAILS_VERSION:
        raise formats.UnknownFormatError("newer-export-details")
    logs = [Log(header, events), *fields.pop("children", ())]
    _check_lineage(logs)
    attachments = dict(map(_attachment, fields.pop("attachments", ())))
    return Export(fields, logs, attachments)


def _check_lineage(logs: list[Log]) -> None:
    """Refuse a subagent that comes twice, or before its parent."""
    seen = {logs[0].id}
    for child in logs[1:]:
        if child.id in seen or child.header.get("parentSession") not in seen:
            raise InvalidDataError("subagent-out-of-order")
        seen.add(child.id)


def _attachment(item: Json) -> tuple[str, bytes]:
    try:
        data = base64.b64decode(item["data"], validate=True)
        if item.keys() == {"id", "data"} and images.is_genuine(item["id"], data):
            return item["id"], data
    except (ValueError, KeyError, TypeError):
        pass
    raise InvalidDataError("attachment-invalid")
