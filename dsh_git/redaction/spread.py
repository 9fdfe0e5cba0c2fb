"""Finding a secret, once it is known, everywhere else: whole, or as the piece that a cut left."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress, count

from dsh_git.patterns import linear
from dsh_git.redaction import shapes
from dsh_git.redaction.batch import TextBatch
from dsh_git.redaction.hits import decode

_SHORTEST = 4
_ANCHOR = 8
_ANCHORS_IN_A_PATTERN = 5000
_STRIDE = 4  # With this, any 11 bytes of a value hold a whole anchor.
_FRAGMENT = 12
_OWNERS_PER_ANCHOR = 8
_CUT_AFTER = re.compile(
    rb"""\s{0,2}(?:\Z|\[\.\.\.\]|\.\.\.|\xe2\x80\xa6|\*\*\*|[(\[<](?:line|output|response) )"""
)
_CUT_BEFORE = re.compile(rb"(?:\A|\[\.\.\.\]|\.\.\.|\xe2\x80\xa6|\*\*\*)\s{0,2}\Z")

_LETTER = re.compile(rb"[A-Za-z0-9\xc3-\xc5]|\\(?:x|u00)[C-Fc-f]")
_WRAP = re.compile(rb"[ ]?\\?\r?\n[ \t]{0,40}")
_WRAP_BEFORE = re.compile(_WRAP.pattern + rb"\Z")


@dataclass(eq=False)
class Secret:
    """What one placeholder stands for. Several values share one if they are lines or spellings of it."""

    kind: str
    # A private key contains its public key, so a piece from its middle proves nothing.
    has_public_parts: bool = False
    is_present: bool = False
    number: int = 0  # Set if an earlier save has given it one.


class Spread:
    """A search for many values at once, by short pieces of each: its anchors."""

    def __init__(self, secrets: Mapping[bytes, Secret]) -> None:
        self._secrets = secrets
        self._owners: dict[bytes, list[tuple[bytes, int]]] = {}
        for value in secrets:
            last = max(0, len(value) - _ANCHOR)
            stride = _ANCHOR * 8 if secrets[value].has_public_parts else _STRIDE
            anchored = False
            # A value that repeats itself has each anchor once, or every place would be tried against each.
            offsets = sorted({*range(0, min(last, 1024), stride), last})
            distinct = sorted({value[at : at + _ANCHOR]: at for at in offsets[::-1]}.values())
            for offset in distinct:
                owners = self._owners.setdefault(value[offset : offset + _ANCHOR], [])
                # Many tokens share a prefix. Their other anchors find them, at linear cost.
                if len(owners) < _OWNERS_PER_ANCHOR or (offset == distinct[-1] and not anchored):
                    owners.append((value, offset))
                    anchored = True
        self._lengths = sorted({len(anchor) for anchor in self._owners if len(anchor) >= _SHORTEST})
        is_few = len(self._owners) <= _ANCHORS_IN_A_PATTERN
        self._pattern = linear(b"|".join(map(_literal, sorted(self._owners)))) if is_few else None

    def _anchors_in(self, text: bytes) -> Iterator[int]:
        """Yield where each anchor starts.

        Looking up every slice is slower than a pattern, but gets no slower with more anchors.
        """
        if self._pattern:
            position = 0
            while match := self._pattern.search(text, position):
                position = match.span()[0]
                yield position
                position += 1
            return
        starts = set[int]()
        for length in self._lengths:
            slices = map(text.__getitem__, map(slice, count(), range(length, len(text) + 1)))
            starts.update(compress(count(), map(self._owners.__contains__, slices)))
        yield from sorted(starts)

    def find(self, batch: TextBatch) -> Iterator[tuple[int, int, int, Secret]]:
        """Yield each occurrence as a text's index, a span in it, and the secret."""
        seen_until: dict[bytes, int] = {}
        for start in self._anchors_in(batch.joined):
            for length in self._lengths:
                for value, at in self._owners.get(batch.joined[start : start + length], ()):
                    if seen_until.get(value, 0) > start:
                        continue
                    index, offset = batch.locate(start)
                    text = batch.texts[index]
                    if span := self._occurrence(text, start - offset, value, at):
                        seen_until[value] = offset + span[1]
                        for part in (span, *_wrapped_ends(text, span, value)):
                            yield index, *part, self._secrets[value]

    def _occurrence(self, text: bytes, position: int, value: bytes, at: int) -> tuple[int, int] | None:
        """Return the span of a value, or of a piece that gives it away, around one of its anchors.

        The anchor stands at `position` in the text, and at `at` in the value.
        """
        origin = position - at
        if origin >= 0 and text.startswith(value, origin):
            self._secrets[value].is_present = True
            end = origin + len(value)
            follows_letter = (
                text[origin - 1 : origin].isalnum() and text[max(0, origin - 3) : origin].lstrip() != b"-p"
            )
            inside_word = follows_letter or bool(_LETTER.match(text, end))
            return None if inside_word and _could_be_part_of_a_word(decode(value)) else (origin, end)
        if position + min(len(value), _ANCHOR) > len(text) or position < 0:  # The anchor spans two texts.
            return None
        first = at - _shared_length(text[max(0, origin) : position][::-1], value[:at][::-1])
        last = at + _shared_length(text[position : origin + len(value)], value[at:])
        start = origin + first
        end = origin + last
        piece = decode(value[first:last])
        is_head = first == 0
        is_cut_after = is_head and _CUT_AFTER.match(text, end)
        is_cut = is_cut_after or (last == len(value) and _CUT_BEFORE.search(text, max(0, start - 8), start))
        if is_cut and (len(piece) >= _FRAGMENT or (len(piece) >= _ANCHOR and not piece.isalpha())):
            return start, end
        if (is_head or last == len(value)) and any(_wrapped_ends(text, (start, end), value)):
            return start, end
        is_fragment = len(piece) >= _FRAGMENT and not self._secrets[value].has_public_parts
        if is_fragment and shapes.looks_random(piece) and not _is_prefix_only(piece):
            return start, end
        return None


def _shared_length(one: bytes, other: bytes) -> int:
    """Return the length of their common start."""
    length = min(len(one), len(other))
    difference = int.from_bytes(one[:length]) ^ int.from_bytes(other[:length])
    return length - (difference.bit_length() + 7) // 8


def _wrapped_ends(text: bytes, span: tuple[int, int], value: bytes) -> Iterator[tuple[int, int]]:
    """Yield a piece's neighbours across a line break, which may be too short to be noticed alone."""
    start, end = span
    if end - start >= len(value):
        return
    at = value.find(text[start:end])
    if at < 0:
        return
    head = value[:at]
    tail = value[at + end - start :]
    if tail:
        gap = _WRAP.match(text, end)
        if gap and text.startswith(tail, gap.end()):
            yield gap.end(), gap.end() + len(tail)
    if head:
        gap = _WRAP_BEFORE.search(text, max(0, start - 50), start)
        if gap and text.endswith(head, 0, gap.start()):
            yield gap.start() - len(head), gap.start()


def _literal(anchor: bytes) -> bytes:
    """Return a pattern that matches just these bytes."""
    return b"".join(b"\\x%02x" % byte for byte in anchor)


def _could_be_part_of_a_word(value: str) -> bool:
    is_word = value.isalpha() and (len(value) < 12 or not shapes.looks_random(value))
    return is_word or len(value) < 7 or (len(value) < 12 and shapes.is_hex(value))


def _is_prefix_only(piece: str) -> bool:
    """Tell whether a piece is only what all of a provider's tokens start with, such as "sk-ant-api03-"."""
    return max(map(len, re.split(r"[^A-Za-z0-9]", piece))) < 7 and not shapes.is_hex(piece.strip("-"))
