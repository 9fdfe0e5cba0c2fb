"""Credentials in URLs, HTTP headers and command lines, where the position gives them away."""

import re
from collections.abc import Iterator

from dsh_git.redaction import shapes, values
from dsh_git.redaction.hits import Hit, Rule, decode, line_before
from dsh_git.redaction.names import Sensitivity

# A raw password may hold @, / and #, so the host is what follows the last @.
_USER_INFO = re.compile(
    rb"""([^\s:/"'<>]{0,128}):((?:(?!://|'[\s,;)+:])[^\s"`\\]){1,256})@(?=[\w\[$%{<*(/-]|\Z)"""
)
_TOKEN_AS_USER = re.compile(rb"([\w.~%-]{20,512})(?::(?:x-oauth-basic)?)?@\w")
_DRIVER_LOGIN = re.compile(rb"""\b\w{1,64}:([^\s"'`]{3,128})$""")
_ORACLE_PASSWORD = re.compile(rb"""([^\s"'`]{3,128})@""")
_LINK_TOKEN = re.compile(rb"[\w-]{20,512}")
_HEADER_VALUE = re.compile(
    rb"""["'\]]{0,2}[ ]?(?:[:=,]|=>)[ \[]{0,3}[fb]?["'`]?(?:([A-Za-z][\w-]{1,20}) +)?"""
)
_CREDENTIAL = re.compile(rb"[\w.~+/=:%|!@#*-]{6,8192}")
_COOKIE = re.compile(rb"""[ ]?([\w.%$-]{1,80})="?([^\s;"'\\,]{0,4096})"?;?""")
_SESSION_COOKIE = re.compile(r"(?i)sess|sid|auth|token|jwt|secret|key|login|remember|csrf|xsrf|ticket")

_ARGUMENTS = rb"(?:[^\n|;&]|\\\r?\n){0,600}?"
_USER = rb"""["']?[^\s:"']{0,128}"""
# For each program, what stands between its name and the password.
_COMMANDS = {
    rb"curl|http|https|xh": _ARGUMENTS
    + rb"\s(?:-[a-zA-Z]{0,6}[uUa] ?|--(?:proxy-)?user[ =]|--auth[ =])"
    + _USER
    + b":",
    rb"mysql\w*|mariadb[\w-]*|7za?|unrar": _ARGUMENTS + rb"\s-p(?=\S)",
    rb"sshpass": rb" +-p ?",
    rb"mongo\w*|twine|(?:docker|podman|az|oc|cf|registry) login": _ARGUMENTS + rb"\s-p[ =]",
    rb"redis-cli|valkey-cli": _ARGUMENTS + rb"\s-a ",
    rb"sqlcmd|bcp|mosquitto_[ps]ub|ipmitool|zip|unzip": _ARGUMENTS + rb"\s-P ?",
    rb"ldap(?:search|add|modify|delete|whoami)": _ARGUMENTS + rb"\s-w ",
    rb"smbclient|rpcclient": _ARGUMENTS + rb"\s-U ?[^\s%]{1,64}%",
    rb"openssl": _ARGUMENTS + rb"""\s(?:-pass\w{0,3} ["']?pass:|-k )""",
    rb"htpasswd": rb" +-\w{0,4}b\w{0,4} +(?:\S{1,200} +)?\S{1,64} +(?=\S+[ \t]*(?:\r?\n|\Z))",
    rb"rabbitmqctl": rb" +(?:add_user|change_password) +\S{1,64} +",
    rb"(?:gh|glab) secret set": _ARGUMENTS + rb"\s(?:--body[ =]|-b ?)",
    rb"create secret generic": _ARGUMENTS
    + rb"""\s--from-literal[ =]["']?(?![\w.-]*(?:user|host|name|port)\w*=)[\w.-]+=""",
    rb"put-parameter": rb"(?=[^\n]{0,400}SecureString)" + _ARGUMENTS + rb"\s--value[ =]",
    rb"keyvault secret set": _ARGUMENTS + rb"\s--value[ =]",
    rb"ssh-keygen": _ARGUMENTS + rb"\s-[NP] ",
    rb"ConvertTo-SecureString": rb""" +(?:-String +)?(?=["'])""",
    rb"Set-Item": rb"""(?i: +(?:-Path +)?["']?Env:"""
    rb"""\\?\w{0,60}(?:token|secret|password|key)["']? +(?:-Value +)?)""",
    rb"net use": _ARGUMENTS + rb"(?i:\s/u(?:ser)?:)\S{1,128} +(?![/*])",
    rb"net user": rb" +[\w.$-]{1,64} +(?![/*])(?=\S{1,128}(?: +/|[ \t]*(?:\r?\n|\Z)))",
    rb"IDENTIFIED|identified": rb"""(?i: (?:WITH \w{1,40} )?BY )(?=["']|\w{1,99};)""",
}
_PIPED = re.compile(
    rb"""(?:echo|printf) +(?:-n +)?["']?(?:\w{1,32}:(?=.*chpasswd))?([^\s"']{4,256})["']? *\|"""
    rb"""[^|\n]{0,200}?(?:--password-stdin|chpasswd|sudo -S|passwd --stdin|--with-token)$"""
)
_LISTED_ARGUMENTS = re.compile(rb"""\s{0,40}["']((?:[^"'\n]{0,200}["'],\s{0,40}["']){0,30}[^"'\n]{0,200})""")
_LOGIN_CALL = re.compile(rb"""\(\s{0,40}(?:["'][^"'\n]{1,128}["']|[\w.]{1,40}), ?(?=["'])""")


