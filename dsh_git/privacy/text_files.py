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
_UNDECODED = "\ufffd"
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\xef\xbb")


def _is_text(start: bytes) -> bool:
    """Tell whether a file that starts so is text. A stray NUL, as a crash leaves in a log, is allowed."""
    return not (b"\0" in start and re.search(rb"[\x01-\x06\x0e-\x19\xf8-\xff]", start))


def _as_programs_print_it(data: bytes, encoding: str) -> str:
    """Decode a file. One that is not UTF-8 is also given as Chinese Windows' own programs would show it."""
    text = data.decode(encoding, errors="replace")
    if encoding == "utf-8" and _UNDECODED in text:
        return text + "\n" + data.decode("gb18030", errors="replace")
    return text


def read(path: str) -> str | None:
    """Return a text file's contents, or None if it is there and cannot be read.

    Any other file, or one that is too large, counts as empty.
    """
    try:
        with files.open_regular(Path(os.path.realpath(path))) as file:
            start = file.read(SNIFFED)
            encoding = json.detect_encoding(start) if start.startswith(_BYTE_ORDER_MARKS) else "utf-8"
            is_small = os.fstat(file.fileno()).st_size <= LARGEST_FILE
            if is_small and (encoding != "utf-8" or _is_text(start)):
                return _as_programs_print_it(start + file.read(), encoding)
            return ""
    except (FileNotFoundError, NotADirectoryError, ValueError, DshGitError):
        return ""  # No regular file has this name, so there is nothing to compare.
    except OSError:
        return None


def is_out_of_reach(path: str) -> bool:
    """Tell whether a folder above a path is closed to us, so that a file may be there unseen."""
    try:
        os.stat(path)
    except (OSError, ValueError) as error:
        return isinstance(error, PermissionError)
    return False


def lines_of(path: str) -> list[str]:
    """Return a file's lines that are not blank, stripped.

    One that cannot be read has none. It is then not `is_as_it_was`, and all of an output goes.
    """
    text = read(path) or ""
    return list(filter(None, map(str.strip, text.splitlines())))


def is_as_it_was(path: str, time: float) -> bool:
    """Tell whether we can read a file today as a call read it then."""
    with suppress(OSError):
        is_unchanged = os.stat(path).st_mtime <= time + 1
        text = read(path) if is_unchanged else None
        if text:
            return _UNDECODED not in text  # The call may have known its encoding.
        return is_unchanged and not os.stat(path).st_size
    return False
