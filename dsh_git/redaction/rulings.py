"""Whether a value under a secret-like name is a secret, or else code, a message or a reference.

The first ruling that applies decides. Each has an `example` that it decides, and a `contrast` that comes out
the other way. There @@ stands for a made-up password, and @K for a random key. A test runs them all.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from dsh_git.redaction import names, shapes, values
from dsh_git.redaction.names import Sensitivity
from dsh_git.redaction.sites import Site
from dsh_git.redaction.values import Value

_SECTION = re.compile(rb"(?m)^\[[\w .:\"-]+\]\r?$")
_CODE_IN_A_VALUE = re.compile(r"[(\[{<]|^(self|this|process|os|env|config|settings|args|secrets|vars?)\.")
_TYPE_OR_VARIABLE = re.compile(r"_?([A-Z][a-z]*)+\??|_?[a-z]+([A-Z][a-z]+)+|[a-z_]+_[a-z_]+")

_SLOT = re.compile(r"(?i)(session|storage|store|cookie|state|context|auth|token|client|account)_?key$")
_TYPE_WORD = re.compile(
    r"(?i)str|pass|secret|key|token|text|byte|char|type|field|value|hash|data|option|column|cred|input|buffer|any|\?"
)


class Position(Enum):
    """How much a value's position says for it."""

    LITERAL = auto()  # Only a literal can stand there.
    WHOLE_LINE = auto()  # It looks generated, and is all that follows the name on its line.
    BARE = auto()  # Unquoted: a secret in a settings file, and a variable in code.
    DOUBTFUL = auto()  # An ordinary word is far likelier there.


@dataclass(frozen=True)
class Candidate:
    """A value that may be a secret, with the name that it stands under and the operator between them."""

    site: Site
    value: Value
    place: Position
    operator: bytes = b""

    @property
    def next_byte(self) -> bytes:
        return self.site.text[self.value.end : self.value.end + 1]

    @property
    def is_whole_setting(self) -> bool:
        return self.site.starts_line and self.site.ends_line(self.value.end)

    @property
    def is_operand(self) -> bool:
        """Tell whether the value ends as an argument or a statement does."""
        return self.next_byte in (b",", b")", b";", b"}") and not self.site.before.endswith(b";")

    @property
    def has_digit(self) -> bool:
        """Tell whether the value mixes letters with digits or signs, and is no name from a program."""
        return shapes.is_mixed(self.value.text) and not _names_code(self.value.text)


def _names_code(identifier: str) -> bool:
    """Tell whether an identifier speaks of keys, tokens or an algorithm, as a program's names do."""
    has_secret_word = not identifier.islower() and {"auth", "key", "token"} & {*names.words(identifier)}
    return bool(has_secret_word) or values.names_an_algorithm(identifier)


def _is_verdict(found: Candidate) -> bool:
    """Tell whether "pass" is a test's verdict here, or counts the tests that passed."""
    site = found.site
    is_number = re.fullmatch(r"[\d/.%]+", found.value.text)
    is_count = is_number and re.search(rb"(?i)fail|skip|total|/", site.before + site.after(80))
    if site.name.lower() != "pass":
        return False
    return bool(is_count or (site.name != "pass" and site.after(1) == b":"))


def _is_coordinate(found: Candidate) -> bool:
    """Tell whether the name is part of an image's tag, a Maven coordinate, an ARN or a label.

    Such a label is "signIn:password:done".
    """
    site = found.site
    follows_segment = site.before.endswith((b"/", b":"))
    if follows_segment and re.match(rb":(v?\d[\d.]*\b|[\w/-]+-\w{6}\b)", site.after(80)):
        return True
    is_label = found.operator == b":" and re.fullmatch(r"[A-Za-z]+(:[A-Za-z]+)+", found.value.text)
    return bool(is_label)


