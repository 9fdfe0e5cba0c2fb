"""The ways in which a value stands under a secret-like name. `rulings.py` judges each value that they find.

In an example, @@ stands for a made-up password and @K for a random key. A test runs them all.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from dsh_git.redaction import names, rulings, shapes, values
from dsh_git.redaction.hits import Hit, Rule, decode
from dsh_git.redaction.names import Sensitivity
from dsh_git.redaction.rulings import Candidate, Position
from dsh_git.redaction.sites import Site
from dsh_git.redaction.values import Value

_OPERATOR = re.compile(
    rb"""(?P<close>(?:\[\d{0,4}\]|["'`\]*]{0,3}))
    (?: :[ ]?[&A-Za-z][\w.\[\]|'&<> ]{0,40}?[ ](?==[ ]) | [ ](?:string|String|str)[ ](?==) )?   # a type
    (?P<operator>[ \t]{0,40}
        (?:===?(?=[ "'])|!==?|-c?(?:eq|ne)(?=[ ])|:=|=>(?=[ "'])|<-
        |(?:[?.+]|\|\||\?\?)=|:-(?=\S)|=|:(?!:)|\xef\xbc[\x9a\x9d])
        (?:\*+(?=[ \t]))?[ \t]{0,40})""",
    re.VERBOSE,
)
# Space that may run on to the next line.
_BLANK = rb"[ \t]{0,80}(?:\\?\r?\n[ \t]{0,88})?"
# What may stand between the operator and a literal: a YAML block, a wrapper call, a list, a line break.
_LEAD_IN = re.compile(
    rb"""[|>][-+]?(?=\r?\n)%b|(?:\'{3}|"{3})\r?\n
    |(?:(?:new[ ])?(?:Secret\w{0,9}|String(?:::from)?|\[\]byte|Buffer\.from|Some|Field)\(
       |[\w.]{1,40}\([^()\n]{0,120}?\bdefault=|[(\[])?%b(?=[bru]?["'])"""
    % (_BLANK, _BLANK),
    re.VERBOSE,
)
# Between one literal and the next part of the same secret, the next in a list, or its new value.
_CONTINUATION = re.compile(rb"""["'`]?[ ]?(?:,|\+|->)?%b(?:\+[ ])?(?:value:[ ])?""" % _BLANK)
_SCHEME = re.compile(rb"(?i)(?:bearer|token|basic) +")
_FALLBACK = re.compile(rb"""["'\])]{0,3}[ ]?(?:,|\|\||\?\?|\?:|or[ ])\s{0,40}(?:default[ ]?=[ ]?)?(?=["'])""")
_PAIRED_VALUE = re.compile(
    rb"""["']?,?%b["']?(?:Parameter|android:)?[Vv]alue["']?[ ]?[:=][ ]?|</(?:name|key)>%b<(?:value|string)>"""
    % (_BLANK, _BLANK)
)
_NESTED_VALUE = re.compile(
    rb"""["']?[ ]?[:=]?[ ]?\{[^{}]{0,300}?\b(?:value|default)"?[ ]{0,20}[:=][ ]?(?=")"""
)
_ELEMENT = re.compile(
    rb"(?: [^<>\n]{0,200})?>\s{0,40}(?:<!\[CDATA\[([^\n]{1,4096}?)\]\]>|([^<\n]{1,4096}?)\s{0,40}</)"
)
_REST_OF_LINE = re.compile(rb"(?:=|: +| += +)([!-~]{4}[ -~]{0,4096}?)(?= +#|[ \t]*(?:\r?\n|\Z))")
_VALUE_BEFORE_NAME = re.compile(rb"""- value: +([^\n]{4,256})\r?\n +name: +["']?\Z""")
_COMPARED_FIRST = re.compile(
    rb"""(["'])([^"'\s]{4,128})\1(?:[ ]?(?:[=!]==?|-c?eq|-c?ne)[ ]?|\.(?:content)?[eE]quals\w*\()"""
    rb"""[\w.$>\[(-]*["']?\Z"""
)
_BLOCK_START = re.compile(
    rb"""[ ]?=[ ]?<<[-~<]?["']?(?P<mark>[A-Z]{2,20})["']?\r?\n|(?P<list>:\r?\n)(?= *- )"""
    rb"""|(?P<form>"\r?\n\r?\n)"""
)
_BLOCK_LINE = re.compile(rb"[ \t]*([^\s;]{2,4096});?\r?(?:\n|\Z)")
_LIST_ITEM = re.compile(rb""" *- +["']?([^\s"']{4,4096})["']?\r?(?:\n|\Z)""")
_TO_CLOSING_QUOTE = re.compile(rb'''=([^\s"=]{1,256}(?: [^\s"=]{1,256}){1,8})"''')
_WORD_DIFF = re.compile(rb"""(?:=|["']?: +| = )["']?(?:\[-(.{1,512}?)-\])?(?:\{\+(.{1,512}?)\+\})?""")
_IN_CONNECTION_STRING = re.compile(rb"""=(?:\{([^}\n]{4,256})\}|([^;\n"' ][^;\n"]{3,256}))(?=;)""")
_NEXT_PARAMETER = rb"[;&,][A-Za-z][\w.-]{2,30}=|;[A-Z][a-z]+$|</|&&|\|\|"
_END_OF_COMMAND = rb";$|&&|\|"
_GAP = re.compile(rb"""["'`]?[ \t]{1,40}(?:\|[ \t]{1,40})?""")
_DIRECTIVE_WORD = re.compile(rb"env|define|set|login|role|user|with|encrypted")
_DIRECTIVE = re.compile(
    rb"(?:\bENV|#define|\bsetx?|\bsetenv|\bmachine \S+\s+login \S+\s*|(?i:\b(?:role|user) \S+( \w+){0,5})) +$"
    rb"|\bWITH $|\bENCRYPTED $|\bdefault\s+login \S+\s+$"
)

# What leads up to a name.
_OPENING_TAG = re.compile(rb"<(\w+:)?$")
_EARLIER_SETTING = re.compile(rb"\w=[^;=]*; ?$")
_TERNARY_OR_CASE = re.compile(rb"""(\? ?|case )["']?$""")
_VARIABLE_LOOKUP = re.compile(rb"""(?i)(env\w*[.(\[]|environ\S*|env\.fetch\(|define ?\() ?["']?$""")
_SQL_CLAUSE = re.compile(rb"(?i)\b(role|user|with) [^\n]*$")
_NETRC_LOGIN = re.compile(rb"\blogin \S+\s+$")
_USER_AND_NAME = re.compile(rb"(?i)\buser\w* \S+ (and )?$")

# How a name is spelled.
_ENUM_VARIANT = re.compile(r"([A-Z][a-z]+){2,}")
_SETTER_OR_METHOD = re.compile(r"(^|\.)(set|with|Set|With)|\.[a-z]+$")
_SET_VERB = re.compile("[sS]et")

# What follows a name.
_COMPARISON = re.compile(rb"==|!=|-c?(eq|ne)")
_COMMAND_WORD = re.compile(r"-|[a-z_]{2,}(=|$)")
_BLOCK_COMMENT = re.compile(r"/\*.*\*/")
_PASSWORD_PUNCTUATION = re.compile(r"[!#$^*()@'{}\[\]|~\\]")
_PARAMETER_OR_CLOSING_TAG = re.compile(r"[;&,][A-Za-z][a-zA-Z_.-]{2,30}=|</\w")
_PLAIN_WORDS = re.compile(rb"[A-Za-z]{2,20}(?: [A-Za-z]{1,20}){2,23}(?: ?\d{1,4})?!?")
_CODE_BETWEEN_STRINGS = re.compile(r"\s*[+,.)].*[+,.(]\s*")
_NUMBERED_WORD = re.compile(r"[a-z]+\d")
_OPTION_OR_ATTRIBUTE = re.compile(r"-|(id|src|type)=")
_TALK_OF_AN_OPTION = re.compile(r"(?i)(option|flag|argument|parameter|switch|instead)s?")
_END_OF_ARGUMENT = re.compile(rb" +-|\s*(\n|\Z|[\"';|&])")
_LINK_TO_BARE_VALUE = re.compile(rb"\\\r?\n|value: ")


def _captured_value(match: re.Match[bytes], *, quoted: bool) -> Value:
    """Return the last group that matched as a value, or the whole match if none did."""
    group = match.lastindex or 0
    return Value(*match.span(group), decode(match[group]), quoted)


def _paired(site: Site) -> Iterator[Candidate]:
    """Yield the `value` field that follows a field with the name in it."""
    if link := _PAIRED_VALUE.match(site.text, site.end):
        if value := values.read(site.text, link.end(), rb"</"):
            yield Candidate(site, value, Position.LITERAL)


def _nested(site: Site) -> Iterator[Candidate]:
    """Yield the `value` or `default` of the block that the name opens."""
    if link := _NESTED_VALUE.match(site.text, site.end):
        if value := values.read(site.text, link.end()):
            yield Candidate(site, value, Position.LITERAL)


def _element(site: Site) -> Iterator[Candidate]:
    """Yield the content of the XML element that bears the name."""
    if not _OPENING_TAG.search(site.before[-20:]):
        return
    if element := _ELEMENT.match(site.text, site.end):
        yield Candidate(site, _captured_value(element, quoted=True), Position.LITERAL)


def _value_first(site: Site) -> Iterator[Candidate]:
    """Yield the `value` field on the line above a field with the name in it."""
    if b"name:" not in site.before:
        return
    start = site.end - len(site.name)
    if link := _VALUE_BEFORE_NAME.search(site.text, max(0, start - 400), start):
        if value := values.read(site.text, link.start(1)):
            yield Candidate(site, value, Position.LITERAL)


def _compared_first(site: Site) -> Iterator[Candidate]:
    """Yield the literal on the left of a comparison with the name."""
    if compared := _COMPARED_FIRST.search(site.before):
        offset = site.end - len(site.name) - len(site.before)
        value = Value(offset + compared.start(2), offset + compared.end(2), decode(compared[2]), quoted=True)
        yield Candidate(site, value, Position.DOUBTFUL)


def _lines_below(site: Site) -> Iterator[Candidate]:
    """Yield the lines of a here-document, a list's items, or a field of a multipart form."""
    if not (opening := _BLOCK_START.match(site.text, site.end)):
        return
    is_list = opening.lastgroup == "list"
    line_pattern = _LIST_ITEM if is_list else _BLOCK_LINE
    position = opening.end()
    while line := line_pattern.match(site.text, position):
        if line[1] == opening["mark"]:
            return
        if opening.lastgroup == "form" and position > opening.end():
            return  # Only a field's first line is its value.
        place = Position.DOUBTFUL if is_list else Position.LITERAL
        yield Candidate(site, _captured_value(line, quoted=True), place)
        position = line.end()


def _quoted_with_its_name(site: Site) -> Iterator[Candidate]:
    """Yield a value with spaces in it, where one pair of quotes holds both it and the name."""
    if not site.before.endswith(b'"') or not site.name.isupper():
        return
    if rest := _TO_CLOSING_QUOTE.match(site.text, site.end):
        last_word = decode(rest[1]).rpartition(" ")[2]
        if shapes.is_generated(last_word):
            yield Candidate(site, _captured_value(rest, quoted=True), Position.LITERAL)


def _word_diff(site: Site) -> Iterator[Candidate]:
    """Yield the old value and the new one, as `git diff --word-diff` prints them."""
    if not (diff := _WORD_DIFF.match(site.text, site.end)):
        return
    for side in (1, 2):
        if diff[side]:
            value = Value(*diff.span(side), decode(diff[side]).strip("\"'"), False)
            yield Candidate(site, value, Position.LITERAL)


def _connection_string(site: Site) -> Iterator[Candidate]:
    """Yield a value among settings that semicolons divide. It may hold spaces, or stand in braces."""
    if not _EARLIER_SETTING.search(site.before):
        return
    if not (found := _IN_CONNECTION_STRING.match(site.text, site.end)):
        return
    if not site.is_among_statements or b" " not in found[0]:
        is_in_braces = found.lastindex == 1
        yield Candidate(site, _captured_value(found, quoted=is_in_braces), Position.LITERAL)


def _rest_of_line(site: Site) -> Iterator[Candidate]:
    """Yield the rest of the line if it looks generated.

    A generated value holds any punctuation, so nothing but the line's end can be taken for its end.
    """
    if not site.starts_line or site.follows_escape:
        return
    if not (rest := _REST_OF_LINE.match(site.text, site.end)):
        return
    value = _captured_value(rest, quoted=False)
    first, *others = value.text.split()
    is_command = others and (_COMMAND_WORD.match(others[0]) or values.is_wordy_code(first))
    ends_after_first_word = (
        is_command
        or (shapes.is_stand_in(first) and len(first) > 3)
        or not shapes.is_generated(" ".join(others))
    )
    if ends_after_first_word:
        value = Value(value.start, value.start + len(first), first, quoted=False)
    if _BLOCK_COMMENT.match(first):
        return
    is_parameter = not site.name.isupper() and not _PASSWORD_PUNCTUATION.search(first)
    has_next_parameter = is_parameter and _PARAMETER_OR_CLOSING_TAG.search(value.text)
    looks_generated = shapes.is_generated(value.text) or (not others and values.is_broken_code(value.text))
    if looks_generated and not values.starts_quoted(site.text, value.start) and not has_next_parameter:
        yield Candidate(site, value, Position.WHOLE_LINE)


def _phrase(site: Site) -> Iterator[Candidate]:
    """Yield the rest of the line if it is three or more plain words."""
    if not site.starts_line:
        return
    rest = _REST_OF_LINE.match(site.text, site.end)
    if rest and _PLAIN_WORDS.fullmatch(rest[1]):
        yield Candidate(site, _captured_value(rest, quoted=False), Position.LITERAL)


def _assigned(site: Site) -> Iterator[Candidate]:
    """Yield the value after an operator that assigns or compares."""
    if not (link := _OPERATOR.match(site.text, site.end)):
        return
    text = site.text
    operator = link["operator"]
    if site.before.endswith(b"${") and site.after(2) in (b":+", b":?"):
        return  # What a shell says if the variable is set, or is not.
    if b"=>" in operator and not link["close"] and _ENUM_VARIANT.fullmatch(site.name):
        return  # An arm of a match on an enumeration.
    lead_in = _LEAD_IN.match(text, link.end())
    position = lead_in.end() if lead_in else link.end()
    if not (value := values.read(text, position, _end_of_bare_value(site, operator))):
        return
    if scheme := _SCHEME.match(text, value.start):
        ends_after_scheme = text[scheme.end() : scheme.end() + 1] in b"\"'"
        credential = None if ends_after_scheme else values.read(text, scheme.end())
        if credential and values.is_secret(credential.text, Sensitivity.TOKEN):
            yield Candidate(site, credential._replace(quoted=False), Position.LITERAL, operator)
    elif _COMPARISON.search(operator):
        if value.quoted:
            yield Candidate(site, value, Position.DOUBTFUL, operator)
    elif value.quoted:
        # In "password=" + value + "&", the quote after the operator closes a string.
        closes_string = not link["close"] and site.before.count(text[value.start - 1 : value.start]) % 2
        is_concatenation = _CODE_BETWEEN_STRINGS.fullmatch(value.text) and not link["close"]
        is_choice = _TERNARY_OR_CASE.search(site.before[-7:]) and b":" in operator
        is_doubtful = closes_string or is_choice or b"\n" in text[link.end() : position]
        is_code = is_concatenation and (closes_string or site.is_among_statements)
        if not is_code:
            yield Candidate(site, value, Position.DOUBTFUL if is_doubtful else Position.LITERAL, operator)
    else:
        yield Candidate(site, value, Position.BARE, operator)


def _end_of_bare_value(site: Site, operator: bytes) -> bytes:
    """Return a pattern for what ends an unquoted value in this place."""
    if site.in_query:
        return rb"[&#;<]"
    if operator.strip() == b":-" or site.before.endswith(b"${"):
        return rb"\}"
    return rb";" if site.before.endswith((b";", b"; ")) else _NEXT_PARAMETER


def _setter(site: Site) -> Iterator[Candidate]:
    """Yield the literal that is passed to a method of this name."""
    if site.after(1) != b"(" or not _SETTER_OR_METHOD.search(site.name):
        return
    value = values.read(site.text, site.end + 1)
    if value and value.quoted:
        sets_password = site.sensitivity is Sensitivity.PASSWORD and _SET_VERB.search(site.name)
        yield Candidate(site, value, Position.LITERAL if sets_password else Position.DOUBTFUL)


def _fallback(site: Site) -> Iterator[Candidate]:
    """Yield the literal that a program falls back on if the name is not set."""
    if not (link := _FALLBACK.match(site.text, site.end)):
        return
    if not (value := values.read(site.text, link.end())):
        return
    is_looked_up = ".env." in site.name or _VARIABLE_LOOKUP.search(site.before[-30:])
    is_variable = is_looked_up and site.name.rpartition(".")[2].isupper()
    if shapes.is_trivial(value.text):
        return  # Everybody's default tells nothing.
    if value.quoted and (is_variable or not _NUMBERED_WORD.fullmatch(value.text)):
        yield Candidate(site, value, Position.LITERAL if is_variable else Position.DOUBTFUL)


def _next_word(site: Site) -> Value | None:
    """Return the word after the name, unless it is an option or an attribute."""
    if not (gap := _GAP.match(site.text, site.end)):
        return None
    value = values.read(site.text, gap.end(), _END_OF_COMMAND)
    if not value or _OPTION_OR_ATTRIBUTE.match(value.text):
        return None
    return value


def _directive(site: Site) -> Iterator[Candidate]:
    """Yield the next word where a directive needs no operator, as in a Dockerfile, `.netrc` or SQL."""
    name_start = site.end - len(site.name)
    lead = site.text[max(0, name_start - 120) : name_start]
    follows_directive = _DIRECTIVE_WORD.search(lead.lower()) and _DIRECTIVE.search(lead)
    if not follows_directive and site.name not in ("requirepass", "masterauth"):
        return
    if not (value := _next_word(site)):
        return
    is_sql = _SQL_CLAUSE.search(lead) and not _NETRC_LOGIN.search(lead)
    is_sentence = lead.endswith(b"set ") and b"// " in lead and site.name.isalpha()
    needs_single_quotes = is_sql or is_sentence
    if not needs_single_quotes or site.text[value.start - 1 : value.start] == b"'":
        yield Candidate(site, value, Position.LITERAL)


def _option(site: Site) -> Iterator[Candidate]:
    """Yield the argument of a command-line option."""
    if not site.name.startswith("-"):
        return
    value = _next_word(site)
    if not value or value.text.isupper():
        return
    # In "the --password option asks", the next word is prose.
    is_word = not value.quoted and value.text.isalpha() and len(value.text) < 16
    is_prose = value.text in shapes.STOP_WORDS or _TALK_OF_AN_OPTION.fullmatch(value.text)
    ends_argument = _END_OF_ARGUMENT.match(site.text[value.end : value.end + 40])
    if not is_word or (ends_argument and not is_prose):
        yield Candidate(site, value, Position.LITERAL)


def _adjacent(site: Site) -> Iterator[Candidate]:
    """Yield the next word as doubtful, since nothing but its place links it to the name."""
    is_verb = site.name.lower() == "pass" and not _USER_AND_NAME.search(site.before)
    if is_verb:
        return
    if not (value := _next_word(site)):
        return
    if site.after(2) == b"` " and not value.quoted and value.text.islower():
        return  # A comment speaks of the name.
    if site.sensitivity > Sensitivity.RANDOM or site.name.isupper() or not shapes.is_hex(value.text):
        yield Candidate(site, value, Position.DOUBTFUL)


class Form(NamedTuple):
    """One way in which a value stands under a name, with an example that it `finds` and one that it `spares`.

    It is tried only where the name is followed by one of the characters in `after`, if it lists any.
    """

    name: str
    after: bytes
    read: Callable[[Site], Iterator[Candidate]]
    finds: str
    spares: str


# The first that finds a secret counts.
FORMS = (
    Form(
        "a name and its value",
        b"\"', \t\r\n\\<",
        _paired,
        "- name: DB_PASSWORD\n  value: @@",
        "- name: DB_PASSWORD\n  value: $PW",
    ),
    Form(
        "a block's value",
        b"\"' :={",
        _nested,
        'variable "db_password" {\n default = "@@"\n}',
        'password { type = "a1b2" }',
    ),
    Form("an element", b" >", _element, "<password>@@</password>", "<password>${db.password}</password>"),
    Form(
        "a value and its name",
        b"",
        _value_first,
        "- value: @@\n  name: DB_PASSWORD",
        "- value: $PW\n  name: DB_PASSWORD",
    ),
    Form(
        "a comparison's first side",
        b"",
        _compared_first,
        'if ("@@" == password)',
        'if ("unchanged" == password)',
    ),
    Form("the lines below", b' =:"', _lines_below, "password = <<EOT\n@@\nEOT", "secrets:\n  - database_url"),
    Form(
        "quoted with its name",
        b"=",
        _quoted_with_its_name,
        'Environment="DB_PASSWORD=a @K"',
        'echo "PASSWORD= is unset"',
    ),
    Form("a word diff", b"=\"': ", _word_diff, "DB_PASSWORD=[-@@-]{+$PW+}", "DB_PASSWORD=[-$OLD-]{+$NEW+}"),
    Form(
        "a connection string", b"=", _connection_string, "Uid=sa;Pwd=@@ and more;", "Uid=sa;Pwd={password};"
    ),
    Form("the rest of a line", b"=: ", _rest_of_line, "DB_PASSWORD=[)<@K", "password=b64decode(data[0])"),
    Form("a phrase", b"=: ", _phrase, "passphrase: plum tree river stone", "passphrase: must not be empty"),
    Form("an assignment", b"", _assigned, 'connect(password="@@")', 'url = "?password=" + word + "&a"'),
    Form("a setter", b"(", _setter, 'source.setPassword("@@")', 'form.checkPassword("strength")'),
    Form(
        "a default",
        b"\"']) ,|?",
        _fallback,
        'os.getenv("DB_PASSWORD", "@@")',
        'fields = ("password", "email")',
    ),
    Form(
        "a directive",
        b"\"'` \t",
        _directive,
        "CREATE ROLE app PASSWORD '@@'",
        "a user whose password expires",
    ),
    Form("an option", b"\"'` \t", _option, "login --password @@", "the --password option asks"),
    Form("the next word", b"\"'` \t", _adjacent, "| password | @@ |", "| password | strength |"),
)


@cache
def _forms_starting_with(character: bytes) -> list[Form]:
    return [form for form in FORMS if not form.after or character in form.after]


def secrets_at(site: Site) -> tuple[Form, list[Value]] | None:
    """Return the first form that finds secrets under a name, and those secrets."""
    if not site.sensitivity:
        return None
    for form in _forms_starting_with(site.after(1)):
        found = [candidate.value for candidate in form.read(site) if rulings.decide(candidate).is_secret]
        if found:
            return form, found
    return None


def _continuations(site: Site, value: Value) -> Iterator[Value]:
    """Yield the secrets that follow a value: its further parts, the rest of its list, or its new value."""
    text = site.text
    for _ in range(64):
        link = _CONTINUATION.match(text, value.end)
        if not link or link.end() <= value.end + 1:
            return
        if not (following := values.read(text, link.end())):
            return
        if not following.quoted and not _LINK_TO_BARE_VALUE.search(link[0]):
            return
        is_next_member = text[following.end + 1 : following.end + 3].lstrip().startswith((b":", b"="))
        is_next_argument = b"," in link[0] and not site.name.lower().endswith("s")
        if is_next_member or is_next_argument or not values.is_unmistakable(following.text, site.sensitivity):
            return
        yield following
        value = following


def _hits_at(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield every secret under the name that ends with this span."""
    site = Site(text, start, end)
    if not (found := secrets_at(site)):
        return
    _, secrets = found
    for value in (*secrets, *_continuations(site, secrets[-1])):
        yield Hit(value.start, value.end, names.kind(site.name))


RULES = [
    Rule(names.TRIGGER, _hits_at, is_common=True),
    Rule(r"[?&]code=", lambda text, start, end: _hits_at(text, start + 1, end - 1)),
]
