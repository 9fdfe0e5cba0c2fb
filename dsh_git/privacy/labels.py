"""Lines of an output that say which file they are from, as searches, `head` and diffs print them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_PATH = r"(?P<path>(?:[A-Za-z]:[\\/])?[^\s:][^:\n]{0,300}?)"
_MATCH = re.compile(rf"[> ]{{0,2}}{_PATH}:(?P<number>\d+:)?(?P<text>.+)")
_CONTEXT = re.compile(rf"{_PATH}-(?P<number>\d+-)(?P<text>.*)")
_DIAGNOSTIC = re.compile(r"(?i)(\d+:)? (fatal |syntax )?(error|warning|note)\b")
_NUMBERED = re.compile(r"(?:Line \d+: |\d+[:-])(.*)")
_ONLY_NUMBERED = re.compile(r"\d+:")
_HEADING = re.compile(r"==> (.+) <==|diff --git a/.+ b/(.+)")
_IN_A_PATCH = re.compile(r"[-+ @\\]|(index|new file|deleted file|old mode|new mode) ")
_FRAME = re.compile(r"\s*(?:(?:Line )?\d+(?:: ?|\t|-)|[-+<>] ?)")


class Labelled(NamedTuple):
    """A `row` of an output holds `text` of a file. `is_plain` says that nothing but a colon marks it."""

    row: int
    path: str
    text: str
    is_plain: bool = False


def without_colours(line: str) -> str:
    return _COLOUR.sub("", line) if "\x1b" in line else line


def readings(line: str) -> set[str]:
    """Return a line as it is, and without a line number or a diff's mark."""
    line = without_colours(line)
    framed = _FRAME.match(line)
    return {line.strip(), line[framed.end() :].strip()} if framed else {line.strip()}


def labelled_lines(output: str) -> Iterator[Labelled]:
    """Yield each reading of an output's lines as a path and a text. The caller tells which paths are real."""
    block_path = ""  # From the heading that `head` or a diff puts above a file's lines.
    is_patch = False
    heading = ""  # A line that may be the path above a search's numbered matches.
    for index, line in enumerate(without_colours(output).split("\n")):
        line = line.removesuffix("\r")
        if opened := _HEADING.fullmatch(line):
            block_path = opened[1] or opened[2]
            is_patch = bool(opened[2])
            continue
        if block_path and (not is_patch or _IN_A_PATCH.match(line)):
            yield Labelled(index, block_path, line[1:] if is_patch else line)
            continue
        numbered = _NUMBERED.fullmatch(line) if heading else None
        if numbered:
            yield Labelled(index, heading, numbered[1])
            continue
        block_path = ""
        if line != "--":  # That only parts two groups of one file's matches.
            may_be_path = len(line) <= 300 and ": " not in line
            heading = line if may_be_path else ""
        if _ONLY_NUMBERED.match(line):  # As all of a file's lines are, when it is read.
            continue
        for found in filter(None, (_MATCH.fullmatch(line), _CONTEXT.fullmatch(line))):
            if not _DIAGNOSTIC.match(found["text"]):
                yield Labelled(index, found["path"], found["text"], is_plain=not found["number"])
