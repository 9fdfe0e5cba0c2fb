"""Long work says what it is doing here; a front decides whether and how to show it."""

from collections.abc import Callable

Listener = Callable[[str], None]
listeners: list[Listener] = []


def report(activity: str) -> None:
    for listener in listeners:
        listener(activity)