def _is_password(value: str) -> bool:
    return len(value) >= 3 and not shapes.is_stand_in(value)


def _url(text: bytes, start: int, _: int) -> Iterator[Hit]:
    """Yield the password in a URL, or a token that stands in place of the user."""
    if token := _TOKEN_AS_USER.match(text, start + 3):
        if values.is_machine_made(decode(token[1])):
            yield Hit(*token.span(1), "token")
    elif login := _USER_INFO.match(text, start + 3):
        # An @ further on, in the path or the query, is not the one before the host.
        password = re.split(rb"@[\w.-]+(?::\d+)?[/?]", login[2])[0]
        is_web_address = text[max(0, start - 5) : start].endswith((b"http", b"https", b"ws", b"wss"))
        is_host = is_web_address or b"." in login[1]
        starts_as_port = re.match(rb"\d{1,5}[/?#,]", password)
        is_port = starts_as_port and (is_host or re.match(rb"\d+(/[a-z]*\?|,)", password))
        if _is_password(decode(password)) and not is_port:
            yield Hit(login.start(2), login.start(2) + len(password), "url-password")


def _driver_login(text: bytes, start: int, _: int) -> Iterator[Hit]:
    """Yield the password in a login without a scheme, such as `user:PASSWORD@tcp(host)`."""
    line = line_before(text, start)
    login = _DRIVER_LOGIN.search(line)
    if login and b"://" not in login[0] and _is_password(decode(login[1])):
        yield Hit(start - len(login[1]), start, "url-password")


