"""Encrypting for a team: AES-256-GCM under one random key, wrapped for each recipient with HPKE."""

import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, cast

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from dsh_git import files, jsontext
from dsh_git.compression import zstd
from dsh_git.config import POLICY_FILE, Recipient
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.exports import envelope
from dsh_git.exports.document import SEALED_FORMAT
from dsh_git.exports.envelope import Envelope
from dsh_git.jsontext import Object

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
_INFO = SEALED_FORMAT.encode()


def key_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "dsh-git" / "key.json"


def read_key() -> X25519PrivateKey | None:
    if (record := files.read_record(key_path())) is None:
        return None
    try:
        return X25519PrivateKey.from_private_bytes(envelope.decode(record["private"]))
    except (ValueError, KeyError, TypeError):
        raise DshGitError(f"{key_path()} is damaged", hint="restore it from a backup") from None


def create_key() -> X25519PrivateKey:
    key = X25519PrivateKey.generate()
    files.write_record(key_path(), {"private": envelope.encode(key.private_bytes_raw())})
    return key


def public_half(key: X25519PrivateKey) -> str:
    return envelope.KEY_PREFIX + envelope.encode(key.public_key().public_bytes_raw())


def _wrap(content_key: bytes, recipient: Recipient) -> Object:
    try:
        public = X25519PublicKey.from_public_bytes(envelope.public_key_bytes(recipient.key))
        wrapped = _SUITE.encrypt(content_key, public, info=_INFO)
    except ValueError:
        raise DshGitError(
            f"{POLICY_FILE}: the key of {recipient.name} is not valid",
            hint="they can list it with `git dsh key`",
        ) from None
    return {"name": recipient.name, "key": recipient.key, "wrapped": envelope.encode(wrapped)}


def seal(chunks: Iterable[bytes], label: Object, recipients: Sequence[Recipient]) -> Envelope:
    """`label` gives the clear fields `content`, `id`, `savedAt` and `eventCount`, in that order."""
    content_key, nonce = AESGCM.generate_key(256), os.urandom(12)
    wrapped = [_wrap(content_key, recipient) for recipient in recipients]
    clear = {"format": SEALED_FORMAT, **label, "recipients": wrapped, "nonce": envelope.encode(nonce)}
    compressor = zstd.ZstdCompressor()
    compressed = b"".join([*map(compressor.compress, chunks), compressor.flush()])
    return Envelope(clear, AESGCM(content_key).encrypt(nonce, compressed, jsontext.dump(clear)))


class _Opened(zstd.ZstdFile):
    def read(self, size: int | None = -1) -> bytes:
        try:
            return super().read(-1 if size is None else size)
        except (zstd.ZstdError, EOFError):
            raise InvalidDataError("the sealed contents are damaged") from None


def unseal(sealed: Envelope) -> IO[bytes]:
    key = read_key()
    own = [one for one in sealed.clear["recipients"] if key and one["key"] == public_half(key)]
    if not key or not own:
        raise InvalidDataError(
            f"it is sealed for {', '.join(sealed.names)}",
            hint=f"run `git dsh key`, commit {POLICY_FILE}, and ask one of them to save the session again",
        )
    try:
        content_key = _SUITE.decrypt(envelope.decode(own[0]["wrapped"]), key, info=_INFO)
        nonce = envelope.decode(sealed.clear["nonce"])
        compressed = AESGCM(content_key).decrypt(nonce, sealed.ciphertext, jsontext.dump(sealed.clear))
    except (InvalidTag, ValueError):
        raise InvalidDataError("it was altered after it was sealed") from None
    return cast(IO[bytes], _Opened(io.BytesIO(compressed)))
