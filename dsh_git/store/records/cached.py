"""The records that caches hold or depend on."""

from typing import Annotated

from msgspec import Meta, Struct

from dsh_git.messages import Reason


class LogSummary(Struct):
    """What a list shows of a log. `stamp` is the size and time that the log had when it was read."""

    stamp: tuple[int, float]
    title: str = ""
    events: int = 0
    problem: Reason | None = None
    turns: int = 0


class Titles(Struct):
    """The cached summaries of logs, and the stamp of the rules that redacted them."""

    rules: str
    sessions: dict[str, LogSummary]


class FingerprintKey(Struct):
    key: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
