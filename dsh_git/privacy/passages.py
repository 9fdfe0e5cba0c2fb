"""Private lines, and finding them in other text, whatever its case, punctuation, escapes and line breaks."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto

from dsh_git.host import notes

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_IDEOGRAPHS}]+|[{_IDEOGRAPHS}]")
_WORD_WITH_FILLING = re.compile(rf"(?:[^\W_{_IDEOGRAPHS}]\0*)+|[{_IDEOGRAPHS}]\0*")
_ESCAPE = re.compile(r"\\+u([0-9a-fA-F]{4})|\\+[nrt]|(\x1b\[[0-9;]*[mK])")
_SHORTEST = 8  # Letters and digits. An ideograph counts for three.
_SHORTEST_RESPELLED = 16  # A shorter line must stand there letter for letter.
_RUN = 6  # So many words in a row tell a part of a line.
_SHORTEST_RUN = 24
_STOCK = re.compile(
    r"(?i)\W*(import|from|return|def|class|const|let|var|function|export|package|using|use|if|for|#include)\b.{0,24}"
    r"|#!.*|<\?xml.*|<!doctype.*"
)


class PrivateWhen(IntEnum):
    """When a passage is private. The surest comes first."""

    ALWAYS = auto()
    IF_NEW = auto()  # Unless it stood in the session before its `time`, as a log's lines may.
    IF_PRINTED_FIRST = auto()  # No call named its file, so only a program can have brought it in.
    IF_ONLY_TOLD = auto()  # As IF_NEW, and unless the user types it or a tool shows it of its own accord.


@dataclass(frozen=True)
class Passage:
    """One line or value. `origin` names its file or source, and `time` is when that came into the session."""

    text: str
    origin: str
    private_when: PrivateWhen = PrivateWhen.ALWAYS
    time: float = 0


def _weight(words: Iterable[str]) -> int:
    """Count the letters and digits of some words. An ideograph counts for three."""
    return sum(3 if word >= "\u3040" and len(word) == 1 else len(word) for word in words)


def _is_distinctive(text: str, words: list[str]) -> bool:
    """Tell whether a line is too unusual to stand in another text by chance."""
    is_plain_word = len(words) == 1 and words[0].isalpha()
    is_number = all(word.isdigit() for word in words) and _weight(words) < 11
    return _weight(words) >= _SHORTEST and not (is_plain_word or is_number or _STOCK.fullmatch(text))


def unescaped(text: str) -> str:
    """Undo escapes and colour codes, and fill up so that every position stays the same."""

    def plain(escape: re.Match[str]) -> str:
        if escape[1]:
            return chr(int(escape[1], 16)).ljust(len(escape[0]), "\0")
        return ("\0" if escape[2] else " ") * len(escape[0])

    return _ESCAPE.sub(plain, text) if "\\" in text or "\x1b" in text else text


def words_of(plain: str) -> list[str]:
    """Return the words of an unescaped text, in small letters."""
    return _WORD.findall(plain.replace("\0", "").lower())


class Passages:
    """An index of passages by their words, which finds and replaces them in other texts."""

    def __init__(self, passages: Iterable[Passage] = ()) -> None:
        self._whole: dict[tuple[str, ...], Passage] = {}
        self._lengths: dict[str, set[int]] = {}  # Of the passages that start with a word.
        self._runs: dict[tuple[str, ...], Passage] = {}
        self._first_words: set[str] = set()
        # Of two that read alike, the first counts.
        for passage in sorted(passages, key=lambda passage: passage.private_when):
            self._add(passage)

    def __bool__(self) -> bool:
        return bool(self._first_words)

    def _add(self, passage: Passage) -> None:
        """Index a short passage as a whole, and a long one by each run of words in it."""
        words = words_of(unescaped(passage.text))
        if not _is_distinctive(passage.text, words):
            return
        self._first_words.add(words[0])
        if len(words) <= 4 * _RUN:
            self._whole.setdefault(tuple(words), passage)
            self._lengths.setdefault(words[0], set()).add(len(words))
        if len(words) > _RUN:
            self._first_words.update(words)
            for run in zip(*(words[shift:] for shift in range(_RUN)), strict=False):
                self._runs.setdefault(run, passage)

    def _stretches(self, words: list[str]) -> Iterator[tuple[int, int, Passage]]:
        """Yield each range of words that is a passage, or a long part of one."""
        run_start = 0
        run_end = 0
        run: Passage | None = None
        for index in (index for index, word in enumerate(words) if word in self._first_words):
            for length in self._lengths.get(words[index], ()):
                if passage := self._whole.get(tuple(words[index : index + length])):
                    yield index, min(index + length, len(words)), passage
            if not self._runs:
                continue
            if passage := self._runs.get(tuple(words[index : index + _RUN])):
                continues_run = run is not None and index <= run_end - _RUN + 1
                if not continues_run:
                    if run and _weight(words[run_start:run_end]) >= _SHORTEST_RUN:
                        yield run_start, run_end, run
                    run_start = index
                run_end = index + _RUN
                run = passage
        if run and _weight(words[run_start:run_end]) >= _SHORTEST_RUN:
            yield run_start, run_end, run

    def _spans(self, text: str) -> list[tuple[int, int, Passage]]:
        """Return each range of characters that holds a passage, in order, and the longest first."""
        plain = unescaped(text)
        words = words_of(plain)
        if self._first_words.isdisjoint(words):
            return []
        stretches = list(self._stretches(words))
        if not stretches:
            return []
        places = [word.span() for word in _WORD_WITH_FILLING.finditer(plain)]
        if len(places) != len(words):  # A letter whose small form is two characters has split a word.
            return [(0, len(text), passage) for _, _, passage in stretches]
        found = []
        for first, end, passage in stretches:
            start = places[first][0]
            stop = places[end - 1][1]
            exact = text.find(passage.text, max(0, stop - len(passage.text)), start + len(passage.text))
            if exact >= 0:
                found.append((exact, exact + len(passage.text), passage))
                continue
            may_be_respelled = _weight(words[first:end]) >= _SHORTEST_RESPELLED
            if may_be_respelled or plain[start:stop].replace("\0", "") in passage.text:
                found.append((start, stop, passage))
        return sorted(found, key=lambda span: (span[0], -span[1]))

    def found_in(self, text: str) -> set[Passage]:
        """Return the passages that stand in a text, outside the notes that it already has."""
        return {passage for part in notes.split_at_notes(text)[::2] for _, _, passage in self._spans(part)}

    def replace(self, text: str) -> str:
        """Put a note in the place of each passage. Lines that are then alike become one."""
        parts = notes.split_at_notes(text)
        parts[::2] = map(self._replace_in_part, parts[::2])
        replaced = "".join(parts)
        return text if replaced == text else notes.without_repeats(replaced)

    def replace_in_start(self, text: str, length: int) -> str | None:
        """Return the start of a text up to a note, if a passage begins within that length."""
        for start, _, passage in self._spans(text)[:1]:
            if start < length:
                return text[:start] + notes.for_files([passage.origin])
        return None

    def _replace_in_part(self, text: str) -> str:
        pieces = []
        position = 0
        for start, stop, passage in self._spans(text):
            if start >= position:
                pieces += [text[position:start], notes.for_files([passage.origin])]
            position = max(position, stop)
        return "".join([*pieces, text[position:]])
