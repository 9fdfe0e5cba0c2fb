"""Long work says what it is doing here; a front decides whether and how to show it."""

from collections.abc import Callable

from dsh_git.messages import Reason

Listener = Callable[[Reason], None]
listeners: list[Listener] = []


def report(code: str, /, **values: object) -> None:
    for listener in listeners:
        listener(Reason(code, **values))
