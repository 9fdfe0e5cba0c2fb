"""What an export tells the next save, in `dshGit.record`. docs/formats.md describes it.

It never holds hidden text, or a hash of it. A placeholder shows where it was, or else a `Place` does.
"""

from typing import Annotated

from msgspec import Meta, Struct, field

from dsh_git import recordfile
from dsh_git.errors import InvalidDataError
from dsh_git.exports import Export
from dsh_git.jsontext import Json, Object, dig

HEADER = -1
_Count = Annotated[int, Meta(ge=0)]


class Place(Struct, frozen=True, array_like=True):
    """Where a text stands on its author's machine, so that it can be read again.

    It is in a line of one of an event's texts, with so many characters `before` and `after` it. For the
    private journal, `log` is empty and `event` names a change.
    """

    log: str
    log_format: int
    event: int | str
    text: _Count
    line: _Count
    before: _Count
    after: _Count


class Record(Struct, omit_defaults=True, rename="camel"):
    """What a save tells the next one.

    `taken_out` has the texts that the author hid. `values` are the secrets whose placeholders are gone too.

    `subagents` has the id and starting time of each hidden one, and `originals` the sessions that this one
    began as a copy of, each with the number of turns that it has from there. `turns` and `recipients` are
    given only where no export shows them.
    """

    taken_out: list[Place] = field(default=[], name="removals")
    values: list[Place] = []
    subagents: dict[str, int] = {}
    is_edited: bool = False
    has_private_files: bool = False
    is_unsealed: bool = False
    rules: list[tuple[str, str]] = []
    originals: dict[str, _Count] = {}
    turns: dict[str, list[tuple[int, _Count]]] = {}
    recipients: list[tuple[str, str]] = []

    def fields(self) -> Object:
        fields: Object = recordfile.encode(self)
        return fields


def parse(fields: Json) -> Record:
    try:
        return recordfile.decode(fields, Record)
    except ValueError:
        raise InvalidDataError("record-malformed") from None


def of(export: Export) -> Record | None:
    """Return an export's record. Other tools, and our releases before 0.3.0, write none."""
    fields = dig(export.head, "dshGit", "record")
    return None if fields is None else parse(fields)
