"""What a value looks like: random, made up by a person, or only standing in for a secret."""

import re
from functools import lru_cache

from dsh_git.redaction import names

_SEGMENT = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]{6}|^[^aeiouy]{4,}$|q[^ul]|[jv][^aeiouysgwc]", re.IGNORECASE)
_HEX = re.compile(r"[0-9a-fA-F]+(-[0-9a-fA-F]+)*")
# One template's or shell's reference. What it names is spelled as a name, which random characters are not.
_NAME = r"(?:[a-z_]++(?:[A-Z][a-z]++|[A-Z]{2,}+|\d++|_[a-z]*+)*+|[A-Z_][A-Z\d_]*+|(?:[A-Z][a-z]++\d*+)++)"
_EXPRESSION = rf"\s*[-.$@]?{_NAME}(?:[.\[(|:!,/ ?#%+-][^{{}}]*)?\s*"
_REFERENCE = re.compile(
    rf"""
      \$?\{{\{{(?:\s[^}}]*|{_EXPRESSION})\}}\}} | \{{%\s.*?%\}} | <%[-=]?\s.*?%> | <[a-z][a-z_ -]{{2,}}\*?>
    | [$\#%]?\{{(?:{_EXPRESSION}|\d?)\}} | \$\({_EXPRESSION}\) | %\({_NAME}\)[sdr] | %{_NAME}%
    | %[-\d.$]*[srdvq@](?!\w) | (?<![A-Za-z\d])\$\$?(?:env:)?{_NAME}(?!\w) | \$[A-Z_]{{3,}}(?!\w)
    | (?<![^\s_/:-])(?:\$?\{{\{{-?|[$\#]\{{|\$\(|<%[-=]?)(?:{_EXPRESSION}|\s.*)?$  # A bare value ends early.
    """,
    re.VERBOSE,
)
_WORDS = re.compile(
    r"(?:(?:[a-z]+\d?|[A-Z]+|(?:[A-Z][a-z]{2,})+|v?\d{1,5}|)(?:[\s_.:/=,;@'\"()?&-]|$)|[^\x00-\x7f])*+"
)
_STAND_IN = re.compile(
    r"""
      ^.{0,11}?(\*\*\*|\.\.\.|…|••)[*.•]*.{0,5}$ | ^\*{8} | ^\$\d$ | ^@[A-Z_]+@$ | ^__[A-Za-z_]+__$
    | ^\W*REDACTED\W*$ | ^!(Ref|Sub|GetAtt|ImportValue|FindInMap|Join|If)$
    | ^(mdi|fa[sr]?|bi|icon|lucide)[-:][a-z-]+$
    | ^\d+/\d*[smhd][a-z]*([/,]|$)
    | ^:[a-z_]+$ | ^[*&!][a-z_]+$ | ^(required|nullable|sometimes)\|
    | ^(ENC[\[(]|(op|vault|secret|env|file|ssm|arn|workspace|npm):)
    | ^([~^=v]|[<>~=]=?\ ?)?\d+(\.(\d+|[x*])){1,2}([-+.](\d+-)?[a-z]+[.\d]*)?
        ((,|\ \|\||\ -)?[~^<>=\ ]++\d[\d.x*]*+)*+$
    """,
    re.VERBOSE,
)
_LOCATION = re.compile(
    r"(?:[a-z][a-z0-9+.-]*://|(ssh|ecdsa)-[\w-]+ |sha\d+[-:]|-----BEGIN|data:|projects/[\w-]+/)"
    r"|(?:((~|\.{1,2})[/\\]|[A-Za-z]:\\)[\w./\\ @$%{}-]*|/([a-z._][a-z._-]+\d*|k8s|v\d)(/[\w.@-]*)+"
    r"|/[a-z]+"
    r"|[\w./-]+\.(pem|key|json|ya?ml|txt|crt|p12|pfx|jks|env|py|js|ts|html|pub|conf|cfg|ini|toml|gpg|pgp)"
    r"|0x[0-9a-fA-F]{40}|\d{1,3}(\.\d{1,5}){2,}|[a-z][a-z.-]+:\d{4,5}|ABCDEFGHIJKLMNOPQRSTUVWXYZ\S*)$"
)
# What random characters do every few places, and names, code and sentences seldom do.
_SURPRISE = re.compile(
    r"(?=\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z](?![a-z]{2})|[A-Z]{2}[a-z](?![a-z])|.[#@%^$?~!*+&`|\\]|[)\]}>]\w)"
)
_STAND_IN_WORDS = frozenset(
    """
    your yours example placeholder changeme change replace insert enter here todo tbd fixme redacted
    dummy sample hidden masked removed omitted xxx xxxx
    """.split()
)
_DUMMY_WORDS = frozenset(
    "test testing fake mock dummy stub foo bar baz demo unused invalid sk not real".split()
)
_NO_VALUE = frozenset(
    """
    none null nil undefined true false yes no on off empty unset required optional string str bytes int
    bool boolean any text varchar object number value default auto include omit write read unknown basic
    bearer digest n/a
    function async await lambda hashed nullable inherit users confirm reset
    """.split()
)
_FILLER = frozenset(
    """
    my the a some api access client user db new old current name value id x
    """.split()
)
STOP_WORDS = frozenset(
    """
    the a an to of for is are be if or and not in on with that this use used must should can will when
    from by as it no was has have your you please
    """.split()
)
_DEFAULTS = frozenset(
    """
    postgres postgresql mysql mariadb redis mongo mongodb root admin administrator guest user test
    testing tester demo local localhost development production staging docker minio minioadmin rabbitmq
    elastic oracle ubuntu vagrant airflow grafana keycloak jenkins neo4j public private system master
    database enabled disabled anonymous unused invalid foobar 1234 12345 123456
    """.split()
)


