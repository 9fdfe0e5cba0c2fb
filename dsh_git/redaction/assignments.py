"""Values under a secret-like name: env, shell, YAML, JSON, INI, XML, source code and query strings."""

import re
from collections.abc import Iterator

from dsh_git.redaction import names, shapes, values
from dsh_git.redaction.hits import Hit, Rule, decode, line_before
from dsh_git.redaction.names import Sensitivity
from dsh_git.redaction.values import Value

_NAME_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_OPERATOR = re.compile(
    rb"""(?P<close>(?:\[\d{0,4}\]|["'`\]*]{0,3}))
    (?: :[ ]?[&A-Za-z][\w.\[\]|'&<> ]{0,40}?[ ](?==[ ]) | [ ](?:string|String|str)[ ](?==) )?   # a type
    (?P<operator>[ \t]{0,40}(?:===?|!==?|:=|=>|<-|\?=|:-(?=\S)|=|:|\xef\xbc[\x9a\x9d])\**[ \t]{0,40})""",
    re.VERBOSE,
)
# Space that may run on to the next line, past its line number or diff mark.
_BLANK = rb"[ \t]{0,80}(?:\\?\r?\n[ ]{0,8}(?:\d{1,7}[:\t]|[-+](?=[ \t]))?[ \t]{0,80})?"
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
_ELEMENT = re.compile(
    rb"(?: [^<>\n]{0,200})?>\s{0,40}(?:<!\[CDATA\[([^\n]{1,4096}?)\]\]>|([^<\n]{1,4096}?)\s{0,40}</)"
)
_LINE_START = re.compile(rb"(?:\S{0,120}?\d{1,7}[:\t]|[-+#>]|//)?[ \t]*(?:- )?")
_LINE_END = re.compile(rb"[ \t]{0,40}(?:#[^\n]{0,200})?(?:\r?\n|\Z|\\n)")
_PASSPHRASE = re.compile(rb"[A-Za-z0-9]{2,20}(?: [A-Za-z0-9]{2,20}){2,7}!?(?=[ \t]*(?:\r?\n|\Z))")
_SECTION = re.compile(rb"(?m)^(?:\d+[:\t] ?)?\[[\w .:\"-]+\]\r?$")
_CODE_IN_A_VALUE = re.compile(r"[(\[{<]|^(self|this|process|os|env|config|settings|args|secrets|vars?)\.")
_SPACED = re.compile(rb"""["'`]?[ \t]{1,40}(?:\|[ \t]{1,40})?""")


class _Name:
    """The name that ends at `end`, and the line that leads up to it."""

    def __init__(self, text: bytes, start: int, end: int) -> None:
        line = line_before(text, start)
        self.before = line.rstrip(_NAME_BYTES)
        spelled = line[len(self.before) :] + text[start:end]
        if self.before.endswith(b"\\") and spelled[:1] in b"nrt":
            self.before, spelled = b"", spelled[1:]
        self.text = decode(spelled)
        self.sensitivity = names.sensitivity(self.text)
        self.in_query = self.before.endswith((b"?", b"&", b"&amp;"))
        if self.in_query and self.text.lower().rpartition("-")[2] in ("sig", "sign", "signature", "key"):
            self.sensitivity = Sensitivity.TOKEN
        if self.in_query and self.text == "appid" and re.match(rb"=[0-9a-f]{32}\b", text[end : end + 40]):
            self.sensitivity = Sensitivity.TOKEN
        # "Secret Key: ...", as consoles and people write it.
        if self.sensitivity and (previous := re.search(rb"([A-Za-z]+) $", self.before[-20:])):
            spaced = names.sensitivity(f"{decode(previous[1])}_{self.text}")
            if self.sensitivity is Sensitivity.RANDOM or previous[1].lower() in (b"public", b"next"):
                self.sensitivity = min(spaced, Sensitivity.TOKEN)

    def hit(self, value: Value) -> Hit:
        return Hit(value.start, value.end, names.kind(self.text))


