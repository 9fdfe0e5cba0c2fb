"""Applying the hunks of a unified diff to bytes, exactly or not at all."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

_HEADER = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")


@dataclass
class _Hunk:
    starts: tuple[int, int]
    sides: tuple[list[bytes], list[bytes]] = field(default_factory=lambda: ([], []))


def _lines(data: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", data)


def _parse(patch: bytes) -> list[_Hunk]:
    hunks: list[_Hunk] = []
    touched: list[list[bytes]] = []
    for line in _lines(patch):
        if header := _HEADER.match(line):
            old, new = (int(header[at]) - (header[at + 1] != b"0") for at in (1, 3))
            hunks.append(_Hunk((old, new)))
        elif line.startswith(b"\\"):  # No newline at end of file.
            for side in touched:
                side[-1] = side[-1].removesuffix(b"\n")
        elif hunks and line[:1] in b" -+":
            touched = [side for side, other in zip(hunks[-1].sides, b"+-", strict=True) if line[0] != other]
            for side in touched:
                side.append(line[1:])
        else:
            raise ValueError
    return hunks


def is_well_formed(patch: bytes) -> bool:
    try:
        _parse(patch)
    except ValueError:
        return False
    return True


def _shared_lines(one: list[bytes], other: list[bytes]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _trimmed(hunk: _Hunk, context: int) -> tuple[int, list[list[bytes]]]:
    """Both sides with at most `context` shared lines at each end, and how many went from the start."""
    leading = _shared_lines(*hunk.sides)
    trailing = _shared_lines(*(side[leading:][::-1] for side in hunk.sides))
    first, last = max(0, leading - context), max(0, trailing - context)
    return first, [side[first : len(side) - last] for side in hunk.sides]


def apply(patch: bytes, data: bytes, *, reverse: bool = False, context: int = 3) -> bytes | None:
    """A hunk applies where it says, or at the one other place where it matches with this much context."""
    source = int(reverse)
    line_starts = [0, *(match.end() for match in re.finditer(b"\n", data))]
    padded, pieces, position = b"\n" + data, [], 0
    for hunk in _parse(patch):
        skipped, sides = _trimmed(hunk, context) if context < 3 else (0, [*hunk.sides])
        old, new = b"".join(sides[source]), b"".join(sides[1 - source])
        at = line_starts[min(max(0, hunk.starts[source] + skipped), len(line_starts) - 1)]
        if at < position or not data.startswith(old, at) or (not old and data):
            at = padded.find(b"\n" + old, position)
            if at < 0 or not old or padded.find(b"\n" + old, at + 1) >= 0:
                return None
        lacks_final_newline = any(side and not side.endswith(b"\n") for side in (old, new))
        if lacks_final_newline and at + len(old) != len(data):
            return None
        pieces += [data[position:at], new]
        position = at + len(old)
    return b"".join([*pieces, data[position:]])


def changed_lines(patch: bytes, sign: bytes) -> list[bytes]:
    """The lines that a patch adds ("+") or removes ("-"), without their line ends."""
    return [line[1:].rstrip(b"\r\n") for line in _lines(patch) if line.startswith(sign)]
