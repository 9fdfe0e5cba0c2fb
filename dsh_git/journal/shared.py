"""The reduced journal that travels in a session's ref, and reading one. docs/formats.md describes it."""

import os
import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from types import GenericAlias
from typing import Annotated, Literal, TypeVar

import msgspec

from dsh_git import exports, files, git, jsontext, limits, recordfile, refs, store
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.journal import resources
from dsh_git.journal.history import Entry, Gap, History, PushedLines
from dsh_git.journal.states import (
    ABSENT,
    Change,
    Directory,
    File,
    State,
    Symlink,
    Uncovered,
    UncoveredReason,
)
from dsh_git.jsontext import Object
from dsh_git.messages import Reason, quote
from dsh_git.project import Project

VERSION = 1
LARGEST_BLOB = 2 * limits.SHARED_JOURNAL_BYTES  # Sealing makes it larger.

SideKind = Literal["absent", "file", "executable", "link", "directory", "other"]
_Blob = Annotated[str, msgspec.Meta(pattern=r"^([0-9a-f]{40})?\Z")]
_Row = TypeVar("_Row")


class NoPatchReason(StrEnum):
    """Why a change has no patch. The name is the reason's code, and the value its spelling in a journal."""

    NOT_IN_GIT = "Git does not track it"
    TOO_LARGE_TO_SHARE = "it is too large or not covered"
    COPY_GONE = "its copy is gone"
    NOT_UTF8 = "it is not UTF-8 text, so it cannot be scanned"
    BINARY = "it is binary, so it cannot be scanned"
    JOURNAL_FULL = "the shared journal is full"
    HOLDS_SECRET = "it holds a secret"
    HOLDS_PRIVATE_TEXT = "it holds text that Git would not publish"
    HOLDS_HIDDEN_TEXT = "it holds text that its author has hidden"


def _reason(withheld: str) -> Reason:
    """Return the reason that a journal spells so. One from a later release is quoted."""
    known = next((member for member in NoPatchReason if member == withheld), None)
    return Reason(known.name.lower().replace("_", "-")) if known else quote(withheld)


class SharedRow(msgspec.Struct, omit_defaults=True):
    """One entry, as a shared journal has it."""

    turn: int
    tool: str
    time: Annotated[float, msgspec.Meta(ge=0, lt=2**37)]
    certain: bool
    type: str
    name: str
    action: str
    owner: str
    details: Object
    before: SideKind | None = None
    after: SideKind | None = None
    patch: str | None = None
    blobs: tuple[_Blob, _Blob] | None = None
    withheld: str | None = None


def encode(document: Object) -> bytes:
    """Return a journal as JSON, with one line for each change."""
    head = jsontext.dump({key: value for key, value in document.items() if key != "changes"})
    changes = b",\n".join(map(jsontext.dump, document["changes"]))
    return b'%b,"changes":[\n%b\n]}\n' % (head[:-1], changes)


def withheld(document: Object) -> dict[str, Reason]:
    """Return the paths whose patch a journal lacks, each with the reason."""
    return {row["name"]: _reason(row["withheld"]) for row in document["changes"] if "withheld" in row}


# Reading one, which anyone may have written


def read(project: Project, session_id: str, ref: refs.SessionRef) -> History | None:
    """Read the journal in a session's ref, if it has one."""
    tip = ref.to_read(project.repo)
    if not tip or not tip.journal:
        return None
    try:
        return history_in(project, session_id, read_document(project, tip.journal))
    except InvalidDataError as error:
        raise error.within(ref.name) from None


def read_document(project: Project, blob: str) -> Object:
    """Read a journal's blob, and open it if it is sealed."""
    repo = project.repo
    if repo.blob_sizes([blob]).get(blob, 0) > LARGEST_BLOB:
        raise InvalidDataError("shared-journal-too-large", limit=limits.describe(limits.SHARED_JOURNAL_BYTES))
    return _opened(repo.read_objects([blob]).get(blob, b""))


def history_in(project: Project, session_id: str, document: Object) -> History:
    """Return the history that a parsed journal tells."""
    found = entries(document)
    base = document.get("base")
    is_commit_id = isinstance(base, str) and re.fullmatch("[0-9a-f]{40,64}", base)
    return History(
        session_id,
        project,
        baseline=None,
        entries=found,
        last_turn=max((entry.turn for entry in found), default=0),
        first_commit=base if is_commit_id else None,
        pushed_lines=pushed_lines(document),
        gaps=[Gap(session_id, turn, "", Reason("gap-in-shared-journal")) for turn in gaps(document)],
    )


