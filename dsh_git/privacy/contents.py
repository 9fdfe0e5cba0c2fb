"""Reading private files to compare them with a session, within limits, and telling which lines are public."""

import csv
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dsh_git import files, git, limits, platforms
from dsh_git.errors import DshGitError
from dsh_git.patterns import linear
from dsh_git.privacy import own_files, passages
from dsh_git.privacy.own_files import OwnFiles
from dsh_git.privacy.passages import Passage, PrivateWhen
from dsh_git.privacy.printed import Printed
from dsh_git.privacy.private_paths import Checkout, PrivatePaths

LARGEST_FILE = 4 * limits.MIB
_MOST_GLANCED_AT = 24 * limits.MIB
_MOST_COMPARED = 8 * limits.MIB
_MOST_PUBLIC = 64 * limits.MIB
_MOST_SEARCHED_FOR = 500
_SHORTEST_VALUE = 10
_JSON_VALUE = re.compile(r'"(?:[^"\\]|\\.)*+"\s*:|"((?:[^"\\]|\\.)*+)"?')
_LABELLED_VALUE = re.compile(r"(?m)^[-* \t]*+\w[\w -]{0,40}(?:: |：)(?!.*(?:localhost|127\.0\.0\.1))(.+)")
_STARTS_AS_JSON = re.compile(r'[\[{\s]*\{\s*"|\[\s*"')
_TAG = re.compile(r'</?[\w:-]+(?: [\w:-]+="[^"\n]*")* ?/?>')
_HOSTS_REMARK = re.compile(r"\[.*\]|\(.*\)|</?\w+>(.*</\w+>)?|[\w-]+: .*: No such.*")
_LIST_MARK = re.compile(r"\A\s*(?:[-*]|\[\d+\]|\d+[.)])\s+")
_SNIFFED = 8000
_NUMBERED = re.compile(r"(?m)^ *\d+(?:: |\t)(.*)$")


def _is_text(start: bytes) -> bool:
    """A stray NUL, as a crash leaves in a log, does not make a file binary."""
    return not (b"\0" in start and re.search(rb"[\x01-\x06\x0e-\x19\xf8-\xff]", start))


def _read(path: str) -> str:
    """Return a text file's contents. Any other file, or one that is too large, counts as empty."""
    with suppress(OSError, ValueError, DshGitError), files.open_regular(Path(os.path.realpath(path))) as file:
        start = file.read(_SNIFFED)
        encoding = json.detect_encoding(start) if start.startswith((b"\xff\xfe", b"\xef\xbb")) else "utf-8"
        if os.fstat(file.fileno()).st_size <= LARGEST_FILE and (encoding != "utf-8" or _is_text(start)):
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
    plain = [line for line in output.splitlines() if not _HOSTS_REMARK.fullmatch(line)]
    return numbered if len(numbered) >= len(plain) else plain


def _values_in(path: str, text: str) -> list[str]:
    """Return a table's cells, a JSON file's strings or the values behind labels. They travel one by one."""
    values: list[str] = []
    if path.lower().endswith((".csv", ".tsv")):
        with suppress(csv.Error):
            rows = csv.reader(text.splitlines()[1:], delimiter=max(",;\t|", key=text[:_SNIFFED].count))
            values = [cell.strip() for row in rows for cell in row]
    elif path.lower().endswith(".txt"):
        values = [cell.strip() for line in text.splitlines() if "," in line for cell in line.split(",")]
    elif path.lower().endswith((".json", ".jsonl", ".ndjson")):
        values = _JSON_VALUE.findall(text)
    if path.lower().endswith((".yaml", ".yml", ".md", ".txt")):
        values += [value.strip("\"' \r") for value in _LABELLED_VALUE.findall(text)]
    return [
        value for value in dict.fromkeys(values) if len(value.encode(errors="replace")) >= _SHORTEST_VALUE
    ]


