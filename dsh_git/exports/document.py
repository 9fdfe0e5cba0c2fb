"""The `dsh-session-git/v1` document. docs/formats.md describes it."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass, field

from dsh_git import jsontext
from dsh_git.eventlog import Log
from dsh_git.host import formats
from dsh_git.jsontext import Json, Object, dig

FORMAT = "dsh-session-git/v1"
SEALED_FORMAT = "dsh-git-sealed/v1"
DETAILS_VERSION = 1

# The dsh-session-git plugin lists a big file by matching these in its first bytes.
_HEAD_ORDER = ("format", "savedAt", "savedBy", "session", "title", "stats", "eventCount", "dshGit")


@dataclass
class Export:
    """A session's portable copy.

    `logs` has the conversation and then its subagents. `head` has every other top-level field.
    """

    head: Object
    logs: list[Log]
    attachments: dict[str, bytes] = field(default_factory=dict)

    @property
    def conversation(self) -> Log:
        return self.logs[0]

    @property
    def subagents(self) -> list[Log]:
        return self.logs[1:]

    @property
    def id(self) -> str:
        return self.conversation.id

    @property
    def title(self) -> str:
        return self.head.get("title") or ""

    @property
    def approximate_size(self) -> int:
        images = sum(map(len, self.attachments.values())) * 4 // 3
        return images + sum(log.events.size + len(log.events) for log in self.logs)

    def detail(self, name: str) -> str:
        """Return one of the texts in `dshGit`, which other writers leave out."""
        return _text(dig(self.head, "dshGit", name))

    def chunks(self) -> Iterator[bytes]:
        """Yield the document's text, with one event to a line."""
        fields = {**self.head, "session": self.conversation.header}
        ordered = {key: fields[key] for key in _HEAD_ORDER if key in fields} | fields
        yield jsontext.dump(ordered)[:-1]
        yield from _events(self.conversation)
        yield b',"children":['
        for index, child in enumerate(self.subagents):
            separator = b",\n" if index else b"\n"
            yield separator + jsontext.dump({"session": child.header})[:-1]
            yield from _events(child)
            yield b"}"
        yield b"]"
        if self.attachments:
            images = (
                {"id": name, "data": base64.b64encode(data).decode()}
                for name, data in self.attachments.items()
            )
            yield b',"attachments":[\n%b\n]' % b",\n".join(map(jsontext.dump, images))
        yield b"}\n"


def _events(log: Log) -> Iterator[bytes]:
    yield b',"events":[\n'
    for index, block in enumerate(log.events.blocks()):
        yield (b",\n" if index else b"") + block[:-1].replace(b"\n", b",\n")
    yield b"\n]"


def _text(value: Json) -> str:
    return value if isinstance(value, str) else ""


def _count(value: Json) -> int:
    return int(value) if formats.is_count(value) else 0


@dataclass(frozen=True)
class Summary:
    """What the first bytes of an export, or of a sealed one, tell."""

    id: str
    title: str
    saved_at: int
    saved_by: str
    events: int
    turns: int
    preset: str
    sealed: bool
    redacted_by_us: bool
    continues: str
    inherited_turns: int | None
    originals: tuple[str, ...] = ()

    @classmethod
    def of(cls, fields: Object) -> "Summary":
        sealed = fields["format"] == SEALED_FORMAT
        originals = dig(fields, "dshGit", "record", "originals")
        inherited_turns = dig(fields, "dshGit", "inheritedTurns")
        return cls(
            id=_text(fields.get("id") if sealed else dig(fields, "session", "id")),
            title=_text(fields.get("title")),
            saved_at=fields["savedAt"] if formats.is_time(fields.get("savedAt")) else 0,
            saved_by=_text(dig(fields, "dshGit", "author") or fields.get("savedBy")),
            events=_count(fields.get("eventCount")),
            turns=_count(dig(fields, "stats", "turns")),
            preset=_text(dig(fields, "session", "agentPreset")),
            sealed=sealed,
            redacted_by_us=sealed or "dshGit" in fields,
            continues=_text(dig(fields, "dshGit", "continues")),
            inherited_turns=inherited_turns if formats.is_count(inherited_turns) else None,
            originals=tuple(originals) if isinstance(originals, dict) else (),
        )
