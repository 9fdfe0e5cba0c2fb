"""Reading private files to compare them with a session, within limits, and telling which lines are public."""

import csv
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dsh_git import files, git, limits
from dsh_git.errors import DshGitError
from dsh_git.patterns import linear
from dsh_git.privacy import labels, own_files
from dsh_git.privacy.own_files import OwnFiles
from dsh_git.privacy.passages import Passage
from dsh_git.privacy.private_paths import Checkout, PrivatePaths

LARGEST_FILE = 4 * limits.MIB
_MOST_GLANCED_AT = 24 * limits.MIB
_MOST_COMPARED = 8 * limits.MIB
_MOST_PUBLIC = 64 * limits.MIB
_LINE_END = 12
_MOST_SEARCHED_FOR = 500
_SHORTEST_VALUE = 10
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"(?!\s*:)|"(?:[^"\\]|\\.)*+"')
_SNIFFED = 8000
_NUMBERED = re.compile(r"(?m)^ *\d+(?:: |\t)(.*)$")


def _read(path: str) -> str:
    """Return a text file's contents. Any other file, or one that is too large, counts as empty."""
    with suppress(OSError, ValueError, DshGitError), files.open_regular(Path(os.path.realpath(path))) as file:
        start = file.read(_SNIFFED)
        encoding = json.detect_encoding(start) if start.startswith((b"\xff\xfe", b"\xef\xbb")) else "utf-8"
        if os.fstat(file.fileno()).st_size <= LARGEST_FILE and (encoding != "utf-8" or b"\0" not in start):
            return (start + file.read()).decode(encoding, errors="replace")
    return ""


def lines_of(path: str) -> list[str]:
    return list(filter(None, map(str.strip, _read(path).splitlines())))


def is_as_it_was(path: str, time: float) -> bool:
    """Tell whether we can read a file today as a call read it then."""
    with suppress(OSError):
        return os.stat(path).st_mtime <= time + 1 and bool(_read(path) or not os.stat(path).st_size)
    return False


def lines_shown(output: str) -> list[str]:
    """Return a file's lines from the output that printed it, without the host's own remarks."""
    numbered = _NUMBERED.findall(output)
    plain = [line for line in output.splitlines() if not re.match(r"[\[(<]|[\w-]+: .*: No such", line)]
    return numbered if len(numbered) >= len(plain) else plain


def _values_in(path: str, text: str) -> list[str]:
    """Return the cells of a table or the strings of a JSON file, which programs print one by one."""
    values: list[str] = []
    if path.lower().endswith((".csv", ".tsv")):
        with suppress(csv.Error):
            rows = csv.reader(text.splitlines()[1:], delimiter="\t" if path.lower().endswith(".tsv") else ",")
            values = [cell.strip() for row in rows for cell in row]
    elif path.lower().endswith(".txt"):
        values = [cell.strip() for line in text.splitlines() if "," in line for cell in line.split(",")]
    elif path.lower().endswith((".json", ".jsonl", ".ndjson")):
        values = _JSON_STRING.findall(text)
    return [
        value for value in dict.fromkeys(values) if len(value.encode(errors="replace")) >= _SHORTEST_VALUE
    ]


def passages_of_source(text: str, origin: str, time: float) -> list[Passage]:
    lines = _values_in(".json", text) if text.startswith(("{", "[")) else text.splitlines()
    return [Passage(line.strip(" -*\t"), origin, time) for line in lines if not line.startswith("<")]


def _line_ends(text: str) -> set[bytes]:
    lines = map(bytes.rstrip, text.encode(errors="replace").lower().splitlines())
    return {line[-_LINE_END:] for line in lines if len(line) >= 8}


def line_ends_of_output(output: str) -> set[bytes]:
    """A program may put anything before a line that it prints, and little after it."""
    output = labels.without_colours(output)
    if "\\n" in output or '"' in output or "'" in output:
        output += "\n" + re.sub(r"""\\n|["'][,\])}]*$|["'], ?["']""", "\n", output, flags=re.MULTILINE)
    return _line_ends(output)


@dataclass
class Comparison:
    """`left_out` names the files that a call named or searched, and that were past the limits."""

    passages: list[Passage] = field(default_factory=list, repr=False)
    left_out: list[str] = field(default_factory=list)
    room: int = _MOST_COMPARED

    def add(self, path: str, name: str, text: str) -> None:
        if len(text) > self.room:
            self.left_out.append(name)
            return
        self.room -= len(text)
        lines = dict.fromkeys([*map(str.strip, text.splitlines()), *_values_in(path, text)])
        self.passages += [Passage(line, name) for line in lines if line]


def compare(
    paths: PrivatePaths, own: OwnFiles, named: dict[str, str], searched: set[str], line_ends: set[bytes]
) -> Comparison:
    """Read the private files that calls named, and the others of which a line seems to be printed."""
    found = Comparison()
    sizes = {path: os.path.getsize(path) for path in named if os.path.isfile(path)}
    for path in sorted(sizes, key=sizes.__getitem__):
        if sizes[path] > LARGEST_FILE:
            found.left_out.append(named[path])
        elif not own_files.is_generated(named[path]):
            found.add(path, named[path], _read(path))
    if line_ends:
        _add_those_printed(
            found, paths, own, {str(paths.located(path)) for path in named}, searched, line_ends
        )
    return found


def _add_those_printed(
    found: Comparison,
    paths: PrivatePaths,
    own: OwnFiles,
    done: set[str],
    searched: set[str],
    line_ends: set[bytes],
) -> None:
    folders = {str(paths.located(folder)) for folder in searched}
    outside = [folder for folder in paths.among(folders) if not Path(folder).is_relative_to(paths.root)]
    sizes = paths.files_under([*(str(paths.root / name) for name in paths.in_worktree()), *outside])
    prefixes = tuple(os.path.join(folder, "") for folder in folders)
    room = _MOST_GLANCED_AT
    printed: dict[str, str] = {}
    unread = []
    for path in sorted(sizes.keys() - done, key=sizes.__getitem__):
        is_searched = path.startswith(prefixes)
        if not is_searched and own_files.is_generated(os.path.relpath(path, paths.root)):
            continue
        if sizes[path] > min(room, LARGEST_FILE):
            unread += [path] * is_searched
            continue
        text = _read(path)
        room -= max(len(text), _SNIFFED)
        if not line_ends.isdisjoint(_line_ends(text)) and not own.has(path):
            printed[path] = text
    for path, name in paths.among(printed).items():
        found.add(path, name, printed[path])
    found.left_out += [os.path.relpath(path, paths.root) for path in unread]


def public_among(texts: set[str], checkout: Checkout, *, is_committed: bool) -> set[str]:
    """Return the texts that a tracked file has too, in HEAD or else as it is now."""
    waiting = {text.encode(errors="replace"): text for text in texts}
    shortest = sorted(waiting, key=len)[:_MOST_SEARCHED_FOR]
    anywhere = (
        linear("|".join(re.escape(waiting[text]) for text in reversed(shortest)), utf8=True)
        if texts
        else None
    )
    public = set()
    for data in _tracked_contents(checkout, is_committed=is_committed) if anywhere else ():
        assert anywhere is not None
        present = waiting.keys() & map(bytes.strip, data.splitlines())
        present |= {data[slice(*match.span())] for match in anywhere.finditer(data)}
        public |= {waiting[text] for text in present if text in waiting}
    return public


def _tracked_contents(checkout: Checkout, *, is_committed: bool) -> Iterator[bytes]:
    repo = checkout.repo
    has_head = repo.commit_id("HEAD") is not None
    changed = (
        set(git.split_paths(repo.git("diff-index", "--name-only", "-z", "HEAD")))
        if has_head
        else checkout.tracked
    )
    from_git = checkout.private_tracked | changed
    if is_committed and has_head:
        yield from repo.read_objects(f"HEAD:{name}" for name in from_git if "\n" not in name).values()
    names = checkout.tracked - from_git if is_committed else changed - checkout.private_tracked
    room = _MOST_PUBLIC
    for name in sorted(names, key=lambda name: name.count("/")):
        data = (
            _read(str(repo.root / name)).encode(errors="replace")
            if not (repo.root / name).is_symlink()
            else b""
        )
        room -= len(data)
        if room < 0:
            return
        yield data
