"""Taking passages from private files and texts, within limits, to compare them with a session."""

import csv
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dsh_git import limits, platforms
from dsh_git.privacy import own_files, text_files
from dsh_git.privacy.own_files import OwnFiles
from dsh_git.privacy.passages import Passage, PrivateWhen
from dsh_git.privacy.printed import Printed
from dsh_git.privacy.private_paths import PrivatePaths
from dsh_git.privacy.text_files import LARGEST_FILE, SNIFFED

_MOST_GLANCED_AT = 24 * limits.MIB
_MOST_COMPARED = 8 * limits.MIB
_SHORTEST_VALUE = 10
_JSON_VALUE = re.compile(r'"(?:[^"\\]|\\.)*+"\s*:|"((?:[^"\\]|\\.)*+)"?')
_LABELLED_VALUE = re.compile(r"(?m)^[-* \t]*+\w[\w -]{0,40}(?:: |：)(?!.*(?:localhost|127\.0\.0\.1))(.+)")
_STARTS_AS_JSON = re.compile(r'[\[{\s]*\{\s*"|\[\s*"')
_TAG = re.compile(r'</?[\w:-]+(?: [\w:-]+="[^"\n]*")* ?/?>')
_HOSTS_REMARK = re.compile(r"\[.*\]|\(.*\)|</?\w+>(.*</\w+>)?|[\w-]+: .*: No such.*")
_LIST_MARK = re.compile(r"\A\s*(?:[-*]|\[\d+\]|\d+[.)])\s+")
_NUMBERED = re.compile(r"(?m)^ *\d+(?:: |\t)(.*)$")


def lines_shown(output: str) -> list[str]:
    """Return a file's lines from the output that printed it, without the host's own remarks."""
    numbered = _NUMBERED.findall(output)
    plain = [line for line in output.splitlines() if not _HOSTS_REMARK.fullmatch(line)]
    return numbered if len(numbered) >= len(plain) else plain


def _values_in(path: str, text: str) -> list[str]:
    """Return a table's cells, a JSON file's strings or the values behind labels. They travel one by one."""
    name = path.lower()
    values: list[str] = []
    if name.endswith((".csv", ".tsv")):
        delimiter = max(",;\t|", key=text[:SNIFFED].count)
        with suppress(csv.Error):  # Its whole lines are still compared.
            rows = csv.reader(text.splitlines()[1:], delimiter=delimiter)
            values = [cell.strip() for row in rows for cell in row]
    elif name.endswith(".txt"):
        values = [cell.strip() for line in text.splitlines() if "," in line for cell in line.split(",")]
    elif name.endswith((".json", ".jsonl", ".ndjson")):
        values = _JSON_VALUE.findall(text)
    if name.endswith((".yaml", ".yml", ".md", ".txt")):
        values += [value.strip("\"' \r") for value in _LABELLED_VALUE.findall(text)]
    return [
        value for value in dict.fromkeys(values) if len(value.encode(errors="replace")) >= _SHORTEST_VALUE
    ]


def passages_of_source(
    text: str, origin: str, time: float, private_when: PrivateWhen = PrivateWhen.IF_ONLY_TOLD
) -> list[Passage]:
    """Return the lines of a text that no file need hold today, without the markup around them."""
    lines = _values_in(".json", text) if _STARTS_AS_JSON.match(text) else _TAG.sub("\n", text).splitlines()
    texts = [_LIST_MARK.sub("", line).strip() for line in lines] + _values_in(origin, text)
    return [Passage(line, origin, private_when, time) for line in texts if line]


def when_private(name: str) -> PrivateWhen:
    """Return when a file's lines are private. A log repeats what programs print, so only its new ones are."""
    return PrivateWhen.IF_NEW if own_files.is_log(name) else PrivateWhen.ALWAYS


class Named(NamedTuple):
    """A private file, and when a call first named it."""

    name: str
    time: float


@dataclass
class Comparison:
    """The passages of the private files that were read, and the `room` that is left for more.

    `left_out` names the files that a call named or searched, and that were too large or unreadable.
    """

    passages: list[Passage] = field(default_factory=list, repr=False)
    left_out: list[str] = field(default_factory=list)
    room: int = _MOST_COMPARED

    def add(self, path: str, name: str, text: str, private_when: PrivateWhen, time: float = 0) -> None:
        """Take in a file's lines and values, if there is room for them."""
        if len(text) > self.room:
            self.left_out.append(name)
            return
        self.room -= len(text)
        lines = dict.fromkeys([*map(str.strip, text.splitlines()), *_values_in(path, text)])
        self.passages += [Passage(line, name, private_when, time) for line in lines if line]


def compare(
    paths: PrivatePaths, own: OwnFiles, named: dict[str, Named], searched: set[str], outputs: list[str]
) -> Comparison:
    """Read the private files that calls named, and the others of which `outputs` seem to have a line."""
    found = Comparison()
    sizes = {path: os.path.getsize(path) for path in named if os.path.isfile(path)}
    for path in sorted(sizes, key=sizes.__getitem__):
        name, time = named[path]
        text = text_files.read(path) if sizes[path] <= LARGEST_FILE else None
        if text is None:
            found.left_out.append(name)
        else:
            found.add(path, name, text, when_private(name), time)
    found.left_out += [named[path].name for path in named.keys() - sizes if text_files.is_out_of_reach(path)]
    if outputs:
        done = {str(paths.located(path)) for path in named}
        _add_those_printed(found, paths, own, done, searched, outputs)
    return found


def _add_those_printed(
    found: Comparison,
    paths: PrivatePaths,
    own: OwnFiles,
    done: set[str],
    searched: set[str],
    outputs: list[str],
) -> None:
    """Add the private files that no call named, and of which a program may have printed a line."""
    folders = {str(paths.located(folder)) for folder in searched}
    outside = [folder for folder in paths.among(folders) if not Path(folder).is_relative_to(paths.root)]
    inside = [str(paths.root / name) for name in paths.in_worktree()]
    sizes, unlisted = paths.files_under([*inside, *outside])
    prefixes = tuple(os.path.join(folder, "") for folder in folders)
    unread = [folder for folder in unlisted if os.path.join(folder, "").startswith(prefixes)]
    unnamed = sorted(sizes.keys() - done, key=sizes.__getitem__)
    printed = Printed(outputs if unnamed else ())
    room = _MOST_GLANCED_AT
    texts: dict[str, str] = {}
    for path in unnamed:
        is_searched = path.startswith(prefixes)
        if not is_searched and own_files.is_generated(platforms.relative(path, paths.root)):
            continue
        text = text_files.read(path) if sizes[path] <= min(room, LARGEST_FILE) else None
        if text is None:
            if is_searched:
                unread.append(path)
            continue
        room -= max(len(text), SNIFFED)
        with_values = "\n".join([text, *_values_in(path, text)])
        if printed.may_have_line_of(with_values) and not own.has(path):
            texts[path] = text
    for path, name in paths.among(texts).items():
        found.add(path, name, texts[path], PrivateWhen.IF_PRINTED_FIRST)
    found.left_out += [platforms.relative(path, paths.root) for path in unread]
