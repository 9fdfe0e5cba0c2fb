"""Tool calls, and the events that hold their output."""

import json
import re
from typing import Generic, NamedTuple, TypeVar

from dsh_git.jsontext import Json, Object, dig, objects

T = TypeVar("T")

# A program that the model has written, in `run_code`, calls tools too.
CALLS = ("tool/call", "tool/code-dispatch-start", "tool/ptc-dispatch-start")
RESULTS = ("tool/result", "tool/code-dispatch", "tool/ptc-dispatch")
_JOB = re.compile(r"\bjob ([\w-]+)")


class ToolCall(NamedTuple):
    id: str
    tool: str
    arguments: Object


def parse_arguments(arguments: Json) -> Object:
    """A model may send anything, and a call that was cut off is no JSON."""
    try:
        fields = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def call_in(event: Object) -> ToolCall:
    data = event["data"]
    call_id = dig(data, "subCallId") or dig(data, "callId")
    return ToolCall(str(call_id), str(dig(data, "name")), parse_arguments(dig(data, "arguments")))


def id_answered_by(result: Object) -> str:
    """Before format 4, a result's id is in its one block."""
    message = dig(result, "data", "message")
    ids = (dig(part, "toolCallId") for part in (message, *objects(dig(message, "content"))))
    return str(next(filter(None, ids), dig(result, "data", "subCallId")))


def text_blocks(event: Object) -> list[Object]:
    """Those of a message or a tool's result, each as it is stored."""
    blocks = objects(dig(event, "data", "message", "content") or dig(event, "data", "content"))
    inner = [part for block in blocks for part in objects(block.get("content"))]
    return [
        part for part in (*blocks, *inner) if part.get("type") == "text" and type(part.get("text")) is str
    ]


def texts_of(event: Object) -> list[str]:
    """A `read` stores each line too."""
    parts = (*text_blocks(event), *objects(dig(event, "data", "meta", "lines")))
    return [part["text"] for part in parts if isinstance(part.get("text"), str)]


class Pairing(Generic[T]):
    """Carries a mark from a call to each event that holds its output. It is given one log's events in order.

    The output of a background job or a terminal comes with a later call, and
    that of a program's call with the program's.
    """

    def __init__(self) -> None:
        self._by_call: dict[str, list[T]] = {}
        self._by_job: dict[str, list[T]] = {}

    def mark(self, event: Object, call: ToolCall, marks: list[T]) -> None:
        marks = marks + self._by_job.get(str(call.arguments.get("job_id")), [])
        if call.tool.startswith("terminal_"):
            screen = self._by_job.setdefault(f"terminal {call.arguments.get('sessionId')}", [])
            screen += marks
            marks = screen if call.tool == "terminal_read" else marks
        self._by_call.pop(call.id, None)
        for call_id in filter(None, (call.id, dig(event, "data", "rootCallId"))) if marks else ():
            self._by_call.setdefault(str(call_id), []).extend(marks)

    def marks_of(self, result: Object) -> list[T]:
        marks = self._by_call.get(id_answered_by(result), []) if self._by_call else []
        for text in texts_of(result)[:1] if marks else ():
            for job in _JOB.findall(text[:200] + " " + text[-400:]):
                self._by_job.setdefault(job, marks)
        return marks
