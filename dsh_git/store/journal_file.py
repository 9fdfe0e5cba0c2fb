"""A journal's file: append-only, with a checksum on each line."""

import json
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from dsh_git import files, recordfile
from dsh_git.errors import DshGitError
from dsh_git.messages import Reason
from dsh_git.store.records import BaselineLine, JournalLine

VERSION = 2


@dataclass(frozen=True)
class JournalFile:
    path: Path

    def exists(self) -> bool:
        return self.path.exists()

    def start(self, baseline: BaselineLine) -> None:
        files.make_directory(self.path.parent)
        files.write(self.path, [_encode(baseline)])

    def append(self, line: JournalLine) -> None:
        # Appending through a link would write into someone else's file.
        if self.path.is_symlink():
            raise DshGitError("symlink-in-store", path=self.path)
        with files.open_regular(self.path, "r+b") as file:
            _seek_past_whole_lines(file)
            file.write(_encode(line))
            file.flush()
            files.sync(file.fileno())

    def holds(self, line: JournalLine) -> bool:
        with files.open_regular(self.path) as file:
            return _encode(line) in file

    def damaged(self, number: int) -> DshGitError:
        return DshGitError("damaged-journal", path=self.path, line=number)

    def lines(self, *, skip_damaged: bool = False) -> Iterator[tuple[int, JournalLine]]:
        """Yield each line with its number. A torn last one is left out."""
        with files.open_regular(self.path) as file:
            for number, line in enumerate(file, start=1):
                if not line.endswith(b"\n") and number > 1:
                    return
                checksum, _, body = line.rstrip(b"\n").partition(b" ")
                try:
                    if int(checksum, 16) != zlib.crc32(body):
                        raise ValueError
                    fields = dict(json.loads(body))
                    if fields.get("version", 0) > VERSION:
                        raise DshGitError(Reason("newer-record", path=self.path))
                    yield number, recordfile.decode(fields, JournalLine)
                except (ValueError, TypeError, RecursionError):
                    if not skip_damaged:
                        raise self.damaged(number) from None

    def baseline(self) -> BaselineLine:
        _, first = next(self.lines(), (1, None))
        if not isinstance(first, BaselineLine):
            raise self.damaged(1)
        return first


def _seek_past_whole_lines(file: BinaryIO) -> None:
    """Go to the end of a file, and cut off a last line that a crash tore."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - 1))
    if file.read(1) != b"\n":
        file.seek(0)
        end = file.read().rfind(b"\n") + 1
        file.truncate(end)
        file.seek(end)


def _encode(line: JournalLine) -> bytes:
    body = json.dumps(recordfile.encode(line), separators=(",", ":")).encode()
    return b"%08x %b\n" % (zlib.crc32(body), body)


def contents_named_in(damaged: Path) -> set[str]:
    """Return whatever looks like the id of a file's contents, in a record that cannot be parsed."""
    data = damaged.read_bytes() if damaged.is_file() else b""
    return {match.decode() for match in re.findall(rb"[0-9a-f]{40}", data)}
