"""Reading a file as text, to compare it with a session."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from dsh_git import files, limits
from dsh_git.errors import DshGitError

LARGEST_FILE = 4 * limits.MIB
SNIFFED = 8000  # So much of a file's start tells what kind it is.


def _is_text(start: bytes) -> bool:
    """Tell whether a file that starts so is text. A stray NUL, as a crash leaves in a log, is allowed."""
    return not (b"\0" in start and re.search(rb"[\x01-\x06\x0e-\x19\xf8-\xff]", start))


def read(path: str) -> str:
    """Return a text file's contents. Any other file, or one that is too large, counts as empty."""
    with suppress(OSError, ValueError, DshGitError), files.open_regular(Path(os.path.realpath(path))) as file:
        start = file.read(SNIFFED)
        encoding = json.detect_encoding(start) if start.startswith((b"\xff\xfe", b"\xef\xbb")) else "utf-8"
        is_small = os.fstat(file.fileno()).st_size <= LARGEST_FILE
        if is_small and (encoding != "utf-8" or _is_text(start)):
            return (start + file.read()).decode(encoding, errors="replace")
    return ""


def lines_of(path: str) -> list[str]:
    """Return a file's lines that are not blank, stripped."""
    return list(filter(None, map(str.strip, read(path).splitlines())))


def is_as_it_was(path: str, time: float) -> bool:
    """Tell whether we can read a file today as a call read it then."""
    with suppress(OSError):
        is_unchanged = os.stat(path).st_mtime <= time + 1
        return is_unchanged and bool(read(path) or not os.stat(path).st_size)
    return False
