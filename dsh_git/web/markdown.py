"""A model's Markdown as HTML, with no character of what it wrote lost."""

import re
from collections import Counter
from functools import cache
from html import escape, unescape

import pygments
from markdown_it import MarkdownIt
from markdown_it.rules_inline.state_inline import Delimiter, StateInline
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

_HIGHLIGHTED_CHARACTERS = 20_000  # Lexers are slow, and some are not linear.
_STARS = re.compile(r"\*+")
# Each is matched against the characters on both sides of a run of asterisks. CommonMark's own rules take
# `2*3*4`, `__init__` and `src/*/*.py` for emphasis, and do not take `**注意：**这里`.
_OPENS_EMPHASIS = re.compile(r"""[^\w/.*)\]][\w"'`“‘]""")
_CLOSES_EMPHASIS = re.compile(r"[^\s/(._][^\w/]")
_OPENS_STRONG = re.compile(r"[^A-Za-z0-9_/)\]][^\s/,)]")
_CLOSES_STRONG = re.compile(r"[^\s/(][^A-Za-z0-9_/]")


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Take a run of asterisks by our own rules, in place of markdown-it's. Tell whether one stood here."""
    if silent:
        return False
    stars = _STARS.match(state.src, state.pos, state.posMax)
    if not stars:
        return False
    start, end = stars.span()
    length = end - start
    before = state.src[start - 1 : start] or " "
    after = state.src[end : min(end + 1, state.posMax)] or " "
    opening = _OPENS_EMPHASIS if length == 1 else _OPENS_STRONG
    closing = _CLOSES_EMPHASIS if length == 1 else _CLOSES_STRONG
    opens = length <= 3 and bool(opening.fullmatch(before + after))
    closes = length <= 3 and bool(closing.fullmatch(before + after))
    for _ in range(length):
        state.push("text", "", 0).content = "*"
        delimiter = Delimiter(
            marker=ord("*"), length=length, token=len(state.tokens) - 1, end=-1, open=opens, close=closes
        )
        state.delimiters.append(delimiter)
    state.pos = end
    return True


def _highlight(code: str, language: str, _attributes: str = "") -> str:
    if len(code) >= _HIGHLIGHTED_CHARACTERS:
        language = "text"
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return escape(code)
    return str(pygments.highlight(code, lexer, HtmlFormatter(nowrap=True)))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True, "highlight": _highlight})
    parser.disable(["image", "escape", "entity", "reference"])  # They eat parts of paths and patterns.
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.validateLink = lambda url: url.lower().startswith(("http://", "https://"))  # type: ignore[method-assign]
    return parser


def _letters(text: str) -> Counter[str]:
    return Counter(re.sub(r"[\W\d_]+", "", text))


def render(text: str) -> str:
    """Return Markdown as HTML, or as it was typed if rendering would lose any of its letters."""
    html = _parser().render(text)
    # A table drops the cells beyond its heading's, a fence the rest of its line, and a link shows no title.
    shown = re.sub(r'<(?:a href|code class)="([^"]*)"[^>]*>|<[^>]*>', r"\1", html)
    lost_letters = _letters(text) - _letters(unescape(shown))
    if lost_letters:
        return f'<div class="typed">{escape(text)}</div>'
    # Inline styles are forbidden by our policy, and a link must not learn where it came from.
    html = re.sub(r'<(t[hd]) style="text-align:(\w+)">', r'<\1 class="\2">', html)
    return html.replace("<a href=", '<a rel="noreferrer noopener" target="_blank" href=')
