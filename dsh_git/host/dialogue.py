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
            case "text" | "reasoning" as kind:
                parts.append((Text if kind == "text" else Reasoning)(str(block.get("text", ""))))
            case "tool-call":
                parts.append(
                    CallPart(str(block.get("id")), str(block.get("name")), str(block.get("arguments", "{}")))
                )
            case "tool-result":
                parts += parts_of(block.get("content"))
            case kind:
                parts.append(Attachment(str(kind), block))
    return parts


def number_of(turn_start: Object, previous: int) -> int:
    number = dig(turn_start, "data", "turn")
    return number if type(number) is int else previous + 1


def turn_at(log: Log) -> Callable[[float], int]:
    """A function that tells which turn had last begun at a time, in milliseconds."""
    times, numbers = list[float](), list[int]()
    for start in log.events.select("turn/start"):
        times.append(max([start["time"], *times[-1:]]))
        numbers.append(number_of(start, numbers[-1] if numbers else 0))
    return lambda time: numbers[max(0, bisect_right(times, time) - 1)] if numbers else 1


def _replaced_range(event: Object) -> tuple[int, int] | None:
    for keys in (("startSeq", "endSeq"), ("start", "end")):
        start, end = (dig(event, "surfaceOp", key) for key in keys)
        if type(start) is int and type(end) is int:
            return start, end
    return None


def _item(event: Object, turn: int) -> Item:
    kind = event["type"].partition("/")[0]
    message = event["data"] if kind == "user" else dig(event, "data", "message")
    source, content = next(iter(objects([dig(message, "source")])), {}), dig(message, "content")
    roles: dict[str, Role] = {
        "assistant": "assistant",
        "tool": "result",
        "system": "system",
        "developer": "system",
    }
    role = roles.get(kind) or ("user" if source.get("kind", "user") == "user" else "context")
    item = Item(event["seq"], event["time"], turn, role, parts_of(content), source, _replaced_range(event))
    if role == "result":
        item.answers, item.details = calls.id_answered_by(event), dig(event, "data", "meta")
        item.failed = any(dig(part, "isError") for part in (message, *objects(content)))
    return item


def items(log: Log) -> Iterator[Item]:
    """In order. A reply that was cut off is `interrupted`, and the model never saw it again."""
    turn, known = 0, set[str]()
    for group in streams.replies(
        log.events.select("turn/start", "turn/end", "tool/call", *_EVENTS, *_PIECES)
    ):
        for event in group:
            turn = number_of(event, turn) if event["type"] == "turn/start" else turn
            if event["type"] in _EVENTS:
                item = _item(event, turn)
                known = (
                    {part.id for part in item.parts if isinstance(part, CallPart)}
                    if item.role == "assistant"
                    else known
                )
                yield item
            elif event["type"] == "tool/call" and (call := calls.call_in(event)).id not in known:
                # Other tools write logs in which no reply holds the call.
                made = CallPart(call.id, call.tool, str(dig(event, "data", "arguments")))
                yield Item(event["seq"], event["time"], turn, "assistant", [made])
        if group[0]["type"] in _PIECES and group[-1]["type"] != "assistant/message":
            if text := "\n".join("".join(block.pieces) for block in streams.blocks(group)):
                yield Item(group[0]["seq"], group[0]["time"], turn, "interrupted", [Text(text)])
