"""What a saved text has in the place of what its log has."""

import re
from itertools import accumulate
from typing import NamedTuple

from dsh_git import git
from dsh_git.redaction import placeholders

_PLACEHOLDER = re.compile(placeholders.PATTERN)
_LINE = re.compile(r"(?:[^\n\\]|\\[^n]|\\\Z)*+(?:\n|\\n|\Z)", re.DOTALL)  # JSON spells a line end as \n.
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"\[REDACTED:[a-z-]+:\d+\]|\\u[dD][89abAB]\w\w\\u\w{{4}}|\\u\w{{4}}|\\.|[^\W_{_IDEOGRAPHS}]+|[ \t]+|.",
    re.DOTALL,
)
_LONGEST_VALUE = 16_384


class Hunk(NamedTuple):
    """A span of the text that shows more, and what the other has there."""

    start: int
    end: int
    stand_in: str


def hunks(shown: str, saved: str) -> list[Hunk]:
    """Compare two texts: exactly where placeholders explain it all, and else word by word."""
    if (exact := _at_placeholders(shown, saved)) is not None:
        return exact
    found = []
    for lines in _differences(_LINE.findall(shown), _LINE.findall(saved)):
        for hunk in _in_lines(shown[lines.start : lines.end], lines.stand_in):
            found.append(Hunk(lines.start + hunk.start, lines.start + hunk.end, hunk.stand_in))
    return found


def _at_placeholders(shown: str, saved: str) -> list[Hunk] | None:
    """Return what each placeholder stands for, or None if the texts differ in any other way."""
    marks = [match[0] for match in _PLACEHOLDER.finditer(saved)]
    first, *pieces = _PLACEHOLDER.split(saved)[::3]
    if not marks or not shown.startswith(first) or not shown.endswith(pieces[-1]):
        return None
    found = []
    position = len(first)
    last_end = len(shown) - len(pieces[-1])
    for number, (mark, piece) in enumerate(zip(marks, pieces, strict=True), start=1):
        earliest = position + (len(mark) if shown.startswith(mark, position) else 1)
        end = last_end if number == len(marks) else shown.find(piece, earliest, last_end)
        if not 0 < end - position <= _LONGEST_VALUE or "\n" in shown[position:end]:
            return None
        if shown[position:end] != mark:
            found.append(Hunk(position, end, mark))
        position = end + len(piece)
    return found


def _in_lines(shown: str, saved: str) -> list[Hunk]:
    shown_lines = _LINE.findall(shown)
    saved_lines = _LINE.findall(saved)
    if len(shown_lines) != len(saved_lines):
        return _in_words(shown, saved)
    found = []
    offset = 0
    for one, other in zip(shown_lines, saved_lines, strict=True):
        in_line = _at_placeholders(one, other)
        if in_line is None:
            in_line = _in_words(one, other)
        for hunk in in_line:
            found.append(Hunk(offset + hunk.start, offset + hunk.end, hunk.stand_in))
        offset += len(one)
    return found


def _in_words(shown: str, saved: str) -> list[Hunk]:
    """Compare two texts word by word.

    Changed words with only a space between them are one phrase, unless one became a placeholder.
    """
    phrases: list[Hunk] = []
    for hunk in _differences(_WORD.findall(shown), _WORD.findall(saved)):
        last = phrases[-1] if phrases else None
        gap = shown[last.end : hunk.start] if last else ""
        if last and gap.isspace() and not _PLACEHOLDER.search(last.stand_in + hunk.stand_in):
            phrases[-1] = Hunk(last.start, hunk.end, last.stand_in + gap + hunk.stand_in)
        else:
            phrases.append(hunk)
    return phrases


def _differences(shown: list[str], saved: list[str]) -> list[Hunk]:
    """Compare two lists of lines or of words."""
    offsets = [0, *accumulate(map(len, shown))]
    return [
        Hunk(offsets[old.start], offsets[old.stop], "".join(saved[new.start : new.stop]))
        for old, new in git.patches.changed_ranges(shown, saved)
    ]


def lines_lacking(shown: str, kept_pieces: list[str]) -> list[str]:
    """Return the lines of a text that lie between the pieces which were kept of it."""
    found = []
    position = 0
    for number, piece in enumerate(kept_pieces):
        start, *rest = _PLACEHOLDER.split(piece)[::3]
        is_empty_end = not piece and number == len(kept_pieces) - 1
        at = len(shown) if is_empty_end else shown.find(start, position + bool(number))
        end = shown.find(rest[-1], at) if rest and at >= 0 else at
        if end < 0:
            break
        found += shown[position:at].splitlines()
        position = end + len(rest[-1] if rest else start)
    return [line.strip() for line in found]


def apply(text: str, replacements: list[Hunk]) -> str:
    """Put the stand-ins in. Where hunks overlap, the first stands for them all."""
    pieces = []
    position = 0
    done = set()
    for hunk in sorted(replacements, key=lambda hunk: (hunk.start, -hunk.end)):
        if hunk.start >= position and (hunk.start, hunk.end) not in done:
            pieces += [text[position : hunk.start], hunk.stand_in]
        done.add((hunk.start, hunk.end))
        position = max(position, hunk.end)
    return "".join([*pieces, text[position:]])
