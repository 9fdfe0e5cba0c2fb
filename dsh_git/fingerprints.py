"""Keyed fingerprints, for recognising a secret again without keeping it."""

import hmac
import os
from collections.abc import Callable
from pathlib import Path

from dsh_git import files

PREFIX = "fingerprint:"


def keyed(private_dir: Path) -> Callable[[str], str]:
    """A fingerprint function under this clone's own random key."""
    path = private_dir / "fingerprint.json"
    if (record := files.read_record(path)) is None:
        files.write_record(path, record := {"key": os.urandom(32).hex()})
    key = bytes.fromhex(record["key"])
    return lambda text: PREFIX + hmac.digest(key, text.encode("utf-8", "surrogatepass"), "sha256").hex()[:32]
