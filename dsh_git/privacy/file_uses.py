"""What one tool call does with files, as far as its arguments tell."""

import glob
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from dsh_git import host, shell
from dsh_git.host.calls import ToolCall
from dsh_git.shell import Command, Word, programs

_MOST_PATHS = 200
_PATH_LIKE = re.compile(r"""[^\s'"`()\[\]{}<>,;=|&$]{1,500}""")
_QUOTED = re.compile(r"""(?=["']([^"'\n]{1,500})["'])""")
# No comparison of lines can follow what a program makes of these.
_DOCUMENT = re.compile(
    r"(?i)\.(xlsx?|docx?|pptx?|od[stp]|pdf|parquet|sqlite3?|db|pkl|pickle|gz|bz2|xz|zst|zip)$"
)


@dataclass
class FileUses:
    """The files that one call uses, by their absolute paths.

    | Field | Holds |
    |---|---|
    | `printed` | Files whose lines are in the output as they are, beside other programs' |
    | `shown` | Files of which the whole output may be made. With `is_bare`, it is nothing else. |
    | `named`, `searched` | Files that the call mentions, and folders that it goes through |
    | `spelled` | Files whose new contents its arguments hold, each with that part of a command |
    | `written` | Files that it makes anew. Those that are only `touched` stay as they are, if they exist. |
    """

    printed: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    is_bare: bool = False
    named: list[str] = field(default_factory=list)
    searched: list[str] = field(default_factory=list)
    spelled: list[tuple[str, str]] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    touched: list[str] = field(default_factory=list)
    shows_sessions: bool = False
    runs_programs: bool = False
    last_directory: str = ""

    @property
    def read(self) -> list[str]:
        return [*self.printed, *self.shown, *self.named, *self.searched]

    @property
    def paths(self) -> list[str]:
        return [*self.read, *(path for path, _ in self.spelled)]


def of(call: ToolCall, cwd: str) -> FileUses:
    """Return what a call that ran in this directory does with files."""
    uses = FileUses(last_directory=cwd)
    cwd = os.path.join(cwd, host.tools.working_directory(call.arguments))
    script = host.tools.shell_script(call.tool, call.arguments)
    if call.tool == "grep":
        uses.searched = [os.path.join(cwd, host.tools.read_path(call.tool, call.arguments))]
        uses.shown = list(uses.searched)
    elif path := host.tools.read_path(call.tool, call.arguments):
        uses.shown = [os.path.join(cwd, path)]
        uses.is_bare = True
    elif path := host.tools.named_path(call.tool, call.arguments):
        uses.spelled = [(os.path.join(cwd, path), "")]
        if call.tool == "write" or call.arguments.get("command") == "create":
            uses.written = [os.path.join(cwd, path)]
    elif script.text:
        _read_script(uses, script, cwd)
    elif host.tools.can_read_files(call.tool):
        for text in _readings(json.dumps(call.arguments, ensure_ascii=False)):
            uses.named += _mentioned(text, cwd)
        uses.runs_programs = True
    return uses


def _readings(arguments: str) -> list[str]:
    """Return a call's arguments, given as JSON, with `/` in its paths and a space for each other escape.

    A backslash before an `n` may be a line break in a program's string, or a separator in a Windows path.
    """
    as_break = arguments.replace("\\n", " ").replace("\\\\", "/")
    as_separator = arguments.replace("\\\\", "/").replace("\\n", " ")
    return [text.replace("\\", " ") for text in dict.fromkeys((as_break, as_separator))]


def _mentioned(text: str, cwd: str) -> list[str]:
    """Return the existing files that any word or quoted string of a text names."""
    words = dict.fromkeys([*_PATH_LIKE.findall(text), *_QUOTED.findall(text)])
    paths = (
        os.path.join(cwd, os.path.expanduser(word.removeprefix("file://")))
        for word in islice(words, 10 * _MOST_PATHS)
        if "\0" not in word
    )
    return [path for path in paths if os.path.isfile(path)]


def _paths(words: list[Word]) -> Iterator[str]:
    """Yield what each known word matches today, or else its own text."""
    for word in words:
        if word.is_known:
            yield from list(islice(glob.iglob(word.pattern), _MOST_PATHS)) or [word.text]


def _is_plausible(path: str) -> bool:
    """Tell a file that is gone from an option's value, such as the 5 of `head -n 5`."""
    return os.path.lexists(path) or not re.fullmatch(r"[\W\d]*|.*[$\\{].*", os.path.basename(path))


