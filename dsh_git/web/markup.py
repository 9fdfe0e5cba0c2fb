"""Untrusted session text as HTML. It stays text: no tag, image or script of its own gets through."""

import re
import secrets
from collections.abc import Callable
from functools import cache

import pygments
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from dsh_git import terminal
from dsh_git.redaction import placeholders

_HIGHLIGHTED_CHARACTERS = 20_000  # Lexers are slow, and some are not linear.


def _highlight(code: str, language: str, _attributes: str = "") -> str:
    try:
        lexer = get_lexer_by_name(language if len(code) < _HIGHLIGHTED_CHARACTERS else "text", stripnl=False)
    except ClassNotFound:
        return str(escape(code))
    return str(pygments.highlight(code, lexer, HtmlFormatter(nowrap=True)))


@cache
def _markdown() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True, "highlight": _highlight}).disable("image")
    parser.validateLink = lambda url: url.lower().startswith(("http://", "https://"))  # type: ignore[method-assign]
    return parser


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

    html = render(re.sub(placeholders.PATTERN, protect, terminal.escape(text.replace("\r\n", "\n"))))
    return Markup(re.sub(rf"<[^>]*>|{word}(\d+)E", restore, html) if found else html)


def plain(text: str) -> Markup:
    return _with_marks(text, lambda words: str(escape(words)))


def prose(text: str) -> Markup:
    # Inline styles are forbidden by our policy, and a link must not learn where it came from.
    def render(words: str) -> str:
        html = re.sub(r'<(t[hd]) style="text-align:(\w+)">', r'<\1 class="\2">', _markdown().render(words))
        return html.replace("<a href=", '<a rel="noreferrer noopener" target="_blank" href=')

    return _with_marks(text, render)


def patch(text: str) -> Markup:
    def render(words: str) -> str:
        kinds = {"+": "added", "-": "removed", "@": "hunk"}
        lines = words.removesuffix("\n").split("\n")
        first = next((index for index, line in enumerate(lines) if line.startswith("@@")), 1)
        return "".join(
            f'<span class="line {kinds.get(line[:1], "")}">{escape(line)}\n</span>' for line in lines[first:]
        )

    return _with_marks(text, render)
