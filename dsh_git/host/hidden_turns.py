"""Taking a turn out of a log. Its events keep their places, since later ones refer to them by number."""

from collections.abc import Callable, Collection, Iterator, Mapping
from math import inf
from typing import NamedTuple

from dsh_git import jsontext
from dsh_git.eventlog import Log
from dsh_git.host import calls, conversation, dialogue, formats, notes, texts
from dsh_git.jsontext import Json, Object, dig, objects

# By a turn's number, how many of its first prompts and replies stay. Usually none does.
Turns = dict[int, int]

# These hold nothing that anyone said, and the host checks later events against them.
_KEPT = frozenset(
    """
    turn/start step/start step/end system/message developer/message request/header request/context
    compaction/start compaction/end permission/preset sandbox/mode approval/policy session/end-seed
    session-log-deepseek/delivery-accepted
    """.split()
)
_TEXT_KEYS = frozenset(("text", "objective", "label", "summary"))
_SPLICE = "agent/inbox/spliced"
_STATES = ("goal/", "todo/", "schedule/")  # Each later event of these kinds states it all again.
_SHORTEST_STATE = 6


class Utterance(NamedTuple):
    """A prompt or a reply. `position` counts those before it in its turn, which no format changes."""

    turn: int
    position: int
    seq: int
    time: int
    is_hidden: bool


def utterances(log: Log) -> Iterator[Utterance]:
    turn = 0
    position = 0
    for event in log.events.select("turn/start", "user/message", "assistant/message"):
        if event["type"] == "turn/start":
            turn = dialogue.number_of(event, turn)
            position = 0
        elif event["type"] == "assistant/message" or conversation.is_typed(event):
            is_hidden = calls.texts_of(event) == [notes.HIDDEN_TURN]
            yield Utterance(turn, position, seq=event["seq"], time=event["time"], is_hidden=is_hidden)
            position += 1


def turns_with(log: Log, is_chosen: Callable[[Utterance], bool]) -> Turns:
    """Return each turn that has a chosen utterance, to be hidden from the first of them on."""
    turns: Turns = {}
    for utterance in filter(is_chosen, utterances(log)):
        turns.setdefault(utterance.turn, utterance.position)
    return turns


def marked(log: Log) -> Turns:
    """Return the turns that a saved log shows as hidden."""
    if not log.events.seqs_with(notes.HIDDEN_TURN):
        return {}
    return turns_with(log, lambda utterance: utterance.is_hidden)


def cut_off(log: Log, start: int, end: int) -> Turns:
    """Return the turns to hide so that nothing said between two seqs is left."""
    said = (item.seq for item in dialogue.items(log) if item.role != "system")
    first = next((seq for seq in said if start <= seq < end), None)
    if first is None:
        return {}
    spoken = list(utterances(log))
    turn = next(item.turn for item in dialogue.items(log) if item.seq == first)
    # A result goes with the reply that called for it.
    first = max((one.seq for one in spoken if one.turn == turn and one.seq <= first), default=first)
    return turns_with(log, lambda utterance: first <= utterance.seq < end)


class Span(NamedTuple):
    """The events of a hidden turn, and the time that they took. A turn that is running has no end."""

    seqs: range
    start: float
    end: float

    def has_time(self, time: float) -> bool:
        return self.start <= time < self.end


def spans(log: Log, turns: Mapping[int, int]) -> list[Span]:
    """Return the stretches of a log that hiding these turns takes out."""
    last_kept = {one.turn: one.seq for one in utterances(log) if turns.get(one.turn) == one.position + 1}
    first_hidden = {one.turn: one.seq for one in utterances(log) if turns.get(one.turn) == one.position}
    found: list[Span] = []
    opening: Object | None = None
    turn = 0
    kinds = ("turn/start", "turn/end", "step/start", "user/message", "assistant/message")
    for event in log.events.select(*kinds):
        if opening and event["type"] in ("turn/start", "turn/end"):
            stop = event["seq"] + 1 if event["type"] == "turn/end" else event["seq"]
            found.append(Span(range(opening["seq"], stop), start=opening["time"], end=event["time"]))
            opening = None
        if event["type"] == "turn/start":
            turn = dialogue.number_of(event, turn)
            opening = event if turns.get(turn) == 0 else None
        elif not opening and event["seq"] == first_hidden.get(turn):
            opening = _with_its_pieces(log, event, last_kept.get(turn, 0))
    if opening:
        found.append(Span(range(opening["seq"], len(log.events)), start=opening["time"], end=inf))
    return found


def _with_its_pieces(log: Log, message: Object, last_kept: int) -> Object:
    """Return where a message begins. In format 0, a reply's pieces come before it."""
    seq = message["seq"]
    while seq - 1 > last_kept and log.events.types[seq - 1] in ("assistant/chunk", "assistant/attempt"):
        seq -= 1
    return {"seq": seq, "time": message["time"]}


def hide(log: Log, whole: Log, hidden: Collection[Span], subagents: Collection[str]) -> None:
    """Empty these spans of a log, and what the host has made of them elsewhere.

    `whole` is the same log with nothing hidden. `subagents` are the ids of those that go too.
    """
    seqs = {seq for span in hidden for seq in span.seqs}
    seqs |= _echoes(whole, seqs, subagents)
    prompts = list(whole.events.select("user/message"))
    hidden_ids = {dig(event, "data", "id") for event in prompts if event["seq"] in seqs}
    shown_ids = {dig(event, "data", "id") for event in prompts} - hidden_ids
    emptied: dict[int, Object] = {}
    for event in log.events.near(seqs):
        if event["seq"] in seqs and event["type"] != _SPLICE:
            emptied[event["seq"]] = _emptied(event, log.format)
    # A prompt is queued before its turn starts, perhaps while another is running.
    for event in log.events.select(_SPLICE):
        for message in objects(dig(event, "data", "inserted")):
            was_never_sent = event["seq"] in seqs and message.get("id") not in shown_ids
            is_ours = message.get("source") == formats.own_source(log.format)
            if (was_never_sent or message.get("id") in hidden_ids) and not is_ours:
                message.update(_empty_message(message))
                emptied[event["seq"]] = event
    log.events.replace(emptied)


