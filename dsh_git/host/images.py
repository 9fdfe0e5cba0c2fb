"""Images in a session: references in its events, and objects in the host's attachment store."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

from dsh_git import files
from dsh_git.eventlog import Log
from dsh_git.host import notes
from dsh_git.host.formats import inert
from dsh_git.jsontext import Json, Object, dig

_ID = re.compile(r"sha256:[0-9a-f]{64}")
_SIGNATURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)


def is_genuine(attachment_id: str, data: bytes) -> bool:
    return attachment_id == f"sha256:{hashlib.sha256(data).hexdigest()}" and bool(_SIGNATURE.match(data))


def _path(home: Path, attachment_id: str) -> Path:
    digest = attachment_id.removeprefix("sha256:")
    return home / "attachments" / "v1" / "objects" / digest[:2] / digest


def read(home: Path, attachment_id: str) -> bytes | None:
    if not _ID.fullmatch(attachment_id) or not _path(home, attachment_id).is_file():
        return None
    data = _path(home, attachment_id).read_bytes()
    return data if is_genuine(attachment_id, data) else None


def write(home: Path, attachment_id: str, data: bytes) -> None:
    path = _path(home, attachment_id)
    if not path.exists():
        files.make_directory(path.parent)
        files.write(path, [data])


def _replace_blocks(log: Log, kind: str, note_for: Callable[[Object], str | None]) -> None:
    def visit(value: Json) -> None:
        is_block = isinstance(value, dict) and value.get("type") == kind
        if is_block and ("attachment" in value or isinstance(value.get("data"), str)):
            if note := note_for(value):
                value.clear()
                value.update(type="text", text=note)
        elif isinstance(value, dict | list):
            for child in value.values() if isinstance(value, dict) else value:
                visit(child)

    log.events.edit(f'"{kind}"'.encode(), lambda event: visit(event["data"]))


def omit(log: Log, keep: Callable[[str], bool]) -> set[str]:
    """Put a note in the place of each image that `keep` declines, and return their ids.

    A reference without its object would make the session's next prompt fail.
    """
    omitted = set()

    def note_for(block: Object) -> str | None:
        if keep(name := str(dig(block, "attachment", "attachmentId") or block.get("data"))):
            return None
        omitted.add(name)
        return notes.IMAGE

    _replace_blocks(log, "image", note_for)
    if omitted:  # An offload names images by position, and the host refuses one that finds none.
        log.events.replace({event["seq"]: inert(event) for event in log.events.select("image/offload")})
    return omitted


def omit_uploads(log: Log) -> set[str]:
    """The same for uploaded files, whose bytes stay on the author's machine. Returns their names."""
    omitted = set()

    def note_for(block: Object) -> str:
        omitted.add(name := str(dig(block, "attachment", "name")))
        return notes.for_upload(name)

    _replace_blocks(log, "file", note_for)
    return omitted
