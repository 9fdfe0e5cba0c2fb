"""Text that stands in hex: as one run, or as `xxd`, `hexdump` and `od` print it."""

import re

from dsh_git.redaction.views import Encoded

# Twelve printable characters in hex, which a hash is very unlikely to be, or the start of a dump's line.
TRIGGER = r"(?i:(?:(?:[2-6][0-9a-f]|7[0-9a-e])[ :]?){12})|0:? +(?:[0-9a-f]{2,4} ){2}|0000000 {3}\S {3}\S"
_RUN = re.compile(rb"(?i)(?:(?:[2-7][0-9a-f]|0[9ad])(?:[ :]|\r?\n)?)++")
_ROW = re.compile(
    rb"(?:\d{1,7}[:\t] ?)?\s{0,8}(?:0x)?[0-9a-f]{4,8}:?(?P<data>"
    rb"(?P<hex>(?: {1,2}[0-9a-f]{2}){1,16}(?![^\s|])|(?: {1,2}[0-9a-f]{4})(?: [0-9a-f]{4}|"
    rb" [0-9a-f]{2}\b){0,7}(?!\S))"
    rb"(?P<shown> [^\n]{0,80})?|(?P<spelled>(?:   [ -~]|  \\[nrt0]){1,16}))\r?(?:\n|\Z)"
)


def _bytes_of(row: re.Match[bytes]) -> bytes:
    """Return the bytes that one row of a dump shows."""
    if row["spelled"]:
        return re.sub(rb"   (.)|  \\.", lambda character: character[1] or b"\n", row["spelled"])
    address = row[0][: row.start("data") - row.start()]
    is_little_endian = b":" not in address[-1:] and not row["shown"]
    return b"".join(
        bytes.fromhex(group.decode())[:: -1 if is_little_endian else 1] for group in row["hex"].split()
    )


def encoded_at(text: bytes, position: int, floor: int) -> tuple[Encoded | None, int]:
    """Return the hex around a trigger, reaching back no further than `floor`, and where it ends."""
    line_start = text.rfind(b"\n", max(0, position - 100), position) + 1
    end = max(floor, line_start, position - 100)
    rows = []
    while row := _ROW.match(text, end):
        rows.append(row)
        end = row.end()
    if rows:
        spans = [(row.end("data") - len(row["data"].lstrip()), row.end("data")) for row in rows]
        return Encoded(spans, b"".join(map(_bytes_of, rows))), end
    run = _RUN.match(text, position)
    if not run or len(run[0]) < 24:
        return None, position + 1
    digits = run[0].rstrip(b" :\r\n")
    decoded = bytes.fromhex(digits.decode().replace(":", ""))
    return Encoded([(position, position + len(digits))], decoded), run.end()
