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
    """Tell whether data is an image, and has the digest that its id states."""
    return attachment_id == f"sha256:{hashlib.sha256(data).hexdigest()}" and bool(_SIGNATURE.match(data))


def _path(home: Path, attachment_id: str) -> Path:
    digest = attachment_id.removeprefix("sha256:")
    return home / "attachments" / "v1" / "objects" / digest[:2] / digest


def read(home: Path, attachment_id: str) -> bytes | None:
    """Return an image from the host's store, or None if it is missing or not genuine."""
    if not _ID.fullmatch(attachment_id):
        return None
    path = _path(home, attachment_id)
    if not path.is_file():
        return None
    data = path.read_bytes()
    return data if is_genuine(attachment_id, data) else None


def write(home: Path, attachment_id: str, data: bytes) -> None:
    path = _path(home, attachment_id)
    if not path.exists():
        files.make_directory(path.parent)
        files.write(path, [data])


def _is_attachment(value: Object, kind: str) -> bool:
    if value.get("type") != kind:
        return False
    return "attachment" in value or isinstance(value.get("data"), str)


def _replace_blocks(log: Log, kind: str, note_for: Callable[[Object], str | None]) -> None:
    """Turn each attachment of this kind, at any depth, into the note that `note_for` gives it, if any."""

    def visit(value: Json) -> None:
        if isinstance(value, list):
            for child in value:
                visit(child)
        elif not isinstance(value, dict):
            return
        elif not _is_attachment(value, kind):
            for child in value.values():
                visit(child)
        elif note := note_for(value):
            value.clear()
            value.update(type="text", text=note)

    log.events.edit(f'"{kind}"'.encode(), lambda event: visit(event["data"]))


def omit(log: Log, keep: Callable[[str], bool]) -> set[str]:
    """Put a note in the place of each image that `keep` declines, and return their ids.

    A reference without its object would make the session's next prompt fail.
    """
    omitted = set()

    def note_for(block: Object) -> str | None:
        name = str(dig(block, "attachment", "attachmentId") or block.get("data"))
        if keep(name):
            return None
        omitted.add(name)
        return notes.IMAGE

    _replace_blocks(log, "image", note_for)
    if omitted:  # An offload names images by position, and the host refuses one that finds none.
        log.events.replace({event["seq"]: inert(event) for event in log.events.select("image/offload")})
    return omitted


def omit_uploads(log: Log) -> set[str]:
    """Put a note in the place of each uploaded file, and return their names.

    Their bytes stay on the author's machine.
    """
    omitted = set()

    def note_for(block: Object) -> str:
        name = str(dig(block, "attachment", "name"))
        omitted.add(name)
        return notes.for_upload(name)

    _replace_blocks(log, "file", note_for)
    return omitted
