"""Withholding what a call's own arguments or labels show to be private: its output, or what it writes."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from dsh_git import jsontext
from dsh_git.eventlog import Log
from dsh_git.host import calls, notes, streams, tools
from dsh_git.host.calls import ToolCall
from dsh_git.jsontext import Json, Object, dig, objects
from dsh_git.privacy import argument_copies, contents, file_uses, labels, own_files
from dsh_git.privacy.file_uses import FileUses
from dsh_git.privacy.own_files import OwnFiles
from dsh_git.privacy.passages import Passage
from dsh_git.privacy.private_paths import PrivatePaths, is_build_output

_CUT_OFF_PATH = re.compile(r'"(?:file_path|path)": ?("(?:[^"\\]|\\.)*")')
_ONLY_A_STATUS = re.compile(r"(?:Error: cannot|started background job|\(no output\)|No matches found).*")
_OTHER_SESSIONS = "other sessions"


@dataclass
class Findings:
    """`events` are the calls and results as they were, since a secret in them may stand elsewhere too.

    `named` and `searched` are the private files and the folders that calls touched, by path. `printed` is
    the output of programs, which tells what other files are worth comparing.
    """

    names: set[str] = field(default_factory=set)
    events: list[Object] = field(default_factory=list, repr=False)
    passages: list[Passage] = field(default_factory=list, repr=False)
    named: dict[str, contents.Named] = field(default_factory=dict)
    searched: set[str] = field(default_factory=set)
    printed: list[str] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class _Call:
    tool: str
    time: float
    uses: FileUses
    private: dict[str, str]


class CallEditor:
    """Edits one log. Events from before the time `since` came with a load, and speak of another machine."""

    def __init__(self, log: Log, paths: PrivatePaths, own: OwnFiles, since: int, found: Findings) -> None:
        self._log = log
        self._paths = paths
        self._own = own
        self._since = since
        self._found = found
        self._new_texts: dict[str, str] = {}  # For a call's arguments, and for its command.

    def edit(self) -> None:
        events = list(self._events())
        uses_by_seq = self._read_calls(events)
        labelled = {
            event["seq"]: list(_labels_in(event, cwd))
            for event, cwd in events
            if event["type"] in calls.RESULTS
        }
        paths = [path for uses in uses_by_seq.values() for path in (*uses.paths, *uses.written)]
        paths += {path for found in labelled.values() for path, _, _ in found}
        private = self._paths.among(paths)
        pairing = calls.Pairing[_Call]()
        edited = {}
        for event, _ in events:
            original = jsontext.dump(event)
            if event["type"] in calls.CALLS:
                call = self._take_in(event, uses_by_seq[event["seq"]], private)
                pairing.mark(event, calls.call_in(event), [call])
                self._edit_arguments(event, call)
            else:
                made_by = pairing.marks_of(event)
                for call in made_by:
                    self._own.note_run(call.time, event["time"] / 1000)
                self._edit_result(event, made_by, labelled[event["seq"]], private)
            if jsontext.dump(event) != original:
                edited[event["seq"]] = event
        self._log.events.replace(edited)
        self._edit_unfinished_writes()
        argument_copies.replace(self._log.events, self._new_texts)

    def _events(self) -> Iterator[tuple[Object, str]]:
        """Yield each call and result, with the directory that the session was in."""
        cwd = str(self._log.header.get("cwd", ""))
        for event in self._log.events.select("working-directory/change", *calls.CALLS, *calls.RESULTS):
            if event["type"] == "working-directory/change":
                cwd = str(dig(event, "data", "cwd"))
            elif event["time"] >= self._since:
                yield event, cwd

    def _read_calls(self, events: list[tuple[Object, str]]) -> dict[int, FileUses]:
        """A shell that stays open keeps its directory, and a log does not say which kind it had."""
        found = {}
        carried = ""
        for event, cwd in events:
            if event["type"] in calls.CALLS:
                call = calls.call_in(event)
                uses = file_uses.of(call, cwd)
                if tools.may_keep_directory(call.tool, call.arguments):
                    there = file_uses.of(call, carried) if carried and carried != cwd else uses
                    carried = there.last_directory
                    uses = there if _existing(there) > _existing(uses) else uses
                found[event["seq"]] = uses
        return found

    def _take_in(self, event: Object, uses: FileUses, private: dict[str, str]) -> _Call:
        self._own.note(uses, private)
        used = {path: private[path] for path in uses.paths if path in private}
        withheld = {path: name for path, name in used.items() if not self._may_stay(path, name, uses)}
        for path in withheld.keys() - set(uses.searched):
            self._found.named.setdefault(path, contents.Named(withheld[path], event["time"]))
        self._found.searched.update(path for path in uses.searched if not self._own.has(path))
        if withheld:
            self._found.events.append(json.loads(json.dumps(event)))
        time = max(event["time"], self._log.header["createdAt"]) / 1000
        return _Call(calls.call_in(event).tool, time, uses, withheld)

    def _may_stay(self, path: str, name: str, uses: FileUses) -> bool:
        """Tell whether a file that Git would not publish is the session's own, or only a build."""
        if path in uses.printed or path in uses.shown:
            return self._own.has(path) or self._own.is_fresh_build(path, name)
        return self._own.has(path) or (path in uses.named and own_files.is_built_from_code(name))

    def _note(self, names: list[str]) -> str:
        self._found.names.update(names)
        return notes.for_files(list(dict.fromkeys(names)))

    # What a call writes

    def _edit_arguments(self, event: Object, call: _Call) -> None:
        spelled = [(call.private[path], text) for path, text in call.uses.spelled if path in call.private]
        if not spelled or "arguments" not in event["data"]:
            return
        given = calls.call_in(event)
        arguments = dict(given.arguments)
        note = self._note([name for name, _ in spelled])
        written = [arguments.get(key) for key in tools.CONTENT_ARGUMENTS]
        for name, typed in spelled:
            for text in (typed, *written):
                if isinstance(text, str):
                    self._found.passages += contents.passages_of_source(text, name, event["time"])
        arguments |= {key: note for key in tools.CONTENT_ARGUMENTS if arguments.get(key)}
        key = tools.script_argument(given.tool)
        if isinstance(command := arguments.get(key), str):
            arguments[key] = _without_contents(command, [text for _, text in spelled], note)
        self._set_arguments(event, given, arguments)

    def _set_arguments(self, event: Object, given: ToolCall, arguments: Object) -> None:
        old = event["data"]["arguments"]
        if arguments == given.arguments:
            return
        event["data"]["arguments"] = (
            json.dumps(arguments, ensure_ascii=False) if isinstance(old, str) else arguments
        )
        key = tools.script_argument(given.tool)
        for before, after in (
            (old, event["data"]["arguments"]),
            (given.arguments.get(key), arguments.get(key)),
        ):
            if isinstance(before, str) and isinstance(after, str):
                self._new_texts[before] = after

    def _edit_unfinished_writes(self) -> None:
        writes = {text: path for text, path in self._unfinished_writes() if text not in self._new_texts}
        private = self._paths.among(writes.values())
        for text, path in writes.items():
            if path in private and not self._own.has(path) and not notes.count_private(text):
                self._new_texts[text] = json.dumps(
                    {"file_path": path, "content": self._note([private[path]])}
                )
                self._found.events.append({"type": "", "seq": 0, "data": text})

    def _unfinished_writes(self) -> Iterator[tuple[str, str]]:
        """Yield the arguments of calls that were cut off or never run, each with the path that it names."""
        cwd = str(self._log.header.get("cwd", ""))
        kinds = ("assistant/message", "assistant/attempt", "assistant/chunk", "step/end", "turn/end")
        for group in streams.replies(self._log.events.narrowed(b'"tool-call').select(*kinds)):
            blocks = [block for event in group for block in objects(dig(event, "data", "message", "content"))]
            whole = [block["arguments"] for block in blocks if isinstance(block.get("arguments"), str)]
            for text in whole if blocks else ("".join(block.pieces) for block in streams.blocks(group)):
                named = (
                    text.startswith("{") and group[0]["time"] >= self._since and _CUT_OFF_PATH.search(text)
                )
                if named and any(f'"{key}"' in text for key in tools.CONTENT_ARGUMENTS):
                    with suppress(ValueError):
                        yield text, os.path.join(cwd, json.loads(named[1]))

    # What a call prints

    def _edit_result(
        self, event: Object, made_by: list[_Call], labelled: list["_Label"], private: dict[str, str]
    ) -> None:
        blocks = calls.text_blocks(event)
        output = "\n".join(block["text"] for block in blocks)
        if _ONLY_A_STATUS.fullmatch(output.strip()):
            return
        names = [name for call in made_by for name in self._wholly_private(call, event, output)]
        if names:
            self._own.note_withheld(output)
            self._found.events.append(json.loads(json.dumps(event)))
            _replace_content(event["data"], self._note(names))
        else:
            self._withhold_lines(blocks, made_by, labelled, private)
            if any(call.uses.runs_programs or call.uses.searched for call in made_by):
                self._found.printed.append(output)
        writes_private = any(
            path in call.private and not text for call in made_by for path, text in call.uses.spelled
        )
        if names or writes_private or any(notes.count_private(block["text"]) for block in blocks):
            event["data"].pop("meta", None)  # It has the same lines again. The host then shows plain text.

    def _wholly_private(self, call: _Call, event: Object, output: str) -> list[str]:
        """Name what makes all of an output private, and note the lines that may be quoted from it."""
        names = self._origins_of_output(call)
        if names and call.uses.is_bare and call.private:
            lines = calls.texts_of(event)[1:] or contents.lines_shown(output)
            self._found.passages += contents.passages_of_source(
                "\n".join(lines), names[0], event["time"], contents.standing_of(names[0])
            )
        elif names:
            # Other programs' lines may be among them, which the session then also knows by itself.
            self._found.passages += contents.passages_of_source(output, names[0], event["time"])
        return names

    def _origins_of_output(self, call: _Call) -> list[str]:
        if call.uses.shows_sessions:
            return [_OTHER_SESSIONS]
        if tools.has_private_output(call.tool):
            return [f"the tool {call.tool}"]
        printed = (path for path in call.uses.printed if path in call.private)
        changed = [path for path in printed if not contents.is_as_it_was(path, call.time)]
        return [call.private[path] for path in (*call.uses.shown, *changed) if path in call.private]

    def _withhold_lines(
        self, blocks: list[Object], made_by: list[_Call], labelled: list["_Label"], private: dict[str, str]
    ) -> None:
        printed = {
            line: call.private[path]
            for call in made_by
            for path in call.uses.printed
            if path in call.private
            for line in contents.lines_of(path)
        }
        is_search = any(call.uses.searched for call in made_by)
        by_place: dict[tuple[int, int], str] = {}
        for path, position, label in labelled:
            is_file = os.path.isfile(path) or (is_search and not label.is_plain)
            if (
                path in private
                and is_file
                and not self._own.has(path)
                and (is_search or not is_build_output(private[path]))
            ):
                by_place[position, label.row] = private[path]
                self._found.passages.append(Passage(label.text.strip(), private[path]))
        withheld = []
        for position, block in enumerate(blocks if printed or by_place else []):
            lines = block["text"].split("\n")
            for index, line in enumerate(lines):
                read_as = (printed[text] for text in labels.readings(line) if text in printed)
                if name := by_place.get((position, index)) or next(read_as, ""):
                    withheld.append(line)
                    lines[index] = self._note([name])
            block["text"] = notes.without_repeats("\n".join(lines))
        if withheld:
            content = [{"type": "text", "text": "\n".join(withheld)}]
            self._found.events.append({"type": "tool/result", "seq": 0, "data": {"content": content}})


