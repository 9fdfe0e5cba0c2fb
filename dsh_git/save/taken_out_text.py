"""Text that its author has taken out: what counts as that text, and replacing it wherever it stands."""

import html.entities
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import islice

from dsh_git import host
from dsh_git.exports import Export
from dsh_git.patterns import linear
from dsh_git.redaction import Placeholder, placeholders, views

_PLACEHOLDER = re.compile(placeholders.PATTERN)
_PROTECTED = re.compile("|".join([placeholders.PATTERN, *map(re.escape, host.notes.FIXED_WORDS)]).encode())
# Any kind of space, an escaped one, and the marks of a quotation, a comment or emphasis.
_BETWEEN_WORDS = r"(?:\s|\pZ|\\+[nrt ]|\\+u(?:00a0|202f|3000)|%20|&nbsp;|&#(?:32|160);|[+_.*`~>#/-])*"
_AFTER_ESCAPE = re.compile(rb"(?:\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9a-fA-F]{2})\Z")
_SHORTEST_INSIDE_A_WORD = 5
_LONGEST_RESPELLED = 300
_IN_ONE_PATTERN = 50
_MOST_OVERLAPPING_WORDS = 4
# Changing one of these by hand is no reason to take it out everywhere.
_COMMON_WORDS = frozenset(
    """
    a an and are as at be but by can did do else false for from had has have he her him his i if in is it its
    me my no none not null of ok on or our please she so that the their them then there they this to true
    us was we were will with yes you your
    """.split()
)


def pieces_of(text: str) -> list[str]:
    """Split a text at line ends and placeholders, since it may be stored line by line and redacted."""
    lines = (line.strip() for piece in _PLACEHOLDER.split(text)[::3] for line in piece.splitlines())
    return list(dict.fromkeys(filter(None, lines)))


def is_telling(text: str) -> bool:
    """Tell whether a text is more than common words, small numbers and punctuation."""
    for word in re.findall(r"[^\W_]+", text):
        is_long_enough = len(word) > (2 if word.isdigit() else 1)
        if is_long_enough and word.lower() not in _COMMON_WORDS:
            return True
    return False