def hide_queued_prompts(log: Log) -> None:
    """Empty what waits for a turn that the log does not have."""
    sent = {dig(event, "data", "id") for event in log.events.select("user/message")}
    emptied: dict[int, Object] = {}
    for event in log.events.select(_SPLICE):
        for message in objects(dig(event, "data", "inserted")):
            if message.get("id") not in sent and message.get("source") != formats.own_source(log.format):
                message.update(_empty_message(message))
                emptied[event["seq"]] = event
    log.events.replace(emptied)


def _echoes(log: Log, hidden: set[int], subagents: Collection[str]) -> set[int]:
    """Find the titles, summaries, goals and notices of jobs and subagents that repeat hidden events."""
    first_hidden = min(hidden, default=len(log.events))
    first_spoken = next((one.seq for one in utterances(log)), 0)
    has_lost_its_start = first_hidden <= first_spoken
    spellings = _spellings_of_names(log, hidden, subagents)
    prefixes = ("session/title", "compaction/", "job/", *_STATES)
    kinds = {kind for kind in log.events.types if kind.startswith(prefixes)}
    found = set()
    for event in log.events.select("user/message", *kinds):
        kind = event["type"]
        is_later = event["seq"] > first_hidden
        if kind.startswith("session/title"):
            is_later_request = kind != "session/title" and is_later
            is_echo = has_lost_its_start or _is_made_from(event, hidden) or is_later_request
        elif kind == "user/message" and conversation.is_typed(event):
            is_echo = False
        elif kind.startswith("compaction/") or isinstance(event.get("surfaceOp"), dict):
            is_echo = is_later
        else:
            is_echo = any(spelling in jsontext.dump(event) for spelling in spellings)
        if is_echo:
            found.add(event["seq"])
    return found


def _spellings_of_names(log: Log, hidden: set[int], subagents: Collection[str]) -> list[bytes]:
    """Return, as JSON spells them, the jobs, subagents, goals and plans that began with hidden events."""
    registrations = log.events.select("job/registered")
    jobs = {dig(event, "data", "jobId") for event in registrations if event["seq"] in hidden}
    names = (*jobs, *subagents, *_state_set_in(log, hidden))
    return [jsontext.dump(name)[1:-1] for name in names if isinstance(name, str)]


def _is_made_from(title: Object, seqs: set[int]) -> bool:
    """Tell whether a title's event names one of these messages among its sources."""
    sources = dig(title, "data", "messageSeqs")
    return isinstance(sources, list) and any(seq in seqs for seq in sources if type(seq) is int)


def _state_set_in(log: Log, hidden: set[int]) -> set[str]:
    """Return the texts of the goals and plans that hidden events were the first to state."""
    first_seqs: dict[str, int] = {}
    kinds = {kind for kind in log.events.types if kind.startswith(_STATES)}
    for event in log.events.select(*kinds):
        for text in texts.by_path(event).values():
            first_seqs.setdefault(text, event["seq"])
    return {text for text, seq in first_seqs.items() if seq in hidden and len(text) >= _SHORTEST_STATE}


def _without_text(value: Json, key: str = "") -> Json:
    """Return a copy with a note in the place of each text that someone wrote, and with no replay data."""
    if isinstance(value, dict):
        return {name: _without_text(item, name) for name, item in value.items() if name != "replayState"}
    if isinstance(value, list):
        return [_without_text(item) for item in value]
    return notes.HIDDEN_TURN if isinstance(value, str) and key in _TEXT_KEYS else value


def _empty_message(message: Object) -> Object:
    content = [{"type": "text", "text": notes.HIDDEN_TURN}]
    return {**message, "content": content, "source": _without_text(message.get("source"))}


def _emptied(event: Object, log_format: int) -> Object:
    """Return an event with no text and no call. The API refuses a call that has lost its reasoning."""
    kind = event["type"]
    data = event["data"]
    if kind in _KEPT:
        return event
    if not isinstance(data, dict):
        return formats.inert(event)
    if kind == "user/message":
        return event | {"data": _empty_message(data)}
    if kind == "assistant/message" and isinstance(data.get("message"), dict):
        return _empty_reply(event)
    if kind == "tool/result":
        return _in_place_of_result(event, log_format)
    if kind == "turn/end":
        return event | {"data": {"turn": data.get("turn"), "reason": {"kind": "completed"}}}
    if kind.startswith(("goal/", "compaction/", "subagent/")):
        return event | {"data": _without_text(data)}
    return formats.inert(event)


def _empty_reply(event: Object) -> Object:
    data = {key: value for key, value in event["data"].items() if key not in ("meta", "error", "usage")}
    data["message"] = _empty_message(data["message"])
    if "stream" in data:
        data["stream"] = []
    emptied = event | {"data": data}
    emptied.pop("sourceEventSeqs", None)  # In format 0 these are the pieces of its stream.
    return emptied


def _in_place_of_result(event: Object, log_format: int) -> Object:
    """Return a message of ours. A compaction may name this seq as one that the model saw."""
    name = dig(event, "data", "message", "id") or f"hidden-{event['seq']}"
    message = _empty_message({"role": "user", "id": name, "source": formats.own_source(log_format)})
    emptied = event | {"type": "user/message", "data": message}
    if not isinstance(event.get("surfaceOp"), dict):
        emptied.pop("sourceEventSeqs", None)
    return emptied
