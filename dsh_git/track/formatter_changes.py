"""Telling a formatter's change from any other."""

import re

_LAYOUT = b" \t\r\n\f\"',;()\\"
_IMPORT = re.compile(
    rb"""(?mx)^[ \t]*(?:from[ ]\S+[ ]import|import|use|using|\#include)\b
    (?:[^\n({]*+[({][^)}]*+[)}])?[^\n]*"""
)


def _imported(text: bytes) -> set[bytes]:
    return set(re.findall(rb"[\w*]+", b" ".join(_IMPORT.findall(text))))


def _substance(text: bytes) -> bytes:
    """Return a text without its imports and its layout."""
    return _IMPORT.sub(b"", text).translate(None, _LAYOUT)


def is_all_that_differs(before: bytes, after: bytes) -> bool:
    """Tell whether two texts differ only in layout.

    Layout is spacing, quotes, commas, semicolons, wrapping brackets and the order of imports.
    """
    if before.translate(None, _LAYOUT) == after.translate(None, _LAYOUT):
        return True
    return _substance(before) == _substance(after) and _imported(before) == _imported(after)
