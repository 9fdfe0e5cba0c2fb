"""Converting between Unix's line ends and Windows'."""

from typing import AnyStr


def to_lf(text: AnyStr) -> AnyStr:
    if isinstance(text, bytes):
        return text.replace(b"\r\n", b"\n")
    return text.replace("\r\n", "\n")


def to_crlf(data: bytes) -> bytes:
    """Convert data whose lines end in LF alone."""
    return data.replace(b"\n", b"\r\n")


def has_only_crlf(data: bytes) -> bool:
    count = data.count(b"\r\n")
    return count > 0 and count == data.count(b"\n")
