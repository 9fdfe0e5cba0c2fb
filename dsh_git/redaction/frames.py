"""Taking off a tool's frame: line numbers, diff marks, `path:line:`, log prefixes and wrapping.

The rules then read the text as its file has it, and know nothing of frames.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from dsh_git.patterns import Pattern, linear

Span = tuple[int, int]

_PATH = rb"(?:[A-Za-z]:)?[\w./\\@~+\x80-\xff\[\]()$-]{0,200}?"
_FILE = _PATH + rb"(?:[/\\][\w.\x80-\xff-]{1,100}?|\.[A-Za-z]\w{0,9})"
_NUMBER = re.compile(rb"(?m)^(?: {0,6}|Line )(\d{1,7})(: |:$|\t|:(?!\d\d\b)|-(?!\d))")
_MATCH = re.compile(rb"(?m)^(?:> |  )?%b(?::\d{1,7}:(?:\d{1,4}:(?!\d))?|-\d{1,7}-)" % _FILE)
_NAMED = re.compile(rb"(?m)^%b:(?!//)" % _FILE)
_HUNK = re.compile(rb"(?m)^@@+ -\d[^\n]* @@.*\n((?:[-+ \\][^\n]*(?:\n|\Z)|\n)*)")
_MARK = re.compile(rb"(?m)^[-+ ]")
_UNMARKED_LINE = re.compile(rb"(?m)^[^-+ \n]")
_LOG_PREFIX = re.compile(
    rb"""(?m)^(?: [\w.-]{1,60}[ ]+\|[ ] | \[[\w./ -]{1,60}\][ ]
    | \[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2}[ ][ \d]\d[ ])?
      \d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?[ ]
      (?:[ ]?\[?(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR)\]?:?[ ])?
    )+""",
    re.VERBOSE,
)
_TIME_OR_PATH = re.compile(rb"\[?\d{4}-\d\d-\d\d|[\w./-]*/[\w-]*\.\w+:")
# One quick look spares most texts all the patterns above.
_FRAME_START = (
    rb"(?m)^(?: {0,6}\d|Line \d|[+\[]|@@|(?:> |  )?[^\s:]*(?:[./\\][^\s:]*:|-\d+-)"
    rb"|[\w.-]+ +\| |\w{3} +\d+ \d)"
)
_MAY_BE_FRAMED = linear(_FRAME_START)
# The host logs each line of a file as a text of its own, and a call into RE2 costs more than its search.
_SHORT = 160
_SHORT_MAY_BE_FRAMED = re.compile(_FRAME_START.replace(rb"\s", rb"\t\n\f\r "))
# Every frame of a kind holds this, which RE2 looks for many times faster than `re` tries each line.
_NEEDED_BY = {
    _NUMBER: rb"(?m)^(?: *|Line )\d+[:\t-]",
    _MATCH: rb"(?m)^(?:> |  )?(?:[A-Za-z]:)?[^ \n:]+(?::\d+:|-\d+-)",
    _NAMED: rb"(?m)^(?:[A-Za-z]:)?[^ \n:]*[./\\][^ \n:]+:",
    _LOG_PREFIX: rb"(?m)^[\w.-]+ +\| |^\[[\w./ -]+\] |\d\d:\d\d:\d\d",
}
_MAY_BE_WRAPPED = linear(rb"[\w+/=$.-]{12}(?:\r?\n[\w+/=$.-]| ?(?:\||\xe2\x94[\x82\x83]))")
_TOKEN_AT_LINE_BREAK = linear(rb"[\w+/=$.-]{12}(?:\r[^\n]*)?\n[\w+/=$.-]{2}")
_TOKEN_END = re.compile(rb"[\w+/=$.-]{12}\Z")
_CONTINUES = re.compile(rb"(?![A-Za-z_][A-Za-z_]{2,}\d?(?:=[^=]|: ))[\w+/=$.-]{2}")
_NARROWEST = 40
_TERMINAL_WIDTHS = (72, 76, 80, 100, 120, 132)
_MOST_WRAPPED_LINES = 40
_CELL_EDGE = re.compile(rb"\||\xe2\x94[\x82\x83]")
_EMPTY_CELL = linear(rb"(?:%b)[ \t\v\f]*(?:%b)" % (_CELL_EDGE.pattern, _CELL_EDGE.pattern))

_linear = cache(linear)


class View:
    """A text made of pieces of another."""

    def __init__(self, source: bytes, pieces: list[Span]) -> None:
        self._pieces = pieces
        self.text = b"".join(source[start:end] for start, end in pieces)

    def spans_in_source(self, spans: list[Span]) -> Iterator[tuple[int, Span]]:
        """Yield where each span stands in the source, with its index. One may lie in several pieces."""
        starts = [0, *accumulate(end - start for start, end in self._pieces)]
        for index, (start, end) in enumerate(spans):
            for number in range(bisect_right(starts, start) - 1, len(self._pieces)):
                if starts[number] >= end:
                    break
                shift = self._pieces[number][0] - starts[number]
                first = max(start, starts[number])
                last = min(end, starts[number + 1])
                if first < last:
                    yield index, (first + shift, last + shift)


class Unframed(NamedTuple):
    """The views of a text without its frame.

    Where the frame `is_certain`, the views stand for the text. Otherwise the text is read as well.
    """

    views: list[View]
    is_certain: bool


def unframed(text: bytes) -> Unframed:
    """Return the views of a text without its outermost frame, or else with its wrapped lines joined."""
    quick_look = _SHORT_MAY_BE_FRAMED if len(text) < _SHORT else _MAY_BE_FRAMED
    frames, is_certain = _frames(text) if quick_look.search(text) else ([], False)
    if not frames:
        return Unframed(_unwrapped(text), is_certain=False)
    edges = [0, *(edge for frame in frames for edge in frame), len(text)]
    views = [View(text, list(zip(edges[::2], edges[1::2], strict=True)))]
    if is_certain:
        names = [frame for frame in frames if frame[1] - frame[0] > 12]
        if names:
            views.append(View(text, names))  # A file's name can hold a secret too.
    return Unframed(views, is_certain)


def _frames(text: bytes) -> tuple[list[Span], bool]:
    """Return the outermost kind of frame that a text has, and whether it can be nothing else."""
    if b"@@ -" in text:
        if hunks := list(_HUNK.finditer(text)):
            return [mark.span() for hunk in hunks for mark in _MARK.finditer(text, *hunk.span(1))], True
    numbers = _at_line_starts(_NUMBER, text)
    if _count_up(numbers, text):
        return [number.span() for number in numbers], True
    if matches := _at_line_starts(_MATCH, text):
        return [match.span() for match in matches], all(b"/" in match[0] for match in matches)
    is_piece_of_diff = not _UNMARKED_LINE.search(text) and b"\n+" in b"\n" + text
    if is_piece_of_diff:
        return [mark.span() for mark in _MARK.finditer(text)], False
    found = max(numbers, _at_line_starts(_LOG_PREFIX, text), _at_line_starts(_NAMED, text), key=len)
    is_frame = len(found) > 2 or 2 * len(found) > text.count(b"\n")
    is_on_each_line = len(found) == text.rstrip(b"\n").count(b"\n") + 1
    is_certain = is_on_each_line and all(_TIME_OR_PATH.match(frame[0]) for frame in found)
    return [frame.span() for frame in found if is_frame], is_certain


def _at_line_starts(frame: re.Pattern[bytes], text: bytes) -> list[re.Match[bytes]]:
    if len(text) >= _SHORT and not _linear(_NEEDED_BY[frame]).search(text):
        return []
    return list(frame.finditer(text))


def _count_up(numbers: list[re.Match[bytes]], text: bytes) -> bool:
    """Tell whether they number line after line. A table's ids do so too, but under a heading."""
    if not numbers or (numbers[0][2] != b": " and numbers[0].start()):
        return False
    is_each_line = text.count(b"\n", numbers[0].start(), numbers[-1].start()) == len(numbers) - 1
    is_alone = len(numbers) == 1 and numbers[0][2] in (b"\t", b"-") and not numbers[0][0].startswith(b" ")
    return is_each_line and not is_alone and all(int(b[1]) == int(a[1]) + 1 for a, b in pairwise(numbers))


