"""A value that stands near a secret-like word, in a layout that no other rule knows.

Tables, CLI output, test scripts and positional arguments have too many forms to list. So here the
value must speak for itself: long and random, or unmistakably a password.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from dsh_git.redaction import names, shapes, values
from dsh_git.redaction.hits import Hit, Rule, decode, line_before
from dsh_git.redaction.names import Sensitivity
from dsh_git.redaction.sites import NAME_BYTES

_REACH = 160
_WORD = re.compile(rb"(?<![^\s\"'`>(,|=:\x80-\xff])[^\s\"'`<>(),;|=:\\\x80-\xff]{8,200}+={0,2}(?![(\w])")
_ITS_OWN_NAME = re.compile(
    rb"""([A-Za-z][\w.-]{0,40})["']?[ ]?(?:=>|[=:])[ ]?["']?$|--([\w-]{1,40})[ ]["']?$"""
)
_IS_MIXED = re.compile(rb"\d|[a-z][A-Z]{2}")
_CARRIES_A_VALUE = re.compile(r"(?i)(value|default|body|string|text|data|localhost|is)$")
_ALONE = re.compile(rb"""[\s"'`|-]*(?:default = "|string\(\d+\) "|[\w.@-]{1,40}(?:,| +\| +|: ))?""")
_ANOTHER_WORD = re.compile(rb"""["'`\s|,;]{0,4}\w""")


@lru_cache(maxsize=1024)  # Each word is within the reach of several names.
def _speaks_for_itself(value: str, sensitivity: Sensitivity) -> bool:
    """Tell whether a value's own form shows it to be a secret: long and random, or plainly a password."""
    if not values.is_unmistakable(value, sensitivity) or values.names_an_algorithm(value):
        return False
    if re.match("AAAA[BCEG]|MII[BC]I?jAN|MIGfMA0", value):
        return False  # The start of a public key.
    if shapes.is_hex(value):
        return len(value) == 32 and sensitivity >= Sensitivity.SECRET
    is_mixed_case = value != value.lower() != value.upper() and values.is_machine_made(value)
    if len(value) >= 12 and value.isalnum() and is_mixed_case and shapes.is_generated(value):
        return sensitivity is Sensitivity.PASSWORD or len(value) >= 20
    is_long_base64 = len(value) >= 20 and re.fullmatch(r"[A-Za-z0-9+/=]+", value)
    if is_long_base64 and re.search(r"\d.*\d", value):
        return values.is_machine_made(value)
    has_digits_or_signs = re.search(r"\d\d|\d.*[!@#$%^&*]|[!@#$%^&*].*\d", value)
    is_made_up = has_digits_or_signs and value != value.lower() != value.upper()
    if sensitivity is not Sensitivity.PASSWORD or not is_made_up:
        return False
    is_code_or_date = re.search(r"[/_.\[{]|Error|\d-\d", value)
    return not is_code_or_date


def _secrets_after(text: bytes, position: int, sensitivity: Sensitivity) -> Iterator[Hit]:
    """Yield the secrets on the rest of the line, and those that stand alone on one of the next few."""
    if not _IS_MIXED.search(text, position, position + _REACH + 200):
        return
    line_end = text.find(b"\n", position, position + _REACH)
    for word in _WORD.finditer(text, position, position + _REACH + 200):
        if word.start() > position + _REACH or text.count(b"\n", position, word.start()) > 3:
            return
        if not _IS_MIXED.search(word[0]) or not _speaks_for_itself(decode(word[0]).rstrip("."), sensitivity):
            continue
        before = line_before(text, word.start())
        is_on_a_later_line = 0 <= line_end < word.start()
        if is_on_a_later_line:
            if not _ALONE.fullmatch(before):
                continue
            after = text[word.end() : word.end() + 6].partition(b"\n")[0]
            if _ANOTHER_WORD.match(after):
                continue
            # A value with a key of its own counts only under a plural, such as "tokens:".
            if before.endswith(b": ") and text[position - 1 : position + 1] != b"s:":
                continue
        else:
            label = _ITS_OWN_NAME.search(before[len(before) - (word.start() - position) :])
            if label and not _CARRIES_A_VALUE.search(decode(label[1] or label[2])):
                continue
        kind = "password" if sensitivity is Sensitivity.PASSWORD else "secret"
        yield Hit(word.start(), word.start() + len(word[0].rstrip(b".")), kind)


def _named(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield the secrets near a name that is sensitive enough, or is a plural."""
    lead = text[max(0, start - 40) : start]
    name_start = start - len(lead) + len(lead.rstrip(NAME_BYTES))
    name = decode(text[name_start:end]).replace(" ", "_")
    sensitivity = names.sensitivity(name)
    if sensitivity >= Sensitivity.SECRET or (sensitivity and name.lower().endswith("s")):
        yield from _secrets_after(text, end, sensitivity)


def _followed_by_a_secret(sensitivity: Sensitivity, trigger: str) -> Rule:
    """Return a rule for words or calls that a secret of this sensitivity is likely to follow."""
    return Rule(trigger, lambda text, _, end: _secrets_after(text, end, sensitivity))


def _written_to(text: bytes, start: int, _: int) -> Iterator[Hit]:
    """Yield the value in `echo VALUE > secrets/name`, and in `echo VALUE | base64` for a manifest."""
    line = line_before(text, start)
    if echo := re.search(rb"""(?:echo|printf) +(?:-n +)?["']?([^\s"']{8,200})["']? *$""", line):
        if _speaks_for_itself(decode(echo[1]), Sensitivity.PASSWORD):
            offset = start - len(line)
            yield Hit(offset + echo.start(1), offset + echo.end(1), "secret")


_WORDS = r"(?i)(?:passw(?:or)?d|passphrase|secret|_token|tokens|(?:api|access|private)[_ .-]?key)\w{0,30}"

RULES = [
    Rule(_WORDS, _named),
    _followed_by_a_secret(Sensitivity.SECRET, r"Unseal Key \d+:|(?i:(?:recovery|backup) codes?:)"),
    _followed_by_a_secret(
        Sensitivity.PASSWORD,
        r"пароль |Пароль |Passwort |\busername \S+ (?:privilege \d+ )?secret 0? ?|\]:(?:25|465|587) [^\s:]+:",
    ),
    _followed_by_a_secret(
        Sensitivity.PASSWORD,
        r"密码|密碼|(?:getConnection|mysqli?[._]connect|new (?:mysqli|PDO)|WiFi\.begin|\.auth)\(",
    ),
    _followed_by_a_secret(
        Sensitivity.PASSWORD, r"\b(?:jwt\.(?:sign|encode|verify|decode)|cookieParser|CookieStore)\("
    ),
    _followed_by_a_secret(
        Sensitivity.PASSWORD, r"\bAUTH |\bnet user |\bmc alias set |snmp-server community |, pass "
    ),
    _followed_by_a_secret(
        Sensitivity.SECRET,
        r"\b(?:Fernet|createHmac)\(|\b(?:vault|wandb) login ",
    ),
    Rule(r">>? ?\S*(?:secret|passw|token)|\| ?base64\b", _written_to),
]
