"""Reading and validating an export in any JSON spelling, without building the whole document."""

import base64
import re
from typing import IO

from dsh_git import jsontext, progress
from dsh_git.errors import InvalidDataError
from dsh_git.eventlog import EventLog, Log
from dsh_git.exports import document
from dsh_git.exports.cursor import Cursor
from dsh_git.exports.document import Export, Summary
from dsh_git.exports.envelope import Envelope
from dsh_git.host import formats, images
from dsh_git.jsontext import Json, Object, dig
from dsh_git.messages import Reason

_BODY = ("events", "children", "attachments", "ciphertext")
_LINE_FEED, _RETURN = b"\n\r"


def _start(stream: IO[bytes]) -> Cursor:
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
    """Stops at the events, unless another key order has put the head after them."""
    cursor = _start(stream)
    fields: Object = {}
    for key in cursor.members():
        if key not in _BODY:
            fields[key] = cursor.value()[0]
        elif {"format", "eventCount"} <= fields.keys() and fields.keys() & {"title", "recipients"}:
            break
        elif cursor.peek() == "[":
            count = sum(1 for _ in cursor.elements() if cursor.value())
            fields |= {"eventCount": count} if key == "events" else {}
        else:
            cursor.value()
    _require_format(fields.get("format"))
    if not (summary := Summary.of(fields)).id:
        raise InvalidDataError("header-missing")
    return summary


def read(stream: IO[bytes]) -> Export | Envelope:
    cursor = _start(stream)
    fields: Object = {}
    for key in cursor.members():
        if key == "events":
            fields[key] = _events(cursor)
        elif key == "children":
            fields[key] = [_child(cursor) for _ in cursor.elements()]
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


def _events(cursor: Cursor) -> EventLog:
    events = EventLog()
    for seq, (event, text, line) in enumerate(cursor.events()):
        events.file_lines.append(line)
        try:
            formats.check_event(event, seq)
        except InvalidDataError as error:
            raise error.at_line(line) from None
        is_one_line = _LINE_FEED not in text and _RETURN not in text
        events.append_line(event["type"], text if is_one_line else jsontext.dump(event))
        if seq % 20_000 == 19_999:
            progress.report("reading-events", count=f"{seq + 1:,}")
    return events


def _child(cursor: Cursor) -> Log:
    fields: Object = {
        key: _events(cursor) if key == "events" else cursor.value()[0] for key in cursor.members()
    }
    if fields.keys() != {"session", "events"}:
        raise cursor.error("subagent-malformed")
    formats.check_header(fields["session"])
    return Log(fields["session"], fields["events"])


def _export(fields: Object) -> Export:
    formats.check_header(header := fields.pop("session", None))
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
