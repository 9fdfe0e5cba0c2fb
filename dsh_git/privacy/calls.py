"""Withholding what a call's own arguments or labels show to be private: its output, or what it writes."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from dsh_git.eventlog import Log
from dsh_git.host import calls, notes, streams, tools
from dsh_git.host.calls import ToolCall
from dsh_git.jsontext import Json, Object, dig, objects
from dsh_git.privacy import argument_copies, contents, file_uses, labels, own_files, text_files
from dsh_git.privacy.file_uses import FileUses
from dsh_git.privacy.own_files import OwnFiles
from dsh_git.privacy.passages import Passage
from dsh_git.privacy.private_paths import PrivatePaths, is_build_output

_CUT_OFF_PATH = re.compile(r'"(?:file_path|path)": ?("(?:[^"\\]|\\.)*")')
_ONLY_A_STATUS = re.compile(r"(?:Error: cannot|started background job|\(no output\)|No matches found).*")
_OTHER_SESSIONS = "other sessions"


@dataclass
class Findings:
    """What the editing of a session's calls has found.

    `names` are those that the notes give. `events` are the calls and results as they were, since a secret in
    them may stand elsewhere too. `named` and `searched` are the private files and the folders that calls
    touched, by path. `printed` is the output of programs, which tells what other files are worth comparing.
    """

    names: set[str] = field(default_factory=set)
    events: list[Object] = field(default_factory=list, repr=False)
    passages: list[Passage] = field(default_factory=list, repr=False)
    named: dict[str, contents.Named] = field(default_factory=dict)
    searched: set[str] = field(default_factory=set)
    printed: list[str] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class _Call:
    """One call. `private` has the name of each path that it uses and that is to be withheld."""

    tool: str
    time: float
    uses: FileUses
    private: dict[str, str]


class _Label(NamedTuple):
    """A labelled line, with its file's absolute `path` and the `position` of its block in the result."""

    path: str
    position: int
    line: labels.Labelled