def overlaps(texts: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each text whose last words are another's first, with the two run together."""
    by_start: dict[str, list[str]] = {}
    for text in texts:
        by_start.setdefault(text.partition(" ")[0], []).append(text)
    for text in texts:
        for word in list(re.finditer(r"(?<= )\S+", text))[-_MOST_OVERLAPPING_WORDS:]:
            for other in by_start.get(word[0], []):
                if other.startswith(text[word.start() :]):
                    yield text, text[: word.start()] + other


def _literally(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def _escapes_of(character: str) -> list[str]:
    """Return its patterns as JSON, a URL, Git, Python's bytes and HTML write it."""
    units = character.encode("utf-16-be", "surrogatepass").hex()
    data = views.to_bytes(character)
    code = ord(character)
    return [
        "".join(f"\\\\+u{units[start : start + 4]}" for start in range(0, len(units), 4)),
        "".join(f"(?:%|\\\\+x){byte:02x}" for byte in data),
        "".join(f"\\\\+{byte:03o}" for byte in data),
        f"&(?:#0*{code}|#x0*{code:x}|{html.entities.codepoint2name.get(code, code)});",
    ]


def _spellings_of(character: str) -> str:
    """Return a pattern for every way to write a character."""
    if character.isascii() and character.isalnum():
        return character
    cases = {case for case in (character, character.lower(), character.upper()) if len(case) == 1}
    literal = "\\\\*" * character.isascii() + _literally(character)
    decomposed = _literally(unicodedata.normalize("NFD", character))
    escapes = [escape for case in sorted(cases) for escape in _escapes_of(case)]
    return f"(?:{'|'.join([literal, decomposed, *escapes])})"


def _pattern_for(text: str) -> str:
    words = unicodedata.normalize("NFC", text).split()
    return _BETWEEN_WORDS.join("".join(map(_spellings_of, word)) for word in words)


def _is_edge_of_word(text: bytes, position: int) -> bool:
    """Tell whether a word starts or ends here.

    A capital after a small letter starts a word, and so does a digit after a letter.
    """
    before = text[position - 1 : position] if position else b""
    after = text[position : position + 1]
    if before.isdigit() and after.isdigit():
        return bool(_AFTER_ESCAPE.search(text, max(0, position - 6), position))
    if not (before.isalpha() and after.isalpha()) or (before.islower() and after.isupper()):
        return True
    return bool(_AFTER_ESCAPE.search(text, max(0, position - 6), position))


class Matcher:
    """A finder of removed texts in any letter case, spacing or escaping. A short one must be a whole word."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._numbers = {text: number for number, text in enumerate(texts, start=1)}
        ordered = sorted(self._numbers, key=len, reverse=True)
        self._long = [text for text in ordered if len(text) > _LONGEST_RESPELLED]
        short = iter(ordered[len(self._long) :])
        self._groups = []
        while group := list(islice(short, _IN_ONE_PATTERN)):
            either = "|".join(f"({_pattern_for(text)})" for text in group)
            self._groups.append((linear(f"(?i){either}", utf8=True), group))

    def _candidates(self, data: bytes) -> Iterator[tuple[int, int, str]]:
        for text in self._long:
            for match in re.finditer(re.escape(views.to_bytes(text)), data):
                yield *match.span(), text
        for pattern, group in self._groups:
            position = 0
            while found := pattern.search(data, position):
                start, end = found.span()
                text = next(text for number, text in enumerate(group, start=1) if found.span(number)[0] >= 0)
                is_whole = _is_edge_of_word(data, start) and _is_edge_of_word(data, end)
                is_match = is_whole or len(text) >= _SHORTEST_INSIDE_A_WORD
                if is_match:
                    yield start, end, text
                position = start + 1  # Another may begin inside this one.

    def _matches(self, data: bytes) -> list[tuple[int, int, str]]:
        """Return each match's start, end and text, in order. None touches a placeholder or a note's words."""
        found = sorted(self._candidates(data), key=lambda match: (match[0], -match[1]))
        protected = [match.span() for match in _PROTECTED.finditer(data)] if found else []
        ends = [end for _, end in protected]

        def is_protected(start: int, end: int) -> bool:
            index = bisect_right(ends, start)
            return index < len(protected) and protected[index][0] < end

        return [one for one in found if not is_protected(one[0], one[1])]

    def found_in(self, text: str) -> dict[str, str]:
        """Return each removed text that stands in this one, with its first spelling there."""
        found: dict[str, str] = {}
        if not self._numbers:
            return found
        for part in host.texts.plain_parts(text):
            data = views.to_bytes(part)
            for start, end, removed in self._matches(data):
                found.setdefault(removed, views.to_text(data[start:end]))
        return found

    def _replace_in_part(self, part: str) -> str:
        data = views.to_bytes(part)
        pieces = []
        position = 0
        for start, end, removed in self._matches(data):
            if start >= position:
                pieces += [data[position:start], str(self.placeholder_for(removed)).encode()]
            position = max(position, end)
        return views.to_text(b"".join([*pieces, data[position:]])) if pieces else part

    def placeholder_for(self, text: str) -> Placeholder:
        return Placeholder(placeholders.HIDDEN, self._numbers[text])

    def replace(self, text: str) -> str:
        return host.texts.change_plain_parts(text, self._replace_in_part) if self._numbers else text

    def replace_in_export(self, export: Export) -> bool:
        """Replace them in every event and header. Returns whether any still stood there."""
        if not self._numbers:
            return False
        replaced: dict[str, str] = {}

        def replace(text: str, _turn: int = 0) -> str:
            if text not in replaced:
                replaced[text] = self.replace(text)
            return replaced[text]

        has_changed = False
        for log in export.logs:
            has_changed |= host.texts.change_each(log.header, replace)
            has_changed |= host.texts.rewrite(log.events, replace)
        return has_changed