def _is_record_key(found: Candidate) -> bool:
    """Tell whether a "key" only identifies a record, by a slug, a UUID or a hash."""
    name = found.site.name
    value = found.value.text
    if found.site.sensitivity is not Sensitivity.RANDOM or name.isupper() or not name.lower().endswith("key"):
        return False
    is_slug = re.search(r"[a-z]{3}[-_:/.]", value) and value.islower()
    is_assigned = found.value.quoted and b" =" in found.operator and len(value) in (32, 48, 64)
    is_uuid = re.fullmatch(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", value)
    if is_uuid and re.fullmatch("[A-Za-z]+Key", name):
        return True
    return bool(is_slug) or (shapes.is_hex(value) and len(names.words(name)) == 1 and not is_assigned)


def _repeats_name(found: Candidate) -> bool:
    """Tell whether the value only spells the words of its name again."""
    own = names.words(found.site.name)
    parts = names.words(found.value.text)
    is_echo = set(parts) <= set(own) or "".join(own).endswith("".join(parts))
    # A type is often named after its key. A person may well make up a password in that way.
    is_echo |= len(own) > 1 and parts[:-1] == own and found.site.sensitivity is not Sensitivity.PASSWORD
    is_plain = re.fullmatch(r"[A-Za-z_.:/-]+", found.value.text)
    is_run_together = len(parts) == 1 and is_echo and parts[0].endswith("password") and len(own) == 1
    return bool(is_plain) and is_echo and (is_run_together or not names.SECRET_WORDS.isdisjoint(parts))


def _is_message(found: Candidate) -> bool:
    return values.is_wording(found.value.text) and found.site.is_among_messages


def _is_environment_line(found: Candidate) -> bool:
    is_shell = found.operator == b"=" and found.site.name.isupper()
    return is_shell and found.is_whole_setting and not _CODE_IN_A_VALUE.search(found.value.text)


def _is_code(found: Candidate) -> bool:
    """Tell whether an unquoted value is an expression, or the start of a here-document."""
    value = found.value.text
    opens_here_document = re.fullmatch(r"<<[-~<]?[A-Z]+", value)
    if opens_here_document:
        return True
    if found.place is Position.WHOLE_LINE:
        if values.is_broken_code(value):
            return False
        ends_as_code_may = (
            re.search(r"[\])}>(\[{,;?]$", value)
            or found.next_byte == b" "
            or not re.search(r"[(\[{<]", value)
        )
        if ends_as_code_may and values.is_wordy_code(value):
            return True
        is_hex_number = re.fullmatch(r"0x[\dA-Fa-f]{1,16}[;,]?", value)
        return bool(is_hex_number)
    is_dotted_words = re.fullmatch(r"[a-z]{3,}(\.[a-z]{3,}){3,}", value)
    is_phrase = is_dotted_words and names.SECRET_WORDS.isdisjoint(value.split("."))
    if is_phrase and found.is_whole_setting and b" =" not in found.operator:
        return bool(_CODE_IN_A_VALUE.search(value))
    is_plain_setting = found.is_whole_setting and found.operator in (b"=", b": ")
    if is_plain_setting and re.fullmatch(r"[^.<]*\d{3}[^.<]*", value):
        return values.is_wordy_code(value)
    is_cut_short = found.next_byte == b"(" or ("(" in value and found.next_byte in (b'"', b"'"))
    return is_cut_short or values.is_expression(value)


def _is_in_statement(found: Candidate) -> bool:
    """Tell whether an unquoted value is an operand in a line of a program.

    There a literal has quotes, unless it is part of a longer string.
    """
    is_plain = re.fullmatch(r"[\w+/=%!@#$*-]+", found.value.text) and found.has_digit
    return found.site.is_among_statements and not (is_plain and len(found.value.text) > 5)


def _is_machine_made(found: Candidate) -> bool:
    value = found.value.text
    return len(value) >= 12 and values.is_machine_made(value) and not values.names_an_algorithm(value)


def _is_number(found: Candidate) -> bool:
    """Tell whether the value is a number that is no password, or a sum in a program."""
    value = found.value.text
    site = found.site
    is_in_code = found.is_operand or (b" =" in found.operator and not site.name.islower())
    if re.fullmatch(r"[-+]?(0x\w+|[\d._]+)", value):
        return is_in_code or site.sensitivity < Sensitivity.PASSWORD
    is_sum = re.fullmatch(r"[a-z_]+\d?([-+*/%|,:=][a-z_]*\d?){1,2}", value)
    return bool(is_sum) and (found.is_operand or b" =" in found.operator)


def _is_no_identifier(found: Candidate) -> bool:
    value = found.value.text
    has_inner_digits = re.search(r"\d\d|[A-Za-z]\d[A-Za-z]", value) and not _names_code(value)
    return bool(has_inner_digits) or not re.fullmatch(r"[*&@$]?[A-Za-z_]\w*[?!]?", value)


def _is_shell_word(found: Candidate) -> bool:
    site = found.site
    is_shell = site.name.isupper() or site.name.startswith("-") or site.in_query or found.has_digit
    is_setting = site.before.endswith(b";") or (site.starts_line and not site.before.endswith(b"  "))
    return found.operator in (b"=", b":-") and (is_shell or is_setting)


def _is_ini_setting(found: Candidate) -> bool:
    """Tell whether `name = word` is a line of a settings file, and not of a program."""
    site = found.site
    value = found.value
    if b"=" not in found.operator or found.operator == b"=":
        return False
    if "_" in value.text or not found.is_whole_setting:
        return False
    is_property = "." in site.name and not site.before and not site.name.startswith(("self.", "this."))
    is_top_level = (
        found.has_digit and not site.before and names.SECRET_WORDS.isdisjoint(names.words(value.text))
    )
    if is_property or is_top_level:
        return True
    is_in_section = _SECTION.search(site.text, max(0, value.start - 1000), value.start)
    return bool(is_in_section)


def _is_yaml_setting(found: Candidate) -> bool:
    """Tell whether `name: word` sets a value, and does not give a type or a variable."""
    site = found.site
    value = found.value.text
    if b"=" in found.operator:
        return False
    is_odd = value[0].isupper() or re.search(r"(?i)[^aeiouy_]{6}", value)
    is_odd_type = site.sensitivity is Sensitivity.PASSWORD and is_odd and not _TYPE_WORD.search(value)
    if _TYPE_OR_VARIABLE.fullmatch(value) and not is_odd_type:
        return site.name.isupper() and site.starts_line and names.SECRET_WORDS.isdisjoint(names.words(value))
    return found.has_digit or found.is_whole_setting


class Ruling(NamedTuple):
    """A named test of a candidate, and the verdict where it applies."""

    name: str
    is_secret: bool
    applies: Callable[[Candidate], bool]
    example: str
    contrast: str


RULINGS = (
    Ruling(
        "not a secret's shape",
        False,
        lambda found: not values.is_secret(found.value.text, found.site.sensitivity),
        'password: "{{ .Values.password }}"',
        'password: "{{@K"',
    ),
    Ruling("a test's verdict", False, _is_verdict, "pass=1200 fail=0", "user=ann pass=@@"),
    Ruling("a coordinate", False, _is_coordinate, "image: a/sealed-secrets:v2-alpine", "ann:password:@@"),
    Ruling("a record's key", False, _is_record_key, 'key: "user-7f3a9b2c4d5e6f708192"', 'key: "@K"'),
    Ruling(
        "where a program keeps something",
        False,
        lambda found: bool(
            _SLOT.search(found.site.name) and re.fullmatch(r"_*[a-z]+([_.:-]+[a-z]+)+", found.value.text)
        ),
        'LOGIN_SESSION_KEY = "account_login"',
        'LOGIN_SECRET_KEY = "account_login"',
    ),
    Ruling(
        "its own name again",
        False,
        _repeats_name,
        'DEVICE_PASSWORD = "DevicePassword"',
        'PASSWORD = "Device"',
    ),
    Ruling(
        "a message among messages",
        False,
        _is_message,
        "a: Uusi tili\nb: Kirjaudu ulos\nc: Oma sivu\nd: Uusi viesti\ne: Oma tili\nf: Poista"
        " tili\npassword: 'Tunnussana'",
        "user: ann\npassword: 'Tunnussana'",
    ),
    Ruling(
        "a word in a doubtful place",
        False,
        lambda found: (
            found.place is Position.DOUBTFUL
            and not values.is_unmistakable(found.value.text, found.site.sensitivity)
        ),
        'if password == "unchanged":',
        'if password == "@@":',
    ),
    Ruling(
        "quoted", True, lambda found: found.value.quoted, 'password = "swordfish"', "password = swordfish"
    ),
    Ruling(
        "a line of an env file",
        True,
        _is_environment_line,
        "DB_PASSWORD=plum.tree",
        "db_password = plum.tree",
    ),
    Ruling(
        "a name with a standard's number in it",
        False,
        lambda found: values.is_technical_name(found.value.text),
        "privateKey: ed25519Seed,",
        "privateKey: plum25519Seed77,",
    ),
    Ruling("code", False, _is_code, "secret: Option<&'a Inner>,", "secret: @K<&"),
    Ruling(
        "where no variable stands",
        True,
        lambda found: found.place is not Position.BARE,
        "ENV DB_PASSWORD swordfish",
        "ENV DB_PASSWORD $ARG",
    ),
    Ruling(
        "an operand in a statement",
        False,
        _is_in_statement,
        "return{month:!0,password:n+1e3,range:!0}",
        'return f("?password=@K",!0)',
    ),
    Ruling("machine-made", True, _is_machine_made, "f(password=@K)", "f(password=passwordFromTheForm)"),
    Ruling("a number or a sum", False, _is_number, "CHECK_PASSWORD = 1819", "PASSWORD=1819"),
    Ruling("no identifier", True, _is_no_identifier, "f(password=plum77)", "f(password=second)"),
    Ruling(
        "a variable",
        False,
        lambda found: found.is_operand and found.operator.strip() != b":-",
        "connect(password=given)",
        "psql ${DB_PASSWORD:-given}",
    ),
    Ruling("a word in a shell", True, _is_shell_word, "run --password=swordfish", "    password=swordfish"),
    Ruling("an INI setting", True, _is_ini_setting, "[db]\npassword = swordfish", "password = swordfish"),
    Ruling("a YAML setting", True, _is_yaml_setting, "password: swordfish", "password: PlainText"),
    Ruling(
        "any other word", False, lambda _: True, "the password: whichever you like", "password: whichever"
    ),
)


def decide(found: Candidate) -> Ruling:
    """Return the first ruling that applies. The last one always does."""
    return next(ruling for ruling in RULINGS if ruling.applies(found))
