"""The calls that a session's logs show, each with the turn of the conversation in which it was made."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dsh_git.eventlog import Log
from dsh_git.host import calls, formats, logs, turn_cuts
from dsh_git.host.calls import ToolCall
from dsh_git.host.store import StoredLog
from dsh_git.jsontext import Object


@dataclass(frozen=True)
class LoggedCall:
    """A call, with its time in seconds and the directory of the log that has it."""

    call: ToolCall
    turn: int
    time: float
    cwd: str


def made_here(stored: Sequence[StoredLog]) -> Iterator[LoggedCall]:
    """Yield the calls that did not fail, of a conversation and then of its subagents. Damage raises.

    Those that came with a load, a rewind or a fork are left out.
    """
    origin = stored[0].origin()
    inherited = origin.events if origin else 0
    conversation = logs.read(stored[0].path, of_any_format=True)
    starts = list(conversation.events.select("turn/start"))
    numbers = turn_cuts.turn_numbers(conversation)
    start_seqs = [start["seq"] for start in starts]
    for event in _own_successful_calls(conversation):
        position = bisect_right(start_seqs, event["seq"]) - 1
        if event["seq"] >= inherited and position >= 0:
            yield _logged(event, numbers[position], stored[0].cwd)

    start_times = [start["time"] for start in starts]
    for subagent in stored[1:]:
        for event in _own_successful_calls(logs.read(subagent.path, of_any_format=True)):
            position = bisect_right(start_times, event["time"]) - 1
            if position >= 0 and start_seqs[position] >= inherited:
                yield _logged(event, numbers[position], subagent.cwd)


def _logged(event: Object, turn: int, cwd: str) -> LoggedCall:
    return LoggedCall(calls.call_in(event), turn=turn, time=event["time"] / 1000, cwd=cwd)


def _own_successful_calls(log: Log) -> list[Object]:
    """Return a log's calls that did not fail, but for those that a fork took from its parent."""
    created = log.header["createdAt"] if formats.is_time(log.header.get("createdAt")) else 0
    found: dict[int, Object] = {}
    for event in log.events.select("tool/call", "tool/result"):
        if event["type"] == "tool/call" and event["time"] >= created:
            found[event["seq"]] = event
        elif event["type"] == "tool/result" and calls.is_failure(event):
            for seq in event.get("sourceEventSeqs", [])[:1]:
                found.pop(seq, None)
    return list(found.values())
