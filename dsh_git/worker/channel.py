"""The line to the plugin: one JSON object a line on standard input and output."""

import itertools
import json
import queue
import sys
import threading
import time
from collections.abc import Iterator

from dsh_git.jsontext import Object
from dsh_git.store import SILENCE

_ANSWER_SECONDS = 18


class Channel:
    def __init__(self) -> None:
        self._writing = threading.Lock()
        self._serial = itertools.count(1)
        self._waiting: dict[int, queue.SimpleQueue[Object]] = {}
        self._last_sent = 0.0

    def send(self, message: Object) -> None:
        with self._writing:
            self._last_sent = time.monotonic()
            sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
            sys.stdout.buffer.flush()

    def still_working(self, _activity: object) -> None:
        """Send an empty message now and then, since the plugin takes a long silence for a hang."""
        if time.monotonic() - self._last_sent > 1:
            self.send({})

    def requests(self) -> Iterator[Object]:
        """Yield the plugin's requests, and hand its answers to the threads that wait for them."""
        for line in sys.stdin.buffer:
            message = json.loads(line)
            if "answers" not in message:
                yield message
            elif waiting := self._waiting.pop(message.pop("answers"), None):
                waiting.put(message)

    def ask(self, request: Object) -> Object:
        """Have the plugin do something inside the host."""
        serial = next(self._serial)
        answer = queue.SimpleQueue[Object]()
        self._waiting[serial] = answer
        self.send({**request, "ask": serial})
        try:
            return answer.get(timeout=_ANSWER_SECONDS)
        except queue.Empty:
            return dict(SILENCE)
