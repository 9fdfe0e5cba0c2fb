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
    r"(?:\s|:|：|是|为|are|is|with|as|using){0,6}[\w.@-]{2,64}(?: ?/ ?| and |:)".encode()
)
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


def _rating(word: bytes) -> Sensitivity:
    rating = names.sensitivity(decode(word).replace(" ", "_"))
    return rating if rating is Sensitivity.PASSWORD else Sensitivity.TOKEN


def _told(text: bytes, position: int, rating: Sensitivity, *, stated: bool) -> Iterator[Hit]:
    """`stated` means that the sentence says outright that this is the value."""
    if not (value := values.read(text, position, rb"\*\*$")):
        return
    if stated and rating is Sensitivity.PASSWORD and (phrase := _PHRASE.match(text, position)):
        words = decode(phrase[0]).split()
        if (
            shapes.STOP_WORDS.isdisjoint(words) and not any(map(_DESCRIPTION.fullmatch, words[:1]))
        ) or phrase[1]:
            yield Hit(*phrase.span(), "password")
            return
    if rating is Sensitivity.PASSWORD:
        is_word = re.fullmatch(r"[a-z]{6,}|[a-z]+(-[a-z]+){2,}", value.text)
        ends_sentence = _ENDS_SENTENCE.match(text, value.end)
        is_plain = is_word and ends_sentence and not _DESCRIPTION.fullmatch(value.text.partition("-")[0])
        is_literal = value.quoted and text[value.start - 1 : value.start] != b"`"
        found = stated and (is_plain or is_literal) and values.is_secret(value.text, rating)
    else:
        found = stated and len(value.text) >= 10 and values.is_secret(value.text, rating)
        found = found and not shapes.describes_a_format(value.text)
        found = found and not values.is_expression(value.text) and bool(re.search(r"\d.*\d", value.text))
    if found or values.is_unmistakable(value.text, rating):
        yield Hit(value.start, value.end, "password" if rating is Sensitivity.PASSWORD else "secret")


def _english(text: bytes, start: int, end: int) -> Iterator[Hit]:
    word, before = text[start:end], line_before(text, start, 60).lower()
    if (
        word.lower() == b"key"
        and text[end : end + 1].isascii()
        and not re.search(rb"\b(my|our|here's the|here is the|new|use this)( \w+)? $", before)
    ):
        return
    if word.lower() == b"pass" and text.startswith((b" to ", b" as ", b" in ", b" on "), end):
        return  # A verb.
    if link := _ENGLISH_LINK.match(text, end):
        is_owned = re.search(rb"\b(my|our|the|his|her|their|whose|its)( [\w-]+){0,3} $|^$", before)
        stated = bool(is_owned and re.search(rb"(?i)( is| was|'s)( now| still)?:?\s+$", link[0]))
        is_change = re.search(rb"\b(set|changed?|reset|updated?)\b", before + link[0]) and b" to " in link[0]
        is_parameter = link[0].startswith(b",") and re.search(rb"\([\w, ]*$", before)
        yield from (
            () if is_parameter else _told(text, link.end(), _rating(word), stated=stated or bool(is_change))
        )
    if link := _CHINESE_LINK.match(text, end):
        if not link[0].isascii():
            yield from _told(text, link.end(), _rating(word), stated=True)


def _chinese(text: bytes, start: int, end: int) -> Iterator[Hit]:
    if link := _CHINESE_LINK.match(text, end):
        yield from _told(text, link.end(), _rating(text[start:end]), stated=bool(link[0].strip()))


def _changed(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """The old one, in "changed the password from OLD to NEW"."""
    return _told(text, end, Sensitivity.PASSWORD, stated=False)


def _app_password(text: bytes, _: int, end: int) -> Iterator[Hit]:
    if (phrase := _PHRASE.match(text, end)) and phrase[1]:
        yield Hit(*phrase.span(), "password")


def _foreign(text: bytes, _: int, end: int) -> Iterator[Hit]:
    if link := _FOREIGN_LINK.match(text, end):
        yield from _told(text, link.end(), Sensitivity.PASSWORD, stated=False)


def _login_pair(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """ "Log in as admin / PASSWORD"."""
    if pair := _LOGIN_PAIR.match(text, end):
        value = values.read(text, pair.end())
        if value and "/" not in value.text and not value.text.isdigit():
            yield from _told(text, pair.end(), Sensitivity.PASSWORD, stated=False)


def _after_account(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """`root/PASSWORD`, as database clients take it and people note it down. A path has no such mix."""
    value = values.read(text, end, rb"@[\w.:/-]+$")
    if value and not re.search(r"[/.]", value.text) and re.search(r"\d", value.text):
        is_mixed = re.search("[!@#$%^&*]", value.text) or (
            re.search("[A-Z]", value.text) and re.search("[a-z]", value.text)
        )
        if (
            is_mixed
            and not values.is_technical_name(value.text)
            and values.is_unmistakable(value.text, Sensitivity.PASSWORD)
        ):
            yield Hit(value.start, value.end, "password")


def _announced(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """A server says at some length that it has made a password, and ends the line with it."""
    if announcement := re.compile(rb"[^\n]{0,100}: +(?=\S+ *\r?(?:\n|\Z))").match(text, end):
        yield from _told(text, announcement.end(), Sensitivity.PASSWORD, stated=False)


def _named_afterwards(text: bytes, start: int, _: int) -> Iterator[Hit]:
    """ "Use PASSWORD as the password"."""
    line = line_before(text, start, 140)
    if (found := _AS_PASSWORD.search(line)) and values.is_unmistakable(
        decode(found[1]), Sensitivity.PASSWORD
    ):
        if shapes.is_mixed(decode(found[1])) and found[1].isascii():
            offset = start - len(line)
            yield Hit(offset + found.start(1), offset + found.end(1), "password")


def _in_any_case(words: str) -> str:
    """A trigger works on bytes, and so knows no case beyond ASCII."""
    return "|".join(
        dict.fromkeys(form for word in words.split("|") for form in (word, word.capitalize(), word.upper()))
    )


RULES = [
    Rule(
        r"(?i)\b(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|(?:api|access|secret|license) ?key|key)\b",
        _english,
    ),
    Rule(r"(?i)\bpassword from ", _changed),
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
