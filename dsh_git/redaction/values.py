"""Reading the value that follows a name, and judging whether it is a secret or code."""

import re
from functools import lru_cache
from typing import NamedTuple

from dsh_git.redaction import names, shapes
from dsh_git.redaction.hits import decode
from dsh_git.redaction.names import Sensitivity

_QUOTED = re.compile(
    rb"""(?:[bBrRuUfL@$]{1,2}(?=["']))?(?:"{3}|'{3})([^\n]{1,8192}?)(?:"{3}(?!")|'{3}(?!'))"""
    rb"""|(?:[bBrRuUfL@$]{1,2}(?=["']))?(?:"((?:\\.|[^"\\\n]){0,8192}+)"|'((?:\\.|[^'\\\n]){0,8192}+)')"""
    rb"""|'([^'\n]{1,8192}+)'"""  # In a shell and in YAML, a backslash escapes nothing there.
    rb"""|`([^`\n]{0,8192}+)`|(?:\xe2\x80[\x98\x9c]|\xe3\x80\x8c)([!-~]{1,256}+)"""
    # The host cut the text before the closing quote.
    rb"""|["']([^\s"'\\]{8,8192}+)(?=\Z|\n\n\[\.\.\.\])"""
)
# Printable ASCII and accented letters, up to a quote or an escape that stands for a blank or a quote.
_BARE = re.compile(rb"""(?:[!#-&(-\[\]-_a-~]++|\\(?![nrt"'\\\s]|u00|x1b|\Z)|[\xc3-\xd1][\x80-\xbf])++""")
# A literal goes on after a quote that YAML, SQL or a shell has escaped, or after a shell's variable.
_MORE_OF_LITERAL = re.compile(
    rb"""(?:'(?:'(?!')|\\''|"'"')|(?<=\\')'|(?<=\\'")'"'|'{3}(?=[^\s,;)]))"""
    rb"""[^\n]{0,512}'(?=[\s,;)}\]]|\Z)|"\$\w+"[^"\s]{1,512}\""""
)
_NAME = r"[A-Za-z_$@][\w$]*+"
_MEMBER = re.compile(rf"{_NAME}(?:(?:\??\.|::|->){_NAME})++!?")
_CLASS_PATH = re.compile(r"(?:[a-z_]{2,}\.){2,}(?:[A-Z][a-z]+){2,}")
_CALL = re.compile(rf"[&*!(]?({_NAME}(?:(?:\??\.|::|->){_NAME})*+)!?(?:::)?[(\[<{{]")

_MESSAGE_WORDS = frozenset(
    """
    must should cannot can will please your enter invalid required missing incorrect wrong expired
    token key used use not if when
    """.split()
)
_REGULAR_EXPRESSION = re.compile(
    r"(\\[dwsb][+*{].*){2}|^\^?\\[dwsb][+*{]|^\^?\(\?[:=!i].*\)|\[\^.{1,4}\][+*]|\[[^\]]*(a-z|A-Z|0-9).*\]|^\.[*+]\w*$|^\w+\.[*+]$"
)

_IDENTIFIER = re.compile(r"(?:[a-z]+\d*[a-z]*|[A-Z\d]+|)(?:[A-Z][a-z]+\d*)*(?:[A-Z]{2,4}\d*)?")
_STANDARD = re.compile(
    r"(?i:(?:ed|x|curve)(?:25519|448)|(?:sha|aes|rsa|md|pkcs|utf|base|blake|ripemd|u?int|float|bytes|secp)\d+(?:[kr]1)?"
    r"|oauth[12]|pbkdf2|argon2|x509|ipv[46])|\b[uifUH](?:8|16|32|64|128|256)\b"
)
_SHORTEST = {Sensitivity.RANDOM: 16, Sensitivity.TOKEN: 8}


class Value(NamedTuple):
    """A value's span in a text, without its quotes, and what stands there."""

    start: int
    end: int
    text: str
    quoted: bool