def _read(text: bytes, start: int, end: int) -> Iterator[Hit]:
    name = _Name(text, start, end)
    is_verdict = name.text.lower() == "pass" and name.text != "pass" and text[end : end + 1] == b":"
    # An image's tag, a Maven coordinate, an ARN, or a line of grep's output.
    is_path = name.before.endswith((b"/", b":")) and re.match(
        rb":(v?\d[\d.]*\b|[\w/-]+-\w{6}\b)", text[end : end + 80]
    )
    if not name.sensitivity or is_verdict or is_path:
        return
    for form in (_paired, _element, _assigned, _argument, _spaced):
        if (value := form(text, end, name)) and not _is_identifier_of_something(value, name):
            yield from map(name.hit, (value, *_continuations(text, value, name)))
            return


def _continuations(text: bytes, value: Value, name: _Name) -> Iterator[Value]:
    for _ in range(64):
        link = _CONTINUATION.match(text, value.end)
        following = values.read(text, link.end()) if link and link.end() > value.end + 1 else None
        if not link or not following or not (following.quoted or re.search(rb"\\\r?\n|value: ", link[0])):
            return
        is_next_member = text[following.end + 1 : following.end + 3].lstrip().startswith((b":", b"="))
        is_next_argument = b"," in link[0] and not name.text.lower().endswith("s")
        if is_next_member or is_next_argument or not values.is_unmistakable(following.text, name.sensitivity):
            return
        yield (value := following)


def _is_identifier_of_something(value: Value, name: _Name) -> bool:
    """A plain `key` that holds a hash or a UUID is a cache or record key, unless it is a setting."""
    if (
        name.sensitivity is not Sensitivity.RANDOM
        or name.text.isupper()
        or not name.text.lower().endswith("key")
    ):
        return False
    is_qualified = len(names.words(name.text)) > 1
    is_slug = re.search(r"[a-z]{3}[-_:/.]", value.text) and value.text.islower()
    return bool(is_slug) or (shapes.is_hex(value.text) and not is_qualified)


def _paired(text: bytes, end: int, name: _Name) -> Value | None:
    """`name: DB_PASSWORD` followed by `value: ...`, in YAML, JSON or XML."""
    if (link := _PAIRED_VALUE.match(text, end)) and (value := values.read(text, link.end(), rb"</")):
        is_literal = value.quoted or not values.is_expression(value.text)
        return value if is_literal and values.is_secret(value.text, name.sensitivity) else None
    return None


def _element(text: bytes, end: int, name: _Name) -> Value | None:
    if re.search(rb"<(\w+:)?$", name.before[-20:]) and (element := _ELEMENT.match(text, end)):
        group = element.lastindex or 0
        value = Value(*element.span(group), decode(element[group]), quoted=True)
        return value if values.is_secret(value.text, name.sensitivity) else None
    return None


def _assigned(text: bytes, end: int, name: _Name) -> Value | None:
    if not (link := _OPERATOR.match(text, end)):
        return None
    operator = link["operator"]
    lead_in = _LEAD_IN.match(text, link.end())
    position = lead_in.end() if lead_in else link.end()
    if not (value := _after_scheme(text, values.read(text, position, _stop(name, operator)))):
        return None
    if b"==" in operator or b"!=" in operator:
        return value if value.quoted and values.is_unmistakable(value.text, name.sensitivity) else None
    if value.quoted:
        # In "password=" + value + "&", the quote after the operator closes a string.
        closes_string = not link["close"] and name.before.count(text[value.start - 1 : value.start]) % 2
        is_choice = name.before.endswith((b'? "', b"? '", b"? ", b"case ", b'case "', b"case '"))
        if closes_string or is_choice or b"\n" in text[link.end() : position]:
            return value if values.is_unmistakable(value.text, name.sensitivity) else None
        return value if values.is_secret(value.text, name.sensitivity) else None
    return _bare(text, value, name, operator)