def _oracle_login(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the password in `user/PASSWORD@database`."""
    login = _ORACLE_PASSWORD.match(text, end)
    if login and _is_password(decode(login[1])):
        yield Hit(*login.span(1), "url-password")


def _authorization(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the credential in an Authorization header."""
    if not (header := _HEADER_VALUE.match(text, end)):
        return
    if not (credential := _CREDENTIAL.match(text, header.end())):
        return
    value = decode(credential[0]).rstrip(".")
    if re.match(r"[A-Za-z_]{2,24}=[^=]", value) and not value.lower().startswith(("token=", "key=")):
        return  # The parameters of a signed request.
    if re.fullmatch(r"[a-z]+\d?(_[a-z]+)+", value):
        return  # A scope's or a permission's name.
    is_basic = (header[1] or b"").lower() == b"basic" and len(value) % 4 == 0 and not value.istitle()
    if values.is_secret(value, Sensitivity.TOKEN) or (is_basic and shapes.looks_random(value)):
        if not values.is_expression(value):
            yield Hit(credential.start(), credential.start() + len(value), "authorization")


def _bearer(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the token after the word "Bearer", wherever that stands."""
    if credential := _CREDENTIAL.match(text, end):
        value = decode(credential[0]).rstrip(".")
        if values.is_unmistakable(value, Sensitivity.TOKEN):
            yield Hit(end, end + len(value), "authorization")


def _cookies(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the cookies that are secrets. One that is not named as a session's must be long and random."""
    for _ in range(64):
        if not (cookie := _COOKIE.match(text, end)):
            return
        end = cookie.end()
        is_session = _SESSION_COOKIE.search(decode(cookie[1]))
        if values.is_secret(decode(cookie[2]), Sensitivity.TOKEN if is_session else Sensitivity.RANDOM):
            yield Hit(*cookie.span(2), "cookie")


def _command(programs: bytes, lead_in: bytes) -> Rule:
    """Return the rule for a password on these programs' command lines. `lead_in` stands before it."""

    def read_list(text: bytes, end: int) -> Iterator[Hit]:
        """Yield the password where a program spells the command as a list of strings."""
        if not (listed := _LISTED_ARGUMENTS.match(text, end)):
            return
        line = b" " + re.sub(rb"""["'],\s*["']""", b" ", listed[1])
        for hit in read(line, 0, 1):
            start = text.find(line[hit.start : hit.end], end, end + 1000)
            if start >= 0:
                yield Hit(start, start + hit.end - hit.start, hit.kind)

    def read(text: bytes, start: int, end: int) -> Iterator[Hit]:
        if text[start - 1 : start] in (b"$", b".") and start:
            return  # A variable, or a file's ending.
        if text[end - 1 : end] == b",":
            yield from read_list(text, end)
            return
        # The trigger took the space after the program's name.
        if not (found := re.compile(lead_in).match(text, end - 1)):
            return
        position = found.end()
        # A quote may open before the password does, as in -u "ann:PASSWORD".
        opening = found[0].rpartition(b" ")[2][:1]
        close = text.find(opening, position, position + 256) if opening in (b'"', b"'") else -1
        value: values.Value | None
        if close > 0:
            value = values.Value(position, close, decode(text[position:close]), True)
        else:
            value = values.read(text, position, rb"&&|\|")
        if not value or not _is_password(value.text):
            return
        is_option_address_or_name = re.match(r"-|[\d.]+:\d+|[A-Z_]+$", value.text)
        if not is_option_address_or_name:
            yield Hit(value.start, value.end, "password")

    return Rule(rf"""\b(?:{programs.decode()})(?: |["'],)""", read)


def _piped(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the password that `echo` passes to a program that reads one from its input."""
    line = line_before(text, end, 600)
    echo = _PIPED.search(line)
    if echo and _is_password(decode(echo[1])):
        offset = end - len(line)
        yield Hit(offset + echo.start(1), offset + echo.end(1), "password")


def _login_call(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the second argument of a call that takes a user and a password."""
    if not (call := _LOGIN_CALL.match(text, end - 1)):
        return
    value = values.read(text, call.end())
    if value and values.is_secret(value.text, Sensitivity.PASSWORD) and not shapes.is_trivial(value.text):
        yield Hit(value.start, value.end, "password")


def _one_time_link(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the token in a link that invites, confirms or resets a password."""
    token = _LINK_TOKEN.match(text, end)
    if token and values.is_machine_made(decode(token[0])) and not shapes.is_stand_in(decode(token[0])):
        yield Hit(*token.span(), "token")


def _pgpass(text: bytes, start: int, end: int) -> Iterator[Hit]:
    """Yield the last field of a line of `.pgpass`: `host:port:database:user:PASSWORD`."""
    value = values.read(text, end)
    if not value or not _is_password(value.text):
        return
    is_made_up = values.is_unmistakable(value.text, Sensitivity.PASSWORD) and not shapes.is_hex(value.text)
    is_last_field = text[value.end : value.end + 1] in b"\r\n\"'" and ":" not in value.text
    if text.startswith(b":5432:", start) or (is_made_up and is_last_field):
        yield Hit(value.start, value.end, "password")


def _after_ssh_target(text: bytes, _: int, end: int) -> Iterator[Hit]:
    """Yield the password right after a server's address, which is where people paste it."""
    if not (value := values.read(text, end)):
        return
    if re.search(r"[/.=]|^[-$]", value.text):
        return  # A path, a setting, an option or a variable.
    is_made_up = re.search(r"\d", value.text) and re.search("[A-Z!@#$%^&*]", value.text)
    if is_made_up and values.is_unmistakable(value.text, Sensitivity.PASSWORD):
        yield Hit(value.start, value.end, "password")


def _password_hash(text: bytes, start: int, end: int) -> list[Hit]:
    """Return the hash that the trigger matched, if its end looks random."""
    is_real = shapes.looks_random(decode(text[end - 30 : end]))
    return [Hit(start, end, "password-hash")] if is_real else []


RULES = [
    Rule(r"://[^\s:/]{0,128}:\S|://[\w.~%-]{20,512}@", _url),
    Rule(r"@(?:tcp|unix)\(|@\d+\.\d+\.\d+\.\d+:\d", _driver_login),
    Rule(r"(?:jdbc:oracle:\w+:|sqlplus +)\w+/", _oracle_login),
    Rule(
        r"[?&](?:start|startgroup|otp|invite|invitation|ticket|magic|confirmation)="
        r"|/(?:reset[-_]password|password[-_]reset|verify[-_]email|magic[-_]link|invites?)/",
        _one_time_link,
    ),
    Rule(
        r"\$2[abxy]\$\d\d\$[./A-Za-z0-9]{53}|\$(?:[56y]|argon2(?:id|i|d))\$[\w=,$./+]{50,200}",
        _password_hash,
    ),
    Rule(r"(?i)authorization", _authorization),
    Rule(r"""\b[Bb]earer +(?:["'] ?[+.] ?["'])?""", _bearer),
    Rule(r"""(?i)cookies?["'\]]{0,2} ?[:=,] ?["']?|(?:\s-b|--cookie) ["']?""", _cookies),
    Rule(r"--password-stdin|chpasswd|sudo -S|passwd --stdin|--with-token", _piped),
    Rule(r"(?:\bauth ?= ?|(?:Basic|Digest)Auth\w{0,12}|Credentials?|\.login|\.authenticate)\(", _login_call),
    Rule(r":(?:\d{4,5}|\*):[A-Za-z*][\w-]*:[A-Za-z*][\w.@-]*:", _pgpass),
    Rule(
        r"(?:\bssh (?:-p ?\d+ )?[\w.-]+@[\w.-]+|\w@\d+\.\d+\.\d+\.\d+)(?::\d+| -p ?\d+)? +(?:/ )?",
        _after_ssh_target,
    ),
    *(_command(programs, lead_in) for programs, lead_in in _COMMANDS.items()),
]
