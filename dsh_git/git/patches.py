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
    """The lines of a hunk before and after its change. The starts count lines from 0."""

    old_start: int
    new_start: int
    old: list[bytes]
    new: list[bytes]

    def inverted(self) -> "_Hunk":
        return _Hunk(old_start=self.new_start, new_start=self.old_start, old=self.new, new=self.old)


def _first_index(start: int, count: int) -> int:
    """Turn the line number in a hunk's header into an index. An empty side names the line before it."""
    return start - 1 if count else start


def between(before: bytes, after: bytes) -> bytes:
    """Return the hunks that turn one text into another."""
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

    def as_lines(items: list[str]) -> bytes:
        return b"".join(b"%d\n" % numbers.setdefault(item, len(numbers)) for item in items)

    def stretch(start: int, count: int) -> range:
        first = _first_index(start, count)
        return range(first, first + count)

    hunks = pygit2.Patch.create_from(as_lines(old), as_lines(new), context_lines=0).hunks
    return [(stretch(one.old_start, one.old_lines), stretch(one.new_start, one.new_lines)) for one in hunks]


def _parse(patch: bytes) -> list[_Hunk]:
    """Return a patch's hunks. Raises ValueError unless it is hunks and nothing else."""
    if not patch:
        return []
    if re.search(rb"(?m)^[^@ +\\-]", patch):  # libgit2 would pass over such a line.
        raise ValueError
    import pygit2

    try:
        (parsed,) = pygit2.Diff.parse_diff(_FILE_HEADER + patch)
    except pygit2.GitError:
        raise ValueError from None
    if not parsed:
        return []
    hunks = []
    for hunk in parsed.hunks:
        lines: list[tuple[str, bytes]] = []
        for line in hunk.lines:
            if line.origin in " +-":
                lines.append((line.origin, line.raw_content))
            elif lines:  # "No newline at end of file"
                origin, text = lines.pop()
                lines.append((origin, text.removesuffix(b"\n")))
        old = [text for origin, text in lines if origin in " -"]
        new = [text for origin, text in lines if origin in " +"]
        old_start = _first_index(hunk.old_start, len(old))
        new_start = _first_index(hunk.new_start, len(new))
        hunks.append(_Hunk(old_start=old_start, new_start=new_start, old=old, new=new))
    return hunks


def is_well_formed(patch: bytes) -> bool:
    try:
        _parse(patch)
    except ValueError:
        return False
    return True


def _common_lines(first: list[bytes], second: list[bytes]) -> int:
    """Count the lines with which both lists begin."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))


def _trimmed(hunk: _Hunk, context: int) -> _Hunk:
    """Return the hunk with at most `context` common lines at each end."""
    leading = _common_lines(hunk.old, hunk.new)
    trailing = _common_lines(hunk.old[leading:][::-1], hunk.new[leading:][::-1])
    cut_above = max(0, leading - context)
    cut_below = max(0, trailing - context)
    return _Hunk(
        old_start=hunk.old_start + cut_above,
        new_start=hunk.new_start + cut_above,
        old=hunk.old[cut_above : len(hunk.old) - cut_below],
        new=hunk.new[cut_above : len(hunk.new) - cut_below],
    )


def _only_match(lines: bytes, padded: bytes, start: int) -> int | None:
    """Return where these lines stand from `start` on, if they do just once.

    `padded` is the text with a newline before it, so that its first line begins like any other.
    """
    if not lines:
        return None
    at = padded.find(b"\n" + lines, start)
    is_unique = at >= 0 and padded.find(b"\n" + lines, at + 1) < 0
    return at if is_unique else None


def apply(patch: bytes, data: bytes, *, reverse: bool = False, context: int = _FULL_CONTEXT) -> bytes | None:
    """Return the patched data, or None if a hunk does not fit.

    A hunk applies where it says, or at the only other place where it matches with this much context.
    """
    line_starts = [0, *(match.end() for match in re.finditer(b"\n", data))]
    padded = b"\n" + data
    pieces = []
    position = 0
    for hunk in _parse(patch):
        if context < _FULL_CONTEXT:
            hunk = _trimmed(hunk, context)
        if reverse:
            hunk = hunk.inverted()
        old = b"".join(hunk.old)
        new = b"".join(hunk.new)
        stated = line_starts[min(max(0, hunk.old_start), len(line_starts) - 1)]
        # A hunk with no old lines fits only an empty file.
        matches_there = data.startswith(old, stated) if old else not data
        at = stated if matches_there and stated >= position else _only_match(old, padded, position)
        if at is None:
            return None
        lacks_final_newline = any(side and not side.endswith(b"\n") for side in (old, new))
        if lacks_final_newline and at + len(old) != len(data):
            return None
        pieces += [data[position:at], new]
        position = at + len(old)
    return b"".join([*pieces, data[position:]])
