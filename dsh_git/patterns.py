"""RE2 patterns over bytes. They run in linear time, whoever wrote the pattern or the text."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import re2

from dsh_git.limits import MIB


class PatternMatch(Protocol):
    def span(self, group: int = 0) -> tuple[int, int]: ...


class Pattern(Protocol):
    @property
    def groups(self) -> int: ...

    def finditer(self, text: bytes, pos: int = 0, endpos: int = ...) -> Iterator[PatternMatch]: ...

    def search(self, text: bytes, pos: int = 0) -> PatternMatch | None: ...


def _options(*, utf8: bool) -> Any:
    options = re2.Options()
    options.encoding = options.Encoding.UTF8 if utf8 else options.Encoding.LATIN1
    options.log_errors = False
    options.max_mem = 64 * MIB
    return options


def any_of(patterns: Sequence[str]) -> Callable[[bytes], list[int]]:
    """Return a function that tells, in one pass, which of these patterns occur in a text."""
    combined = re2.Set.SearchSet(_options(utf8=False))
    for pattern in (*patterns, r"\A"):
        combined.Add(pattern.encode())
    combined.Compile()

    def occurring(text: bytes) -> list[int]:
        # The last pattern always matches, so no match at all means that RE2 ran out of memory.
        found = sorted(combined.Match(text) or range(len(patterns) + 1))
        return found[:-1]

    return occurring


def linear(pattern: str | bytes, *, utf8: bool = False) -> Pattern:
    """Compile a pattern, or raise ValueError. Unless `utf8` is set, each byte is one character."""
    options = _options(utf8=utf8)
    try:
        compiled: Pattern = re2.compile(pattern.encode() if isinstance(pattern, str) else pattern, options)
    except re2.error as error:
        raise ValueError(error.args[0].decode(errors="replace").split(":")[0]) from None
    return compiled
