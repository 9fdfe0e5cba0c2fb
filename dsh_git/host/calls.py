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
    """Return a call's arguments, or none. A model may send anything, and a cut-off call is no JSON."""
    try:
        fields = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def call_in(event: Object) -> ToolCall:
    data = event["data"]
    call_id = dig(data, "subCallId") or dig(data, "callId")
    arguments = parse_arguments(dig(data, "arguments"))
    return ToolCall(id=str(call_id), tool=str(dig(data, "name")), arguments=arguments)


def id_answered_by(result: Object) -> str:
    """Return the id of the call that a result answers. Before format 4, that is in its one block."""
    message = dig(result, "data", "message")
    ids = (dig(part, "toolCallId") for part in (message, *objects(dig(message, "content"))))
    return str(next(filter(None, ids), dig(result, "data", "subCallId")))


def is_failure(result: Object) -> bool:
    """Tell whether a result is marked as an error. Before format 4, that is in its one block."""
    message = dig(result, "data", "message")
    return any(dig(part, "isError") is True for part in (message, *objects(dig(message, "content"))))


def text_blocks(event: Object) -> list[Object]:
    """Return the text blocks of a message or a tool's result, each as it is stored."""
    blocks = objects(dig(event, "data", "message", "content") or dig(event, "data", "content"))
    inner = [part for block in blocks for part in objects(block.get("content"))]
    return [
        part for part in (*blocks, *inner) if part.get("type") == "text" and type(part.get("text")) is str
    ]


def texts_of(event: Object) -> list[str]:
    """Return the texts of a message or a tool's result, with the lines that a `read` stores too."""
    parts = (*text_blocks(event), *objects(dig(event, "data", "meta", "lines")))
    return [part["text"] for part in parts if isinstance(part.get("text"), str)]


class Pairing(Generic[T]):
    """A carrier of marks from a call to each event that holds its output.

    It is given one log's events in order. The output of a background job or a terminal comes with a later
    call, and that of a program's call with the program's.
    """

    def __init__(self) -> None:
        self._by_call: dict[str, list[T]] = {}
        self._by_job: dict[str, list[T]] = {}

    def mark(self, event: Object, call: ToolCall, marks: list[T]) -> None:
        """Give a call these marks, and those of the job or terminal whose output it reads."""
        marks = marks + self._by_job.get(str(call.arguments.get("job_id")), [])
        if call.tool.startswith("terminal_"):
            screen = self._by_job.setdefault(f"terminal {call.arguments.get('sessionId')}", [])
            screen += marks
            if call.tool == "terminal_read":
                marks = screen
        self._by_call.pop(call.id, None)
        if not marks:
            return
        for call_id in filter(None, (call.id, dig(event, "data", "rootCallId"))):
            self._by_call.setdefault(str(call_id), []).extend(marks)

    def marks_of(self, result: Object) -> list[T]:
        """Return the marks of the call that a result answers, and pass them on to any job that it names."""
        if not self._by_call:
            return []
        marks = self._by_call.get(id_answered_by(result), [])
        if not marks:
            return []
        if texts := texts_of(result):
            both_ends = texts[0][:200] + " " + texts[0][-400:]
            for job in _JOB.findall(both_ends):
                self._by_job.setdefault(job, marks)
        return marks
