"""What every rule is, and what it reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Hit(NamedTuple):
    """A secret's span in one text, and its kind."""

    start: int
    end: int
    kind: str
    # For one line of a secret that has several: what all its lines share.
    whole: bytes = b""


@dataclass(frozen=True)
class Rule:
    """One way to find secrets.

    `trigger` is an RE2 pattern that finds candidates quickly, in many texts at once.
    `read` gets one text and the trigger's span in it. It looks a bounded distance around that span,
    which keeps the whole scan linear.

    Most triggers are first looked for all together. One that `is_common` would only slow that down.
    """

    trigger: str
    read: Callable[[bytes, int, int], Iterable[Hit]]
    is_common: bool = False


def decode(value: bytes) -> str:
    return value.decode(errors="replace")


def line_before(text: bytes, position: int, reach: int = 200) -> bytes:
    """Return what leads up to a position on its line, at most `reach` bytes of it."""
    return text[max(0, position - reach) : position].rpartition(b"\n")[2]
