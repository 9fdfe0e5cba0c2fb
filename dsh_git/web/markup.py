"""Untrusted session text as HTML. It stays text: no tag, image or script of its own gets through."""

import re
import secrets
from collections.abc import Callable, Sequence

from markupsafe import Markup, escape

from dsh_git import line_ends, terminal
from dsh_git.redaction import placeholders
from dsh_git.web import markdown

# Colours and cursor movements. They hold no text, unlike a title or a hyperlink, which is spelled out.
_TERMINAL_CODES = re.compile(r"\x1b(\[[0-9;:?]*[A-Za-z]|\(B|\]8;;(\x07|\x1b\\))")


def _with_marks(text: str, render: Callable[[str], str]) -> Markup:
    """Placeholders pass through the renderer as plain words, and become marks afterwards."""
    word, found = f"R{secrets.token_hex(8)}N", list[re.Match[str]]()

    def protect(match: re.Match[str]) -> str:
        found.append(match)
        return f"{word}{len(found) - 1}E"

    def restore(match: re.Match[str]) -> str:
        if match[1] is None:  # A tag, where a mark would break an attribute.
            return re.sub(rf"{word}\d+E", "REDACTED", match[0])
        kind, number = found[int(match[1])].groups()
        return f'<mark class="redacted">[REDACTED:{kind}:{number}]</mark>'

    html = render(re.sub(placeholders.PATTERN, protect, terminal.escape(line_ends.to_lf(text))))
    return Markup(re.sub(rf"<[^>]*>|{word}(\d+)E", restore, html) if found else html)


def _as_on_a_terminal(text: str) -> str:
    return re.sub(r"\r+\n?", "\n", _TERMINAL_CODES.sub("", text))


def plain(text: str) -> Markup:
    return _with_marks(_as_on_a_terminal(text), lambda words: str(escape(words)))


def prose(text: str) -> Markup:
    return _with_marks(_as_on_a_terminal(text), markdown.render)


def marked(text: str, spans: Sequence[tuple[int, int]]) -> Markup:
    """With what a search found highlighted."""
    pieces, position = [], 0
    for start, end in spans:
        pieces += [
            plain(text[position:start]),
            Markup('<mark class="found">%s</mark>') % plain(text[start:end]),
        ]
        position = end
    return Markup().join([*pieces, plain(text[position:])])


def found(text: str, pattern: re.Pattern[str]) -> Markup:
    text = _as_on_a_terminal(text)
    return marked(text, [match.span() for match in pattern.finditer(text)])


def patch(text: str) -> Markup:
    def render(words: str) -> str:
        kinds = {"+": "added", "-": "removed", "@": "hunk"}
        lines = words.removesuffix("\n").split("\n")
        first = next((index for index, line in enumerate(lines) if line.startswith("@@")), 1)
        return "".join(
            f'<span class="line {kinds.get(line[:1], "")}">{escape(line)}\n</span>' for line in lines[first:]
        )

    return _with_marks(text, render)
