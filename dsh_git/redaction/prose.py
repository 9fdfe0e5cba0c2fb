"""Passwords and keys told in a sentence, in English or Chinese."""

import re
from collections.abc import Iterator

from dsh_git.redaction import names, shapes, values
from dsh_git.redaction.hits import Hit, Rule, decode, line_before
from dsh_git.redaction.names import Sensitivity

_ENGLISH_LINK = re.compile(
    rb"""(?i)(?:[ ](?:for|of|on|to|in|at|I|we|you)(?:[ ][\w@.'/:-]{1,40}){1,6}?)?
    (?:(?:'s|[ ](?:is|was|are|will[ ]be|be|to|as|it's|becomes|remains))
        (?:[ ](?:now|still|just|currently|actually|set[ ]to|changed[ ]to))*
    |[ ](?:has[ ]been|was|got)[ ](?:set|changed|reset|rotated|updated)[ ]to
    |[ ]?(?:[:,?-]|->|\xe2\x80\x94|\xe2\x86\x92)(?:[ ]it's|[ ]it[ ]is)?)
    :?\s{1,3}\**
    """,
    re.VERBOSE,
)
_CHINESE_LINK = re.compile(
    r"(?:\*\*|[)\"']|）)?\s{0,2}(?:(?:[\xe4-\xe9][\x80-\xbf]{2}){0,6}(?:是|为|為|成|用|填|如下|改|输入)(?:了)?|)"
    r"\s{0,2}(?::|=|：|，)?\**\s{0,3}".encode()
)
_LOGIN_PAIR = re.compile(
    r"(?:(?:to|at|on)(?: [\w.:/'-]{1,60}){1,4}? (?=as |with |using ))?"  # Where one logs in.
    r"(?:\s|:|：|是|为|are|is|with|as|using){0,6}[\w.@-]{2,64}(?: ?/ ?| and |:)".encode()
)
_PIN = re.compile(rb"\d{4,12}\b")
_AS_PASSWORD = re.compile(rb"""["'`]?([^\s"'`\x80-\xff]{6,128})["'`]?$""")
_ENDS_SENTENCE = re.compile(r"\Z|[.,;]?\r?\n|[.,;]\s|\.\Z|，|。|；".encode())
# An app password's four groups of four, or several words that end the line.
_PHRASE = re.compile(
    rb"((?![a-z ]*\b(?:that|with|when|from|only)\b)[a-z]{4}(?: [a-z]{4}){3}\b)|[a-z]{3,12}(?:"
    rb" [a-z]{3,12}){3,7}(?=\.?(?:\r?\n\r?\n|\s*\Z))"
)
_FOREIGN_LINK = re.compile(
    r"""(?:["']?[ ]?(?:[:=]|：)|[ ](?:es|é|ist|lautet|est|je|jest|är|là|adalah|-|—):?"""
    r"""|は|는|:)[ ]{0,3}""".encode()
)
# What is said about a password, as opposed to what it is.
_DESCRIPTION = re.compile(
    r".*(ed|ing|ly|ble|ive|ous|ful|less|ent|ant|al|ary|ory|ic|tion)|wrong|correct|incorrect|weak|strong|(in)?valid"
    r"|blank|short|long|secure|insecure|unsafe|known|given|shown|written|chosen|taken|stolen|forgotten|simple"
    r"|complex|unique|random|necessary|there|below|above|again|right|plaintext|cleartext|bcrypt|scrypt"
    r"|always|never|either|itself|enough|broken|common|false|stale|ready|login|verify|decrypt|encrypt|unlock"
    r"|continue|proceed|access|recover|regain|something|anything|nothing|whatever|useless|secret|private"
)
_ANNOUNCEMENT = re.compile(rb"[^\n]{0,100}: +(?=\S+ *\r?(?:\n|\Z))")


