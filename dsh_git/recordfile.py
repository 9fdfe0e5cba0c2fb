"""A small JSON file that holds one typed, versioned record."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from dsh_git import files, jsontext
from dsh_git.errors import DshGitError
from dsh_git.jsontext import Json

VERSION = 1
Stored = TypeVar("Stored")

# msgspec converts, and the standard library parses: msgspec's own parser refuses the lone surrogates
# that stand for a file name's odd bytes.


def encode(record: object) -> Json:
    return msgspec.to_builtins(record, enc_hook=lambda value: value.to_record())


def decode(fields: Json, record_type: type[Stored] | Any) -> Stored:
    """Check untrusted data against a type, or raise ValueError."""
    try:
        record: Stored = msgspec.convert(
            fields, record_type, str_keys=True, dec_hook=lambda cls, stored: cls.from_record(stored)
        )
    except (msgspec.ValidationError, KeyError, AttributeError, RecursionError):
        raise ValueError from None
    return record


def digest(record: object) -> str:
    return hashlib.sha256(jsontext.dump(encode(record))).hexdigest()


@dataclass(frozen=True)
class RecordFile(Generic[Stored]):
    path: Path
    record_type: type[Stored]

    def exists(self) -> bool:
        return self.path.exists()

    def read(self) -> Stored | None:
        """Return the record, or None if there is no file. Raises if it is damaged or from a newer release."""
        fields = self.read_fields()
        try:
            return None if fields is None else decode(fields, self.record_type)
        except (ValueError, TypeError):
            raise DshGitError("damaged-record", path=self.path) from None

    def read_fields(self) -> Json:
        """Return the record as it is stored, without its version, or None if there is no file."""
        try:
            with files.open_regular(self.path) as file:
                fields = json.load(file)
            version = fields.pop("version")
            if version != VERSION:
                raise DshGitError("newer-record", path=self.path)
            return fields
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise DshGitError("damaged-record", path=self.path) from None

    def write(self, record: Stored) -> None:
        files.make_directory(self.path.parent)
        files.write(self.path, [jsontext.dump({"version": VERSION, **encode(record)}), b"\n"])

    def remove(self) -> None:
        files.remove(self.path)
        files.remove_leftovers(self.path)