def looks_random(value: str) -> bool:
    """Tell whether a machine, rather than a language, produced these characters."""
    return _looks_random(value[:256])


@lru_cache(maxsize=1024)  # Several rules ask about one value.
def _looks_random(value: str) -> bool:
    if len(set(value)) < 5:
        return False
    if _HEX.fullmatch(value):
        return True
    segments = _SEGMENT.findall(value)
    total = sum(map(len, segments))
    if total < 6:
        return False
    # Among lower-case letters, a run of capitals is at best an acronym.
    has_both_cases = bool(re.search(r"[a-z][A-Z]", value))
    spoken = (
        word
        for word in segments
        if len(word) > 2 and word.isalpha() and not (has_both_cases and word.isupper())
    )
    in_words = sum(len(word) for word in spoken if not _UNPRONOUNCEABLE.search(word))
    return in_words < 0.6 * total or (len(segments) > 4 and total < 3 * len(segments))


def is_hex(value: str) -> bool:
    return bool(_HEX.fullmatch(value))


def is_mixed(value: str) -> bool:
    """Tell whether letters mix with digits or with punctuation that names lack, as in a made-up password."""
    return bool(re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#$%^&*+?~]", value))


def describes_a_format(value: str) -> bool:
    """Tell whether a value starts with a format's name, as in "the token is base64-encoded"."""
    formats = r"(?i)(base\d\d|(hmac-)?sha-?\d+|aes-?\d+|rsa-?\d+|utf-?\d+|\d+-(char|byte|bit|digit))"
    return bool(re.match(formats, value))


def is_generated(value: str) -> bool:
    """Tell what `looks_random` does, for a value that may hold any punctuation."""
    return _is_generated(value[:256])


@lru_cache(maxsize=1024)
def _is_generated(value: str) -> bool:
    in_words = sum(
        len(word) for word in re.findall(r"[A-Z]?[a-z]{3,}", value) if not _UNPRONOUNCEABLE.search(word)
    )
    surprises = len(_SURPRISE.findall(value))
    return len(value) >= 10 and value.isascii() and surprises >= 2 and 3 * surprises > in_words


def _is_noise(reference: str) -> bool:
    """Tell whether random characters only happen to be spelled like a reference."""
    has_odd_case = re.search(r"[A-Z]{2}[a-z]\b|[a-z]\d+[A-Z]{2}|[a-z][A-Z][a-z]?[A-Z\d]", reference)
    has_odd_signs = len(re.findall(r"[#@^$&~!?\\]", reference[2:])) > 2
    is_odd = " " not in reference and bool(has_odd_case or has_odd_signs)
    return (is_odd or len(_SURPRISE.findall(reference)) > 5) and is_generated(reference)


def is_template(value: str) -> bool:
    """Tell whether a value is references with only plain words around them, or such words in brackets."""
    value = re.sub(r"^\[-(.*)-\]\{\+(.*)\+\}$", r"\1 \2", value[:512])  # Both sides of a word diff.
    rest = _REFERENCE.sub(lambda reference: reference[0] if _is_noise(reference[0]) else " ", value)
    if bracketed := re.fullmatch(r"<([^<>]*)>?|\[([^\[\]]*)\]", rest):
        rest = bracketed[bracketed.lastindex or 0]
    return rest != value and bool(_WORDS.fullmatch(rest))


def is_stand_in(value: str) -> bool:
    """Tell whether a value is a placeholder, reference, path, version or keyword in a secret's place."""
    if len(set(value)) < 3 and not value.isdigit():
        return True
    if value.lower().rstrip("?") in _NO_VALUE:
        return True
    if _STAND_IN.search(value[:256]) or _LOCATION.match(value[:256]):
        return True
    if is_template(value):
        return True
    is_example = re.search(r"(?i)x{6}|0{12}|EXAMPLE(KEY)?$|你的|您的|请", value)
    if is_example:
        return True
    parts = names.words(value)
    if (len(value) >= 16 and looks_random(value)) or (is_generated(value) and not value.isalnum()):
        return False
    if _STAND_IN_WORDS.intersection(parts) or value.lower().startswith(("your", "changeme")):
        is_made_up = re.search(r"\d.*[!@#$%^&*]|[!@#$%^&*].*\d|[A-Z][a-z]+\d\d", value)
        return not is_made_up
    only_names = re.fullmatch(r"[A-Za-z_. :-]+", value)
    return bool(only_names) and all(part in names.SECRET_WORDS or part in _FILLER for part in parts)


def is_trivial(value: str) -> bool:
    """Tell whether a value is too common to be replaced everywhere without shredding the transcript."""
    lowered = value.lower()
    return lowered in _DEFAULTS or lowered in _NO_VALUE or lowered in names.SECRET_WORDS


def is_dummy(value: str) -> bool:
    """Tell whether a value says of itself that it is made up, as `test-key` and `fake_token_123` do."""
    parts = set(names.words(value))
    is_plain = re.fullmatch(r"[A-Za-z_.-]+(0|1|12|123|1234|12345|123456)?", value)
    return bool(is_plain and parts & _DUMMY_WORDS) and parts <= _DUMMY_WORDS | _FILLER | names.SECRET_WORDS
