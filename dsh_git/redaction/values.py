"""Reading the value that follows a name, and judging whether it is a secret or code."""

import re
from typing import NamedTuple

from dsh_git.redaction import names, shapes
from dsh_git.redaction.hits import decode
from dsh_git.redaction.names import Sensitivity

_QUOTED = re.compile(
    rb"""(?:[bBrRuUfL@$]{1,2}(?=["']))?(?:"{3}|'{3})([^\n]{1,8192}?)(?:"{3}|'{3})"""
    rb"""|(?:[bBrRuUfL@$]{1,2}(?=["']))?(?:"((?:\\.|[^"\\\n]){0,8192}+)"|'((?:\\.|[^'\\\n]){0,8192}+)')"""
    rb"""|`([^`\n]{0,8192}+)`|(?:\xe2\x80[\x98\x9c]|\xe3\x80\x8c)([!-~]{1,256}+)"""
    # The host cut the text before the closing quote.
    rb"""|["']([^\s"'\\]{8,8192}+)(?=\Z|\n\n\[\.\.\.\])"""
)
# Printable ASCII and accented letters, up to a quote or an escape that stands for a blank or a quote.
_BARE = re.compile(rb"""(?:[!#-&(-\[\]-_a-~]++|\\(?![nrt"'\\\s]|u00|x1b|\Z)|[\xc3-\xd1][\x80-\xbf])++""")
_NAME = r"[A-Za-z_$@][\w$]*+"
_MEMBER = re.compile(rf"{_NAME}(?:(?:\??\.|::|->){_NAME})++!?")
_CALL = re.compile(rf"[&*!(]?({_NAME}(?:(?:\??\.|::|->){_NAME})*+)!?[(\[<]")


class Value(NamedTuple):
    start: int
    end: int
    text: str
    quoted: bool


def read(text: bytes, position: int, stop: bytes = b"") -> Value | None:
    """The quoted or bare value at `position`. A bare one also ends at a match of `stop`."""
    if quoted := _QUOTED.match(text, position):
        group = quoted.lastindex or 0
        return Value(*quoted.span(group), decode(quoted[group]), quoted=True)
    if not (bare := _BARE.match(text, position, position + 8192)):
        return None
    value = bare[0]
    if stop and (end := re.search(stop, value)):
        value = value[: end.start()]
    # An argument ends where its call does: `f(password=None).g()`, `def f(password=None):`.
    if end := re.match(rb"[\w.]+(?=[)\]}]+(?:[.,;:(\[]|$)|,[\w*]+[=,)])", value):
        value = end[0]
    value = value.rstrip(b",;.:")
    for _ in range(4):
        for opening, closing in (b"()", b"[]", b"{}", b"<>"):
            if value.endswith(bytes([closing])) and value.count(closing) > value.count(opening):
                value = value[:-1].rstrip(b",;.")
    return Value(position, position + len(value), decode(value), quoted=False) if value else None


def is_expression(value: str) -> bool:
    """Whether a bare value is source code."""
    value = value[:256]
    if value[0] in "[{(" and not (len(value) > 7 and value[1].isalnum() and shapes.looks_random(value)):
        return True
    if re.search(r"\)[{}]|\(\{|\(\)|===|\)=>|\?\.[(\[a-z]|,[a-z]\w*:\w.*[,}]|^[\w.]+\.[a-z]+\(\w*$", value):
        return True
    if call := _CALL.match(value):
        closed_like_code = value[-1] in "([<)]>" or re.search(r"[)\]]\.[a-z]|[(\[][A-Za-z_.]+$", value)
        return bool(closed_like_code) and not _is_noise(call[1])
    if _MEMBER.fullmatch(value.lstrip("&*!")):
        is_made_up = re.search(r"\d\d!?$|[a-z]\d[a-z].*[a-z]\d[a-z]", value) and not names_an_algorithm(value)
        return not is_made_up and not any(map(_is_noise, re.split(r"\W+", value)))
    return bool(re.match(r"/\^|/\[|/\(", value))


def names_an_algorithm(identifier: str) -> bool:
    return bool(
        re.search(r"(?i)base(16|32|64)|b64|(sha|utf|int|pkcs)\d|x509|25519|[a-z]2[a-z]+_", identifier)
    )


def _is_noise(identifier: str) -> bool:
    """Random characters that only happen to be spelled like a name."""
    return len(identifier) > 7 and is_machine_made(identifier) and not names_an_algorithm(identifier)


