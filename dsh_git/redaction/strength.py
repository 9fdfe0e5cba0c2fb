"""How far a found value is replaced: everywhere, or only where it stands as a secret.

Replacing the project's name throughout would wreck the session, and tell every reader what the password is.
"""

import re
from enum import Enum, auto
from functools import lru_cache

from dsh_git.redaction import names, shapes

_REACH = 60
_LONGEST_NAMING = 20  # That `_AS_A_SECRET` can match.
_PLAIN_WORD_LETTERS = 12
_AS_A_SECRET = re.compile(
    rb"""(?i)(?:(?:pass\w{0,6}|pwd|secret|token|\xe5\xaf\x86\xe7\xa0\x81)["']?[ ]?(?:[:=]|is|(?<=word"""
    rb""" ))[ ]?["']?"""
    rb"""|\s-p["']?)$"""
)
_IN_A_PATH = re.compile(
    rb"(?:[\w.~]/[\w.-]+/|^/|[\s\"'=(]\.{0,2}/|\w\\)[\w-]*$|\b(?:import|from|cd|package|use) (?:\w+\.)*$"
)
_STARTS_A_NAME = re.compile(rb"/\w|\.(?:[a-z]{2,}\b|[A-Z][a-z])|::|_[a-z]|\(")
_UNDER_A_NAME = re.compile(rb"""([A-Za-z][\w.-]*)["']?[ ]?[:=][ ]?["']?$""")
# After these a word may well be the password itself, as in "I tried swordfish".
_IN_A_SENTENCE = re.compile(
    rb"(?i)\b(?!(?:try|tried|used?|using|with|is|was|enter|typed?|got|to|as|echo) )[a-z]+ $"
)


class Strength(Enum):
    WORD = auto()  # Any text may use it for something else.
    NAME = auto()  # No sentence has it by chance, but a project or a class may bear it.
    STRONG = auto()


def of(value: str) -> Strength:
    """Return a value's strength: how unlikely a text is to have it for any other reason."""
    if shapes.is_dummy(value):
        return Strength.WORD
    is_slug = re.fullmatch(r"(?:(?:[a-z]{2,}\d?|[a-z]\d[a-z]?)[-_.]){1,3}(?:[a-z]{2,}\d?|v\d{1,2})", value)
    if is_slug and not shapes.is_hex(value):
        is_hyphenated_word = len(names.words(value)) < 3 and value.replace("-", "").isalpha()
        return Strength.WORD if is_hyphenated_word else Strength.NAME
    if shapes.is_hex(value) and len(value) >= 8:
        return Strength.STRONG
    if value.isascii() and (shapes.is_generated(value) or (len(value) >= 8 and shapes.looks_random(value))):
        return Strength.STRONG
    has_digit = re.search(r"\d", value)
    has_symbol = re.search(r"[!@#$%^*+?~]", value)
    if has_symbol or (re.search(r"\d\d", value) and re.search("[A-Z]", value)):
        return Strength.STRONG
    is_long = re.search(rf"[A-Za-z]{{{_PLAIN_WORD_LETTERS}}}", value) or len(names.words(value)) > 2
    return Strength.NAME if is_long or (has_digit and len(value) > 5) else Strength.WORD


def is_strong(value: str) -> bool:
    return of(value) is Strength.STRONG


_names_a_secret = lru_cache(maxsize=1024)(_AS_A_SECRET.search)


def stands_as_secret(text: bytes, start: int, end: int) -> bool:
    """Tell whether the value at this span follows a secret's name, or is the password in a URL."""
    before = text[max(0, start - _LONGEST_NAMING) : start]
    is_in_url = before.endswith(b":") and text[end : end + 1] == b"@"
    return is_in_url or bool(_names_a_secret(before) and not _STARTS_A_NAME.match(text, end))


def is_ordinary_use(text: bytes, start: int, end: int, strength: Strength) -> bool:
    """Tell whether the value is a path, an identifier or a word here."""
    before = text[max(0, start - _REACH) : start].rpartition(b"\n")[2]
    is_joined = re.search(rb"[a-z](?:[._]|::)$", before) and not re.search(rb"\\[nrt].$", before)
    if is_joined or _IN_A_PATH.search(before) or _STARTS_A_NAME.match(text, end):
        return True
    if named := _UNDER_A_NAME.search(before):
        return bool(re.search(rb"(?i)(user|name|db|database|host|image|project|app)$", named[1]))
    if strength is not Strength.WORD:
        return False
    is_within_script = before[-1:] >= b"\x80" and text[start : start + 1] >= b"\x80"
    if is_within_script or _IN_A_SENTENCE.search(before):
        return True
    return b"-" in (before[-1:], text[end : end + 1])
