"""Keeping other people's text from acting on a terminal."""

import re

# Controls, bidirectional overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape(text: str) -> str:
    """Spell out control characters, keeping newlines and tabs."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    """Spell out control characters, newlines and tabs among them."""
    return escape(text).replace("\n", "\\n").replace("\t", "\\t")


def short(session_id: str) -> str:
    """Return enough of a UUID to name a session by."""
    ends_in_uuid = len(session_id) >= 36 and session_id[-13] == "-"
    return session_id[-8:] if ends_in_uuid else session_id
