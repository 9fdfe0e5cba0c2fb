"""JSON as the host writes it, read strictly enough that nothing can hide from a scan."""

import gc
import json
import math
from contextlib import suppress
from typing import Any

import msgspec

from dsh_git import limits
from dsh_git.messages import Reason

Json = Any
Object = dict[str, Any]


class StrictJsonError(ValueError):
    """Text that lenient parsers accept and we do not."""

    def __init__(self, reason: Reason) -> None:
        super().__init__()
        self.reason = reason


def _unique_keys(pairs: list[tuple[str, Json]]) -> Object:
    # Every parser drops the first of two equal keys, so its value would never be scanned.
    value = dict(pairs)
    if len(value) != len(pairs):
        raise StrictJsonError(Reason("duplicate-key"))
    return value


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise StrictJsonError(Reason("number-not-finite"))
    return number


strict = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite)
_lenient = msgspec.json.Decoder()
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
_CONTAINERS = (dict, list)

TOO_DEEP = Reason("nested-too-deeply", levels=limits.NESTING)


def require_shallow(value: Json, text: bytes) -> None:
    """Refuse a value, parsed from `text`, that is nested past the limit."""
    if len(text) <= 2 * limits.NESTING or text.count(b"{") + text.count(b"[") <= limits.NESTING:
        return
    level = [value]
    for _ in range(limits.NESTING + 1):
        containers = [item for item in level if type(item) in _CONTAINERS]
        if not containers:
            return
        level = gc.get_referents(*containers)  # Their items, ten times as fast as a loop finds them.
    raise StrictJsonError(TOO_DEEP)


def parse_each_quickly(texts: list[bytes]) -> list[Json] | None:
    """Return the values, or None if it takes `strict` to read one or to say what is wrong with it."""
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        values = [*map(_lenient.decode, texts)]
        if _may_have_lost_a_key(values, b"".join(texts)):
            return None
        for value, text in zip(values, texts, strict=True):
            if len(text) > 2 * limits.NESTING:
                require_shallow(value, text)
        return values
    return None


def _may_have_lost_a_key(values: list[Json], text: bytes) -> bool:
    """Tell whether the lenient parser may have dropped a duplicate key from the text.

    Such a key takes its quotes along. Only a quote that is escaped by its number could make up for them.
    """
    has_lost_quotes = msgspec.json.encode(values).count(b'"') != text.count(b'"')
    return has_lost_quotes or b"\\u0022" in text


def parse(data: bytes) -> Json:
    """Parse one untrusted value, or raise ValueError."""
    if values := parse_each_quickly([data]):
        return values[0]
    try:
        value = strict.decode(data.decode())
    except RecursionError:
        raise StrictJsonError(TOO_DEEP) from None
    require_shallow(value, data)
    return value


def parse_lines(lines: bytes) -> list[Json]:
    """Parse values that have been checked before, one to a line."""
    try:
        return _lenient.decode_lines(lines)
    except (msgspec.DecodeError, ValueError):
        return [json.loads(line) for line in lines.split(b"\n") if line]


def utf8(text: str) -> bytes:
    """Encode JSON text. A lone surrogate becomes its own JSON escape."""
    return text.encode("utf-8", "backslashreplace")


def dump(value: Json) -> bytes:
    return utf8(_compact.encode(value))


def dig(value: Json, *keys: str) -> Json:
    """Return `value[a][b]...`, or None where untrusted data has another shape."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def objects(value: Json) -> list[Object]:
    """Return the objects in a list, or none where untrusted data has another shape."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
