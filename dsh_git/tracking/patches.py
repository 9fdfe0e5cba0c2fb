"""Applying the hunks of a unified diff to bytes, exactly or not at all."""

import re
from dataclasses import dataclass, field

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


def apply(patch: bytes, data: bytes, *, reverse: bool = False) -> bytes | None:
    """A hunk applies where it says, or at the one other place where all its lines match."""
    source = int(reverse)
    line_starts = [0, *(match.end() for match in re.finditer(b"\n", data))]
    pieces, position = [], 0
    for hunk in _parse(patch):
        old, new = b"".join(hunk.sides[source]), b"".join(hunk.sides[1 - source])
        at = line_starts[min(max(0, hunk.starts[source]), len(line_starts) - 1)]
        if at < position or not data.startswith(old, at) or (not old and data):
            at = (b"\n" + data).find(b"\n" + old, position)
            if at < 0 or not old or (b"\n" + data).find(b"\n" + old, at + 1) >= 0:
                return None
        if not (old.endswith(b"\n") and new.endswith(b"\n")) and at + len(old) != len(data) and old and new:
            return None
        pieces += [data[position:at], new]
        position = at + len(old)
    return b"".join([*pieces, data[position:]])


def changed_lines(patch: bytes, sign: bytes) -> list[bytes]:
    """The lines that a patch adds ("+") or removes ("-"), without their line ends."""
    return [line[1:].rstrip(b"\r\n") for line in _lines(patch) if line.startswith(sign)]
