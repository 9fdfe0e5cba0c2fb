"""Secrets that span lines: private keys and Kubernetes secrets.

Each line is a hit of its own, so that line numbers, diff marks and quotes around it stay as they are.
"""

import re
from collections.abc import Callable, Iterator

from dsh_git.redaction import shapes, values
from dsh_git.redaction.hits import Hit, Rule, decode

# JSON with one of these has members that mean something only together.
STRUCTURE_MARKS = re.compile(rb'"(?:kty|Secret|sensitive|bcrypt_hash|random_password|keyName|columns)"')
_REACH = 16 * 1024
_GAP = 160  # Room for a line's prefix, such as a path and a line number.
_LONG_RUN = re.compile(rb"\\+[nrt]|(-----(?:BEGIN|END))|((?:[A-Za-z0-9+/]|\\/){20,}+={0,2})")
_SHORT_LAST_LINES = re.compile(
    rb"""(?:\\+[nr]|\s)[^\n]{0,120}?(?<![\w+/\\])([A-Za-z0-9+/=]{3,39})"""
    rb"""(?=["',+ ]*(?:\\+[nr]|\r?\n|\Z|-----END))"""
)
_LAST_LINE = re.compile(rb"\r?\n[ \t]*([A-Za-z0-9+/]{2,39}={0,2})(?![^\s\"'])")
# How the base64 of each common encoding of a private key begins: PKCS 8, PKCS 1, SEC 1 and OpenSSH's.
_KEY_STARTS = (
    r"MII[\w+/]{2}[AQgw]IBA(?:DANBgkqhkiG9w0BAQEFAAS|AK[BC])|MI[GH].AgEAMB[AM]GByqGSM49|MH[cQ]CAQEEI|MIGkAgEBBD"
    r"|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE"
)
_JSON_DATA = re.compile(rb'"(?:data|stringData)": ?\{([^{}]*)')
_JSON_ENTRY = re.compile(rb'": ?"((?:[^"\\]|\\.)*+)"')
_DATA_SECTION = re.compile(rb"(?m)^( *)(?:data|stringData):\r?$")
_DATA_ENTRY = re.compile(rb"\r?\n( +)[\w.-]{1,253}: *")
_RESULT_MEMBER = re.compile(rb'"result": ?"((?:[^"\\]|\\.){4,512}+)"')
_PRIVATE_MEMBER = re.compile(rb"""["'](?:d|p|q|dp|dq|qi|k)["'] ?: ?["']([\w-]{22,})""")


def _runs(text: bytes, start: int, end: int) -> Iterator[re.Match[bytes]]:
    """Yield escaped blanks, BEGIN and END marks (group 1), and base64 (group 2).

    A short run must look generated, since it may as well be a path in a line's prefix.
    """
    for run in _LONG_RUN.finditer(text, start, end):
        if not run[2] or len(run[2]) >= 40 or shapes.is_generated(decode(run[2])):
            yield run


def _is_key_material(run: bytes) -> bool:
    return (shapes.looks_random(decode(run)) and not shapes.is_hex(decode(run))) or b"AAAA" in run


def _key_lines(text: bytes, spans: list[tuple[int, int]]) -> Iterator[Hit]:
    """Yield a hit for each line of one private key."""
    for start, end in spans:
        whole = b"".join(text[first:last] for first, last in spans[:8]).replace(b"+", b"")
        yield Hit(start, end, "private-key", whole=whole)


