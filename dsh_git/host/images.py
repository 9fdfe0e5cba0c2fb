"""Images in a session: references in its events, and objects in the host's attachment store."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

from dsh_git import files
from dsh_git.eventlog import Log
from dsh_git.host.formats import inert
from dsh_git.jsontext import Json, Object, dig

_ID = re.compile(r"sha256:[0-9a-f]{64}")
_SIGNATURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_OMITTED = "[An image was here. It was left out when this session was shared.]"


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


def omit(log: Log, keep: Callable[[str], bool]) -> set[str]:
    """Put a note in the place of each image that `keep` declines, and return their ids.

    A reference without its object would make the session's next prompt fail.
    """
    omitted = set()
    offloads = list(log.events.select("image/offload"))

    def visit(value: Json) -> None:
        if isinstance(value, dict) and _is_image(value):
            name = str(dig(value, "attachment", "attachmentId") or value.get("data"))
            if not keep(name):
                omitted.add(name)
                value.clear()
                value.update(type="text", text=_OMITTED)
        elif isinstance(value, dict | list):
            for child in value.values() if isinstance(value, dict) else value:
                visit(child)

    log.events.edit(b'"image"', lambda event: visit(event["data"]))
    if omitted:  # An offload names images by position, and the host refuses one that finds none.
        log.events.replace({event["seq"]: inert(event) for event in offloads})
    return omitted


def _is_image(block: Object) -> bool:
    return block.get("type") == "image" and ("attachment" in block or isinstance(block.get("data"), str))
