"""Ending a turn that was still running when its session was saved. DSH would show it as a crash."""

import time

from dsh_git.eventlog import Log
from dsh_git.host import dialogue, rebuilt_logs, turn_cuts
from dsh_git.jsontext import Object, dig

_NO_RESULT = "The session was shared while this call was running, so its result is not known."


def end_last_turn(log: Log) -> None:
    """Answer its waiting calls, and close its step and the turn."""
    if not turn_cuts.is_mid_turn(log):
        return
    *_, start = log.events.select("turn/start")
    steps = [event for event in log.events.select("step/start", "step/end") if event["seq"] > start["seq"]]
    if steps and steps[-1]["type"] == "step/start":
        position = {key: dig(steps[-1], "data", key) for key in ("turn", "step")}
        _answer_calls(log, steps[-1]["seq"], position)
        _append(log, "step/end", position)
    _append(log, "turn/end", {"turn": dig(start, "data", "turn"), "reason": {"kind": "completed"}})


def _answer_calls(log: Log, step_start: int, position: Object) -> None:
    """Give a result to each call of the last step that has none, and first its own event if it lacks one."""
    items = [item for item in dialogue.items(log) if item.seq > step_start]
    answered = {item.answers for item in items if item.role == "result"}
    replies = [item for item in items if item.role == "assistant"]
    calls = [part for item in replies for part in item.parts if isinstance(part, dialogue.CallPart)]
    begun = {
        dig(event, "data", "callId"): event["seq"]
        for event in log.events.select("tool/call")
        if event["seq"] > step_start
    }
    for call in calls:
        if call.id in answered:
            continue
        if call.id not in begun:
            about = {"callId": call.id, "name": call.tool, "arguments": call.arguments}
            begun[call.id] = _append(log, "tool/call", position | about)
        content = [{"type": "text", "text": _NO_RESULT}]
        message = rebuilt_logs.result_message(call.id, content, log.format, failed=False)
        data = position | {"message": message}
        _append(log, "tool/result", data, surfaceOp="append", sourceEventSeqs=[begun[call.id]])


def _append(log: Log, kind: str, data: Object, **extra: object) -> int:
    seq = len(log.events)
    now = int(time.time() * 1000)
    log.events.append({"type": kind, "seq": seq, "time": now, "data": data, **extra})
    return seq