def _read_script(uses: FileUses, script: shell.Script, cwd: str) -> None:
    """Add what a shell script names, writes and prints."""
    uses.runs_programs = True
    text = script.text.replace("\\", "/") if script.is_powershell else script.text
    uses.named += _mentioned(text, cwd)
    commands = [command for command in shell.read(script, cwd) if not command.is_remote]
    for command in commands:
        _note_names(uses, command, cwd)
    pipelines = shell.pipelines(commands)
    printing = [one for one in pipelines if one[-1].is_shown and one[-1].program not in programs.SILENT]
    for pipeline in pipelines:
        _note_written(uses, pipeline)
    for pipeline in printing:
        sources = [path for command in pipeline for path in _printed_by(command, pipeline)]
        is_verbatim = all(programs.prints_lines_unchanged(command.texts) for command in pipeline)
        if is_verbatim and len(printing) > 1:
            uses.printed += sources
        else:
            uses.shown += sources
        uses.is_bare = len(printing) == 1 and is_verbatim and len(sources) == 1


def _note_names(uses: FileUses, command: Command, cwd: str) -> None:
    """Add the files that a command names, the folders that it searches, and where it leaves the shell."""
    directory = command.directory
    inputs = [word.under(directory) for word in command.inputs]
    operands = list(_paths([*command.arguments.paths(), *inputs]))
    uses.named += filter(os.path.isfile, operands)
    if directory.is_known and directory.text != cwd:
        uses.named += _mentioned(command.source, directory.text)
    if programs.searches_folders(command.texts) and directory.is_known:
        folders = list(filter(os.path.isdir, operands))
        uses.searched += folders
        if not folders and not any(map(os.path.isfile, operands)):
            uses.searched.append(directory.text)
    if command.is_shown and _our_verb(command) in programs.SESSION_SHOWING_VERBS:
        uses.shows_sessions = True
    if command.program in ("cd", "pushd") and len(operands) == 1:
        uses.last_directory = os.path.normpath(operands[0])


def _our_verb(command: Command) -> str:
    """Return the verb of `git dsh` or `git-dsh`, or "" for any other command."""
    match [command.program, *command.texts[1:]]:
        case ["git", "dsh", verb, *_] | ["git-dsh", verb, *_]:
            return verb
    return ""


def _files_given(command: Command) -> list[Word]:
    """Return a command's operands, without a filter's pattern or program."""
    if command.program not in programs.FILTERS:
        return command.arguments.paths()
    options = programs.FILTERS[command.program]
    operands = command.arguments.paths(*options.with_pattern, *options.with_value)
    if command.program == "tr":
        return []
    return operands if command.arguments.has(*options.with_pattern) else operands[1:]


def _printed_by(command: Command, pipeline: list[Command]) -> Iterator[str]:
    """Yield the files whose contents a command passes on, in any form."""
    program = command.program
    operands = command.arguments.paths()
    inputs = [word.under(command.directory) for word in command.inputs]
    is_printing_filter = program in programs.FILTERS and not programs.edits_in_place(command.texts)
    if program in programs.PRINTERS or is_printing_filter:
        if not programs.only_counts(command.texts):
            yield from filter(_is_plausible, _paths([*_files_given(command), *inputs]))
    elif program in ("find", "ls") and _hands_files_to_a_printer(command, pipeline):
        yield from _paths(operands[:1])
    elif program not in programs.KNOWN and command.directory.is_known:
        mentioned = _mentioned(f"{command.source} {command.typed}", command.directory.text)
        yield from filter(_DOCUMENT.search, mentioned)


def _hands_files_to_a_printer(lister: Command, pipeline: list[Command]) -> bool:
    callers = [lister, *(command for command in pipeline if command.program == "xargs")]
    printers = programs.PRINTERS.union(programs.FILTERS)
    return any(not printers.isdisjoint(command.texts[1:]) for command in callers)


def _note_written(uses: FileUses, pipeline: list[Command]) -> None:
    """Add the files that a pipeline writes, and the text that it spells out for them."""
    typed = ""  # What an `echo` or a here-document has put into the pipe.
    for command in pipeline:
        is_in_place = programs.edits_in_place(command.texts)
        if command.program in programs.TYPISTS or is_in_place:
            typed = command.source
        elif command.program in ("cat", "tee"):
            typed = command.typed or typed
        outputs = [word.under(command.directory) for word in command.outputs]
        anew = [word.under(command.directory) for word in command.outputs if word not in command.appended]
        if command.program == "tee" or is_in_place:
            outputs += _files_given(command)
        if command.program == "tee" and not command.arguments.has("-a", "--append"):
            anew += command.arguments.paths()
        uses.spelled += [(path, typed) for path in _paths(outputs) if typed]
        uses.written += _paths([*anew, *_made_by_options(command)])
        if command.program == "touch":
            uses.touched += _paths(command.arguments.paths())


def _made_by_options(command: Command) -> list[Word]:
    """Return what a command makes other than by a redirection."""
    if command.program in ("mkdir", "touch"):
        return command.arguments.paths()
    if command.program == "cp" or command.texts[:2] == ["git", "clone"]:
        return command.arguments.paths()[-1:]
    if command.program in programs.READERS:
        return []
    target = command.arguments.matching(programs.OUTPUT_OPTION)
    return [target.under(command.directory)] if target else []
