"""A small format-4 session, for the demo, which runs without DSH."""

import json
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_git.eventlog import EventLog, Log
from dsh_git.jsontext import Object


@dataclass(frozen=True)
class Exchange:
    prompt: str
    reasoning: str
    command: str
    result: str
    answer: str


def log(session_id: str, cwd: Path, title: str, exchanges: Sequence[Exchange]) -> Log:
    """Build a session with a turn for each exchange."""
    now = int(time.time() * 1000)
    events = EventLog()

    def add(event_type: str, data: Object, **extra: object) -> None:
        events.append({"type": event_type, "seq": len(events), "time": now, "data": data, **extra})

    def message(role: str, source: Object, *content: Object) -> Object:
        return {"role": role, "content": list(content), "source": source, "id": str(uuid.uuid4())}

    def text(words: str, kind: str = "text") -> Object:
        return {"type": kind, "text": words}

    model = {"kind": "model", "provider": "demo", "model": "demo"}
    add("sandbox/mode", {"mode": "danger-full-access"})
    for turn, exchange in enumerate(exchanges, start=1):
        step = {"turn": turn, "step": 1}
        call_id = f"call_{turn}"
        call = {"name": "bash", "arguments": json.dumps({"command": exchange.command})}
        add("turn/start", {"turn": turn})
        add("user/message", message("user", {"kind": "user"}, text(exchange.prompt)), surfaceOp="append")
        reply = message(
            "assistant",
            model,
            text(exchange.reasoning, "reasoning"),
            {"type": "tool-call", "id": call_id, **call},
        )
        add("assistant/message", {**step, "message": reply}, surfaceOp="append")
        add("tool/call", {**step, "callId": call_id, **call})
        result = message("tool", {"kind": "tool", "callId": call_id}, text(exchange.result))
        add("tool/result", {**step, "message": result}, surfaceOp="append")
        answer = message("assistant", model, text(exchange.answer))
        add("assistant/message", {**step, "message": answer}, surfaceOp="append")
        if turn == 1:
            add("session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}})
        add("turn/end", {"turn": turn, "reason": {"kind": "completed"}})
    header = {
        "version": 4,
        "id": session_id,
        "createdAt": now,
        "cwd": str(cwd),
        "isSeeded": False,
        "delegationDepth": 0,
    }
    return Log(header, events)
