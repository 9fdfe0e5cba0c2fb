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
    """One thing that was said or done in a turn.

    `role` is user, context, assistant, reasoning, call, result, error or interrupted. A call's `subject` is
    the file, command or the like that it is about.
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
    """Count the calls of each tool, the most used first."""
    counts = Counter(str(dig(call, "data", "name")) for call in events.select("tool/call"))
    return dict(counts.most_common())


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
    """Tell whether a person wrote a user's message, and not the host or a plugin."""
    return dig(event, "data", "source", "kind") in ("user", None)


def _arguments_as_text(arguments: Json) -> str:
    """Return a call's arguments one to a line, or as they are if they are no JSON object."""
    try:
        fields = json.loads(arguments) if isinstance(arguments, str) else arguments
        lines = []
        for key, value in fields.items():
            shown = value if isinstance(value, str) else json.dumps(value)
            lines.append(f"{key}: {shown}")
    except (ValueError, AttributeError, RecursionError):
        return str(arguments)
    return "\n".join(lines)


def _subject(call: CallPart) -> str:
    """Return what a call is about: the first of the usual arguments, or else its first text."""
    arguments = calls.parse_arguments(call.arguments)
    candidates = (*map(arguments.get, _SUBJECTS), *arguments.values())
    subject = next((value for value in candidates if isinstance(value, str)), "")
    return shortened(subject, _LONGEST_SUBJECT)


def shortened(text: str, length: int) -> str:
    """Return the start of a text, on one line."""
    line = " ".join(text[: 10 * length].split())
    return f"{line[:length]}..." if len(line) > length else line


def subagent_name(log: Log) -> str:
    """Return the start of a subagent's last label, or else of its first prompt."""
    name = ""
    for event in log.events.select("subagent/descriptor"):
        label = dig(event, "data", "label")
        if isinstance(label, str) and label:
            name = label
    if not name:
        name = next((message.text for message in messages(log) if message.role == "user"), "")
    return shortened(name, 60)


def inherited_events(log: Log) -> int:
    """Count the events that a forked subagent copied from its parent."""
    if log.header.get("origin") != "subagent":
        return 0
    marks = (event for event in log.events.select("session/end-seed") if dig(event, "data", "inherited"))
    return int(log.header.get("seedLength") or max((event["seq"] for event in marks), default=0))


def messages(log: Log, *, until: int | None = None) -> Iterator[Message]:
    """Yield the messages of a log's own events, before the seq `until`."""
    first = inherited_events(log)
    for item in dialogue.items(log):
        is_in_range = item.seq >= first and (until is None or item.seq < until)
        if not is_in_range or item.role == "system":
            continue
        if item.role == "assistant":
            yield from _messages_in_reply(item)
        else:
            yield Message(item.turn, "error" if item.failed else item.role, item.text)


def _messages_in_reply(reply: dialogue.Item) -> Iterator[Message]:
    for part in reply.parts:
        if isinstance(part, CallPart):
            text = _arguments_as_text(part.arguments)
            yield Message(reply.turn, "call", text, tool=part.tool, subject=_subject(part))
        elif isinstance(part, Text) and part.text:
            yield Message(reply.turn, "assistant", part.text)
        elif isinstance(part, Reasoning) and part.text:
            yield Message(reply.turn, "reasoning", part.text)