def read(text: bytes, position: int, stop: bytes = b"") -> Value | None:
    """Return the quoted or bare value at `position`. A bare one also ends at a match of `stop`."""
    if quoted := _QUOTED.match(text, position):
        group = quoted.lastindex or 0
        start, end = quoted.span(group)
        if more := _MORE_OF_LITERAL.match(text, end):
            end = more.end() - 1
        return Value(start, end, decode(text[start:end]), quoted=True)
    if not (bare := _BARE.match(text, position, position + 8192)):
        return None
    value = bare[0]
    cut = re.search(stop, value) if stop else None
    if cut:
        value = value[: cut.start()]
    # An argument ends where its call does: `f(password=None).g()`, `def f(password=None):`.
    if argument := re.match(rb"[\w.]+(?=[)\]}]+(?:[.,;:(\[]|$)|,[\w*]+[=,)])", value):
        value = argument[0]
    value = value.rstrip(b",;.:")
    for _ in range(4):
        for opening, closing in (b"()", b"[]", b"{}", b"<>"):
            if value.endswith(bytes([closing])) and value.count(closing) > value.count(opening):
                value = value[:-1].rstrip(b",;.")
    return Value(position, position + len(value), decode(value), quoted=False) if value else None


def starts_quoted(text: bytes, position: int) -> bool:
    """Tell whether a quoted literal starts here. One with a prefix, as in r"...", must also end a word."""
    if not (quoted := _QUOTED.match(text, position)):
        return False
    has_prefix = quoted[0][:1].isalpha()
    return not has_prefix or not re.match(rb"[^\s,;.)]", text[quoted.end() : quoted.end() + 1])


def _unescaped(value: str) -> str:
    """Return a value with its escaped letters spelled out."""
    letters = r"\\+(?:u([0-9a-fA-F]{4})|x([c-fC-F][0-9a-fA-F]))"
    return re.sub(letters, lambda escape: chr(int(escape[1] or escape[2], 16)), value)


def is_wording(value: str) -> bool:
    """Tell whether a value could be a message for people, which a plain lower-case word is not."""
    value = _unescaped(value)
    is_setting = value.islower() and " " not in value and value.isascii()
    return not is_setting and not re.search(r"\d|\w[@#$^&*+=_]|[a-z][A-Z]\w*[a-z][A-Z]", value[:512])


def _is_well_nested(value: str) -> bool:
    """Tell whether brackets close in the right order. A bare value ends at a space, so some may stay open."""
    opened = []
    for bracket in re.findall(r"[-=]>|[()\[\]{}<>]", value):
        if bracket in "([{<":
            opened.append(")]}>"["([{<".index(bracket)])
        elif len(bracket) == 1 and opened and opened.pop() != bracket:
            return False
    return True


def is_broken_code(line: str) -> bool:
    """Tell whether the rest of a line has brackets that no program would leave so, among random letters."""
    if len(line) < 12 or line in (line.lower(), line.upper()) or re.search(r"""[\s"'.]|,$""", line):
        return False
    opened = len(re.findall(r"[(\[{<]", line)) - len(re.findall(r"[)\]}>]", line))
    has_odd_case = re.search(r"[A-Z]{2}", line) and not re.search(r"[A-Z]{4}|[A-Z]_[A-Z]|[a-z]{6}", line)
    may_stay_open = 1 if line[-1] in "([{<\\" else 0
    is_left_open = opened > may_stay_open and (has_odd_case or not re.search("[A-Za-z][a-z]{4}", line))
    return bool(is_left_open) or not _is_well_nested(line)


def is_wordy_code(value: str) -> bool:
    """Tell whether a value is a call, an index, a member or a type, whose names are plainly names."""
    value = value[:256]
    found = _CALL.match(value) or _MEMBER.match(value.lstrip("&*!"))
    if not found:
        return False
    words = re.findall(r"[A-Z]?[a-z]{3,}", found[0])
    is_mostly_words = 2 * len("".join(words)) >= len(found[0]) > 3
    if not is_mostly_words:
        return False
    has_odd_sign = re.search(r"\w[#@%^~]|\w\$\W", value)
    if has_odd_sign:
        return False
    is_tidy = _is_well_nested(value) and all(map(_IDENTIFIER.fullmatch, re.findall(r"[^\W_]+", value)))
    return is_tidy or not shapes.is_generated(value)


