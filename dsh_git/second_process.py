"""A second process, for work that threads cannot share in Python. It is this module, run as a program.

`multiprocessing` would not do. It forks beside our threads, or starts Python with the worktree on its path.
"""

import gc
import logging
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import Generic, TypeVar

from dsh_git import shipped
from dsh_git.errors import DshGitError
from dsh_git.messages import Reason

Task = TypeVar("Task")
Result = TypeVar("Result")

_SECONDS_WORTH_SHARING = 0.8  # The helper needs half of that to get ready.
_TASKS_AHEAD = 3
_TASKS_TIMED = 3


class Helper(Generic[Task, Result]):
    """A process that gets a copy of `work`, and ends with this one.

    If it is killed, as for lack of memory, a warning says so and this process does the remaining tasks.
    """

    def __init__(self, work: Callable[[Task], Result]) -> None:
        self._work = work
        self._is_stopped = False
        command = [*shipped.python_command(), "-m", __name__]
        pipe = subprocess.PIPE
        # A traceback could quote a secret.
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._line = ThreadPoolExecutor(1)
        self._line.submit(self._ask, pickle.dumps(work))

    def _ask(self, question: bytes) -> list[Result]:
        """Return the helper's result in a list. The list is empty if the task is left to this process."""
        assert self._process.stdin and self._process.stdout
        if self._is_stopped:
            return []
        try:
            self._process.stdin.write(question)
            self._process.stdin.flush()
            answer: list[Result] = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            if not self._is_stopped:
                logging.getLogger(__name__).warning("dsh-git: %s", Reason("second-process-ended"))
            self._is_stopped = True
            return []
        return answer

    def begin(self, task: Task) -> "StartedTask[Task, Result]":
        answer = self._line.submit(self._ask, pickle.dumps(task))
        return StartedTask(task, answer, self._work)

    def close(self) -> None:
        self._is_stopped = True
        self._process.kill()  # This frees the thread, if it is waiting for an answer.
        self._line.shutdown(cancel_futures=True)
        with suppress(OSError):  # Its pipe is broken by now.
            self._process.communicate()


class StartedTask(Generic[Task, Result]):
    def __init__(self, task: Task, answer: Future[list[Result]], work: Callable[[Task], Result]) -> None:
        self._task = task
        self._answer = answer
        self._work = work

    def is_done(self) -> bool:
        return self._answer.done()

    def result(self) -> Result:
        """Return the task's result. If the helper has not come to it, take it back and do it here."""
        was_taken_back = self._answer.cancel()
        if was_taken_back or not self._answer.result():
            return self._work(self._task)
        return self._answer.result()[0]


def _is_worth_sharing(durations: list[float], tasks_left: int) -> bool:
    if len(durations) < _TASKS_TIMED:
        return False
    median = sorted(durations[-_TASKS_TIMED:])[_TASKS_TIMED // 2]
    return median * tasks_left > _SECONDS_WORTH_SHARING


def shared_out(work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    """Yield each task's result, in any order. A helper takes some tasks, if that is worth its start."""
    helper = None
    started: list[StartedTask[Task, Result]] = []
    durations: list[float] = []
    with ExitStack() as stack:
        for done, task in enumerate(tasks):
            while started and started[0].is_done():
                yield started.pop(0).result()
            if not helper and _is_worth_sharing(durations, len(tasks) - done):
                helper = stack.enter_context(closing(Helper(work)))
            if helper and len(started) < _TASKS_AHEAD:
                started.append(helper.begin(task))
            else:
                start = time.monotonic()
                yield work(task)
                durations.append(time.monotonic() - start)
        for task_left in reversed(started):
            yield task_left.result()


def _reply(answer: list[object]) -> None:
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _serve() -> None:
    gc.set_threshold(100_000, 50, 100)
    work = pickle.load(sys.stdin.buffer)
    _reply([])
    while True:  # Until the first process closes the pipe.
        task = pickle.load(sys.stdin.buffer)
        try:
            _reply([work(task)])
        except DshGitError:
            _reply([])  # The first process repeats the task, and so raises the same error.


if __name__ == "__main__":
    _serve()
