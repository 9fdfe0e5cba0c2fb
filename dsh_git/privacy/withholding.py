"""Putting a note in the place of a private file's contents, where a call read, wrote or printed them."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, reduce
from pathlib import Path

from dsh_git import files, limits
from dsh_git.eventlog import EventLog, Log
from dsh_git.host import calls, notes, streams, tools
from dsh_git.host.calls import ToolCall
from dsh_git.jsontext import Json, Object, dig, objects
from dsh_git.privacy import file_uses
from dsh_git.privacy.file_uses import How, Use
from dsh_git.privacy.private_paths import PrivatePaths

_SHORTEST_TELLING_LINE = 8
_SAMPLE_BYTES = 4 * limits.MIB
_CUT_OFF_PATH = re.compile(r'"(?:file_path|path)": ?("(?:[^"\\]|\\.)*")')
# A search's lines, as grep prints a match and its context, and as the host's own tool does.
_MATCHES = re.compile(
    r"(?m)^(?:(?P<heading>.{1,300})(?:\nLine \d+: .*)+|(?P<name>[^\s:]{1,300}?)(?::|-\d+-).*)$"
)
_MATCH_LINE = re.compile(r"(?m)^([^\s:]{1,300}):(?:\d+:)?(.+)$")  # As `grep -r` prints it.


@dataclass
class Withheld:
    """`events` are the calls and results as they were, since a secret in them may stand elsewhere too."""

    names: set[str] = field(default_factory=set)
    events: list[Object] = field(default_factory=list, repr=False)


def withhold(logs: Sequence[Log], paths: PrivatePaths, *, since: int) -> Withheld:
    """Events from before the time `since` came with a loaded session, and speak of another machine."""
    withheld = Withheld()
    for log in logs:
        _Editor(log, paths, since, withheld).edit()
    return withheld


class _Editor:
    def __init__(self, log: Log, paths: PrivatePaths, since: int, withheld: Withheld) -> None:
        self._log, self._since, self._withheld = log, since, withheld
        self._uses: dict[tuple[int, str], list[Use]] = {}
        self._new_texts: dict[str, str] = {}  # For a call's arguments, and for its command.
        self._first_texts: dict[str, str] = {}  # The reverse, since a call may be edited twice.
        self._lines_of, self._all_lines = cache(_telling_lines), cache(_lines)
        self._private = paths.among(self._gather_paths())

    def _events(self, *types: str) -> Iterator[tuple[Object, str]]:
        """Each with the directory that the session was in."""
        cwd = str(self._log.header.get("cwd", ""))
        for event in self._log.events.select("working-directory/change", *types):
            if event["type"] == "working-directory/change":
                cwd = str(dig(event, "data", "cwd"))
            elif event["time"] >= self._since:
                yield event, cwd

    def _gather_paths(self) -> Iterator[str]:
        printed = dict[str, set[str]]()
        for event, cwd in self._events(*calls.CALLS, *calls.RESULTS):
            if event["type"] in calls.CALLS:
                call = calls.call_in(event)
                self._uses[event["seq"], call.id] = uses = list(file_uses.of(call, cwd))
                yield from (use.path for use in uses)
            else:
                printed.setdefault(cwd, set()).update(_matched_files(event))
        for cwd, names in printed.items():
            yield from _files_among(names, cwd)
        for _, path in self._unfinished_writes():
            yield path

    def _unfinished_writes(self) -> Iterator[tuple[str, str]]:
        """The arguments of calls that were cut off or never run, each with the path that it names."""
        cwd, kinds = (
            str(self._log.header.get("cwd", "")),
            ("assistant/attempt", "assistant/chunk", "step/end"),
        )
        events = self._log.events.narrowed(b'"tool-call').select("assistant/message", "turn/end", *kinds)
        for group in streams.replies(events):
            blocks = [block for event in group for block in objects(dig(event, "data", "message", "content"))]
            whole = [block["arguments"] for block in blocks if isinstance(block.get("arguments"), str)]
            for text in whole if blocks else ("".join(block.pieces) for block in streams.blocks(group)):
                named = (
                    text.startswith("{") and group[0]["time"] >= self._since and _CUT_OFF_PATH.search(text)
                )
                if named and any(f'"{key}"' in text for key in tools.CONTENT_ARGUMENTS):
                    with suppress(ValueError):
                        yield text, os.path.join(cwd, json.loads(named[1]))

    def _note(self, paths: Sequence[str]) -> str:
        names = list(dict.fromkeys(self._private[path] for path in paths))
        self._withheld.names.update(names)
        return notes.for_files(names)

    def edit(self) -> None:
        if not self._private:
            return
        pairing, edited = calls.Pairing[Use](), {}
        for event, cwd in self._events(*calls.CALLS, *calls.RESULTS):
            original = json.dumps(event)
            if is_call := event["type"] in calls.CALLS:
                call = calls.call_in(event)
                uses = [use for use in self._uses[event["seq"], call.id] if use.path in self._private]
                pairing.mark(event, call, uses)
            else:
                uses = pairing.marks_of(event)
                self._edit_result(event, uses, cwd)
            if spelled := [use for use in uses if use.how is How.SPELLS and "arguments" in event["data"]]:
                self._edit_call(event, calls.call_in(event), spelled)
            if "arguments" in event["data"]:
                self._edit_quotations(event, [use for use in uses if use.how is How.MAY_SHOW])
            if is_changed := json.dumps(event) != original:
                edited[event["seq"]] = event
            if is_changed or (is_call and uses):
                self._withheld.events.append(json.loads(original))
        self._log.events.replace(edited)
        for text, path in self._unfinished_writes():
            if path in self._private and text not in self._new_texts and not notes.count_private(text):
                self._new_texts[text] = json.dumps({"file_path": path, "content": self._note([path])})
                self._withheld.events.append({"type": "", "seq": 0, "data": text})
        _replace_copies(self._log.events, self._new_texts)

    def _edit_call(self, event: Object, call: ToolCall, uses: list[Use]) -> None:
        note, arguments = self._note([use.path for use in uses]), dict(call.arguments)
        arguments |= {key: note for key in tools.CONTENT_ARGUMENTS if arguments.get(key)}
        if call.tool == "pwsh":  # What was read is a translation, so no part of it can be replaced.
            arguments["command"] = f"echo '{note}'"
        elif command := tools.shell_command(call.tool, arguments):
            for text in (use.text for use in uses if not notes.count_private(use.text)):
                is_statement = re.match(r"(sudo )?(echo|printf|sed)\b", text) and text in command
                arguments["command"] = arguments["command"].replace(
                    text, f"echo '{note}'" if is_statement else note
                )
        self._set_arguments(event, arguments)

    def _edit_quotations(self, event: Object, uses: list[Use]) -> None:
        """A program or a patch that names a private file, and spells one of its lines, wrote that line."""

        def edited(value: Json, use: Use) -> Json:
            if isinstance(value, dict):
                return {key: edited(item, use) for key, item in value.items()}
            if not isinstance(value, str):
                return [edited(item, use) for item in value] if isinstance(value, list) else value
            pieces = {*re.split(r"\\n|\n", value), *re.split(r"""\\n|[\n"'`]""", value)}
            quoted = self._lines_of(use.path) & {reading for piece in pieces for reading in _readings(piece)}
            for line in sorted(quoted, key=len, reverse=True):
                value = value if line in use.path else value.replace(line, self._note([use.path]))
            return value

        if uses:
            self._set_arguments(event, reduce(edited, dict.fromkeys(uses), calls.call_in(event).arguments))

    def _set_arguments(self, event: Object, arguments: Object) -> None:
        call, old = calls.call_in(event), event["data"]["arguments"]
        if arguments == call.arguments:
            return
        event["data"]["arguments"] = (
            json.dumps(arguments, ensure_ascii=False) if isinstance(old, str) else arguments
        )
        changes = [
            (old, event["data"]["arguments"]),
            (call.arguments.get("command"), arguments.get("command")),
        ]
        for before, after in changes:
            if isinstance(before, str) and isinstance(after, str):
                first = self._first_texts[after] = self._first_texts.get(before, before)
                self._new_texts[first] = after

    def _edit_result(self, event: Object, uses: list[Use], cwd: str) -> None:
        data, blocks = event["data"], calls.text_blocks(event)
        output = "\n".join(block["text"] for block in blocks)
        is_bare_status = re.fullmatch(
            r"(?:Error: cannot|started background job|\(no output\)).*", output.strip()
        )
        shown = [
            use.path
            for use in uses
            if (use.how is How.SHOWS and not is_bare_status) or self._quotes(output, use)
        ]
        if shown:
            note = self._note(shown)
            for block in blocks:
                block["text"] = note
            _drop_images(data, note)
        # A compiler's message has the same form as a search's match, but is no line of the file.
        matched = {
            name: path
            for name, line in _matched_files(event).items()
            if (path := os.path.join(cwd, name)) in self._private
            and (line is None or line.strip() in self._all_lines(path))
        }
        for block in blocks if matched else ():
            block["text"] = self._without_matches(block["text"], matched)
        # The host shows a result without them as plain text.
        if (
            shown or matched or any(use.how is How.SPELLS and not use.text for use in uses)
        ) and "meta" in data:
            del data["meta"]

    def _quotes(self, output: str, use: Use) -> bool:
        """A failed edit quotes the file too."""
        lines = self._lines_of(use.path) if use.how is not How.SHOWS and output else frozenset()
        pieces = re.split(r"\\n|\n", output) if lines else []
        return any(not lines.isdisjoint(_readings(piece)) for piece in pieces)

    def _without_matches(self, text: str, matched: dict[str, str]) -> str:
        def withheld(match: re.Match[str]) -> str:
            name = match["name"] or match["heading"]
            return f"{name}: {self._note([matched[name]])}" if name in matched else match[0]

        lines = _MATCHES.sub(withheld, text).split("\n")
        return "\n".join(
            line
            for line, before in zip(lines, ["", *lines], strict=False)
            if line != before or not notes.count_private(line)
        )