def is_expression(value: str) -> bool:
    """Tell whether a bare value is source code."""
    value = value[:256]
    if is_wordy_code(value) and re.search(r"[(\[<{]|::", value) and not re.search(r"\d\d[)\]]?[!?]$", value):
        return True
    if re.match(
        r"[a-z_]+\(&[a-z_]+$|/\*.*\*/|\|[a-z_]+\|$"  # A call with a borrow, a comment or a closure.
        r"|&(\[[a-z]|'|mut$|([a-z]+::)*[A-Z][a-z]{2}[A-Za-z]*\W*$)|(?:[a-z]\w*\.)+[a-z]\w*,[a-z]+$",
        value,
    ):
        return True
    if re.fullmatch(r"!!?\(+[a-z][a-z.]{2,}(?:[A-Z][a-z.]+)*", value):  # The start of a condition.
        return True
    if value[0] in "[{(" and not (len(value) > 7 and value[1].isalnum() and shapes.looks_random(value)):
        return True
    if re.search(r"\)[{}]|\(\{|\(\)|===|\)=>|\?\.[(\[a-z]|,[a-z]\w*:\w.*[,}]|^[\w.]+\.[a-z]+\(\w*$", value):
        return True
    if call := _CALL.match(value):
        closed_like_code = value[-1] in "([<{)]>" or re.search(r"[)\]]\.[a-z]|[(\[][A-Za-z_.]+$", value)
        return bool(closed_like_code) and not _is_noise(call[1])
    if _MEMBER.fullmatch(value.lstrip("&*!")):
        is_made_up = re.search(r"\d\d!?$|[a-z]\d[a-z].*[a-z]\d[a-z]", value) and not names_an_algorithm(value)
        return not is_made_up and not any(map(_is_noise, re.split(r"\W+", value)))
    starts_regular_expression = re.match(r"/\^|/\[|/\(", value)
    return bool(starts_regular_expression)


def names_an_algorithm(identifier: str) -> bool:
    """Tell whether an identifier has a name with digits in it, such as `base64`, `sha256` or `str2int_`."""
    algorithms = (
        r"(?i)base(16|32|64)|b64|(sha|utf|int|pkcs)\d|x509|25519|(?-i:[a-z][UI](8|16|32|64))|[a-z]2[a-z]+_"
    )
    return bool(re.search(algorithms, identifier))


def is_technical_name(value: str) -> bool:
    """Tell whether a value is an identifier whose only digits are a standard's, as in `Uint8Array`."""
    rest, count = _STANDARD.subn("", value.rstrip(",;"))
    return bool(count and re.fullmatch(r"[a-z]*(?:[A-Z][a-z]{2,}|_+[a-z]+)*_?", rest))


def _is_noise(identifier: str) -> bool:
    """Tell whether random characters only happen to be spelled like a name."""
    return len(identifier) > 7 and is_machine_made(identifier) and not names_an_algorithm(identifier)


def _is_passphrase(value: str) -> bool:
    """Tell whether several words are a passphrase, as opposed to words for people to read."""
    if value != value.strip() or re.search(r"\.(js|ts|py|sh)\b|[:.?,]( |$)|[+=()] | [+=(%<{]|%s|[<>]", value):
        return False
    parts = value.lower().split()
    if not value.isascii() or any(map(names.is_word_for_password, (value.lower(), *parts))):
        return False
    has_message_word = _MESSAGE_WORDS.intersection(parts)
    is_message = has_message_word or 3 * sum(part in shapes.STOP_WORDS for part in parts) > len(parts)
    if is_message:
        return bool(re.search(r"[a-z]\d|\d\d!?$", value)) and len(parts) <= 5
    is_title = value[0].isupper() and len(parts) < 4 and not shapes.is_mixed(value)
    return not is_title and (len(parts) <= 8 or (len(parts) <= 24 and value.islower()))


def _is_name(value: str) -> bool:
    """Tell whether a string names a variable, header, field or class."""
    if _CLASS_PATH.fullmatch(value):
        return True
    if not re.fullmatch(r"[A-Za-z_][A-Za-z_.:/-]*", value):
        return False
    if re.fullmatch(r"[A-Z]+(_[A-Z]+)+", value) or value.lower().startswith(("x-", "passwor")):
        return True
    parts = names.words(value)
    if len(parts) > 3 or not names.SECRET_WORDS.intersection(parts):
        return False
    return bool(re.search("[_.:/]", value))


def is_secret(value: str, sensitivity: Sensitivity) -> bool:
    """Tell whether a literal under a name of this sensitivity is a secret."""
    return len(value) >= _SHORTEST.get(sensitivity, 4) and _is_secret(value[:512], sensitivity)


