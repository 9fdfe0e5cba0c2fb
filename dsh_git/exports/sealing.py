"""Encrypting for a team: AES-256-GCM under one random key, wrapped for each recipient with HPKE.

cryptography is imported where it is used, since most commands never seal.
"""

import io
import os
from collections.abc import Iterable, Sequence
from typing import IO, TYPE_CHECKING, cast

from dsh_git import jsontext
from dsh_git.compression import zstd
from dsh_git.config import Recipient
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.exports import envelope
from dsh_git.exports.document import SEALED_FORMAT
from dsh_git.exports.envelope import Envelope
from dsh_git.jsontext import Object

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
    from cryptography.hazmat.primitives.hpke import Suite

_INFO = SEALED_FORMAT.encode()


def _suite() -> "Suite":
    from cryptography.hazmat.primitives import hpke

    return hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


def _load(private_key: bytes) -> "X25519PrivateKey":
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    return X25519PrivateKey.from_private_bytes(private_key)


def new_private_key() -> bytes:
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    return X25519PrivateKey.generate().private_bytes_raw()


def public_half(private_key: bytes) -> str:
    return envelope.KEY_PREFIX + envelope.encode(_load(private_key).public_key().public_bytes_raw())


def _wrap(content_key: bytes, recipient: Recipient) -> Object:
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey

    try:
        public = X25519PublicKey.from_public_bytes(envelope.public_key_bytes(recipient.key))
        wrapped = _suite().encrypt(content_key, public, info=_INFO)
    except ValueError:
        raise DshGitError("invalid-recipient-key", name=recipient.name) from None
    return {"name": recipient.name, "key": recipient.key, "wrapped": envelope.encode(wrapped)}


def seal(chunks: Iterable[bytes], label: Object, recipients: Sequence[Recipient]) -> Envelope:
    """Compress and encrypt a document for these recipients.

    `label` gives the clear fields `content`, `id`, `savedAt` and `eventCount`, in that order.
    """
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    content_key = AESGCM.generate_key(256)
    nonce = os.urandom(12)
    wrapped = [_wrap(content_key, recipient) for recipient in recipients]
    clear = {"format": SEALED_FORMAT, **label, "recipients": wrapped, "nonce": envelope.encode(nonce)}
    compressor = zstd.ZstdCompressor()
    compressed = b"".join([*map(compressor.compress, chunks), compressor.flush()])
    return Envelope(clear, AESGCM(content_key).encrypt(nonce, compressed, jsontext.dump(clear)))


class _Unsealed(zstd.ZstdFile):
    """The contents of an envelope, decompressed as they are read."""

    def read(self, size: int | None = -1) -> bytes:
        try:
            return super().read(-1 if size is None else size)
        except (zstd.ZstdError, EOFError):
            raise InvalidDataError("sealed-contents-damaged") from None


def unseal(sealed: Envelope, private_key: bytes | None) -> IO[bytes]:
    """Open an envelope with this person's key. Returns a stream of its contents."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    public_key = public_half(private_key) if private_key else None
    own = [recipient for recipient in sealed.clear["recipients"] if recipient["key"] == public_key]
    if not private_key or not own:
        raise InvalidDataError("sealed-for-others", names=", ".join(sealed.names))
    try:
        content_key = _suite().decrypt(envelope.decode(own[0]["wrapped"]), _load(private_key), info=_INFO)
        nonce = envelope.decode(sealed.clear["nonce"])
        compressed = AESGCM(content_key).decrypt(nonce, sealed.ciphertext, jsontext.dump(sealed.clear))
    except (InvalidTag, ValueError):
        raise InvalidDataError("altered-after-sealing") from None
    return cast(IO[bytes], _Unsealed(io.BytesIO(compressed)))
