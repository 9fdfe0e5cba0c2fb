"""The edits that a conversation shows. They stand in for a journal, and lack what shell commands did."""

import difflib
import posixpath
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import NamedTuple

from dsh_git import exports, files, host
from dsh_git.exports import Export
from dsh_git.host.dialogue import CallPart, Item
from dsh_git.journal import FilePatch, Selection
from dsh_git.jsontext import Object, dig, objects
from dsh_git.sessions import Session

_TEXT_ARGUMENTS = (("old_string", "new_string"), ("old_str", "new_str"), ("", "content"), ("", "file_text"))


def _patch(path: str, hunks: list[tuple[str, str]]) -> FilePatch:
    lines = [f"--- a/{path}", f"+++ b/{path}"]
    for old, new in hunks:
        rows = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:]
        lines += ["@@" if row.startswith("@@") else row for row in rows]  # The log has no line numbers.
    return FilePatch(path, "\n".join([*lines, ""]))


def _hunks(arguments: Object, details: Object) -> list[tuple[str, str]]:
    """Return an edit's old and new texts: those that its result shows, or else those that it asked for."""
    if shown := objects(dig(details, "diffs")):
        return [(str(hunk.get("oldText") or ""), str(hunk.get("newText") or "")) for hunk in shown]
    for old, new in _TEXT_ARGUMENTS:
        if new in arguments:
            return [(str(arguments.get(old, "")), str(arguments[new]))]
    return []


class AnsweredCall(NamedTuple):
    """A call with its result.

    `turn` is the conversation's, and `subagent` counts from 1. `path` is the file that the call writes.
    """

    turn: int
    subagent: int
    call: CallPart
    asked_at: int
    result: Item
    path: str


def _path_written(call: CallPart, cwd: str, root: str) -> str:
    """Return the file that a call names, from the repository's root if it is inside that."""
    named = host.tools.named_path(call.tool, host.calls.parse_arguments(call.arguments))
    if not named:
        return ""
    path = named.replace("\\", "/")
    if not PureWindowsPath(path).is_absolute():  # The log may be from any system.
        path = posixpath.join(cwd, path)
    return posixpath.normpath(path).removeprefix(f"{root}/")


def answered_calls(export: Export) -> Iterator[AnsweredCall]:
    """Yield each call that has a result. A subagent's count for the turn in which they were made."""
    cwd = str(export.conversation.header.get("cwd", "")).replace("\\", "/")
    root = cwd.removesuffix(f"/{export.detail('directory')}")
    turn_at = host.dialogue.turn_at(export.conversation)
    for position, log in enumerate(export.logs):
        asked: dict[str, tuple[CallPart, int]] = {}
        first = host.conversation.inherited_events(log)
        for item in host.dialogue.items(log):
            if item.seq < first:
                continue
            asked |= {part.id: (part, item.time) for part in item.parts if isinstance(part, CallPart)}
            if item.role == "result" and item.answers in asked:
                call, asked_at = asked.pop(item.answers)
                yield AnsweredCall(
                    turn=turn_at(item.time) if position else item.turn,
                    subagent=position,
                    call=call,
                    asked_at=asked_at,
                    result=item,
                    path=_path_written(call, cwd, root),
                )


def edit_in(answered: AnsweredCall) -> FilePatch | None:
    if not answered.path or answered.result.failed:
        return None
    hunks = _hunks(host.calls.parse_arguments(answered.call.arguments), answered.result.details)
    return _patch(answered.path, hunks) if hunks else None


def by_turn(export: Export) -> Iterator[tuple[int, FilePatch]]:
    """Yield each edit with its turn."""
    for answered in answered_calls(export):
        if edit := edit_in(answered):
            yield answered.turn, edit


def edits_in_log(session: Session, selection: Selection) -> list[FilePatch]:
    """Return the chosen edits of a session's export, redacted."""
    assert session.export is not None
    export = session.export.read()
    exports.scrub(export, session.project.rules)
    paths = set(selection.paths)
    edits = (edit for turn, edit in by_turn(export) if selection.has_turn(turn))
    return [edit for edit in edits if not paths or files.is_within(edit.path, paths)]
