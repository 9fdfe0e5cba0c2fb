"""A scripted model on loopback. It speaks both wire protocols that DSH releases use."""

import itertools
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.logs import pieces


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    cut_off: bool = False


def call(tool, **arguments):
    return Reply(calls=[(tool, arguments)])


def bash(command, **options):
    return call("bash", command=command, description="Run it", **options)


_call_numbers = itertools.count(1)


def _chat_completions(reply):
    deltas = [{"role": "assistant"}, *({"reasoning_content": piece} for piece in pieces(reply.reasoning))]
    deltas += [{"content": piece} for piece in pieces(reply.text)]
    for index, (tool, arguments) in enumerate(reply.calls):
        opening = {
            "id": f"call_{next(_call_numbers)}",
            "type": "function",
            "function": {"name": tool, "arguments": ""},
        }
        parts = [opening, *({"function": {"arguments": piece}} for piece in pieces(json.dumps(arguments)))]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    for delta in deltas:
        yield f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': None}]})}"
    if not reply.cut_off:
        ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.calls else "stop"}
        yield (
            "data: "
            f"{json.dumps({'choices': [ending], 'usage': {'prompt_tokens': 9, 'completion_tokens': 9}})}"
        )
        yield "data: [DONE]"


def _messages(reply):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}"

    blocks = [({"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", reply.reasoning)]
    blocks += [({"type": "text", "text": ""}, "text_delta", "text", reply.text)]
    for tool, arguments in reply.calls:
        opening = {"type": "tool_use", "id": f"call_{next(_call_numbers)}", "name": tool, "input": {}}
        blocks.append((opening, "input_json_delta", "partial_json", json.dumps(arguments)))
    usage = {"input_tokens": 9, "output_tokens": 0}
    yield event(
        "message_start", message={"id": "scripted", "role": "assistant", "content": [], "usage": usage}
    )
    for index, (opening, kind, key, text) in enumerate(block for block in blocks if block[3]):
        yield event("content_block_start", index=index, content_block=opening)
        for piece in pieces(text):
            yield event("content_block_delta", index=index, delta={"type": kind, key: piece})
        if key == "thinking":
            yield event(
                "content_block_delta", index=index, delta={"type": "signature_delta", "signature": "signed"}
            )
        if reply.cut_off:
            return
        yield event("content_block_stop", index=index)
    reason = "tool_use" if reply.calls else "end_turn"
    yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 9})
    yield event("message_stop")


class Model(ThreadingHTTPServer):
    """`script[word]` holds the replies, one a step, to the latest user message that has that word.

    A function among them is called on the way, for what a person does between two steps.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = {}, []
        self.title = "A scripted title"
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply_to(self, request):
        if not request.get("tools"):
            return Reply(self.title)
        self.requests.append(request)
        said = json.dumps(
            [message["content"] for message in request["messages"] if message["role"] == "user"]
        )
        latest = max((word for word in self.script if word in said), key=said.rfind, default=None)
        replies = self.script.get(latest, [])
        while replies and callable(replies[0]):
            replies.pop(0)()
        return replies.pop(0) if replies else Reply("ok")

    @property
    def last_history(self):
        return json.dumps(self.requests[-1]["messages"], ensure_ascii=False)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        wire = {"messages": _messages, "completions": _chat_completions}.get(self.path.rpartition("/")[2])
        if wire is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(
            "".join(f"{event}\n\n" for event in wire(self.server.reply_to(json.loads(body)))).encode()
        )
        return None
