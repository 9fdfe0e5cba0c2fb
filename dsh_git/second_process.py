"""A second process, for work that threads cannot share in Python: this module, run as a program.

`multiprocessing` would not do. It forks beside our threads, or starts Python with the worktree on its path.
"""

import gc
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import Generic, TypeVar

from dsh_git import shipped

Task = TypeVar("Task")
Result = TypeVar("Result")

_SECONDS_WORTH_SHARING = 0.8  # The helper needs half of that to get ready.
_TASKS_AHEAD = 3


class Helper(Generic[Task, Result]):
    """It gets a copy of `work`, and ends with this process. If it fails, the task is done here."""

    def __init__(self, work: Callable[[Task], Result]) -> None:
        self._work = work
        self._process: subprocess.Popen[bytes] | None = None
        self._line = ThreadPoolExecutor(1)
        self._line.submit(self._start, pickle.dumps(work))

    def _start(self, work: bytes) -> None:
        command, pipe = [*shipped.python_command(), "-m", __name__], subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._send(work)

    def _send(self, data: bytes) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.write(data)
        self._process.stdin.flush()

    def _ask(self, task: Task) -> list[Result]:
        with suppress(Exception):  # Unpickling what is no pickle can raise anything.
            if self._process and self._process.stdout:
                self._send(pickle.dumps(task))
                return [pickle.load(self._process.stdout)]
        self._stop()  # Its next answer could be that of another task.
        return []

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()

    def begin(self, task: Task) -> "Begun[Task, Result]":
        return Begun(task, self._line.submit(self._ask, task), self._work)

    def close(self) -> None:
        self._line.shutdown(wait=False, cancel_futures=True)
        if process := self._process:
            process.kill()  # This frees a thread that waits for it.
        self._line.shutdown()
        self._stop()


class Begun(Generic[Task, Result]):
    def __init__(self, task: Task, answer: Future[list[Result]], work: Callable[[Task], Result]) -> None:
        self._task, self._answer, self._work = task, answer, work

    def is_done(self) -> bool:
        return self._answer.done()

    def result(self) -> Result:
        """A task that the helper has not come to is taken back."""
        answer = [] if self._answer.cancel() else self._answer.result()
        return answer[0] if answer else self._work(self._task)


def shared_out(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """The results, in any order. A helper takes some, if that is worth its start."""
    helper, begun, seconds = None, list[Begun[Task, Result]](), list[float]()
    with ExitStack() as stack:
        for done, task in enumerate(tasks):
            while begun and begun[0].is_done():
                yield begun.pop(0).result()
            if (
                not helper
                and done > 2
                and sorted(seconds[-3:])[1] * (len(tasks) - done) > _SECONDS_WORTH_SHARING
            ):
                helper = stack.enter_context(closing(Helper(work)))
            if helper and len(begun) < _TASKS_AHEAD:
                begun.append(helper.begin(task))
            else:
                started = time.monotonic()
                yield work(task)
                seconds.append(time.monotonic() - started)
        yield from (one.result() for one in reversed(begun))


if __name__ == "__main__":
    gc.set_threshold(100_000, 50, 100)
    with suppress(EOFError):
        copy = pickle.load(sys.stdin.buffer)
        while True:
            pickle.dump(copy(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