class CallEditor:
    """The editor of one log's calls and results.

    Events from before the time `since` came with a load, and speak of another machine.
    """

    def __init__(self, log: Log, paths: PrivatePaths, own: OwnFiles, since: int, found: Findings) -> None:
        self._log = log
        self._paths = paths
        self._own = own
        self._since = since
        self._found = found
        self._new_texts: dict[str, str] = {}  # For a call's arguments, and for its command.

    def edit(self) -> None:
        """Put notes in the place of private arguments and outputs, and add what is found to the findings."""
        events = list(self._events())
        uses_by_seq = self._read_calls(events)
        labelled = {
            event["seq"]: list(_labels_in(event, cwd))
            for event, cwd in events
            if event["type"] in calls.RESULTS
        }
        paths = [path for uses in uses_by_seq.values() for path in (*uses.paths, *uses.written)]
        paths += {label.path for found in labelled.values() for label in found}
        private = self._paths.among(paths)
        pairing = calls.Pairing[_Call]()
        edited = {}
        for event, _ in events:
            if event["type"] in calls.CALLS:
                call = self._note_call(event, uses_by_seq[event["seq"]], private)
                pairing.mark(event, calls.call_in(event), [call])
                arguments = dig(event, "data", "arguments")
                self._edit_arguments(event, call)
                has_changed = dig(event, "data", "arguments") != arguments
            else:
                made_by = pairing.marks_of(event)
                for call in made_by:
                    self._own.note_run(call.time, event["time"] / 1000)
                has_changed = self._edit_result(event, made_by, labelled[event["seq"]], private)
            if has_changed:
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
        """Return what each call does with files, by its event's number.

        A shell that stays open keeps its directory, and a log does not say which kind it had. So a call is
        read in both directories, and the one in which more of its files exist counts.
        """
        found = {}
        kept_directory = ""
        for event, cwd in events:
            if event["type"] in calls.CALLS:
                call = calls.call_in(event)
                uses = file_uses.of(call, cwd)
                if tools.may_keep_directory(call.tool, call.arguments):
                    has_moved = kept_directory not in ("", cwd)
                    uses_there = file_uses.of(call, kept_directory) if has_moved else uses
                    kept_directory = uses_there.last_directory
                    if _count_existing(uses_there) > _count_existing(uses):
                        uses = uses_there
                found[event["seq"]] = uses
        return found

    def _note_call(self, event: Object, uses: FileUses, private: dict[str, str]) -> _Call:
        """Note the files that a call makes, names and searches, and return it with its private ones."""
        self._own.note(uses, private)
        used = {path: private[path] for path in uses.paths if path in private}
        withheld = {path: name for path, name in used.items() if not self._may_stay(path, name, uses)}
        for path in withheld.keys() - set(uses.searched):
            self._found.named.setdefault(path, contents.Named(withheld[path], event["time"]))
        self._found.searched.update(path for path in uses.searched if not self._own.has(path))
        if withheld:
            self._found.events.append(json.loads(json.dumps(event)))
        time = max(event["time"], self._log.header["createdAt"]) / 1000
        return _Call(tool=calls.call_in(event).tool, time=time, uses=uses, private=withheld)

    def _may_stay(self, path: str, name: str, uses: FileUses) -> bool:
        """Tell whether a file that Git would not publish is the session's own, or only a build."""
        if path in uses.printed or path in uses.shown:
            return self._own.has(path) or self._own.is_fresh_build(path, name)
        return self._own.has(path) or (path in uses.named and own_files.is_built_from_code(name))

    def _note(self, names: list[str]) -> str:
        """Return the note for these names, and record that they were withheld."""
        self._found.names.update(names)
        return notes.for_files(list(dict.fromkeys(names)))

    # What a call writes

    def _edit_arguments(self, event: Object, call: _Call) -> None:
        """Put a note in the place of the text that a call writes to a private file."""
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
        command = arguments.get(key)
        if isinstance(command, str):
            arguments[key] = _without_contents(command, [text for _, text in spelled], note)
        self._set_arguments(event, given, arguments)

    def _set_arguments(self, event: Object, given: ToolCall, arguments: Object) -> None:
        """Give a call new arguments, and remember the old texts, which other events repeat."""
        old = event["data"]["arguments"]
        if arguments == given.arguments:
            return
        new = json.dumps(arguments, ensure_ascii=False) if isinstance(old, str) else arguments
        event["data"]["arguments"] = new
        key = tools.script_argument(given.tool)
        for before, after in ((old, new), (given.arguments.get(key), arguments.get(key))):
            if isinstance(before, str) and isinstance(after, str):
                self._new_texts[before] = after

    def _edit_unfinished_writes(self) -> None:
        writes = {text: path for text, path in self._unfinished_writes() if text not in self._new_texts}
        private = self._paths.among(writes.values())
        for text, path in writes.items():
            if path in private and not self._own.has(path) and not notes.count_private(text):
                note = self._note([private[path]])
                self._new_texts[text] = json.dumps({"file_path": path, "content": note})
                self._found.events.append({"type": "", "seq": 0, "data": text})

    def _unfinished_writes(self) -> Iterator[tuple[str, str]]:
        """Yield the arguments of calls that were cut off or never run, each with the path that it names."""
        cwd = str(self._log.header.get("cwd", ""))
        kinds = ("assistant/message", "assistant/attempt", "assistant/chunk", "step/end", "turn/end")
        for group in streams.replies(self._log.events.narrowed(b'"tool-call').select(*kinds)):
            for text in _argument_texts(group):
                if not text.startswith("{") or group[0]["time"] < self._since:
                    continue
                named = _CUT_OFF_PATH.search(text)
                if named and any(f'"{key}"' in text for key in tools.CONTENT_ARGUMENTS):
                    with suppress(ValueError):
                        yield text, os.path.join(cwd, json.loads(named[1]))

    # What a call prints

    def _edit_result(
        self, event: Object, made_by: list[_Call], labelled: list[_Label], private: dict[str, str]
    ) -> bool:
        """Put a note in the place of a whole output, or of each private line. Returns whether it changed."""
        blocks = calls.text_blocks(event)
        output = "\n".join(block["text"] for block in blocks)
        if _ONLY_A_STATUS.fullmatch(output.strip()):
            return False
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
            return True
        return output != "\n".join(block["text"] for block in blocks)

    def _wholly_private(self, call: _Call, event: Object, output: str) -> list[str]:
        """Name what makes all of an output private, and note the lines that may be quoted from it."""
        names = self._origins_of_output(call)
        if names and call.uses.is_bare and call.private:
            lines = calls.texts_of(event)[1:] or contents.lines_shown(output)
            self._found.passages += contents.passages_of_source(
                "\n".join(lines), names[0], event["time"], contents.when_private(names[0])
            )
        elif names:
            # Other programs' lines may be among them, which the session then also knows by itself.
            self._found.passages += contents.passages_of_source(output, names[0], event["time"])
        return names

    def _origins_of_output(self, call: _Call) -> list[str]:
        """Name the sources of which all of a call's output may be made.

        A file that it printed counts if its lines can no longer be told from the others.
        """
        if call.uses.shows_sessions:
            return [_OTHER_SESSIONS]
        if tools.has_private_output(call.tool):
            return [f"the tool {call.tool}"]
        printed = (path for path in call.uses.printed if path in call.private)
        changed = [path for path in printed if not text_files.is_as_it_was(path, call.time)]
        return [call.private[path] for path in (*call.uses.shown, *changed) if path in call.private]

    def _withhold_lines(
        self, blocks: list[Object], made_by: list[_Call], labelled: list[_Label], private: dict[str, str]
    ) -> None:
        """Put a note in the place of each line that is labelled with a private file, or that one holds."""
        printed = _printed_lines(made_by)
        is_search = any(call.uses.searched for call in made_by)
        by_place: dict[tuple[int, int], str] = {}
        for label in labelled:
            if self._is_private_label(label, private, is_search=is_search):
                by_place[label.position, label.line.row] = private[label.path]
                self._found.passages.append(Passage(label.line.text.strip(), private[label.path]))
        if not printed and not by_place:
            return
        withheld = []
        for position, block in enumerate(blocks):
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

    def _is_private_label(self, label: _Label, private: dict[str, str], *, is_search: bool) -> bool:
        """Tell whether a line is from a private file. A search's numbered line counts if that is gone too."""
        if label.path not in private:
            return False
        is_file = os.path.isfile(label.path) or (is_search and not label.line.is_plain)
        if not is_file or self._own.has(label.path):
            return False
        return is_search or not is_build_output(private[label.path])