def _is_label(value: str) -> bool:
    """Words for people to read, as opposed to a passphrase."""
    if value != value.strip() or re.search(r"\.(js|ts|py|sh)\b|[:.?,]( |$)|[+=()] | [+=(%]|%s", value):
        return True
    parts = value.lower().split()
    if any(part in shapes.STOP_WORDS or part in ("password", "token", "key") for part in parts):
        return not re.search(r"\d", value) or len(parts) > 5
    return len(parts) > 8 or (value[0].isupper() and len(parts) < 4 and not shapes.is_mixed(value))


def _is_name(value: str) -> bool:
    """A string that names a variable, header or field."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z_.:/-]*", value):
        return False
    if re.fullmatch(r"[A-Z]+(_[A-Z]+)+", value) or value.lower().startswith(("x-", "passwor")):
        return True
    parts = names.words(value)
    return (
        len(parts) <= 3 and bool(names.SECRET_WORDS.intersection(parts)) and bool(re.search("[_.:/]", value))
    )


def is_secret(value: str, sensitivity: Sensitivity) -> bool:
    """Whether a literal under a name of this sensitivity is a secret."""
    value = value[:512]
    if len(value) < 4 or not sensitivity or shapes.is_stand_in(value):
        return False
    if re.search(r"\s", value):
        return sensitivity >= Sensitivity.SECRET and value.isascii() and not _is_label(value)
    if re.search(r"\\[dwsbx]|\(\?|\[\^|\[a-z|\.[*+]$", value) and not re.fullmatch(
        r"(\\x\w\w|[^\\])+", value
    ):
        return False  # A regular expression.
    if not value.isascii() and not shapes.is_mixed(value) and not re.search(r"\d{3}", value):
        return False  # A translated label.
    if sensitivity is Sensitivity.RANDOM:
        return len(value) >= 16 and bool(re.fullmatch(r"[\w+/=.~:%-]+", value)) and is_machine_made(value)
    if sensitivity is Sensitivity.TOKEN:
        if re.search(r"[(\[{].*[)\]},]|,.*:|^\w+\(", value):
            return False
        made_up = shapes.is_mixed(value) and not re.fullmatch(r"[A-Za-z_.:-]+\d?|[%$@#&*]\w+", value)
        return len(value) >= 8 and (made_up or (len(value) >= 12 and shapes.looks_random(value)))
    if value.isdigit():
        return len(value) >= (4 if sensitivity is Sensitivity.PASSWORD else 6)
    if not re.search(r"[^\W_]", value) or (_is_name(value) and not shapes.looks_random(value)):
        return False
    return sensitivity is Sensitivity.PASSWORD or len(value) >= 6


def is_machine_made(value: str) -> bool:
    if value.endswith(("Key", "Token", "Secret", "Credentials")):
        return False
    mixed_case = value != value.lower() and value != value.upper()
    return shapes.looks_random(value) and (shapes.is_mixed(value) or (mixed_case and value.isalpha()))


def is_unmistakable(value: str, sensitivity: Sensitivity) -> bool:
    """The test for places where an ordinary word is far likelier than a secret, such as a sentence."""
    if not is_secret(value, sensitivity) or is_expression(value) or re.search(r"\s", value):
        return False
    if sensitivity is not Sensitivity.PASSWORD:
        return len(value) >= 16 and is_machine_made(value) and not re.search(r"[(){}\[\],]", value)
    if re.fullmatch(
        r"(?i)(sha|md|aes|utf|base|pbkdf|argon|rfc|pkcs|x|v|ipv|cve|bpo|gh)[-#]?\d[\w.-]{0,9}", value
    ):
        return False
    if re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+){2,}|\w+@", value) or shapes.describes_a_format(value):
        return False
    if re.match(r"[-#@]|\d+-[a-z]+$|\w+=|[\w.+-]+@[\w-]+(\.[a-z]+)+$|[a-z_]+\d?[!?*]*$", value):
        return bool(re.fullmatch(r"[a-z]{5,}\d!*|[#@]\w*\d\w*[^\w].*|[#@][A-Za-z]{3,}\d{2,}", value))
    random_letters = len(value) >= 12 and is_machine_made(value)
    return len(value) >= 6 and (shapes.is_mixed(value) or value.isdigit() or random_letters)
