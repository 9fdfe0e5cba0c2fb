"""JSON as the host writes it, read strictly enough that nothing can hide from a scan."""

import json
import math
from typing import Any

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
    if not math.isfinite(number := float(text)):
        raise StrictJsonError(Reason("number-not-finite"))
    return number


strict = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite)
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)

TOO_DEEP = Reason("nested-too-deeply", levels=limits.NESTING)


def require_shallow(value: Json, text: str) -> None:
    """Refuse a value, parsed from `text`, that is nested past the limit."""
    if len(text) <= 2 * limits.NESTING or text.count("{") + text.count("[") <= limits.NESTING:
        return
    level = [value]
    for _ in range(limits.NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [child for item in containers for child in (item.values() if type(item) is dict else item)]
    raise StrictJsonError(TOO_DEEP)


def parse(data: bytes) -> Json:
    """Parse one untrusted value, or raise ValueError."""
    text = data.decode()
    try:
        value = strict.decode(text)
    except RecursionError:
        raise StrictJsonError(TOO_DEEP) from None
    require_shallow(value, text)
    return value


def utf8(text: str) -> bytes:
    """Encode JSON text. A lone surrogate becomes its own JSON escape."""
    return text.encode("utf-8", "backslashreplace")


def dump(value: Json) -> bytes:
    return utf8(_compact.encode(value))


def dig(value: Json, *keys: str) -> Json:
    """`value[a][b]...`, or None where untrusted data has another shape."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def objects(value: Json) -> list[Object]:
    """The objects in a list, or none where untrusted data has another shape."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