def _stop(name: _Name, operator: bytes) -> bytes:
    if name.in_query:
        return rb"[&#;<]"
    if operator.strip() == b":-" or name.before.endswith(b"${"):
        return rb"\}"
    if name.before.endswith((b";", b"; ")):
        return rb";"
    return rb"[;&,][A-Za-z][\w.-]{2,30}=|;[A-Z][a-z]+$|</|&&|\|\|"


def _after_scheme(text: bytes, value: Value | None) -> Value | None:
    if value and (scheme := _SCHEME.match(text, value.start)):
        rest = values.read(text, scheme.end())
        return rest if rest and values.is_secret(rest.text, Sensitivity.TOKEN) else None
    return value


def _bare(text: bytes, value: Value, name: _Name, operator: bytes) -> Value | None:
    """An unquoted value is a secret in a settings file and a variable in code. Tell the two apart."""
    starts_line = bool(_LINE_START.fullmatch(name.before.removesuffix(b"export ")))
    is_env_line = (
        starts_line and operator == b"=" and name.text.isupper() and _LINE_END.match(text, value.end)
    )
    is_whole_setting = starts_line and operator in (b"=", b": ") and _LINE_END.match(text, value.end)
    only_looks_like_code = (is_env_line and not _CODE_IN_A_VALUE.search(value.text)) or (
        is_whole_setting and re.fullmatch(r"[^.<]*\d{3}[^.<]*", value.text)
    )
    if "(" in value.text and text[value.end : value.end + 1] in (b'"', b"'"):
        return None  # A call with a string argument.
    if (values.is_expression(value.text) and not only_looks_like_code) or text[
        value.end : value.end + 1
    ] == b"(":
        return None
    if (
        starts_line
        and name.sensitivity >= Sensitivity.SECRET
        and (words := _PASSPHRASE.match(text, value.start))
    ):
        phrase = Value(*words.span(), decode(words[0]), quoted=False)
        is_prose = shapes.STOP_WORDS.intersection(phrase.text.lower().split())
        if (
            not is_prose
            and phrase.text.replace(" ", "").isalpha()
            and values.is_secret(phrase.text, name.sensitivity)
        ):
            return phrase
    if not values.is_secret(value.text, name.sensitivity):
        return None
    if (
        len(value.text) >= 12
        and values.is_machine_made(value.text)
        and not values.names_an_algorithm(value.text)
    ):
        return value
    in_code = text[value.end : value.end + 1] in (b",", b")", b";", b"}") and not name.before.endswith(b";")
    is_identifier = re.fullmatch(r"[*&@$]?[A-Za-z_]\w*[?!]?", value.text)
    if not is_identifier or (
        re.search(r"\d\d|[A-Za-z]\d[A-Za-z]", value.text) and not _names_code(value.text)
    ):
        is_number = re.fullmatch(r"[-+]?(0x\w+|[\d._]+)", value.text)
        is_sum = re.fullmatch(r"[a-z_]+\d?([-+*/%|,:=][a-z_]*\d?){1,2}", value.text) and (
            in_code or b" =" in operator
        )
        return (
            None if is_sum or (is_number and (in_code or name.sensitivity < Sensitivity.PASSWORD)) else value
        )
    if in_code and operator.strip() != b":-" and not re.search(rb"[\w ]=[^;=]*; ?$", name.before):
        return None
    return value if _is_setting(text, value, name, operator, starts_line=starts_line) else None


def _names_code(identifier: str) -> bool:
    has_secret_word = not identifier.islower() and {"auth", "key", "token"}.intersection(
        names.words(identifier)
    )
    return bool(has_secret_word) or values.names_an_algorithm(identifier)


