"""The reduced journal that travels in a session's ref. docs/formats.md describes it.

It names every change. It carries contents only as patches, of files that Git tracks and that scan clean.
"""

import os
import re
from collections.abc import Container
from dataclasses import dataclass

from dsh_git import files, jsontext, limits
from dsh_git.errors import InvalidDataError
from dsh_git.git import merging
from dsh_git.jsontext import Json, Object
from dsh_git.redaction.redactor import Redactor, Rules
from dsh_git.tracking import patches
from dsh_git.tracking.contents import Contents
from dsh_git.tracking.journal import Entry, History, Resource
from dsh_git.tracking.states import Change, State

VERSION = 1
_SHARED_DETAILS = ("from", "to", "url", "size", "version", "in", "scope")
_KINDS = ("absent", "file", "executable", "link", "directory", "other")
_LARGEST_FILE = 4 * limits.MIB
NOT_TRACKED = "Git does not track it"


@dataclass(frozen=True)
class Shared:
    """An entry whose states have a kind but no content. `patch` and `blobs` stand in for that."""

    entry: Entry
    patch: bytes | None
    blobs: tuple[str, str]
    withheld: str


def _kind(state: State) -> str:
    if state.kind == "file" and state.mode & 0o100:
        return "executable"
    return state.kind if state.kind in _KINDS else "other"


def _texts(change: Change, contents: Contents) -> list[str] | str:
    """Both sides of a change, or why they cannot be shared."""
    texts = []
    for state in (change.before, change.after):
        if state.kind in ("bulk", "unknown") or state.size > _LARGEST_FILE:
            return "it is too large or not covered"
        if (data := contents.read(state.content) if state.is_stored else b"") is None:
            return "its copy is gone"
        try:
            texts.append(data.decode())
        except UnicodeDecodeError:
            return "it is not UTF-8 text, so it cannot be scanned"
        if b"\0" in data:
            return "it is binary, so it cannot be scanned"
    return texts


def build(
    history: History, session_id: str, contents: Contents, tracked: Container[str], rules: Rules
) -> Object:
    redactor = Redactor(rules)
    rows: list[tuple[Object, list[str]]] = []
    room = limits.SHARED_JOURNAL_BYTES // 2
    for entry in history.entries:
        resource, change = entry.resource, entry.resource.change
        if entry.key in history.undone:
            continue
        row: Object = {
            "turn": entry.turn,
            "tool": entry.tool,
            "time": int(entry.time),
            "certain": entry.certain,
        }
        row |= {
            "type": resource.type,
            "name": resource.name,
            "action": resource.action,
            "owner": resource.owner,
        }
        row["details"] = {key: resource.details[key] for key in _SHARED_DETAILS if key in resource.details}
        texts: list[str] | str = []
        if change and resource.type != "dependency":
            row |= {"before": _kind(change.before), "after": _kind(change.after)}
            if not {change.before.kind, change.after.kind} <= {"absent", "directory"}:
                texts = _texts(change, contents) if change.path in tracked else NOT_TRACKED
        if isinstance(texts, str) or (texts and room < 0):
            row["withheld"], texts = texts if isinstance(texts, str) else "the shared journal is full", []
        elif texts and change:
            row["patch"] = merging.hunks(texts[0].encode(), texts[1].encode()).decode()
            room -= len(jsontext.dump(row["patch"]))
            row["blobs"] = [
                state.content if state.is_stored else "" for state in (change.before, change.after)
            ]
        redactor.read([row, *texts])
        rows.append((row, texts))
    if redactor.settle():
        for row, texts in rows:
            if redactor.rewrite([row, *texts])[1] and "patch" in row:
                del row["patch"], row["blobs"]
                row["withheld"] = "it holds a secret"
    return {"version": VERSION, "session": session_id, "changes": [row for row, _ in rows]}


def encode(journal: Object) -> bytes:
    head = jsontext.dump({key: value for key, value in journal.items() if key != "changes"})
    return b'%b,"changes":[\n%b\n]}\n' % (head[:-1], b",\n".join(map(jsontext.dump, journal["changes"])))


def withheld(journal: Object) -> dict[str, str]:
    return {row["name"]: row["withheld"] for row in journal["changes"] if "withheld" in row}


def parse(data: bytes) -> Object:
    if len(data) > limits.SHARED_JOURNAL_BYTES:
        raise InvalidDataError(f"the shared journal is over {limits.describe(limits.SHARED_JOURNAL_BYTES)}")
    try:
        journal: Object = jsontext.parse(data)
        if not isinstance(journal, dict):
            raise ValueError
    except ValueError:
        raise InvalidDataError("the shared journal is not valid JSON") from None
    return journal


def entries(journal: Object) -> list[Shared]:
    """Validate a journal that anyone may have written."""
    if journal.get("version") != VERSION:
        raise InvalidDataError("unknown version of the shared journal", hint="upgrade dsh-git")
    try:
        return [_shared(index, row) for index, row in enumerate(journal["changes"])]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InvalidDataError("the shared journal is malformed") from None


def _state(kind: Json) -> State:
    if kind not in _KINDS:
        raise ValueError
    if kind == "other":
        return State("unknown", content="not covered")
    modes = {"file": 0o644, "executable": 0o755, "directory": 0o755}
    return State("file" if kind == "executable" else kind, modes.get(kind, 0))


def _shared(index: int, row: Object) -> Shared:
    texts = [row[key] for key in ("tool", "type", "name", "action", "owner")]
    details, blobs = dict(row["details"]), tuple(row.get("blobs", ("", "")))
    if not all(isinstance(text, str) for text in (*texts, *(details.get(end, "") for end in ("from", "to")))):
        raise TypeError
    if type(row["turn"]) is not int or not 0 <= row["time"] < 2**37 or len(blobs) != 2:
        raise ValueError
    change = Change(row["name"], _state(row["before"]), _state(row["after"])) if "before" in row else None
    if change and (why := files.escape_reason(change.path)):
        raise InvalidDataError(f"the shared journal names a path that {why}")
    if change:
        os.fsencode(change.path)  # Raises if no file can have this name.
    patch = row["patch"].encode() if "patch" in row else None
    if not all(re.fullmatch(r"([0-9a-f]{40})?", blob) for blob in blobs) or not patches.is_well_formed(
        patch or b""
    ):
        raise ValueError
    resource = Resource(row["type"], row["name"], row["action"], row["owner"], change, details)
    entry = Entry(str(index), row["turn"], "", row["tool"], row["time"], row["certain"] is True, resource)
    return Shared(entry, patch, (blobs[0], blobs[1]), str(row.get("withheld", "")))
