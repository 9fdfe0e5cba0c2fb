"""The calls that a session's logs show, each with the turn of the conversation in which it was made."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from dsh_git.eventlog import Log
from dsh_git.host import calls, formats, turn_cuts
from dsh_git.host.calls import ToolCall
from dsh_git.jsontext import Json, Object, dig

_NOT_STARTED = ("ABORTED_BEFORE_DISPATCH", "TOOL_NOT_STARTED", "UNKNOWN_TOOL", "INVALID_ARGS")
MOVE = "working-directory/change"


@dataclass(frozen=True)
class LoggedCall:
    """A call and the log that has it. Its `time` is in seconds, and `cwd` is where the session then was."""

    call: ToolCall
    turn: int
    time: float
    seq: int
    cwd: str
    log: Log = field(repr=False)

    @property
    def is_by_subagent(self) -> bool:
        return self.log.header.get("origin") == "subagent"

    @cached_property
    def _result(self) -> Object | None:
        """Return the event that answers it. Results are most of a log, so each is read only on demand."""
        events = self.log.events
        seqs = []
        for seq in range(self.seq + 1, len(events)):
            if events.types[seq] in ("step/end", "turn/start"):
                break
            if events.types[seq] == "tool/result":
                seqs.append(seq)
        results = (event for event in events.near(seqs) if event["type"] == "tool/result")
        return next((event for event in results if event.get("sourceEventSeqs", [])[:1] == [self.seq]), None)

    @property
    def has_failed(self) -> bool:
        return self._result is not None and calls.is_failure(self._result)

    @property
    def _error_code(self) -> Json:
        return dig(self._result, "data", "error", "code")

    @property
    def may_have_run(self) -> bool:
        return self._error_code not in _NOT_STARTED

    @property
    def has_surely_run(self) -> bool:
        """Tell whether its result shows that it ran. A refusal by a person or a plugin has no error code."""
        if self.has_failed:
            return self._error_code is not None and self.may_have_run
        return self._result is not None


def made_here(conversation: Log, subagents: Iterable[Log], inherited: int) -> Iterator[LoggedCall]:
    """Yield the calls of a conversation, and then those of its subagents.

    Those that came with a fork are left out, as are those of the `inherited` events of a load or a rewind.
    """
    starts = list(conversation.events.select("turn/start"))
    numbers = turn_cuts.turn_numbers(conversation)
    start_seqs = [start["seq"] for start in starts]
    for event, cwd in _own_calls(conversation):
        position = bisect_right(start_seqs, event["seq"]) - 1
        if event["seq"] >= inherited and position >= 0:
            yield _logged(event, numbers[position], cwd, conversation)

    start_times = [start["time"] for start in starts]
    for subagent in subagents:
        for event, cwd in _own_calls(subagent):
            position = bisect_right(start_times, event["time"]) - 1
            if position >= 0 and start_seqs[position] >= inherited:
                yield _logged(event, numbers[position], cwd, subagent)


def _logged(event: Object, turn: int, cwd: str, log: Log) -> LoggedCall:
    time = event["time"] / 1000
    return LoggedCall(calls.call_in(event), turn=turn, time=time, seq=event["seq"], cwd=cwd, log=log)


def _own_calls(log: Log) -> Iterator[tuple[Object, str]]:
    """Yield a log's calls with their directory, but for those that a fork took from its parent."""
    created = log.header["createdAt"] if formats.is_time(log.header.get("createdAt")) else 0
    cwd = str(log.header.get("cwd", ""))
    for event in log.events.select("tool/call", MOVE):
        if event["type"] == MOVE:
            cwd = str(dig(event, "data", "cwd"))
        elif event["time"] >= created:
            yield event, cwd
