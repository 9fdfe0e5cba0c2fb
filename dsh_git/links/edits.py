"""The edits in a patch, and whether a later change of the file has made them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from dsh_git import git
from dsh_git.links import lines
from dsh_git.links.lines import FileText, Line

_ENOUGH_BYTES = 2 * lines.DISTINCTIVE_BYTES
_PIECE_BYTES = 5


def _hunks(patch: bytes) -> list[list[tuple[bytes, bytes]]]:
    """Return each hunk's rows that have text, as a sign and the squeezed text."""
    found = []
    for hunk in re.split(rb"(?m)^@@.*\n", patch):
        rows = [(row[:1], lines.squeeze(row[1:])) for row in hunk.split(b"\n")]
        found.append([(sign, text) for sign, text in rows if text and sign in (b" ", b"+", b"-")])
    return found


def _side(rows: list[tuple[bytes, bytes]], sign: bytes) -> dict[int, Line]:
    """Return the old or the new side of a hunk, by row."""
    numbers = [number for number, row in enumerate(rows) if row[0] in (b" ", sign)]
    return dict(zip(numbers, lines.in_context([rows[number][1] for number in numbers]), strict=True))


def _text_of(version: FileText) -> bytes:
    """Return a version's contents, or nothing if it is binary or no file."""
    return version.data if version.data and version.is_text else b""


class Difference:
    """What one commit does to one file."""

    def __init__(self, before: FileText, after: FileText, *, is_renamed: bool = False) -> None:
        self.is_renamed = is_renamed
        self.before = before
        self.after = after

    @cached_property
    def _rows(self) -> list[tuple[bytes, bytes]]:
        patch = git.patches.between(_text_of(self.before), _text_of(self.after))
        return [row for hunk in _hunks(patch) for row in hunk]

    @cached_property
    def _gains(self) -> Counter[bytes]:
        gains = Counter(text for sign, text in self._rows if sign == b"+")
        gains.subtract(text for sign, text in self._rows if sign == b"-")
        return gains

    @cached_property
    def _joined(self) -> tuple[bytes, bytes]:
        old = b"".join(text for sign, text in self._rows if sign != b"+")
        new = b"".join(text for sign, text in self._rows if sign != b"-")
        return (old, new) if len(old) + len(new) <= lines.LARGEST_SEARCHED else (b"", b"")

    def gain_of(self, text: bytes) -> int:
        """Count how much more often a text stands there afterwards, also where it is wrapped or joined."""
        if self._gains[text]:
            return self._gains[text]
        old, new = self._joined
        return new.count(text) - old.count(text)

    def brings(self, line: Line) -> bool:
        """Tell whether the change adds this line."""
        return self.gain_of(line.text) > 0 and bool(self.after.find(line))


@dataclass(frozen=True, eq=False)
class Edit:
    """One run of changed lines. It is known by what it adds or, if that is nothing, by what it removes."""

    added: list[Line]
    removed: list[Line]

    @cached_property
    def is_telling(self) -> bool:
        return any(line.is_telling for line in self.added or self.removed)

    @cached_property
    def marks(self) -> list[Line]:
        """Return the lines that it is known by. Stock lines count only where there are no others."""
        own = self.added or self.removed
        return [line for line in own if line.is_telling] or own

    def is_made_by(self, difference: Difference) -> bool:
        """Tell whether a commit has enough of it. A person may have changed or left out the rest."""
        if self.added:
            made = [line for line in self.marks if difference.brings(line)]
        else:
            lost = [line for line in self.marks if difference.gain_of(line.text) < 0]
            made = lost if lost and self._has_left_a_seam(difference.after) else []
        size = sum(len(line.text) for line in made)
        whole = sum(len(line.text) for line in self.marks)
        if self.is_telling:
            return size >= min(_ENOUGH_BYTES, whole / 2)
        return size == whole

    def shown_by(self, version: FileText) -> set[Line]:
        """Return those of its marks that a version has gained, or for a removal has lost."""
        if self.added:
            return {line for line in self.marks if version.find(line)}
        is_gone = not any(map(version.find, self.marks)) and self._has_left_a_seam(version)
        return set(self.marks) if is_gone else set()

    def resembles(self, text: bytes) -> bool:
        """Tell whether a squeezed text has most of what it added, though a person has renamed things."""
        pieces = {piece for line in self.added for piece in _pieces_of(line.text)}
        present = pieces.intersection(_pieces_of(text))
        return len(pieces) >= lines.DISTINCTIVE_BYTES and 2 * len(present) >= len(pieces)

    def _has_left_a_seam(self, version: FileText) -> bool:
        """Tell whether nothing stands in the place of the lines that it removed.

        If the lines around it are still there and apart, someone has written their own in its place.
        """
        above = self.removed[0].above
        below = self.removed[-1].below
        has_both = all(version.has_text(text) for text in (above, below) if text)
        return version.has_seam(above, below) or not has_both


def _pieces_of(text: bytes) -> Iterator[bytes]:
    """Return every stretch of a few bytes in a text. They overlap."""
    return (text[at : at + _PIECE_BYTES] for at in range(len(text) - _PIECE_BYTES + 1))


def edits_in(patch: bytes) -> list[Edit]:
    """Return a patch's edits. What only moved within a hunk, or was laid out anew, is none."""
    return [edit for rows in _hunks(patch) for edit in _edits_in_hunk(rows)]


def _edits_in_hunk(rows: list[tuple[bytes, bytes]]) -> Iterator[Edit]:
    old = _side(rows, b"-")
    new = _side(rows, b"+")
    moved = {text for sign, text in rows if sign == b"+"} & {text for sign, text in rows if sign == b"-"}
    for is_context, run in groupby(range(len(rows)), lambda number: rows[number][0] == b" "):
        if is_context:
            continue
        numbers = list(run)
        added = [new[number] for number in numbers if number in new]
        removed = [old[number] for number in numbers if number in old]
        is_only_laid_out = b"".join(line.text for line in added) == b"".join(line.text for line in removed)
        if is_only_laid_out:
            continue
        edit = Edit(
            added=[line for line in added if line.text not in moved],
            removed=[line for line in removed if line.text not in moved],
        )
        if edit.marks:
            yield edit
