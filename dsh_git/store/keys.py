"""This person's private sealing key, which stays outside every repository."""

import os
from pathlib import Path

from dsh_git.recordfile import RecordFile
from dsh_git.store.records import PrivateKey


def key_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "dsh-git" / "key.json"


def read_key() -> bytes | None:
    record = RecordFile(key_path(), PrivateKey).read()
    return record.private if record else None


def write_key(key: bytes) -> None:
    RecordFile(key_path(), PrivateKey).write(PrivateKey(key))
