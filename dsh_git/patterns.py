"""RE2 patterns over bytes. They run in linear time, whoever wrote the pattern or the text."""

from collections.abc import Iterator
from typing import Protocol

import re2

from dsh_git.limits import MIB


class Match(Protocol):
    def span(self, group: int = 0) -> tuple[int, int]: ...


class Pattern(Protocol):
    @property
    def groups(self) -> int: ...

    def finditer(self, text: bytes, pos: int = 0, endpos: int = ...) -> Iterator[Match]: ...

    def search(self, text: bytes, pos: int = 0) -> Match | None: ...


def linear(pattern: str | bytes, *, utf8: bool = False) -> Pattern:
    """Compile a pattern, or raise ValueError. Unless `utf8` is set, each byte is one character."""
    options = re2.Options()
    options.encoding = options.Encoding.UTF8 if utf8 else options.Encoding.LATIN1
    options.log_errors = False
    options.max_mem = 64 * MIB
    try:
        compiled: Pattern = re2.compile(pattern.encode() if isinstance(pattern, str) else pattern, options)
    except re2.error as error:
        raise ValueError(error.args[0].decode(errors="replace").split(":")[0]) from None
    return compiled
