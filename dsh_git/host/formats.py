"""What the host accepts as a header and as an event, in log formats 0, 2, 3 and 4."""

from collections.abc import Iterator
from itertools import chain
from operator import itemgetter

from dsh_git.errors import InvalidDataError
from dsh_git.jsontext import Json, Object

FORMATS = (0, 2, 3, 4)
FIRST_RELEASE = {0: "0.1.1", 2: "0.1.3", 3: "0.1.5", 4: "0.2.0"}

_EVENT_KEYS = frozenset(("type", "seq", "time", "data", "surfaceOp", "sourceEventSeqs", "ignorable"))
_PACKED = {"text-chunks": "text-delta", "reasoning-chunks": "reasoning-delta"}
_PACKED_CALL = "tool-call-chunks"
_LARGEST_INTEGER = 2**53 - 1
_LAST_MILLISECOND = 253_402_214_400_000  # The year 9999, where date libraries stop.


class UnknownFormatError(InvalidDataError):
    """Well-formed data from a DSH, or a dsh-git, that this release does not know."""


def is_count(value: Json) -> bool:
    return type(value) is int and 0 <= value <= _LARGEST_INTEGER


def is_time(value: Json) -> bool:
    return is_count(value) and value < _LAST_MILLISECOND


def require_known(version: Json) -> None:
    if not is_count(version):
        raise InvalidDataError("header-without-version")
    if version not in FORMATS:
        code = "newer-log-format" if version > FORMATS[-1] else "older-log-format"
        raise UnknownFormatError(code, format=version)


def check_header(header: Json) -> None:
    if not isinstance(header, dict):
        raise InvalidDataError("header-missing")
    require_known(header.get("version"))
    if not isinstance(header.get("id"), str) or not header["id"]:
        raise InvalidDataError("header-without-id")
    if not is_time(header.get("createdAt")):
        raise InvalidDataError("header-without-time")
    for key in ("cwd", "parentSession", "origin", "agentPreset"):
        if not isinstance(header.get(key, ""), str):
            raise InvalidDataError("header-field-not-text", key=key)
    for key in ("delegationDepth", "seedLength"):
        if not is_count(header.get(key, 0)):
            raise InvalidDataError("header-field-not-count", key=key)


def check_event(event: Json, seq: int) -> None:
    if type(event) is not dict or type(event.get("type")) is not str:
        raise InvalidDataError("event-without-type", seq=seq)
    found = event.get("seq")
    if type(found) is not int:
        raise InvalidDataError("event-without-seq", seq=seq)
    if found != seq:
        raise InvalidDataError("gap-in-seq", seq=seq, found=found)
    if type(event.get("time")) is not int or "data" not in event:
        raise InvalidDataError("event-incomplete", seq=seq)
    if len(event) > 4 and not _EVENT_KEYS.issuperset(event):
        raise InvalidDataError("event-with-unknown-key", seq=seq)


def are_plain_events(events: list[Json], first: int) -> bool:
    """Tell whether `check_event` would pass each. It is several times quicker, and does not say why not."""
    try:
        kinds, seqs, times, _ = zip(*map(itemgetter("type", "seq", "time", "data"), events), strict=True)
    except (KeyError, TypeError):
        return False
    has_types = {*map(type, kinds)} == {str} and {*map(type, seqs + times)} == {int}
    return (
        has_types
        and seqs == tuple(range(first, first + len(events)))
        and _EVENT_KEYS.issuperset(chain(*events))
    )


def has_ranges(row: Object) -> bool:
    """Tell whether a stored row abbreviates the seqs of its sources as ranges."""
    return "sourceEventSeqs" in row and list in map(type, row["sourceEventSeqs"])


def logical_events(row: Object) -> Iterator[Object]:
    """Yield the events that a stored row stands for. It is yielded itself if it needs no expanding."""
    if "seq0" in row and (row["type"] in _PACKED or row["type"] == _PACKED_CALL):
        yield from _unpack(row)
    elif has_ranges(row):
        yield {**row, "sourceEventSeqs": _expand(row["sourceEventSeqs"], row["seq"])}
    else:
        yield row


def _unpack(row: Object) -> Iterator[Object]:
    """Yield an event for each of the pieces of a reply that format 0 packs into one row."""
    data = row["data"]
    time = row["time0"]
    is_call = row["type"] == _PACKED_CALL
    pieces = data["args" if is_call else "texts"]
    for offset, (piece, gap) in enumerate(zip(pieces, [0, *data["dt"]], strict=True)):
        time += gap
        if is_call:
            call = {key: data[key] for key in ("id", "name") if key in data}
            chunk = {"type": "tool-call-delta", "index": data["index"], **call, "argumentsDelta": piece}
        else:
            chunk = {"type": _PACKED[row["type"]], "index": data["index"], "text": piece}
        body = {"turn": data["turn"], "step": data["step"], "chunk": chunk}
        yield {"type": "assistant/chunk", "seq": row["seq0"] + offset, "time": time, "data": body}


def _expand(items: list[Json], own_seq: int) -> list[int]:
    """Spell out a list of seqs and ranges of seqs, all of which must come before the event's own."""
    seqs: list[int] = []
    for item in items:
        first, last = item if isinstance(item, list) else (item, item)
        if not 0 <= first <= last < own_seq or len(seqs) + last - first >= own_seq:
            raise InvalidDataError("event-refers-ahead", seq=own_seq)
        seqs.extend(range(first, last + 1))
    return seqs


def own_source(version: int) -> Object:
    """Return the source of a message of ours. The wrong spelling corrupts a log, or stops its migration."""
    return {"kind": "plugin:dsh-git"} if version >= 4 else {"kind": "plugin", "plugin": "dsh-git"}


def inert(event: Object) -> Object:
    """Return an event that does nothing, to stand in for one that must go: other events refer to its seq.

    An empty inbox splice is valid anywhere in every format. An unknown type marked `ignorable`
    would stop a later migration of the log.
    """
    data = {"target": "next-turn", "start": 0, "inserted": []}
    return {"type": "agent/inbox/spliced", "seq": event["seq"], "time": event["time"], "data": data}
