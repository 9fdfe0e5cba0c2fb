"""The hunks of a unified diff, without its file header. libgit2 makes and parses them.

Fitting them to a file is ours: where a hunk matches in two places, `git apply` takes the nearer one.
"""

import re
from dataclasses import dataclass
from itertools import takewhile

_FILE_HEADER = b"diff --git a/f b/f\n--- a/f\n+++ b/f\n"
_FULL_CONTEXT = 3


@dataclass(frozen=True)
class _Hunk:
    """Each pair is for the old text and the new one. `starts` counts lines from 0."""

    starts: tuple[int, int]
    sides: tuple[list[bytes], list[bytes]]


def between(before: bytes, after: bytes) -> bytes:
    if before == after:
        return b""
    import pygit2

    patch = pygit2.Patch.create_from(before, after, flag=pygit2.enums.DiffOption.FORCE_TEXT).data
    return patch[patch.index(b"\n@@ ") + 1 :]


def changed_ranges(old: list[str], new: list[str]) -> list[tuple[range, range]]:
    """Compare two lists as Git compares lines. Returns each changed stretch, in the one and in the other."""
    if old == new:
        return []
    import pygit2

    numbers: dict[str, int] = {}
    sides = [
        b"".join(b"%d\n" % numbers.setdefault(item, len(numbers)) for item in side) for side in (old, new)
    ]

    def stretch(start: int, count: int) -> range:
        return range(start - bool(count), start - bool(count) + count)

    hunks = pygit2.Patch.create_from(sides[0], sides[1], context_lines=0).hunks
    return [(stretch(one.old_start, one.old_lines), stretch(one.new_start, one.new_lines)) for one in hunks]


def _parse(patch: bytes) -> list[_Hunk]:
    """Raises ValueError unless the patch is hunks and nothing else."""
    if not patch:
        return []
    if re.search(rb"(?m)^[^@ +\\-]", patch):  # libgit2 would pass over such a line.
        raise ValueError
    import pygit2

    try:
        (parsed,) = pygit2.Diff.parse_diff(_FILE_HEADER + patch)
    except pygit2.GitError:
        raise ValueError from None
    hunks = []
    for hunk in parsed.hunks if parsed else ():
        lines: list[tuple[str, bytes]] = []
        for line in hunk.lines:
            if line.origin in " +-":
                lines.append((line.origin, line.raw_content))
            elif lines:  # "No newline at end of file"
                lines[-1] = lines[-1][0], lines[-1][1].removesuffix(b"\n")
        old, new = ([text for origin, text in lines if origin in kept] for kept in (" -", " +"))
        hunks.append(_Hunk((hunk.old_start - bool(old), hunk.new_start - bool(new)), (old, new)))
    return hunks


def is_well_formed(patch: bytes) -> bool:
    try:
        _parse(patch)
    except ValueError:
        return False
    return True


def _common_lines(first: list[bytes], second: list[bytes]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))


def _trimmed(hunk: _Hunk, context: int) -> tuple[int, list[list[bytes]]]:
    """Both sides with at most `context` common lines at each end, and how many went from the start."""
    leading = _common_lines(*hunk.sides)
    trailing = _common_lines(*(side[leading:][::-1] for side in hunk.sides))
    first, last = max(0, leading - context), max(0, trailing - context)
    return first, [side[first : len(side) - last] for side in hunk.sides]


def apply(patch: bytes, data: bytes, *, reverse: bool = False, context: int = _FULL_CONTEXT) -> bytes | None:
    """A hunk applies where it says, or at the only other place where it matches with this much context."""
    source = int(reverse)
    line_starts = [0, *(match.end() for match in re.finditer(b"\n", data))]
    padded, pieces, position = b"\n" + data, [], 0
    for hunk in _parse(patch):
        skipped, sides = _trimmed(hunk, context) if context < _FULL_CONTEXT else (0, [*hunk.sides])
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