def _after_begin(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Return the lines of the key that follows a header."""
    spans: list[tuple[int, int]] = []
    reach = end + 3 * _GAP  # An encrypted key has header lines first.
    for run in _runs(text, end, end + _REACH):
        if run[1] or run.start() > reach:
            break
        if run[2] and (spans or _is_key_material(run[2])):
            spans.append(run.span())
            reach = run.end() + _GAP
    position = spans[-1][1] if spans else end
    footer = text.find(b"-----END", position, position + 2 * _GAP)
    is_cut = len(text) - position < 80
    if (spans and footer >= 0) or is_cut:
        stop = footer + 8 if footer >= 0 else len(text)
        for line in _SHORT_LAST_LINES.finditer(text, position, stop):
            if footer >= 0 or values.is_machine_made(decode(line[1])):
                spans.append(line.span(1))
    return _key_lines(text, [span for span in spans if text[span[0] : span[1]] != b"END"])


def _before_end(text: bytes, start: int, _: int) -> Iterator[Hit]:
    """Return the lines of the key before a footer, if it has no header.

    The host keeps only the tail of a long output, so a key can lack its first line.
    """
    window = max(0, start - _REACH)
    window = max(window, text.rfind(b"-----", window, start))
    has_header = text[max(0, window - 80) : window].rpartition(b"-----")[2].startswith(b"BEGIN")
    if has_header:
        return iter(())
    spans: list[tuple[int, int]] = []
    reach = start
    for run in reversed([run for run in _runs(text, window, start) if run[2]]):
        if run.end() < reach - _GAP or not _is_key_material(run[2]):
            break
        spans.insert(0, run.span())
        reach = run.start()
    if spans:
        spans += [line.span(1) for line in _SHORT_LAST_LINES.finditer(text, spans[-1][1], start + 8)]
    return _key_lines(text, spans)


def _headless(text: bytes, start: int, _: int) -> Iterator[Hit]:
    """Return the lines of a key that has no header, and that the start of its base64 gives away."""
    spans: list[tuple[int, int]] = []
    reach = start
    for run in _runs(text, start, start + _REACH):
        if run[1] or run.start() > reach:
            break
        if not run[2]:
            continue
        if spans and not _is_key_material(run[2]):
            break
        spans.append(run.span())
        reach = run.end() + 12
    last = _LAST_LINE.match(text, spans[-1][1]) if spans else None
    if last and len(last[1]) % 4 == 0:
        is_word = not last[1].endswith(b"=") and (last[1].istitle() or last[1].islower())
        if not is_word:
            spans.append(last.span(1))
    has_header = b"PRIVATE KEY-----" in text[max(0, start - _GAP) : start]
    return iter(()) if has_header else _key_lines(text, spans)


def _between_neighbours(text: bytes, start: int, end: int, *marks: bytes) -> tuple[int, int]:
    """Return the stretch around a span that reaches to the nearest mark on each side."""
    earliest = max(0, start - _REACH // 4)
    latest = end + _REACH // 4
    following = (text.find(mark, end, latest) for mark in marks)
    first = max(earliest, *(text.rfind(mark, earliest, start) for mark in marks))
    last = min([latest, *(at for at in following if at >= 0)])
    return first, last


def _kubernetes(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield the values of a Kubernetes secret in YAML."""
    # kubectl prints keys in alphabetical order, so the data can come before the kind.
    first, last = _between_neighbours(text, start, end, b"apiVersion:", b"kind: Secret")
    for section in _DATA_SECTION.finditer(text, first, last):
        position = section.end()
        while entry := _DATA_ENTRY.match(text, position):
            is_in_section = len(entry[1]) > len(section[1])
            if not is_in_section:
                break
            value = values.read(text, entry.end())
            if not value or position > last + _REACH:
                break
            if len(value.text) >= 8 and not shapes.is_stand_in(value.text):
                yield Hit(value.start, value.end, "kubernetes-secret")
            position = value.end + value.quoted


def _kubernetes_json(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield the values of a Kubernetes secret in JSON."""
    first, last = _between_neighbours(text, start, end, b'"apiVersion"', text[start:end])
    for section in _JSON_DATA.finditer(text, first, last):
        for entry in _JSON_ENTRY.finditer(text, *section.span(1)):
            if len(entry[1]) >= 8 and not shapes.is_stand_in(decode(entry[1])):
                yield Hit(*entry.span(1), "kubernetes-secret")


def _member_beside(name: bytes, kind: str) -> Callable[[bytes, int, int], Iterator[Hit]]:
    """Return a reader for the secret that stands under this name in the object that holds the trigger."""
    member = re.compile(rb'"%b": ?"((?:[^"\\]|\\.){4,8192}+)"' % name)

    def read(text: bytes, start: int, end: int) -> Iterator[Hit]:
        first, last = _between_neighbours(text, start, end, b"{\n", b'{"', b"}\n", b"},")
        for found in member.finditer(text, first, last):
            if not shapes.is_stand_in(decode(found[1])):
                yield Hit(*found.span(1), kind)

    return read


def _generated_password(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the result of Terraform's `random_password`."""
    if result := _RESULT_MEMBER.search(text, end, end + 2000):
        yield Hit(*result.span(1), "password")


def _web_key(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield the private members of a JSON Web Key."""
    first, last = _between_neighbours(text, start, end, text[start:end])
    for member in _PRIVATE_MEMBER.finditer(text, first, last):
        yield Hit(*member.span(1), "private-key")


RULES = [
    Rule(r"""["']kty["'] ?:""", _web_key),
    Rule(r"-----BEGIN[A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d+", _after_begin),
    Rule(r"-----END[A-Z0-9 ]{0,40}PRIVATE KEY", _before_end),
    Rule(_KEY_STARTS, _headless),
    Rule(r"kind: Secret\b", _kubernetes),
    Rule(r'"kind": ?"Secret"', _kubernetes_json),
    # Terraform's outputs and generated passwords, and Azure's lists of keys.
    Rule(r'"sensitive": ?true', _member_beside(b"value", "secret")),
    Rule(r'"type": ?"random_password"', _generated_password),
    Rule(r'"bcrypt_hash": ?"', _member_beside(b"result", "password")),
    Rule(r'"keyName": ?"(?:key\d|kerb\d|[Pp]rimary|[Ss]econdary)', _member_beside(b"value", "api-key")),
]