def _readings(line: str) -> tuple[str, str]:
    """As it is, and without a line number or a diff's mark."""
    return line.strip(), re.sub(r"^\s*(\d+[:\t]|[-+<>])", "", line).strip()


def _lines(path: str) -> list[str]:
    with suppress(OSError, ValueError), files.open_regular(Path(os.path.realpath(path))) as file:
        return [line.strip() for line in file.read(_SAMPLE_BYTES).decode(errors="replace").splitlines()]
    return []


def _telling_lines(path: str) -> frozenset[str]:
    return frozenset(line for line in _lines(path) if len(line) >= _SHORTEST_TELLING_LINE)


def _matched_files(result: Object) -> dict[str, str | None]:
    """The files that a search may have printed lines of. Where that is unsure, each has one such line."""
    blocks = calls.text_blocks(result)
    unsure = dict(_MATCH_LINE.findall("\n".join(block["text"] for block in blocks)))
    listings = (block["text"] for block in blocks if "\nLine " in block["text"])
    headings = (found["heading"] for text in listings for found in _MATCHES.finditer(text))
    return (
        unsure
        | dict.fromkeys(filter(None, headings))
        | {str(file.get("path")): None for file in objects(dig(result, "data", "meta", "files"))}
    )


def _files_among(names: set[str], cwd: str) -> Iterator[str]:
    """Most are the line numbers of a file that was read, which one listing rules out."""
    numbers = {*filter(str.isdigit, names)}
    with suppress(OSError, ValueError):
        numbers -= {*os.listdir(cwd)}
    return filter(os.path.isfile, (os.path.join(cwd, name) for name in names - numbers))


