"""A log as people read it: a title, figures, and what was said and done in each turn."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from dsh_git.eventlog import EventLog, Log
from dsh_git.host import dialogue
from dsh_git.host.dialogue import Call, Reasoning, Text
from dsh_git.jsontext import Json, Object, dig

_COUNTED = {
    "userMessages": "user/message",
    "assistantMessages": "assistant/message",
    "toolCalls": "tool/call",
    "turns": "turn/start",
}


@dataclass(frozen=True)
class Message:
    """`role` is user, context, assistant, reasoning, call, result, error or interrupted."""

    turn: int
    role: str
    text: str
    tool: str = ""


def title(events: EventLog) -> str:
    titles = [dig(event, "data", "title") for event in events.select("session/title")]
    return titles[-1] if titles and isinstance(titles[-1], str) else ""


def statistics(events: EventLog) -> dict[str, int]:
    counts = Counter(events.types)
    return {"events": len(events), **{name: counts[event_type] for name, event_type in _COUNTED.items()}}


def tools_used(events: EventLog) -> dict[str, int]:
    return dict(Counter(str(dig(call, "data", "name")) for call in events.select("tool/call")).most_common())


def first_prompt(log: Log) -> str:
    return next((item.text for item in dialogue.items(log) if item.role == "user"), "")


def is_typed(event: Object) -> bool:
    return dig(event, "data", "source", "kind") in ("user", None)


def _arguments(arguments: Json) -> str:
    try:
        fields = (json.loads(arguments) if isinstance(arguments, str) else arguments).items()
        return "\n".join(
            f"{key}: {value if isinstance(value, str) else json.dumps(value)}" for key, value in fields
        )
    except (ValueError, AttributeError, RecursionError):
        return str(arguments)


def _inherited(log: Log) -> int:
    """How many events a forked subagent copied from its parent."""
    if log.header.get("origin") != "subagent":
        return 0
    marks = (event for event in log.events.select("session/end-seed") if dig(event, "data", "inherited"))
    return int(log.header.get("seedLength") or max((event["seq"] for event in marks), default=0))


def messages(log: Log, *, until: int | None = None) -> Iterator[Message]:
    """Those of the events before the seq `until`."""
    first = _inherited(log)
    for item in dialogue.items(log):
        if item.seq < first or (until is not None and item.seq >= until) or item.role == "system":
            continue
        if item.role != "assistant":
            yield Message(item.turn, "error" if item.failed else item.role, item.text)
        for part in item.parts if item.role == "assistant" else ():
            if isinstance(part, Call):
                yield Message(item.turn, "call", _arguments(part.arguments), part.tool)
            elif isinstance(part, Text | Reasoning) and part.text:
                yield Message(item.turn, "assistant" if isinstance(part, Text) else "reasoning", part.text)
