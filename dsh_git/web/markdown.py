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
    if silent or not (stars := _STARS.match(state.src, state.pos, state.posMax)):
        return False
    start, end = stars.span()
    sides = (state.src[start - 1 : start] or " ") + (state.src[end : min(end + 1, state.posMax)] or " ")
    rules = (_OPENS_EMPHASIS, _CLOSES_EMPHASIS) if end - start == 1 else (_OPENS_STRONG, _CLOSES_STRONG)
    opens, closes = (end - start <= 3 and bool(rule.fullmatch(sides)) for rule in rules)
    for _ in stars[0]:
        state.push("text", "", 0).content = "*"
        state.delimiters.append(Delimiter(ord("*"), end - start, len(state.tokens) - 1, -1, opens, closes))
    state.pos = end
    return True


def _highlight(code: str, language: str, _attributes: str = "") -> str:
    try:
        lexer = get_lexer_by_name(language if len(code) < _HIGHLIGHTED_CHARACTERS else "text", stripnl=False)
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
    html = _parser().render(text)
    # A table drops the cells beyond its heading's, a fence the rest of its line, and a link shows no title.
    shown = re.sub(r'<(?:a href|code class)="([^"]*)"[^>]*>|<[^>]*>', r"\1", html)
    if _letters(text) - _letters(unescape(shown)):
        return f'<div class="typed">{escape(text)}</div>'
    # Inline styles are forbidden by our policy, and a link must not learn where it came from.
    html = re.sub(r'<(t[hd]) style="text-align:(\w+)">', r'<\1 class="\2">', html)
    return html.replace("<a href=", '<a rel="noreferrer noopener" target="_blank" href=')