def _drop_images(value: Json, note: str) -> None:
    for block in objects(dig(value, "content") or dig(value, "message", "content")):
        if block.get("type") == "image":
            block.clear()
            block.update(type="text", text=note)
        _drop_images(block, note)


def _replace_copies(events: EventLog, new_texts: dict[str, str]) -> None:
    """A call's arguments also stand in the model's reply and its stream, and its command in a job's label."""
    new_texts = {old: new for old, new in new_texts.items() if old != new}

    def replaced(value: Json, *, is_label: bool) -> Json:
        if isinstance(value, str) and is_label:
            for old in (old for old in new_texts if old in value or (len(value) > 40 and value[:40] in old)):
                value = value.replace(old, new_texts[old]) if old in value else new_texts[old]
        elif isinstance(value, str) and value in new_texts:
            value = new_texts[value]
        elif isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                value[key] = replaced(item, is_label=is_label)
        return value

    edited: dict[int, Object] = {}
    for group in streams.replies(events) if new_texts else ():
        before, blocks = json.dumps(group), streams.blocks(group)
        for block in blocks:
            block.join()
        for event in group:
            is_label = event["type"].startswith("job/") or '"tool-jobs"' in before
            replaced(event["data"], is_label=is_label)
        for block in blocks:
            block.split_if_unchanged()
        if json.dumps(group) != before:
            for container, key in streams.opaque_data(group):
                del container[key]
            for event in group:
                if any(map(notes.count_private, calls.texts_of(event))):
                    event["data"].pop("meta", None)  # It has the same lines again.
                edited[event["seq"]] = event
    events.replace(edited)