def _rating(word: bytes) -> Sensitivity:
    """Rate the word that a sentence uses: whatever is no password counts as a token."""
    rating = names.sensitivity(decode(word).replace(" ", "_"))
    return rating if rating is Sensitivity.PASSWORD else Sensitivity.TOKEN


def _told(text: bytes, position: int, rating: Sensitivity, *, stated: bool) -> Iterator[Hit]:
    """Yield the secret that a sentence tells at this position.

    `stated` means that the sentence says outright that this is the value.
    """
    if not (value := values.read(text, position, rb"\*\*$")):
        return
    is_password = rating is Sensitivity.PASSWORD
    phrase = _PHRASE.match(text, position) if stated and is_password else None
    if phrase:
        words = decode(phrase[0]).split()
        is_prose = not shapes.STOP_WORDS.isdisjoint(words) or _DESCRIPTION.fullmatch(words[0])
        is_app_password = phrase[1]
        if is_app_password or not is_prose:
            yield Hit(*phrase.span(), "password")
            return
    if is_password:
        is_word = re.fullmatch(r"[a-z]{6,}|[a-z]+(-[a-z]+){2,}", value.text)
        ends_sentence = _ENDS_SENTENCE.match(text, value.end)
        is_plain = is_word and ends_sentence and not _DESCRIPTION.fullmatch(value.text.partition("-")[0])
        is_literal = value.quoted and text[value.start - 1 : value.start] != b"`"
        is_told = stated and (is_plain or is_literal) and values.is_secret(value.text, rating)
    else:
        may_be_token = stated and len(value.text) >= 10 and values.is_secret(value.text, rating)
        is_told = (
            may_be_token
            and not shapes.describes_a_format(value.text)
            and not values.is_expression(value.text)
            and bool(re.search(r"\d.*\d", value.text))
        )
    if is_told or values.is_unmistakable(value.text, rating):
        yield Hit(value.start, value.end, "password" if is_password else "secret")


