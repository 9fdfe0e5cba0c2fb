"""The edits that a conversation shows. They stand in for a journal, and lack what shell commands did."""

import difflib
import posixpath
from collections.abc import Iterator

from dsh_git import exports, files, host
from dsh_git.exports import Export
from dsh_git.host.dialogue import Call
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
    if shown := objects(dig(details, "diffs")):
        return [(str(hunk.get("oldText") or ""), str(hunk.get("newText") or "")) for hunk in shown]
    return [
        (str(arguments.get(old, "")), str(arguments[new])) for old, new in _TEXT_ARGUMENTS if new in arguments
    ][:1]


def by_turn(export: Export) -> Iterator[tuple[int, FilePatch]]:
    """A subagent's edits count for the turn in which they were made."""
    cwd, directory = (
        str(export.conversation.header.get("cwd", "")).replace("\\", "/"),
        export.detail("directory"),
    )
    root = cwd.removesuffix(f"/{directory}")
    starts = [
        (start["time"], number)
        for start, number in zip(
            export.conversation.events.select("turn/start"),
            host.cutting.turn_numbers(export.conversation),
            strict=True,
        )
    ]
    for log in export.logs:
        asked: dict[str, Call] = {}
        for item in host.dialogue.items(log):
            asked |= {part.id: part for part in item.parts if isinstance(part, Call)}
            if item.role != "result" or item.failed or not (call := asked.pop(item.answers, None)):
                continue
            arguments = host.calls.parse_arguments(call.arguments)
            if (named := host.tools.named_path(call.tool, arguments)) and (
                hunks := _hunks(arguments, item.details)
            ):
                path = posixpath.normpath(posixpath.join(cwd, named.replace("\\", "/"))).removeprefix(
                    f"{root}/"
                )
                outer = max((number for time, number in starts if time <= item.time), default=1)
                yield item.turn if log is export.conversation else outer, _patch(path, hunks)


def edits_in_log(session: Session, selection: Selection) -> list[FilePatch]:
    """Those of its export, redacted."""
    assert session.export is not None
    exports.scrub(export := session.export.read(), session.project.rules)
    return [
        edit
        for turn, edit in by_turn(export)
        if selection.has_turn(turn)
        and (not selection.paths or files.is_within(edit.path, set(selection.paths)))
    ]
