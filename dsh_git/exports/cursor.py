"""Stepping through a JSON document of any size, one value at a time."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, NamedTuple

import msgspec

from dsh_git import jsontext, limits
from dsh_git.errors import InvalidDataError
from dsh_git.jsontext import Json
from dsh_git.messages import Reason, either, quote

_SPACE = re.compile(r"[ \t\r\n]*")
_LAST_EVENT = re.compile(r'(?s:.*)\}(,)[ \t\r\n]{0,80}(?=\{\s{0,80}"type": ?"[^"]{1,80}",\s{0,80}"seq")')
_CONFLICT_MARKER = re.compile(r"<{7}|={7}|>{7}")
_READ_BYTES = 128 * limits.KIB  # What is parsed from so much stays in the processor's cache.
_LOOK_AHEAD = 16  # Longer than any literal or escape that the end of the buffer can cut.
_spelled = msgspec.json.Decoder(list[msgspec.Raw])


class Run(NamedTuple):
    """Some elements of an array, each with the text that spells it and the line on which that starts."""

    values: list[Json]
    texts: list[bytes]
    lines: Sequence[int]


class Cursor:
    """A position in a stream of JSON. It holds only the text that has been read and not yet passed."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        start = stream.read(4)
        self._decoder = codecs.getincrementaldecoder(json.detect_encoding(start))("surrogatepass")
        self._buffer = ""
        self._position = 0
        self._counted = 0  # The position up to which `_line` has counted line ends.
        self._line = 1
        self._bytes_read = len(start)
        self._exhausted = False
        self._take(start)

    @property
    def line(self) -> int:
        self._line += self._buffer.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._line

    def error(self, code: str | Reason, /, **values: object) -> InvalidDataError:
        return InvalidDataError(code, **values).at_line(self.line)

    def _take(self, data: bytes) -> None:
        """Add bytes to the buffer, and drop what has been passed. No bytes mean the end of the stream."""
        self._exhausted = not data
        self._line = self.line
        try:
            self._buffer = self._buffer[self._position :] + self._decoder.decode(data, final=not data)
        except UnicodeDecodeError:
            raise InvalidDataError("file-not-text" if data else "file-cut-in-character") from None
        self._position = self._counted = 0

    def _read_more(self) -> None:
        waiting = len(self._buffer) - self._position
        if waiting > limits.EVENT_BYTES:
            raise self.error("event-too-large", limit=limits.describe(limits.EVENT_BYTES))
        # A long value doubles the buffer, up to the limit. Other reads start small, for a summary's sake.
        for_long_value = min(waiting, limits.EVENT_BYTES + 1 - waiting)
        usual = min(self._bytes_read, _READ_BYTES)
        data = self._stream.read(max(for_long_value, usual, 4096))
        self._bytes_read += len(data)
        require_size(self._bytes_read)
        self._take(data)

    def peek(self) -> str:
        """Return the next character that is not white space, or "" at the end."""
        while True:
            if space := _SPACE.match(self._buffer, self._position):
                self._position = space.end()
            if len(self._buffer) - self._position > _LOOK_AHEAD or self._exhausted:
                return self._buffer[self._position : self._position + 1]
            self._read_more()

    def starts_with(self, text: str) -> bool:
        return bool(self.peek()) and self._buffer.startswith(text, self._position)

    def unexpected(self, expected: Reason) -> InvalidDataError:
        """Return the error for what stands here in the place of what was expected."""
        if not self.peek():
            return self.error("file-cut-off")
        if _CONFLICT_MARKER.match(self._buffer, self._position):
            return self.error("conflict-markers")
        return self.error("invalid-json", detail=expected)

    def _skip(self, allowed: str) -> str:
        """Pass the next character, which must be one of these, and return it."""
        char = self.peek()
        if not char or char not in allowed:
            raise self.unexpected(Reason("json-expects", choices=either(allowed)))
        self._position += 1
        return char

    def value(self) -> tuple[Json, bytes]:
        """Read the next value. Returns it, and the text that spells it."""
        self.peek()
        while True:
            start = self._position
            try:
                value, end = jsontext.strict.raw_decode(self._buffer, start)
                if end < len(self._buffer) or self._exhausted:
                    text = jsontext.utf8(self._buffer[start:end])
                    jsontext.require_shallow(value, text)
                    self._position = end
                    return value, text
            except json.JSONDecodeError as error:
                ran_out = error.msg.startswith("Unterminated") or error.pos + _LOOK_AHEAD > len(self._buffer)
                if self._exhausted or not ran_out:
                    self._position = error.pos
                    if ran_out and not _CONFLICT_MARKER.match(self._buffer, error.pos):
                        raise self.error("file-cut-off") from None
                    raise self.unexpected(quote(error.msg)) from None
            except jsontext.StrictJsonError as error:
                raise self.error(error.reason) from None
            except RecursionError:
                raise self.error(jsontext.TOO_DEEP) from None
            except ValueError:
                raise self.error("number-too-long") from None
            self._read_more()

    def _items(self, opening: str, closing: str) -> Iterator[None]:
        """Stop before each item between two brackets."""
        self._skip(opening)
        if self.peek() == closing:
            self._skip(closing)
            return
        yield
        while self._skip("," + closing) == ",":
            yield

    def elements(self) -> Iterator[None]:
        """Stop before each element of an array, for the caller to read it."""
        return self._items("[", "]")

    def skip_if_next(self, text: str) -> bool:
        """Pass this text if it comes next. Returns whether it did."""
        while len(self._buffer) - self._position < len(text) and not self._exhausted:
            self._read_more()
        is_next = self._buffer.startswith(text, self._position)
        if is_next:
            self._position += len(text)
        return is_next

    def events(self, skip_known: Callable[[], None]) -> Iterator[Run]:
        """Yield an array's elements, as many at a time as can be had. `skip_known` runs before the first."""
        tried_at = 0  # The quick way is tried once after each read.
        for position, _ in enumerate(self.elements()):
            self.peek()
            if position == 0:
                skip_known()
                self.peek()
            if tried_at != self._bytes_read:
                tried_at = self._bytes_read
                yield from self._whole_events()
            line = self.line
            value, text = self.value()
            yield Run([value], [text], [line])

    def _whole_events(self) -> Iterable[Run]:
        """Read the events before the last that starts in the buffer. Anything odd is left to `value`."""
        if not (last := _LAST_EVENT.match(self._buffer, self._position)):
            return ()
        data = b"[%b]" % jsontext.utf8(self._buffer[self._position : last.start(1)])
        try:
            texts = [*map(bytes, _spelled.decode(data))]
        except (msgspec.DecodeError, ValueError, RecursionError):
            return ()
        if not (values := jsontext.parse_each_quickly(texts)):
            return ()
        lines = _lines_of(texts, data, self.line)
        self._position = last.end()
        return [Run(values, texts, lines)]

    def members(self) -> Iterator[str]:
        """Yield each key of an object, for the caller to read its value."""
        keys = set()
        for _ in self._items("{", "}"):
            if self.peek() != '"':
                raise self.unexpected(Reason("json-expects-key"))
            key, _ = self.value()
            if key in keys:
                raise self.error("duplicate-key")
            keys.add(key)
            self._skip(":")
            yield key


def _lines_of(texts: list[bytes], array: bytes, line: int) -> Sequence[int]:
    """Return the line on which each of an array's elements starts, if the array does on this one."""
    has_one_to_a_line = b",\n".join(texts) == array[1:-1] and array.count(b"\n") < len(texts)
    if has_one_to_a_line:
        return range(line, line + len(texts))
    lines = []
    counted = 0
    end = 0
    for text in texts:
        start = array.index(text, end)
        line += array.count(b"\n", counted, start)
        lines.append(line)
        counted = start
        end = start + len(text)
    return lines


def require_size(size: int, limit: int = limits.EXPORT_BYTES) -> None:
    if size > limit:
        raise InvalidDataError("file-too-large", limit=limits.describe(limit))
