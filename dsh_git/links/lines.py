"""Finding a line in a file, whatever a formatter has done to its spacing, quotes, commas and semicolons."""

import hashlib
import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from dsh_git import git, limits, store

_IGNORED = b" \t\r\f\v\"'`,;"
DISTINCTIVE_BYTES = 24
# Following a line that was wrapped or joined takes a search of the whole file.
LARGEST_SEARCHED = 256 * limits.KIB
_WORDS = re.compile(rb"[\w\x80-\xff]")
# Anyone might type these. Their spaces are gone.
_STOCK = re.compile(
    rb"""(?:import|\#include|\#pragma|\#!|\#-\*-|<\?|<!doctype|if__name__|usestrict).*
    | from[\w.]+import.* | (?:package|using|use)[\w.:{}*]+
    | \W*(?:return|pass|break|continue|else|try|finally|end|fi|done|esac|default)?
      (?:none|null|nil|true|false|err|[01])?\W*
    | iferr!=nil\{ | (?:def|func|fn)main\(\)\W* | </?(?:html|head|body|div)>
    """,
    re.VERBOSE | re.IGNORECASE,
)


def squeeze(line: bytes) -> bytes:
    """Take out what a formatter may change: spacing, quotes, commas and semicolons."""
    return line.translate(None, _IGNORED)


class Line(NamedTuple):
    """A squeezed line, with the nearest lines of text around it. At a file's ends those are empty."""

    text: bytes
    above: bytes
    below: bytes

    @property
    def has_words(self) -> bool:
        return bool(_WORDS.search(self.text))

    @property
    def is_telling(self) -> bool:
        """Tell whether it has words, and is no stock line that anyone might type."""
        return self.has_words and not (self.text.isascii() and _STOCK.fullmatch(self.text))

    @property
    def is_distinctive(self) -> bool:
        """Tell whether it is telling, and long enough to be known without its neighbours."""
        return len(self.text) >= DISTINCTIVE_BYTES and self.is_telling


def in_context(texts: list[bytes]) -> list[Line]:
    padded = [b"", *texts, b""]
    return [Line(text, padded[index], padded[index + 2]) for index, text in enumerate(texts)]


def _digest(*parts: bytes) -> int:
    return int.from_bytes(hashlib.sha256(b"\n".join(parts)).digest()[:6])


class FileText:
    """One version of a file. `data` is None where there is no file."""

    def __init__(self, data: bytes | None) -> None:
        self.data = data

    @cached_property
    def content_id(self) -> str:
        return "" if self.data is None else store.content_id(self.data)

    @cached_property
    def is_text(self) -> bool:
        return self.data is not None and not git.is_binary(self.data)

    @cached_property
    def _texts_by_number(self) -> dict[int, bytes]:
        rows = squeeze(self.data).split(b"\n") if self.data and self.is_text else []
        return {number: text for number, text in enumerate(rows, start=1) if text}

    @cached_property
    def numbers(self) -> list[int]:
        """Return the line number of each of `lines`."""
        return list(self._texts_by_number)

    @cached_property
    def lines(self) -> list[Line]:
        return in_context(list(self._texts_by_number.values()))

    @cached_property
    def _joined(self) -> bytes:
        return b"".join(self._texts_by_number.values())

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._texts_by_number.values()))]

    @cached_property
    def _indexes(self) -> dict[Line | bytes, list[int]]:
        """Return where each text stands, by itself and with its neighbours."""
        found: dict[Line | bytes, list[int]] = {}
        for index, line in enumerate(self.lines):
            found.setdefault(line, []).append(index)
            found.setdefault(line.text, []).append(index)
        return found

    def has_text(self, text: bytes) -> bool:
        return text in self._indexes

    def indexes_of_text(self, text: bytes) -> list[int]:
        return self._indexes.get(text, [])

    def has_seam(self, above: bytes, below: bytes) -> bool:
        """Tell whether two lines follow each other. An empty one is the start or the end of the file."""
        if not above:
            return not self.lines or self.lines[0].text == below
        return any(self.lines[index].below == below for index in self._indexes.get(above, []))

    def find(self, line: Line) -> list[int]:
        """Return the indexes that a line has in `lines`. A short or repeated one needs its neighbours."""
        if line in self._indexes:
            return self._indexes[line]
        start = self._only_start(line.text) if line.has_words else None
        is_placed = start is not None and (line.is_distinctive or self._has_a_neighbour(line, start))
        if not is_placed:
            start = self._start_between_neighbours(line)
        if start is None:
            return []
        first = bisect_right(self._starts, start) - 1
        return list(range(first, bisect_right(self._starts, start + len(line.text) - 1)))

    def _search(self, text: bytes, start: int = 0) -> int | None:
        """Return where a text next stands in the joined lines. A large file is not searched."""
        if len(self._joined) > LARGEST_SEARCHED:
            return None
        position = self._joined.find(text, start)
        return position if position >= 0 else None

    def _only_start(self, text: bytes) -> int | None:
        """Return where a text stands just once, as one line or wrapped over several."""
        if indexes := self._indexes.get(text):
            return self._starts[indexes[0]] if len(indexes) == 1 else None
        start = self._search(text)
        if start is None or self._search(text, start + 1) is not None:
            return None
        fills_whole_lines = self._is_line_start(start) and self._is_line_start(start + len(text))
        return start if fills_whole_lines else None

    def _is_line_start(self, position: int) -> bool:
        return self._starts[bisect_right(self._starts, position) - 1] == position

    def _has_a_neighbour(self, line: Line, start: int) -> bool:
        end = start + len(line.text)
        has_above = self._joined.endswith(line.above, 0, start) if line.above else start == 0
        has_below = self._joined.startswith(line.below, end) if line.below else end == len(self._joined)
        return has_above or has_below

    def _start_between_neighbours(self, line: Line) -> int | None:
        if not line.above or not line.below:
            return None
        start = self._search(line.above + line.text + line.below)
        return None if start is None else start + len(line.above)

    # A line is recognised by its digests where its text cannot be shared.

    def digests_at(self, index: int) -> list[list[int]]:
        """Return the ways to recognise a line. The first survives the most change around it."""
        line = self.lines[index]
        ways = [[_digest(line.above, line.text, line.below)]]
        if line.has_words and len(self._indexes[line.text]) == 1:
            ways.insert(0, [_digest(line.above, line.text, b"?"), _digest(b"?", line.text, line.below)])
            if line.is_distinctive:
                ways.insert(0, [_digest(line.text)])
        return ways

    @cached_property
    def indexes_by_digest(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for index in range(len(self.lines)):
            for way in self.digests_at(index):
                for digest in way:
                    found.setdefault(digest, []).append(index)
        return found