def _argument_texts(reply: list[Object]) -> list[str]:
    """Return the arguments of a reply's calls or, if it never became a message, its streamed texts."""
    blocks = [block for event in reply for block in objects(dig(event, "data", "message", "content"))]
    if blocks:
        return [block["arguments"] for block in blocks if isinstance(block.get("arguments"), str)]
    return ["".join(block.pieces) for block in streams.blocks(reply)]


def _printed_lines(made_by: list[_Call]) -> dict[str, str]:
    """Return the lines of the private files that these calls print, each with its file's name."""
    names: dict[str, str] = {}
    for call in made_by:
        for path in call.uses.printed:
            if path in call.private:
                names |= dict.fromkeys(text_files.lines_of(path), call.private[path])
    return names


def _labels_in(result: Object, cwd: str) -> Iterator[_Label]:
    """Yield the lines of a result whose label may be a file's path."""
    cwd = str(dig(result, "data", "meta", "cwd") or cwd)
    for position, block in enumerate(calls.text_blocks(result)):
        for label in labels.labelled_lines(block["text"]):
            if re.search(r"[./\\]", label.path) and "\0" not in label.path:
                path = os.path.join(cwd, label.path.replace("\\", "/"))
                if not label.is_plain or os.path.isfile(path):
                    yield _Label(path=path, position=position, line=label)


def _count_existing(uses: FileUses) -> int:
    return sum(map(os.path.isfile, {*uses.printed, *uses.shown, *uses.named}))


def _without_contents(command: str, texts: list[str], note: str) -> str:
    """Return a command with a note in the place of these texts, or of all of it if one is not there."""
    for text in texts:
        if text not in command:  # It was read in translation, or inside another shell's quotes.
            return f"echo '{note}'"
    for text in texts:
        is_statement = re.match(r"(sudo )?(echo|printf|sed)\b", text)
        command = command.replace(text, f"echo '{note}'" if is_statement else note)
    return command


def _replace_content(value: Json, note: str) -> None:
    """Put a note in the place of every text and image in a result."""
    for block in objects(dig(value, "content") or dig(value, "message", "content")):
        if block.get("type") in ("text", "image"):
            block.clear()
            block.update(type="text", text=note)
        _replace_content(block, note)
