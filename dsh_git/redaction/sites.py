"""A secret-like name where it stands in a text, and what its surroundings say about it."""

import re
from functools import cached_property

from dsh_git.redaction import names
from dsh_git.redaction.hits import decode, line_before
from dsh_git.redaction.names import Sensitivity

NAME_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
# A comment's or a quotation's mark, and a list's dash.
_LINE_START = re.compile(rb"(?:[-+#>]|//)?[ \t]*(?:- )?(?:export )?")
_LINE_END = re.compile(rb"[ \t]{0,40}(?:#[^\n]{0,200})?(?:\r?\n|\Z|\\n)")
_STATEMENT = re.compile(
    rb"\b(?:function|return|var|const|let|this|new|typeof|void|delete|await)\b[ .({]|=>|![01]\b|\)[{}]"
    rb"|\}[),;]"
    rb"|\w(?:&&|\|\|)[\w(!]|[=!]==|[;,(]\w\w?\.\w"
)
# An entry whose value is written for people: in another script, or capitalised, or a sentence.
_MESSAGE = re.compile(
    rb"""(?:[:=>]|["'],)\s{0,40}["'`]?(?:[^\n"=:]{0,12}(?:[\xc3-\xef]|\\u\w{4}|\\x[C-Fc-f]\w)"""
    rb"""|[A-Z][a-z']+ [A-Za-z]{2})"""
)
_REACH = 600
_FEWEST_MESSAGES = 6


def is_catalogue(document: bytes) -> bool:
    """Tell whether most of a JSON document's strings are messages."""
    start = document[: 10 * _REACH]
    return len(_MESSAGE.findall(start)) >= max(_FEWEST_MESSAGES, len(re.findall(rb'": ?"', start)) // 2)


class Site:
    """The name that ends at `end`. `before` is the line that leads up to it."""

    def __init__(self, text: bytes, start: int, end: int) -> None:
        line = line_before(text, start)
        self.text = text
        self.end = end
        self.before = line.rstrip(NAME_BYTES)
        spelled = line[len(self.before) :] + text[start:end]
        self.follows_escape = self.before.endswith(b"\\") and spelled[:1] in b"nrt"
        if self.follows_escape:
            self.before = b""
            spelled = spelled[1:]
        self.name = decode(spelled)
        self.in_query = self.before.endswith((b"?", b"&", b"&amp;"))
        self.sensitivity = self._rate()

    def _rate(self) -> Sensitivity:
        """Rate the name in its place: a URL's query or the word before it can change what it means."""
        last_word = self.name.lower().rpartition("-")[2]
        if self.in_query and last_word in ("sig", "sign", "signature", "key"):
            return Sensitivity.TOKEN
        if self.name in ("appid", "sig", "code") and (self.in_query or self.before.endswith((b"=", b";"))):
            return Sensitivity.RANDOM if re.match(rb"=[\w%+/-]{32}", self.after(40)) else Sensitivity.NONE
        rating = names.sensitivity(self.name)
        # "Secret Key: ...", as consoles and people write it.
        previous = re.search(rb"([A-Za-z]+) $", self.before[-20:]) if rating else None
        if previous and (rating is Sensitivity.RANDOM or previous[1].lower() in (b"public", b"next")):
            return min(names.sensitivity(f"{decode(previous[1])}_{self.name}"), Sensitivity.TOKEN)
        return rating

    def after(self, length: int) -> bytes:
        return self.text[self.end : self.end + length]

    def ends_line(self, position: int) -> bool:
        return bool(_LINE_END.match(self.text, position))

    @cached_property
    def starts_line(self) -> bool:
        return bool(_LINE_START.fullmatch(self.before))

    @cached_property
    def is_among_statements(self) -> bool:
        """Tell whether the line is plainly a program's, as in a minified bundle."""
        return len(_STATEMENT.findall(self.before + self.after(200).partition(b"\n")[0])) > 1

    @cached_property
    def is_among_messages(self) -> bool:
        """Tell whether the entries around it are a program's messages or their translations."""
        messages = _MESSAGE.findall(self.text, max(0, self.end - _REACH), self.end + _REACH)
        return len(messages) >= _FEWEST_MESSAGES
