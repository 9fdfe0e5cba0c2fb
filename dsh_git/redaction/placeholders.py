"""`[REDACTED:<kind>:<n>]`, which takes a secret's place."""

import re
from typing import NamedTuple

# The kind admits no digits, so that a forged placeholder cannot carry a token past a scan.
PATTERN = r"\[REDACTED:([a-z]{1,24}(?:-[a-z]{1,24}){0,7}):(\d{1,7})\]"
_PLACEHOLDER = re.compile(PATTERN.encode())

HIDDEN = "hidden"  # The kind for text that is no secret, and that its author took out.
KNOWN_VALUE = "known-value"


class Placeholder(NamedTuple):
    kind: str
    number: int

    def __str__(self) -> str:
        return f"[REDACTED:{self.kind}:{self.number}]"


def spell(kind: str, number: int) -> bytes:
    return str(Placeholder(kind, number)).encode()


def numbers(text: bytes) -> list[int]:
    """Return the number of each placeholder in a text."""
    return [int(match[2]) for match in _PLACEHOLDER.finditer(text)]


def blank(text: bytes) -> bytes:
    """Star out placeholders, at the same length, so that no rule takes one for a name or a value."""
    return _PLACEHOLDER.sub(lambda match: b"*" * len(match[0]), text)