def _unwrapped(text: bytes) -> list[View]:
    """Return a view of each run of lines or cells that a token may be wrapped over."""
    if b"\n" not in text or not _MAY_BE_WRAPPED.search(text):
        return []
    runs = [*_wrapped_by_a_terminal(text), *_wrapped_in_cells(text)]
    return [View(text, run) for run in runs if 1 < len(run) <= _MOST_WRAPPED_LINES]


class _Line(NamedTuple):
    """One line of a text.

    What a terminal shows of it runs from `start` to `end`. `next_start` is past its line feed.
    """

    start: int
    end: int
    next_start: int

    @classmethod
    def at(cls, text: bytes, position: int) -> "_Line":
        start = text.rfind(b"\n", 0, position) + 1
        line_feed = text.find(b"\n", start)
        if line_feed < 0:
            line_feed = len(text)
        carriage_return = text.find(b"\r", start, line_feed)
        end = line_feed if carriage_return < 0 else carriage_return
        return cls(start, end, line_feed + 1)

    @property
    def width(self) -> int:
        return self.end - self.start

    @property
    def span(self) -> Span:
        return self.start, self.end


def _lines_with(pattern: Pattern, text: bytes) -> Iterator[_Line]:
    position = 0
    while position < len(text):
        if not (match := pattern.search(text, position)):
            return
        line = _Line.at(text, match.span()[0])
        yield line
        position = line.next_start


