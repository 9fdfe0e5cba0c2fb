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
_GAP = re.compile(rb"""["'`]?[ \t]{1,40}(?:\|[ \t]{1,40})?""")
_DIRECTIVE_WORD = re.compile(rb"env|define|set|login|role|user|with|encrypted")
_DIRECTIVE = re.compile(
    rb"(?:\bENV|#define|\bsetx?|\bsetenv|\bmachine \S+\s+login \S+\s*|(?i:\b(?:role|user) \S+( \w+){0,5})) +$"
    rb"|\bWITH $|\bENCRYPTED $|\bdefault\s+login \S+\s+$"
)


def _span(match: re.Match[bytes], *, quoted: bool) -> Value:
    group = match.lastindex or 0
    return Value(*match.span(group), decode(match[group]), quoted)


def _paired(site: Site) -> Iterator[Candidate]:
    if (link := _PAIRED_VALUE.match(site.text, site.end)) and (
        value := values.read(site.text, link.end(), rb"</")
    ):
        yield Candidate(site, value, Position.LITERAL)


def _nested(site: Site) -> Iterator[Candidate]:
    if (link := _NESTED_VALUE.match(site.text, site.end)) and (value := values.read(site.text, link.end())):
        yield Candidate(site, value, Position.LITERAL)


def _element(site: Site) -> Iterator[Candidate]:
    if re.search(rb"<(\w+:)?$", site.before[-20:]) and (element := _ELEMENT.match(site.text, site.end)):
        yield Candidate(site, _span(element, quoted=True), Position.LITERAL)


def _value_first(site: Site) -> Iterator[Candidate]:
    if b"name:" not in site.before:
        return
    start = site.end - len(site.name)
    if link := _VALUE_BEFORE_NAME.search(site.text, max(0, start - 400), start):
        if value := values.read(site.text, link.start(1)):
            yield Candidate(site, value, Position.LITERAL)


def _compared_first(site: Site) -> Iterator[Candidate]:
    if compared := _COMPARED_FIRST.search(site.before):
        start = site.end - len(site.name) - len(site.before)
        value = Value(start + compared.start(2), start + compared.end(2), decode(compared[2]), quoted=True)
        yield Candidate(site, value, Position.DOUBTFUL)


def _lines_below(site: Site) -> Iterator[Candidate]:
    """A here-document, a list's items, or a field of a multipart form."""
    if opening := _BLOCK_START.match(site.text, site.end):
        position, is_list = opening.end(), opening.lastgroup == "list"
        while line := (_LIST_ITEM if is_list else _BLOCK_LINE).match(site.text, position):
            if line[1] == opening["mark"] or (opening.lastgroup == "form" and position > opening.end()):
                return
            yield Candidate(
                site, _span(line, quoted=True), Position.DOUBTFUL if is_list else Position.LITERAL
            )
            position = line.end()


def _quoted_with_its_name(site: Site) -> Iterator[Candidate]:
    if (
        site.before.endswith(b'"')
        and site.name.isupper()
        and (rest := _TO_CLOSING_QUOTE.match(site.text, site.end))
    ):
        if shapes.is_generated(decode(rest[1]).rpartition(" ")[2]):
            yield Candidate(site, _span(rest, quoted=True), Position.LITERAL)


def _word_diff(site: Site) -> Iterator[Candidate]:
    diff = _WORD_DIFF.match(site.text, site.end)
    for group in (group for group in (1, 2) if diff and diff[group]):
        assert diff is not None
        yield Candidate(
            site, Value(*diff.span(group), decode(diff[group]).strip("\"'"), False), Position.LITERAL
        )


def _connection_string(site: Site) -> Iterator[Candidate]:
    if re.search(rb"\w=[^;=]*; ?$", site.before) and (
        found := _IN_CONNECTION_STRING.match(site.text, site.end)
    ):
        if not site.is_among_statements or b" " not in found[0]:
            yield Candidate(site, _span(found, quoted=found.lastindex == 1), Position.LITERAL)


