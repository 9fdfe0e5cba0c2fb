"""One model of a conversation, whatever its log's format, and the reader that makes it.

| Format | A tool's result | A replaced range | A reply's pieces |
|---|---|---|---|
| 0 | A block in a user's message | start, end | Events of their own |
| 2 | The same | start, end | In the reply |
| 3 | The same | startSeq, endSeq | In the reply |
| 4 | A message of its own | startSeq, endSeq | In the reply |
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from dsh_git.eventlog import Log
from dsh_git.host import calls, streams
from dsh_git.jsontext import Json, Object, dig, objects

Role = Literal["system", "user", "context", "assistant", "result", "interrupted"]

_EVENTS = ("system/message", "developer/message", "user/message", "assistant/message", "tool/result")
_PIECES = ("assistant/attempt", "assistant/chunk")
_ROLES: dict[str, Role] = {
    "assistant": "assistant",
    "tool": "result",
    "system": "system",
    "developer": "system",
}


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Reasoning:
    text: str


@dataclass(frozen=True)
class CallPart:
    id: str
    tool: str
    arguments: str


@dataclass(frozen=True)
class Attachment:
    """An image, an uploaded file, or a kind of block that we do not know."""

    kind: str
    block: Object


Part = Text | Reasoning | CallPart | Attachment


@dataclass
class Item:
    """What one party said. A `context` is what the host or a plugin says in the user's place.

    A compaction's summary, or a shortened result, `replaces` the items from one seq to another in what the
    model sees. A result `answers` a call, and its `details` are what the host shows of it.
    """

    seq: int
    time: int
    turn: int
    role: Role
    parts: list[Part]
    source: Object = field(default_factory=dict)
    replaces: tuple[int, int] | None = None
    answers: str = ""
    failed: bool = False
    details: Json = None

    @property
    def text(self) -> str:
        shown = (part for part in self.parts if isinstance(part, Text | Attachment))
        return "\n".join(part.text if isinstance(part, Text) else f"[{part.kind}]" for part in shown)


def parts_of(content: Json) -> list[Part]:
    if isinstance(content, str):
        return [Text(content)]
    parts: list[Part] = []
    for block in objects(content):
        match block.get("type"):
            case "text":
                parts.append(Text(str(block.get("text", ""))))
            case "reasoning":
                parts.append(Reasoning(str(block.get("text", ""))))
            case "tool-call":
                call = CallPart(
                    id=str(block.get("id")),
                    tool=str(block.get("name")),
                    arguments=str(block.get("arguments", "{}")),
                )
                parts.append(call)
            case "tool-result":
                parts += parts_of(block.get("content"))
            case kind:
                parts.append(Attachment(str(kind), block))
    return parts


def number_of(turn_start: Object, previous: int) -> int:
    """Return the number of the turn that an event starts. If it states none, it follows the previous one."""
    number = dig(turn_start, "data", "turn")
    return number if type(number) is int else previous + 1


def turn_at(log: Log) -> Callable[[float], int]:
    """Return a function that tells which turn had last begun at a time, in milliseconds."""
    times: list[float] = []
    numbers: list[int] = []
    number = 0
    for start in log.events.select("turn/start"):
        number = number_of(start, number)
        numbers.append(number)
        # The times must stay in order, even if the clock was set back.
        times.append(max(start["time"], times[-1]) if times else start["time"])

    def last_begun(time: float) -> int:
        if not numbers:
            return 1
        return numbers[max(0, bisect_right(times, time) - 1)]

    return last_begun


def _replaced_range(event: Object) -> tuple[int, int] | None:
    for keys in (("startSeq", "endSeq"), ("start", "end")):
        start, end = (dig(event, "surfaceOp", key) for key in keys)
        if type(start) is int and type(end) is int:
            return start, end
    return None


def _item(event: Object, turn: int) -> Item:
    party = event["type"].partition("/")[0]
    message = event["data"] if party == "user" else dig(event, "data", "message")
    content = dig(message, "content")
    source = dig(message, "source")
    if not isinstance(source, dict):
        source = {}
    role = _ROLES.get(party)
    if role is None:
        role = "user" if source.get("kind", "user") == "user" else "context"
    item = Item(
        seq=event["seq"],
        time=event["time"],
        turn=turn,
        role=role,
        parts=parts_of(content),
        source=source,
        replaces=_replaced_range(event),
    )
    if role == "result":
        item.answers = calls.id_answered_by(event)
        item.details = dig(event, "data", "meta")
        item.failed = calls.is_failure(event)
    return item


def items(log: Log) -> Iterator[Item]:
    """Yield a log's items in order. A cut-off reply is `interrupted`, and the model never saw it again."""
    turn = 0
    calls_in_last_reply: set[str] = set()
    events = log.events.select("turn/start", "turn/end", "tool/call", *_EVENTS, *_PIECES)
    for group in streams.replies(events):
        for event in group:
            if event["type"] == "turn/start":
                turn = number_of(event, turn)
            elif event["type"] in _EVENTS:
                item = _item(event, turn)
                if item.role == "assistant":
                    calls_in_last_reply = {part.id for part in item.parts if isinstance(part, CallPart)}
                yield item
            elif event["type"] == "tool/call":
                call = calls.call_in(event)
                if call.id not in calls_in_last_reply:
                    # Other tools write logs in which no reply holds the call.
                    part = CallPart(call.id, call.tool, arguments=str(dig(event, "data", "arguments")))
                    yield Item(event["seq"], event["time"], turn, role="assistant", parts=[part])
        first = group[0]
        is_cut_off = first["type"] in _PIECES and group[-1]["type"] != "assistant/message"
        if is_cut_off:
            text = "\n".join("".join(block.pieces) for block in streams.blocks(group))
            if text:
                yield Item(first["seq"], first["time"], turn, role="interrupted", parts=[Text(text)])
