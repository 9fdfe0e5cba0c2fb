"""What this machine remembers of saving, sealing, pushing and loading."""

from typing import Annotated

from msgspec import Meta, Struct, field

from dsh_git.jsontext import Object


class SaveNote(Struct):
    """What this clone notes when it saves a session. The save itself is the record of what is hidden.

    | Field | Holds |
    |---|---|
    | `blob` | The export that was written |
    | `seen` | Other versions of its file, whose edits that save has taken in |
    | `lengths` | How many events each of the host's logs had |
    | `rules`, `private_files` | All of them, including those that the export cannot name |
    | `is_export_removed` | That its author removed an export which 0.2.0 had committed for them |
    | `is_sent_without_file` | That a push made and sent it, and the session had no file |
    | `originals` | The commit of each session that this one was copied from |
    | `clean_stretches`, `sought` | What spares the next save a scan, as in `CleanStretches` |
    | `digest`, `journal_digest` | What tells that a save which is sealed for others alone is unchanged |
    | `unfit` | Versions, sealed for others alone, that show what a later save has hidden |
    """

    blob: str = ""
    seen: list[str] = []
    lengths: dict[str, int] = {}
    recipients: list[str] = []
    rules: list[tuple[str, str]] = []
    private_files: list[str] = []
    has_private_files: bool = False
    is_export_removed: bool = field(default=False, name="is_taken_out")
    is_sent_without_file: bool = False
    originals: dict[str, str] = {}
    clean_stretches: list[str] = field(default=[], name="quiet")
    sought: str = ""
    digest: str = ""
    journal_digest: str = ""
    unfit: list[str] = []


class FloorRecord(Struct):
    """All that a session's last save on this machine hid, in whichever clone. Only its author lowers it.

    `record` stands without an export, and `turns` counts those that were saved.
    """

    record: Object = {}
    private_files: list[str] = []
    turns: int = 0
    lost_originals: list[str] = []


class Marks(Struct):
    """What its author has decided about a session. With no `is_private`, its original's mark counts."""

    is_private: bool | None = None
    turns_before_rewind: int | None = None
    known_retraction: str = ""  # Of its original, when it was loaded or its owner was last told.


class Uncommitted(Struct):
    """For each path, the saved sessions whose change to it may not be committed yet."""

    paths: dict[str, list[str]]


class Recipients(Struct):
    """The public keys that this person has agreed to seal for."""

    keys: list[str]


class PrivateKey(Struct):
    private: Annotated[bytes, Meta(min_length=32, max_length=32)]


class Automatic(Struct):
    """The sign that this person has run `install --auto`."""


class CutShort(Struct):
    """The sessions that an automatic push could not share whole. Every later push tries them again."""

    sessions: list[str]


class SeenEvents(Struct):
    """How much of a session this machine has loaded, or held before it was deleted."""

    events: int