def _rest_of_line(site: Site) -> Iterator[Candidate]:
    """A generated value holds any punctuation, so nothing but the line's end can be taken for its end."""
    if site.starts_line and not site.follows_escape and (rest := _REST_OF_LINE.match(site.text, site.end)):
        whole = _span(rest, quoted=False)
        first, *others = whole.text.split()
        is_command = others and (re.match(r"-|[a-z_]{2,}(=|$)", others[0]) or values.is_wordy_code(first))
        if (
            is_command
            or (shapes.is_stand_in(first) and len(first) > 3)
            or not shapes.is_generated(" ".join(others))
        ):
            whole = Value(whole.start, whole.start + len(first), first, quoted=False)
        if re.match(r"/\*.*\*/", first):
            return
        is_parameter = not site.name.isupper() and not re.search(r"[!#$^*()@'{}\[\]|~\\]", first)
        has_next = is_parameter and re.search(r"[;&,][A-Za-z][a-zA-Z_.-]{2,30}=|</\w", whole.text)
        if (
            (shapes.is_generated(whole.text) or (not others and values.is_broken_code(whole.text)))
            and not values.starts_quoted(site.text, whole.start)
            and not has_next
        ):
            yield Candidate(site, whole, Position.WHOLE_LINE)


def _phrase(site: Site) -> Iterator[Candidate]:
    if site.starts_line and (rest := _REST_OF_LINE.match(site.text, site.end)):
        if re.fullmatch(rb"[A-Za-z]{2,20}(?: [A-Za-z]{1,20}){2,23}(?: ?\d{1,4})?!?", rest[1]):
            yield Candidate(site, _span(rest, quoted=False), Position.LITERAL)


def _assigned(site: Site) -> Iterator[Candidate]:
    if not (link := _OPERATOR.match(site.text, site.end)):
        return
    text, operator = site.text, link["operator"]
    if site.before.endswith(b"${") and site.after(2) in (b":+", b":?"):
        return  # What a shell says if the variable is set, or is not.
    if b"=>" in operator and not link["close"] and re.fullmatch(r"([A-Z][a-z]+){2,}", site.name):
        return  # An arm of a match on an enumeration.
    lead_in = _LEAD_IN.match(text, link.end())
    position = lead_in.end() if lead_in else link.end()
    if not (value := values.read(text, position, _stop(site, operator))):
        return
    if scheme := _SCHEME.match(text, value.start):
        rest = None if text[scheme.end() : scheme.end() + 1] in b"\"'" else values.read(text, scheme.end())
        if rest and values.is_secret(rest.text, Sensitivity.TOKEN):
            yield Candidate(site, rest._replace(quoted=False), Position.LITERAL, operator)
    elif re.search(rb"==|!=|-c?(eq|ne)", operator):
        yield from [Candidate(site, value, Position.DOUBTFUL, operator)] if value.quoted else ()
    elif value.quoted:
        # In "password=" + value + "&", the quote after the operator closes a string.
        closes_string = not link["close"] and site.before.count(text[value.start - 1 : value.start]) % 2
        is_concatenation = re.fullmatch(r"\s*[+,.)].*[+,.(]\s*", value.text) and not link["close"]
        is_choice = re.search(rb"""(\? ?|case )["']?$""", site.before[-7:]) and b":" in operator
        is_doubtful = closes_string or is_choice or b"\n" in text[link.end() : position]
        if not is_concatenation or (not closes_string and not site.is_among_statements):
            yield Candidate(site, value, Position.DOUBTFUL if is_doubtful else Position.LITERAL, operator)
    else:
        yield Candidate(site, value, Position.BARE, operator)


def _stop(site: Site, operator: bytes) -> bytes:
    if site.in_query:
        return rb"[&#;<]"
    if operator.strip() == b":-" or site.before.endswith(b"${"):
        return rb"\}"
    return rb";" if site.before.endswith((b";", b"; ")) else _NEXT_PARAMETER


def _setter(site: Site) -> Iterator[Candidate]:
    if site.after(1) == b"(" and re.search(r"(^|\.)(set|with|Set|With)|\.[a-z]+$", site.name):
        if (value := values.read(site.text, site.end + 1)) and value.quoted:
            sets_password = site.sensitivity is Sensitivity.PASSWORD and re.search("[sS]et", site.name)
            yield Candidate(site, value, Position.LITERAL if sets_password else Position.DOUBTFUL)


