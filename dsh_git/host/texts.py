"""The strings of an event that someone wrote, as opposed to those that steer the host."""

import json
import re
from collections.abc import Callable, Collection, Container, Iterator

from dsh_git.eventlog import EventLog
from dsh_git.host import calls, dialogue, notes, streams
from dsh_git.jsontext import Json, Object

Path = tuple[str | int, ...]

_STEERING_KEYS = frozenset(
    """
    type role kind form blockType id callId toolCallId subCallId rootCallId childId sessionId jobId owner
    parentSession attachmentId origin target mode policy preset status outcome op plugin provider
    surfaceOp operation phase mediaType mimeType agentPreset reasoningEffort stopReason finishReason
    signature thinkingSignature encryptedContent encrypted_content
    """.split()
)
_SPELLED_AS_IT_IS = re.compile("[A-Za-z0-9 _.,:-]+")
_MOST_WORDS_SOUGHT = 30  # More would take longer than a look at every text.
_KEYWORD = re.compile(r"[a-z]+(?:_[a-z]+)*")
_JSON_LITERAL = re.compile(r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+', re.DOTALL)


def _steers_the_host(path: Path, value: str) -> bool:
    """Tell whether the host acts on a string, so that it is nobody's text."""
    if "arguments" in path:
        return False  # There the model chose the keys, so they mean nothing to the host.
    key = path[-1]
    if key in ("name", "reason"):
        return bool(_KEYWORD.fullmatch(value))
    return key in _STEERING_KEYS


def _slots(container: Json, path: Path) -> Iterator[tuple[Json, Path]]:
    """Yield the path of each text, with the object or list that holds it."""
    members = container.items() if isinstance(container, dict) else enumerate(container)
    for key, value in members:
        if isinstance(value, dict | list):
            yield from _slots(value, (*path, key))
        elif isinstance(value, str) and value and not _steers_the_host((*path, key), value):
            yield container, (*path, key)


def by_path(event: Object) -> dict[Path, str]:
    """Return the texts of an event or a header, in the order in which they are stored."""
    return {path: container[path[-1]] for container, path in _slots(event, ())}


def change_each(event: Object, change: Callable[[str], str]) -> bool:
    """Replace each text of an event or a header, in place. Returns whether any is now different."""
    has_changed = False
    for container, path in _slots(event, ()):
        old = container[path[-1]]
        new = change(old)
        container[path[-1]] = new
        has_changed |= new != old
    return has_changed


def rewrite(events: EventLog, change: Callable[[str, int], str], only: Collection[str] | None = None) -> bool:
    """Replace each text of a log whose streams are joined. `change` also gets the text's turn.

    If it changes `only` some known texts, the events that cannot hold them are passed over.
    Returns whether any text is now different.
    """
    candidates = range(len(events)) if only is None else _seqs_that_may_hold(events, only)
    rewritten: dict[int, Object] = {}
    turn = 0
    for group in streams.replies(events):
        if group[0]["type"] == "turn/start":
            turn = dialogue.number_of(group[0], turn)
        if not any(event["seq"] in candidates for event in group):
            continue
        changes = [change_each(event, lambda text: change(text, turn)) for event in group]  # noqa: B023
        if any(changes):
            _drop_stale_copies(group)
            rewritten |= {event["seq"]: event for event in group}
    events.replace(rewritten)
    return bool(rewritten)


def _seqs_that_may_hold(events: EventLog, texts: Collection[str]) -> Container[int]:
    """Return the events in which one of these texts may stand, or all if that is not quick to tell."""
    words = {max(_SPELLED_AS_IT_IS.findall(text[:1000]), key=len, default="") for text in texts}
    if len(words) > _MOST_WORDS_SOUGHT or "" in words:
        return range(len(events))
    return events.seqs_with(*words, "\\u00")  # JSON may spell even a letter by its number.


def _drop_stale_copies(group: list[Object]) -> None:
    """Drop what must not outlive a change to these events' texts.

    A signature no longer fits a changed reply, and a withheld result's details hold its lines again.
    """
    for container, key in streams.opaque_data(group):
        del container[key]
    for event in group:
        if any(map(notes.count_private, calls.texts_of(event))):
            event["data"].pop("meta", None)


def is_json(text: str) -> bool:
    """Tell whether a text is itself a JSON object, as a call's arguments are."""
    return text.startswith("{") and bool(calls.parse_arguments(text))


def _literal_text(literal: str) -> str:
    return str(json.loads(literal)) if literal.startswith('"') else literal


def plain_parts(text: str) -> list[str]:
    """Return a text as a reader takes it: for JSON, each of its strings and numbers."""
    return [*map(_literal_text, _JSON_LITERAL.findall(text))] if is_json(text) else [text]


def change_plain_parts(text: str, change: Callable[[str], str]) -> str:
    """Replace the parts that `plain_parts` gives. JSON stays valid, and keeps its layout."""

    def change_literal(literal: re.Match[str]) -> str:
        old = _literal_text(literal[0])
        new = change(old)
        return literal[0] if new == old else json.dumps(new, ensure_ascii=False)

    return _JSON_LITERAL.sub(change_literal, text) if is_json(text) else change(text)
