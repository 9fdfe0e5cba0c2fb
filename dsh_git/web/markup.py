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
    """Render a text. Placeholders pass through the renderer as plain words, and become marks afterwards."""
    stand_in = f"R{secrets.token_hex(8)}N"
    protected: list[re.Match[str]] = []

    def protect(match: re.Match[str]) -> str:
        protected.append(match)
        return f"{stand_in}{len(protected) - 1}E"

    def restore(match: re.Match[str]) -> str:
        if match[1] is None:  # A tag, where a mark would break an attribute.
            return re.sub(rf"{stand_in}\d+E", "REDACTED", match[0])
        kind, number = protected[int(match[1])].groups()
        return f'<mark class="redacted">[REDACTED:{kind}:{number}]</mark>'

    visible = terminal.escape(line_ends.to_lf(text))
    html = render(re.sub(placeholders.PATTERN, protect, visible))
    if protected:
        html = re.sub(rf"<[^>]*>|{stand_in}(\d+)E", restore, html)
    return Markup(html)


def _as_on_a_terminal(text: str) -> str:
    """Return a text without colours and cursor movements, and with a line end for each carriage return."""
    return re.sub(r"\r+\n?", "\n", _TERMINAL_CODES.sub("", text))


def plain(text: str) -> Markup:
    """Return a text as HTML, with nothing but its placeholders marked."""
    return _with_marks(_as_on_a_terminal(text), lambda words: str(escape(words)))


def prose(text: str) -> Markup:
    """Return a model's Markdown as HTML."""
    return _with_marks(_as_on_a_terminal(text), markdown.render)


def marked(text: str, spans: Sequence[tuple[int, int]]) -> Markup:
    """Return a text as HTML, with the spans that a search found highlighted."""
    pieces = []
    position = 0
    for start, end in spans:
        pieces.append(plain(text[position:start]))
        pieces.append(Markup('<mark class="found">%s</mark>') % plain(text[start:end]))
        position = end
    pieces.append(plain(text[position:]))
    return Markup().join(pieces)


def found(text: str, pattern: re.Pattern[str]) -> Markup:
    """Return a text as HTML, with each match of a pattern highlighted."""
    text = _as_on_a_terminal(text)
    return marked(text, [match.span() for match in pattern.finditer(text)])


def patch(text: str) -> Markup:
    """Return a patch as HTML, without its header, and with a class for each kind of line."""

    def render(words: str) -> str:
        kinds = {"+": "added", "-": "removed", "@": "hunk"}
        lines = words.removesuffix("\n").split("\n")
        first = next((index for index, line in enumerate(lines) if line.startswith("@@")), 1)
        return "".join(
            f'<span class="line {kinds.get(line[:1], "")}">{escape(line)}\n</span>' for line in lines[first:]
        )

    return _with_marks(text, render)
