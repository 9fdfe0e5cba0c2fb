"""The files whose contents a tool call shows or spells out."""

import glob
import os
import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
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
    else:
        for text in (value for value in call.arguments.values() if isinstance(value, str)):
            yield from _mentioned(text, cwd)


def _mentioned(text: str, cwd: str) -> Iterator[Use]:
    words = (word for word in dict.fromkeys(_PATH_LIKE.findall(text)) if "\0" not in word)
    paths = (os.path.join(cwd, os.path.expanduser(word)) for word in islice(words, 10 * _MOST_PATHS))
    return (Use(path, How.MAY_SHOW) for path in paths if os.path.isfile(path))


def _of_command(command: str, cwd: str) -> Iterator[Use]:
    yield from _mentioned(command, cwd)
    typed = ""  # What an `echo` has put into the pipe.
    for invocation in shell.invocations(
        re.sub(r"\$HOME\b|\$\{HOME\}", os.path.expanduser("~"), command), cwd
    ):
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
        if (program in _PRINTERS or program in _FILTERS) and not is_in_place and not invocation.outputs:
            shown = _paths(operands[program in _FILTERS :], invocation)
            yield from (Use(path, How.SHOWS) for path in shown if _is_plausible(path))
        typed = invocation.source if program in _TYPISTS or is_in_place else typed
        written = [*invocation.outputs, *(operands[is_in_place:] if program == "tee" or is_in_place else ())]
        texts = (
            [typed] if typed else _here_documents(command, invocation) if program in ("cat", "tee") else []
        )
        yield from (Use(path, How.SPELLS, text) for path in _paths(written, invocation) for text in texts)
        typed = typed if invocation.is_piped else ""


def _is_plausible(path: str) -> bool:
    """A file that is gone, as opposed to an option's value such as the 5 of `head -n 5`."""
    return os.path.lexists(path) or bool(re.fullmatch(r"[\w./ ~-]*[A-Za-z][\w.-]*", os.path.basename(path)))


def _paths(words: list[shell.Word], invocation: shell.Invocation) -> Iterator[str]:
    for word in (word.under(invocation.directory) for word in words):
        if word.is_known:
            yield from list(islice(glob.iglob(word.pattern), _MOST_PATHS)) or [word.text]


def _here_documents(command: str, invocation: shell.Invocation) -> list[str]:
    """Those that begin on a line that names what it writes, or else all."""
    documents = list(_HERE_DOCUMENT.finditer(command))
    names = [os.path.basename(word.text) for word in (*invocation.outputs, *invocation.words[1:])]

    def opening(document: re.Match[str]) -> str:
        return command[command.rfind("\n", 0, document.start()) + 1 : document.start(2)]

    own = [document for document in documents if any(name in opening(document) for name in names)]
    return [document[2].removesuffix("\n") for document in own or documents if document[2].strip()]