def _english(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield the secret after an English word for one, in a sentence in English or Chinese."""
    word = text[start:end]
    before = line_before(text, start, 60).lower()
    if word.lower() == b"key" and text[end : end + 1].isascii():
        is_handed_over = re.search(rb"\b(my|our|here's the|here is the|new|use this)( \w+)? $", before)
        if not is_handed_over:
            return
    if word.lower() == b"pass" and text.startswith((b" to ", b" as ", b" in ", b" on "), end):
        return  # A verb.
    if link := _ENGLISH_LINK.match(text, end):
        is_owned = re.search(rb"\b(my|our|the|his|her|their|whose|its)( [\w-]+){0,3} $|^$", before)
        stated = bool(is_owned and re.search(rb"(?i)( is| was|'s)( now| still)?:?\s+$", link[0]))
        is_change = re.search(rb"\b(set|changed?|reset|updated?)\b", before + link[0]) and b" to " in link[0]
        is_parameter = link[0].startswith(b",") and re.search(rb"\([\w, ]*$", before)
        if not is_parameter:
            yield from _told(text, link.end(), _rating(word), stated=stated or bool(is_change))
    if link := _CHINESE_LINK.match(text, end):
        if not link[0].isascii():
            yield from _told(text, link.end(), _rating(word), stated=True)


def _chinese(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield the secret after a Chinese word for one."""
    if link := _CHINESE_LINK.match(text, end):
        yield from _told(text, link.end(), _rating(text[start:end]), stated=bool(link[0].strip()))


def _changed(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Return the old password in "changed the password from OLD to NEW"."""
    return _told(text, end, Sensitivity.PASSWORD, stated=False)


def _app_password(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield an app password's four groups of four letters."""
    phrase = _PHRASE.match(text, end)
    if phrase and phrase[1]:
        yield Hit(*phrase.span(), "password")


def _foreign(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the password after a word for one in another language."""
    if link := _FOREIGN_LINK.match(text, end):
        yield from _told(text, link.end(), Sensitivity.PASSWORD, stated=False)


def _login_pair(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the password in "Log in as admin / PASSWORD"."""
    if pair := _LOGIN_PAIR.match(text, end):
        value = values.read(text, pair.end())
        if value and "/" not in value.text and not value.text.isdigit():
            yield from _told(text, pair.end(), Sensitivity.PASSWORD, stated=False)


def _pin(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the digits in "My PIN is DIGITS". A board's pins have fewer."""
    if digits := _PIN.match(text, end):
        yield Hit(*digits.span(), "password")


def _after_account(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the password in `root/PASSWORD`, as database clients take it and people note it down.

    It must mix digits with signs or with both cases. A path has no such mix.
    """
    value = values.read(text, end, rb"@[\w.:/-]+$")
    if not value or re.search(r"[/.]", value.text) or not re.search(r"\d", value.text):
        return
    has_sign = re.search("[!@#$%^&*]", value.text)
    is_mixed = has_sign or (re.search("[A-Z]", value.text) and re.search("[a-z]", value.text))
    if not is_mixed or values.is_technical_name(value.text):
        return
    if values.is_unmistakable(value.text, Sensitivity.PASSWORD):
        yield Hit(value.start, value.end, "password")


def _announced(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the password that ends a line in which a server says, at some length, that it has made one."""
    if announcement := _ANNOUNCEMENT.match(text, end):
        yield from _told(text, announcement.end(), Sensitivity.PASSWORD, stated=False)


def _named_afterwards(text: bytes, start: int, _: int) -> Iterator[Hit]:
    """Yield the password in "Use PASSWORD as the password"."""
    line = line_before(text, start, 140)
    if not (found := _AS_PASSWORD.search(line)):
        return
    value = decode(found[1])
    if values.is_unmistakable(value, Sensitivity.PASSWORD) and shapes.is_mixed(value) and found[1].isascii():
        offset = start - len(line)
        yield Hit(offset + found.start(1), offset + found.end(1), "password")


def _in_any_case(words: str) -> str:
    """Return a pattern for these words as they are, capitalised and in capitals.

    A trigger works on bytes, and so knows no case beyond ASCII.
    """
    forms = (form for word in words.split("|") for form in (word, word.capitalize(), word.upper()))
    return "|".join(dict.fromkeys(forms))


RULES = [
    Rule(
        r"(?i)\b(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|(?:api|access|secret|license) ?key|key)\b",
        _english,
        is_common=True,
    ),
    Rule(r"(?i)\bpassword from ", _changed),
    Rule(r"\b(?:PIN|(?i:pin (?:code|number)))(?: is| was| ?(?:码)? ?(?:是|为)):? ?", _pin),
    Rule(r"(?i)\b(?:temporary|generated|initial|random|one-time) (?:\w+ )?password", _announced),
    Rule(
        r"(?:^|[\s\x80-\xbf:(])(?:root|admin|[Aa]dministrator|sa|sys|system|postgres|oracle|ubuntu)/",
        _after_account,
    ),
    Rule(
        r"(?:\b(?:sqlplus|expdp|impdp|sqlldr|rman target|conn|connect)(?: -\w+)* "
        r"|(?:账号|账户|用户名?)(?:：|:)? ?)\w+/",
        _after_account,
    ),
    Rule(r"""(?i)\bapp[ _-]?(?:specific[ _-])?password ?[:=] ?["']?""", _app_password),
    Rule(names.CHINESE_HINTS, _chinese),
    Rule(
        _in_any_case(f"{names.WRITTEN_PASSWORDS}|senha|passwort|kennwort|wachtwoord|heslo|parola"), _foreign
    ),
    Rule(
        r"(?i)\b(?:credentials|creds|(?:log|sign)(?:ged)? ?in) |账号密码|用户名和?密码|账号/密码", _login_pair
    ),
    Rule(
        r" (?:as|is) (?:the|my|your|our) (?:\w+ )?pass(?:word|phrase)| ?(?:这个|作为|当作?)密码",
        _named_afterwards,
    ),
]
