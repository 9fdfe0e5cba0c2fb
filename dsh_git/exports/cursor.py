"""Stepping through a JSON document of any size, one value at a time."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO

from dsh_git import jsontext, limits
from dsh_git.errors import InvalidDataError
from dsh_git.jsontext import Json
from dsh_git.messages import Reason, either, quote

_SPACE = re.compile(r"[ \t\r\n]*")
_BETWEEN_OBJECTS = re.compile(r",[ \t\r\n]*(?=\{)")
_CONFLICT_MARKER = re.compile(r"<{7}|={7}|>{7}")
_LOOK_AHEAD = 16  # Longer than any literal or escape that the end of the buffer can cut.


class Cursor:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        start = stream.read(4)
        self._decoder = codecs.getincrementaldecoder(json.detect_encoding(start))("surrogatepass")
        self._buffer, self._position, self._counted, self._line = "", 0, 0, 1
        self._bytes_read, self._exhausted = len(start), False
        self._take(start)

    @property
    def line(self) -> int:
        self._line += self._buffer.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._line

    def error(self, code: str | Reason, /, **values: object) -> InvalidDataError:
        return InvalidDataError(code, **values).at_line(self.line)

    def _take(self, data: bytes) -> None:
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
        wanted = max(min(waiting, limits.EVENT_BYTES + 1 - waiting), min(self._bytes_read, limits.MIB), 4096)
        data = self._stream.read(wanted)
        self._bytes_read += len(data)
        require_size(self._bytes_read)
        self._take(data)

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while True:
            if space := _SPACE.match(self._buffer, self._position):
                self._position = space.end()
            if len(self._buffer) - self._position > _LOOK_AHEAD or self._exhausted:
                return self._buffer[self._position : self._position + 1]
            self._read_more()

    def starts_with(self, text: str) -> bool:
        return bool(self.peek()) and self._buffer.startswith(text, self._position)

    def unexpected(self, expected: Reason) -> InvalidDataError:
        if not self.peek():
            return self.error("file-cut-off")
        if _CONFLICT_MARKER.match(self._buffer, self._position):
            return self.error("conflict-markers")
        return self.error("invalid-json", detail=expected)

    def _skip(self, allowed: str) -> str:
        if not (char := self.peek()) or char not in allowed:
            raise self.unexpected(Reason("json-expects", choices=either(allowed)))
        self._position += 1
        return char

    def value(self) -> tuple[Json, str]:
        """The next value, and the text that spells it."""
        self.peek()
        while True:
            start = self._position
            try:
                value, end = jsontext.strict.raw_decode(self._buffer, start)
                if end < len(self._buffer) or self._exhausted:
                    jsontext.require_shallow(value, text := self._buffer[start:end])
                    self._position = end
                    return value, text
            except json.JSONDecodeError as error:
                ran_out = error.msg.startswith("Unterminated") or error.pos + _LOOK_AHEAD > len(self._buffer)
                if self._exhausted or not ran_out:
                    self._position = error.pos
                    is_cut = ran_out and not _CONFLICT_MARKER.match(self._buffer, error.pos)
                    raise (
                        self.error("file-cut-off") if is_cut else self.unexpected(quote(error.msg))
                    ) from None
            except jsontext.StrictJsonError as error:
                raise self.error(error.reason) from None
            except RecursionError:
                raise self.error(jsontext.TOO_DEEP) from None
            except ValueError:
                raise self.error("number-too-long") from None
            self._read_more()

    def _items(self, opening: str, closing: str) -> Iterator[None]:
        self._skip(opening)
        if self.peek() == closing:
            self._skip(closing)
            return
        yield
        while self._skip("," + closing) == ",":
            yield

    def elements(self) -> Iterator[None]:
        """Stops before each element of an array, for the caller to read it."""
        return self._items("[", "]")

    def values(self) -> Iterator[tuple[Json, str, int]]:
        """Each element of an array, with its text and line."""
        for _ in self.elements():
            self.peek()
            yield from self._plain_run()
            line = self.line
            yield *self.value(), line

    def _plain_run(self) -> Iterator[tuple[Json, str, int]]:
        """The quick way, for as long as one object plainly follows another in the buffer.

        It stops before anything else, the last element included, and leaves that to `value`.
        """
        buffer, start, line, decode = self._buffer, self._position, self.line, jsontext.strict.raw_decode
        while True:
            try:
                value, end = decode(buffer, start)
                if not (separator := _BETWEEN_OBJECTS.match(buffer, end)):
                    break
                if end - start > 2 * limits.NESTING:
                    jsontext.require_shallow(value, buffer[start:end])
            except (ValueError, RecursionError):
                break
            yield value, buffer[start:end], line
            line += buffer.count("\n", start, end := separator.end())
            start = end
        self._position = self._counted = start
        self._line = line

    def members(self) -> Iterator[str]:
        """Yields each key of an object, for the caller to read its value."""
        keys = set()
        for _ in self._items("{", "}"):
            if self.peek() != '"':
                raise self.unexpected(Reason("json-expects-key"))
            if (key := self.value()[0]) in keys:
                raise self.error("duplicate-key")
            keys.add(key)
            self._skip(":")
            yield key


def require_size(size: int, limit: int = limits.EXPORT_BYTES) -> None:
    if size > limit:
        raise InvalidDataError("file-too-large", limit=limits.describe(limit))
