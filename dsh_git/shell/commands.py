"""A script as the programs that it runs, each without its wrappers and with its directory."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dsh_git.shell import bash, powershell, programs
from dsh_git.shell.arguments import Arguments
from dsh_git.shell.words import UNKNOWN, Word

_DEEPEST = 4  # Shells that start shells.


class Script(NamedTuple):
    """What a tool was given to run. It is empty for a tool that runs no shell."""

    text: str = ""
    is_powershell: bool = False


@dataclass
class Command:
    """One program's run. `words` start with the program, and are empty for a bare redirection.

    `source` is how it was typed, and `typed` the text of its here-document. `appended` are those of its
    `outputs` that it adds to. One that `is_remote` runs on another machine or in a container.
    """

    words: list[Word]
    directory: Word
    source: str = ""
    inputs: list[Word] = field(default_factory=list)
    outputs: list[Word] = field(default_factory=list)
    appended: list[Word] = field(default_factory=list)
    typed: str = ""
    is_piped: bool = False
    is_shown: bool = True
    is_remote: bool = False

    @property
    def program(self) -> str:
        return _name_of(self.words[0]) if self.words else ""

    @property
    def arguments(self) -> Arguments:
        return Arguments(self.words[1:], self.directory)

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]


def _name_of(word: Word) -> str:
    """Return a program's name without its folder, its Windows ending, or Python's version."""
    name = re.sub(r"(?i)\.(exe|cmd)$", "", os.path.basename(word.text))
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", name)


def read(script: Script, cwd: str) -> list[Command]:
    """Return a script's commands in order. What cannot be followed stands as an unknown program."""
    return list(_commands(script, cwd, depth=0))


def pipelines(commands: list[Command]) -> list[list[Command]]:
    """Group the commands that pipes connect."""
    found: list[list[Command]] = []
    for command in commands:
        if found and found[-1][-1].is_piped:
            found[-1].append(command)
        else:
            found.append([command])
    return found


def _commands(script: Script, cwd: str, depth: int) -> Iterator[Command]:
    """Yield a script's commands, with those of an inner shell's script in that shell's place."""
    text = powershell.as_bash(script.text) if script.is_powershell else script.text
    for parsed in bash.simple_commands(text, cwd):
        command = unwrap(Command(**vars(parsed)))
        inner = _inner_script(command) if depth < _DEEPEST else None
        if inner is None:
            yield command
            continue
        commands = list(_commands(inner, command.directory.text, depth + 1))
        for one in commands:
            one.is_shown &= command.is_shown
            one.is_remote |= command.is_remote or command.program == "ssh"
        if commands:
            commands[-1].is_piped = command.is_piped
        yield from commands
        if command.outputs:  # The inner shell's own redirections remain.
            yield replace(command, words=[])


def _inner_script(command: Command) -> Script | None:
    """Return the script that a shell is handed, if all of its text is known."""
    arguments = command.arguments
    words: list[Word] = []
    if command.program in programs.SHELLS:
        if given := arguments.matching("-[a-z]*c"):
            words = [given]
        elif command.typed and not arguments.paths():
            words = [Word.literal(command.typed)]
    elif command.program in programs.POWERSHELLS:
        words = arguments.after("(?i)-c(ommand)?")
    elif command.program == "eval":
        words = arguments.words
    elif command.program == "ssh":
        words = _without_options(arguments.words, programs.SSH_OPTIONS)[1:]
    if not words or not all(word.is_known for word in words):
        return None
    text = " ".join(word.text for word in words)
    return Script(text, is_powershell=command.program in programs.POWERSHELLS)


def _without_options(words: list[Word], with_values: tuple[str, ...]) -> list[Word]:
    """Return the words after any leading options, assignments and durations."""
    while words and re.match(r"-|\w+=|[\d.]+[smh]?$", words[0].text):
        length = 2 if words[0].text in with_values else 1
        words = words[length:]
    return words


def unwrap(command: Command) -> Command:
    """Return what `sudo`, `timeout`, `uv run`, `python -m`, `docker exec` and the like would run."""
    while inner := _wrapped_by(command):
        command = inner
    return command


def _wrapped_by(command: Command) -> Command | None:
    """Return the command inside the outermost wrapper, or None if there is no wrapper."""
    texts = [command.program, *command.texts[1:]]
    if command.program == "python" and "-m" in texts[1:4]:
        from_module = command.words[texts.index("-m") + 1 :]
        return replace(command, words=from_module or [UNKNOWN])
    names = (" ".join(texts[:length]) for length in (3, 2, 1))
    name = next((name for name in names if name in programs.WRAPPERS), "")
    if not name:
        return None
    wrapper = programs.WRAPPERS[name]
    rest = command.words[len(name.split()) :]
    option_count = len(rest) - len(_without_options(rest, wrapper.options))
    words = rest[option_count + wrapper.operands :]
    if (wrapper.operands or wrapper.is_remote) and "--" in texts:
        separator = [word.text for word in rest].index("--")
        words = rest[separator + 1 :]
    if not words:
        return None  # A bare `env` prints the environment.
    directory = None
    if wrapper.directory_options:
        directory = Arguments(rest[:option_count], command.directory).path(*wrapper.directory_options)
    return replace(
        command,
        words=words,
        directory=directory or command.directory,
        is_remote=command.is_remote or wrapper.is_remote,
    )
