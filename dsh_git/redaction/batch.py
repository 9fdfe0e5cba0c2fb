"""Many texts joined into one, so that each pattern runs once for thousands of short strings."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from dsh_git.patterns import Pattern

_SEPARATOR = b"\n\x1e\n"


class TextBatch:
    def __init__(self, texts: Sequence[bytes]) -> None:
        self.texts = texts
        self.joined = _SEPARATOR.join(texts)
        self._starts = [0, *accumulate(len(text) + len(_SEPARATOR) for text in texts)]

    def locate(self, position: int) -> tuple[int, int]:
        """Return the index of the text at a position in `joined`, and where that text starts."""
        index = bisect_right(self._starts, position) - 1
        return index, self._starts[index]

    def matches(self, pattern: Pattern) -> Iterator[tuple[int, int, int]]:
        """Yield each match as a text's index and a span in that text."""
        for match in pattern.finditer(self.joined):
            start, end = match.span()
            index, offset = self.locate(start)
            length = len(self.texts[index])
            if start - offset < length:
                yield index, start - offset, min(end - offset, length)
