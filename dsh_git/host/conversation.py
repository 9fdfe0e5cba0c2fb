"""A log as people read it: a title, figures, and what was said and done in each turn."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from dsh_git.eventlog import EventLog, Log
from dsh_git.host import calls, dialogue, sources
from dsh_git.host.dialogue import CallPart, Reasoning, Text
from dsh_git.jsontext import Json, Object, dig

_COUNTED = {
    "userMessages": "user/message",
    "assistantMessages": "assistant/message",
    "toolCalls": "tool/call",
    "turns": "turn/start",
}
_SUBJECTS = ("file_path", "pattern", "path", "command", "url", "query", "description")
_LONGEST_SUBJECT = 120


@dataclass(frozen=True)
class Message:
    """`role` is user, context, assistant, reasoning, call, result, error or interrupted.

    A call's `subject` is the file, command or the like that it is about.
    """

    turn: int
    role: str
    text: str
    tool: str = ""
    subject: str = ""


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


def withdrawn_turns(log: Log) -> list[int]:
    """Return the turns whose prompts a plugin has taken from the model's view, other than by summing up."""
    prompts: dict[int, int] = {}
    withdrawn = set()
    summaries = {event["seq"] for event in log.events.select("compaction/summary")}
    for item in dialogue.items(log):
        is_summary = "compact" in sources.name_of(item.source) or item.seq - 1 in summaries
        if item.replaces and item.role != "result" and not is_summary:
            first, last = sorted(item.replaces)
            withdrawn |= {turn for seq, turn in prompts.items() if first <= seq <= last}
        if item.role == "user":
            prompts[item.seq] = item.turn
    return sorted(withdrawn)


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


def _subject(call: CallPart) -> str:
    arguments = calls.parse_arguments(call.arguments)
    named = (
        value for value in (*map(arguments.get, _SUBJECTS), *arguments.values()) if isinstance(value, str)
    )
    return shortened(next(named, ""), _LONGEST_SUBJECT)


def shortened(text: str, length: int) -> str:
    """Its start, on one line."""
    line = " ".join(text[: 10 * length].split())
    return line[:length] + "..." * (len(line) > length)


def subagent_name(log: Log) -> str:
    labels = (dig(event, "data", "label") for event in log.events.select("subagent/descriptor"))
    prompts = (message.text for message in messages(log) if message.role == "user")
    label = [label for label in labels if isinstance(label, str) and label][-1:]
    return shortened("".join(label) or next(prompts, ""), 60)


def inherited_events(log: Log) -> int:
    """How many events a forked subagent copied from its parent."""
    if log.header.get("origin") != "subagent":
        return 0
    marks = (event for event in log.events.select("session/end-seed") if dig(event, "data", "inherited"))
    return int(log.header.get("seedLength") or max((event["seq"] for event in marks), default=0))


def messages(log: Log, *, until: int | None = None) -> Iterator[Message]:
    """Those of the events before the seq `until`."""
    first = inherited_events(log)
    for item in dialogue.items(log):
        if item.seq < first or (until is not None and item.seq >= until) or item.role == "system":
            continue
        if item.role != "assistant":
            yield Message(item.turn, "error" if item.failed else item.role, item.text)
        for part in item.parts if item.role == "assistant" else ():
            if isinstance(part, CallPart):
                yield Message(item.turn, "call", _arguments(part.arguments), part.tool, _subject(part))
            elif isinstance(part, Text | Reasoning) and part.text:
                yield Message(item.turn, "assistant" if isinstance(part, Text) else "reasoning", part.text)
