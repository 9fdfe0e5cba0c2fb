"""A session as it stood at the end of one of its turns."""

from collections.abc import Sequence
from itertools import islice
from math import inf

from dsh_git.errors import UsageError
from dsh_git.eventlog import Log
from dsh_git.host import conversation, dialogue, imported_logs
from dsh_git.jsontext import Object, dig


def turn_numbers(log: Log) -> list[int]:
    numbers = []
    number = 0
    for start in log.events.select("turn/start"):
        number = dialogue.number_of(start, number)
        numbers.append(number)
    return numbers


def is_mid_turn(log: Log) -> bool:
    """Tell whether a log's last turn has begun and not ended."""
    for kind in reversed(log.events.types):
        if kind in ("turn/start", "turn/end"):
            return kind == "turn/start"
    return False


def _length_before(log: Log, next_start: int) -> int:
    """Count the events up to the end of the turn before the one that starts at this seq."""
    ends = [event["seq"] + 1 for event in log.events.select("turn/end") if event["seq"] < next_start]
    starts = [event["seq"] for event in log.events.select("turn/start") if event["seq"] < next_start]
    has_ended = max(ends, default=0) > max(starts, default=0)
    return ends[-1] if has_ended else next_start


def _start_after(log: Log, turn: int) -> Object | None:
    """Return the event that starts the turn after this one, or None if it is the last."""
    numbers = turn_numbers(log)
    if turn == 0:
        return next(log.events.select("turn/start"), None)
    if turn not in numbers:
        raise UsageError("turn-not-there", session=log.id, turn=turn, last=max(numbers, default=0))
    return next(islice(log.events.select("turn/start"), numbers.index(turn) + 1, None), None)


def lengths_through(logs: Sequence[Log], turn: int) -> dict[str, int]:
    """Return by id how long each log was when a turn ended. What subagents were given afterwards is cut."""
    whole = logs[0]
    following = _start_after(whole, turn) or {"seq": len(whole.events), "time": inf}
    lengths = {whole.id: _length_before(whole, following["seq"])}
    if turn == 0:  # The first prompt waits in the inbox before its turn starts.
        splices = whole.events.select("agent/inbox/spliced")
        queued = [event["seq"] for event in splices if dig(event, "data", "inserted")]
        return {whole.id: min([lengths[whole.id], *queued])}
    for child in logs[1:]:
        if child.header.get("parentSession") in lengths and child.header["createdAt"] < following["time"]:
            lengths[child.id] = _length_at(child, following["time"])
    return lengths


def _length_at(log: Log, time: float) -> int:
    """Count the events up to the end of the last turn that began before a time."""
    for start in log.events.select("turn/start"):
        if start["time"] >= time:
            return _length_before(log, start["seq"])
    return len(log.events)


def is_titled_after(log: Log, turn: int) -> bool:
    """Tell whether the host made its title from a message that came after this turn."""
    titles = list(log.events.select("session/title"))
    sources = dig(titles[-1], "data", "messageSeqs") if titles else None
    length = lengths_through([log], turn)[log.id]
    return isinstance(sources, list) and any(type(seq) is int and seq >= length for seq in sources)


def up_to_turn(logs: Sequence[Log], turn: int, title: str = "") -> list[Log]:
    """Return the logs of a session that goes on from a turn. A later compaction goes too."""
    whole = logs[0]
    following = _start_after(whole, turn)
    if not following:
        return list(logs)
    lengths = lengths_through(logs, turn)
    kept = [log.first(lengths[log.id]) for log in logs if log.id in lengths]
    events = kept[0].events
    if not (title or conversation.title(events) or is_titled_after(whole, turn)):
        title = conversation.title(whole.events)
    if title:  # DSH never replaces one that a user gave.
        data = {"title": title, "messageSeqs": [], "source": {"kind": "user"}}
        events.append({"type": "session/title", "seq": len(events), "time": following["time"], "data": data})
    # They mark the turns before them as inherited, which is how a retraction finds those.
    later_loads = [load for load in imported_logs.loads(whole) if load["seq"] >= lengths[whole.id]]
    for load in later_loads:
        events.append(load | {"seq": len(events), "data": load["data"] | {"start": 0}})
    return kept
