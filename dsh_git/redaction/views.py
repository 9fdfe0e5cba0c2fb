"""Other readings of a text, in which a hidden secret shows, and the way back to the text itself."""

import base64
import binascii
import html
import json
import re
import string
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from dsh_git import jsontext
from dsh_git.jsontext import Json
from dsh_git.redaction import names

# A run of backslashes or of %25 counts as one, so one pass undoes any depth of quoting.
# It starts with one character class, because `re` can then skip ahead ten times faster.
_DISGUISE = re.compile(
    rb"""[\\\x1b%&\x00\xe2] (?:
      (?:(?<=\x1b)|(?<=\\)\\*+(?:u001[bB]|x1[bB]|033|e)) (?:\[[0-9;?]{0,40}[A-Za-z]|\(B)    # colour
    | (?<=\\)\\*+ (?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt"'/!&$\#;]|)
    | (?<=%) (?:25)*[0-9a-fA-F]{2}
    | (?<=&) (?:quot|amp|apos|lt|gt|\#\d{2,3}|\#x\w\w);
    | (?<=\x00) | (?<=\xe2)\x80[\x8b-\x8d]                                                 # invisible
    )""",
    re.VERBOSE,
)
_JSON_ESCAPE = re.compile(rb"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\.")
_JSON_LITERAL = re.compile(rb'"(?:[^"\\]++|\\.)*+"(\s*+:)?|-?\d[\d.eE+-]*+|[{}]', re.DOTALL)
_SECRET_LIKE_KEY = re.compile(f"(?i){names.HINTS}|{names.CHINESE_HINTS}|{names.WRITTEN_PASSWORDS}")

# Four groups of base64 that decode to ASCII, which few identifiers resemble, or any long or padded run.
BASE64_TRIGGER = (
    "(?:[C-Za-f][A-HQ-Xg-nw-z0-3][AEIMQUYcgkosw048BFJNRVZdhlptx159][A-Za-z0-9+/_-]){4}"
    "|[A-Za-z0-9+/]{44}|[A-Za-z0-9+/]{22,43}="
)
_BASE64_DIGITS = (string.ascii_letters + string.digits + "+/_-").encode()
_BASE64_RUN = re.compile(rb"[A-Za-z0-9+/_-]*+={0,2}")
_BASE64_LINE_WIDTHS = (60, 64, 72, 76, 80)
_BASE64_WRAP = re.compile(rb"\r?\n[ \t]{0,40}([A-Za-z0-9+/]{2,80}+={0,2})(?![^\s\"'])")
_BINARY = bytes([*range(0x01, 0x09), *range(0x0E, 0x1B), *range(0x1C, 0x20), *range(0xF5, 0x100)])


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def to_text(data: bytes) -> str:
    try:
        return data.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:  # A team's rule can end in the middle of a character.
        return data.decode(errors="ignore")


@lru_cache(maxsize=4096)
def _plain(disguise: bytes) -> bytes:
    """Return what one escape, entity or invisible sequence stands for."""
    if disguise.startswith(b"%"):
        return bytes([int(disguise[-2:], 16)])
    if disguise.startswith(b"&"):
        return html.unescape(disguise.decode()).encode()
    escape = disguise.lstrip(b"\\")
    if escape == disguise or b"[" in escape or b"(" in escape:
        return b""  # Colour, NUL or a zero-width character.
    if escape[:1] in (b"u", b"x"):
        return to_bytes(chr(int(escape[1:], 16)))
    return {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"": b"\\"}.get(escape, escape)


def _json_plain(escape: bytes) -> bytes:
    return to_bytes(json.loads(b'"%b"' % escape))


def undisguised(text: bytes) -> bytes:
    """Return the text without escapes, percent-encoding, entities, colour and NULs."""
    may_have_escape = b"\\" in text or b"%" in text or b"\x1b" in text or b"&" in text
    if may_have_escape or b"\0" in text or b"\xe2\x80" in text:
        return _DISGUISE.sub(lambda match: _plain(match[0]), text)
    return text