def _is_setting(text: bytes, value: Value, name: _Name, operator: bytes, *, starts_line: bool) -> bool:
    """Whether `name: word` is a line of configuration."""
    parts = names.words(value.text)
    if value.text.isalpha() and "".join(parts) == "".join(names.words(name.text)[-len(parts) :]):
        return False
    has_digit = shapes.is_mixed(value.text) and not _names_code(value.text)
    if operator in (b"=", b":-"):
        is_shell = name.text.isupper() or name.text.startswith("-") or name.in_query or has_digit
        return is_shell or name.before.endswith(b";") or (starts_line and not name.before.endswith(b"  "))
    if b"=" in operator:
        in_section = _SECTION.search(text, max(0, value.start - 1000), value.start)
        is_property = "." in name.text and not name.before and not name.text.startswith(("self.", "this."))
        is_top_level = has_digit and not name.before and not names.SECRET_WORDS.intersection(parts)
        if not (in_section or is_property or is_top_level) or "_" in value.text:
            return False
    elif re.fullmatch(r"_?([A-Z][a-z]*)+\??|_?[a-z]+([A-Z][a-z]+)+|[a-z_]+_[a-z_]+", value.text):
        # A type or a variable, unless the name is spelled like an environment variable.
        return name.text.isupper() and starts_line and not names.SECRET_WORDS.intersection(parts)
    elif has_digit:
        return True
    return starts_line and bool(_LINE_END.match(text, value.end))


def _argument(text: bytes, end: int, name: _Name) -> Value | None:
    """`setPassword("...")`, `define("DB_PASSWORD", "...")`, and a look-up's default."""
    is_setter = text[end : end + 1] == b"(" and re.search(r"(^|\.)(set|with|Set|With)|\.[a-z]+$", name.text)
    link = _FALLBACK.match(text, end)
    value = values.read(text, link.end() if link else end + 1) if link or is_setter else None
    if not value or not value.quoted:
        return None
    is_looked_up = ".env." in name.text or re.search(
        rb"""(?i)(env\w*[.(\[]|environ\S*|env\.fetch\(|define\()["']?$""", name.before[-30:]
    )
    is_certain = is_looked_up and name.text.rpartition(".")[2].isupper()
    if is_certain or (
        is_setter and name.sensitivity is Sensitivity.PASSWORD and re.search("[sS]et", name.text)
    ):
        return value if values.is_secret(value.text, name.sensitivity) else None
    return value if values.is_unmistakable(value.text, name.sensitivity) else None


def _spaced(text: bytes, end: int, name: _Name) -> Value | None:
    """`--password VALUE`, `ENV API_KEY VALUE`, `.netrc`, a table row."""
    if not (gap := _SPACED.match(text, end)) or not (value := values.read(text, gap.end(), rb";$|&&|\|")):
        return None
    if value.text.startswith("-") or re.match(r"(id|src|type)=", value.text):
        return None
    is_flag = name.text.startswith("-") and not value.text.isupper()
    is_directive = name.text in ("requirepass", "masterauth") or re.search(
        rb"(\bENV|#define|\bsetx?|\bsetenv|\blogin \S+|\bWITH|\bENCRYPTED) +$", name.before[-60:]
    )
    if is_directive or (is_flag and value.text not in shapes.STOP_WORDS and _ends_argument(text, value)):
        is_literal = value.quoted or not values.is_expression(value.text)
        return value if is_literal and values.is_secret(value.text, name.sensitivity) else None
    if name.text.lower() == "pass" and not re.search(rb"(?i)\buser\w* \S+ (and )?$", name.before):
        return None  # A verb.
    if name.sensitivity is Sensitivity.RANDOM and shapes.is_hex(value.text) and not name.text.isupper():
        return None
    return value if values.is_unmistakable(value.text, name.sensitivity) else None


def _ends_argument(text: bytes, value: Value) -> bool:
    """In "the --password option asks", the next word is prose."""
    is_word = value.text.isalpha() and len(value.text) < 16
    if value.quoted or not is_word:
        return True
    is_prose = value.text.lower().removesuffix("s") in (
        "option",
        "flag",
        "argument",
        "parameter",
        "switch",
        "instead",
    )
    return not is_prose and bool(re.match(rb" +-|\s*(\n|\Z|[\"';|&])", text[value.end : value.end + 40]))


RULES = [Rule(rf"(?i)(?:{names.HINTS})[\w.-]{{0,60}}", _read)]
