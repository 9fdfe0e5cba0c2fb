"""A quick first look at whether a program has printed a line of a file that no call named."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from dsh_git.privacy import passages

_PUNCTUATION = bytes(byte for byte in range(1, 0x80) if not chr(byte).isalnum() and byte != ord("\n"))
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_IDEOGRAPH_STARTS = [bytes([byte]) for byte in range(0xE2, 0xF0)]
_SHORTEST = 8


def _spaced(text: str) -> bytes:
    """Return a text in small letters, with a space for each mark and before each ideograph."""
    data = text.lower().encode(errors="replace").translate(_TO_SPACES, delete=b"\0")
    if data.isascii():
        return data
    for start in _IDEOGRAPH_STARTS:
        data = data.replace(start, b" " + start)
    return data


class Printed:
    """All that a session's programs printed."""

    def __init__(self, outputs: Iterable[str]) -> None:
        self._in_order = _spaced("\n".join(map(passages.unescaped, outputs))).split()
        self._words = set(self._in_order)

    @cached_property
    def _pairs(self) -> set[tuple[bytes, bytes]]:
        return set(pairwise(self._in_order))

    def may_have_line_of(self, text: str) -> bool:
        """Tell whether each word of some line was printed, and each pair of neighbours in it too."""
        lines = map(bytes.split, _spaced(text).split(b"\n"))
        for words in filter(self._words.issuperset, lines):
            is_plain_word = len(words) == 1 and words[0].isalpha()
            is_distinctive = sum(map(len, words)) >= _SHORTEST and not is_plain_word
            if is_distinctive and self._pairs.issuperset(pairwise(words)):
                return True
        return False
