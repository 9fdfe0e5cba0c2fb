"""The files whose contents a tool call shows or spells out."""

import glob
import json
import os
import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from dsh_git import host
from dsh_git.host.calls import ToolCall
from dsh_git.system import shell

_MOST_PATHS = 200
_PRINTERS = frozenset(
    """
    cat tac head tail less more bat nl strings xxd od hexdump base64 cut sort uniq column paste fold rev comm
    diff sdiff zcat bzcat xzcat iconv sqlite3 pdftotext csvlook csvcut xsv
    """.split()
)
# Their first operand is a pattern or a program.
_FILTERS = frozenset("grep egrep fgrep zgrep rg ag sed awk gawk jq yq".split())
_TYPISTS = ("echo", "printf")
_WRAPPERS = frozenset("sudo env time timeout nice command xargs".split())
_DEEPEST = 3
_ANY_PRINTER = "|".join(sorted(_PRINTERS | _FILTERS | {"tr"}))
_PRINTED_INPUT = re.compile(rf"""\b(?:{_ANY_PRINTER})\b[^|;&<>\n]{{0,200}}<[ ]?["']?([^\s"'<>()|;&$]+)""")
_PRINTS_WHAT_IS_FOUND = re.compile(rf"(?:-exec(?:dir)?|xargs(?: -\S+)*) (?:{_ANY_PRINTER})\b")
_HOME = re.compile(r"\$HOME\b|\$\{HOME\}")
_PATH_LIKE = re.compile(r"""[^\s'"`()\[\]{}<>,;=|&$]{1,500}""")
_HERE_DOCUMENT = re.compile(r"""(?ms)<<-?[ ]?\\?["']?(\w+)["']?[^\n]*\n(.*?)(?:^\s*\1$|\Z)""")


class How(Enum):
    SHOWS = auto()  # Its output is the file's contents.
    MAY_SHOW = auto()  # Only its output can tell.
    SPELLS = auto()  # Its arguments hold what it writes there.


class Use(NamedTuple):
    """`text` is the part of a shell command that spells the contents."""

    path: str
    how: How
    text: str = ""


def of(call: ToolCall, cwd: str) -> Iterator[Use]:
    cwd = os.path.join(cwd, host.tools.working_directory(call.arguments))
    if path := host.tools.read_path(call.tool, call.arguments):
        yield Use(os.path.join(cwd, path), How.SHOWS)
    elif path := host.tools.named_path(call.tool, call.arguments):
        yield Use(os.path.join(cwd, path), How.SPELLS)
    elif command := host.tools.shell_command(call.tool, call.arguments):
        yield from _of_command(command, cwd)
        if call.tool == "pwsh":  # Its translation leaves out what it cannot follow.
            yield from _mentioned(call.arguments["command"].replace("\\", "/"), cwd)
    else:
        yield from _mentioned(
            json.dumps(call.arguments, ensure_ascii=False).replace("\\n", " ").replace("\\", " "), cwd
        )


def _mentioned(text: str, cwd: str) -> Iterator[Use]:
    words = (word for word in dict.fromkeys(_PATH_LIKE.findall(text)) if "\0" not in word)
    paths = (
        os.path.join(cwd, os.path.expanduser(word.removeprefix("file://")))
        for word in islice(words, 10 * _MOST_PATHS)
    )
    return (Use(path, How.MAY_SHOW) for path in paths if os.path.isfile(path))


def _of_command(command: str, cwd: str, depth: int = 0) -> Iterator[Use]:
    yield from _mentioned(command, cwd)
    yield from (
        Use(os.path.join(cwd, os.path.expanduser(path)), How.SHOWS)
        for path in _PRINTED_INPUT.findall(command)
    )
    documents = _here_documents(command)
    typed = ""  # What an `echo` has put into the pipe.
    home = Path.home().as_posix()
    for invocation in shell.invocations(_HOME.sub(lambda _: home, command), cwd):
        words = list(invocation.words)
        while words and (words[0].text in _WRAPPERS or re.match(r"-|\w+=|\d+$", words[0].text)):
            words.pop(0)
        program = os.path.basename(words[0].text) if words else ""
        operands = [word for word in words[1:] if not word.text.startswith("-")]
        is_in_place = program == "sed" and any(
            re.match("-[a-zA-Z]*i|--in-place", word.text) for word in words
        )
        if invocation.directory.is_known and invocation.directory.text != cwd:
            yield from _mentioned(invocation.source, invocation.directory.text)
        if (program in _PRINTERS or program in _FILTERS) and not is_in_place and invocation.is_shown:
            shown = _paths(operands[program in _FILTERS :], invocation)
            yield from (Use(path, How.SHOWS) for path in shown if _is_plausible(path))
        if program == "find" and _PRINTS_WHAT_IS_FOUND.search(command):
            yield from (Use(path, How.SHOWS) for path in _paths(operands[:1], invocation))
        if (
            program in ("sh", "bash", "zsh")
            and operands
            and depth < _DEEPEST
            and invocation.directory.is_known
        ):
            yield from _of_command(operands[-1].text, invocation.directory.text, depth + 1)
        typed = invocation.source if program in _TYPISTS or is_in_place else typed
        written = [*invocation.outputs, *(operands[is_in_place:] if program == "tee" or is_in_place else ())]
        for path in _paths(written, invocation):
            own = documents.get(os.path.basename(path), documents.get("", []))
            texts = [typed] if typed else own if program in ("cat", "tee") else []
            yield from (Use(path, How.SPELLS, text) for text in texts)
        typed = typed if invocation.is_piped else ""


def _is_plausible(path: str) -> bool:
    """A file that is gone, as opposed to an option's value such as the 5 of `head -n 5`."""
    return os.path.lexists(path) or not re.fullmatch(r"[\W\d]*|.*[$\\{].*", os.path.basename(path))


def _paths(words: list[shell.Word], invocation: shell.Invocation) -> Iterator[str]:
    for word in (word.under(invocation.directory) for word in words):
        if word.is_known:
            yield from list(islice(glob.iglob(word.pattern), _MOST_PATHS)) or [word.text]


def _here_documents(command: str) -> dict[str, list[str]]:
    """By each file name on the line that opens them. All are also under the empty name."""
    found: dict[str, list[str]] = {}
    for document in (document for document in _HERE_DOCUMENT.finditer(command) if document[2].strip()):
        opening = command[command.rfind("\n", 0, document.start()) + 1 : document.start(2)]
        for name in {"", *map(os.path.basename, _PATH_LIKE.findall(opening))}:
            found.setdefault(name, []).append(document[2].removesuffix("\n"))
    return found
