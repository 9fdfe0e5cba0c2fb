"""The rest of a random value that a terminal, an editor or a mail has broken into lines."""

import re
from collections.abc import Iterator

from dsh_git.redaction import shapes, values
from dsh_git.redaction.hits import Hit, decode

_NARROWEST_WRAP = 60
_BOX = rb"\||\xe2\x94[\x82\x83]"
_NEXT_LINE = re.compile(
    rb"[ ]{0,80}(?:\\|%b)?\r?\n(?:%b)?[ \t]{0,40}([\w+/-]{4,256}={0,2})" % (_BOX, _BOX)
    + rb"""(?=["',;]*[ \t]*(?:%b)?(?:\r?\n|\Z))""" % _BOX
)


def further_lines(text: bytes, hit: Hit) -> Iterator[Hit]:
    """Yield each line below a hit that goes on with its value."""
    if hit.whole or hit.end - hit.start < 8:
        return
    end = hit.end
    while line := _NEXT_LINE.match(text, end):
        value = decode(text[hit.start : hit.end])
        rest = decode(line[1])
        is_full_line = end - text.rfind(b"\n", max(0, end - 200), end) > _NARROWEST_WRAP
        has_same_alphabet = shapes.is_hex(value[-8:]) == shapes.is_hex(rest)
        is_alike = has_same_alphabet and (is_full_line or not shapes.is_hex(rest))
        is_random_token = re.fullmatch(r"[\w+/=.-]+", value) and values.is_machine_made(value[-32:])
        if not is_random_token or not is_alike:
            return
        is_rest_random = values.is_machine_made(rest) or re.search(r"\d[A-Za-z]|[a-z][A-Z]{2}", rest)
        if not is_rest_random:
            return
        yield Hit(*line.span(1), hit.kind)
        end = line.end(1)