@lru_cache(maxsize=4096)
def _is_secret(value: str, sensitivity: Sensitivity) -> bool:
    value = _unescaped(value)
    value = re.sub(r"\\f[BIRP]|\\&$", "", value)  # A manual page's fonts.
    if len(value) < 4 or not sensitivity or shapes.is_stand_in(value) or _REGULAR_EXPRESSION.search(value):
        return False
    is_long = len(value) >= (32 if sensitivity is Sensitivity.RANDOM or " " in value else 12)
    if is_long and re.search(r"[!#$%^&*?~<>()\[\]{}|]", value) and shapes.is_generated(value):
        return not is_wordy_code(value) or sensitivity >= Sensitivity.SECRET
    if re.search(r"\s", value):
        return sensitivity >= Sensitivity.SECRET and _is_passphrase(value)
    if names.is_word_for_password(value.lower().strip(":")):
        return False
    is_size = re.fullmatch(r"\d+-(char|byte|bit|digit)s?", value)
    if is_size:
        return False
    if not value.isascii() and not shapes.is_mixed(value) and not re.search(r"\d{3}", value):
        return False  # A translated label.
    if sensitivity is Sensitivity.RANDOM:
        return len(value) >= 16 and bool(re.fullmatch(r"[\w+/=.~:%-]+", value)) and is_machine_made(value)
    if sensitivity is Sensitivity.TOKEN:
        is_code = re.search(r"[(\[{].*[)\]},]|,.*:|^\w+\(", value)
        if is_code:
            return False
        name_or_reference = r"[A-Za-z_.:-]+\d?|[%$@#&*]\w+|[a-z.]+#[A-Za-z]+\d?"
        is_made_up = shapes.is_mixed(value) and not re.fullmatch(name_or_reference, value)
        return len(value) >= 8 and (is_made_up or (len(value) >= 12 and shapes.looks_random(value)))
    if value.isdigit():
        return len(value) >= (4 if sensitivity is Sensitivity.PASSWORD else 6)
    if not re.search(r"[^\W_]", value) or (_is_name(value) and not shapes.looks_random(value)):
        return False
    return sensitivity is Sensitivity.PASSWORD or len(value) >= 6


def is_machine_made(value: str) -> bool:
    """Tell whether a value looks random, and mixes kinds of character in a way that names do not."""
    if value.endswith(("Key", "Token", "Secret", "Credentials")):
        return False
    is_camel_case = re.fullmatch(r"[a-z]*([A-Z][a-z]{2,})+", value)
    if is_camel_case:
        return False
    mixed_case = value != value.lower() and value != value.upper()
    return shapes.looks_random(value) and (shapes.is_mixed(value) or (mixed_case and value.isalpha()))


def is_unmistakable(value: str, sensitivity: Sensitivity) -> bool:
    """Tell whether a value is a secret even where an ordinary word is far likelier, such as in a sentence."""
    if not is_secret(value, sensitivity) or is_expression(value) or re.search(r"\s|</|\\[f&]", value):
        return False
    is_constant = re.fullmatch(r"[A-Z]{2,}([_-][A-Z]+)+[_-]?\d{0,4}|[*&][a-z]+([A-Z][a-z]+)+", value)
    if is_constant or (len(value) < 12 and names_an_algorithm(value)):
        return False
    if sensitivity is not Sensitivity.PASSWORD:
        return len(value) >= 16 and is_machine_made(value) and not re.search(r"[(){}\[\],]", value)
    numbered_name = r"(?i)(sha|md|aes|utf|base|pbkdf|argon|rfc|pkcs|x|v|ipv|cve|bpo|gh)[-#]?\d[\w.-]{0,9}"
    if re.fullmatch(numbered_name, value):
        return False
    if re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+){2,}|\w+@", value) or shapes.describes_a_format(value):
        return False
    if re.match(r"[-#@]|\d+-[a-z]+$|\w+=|[\w.+-]+@[\w-]+(\.[a-z]+)+$|[a-z_]+\d?[!?*&]*$|\*\.[a-z]+$", value):
        return bool(re.fullmatch(r"[a-z]{5,}\d!*|[#@]\w*\d\w*[^\w].*|[#@][A-Za-z]{3,}\d{2,}", value))
    random_letters = len(value) >= 12 and is_machine_made(value)
    return len(value) >= 6 and (shapes.is_mixed(value) or value.isdigit() or random_letters)