def _fallback(site: Site) -> Iterator[Candidate]:
    if (link := _FALLBACK.match(site.text, site.end)) and (value := values.read(site.text, link.end())):
        lookup = rb"""(?i)(env\w*[.(\[]|environ\S*|env\.fetch\(|define ?\() ?["']?$"""
        is_looked_up = ".env." in site.name or re.search(lookup, site.before[-30:])
        is_variable = is_looked_up and site.name.rpartition(".")[2].isupper()
        if shapes.is_trivial(value.text):
            return  # Everybody's default tells nothing.
        if value.quoted and (is_variable or not re.fullmatch(r"[a-z]+\d", value.text)):
            yield Candidate(site, value, Position.LITERAL if is_variable else Position.DOUBTFUL)


def _next_word(site: Site) -> Value | None:
    gap = _GAP.match(site.text, site.end)
    value = values.read(site.text, gap.end(), rb";$|&&|\|") if gap else None
    return None if not value or re.match(r"-|(id|src|type)=", value.text) else value


def _directive(site: Site) -> Iterator[Candidate]:
    lead = site.text[max(0, site.end - len(site.name) - 120) : site.end - len(site.name)]
    is_led = _DIRECTIVE_WORD.search(lead.lower()) and _DIRECTIVE.search(lead)
    if (is_led or site.name in ("requirepass", "masterauth")) and (value := _next_word(site)):
        is_sql = re.search(rb"(?i)\b(role|user|with) [^\n]*$", lead) and not re.search(
            rb"\blogin \S+\s+$", lead
        )
        is_sentence = lead.endswith(b"set ") and b"// " in lead and site.name.isalpha()
        if (not is_sql and not is_sentence) or site.text[value.start - 1 : value.start] == b"'":
            yield Candidate(site, value, Position.LITERAL)


def _option(site: Site) -> Iterator[Candidate]:
    if not site.name.startswith("-") or not (value := _next_word(site)) or value.text.isupper():
        return
    # In "the --password option asks", the next word is prose.
    is_word = not value.quoted and value.text.isalpha() and len(value.text) < 16
    is_prose = value.text in shapes.STOP_WORDS or re.fullmatch(
        r"(?i)(option|flag|argument|parameter|switch|instead)s?", value.text
    )
    ends_argument = re.match(rb" +-|\s*(\n|\Z|[\"';|&])", site.text[value.end : value.end + 40])
    if not is_word or (ends_argument and not is_prose):
        yield Candidate(site, value, Position.LITERAL)


def _adjacent(site: Site) -> Iterator[Candidate]:
    is_verb = site.name.lower() == "pass" and not re.search(rb"(?i)\buser\w* \S+ (and )?$", site.before)
    if not is_verb and (value := _next_word(site)):
        if site.after(2) == b"` " and not value.quoted and value.text.islower():
            return  # A comment speaks of the name.
        if site.sensitivity > Sensitivity.RANDOM or site.name.isupper() or not shapes.is_hex(value.text):
            yield Candidate(site, value, Position.DOUBTFUL)


class Form(NamedTuple):
    """It is tried only where the name is followed by one of the characters in `after`, if it lists any."""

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
def _forms_before(character: bytes) -> list[Form]:
    return [form for form in FORMS if not form.after or character in form.after]


def secrets_at(site: Site) -> tuple[Form, list[Value]] | None:
    for form in _forms_before(site.after(1)) if site.sensitivity else ():
        if found := [candidate.value for candidate in form.read(site) if rulings.decide(candidate).is_secret]:
            return form, found
    return None


def _continuations(site: Site, value: Value) -> Iterator[Value]:
    text = site.text
    for _ in range(64):
        link = _CONTINUATION.match(text, value.end)
        following = values.read(text, link.end()) if link and link.end() > value.end + 1 else None
        if not link or not following or not (following.quoted or re.search(rb"\\\r?\n|value: ", link[0])):
            return
        is_next_member = text[following.end + 1 : following.end + 3].lstrip().startswith((b":", b"="))
        is_next_argument = b"," in link[0] and not site.name.lower().endswith("s")
        if is_next_member or is_next_argument or not values.is_unmistakable(following.text, site.sensitivity):
            return
        yield (value := following)


def _read(text: bytes, start: int, end: int) -> Iterator[Hit]:
    if found := secrets_at(site := Site(text, start, end)):
        for value in (*found[1], *_continuations(site, found[1][-1])):
            yield Hit(value.start, value.end, names.kind(site.name))


RULES = [
    Rule(names.TRIGGER, _read),
    Rule(r"[?&]code=", lambda text, start, end: _read(text, start + 1, end - 1)),
]