_Label = tuple[str, int, labels.Labelled]  # With its absolute path, and its block's position.


def _labels_in(result: Object, cwd: str) -> Iterator[_Label]:
    cwd = str(dig(result, "data", "meta", "cwd") or cwd)
    for position, block in enumerate(calls.text_blocks(result)):
        for label in labels.labelled_lines(block["text"]):
            if re.search(r"[./\\]", label.path) and "\0" not in label.path:
                path = os.path.join(cwd, label.path.replace("\\", "/"))
                if not label.is_plain or os.path.isfile(path):
                    yield path, position, label


def _existing(uses: FileUses) -> int:
    return sum(map(os.path.isfile, {*uses.printed, *uses.shown, *uses.named}))


def _without_contents(command: str, texts: list[str], note: str) -> str:
    for text in texts:
        if text not in command:  # It was read in translation, or inside another shell's quotes.
            return f"echo '{note}'"
    for text in texts:
        is_statement = re.match(r"(sudo )?(echo|printf|sed)\b", text)
        command = command.replace(text, f"echo '{note}'" if is_statement else note)
    return command


def _replace_content(value: Json, note: str) -> None:
    for block in objects(dig(value, "content") or dig(value, "message", "content")):
        if block.get("type") in ("text", "image"):
            block.clear()
            block.update(type="text", text=note)
        _replace_content(block, note)