def passages_of_source(
    text: str, origin: str, time: float, standing: PrivateWhen = PrivateWhen.IF_ONLY_TOLD
) -> list[Passage]:
    """Return the lines of a text that no file need hold today, without the markup around them."""
    lines = _values_in(".json", text) if _STARTS_AS_JSON.match(text) else _TAG.sub("\n", text).splitlines()
    texts = [_LIST_MARK.sub("", line).strip() for line in lines] + _values_in(origin, text)
    return [Passage(line, origin, standing, time) for line in texts if line]


def standing_of(name: str) -> PrivateWhen:
    """A log repeats what programs print, so only what it adds to the session is private."""
    return PrivateWhen.IF_NEW if own_files.is_log(name) else PrivateWhen.ALWAYS


class Named(NamedTuple):
    """A private file, and when a call first named it."""

    name: str
    time: float


@dataclass
class Comparison:
    """`left_out` names the files that a call named or searched, and that were too large or unreadable."""

    passages: list[Passage] = field(default_factory=list, repr=False)
    left_out: list[str] = field(default_factory=list)
    room: int = _MOST_COMPARED

    def add(self, path: str, name: str, text: str, standing: PrivateWhen, time: float = 0) -> None:
        if len(text) > self.room:
            self.left_out.append(name)
            return
        self.room -= len(text)
        lines = dict.fromkeys([*map(str.strip, text.splitlines()), *_values_in(path, text)])
        self.passages += [Passage(line, name, standing, time) for line in lines if line]


def compare(
    paths: PrivatePaths, own: OwnFiles, named: dict[str, Named], searched: set[str], outputs: list[str]
) -> Comparison:
    """Read the private files that calls named, and the others of which `outputs` seem to have a line."""
    found = Comparison()
    sizes = {path: os.path.getsize(path) for path in named if os.path.isfile(path)}
    for path in sorted(sizes, key=sizes.__getitem__):
        name, time = named[path]
        if sizes[path] > LARGEST_FILE or not os.access(path, os.R_OK):
            found.left_out.append(name)
        else:
            found.add(path, name, _read(path), standing_of(name), time)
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
    folders = {str(paths.located(folder)) for folder in searched}
    outside = [folder for folder in paths.among(folders) if not Path(folder).is_relative_to(paths.root)]
    sizes, unlisted = paths.files_under([*(str(paths.root / name) for name in paths.in_worktree()), *outside])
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
        if sizes[path] > min(room, LARGEST_FILE):
            if is_searched:
                unread.append(path)
            continue
        text = _read(path)
        room -= max(len(text), _SNIFFED)
        if printed.may_have_line_of("\n".join([text, *_values_in(path, text)])) and not own.has(path):
            texts[path] = text
    for path, name in paths.among(texts).items():
        found.add(path, name, texts[path], PrivateWhen.IF_PRINTED_FIRST)
    found.left_out += [platforms.relative(path, paths.root) for path in unread]


def public_among(texts: set[str], checkout: Checkout, *, is_committed: bool) -> set[str]:
    """Return the texts that a tracked file has too, in HEAD or else as it is now.

    The shortest are also looked for inside lines, in any case and punctuation, as passages are.
    """
    if not texts:
        return set()
    whole_lines = {text.encode(errors="replace"): text for text in texts}
    by_words: dict[tuple[str, ...], set[str]] = {}
    for text in sorted(texts, key=len)[:_MOST_SEARCHED_FOR]:
        by_words.setdefault(tuple(passages.words_of(text)), set()).add(text)
    spellings = (
        r"(?:[[:punct:]\s]|[\x{2000}-\x{303f}\x{ff01}-\x{ff1f}])*".join(words)
        for words in reversed(by_words)
        if words
    )
    anywhere = linear(f"(?i){'|'.join(spellings)}", utf8=True)
    public = set()
    for data in _tracked_contents(checkout, is_committed=is_committed):
        public |= {whole_lines[line] for line in whole_lines.keys() & map(bytes.strip, data.splitlines())}
        for spelled in {data[slice(*match.span())] for match in anywhere.finditer(data)}:
            public |= by_words.get(tuple(passages.words_of(spelled.decode(errors="replace"))), set())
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