def _rows(document: Object, key: str, row_type: type[_Row]) -> list[_Row]:
    """Return one of a journal's lists, which is empty if it is left out."""
    try:
        rows: list[_Row] = recordfile.decode(document.get(key, []), GenericAlias(list, row_type))
    except ValueError:
        raise InvalidDataError("shared-journal-malformed") from None
    return rows


def pushed_lines(document: Object) -> list[PushedLines]:
    return _rows(document, "pushedLines", PushedLines)


def gaps(document: Object) -> list[int]:
    """Return the turns whose changes its author's journal may lack."""
    return _rows(document, "gaps", int)


def require_well_formed(document: Object) -> None:
    entries(document)
    pushed_lines(document)
    gaps(document)


def read_all(
    project: Project, tips: Mapping[str, refs.Save], on_damage: Callable[[DshGitError], None]
) -> dict[str, History]:
    """Return the journals that can be read, by ref key, with one call of Git for all.

    One that is damaged, or sealed for others, is left out. So this serves to credit lines and commits to
    sessions, and not to check what is shared.
    """
    blobs = {key: tip.journal for key, tip in tips.items() if tip.journal}
    sizes = project.repo.blob_sizes(blobs.values())
    texts = project.repo.read_objects(blob for blob, size in sizes.items() if size <= LARGEST_BLOB)
    found = {}
    for key, blob in blobs.items():
        try:
            found[key] = history_in(project, key, _opened(texts.get(blob, b"")))
        except DshGitError as error:  # One teammate's journal must not stop `log` or `blame` for all.
            if error.reason.code != "sealed-for-others":
                on_damage(error.within(key))
    return found


def _opened(data: bytes) -> Object:
    """Parse a journal, and unseal it if it is sealed."""
    document = parse(data)
    if "ciphertext" not in document:
        return document
    unsealed = exports.sealing.unseal(exports.Envelope.of(document), store.read_key())
    return parse(unsealed.read(limits.SHARED_JOURNAL_BYTES + 1))


def parse(data: bytes) -> Object:
    if len(data) > limits.SHARED_JOURNAL_BYTES:
        raise InvalidDataError("shared-journal-too-large", limit=limits.describe(limits.SHARED_JOURNAL_BYTES))
    try:
        document: Object = jsontext.parse(data)
        if not isinstance(document, dict):
            raise ValueError
    except ValueError:
        raise InvalidDataError("shared-journal-not-json") from None
    return document


def entries(document: Object) -> list[Entry]:
    """Return a parsed journal's entries, or raise if any is not acceptable."""
    if document.get("version") != VERSION:
        raise InvalidDataError("newer-shared-journal")
    try:
        rows: list[SharedRow] = recordfile.decode(document.get("changes"), list[SharedRow])
        return [_entry(str(index), row) for index, row in enumerate(rows)]
    except ValueError:
        raise InvalidDataError("shared-journal-malformed") from None


def _entry(key: str, row: SharedRow) -> Entry:
    change = None
    if row.before or row.after:
        if why := files.escape_reason(row.name):
            raise InvalidDataError("shared-journal-escapes", why=why)
        os.fsencode(row.name)  # Raises if no file can have this name.
        blob_before, blob_after = row.blobs or ("", "")
        change = Change(row.name, _state(row.before, blob_before), _state(row.after, blob_after))
    patch = None if row.patch is None else row.patch.encode()
    if not git.patches.is_well_formed(patch or b""):
        raise ValueError
    resource = resources.restore(
        kind=row.type, name=row.name, action=row.action, owner=row.owner, change=change, details=row.details
    )
    return Entry(
        key=key,
        turn=row.turn,
        call="",
        tool=row.tool,
        time=row.time,
        certain=row.certain,
        resource=resource,
        patch=patch,
        withheld=_reason(row.withheld) if row.withheld else None,
    )


def _state(kind: SideKind | None, blob: str) -> State:
    """Return the state that one side of a row stands for.

    Sizes are not shared, and of a mode only the executable bit. A withheld file has no content id.
    """
    known: dict[SideKind | None, State] = {
        "absent": ABSENT,
        "file": File(0o644, blob, 0),
        "executable": File(0o755, blob, 0),
        "link": Symlink(blob, 0),
        "directory": Directory(0o755),
        "other": Uncovered(UncoveredReason.NOT_COVERED),
    }
    if kind is None:
        raise ValueError
    return known[kind]
