"""A session as it stood at the end of one of its turns."""

from collections.abc import Sequence
from itertools import islice

from dsh_git.errors import UsageError
from dsh_git.eventlog import EventLog, Log
from dsh_git.host import conversation, dialogue, importing


def turn_numbers(log: Log) -> list[int]:
    numbers: list[int] = []
    for start in log.events.select("turn/start"):
        numbers.append(dialogue.number_of(start, numbers[-1] if numbers else 0))
    return numbers


def is_mid_turn(log: Log) -> bool:
    return [kind for kind in log.events.types if kind in ("turn/start", "turn/end")][-1:] == ["turn/start"]


def _before(log: Log, next_start: int) -> Log:
    """Up to the end of the turn before the one that starts at this seq. A later prompt is queued between."""
    ends = (event["seq"] + 1 for event in log.events.select("turn/end") if event["seq"] < next_start)
    starts = (event["seq"] for event in log.events.select("turn/start") if event["seq"] < next_start)
    length = end if (end := max(ends, default=0)) > max(starts, default=0) else next_start
    return Log(log.header, EventLog(islice(log.events, length)))


def up_to_turn(logs: Sequence[Log], turn: int) -> list[Log]:
    """A later compaction goes too, and so does whatever subagents were given afterwards."""
    whole, numbers = logs[0], turn_numbers(logs[0])
    if turn not in numbers:
        raise UsageError("turn-not-there", session=whole.id, turn=turn, last=max(numbers, default=0))
    if turn == numbers[-1]:
        return list(logs)
    following = list(whole.events.select("turn/start"))[numbers.index(turn) + 1]
    kept = [_before(whole, following["seq"])]
    length = len(kept[0].events)
    if not conversation.title(kept[0].events) and (title := conversation.title(whole.events)):
        data = {"title": title, "messageSeqs": [], "source": {"kind": "user"}}
        kept[0].events.append(
            {"type": "session/title", "seq": len(kept[0].events), "time": following["time"], "data": data}
        )
    # They mark the turns before them as inherited, which is how a retraction finds those.
    for load in [load for load in importing.loads(whole) if load["seq"] >= length]:
        kept[0].events.append(load | {"seq": len(kept[0].events), "data": load["data"] | {"start": 0}})
    for child in logs[1:]:
        has_parent = any(log.id == child.header.get("parentSession") for log in kept)
        if has_parent and child.header["createdAt"] < following["time"]:
            later = (
                start["seq"]
                for start in child.events.select("turn/start")
                if start["time"] >= following["time"]
            )
            seq = next(later, None)
            kept.append(child if seq is None else _before(child, seq))
    return kept
