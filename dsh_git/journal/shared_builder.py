"""Making a shared journal from a private one's entries.

It names every change. It carries contents only as patches, of files that Git tracks and that scan clean.
"""

import re
from collections.abc import Container, Iterable

from dsh_git import git, jsontext, limits, recordfile, store
from dsh_git.journal import states
from dsh_git.journal.history import Entry
from dsh_git.journal.shared import VERSION, NoPatchReason, SharedRow, SideKind
from dsh_git.journal.states import (
    ABSENT,
    Absent,
    Change,
    Copied,
    Directory,
    File,
    State,
    Symlink,
)
from dsh_git.jsontext import Object
from dsh_git.redaction import Redactor, Rules, Secret

_HUNK_HEADING = re.compile(r"(?m)^(@@ .*? @@) .*")  # It quotes a line from anywhere above the hunk.
_LARGEST_FILE = 4 * limits.MIB


def build(
    entries: Iterable[Entry],
    session_id: str,
    contents: store.Contents,
    tracked: Container[str],
    committed: Container[str],
    rules: Rules,
) -> Object:
    """Build the shared journal of these entries.

    `tracked` has the paths that Git tracks, and `committed` the ids of their blobs in commits.
    """
    redactor = Redactor(rules)
    room = limits.SHARED_JOURNAL_BYTES // 2
    rows: list[tuple[Object, list[str]]] = []
    for entry in entries:
        if entry.is_set_aside:
            continue
        row = _row(entry)
        texts: list[str] = []
        change = entry.change
        if row.before and change and _needs_patch(change):
            found = _texts(change, contents) if entry.path in tracked else NoPatchReason.NOT_IN_GIT
            if isinstance(found, NoPatchReason):
                row.withheld = found.value
            elif room < 0:
                row.withheld = NoPatchReason.JOURNAL_FULL.value
            else:
                texts = found
                row.patch = _patch_between(*texts)
                row.blobs = (states.content_of(change.before), states.content_of(change.after))
                room -= len(jsontext.dump(row.patch))
        fields = recordfile.encode(row)
        redactor.read([fields, *texts])
        rows.append((fields, texts))
    if redactor.settle():
        _withhold_secrets(rows, redactor, committed)
    return {"version": VERSION, "session": session_id, "changes": [fields for fields, _ in rows]}


def _needs_patch(change: Change) -> bool:
    return not all(isinstance(side, Absent | Directory) for side in change.sides)


def _patch_between(before: str, after: str) -> str:
    patch = git.patches.between(before.encode(), after.encode()).decode()
    return _HUNK_HEADING.sub(r"\1", patch)


def _withhold_secrets(
    rows: list[tuple[Object, list[str]]], redactor: Redactor, committed: Container[str]
) -> None:
    """Redact each row in place, and drop its patch if the row or a side of its file has a secret.

    A blob's id would let a secret beside the patch be guessed, unless a commit has that secret anyway.
    """
    published: set[Secret] = set()
    for fields, texts in rows:
        secrets_by_side = [redactor.rewrite(text)[1] for text in texts]
        if secrets_by_side and fields["blobs"][0] in committed:
            published.update(secrets_by_side[0])
        has_new_secret = not published.issuperset(secret for side in secrets_by_side for secret in side)
        secrets_in_row = redactor.rewrite(fields)[1]
        if (secrets_in_row or has_new_secret) and "patch" in fields:
            del fields["patch"], fields["blobs"]
            fields["withheld"] = NoPatchReason.HOLDS_SECRET.value


def _row(entry: Entry) -> SharedRow:
    resource = entry.resource
    details = {
        key: value for key, value in resource.detail_fields().items() if key in resource.SHARED_DETAILS
    }
    row = SharedRow(
        turn=entry.turn,
        tool=entry.tool,
        time=int(entry.time),
        certain=entry.certain,
        type=resource.type,
        name=resource.name,
        action=resource.action,
        owner=resource.owner,
        details=details,
    )
    if resource.change and resource.IS_IN_FILES:
        row.before, row.after = map(_kind, resource.change.sides)
    return row


def _kind(state: State) -> SideKind:
    match state:
        case File():
            return "executable" if state.is_executable else "file"
        case Symlink():
            return "link"
        case Directory():
            return "directory"
    return "absent" if state == ABSENT else "other"


def _texts(change: Change, contents: store.Contents) -> list[str] | NoPatchReason:
    """Return both sides of a change, or why they cannot be shared."""
    texts = []
    for side in change.sides:
        if states.why_uncovered(side) or (isinstance(side, Copied) and side.size > _LARGEST_FILE):
            return NoPatchReason.TOO_LARGE_TO_SHARE
        data = contents.read(side.content) if isinstance(side, Copied) else b""
        if data is None:
            return NoPatchReason.COPY_GONE
        try:
            texts.append(data.decode())
        except UnicodeDecodeError:
            return NoPatchReason.NOT_UTF8
        if b"\0" in data:
            return NoPatchReason.BINARY
    return texts