def _wrapped_by_a_terminal(text: bytes) -> Iterator[list[Span]]:
    """Yield each run of lines in which a token reaches the right edge and goes on below."""
    run: list[Span] = []
    for line in _lines_with(_TOKEN_AT_LINE_BREAK, text):
        below = _Line.at(text, line.next_start)
        if not _goes_on(text, line, below):
            continue
        if not run or run[-1] != line.span:
            yield run
            run = [line.span]
        run.append(below.span)
    yield run


def _goes_on(text: bytes, line: _Line, below: _Line) -> bool:
    """Tell whether a line is full, and ends in a token that the line below continues."""
    if line.width < max(_NARROWEST, below.width):
        return False
    is_as_wide_as_above = line.start > 0 and _Line.at(text, line.start - 1).width == line.width
    is_full = line.width in _TERMINAL_WIDTHS or line.width == below.width or is_as_wide_as_above
    ends_in_token = _TOKEN_END.search(text, line.end - 12, line.end)
    return is_full and bool(ends_in_token and _CONTINUES.match(text, below.start))


def _cells(text: bytes, line: _Line) -> list[Span]:
    edges = [edge.span() for edge in _CELL_EDGE.finditer(text, *line.span)]
    return [_trimmed(text, left[1], right[0]) for left, right in pairwise(edges)]


def _wrapped_in_cells(text: bytes) -> Iterator[list[Span]]:
    """Yield the pieces of each cell that goes on in the rows below, whose first cell is empty."""
    columns: list[list[Span]] = []
    read_until = 0
    for line in _lines_with(_EMPTY_CELL, text):
        if line.start != read_until:
            yield from columns
            columns = [[cell] for cell in _cells(text, _Line.at(text, line.start - 1))]
        read_until = line.next_start
        cells = _cells(text, line)
        if len(cells) == len(columns) > 1 and cells[0][0] == cells[0][1]:
            for column, (start, end) in zip(columns, cells, strict=True):
                if start < end:
                    column.append((start, end))
        else:
            yield from columns
            columns = [[cell] for cell in cells]
    yield from columns


def _trimmed(text: bytes, start: int, end: int) -> Span:
    cell = text[start:end]
    first = start + len(cell) - len(cell.lstrip())
    return first, first + len(cell.strip())
