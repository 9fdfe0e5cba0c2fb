"""The outside of a sealed export or journal: what can be validated without a key."""

import base64
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from dsh_git import jsontext
from dsh_git.errors import InvalidDataError
from dsh_git.exports.document import SEALED_FORMAT
from dsh_git.host import formats
from dsh_git.jsontext import Json, Object

KEY_PREFIX = "x25519:"
_CLEAR_FIELDS = ("format", "content", "id", "savedAt", "eventCount", "recipients", "nonce")
_WRAPPED_KEY_BYTES = 80  # An encapsulated key, the content key and a tag.
_LINE_BYTES = 48 * 1024


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decode(text: Json, length: int | None = None) -> bytes:
    """Decode strict base64, of this length if one is given, or raise ValueError."""
    data = base64.b64decode(text, validate=True)
    if encode(data) != text or length not in (None, len(data)):
        raise ValueError
    return data


def public_key_bytes(key: str) -> bytes:
    if not key.startswith(KEY_PREFIX):
        raise ValueError
    return decode(key.removeprefix(KEY_PREFIX), 32)


@dataclass(frozen=True)
class Envelope:
    """A sealed document: the fields that anyone can read, and the ciphertext."""

    clear: Object
    ciphertext: bytes

    @classmethod
    def of(cls, fields: Object) -> "Envelope":
        """Validate a sealed document's fields, and take the ciphertext out of them."""
        try:
            ciphertext = b"".join(map(decode, fields.pop("ciphertext")))
            _check_clear_fields(fields)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InvalidDataError("envelope-malformed") from None
        if not _looks_encrypted(ciphertext):
            raise InvalidDataError("envelope-not-encrypted")
        recipients = [{key: row[key] for key in ("name", "key", "wrapped")} for row in fields["recipients"]]
        clear = {key: fields[key] for key in _CLEAR_FIELDS}
        return cls(clear | {"recipients": recipients}, ciphertext)

    @property
    def names(self) -> list[str]:
        return [recipient["name"] for recipient in self.clear["recipients"]]

    def readable_fields(self) -> Object:
        """Return the clear fields that could hold text, for a scan."""
        return {"id": self.clear["id"], "names": self.names}

    def chunks(self) -> Iterator[bytes]:
        yield jsontext.dump(self.clear)[:-1] + b',"ciphertext":[\n'
        for start in range(0, len(self.ciphertext), _LINE_BYTES):
            line = base64.b64encode(self.ciphertext[start : start + _LINE_BYTES])
            yield b'%b"%b"' % (b",\n" if start else b"", line)
        yield b"\n]}\n"


def _check_clear_fields(fields: Object) -> None:
    """Raise unless they are just the fields of an envelope, each of its own shape."""
    if fields.keys() != set(_CLEAR_FIELDS):
        raise ValueError
    if fields["format"] != SEALED_FORMAT or fields["content"] not in ("export", "journal"):
        raise ValueError
    if not _is_short_text(fields["id"]) or not fields["id"]:
        raise ValueError
    if not formats.is_time(fields["savedAt"]) or not formats.is_count(fields["eventCount"]):
        raise ValueError
    recipients = fields["recipients"]
    if not isinstance(recipients, list) or not recipients:
        raise ValueError
    decode(fields["nonce"], 12)
    for recipient in recipients:
        _check_recipient(recipient)


def _check_recipient(recipient: Object) -> None:
    public_key_bytes(recipient["key"])
    if not _is_short_text(recipient["name"]) or len(recipient) != 3:
        raise ValueError
    if not _looks_encrypted(decode(recipient["wrapped"], _WRAPPED_KEY_BYTES)):
        raise ValueError


def _is_short_text(value: Json) -> bool:
    return isinstance(value, str) and len(value) <= 200


def _looks_encrypted(data: bytes) -> bool:
    """Tell whether data is neither text nor merely compressed. Nobody can prove more without a key."""
    is_compressed = data.startswith((b"\x28\xb5\x2f\xfd", b"\x1f\x8b\x08\x00", b"PK\x03\x04"))
    has_text = re.search(rb"[ -~]{36}", data)
    if len(data) <= 16 or is_compressed or has_text:
        return False
    sample = data[:65536]
    return len(zlib.compress(sample)) >= len(sample)