class Offsets:
    """A map from a span of a decoded text to the span of the source that spells it."""

    def __init__(self, source: bytes, pattern: re.Pattern[bytes], decode: Callable[[bytes], bytes]) -> None:
        # For each escape: where it starts once decoded, then where it ends there and its span in the source.
        self._starts = [0]
        self._edits = [(0, 0, 0)]
        shift = 0
        for match in pattern.finditer(source):
            start = match.start() - shift
            length = len(decode(match[0]))
            self._starts.append(start)
            self._edits.append((start + length, *match.span()))
            shift += len(match[0]) - length

    @classmethod
    def of_undisguised(cls, source: bytes) -> "Offsets":
        return cls(source, _DISGUISE, _plain)

    @classmethod
    def of_json_string(cls, source: bytes) -> "Offsets":
        return cls(source, _JSON_ESCAPE, _json_plain)

    def span(self, start: int, end: int) -> tuple[int, int]:
        decoded_end, source_start, source_end = self._edits[bisect_right(self._starts, start) - 1]
        first = source_start if start < decoded_end else source_end + start - decoded_end
        decoded_end, _, source_end = self._edits[max(0, bisect_left(self._starts, end) - 1)]
        return first, source_end + max(0, end - decoded_end)


class Members(list[tuple[str, Json]]):
    """An object inside a string, with its duplicate keys kept."""


_nested_json = json.JSONDecoder(object_pairs_hook=Members, parse_int=str, parse_float=str)


def opened(text: bytes) -> Json:
    """Return the object or array that a text spells, with numbers as text, or None."""
    if text[:1] not in b"{[" or text.rstrip()[-1:] not in b"}]":
        return None
    try:
        source = to_text(text)
        value = _nested_json.decode(source)
        if source.count("{") + source.count("[") > 64:
            jsontext.require_shallow(json.loads(source), text)
    except (ValueError, RecursionError):
        return None  # The rules then read it as plain text.
    return value


class Literal(NamedTuple):
    """A string or number in JSON text. The span leaves out the quotes."""

    start: int
    end: int
    value: bytes
    key: str
    is_number: bool


def literals(text: bytes) -> Iterator[Literal]:
    """Yield each string and number in JSON text, with the key that it stands under. A key has none itself."""
    keys = [""]
    for match in _JSON_LITERAL.finditer(text):
        token = match[0]
        if token == b"{":
            keys.append("")
        elif token == b"}":
            keys.pop()
        elif token[:1] != b'"':
            yield Literal(*match.span(), token, keys[-1], is_number=True)
        else:
            is_key = match[1]
            end = match.start(1) if is_key else match.end()
            value = json.loads(to_text(text[match.start() : end]))
            key = "" if is_key else keys[-1]
            yield Literal(match.start() + 1, end - 1, to_bytes(value), key, False)
            if is_key:
                keys[-1] = value


@lru_cache(maxsize=4096)
def is_secret_like(key: str) -> bool:
    return len(key) < 100 and bool(_SECRET_LIKE_KEY.search(key))


def labelled(key: str, value: bytes) -> tuple[bytes, int]:
    """Return a JSON member as one text, so that rules see the name with the value, and the value's offset."""
    quotes = (b"`", b'"""') if b"\\" in value else (b'"', b"'", b"`")  # In these a backslash escapes nothing.
    quote = next((quote for quote in quotes if quote not in value), b'"""')
    label = to_bytes(key) + b": " + quote
    return label + value + quote, len(label)


class Encoded(NamedTuple):
    """Base64 that decodes to text. Wrapped base64 has a span for each line."""

    spans: list[tuple[int, int]]
    decoded: bytes


def decode_base64(run: bytes) -> bytes | None:
    """Return what a run of base64 decodes to, or None unless that is text."""
    digits = run.rstrip(b"=")
    digits = digits[:-1] if len(digits) % 4 == 1 else digits
    try:
        data = base64.b64decode(digits + b"==", altchars=b"-_")
    except binascii.Error:
        return None
    return data if len(data.translate(None, _BINARY)) >= 0.98 * len(data) else None


def encoded_at(text: bytes, position: int, floor: int) -> tuple[Encoded | None, int]:
    """Return the base64 around a trigger, reaching back no further than `floor`, and where it ends."""
    run = _BASE64_RUN.match(text, position)
    end = run.end() if run else position
    start = max(floor, position - 256)
    start += len(text[start:position].rstrip(_BASE64_DIGITS))
    spans = [(start, end)]
    while spans[-1][1] - spans[-1][0] in _BASE64_LINE_WIDTHS:
        if not (line := _BASE64_WRAP.match(text, end)):
            break
        spans.append(line.span(1))
        end = line.end()
    # The run may begin with a prefix, or with a group that the host cut.
    for first in dict.fromkeys((start, position, position + 1, position + 2, position + 3)):
        candidate = [(first, spans[0][1]), *spans[1:]]
        if decode_base64(text[first : min(first + 64, spans[0][1])]):
            if decoded := decode_base64(b"".join(text[a:b] for a, b in candidate)):
                return Encoded(candidate, decoded), end
    return None, end
