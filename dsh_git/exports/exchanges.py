"""Secrets that only the conversation shows: a call names its output, and a question its answer."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dsh_git.eventlog import EventLog
from dsh_git.exports import secret_outputs
from dsh_git.host import calls, conversation, tools
from dsh_git.jsontext import Object
from dsh_git.redaction import shapes, strength

_LONGEST_VALUE = 4096
_MOST_LINES = 50  # A longer output is a listing or a document, which the rules read.
_SECRET_WORD = (
    r"(\b(pass(word|phrase|code)|(?-i:PIN)|secret|token|api.?key)\b|密码|口令|密钥"
    r"|passwort|contraseña|senha|mot de passe|пароль|パスワード)"
)
# The secret itself must be what is asked for, and not a file or a branch that has to do with one.
_ASKS = re.compile(
    rf"(?i)\b(what is|what's|enter|paste|provide|send|give|share|need|tell me|type)( [\w.'-]+){{0,4}} "
    rf"{_SECRET_WORD}( (for|of|to|here)\b|[.?!:,]|$)"
    rf"|(请|需要|告诉).{{0,15}}{_SECRET_WORD}[：:？?。]?$|{_SECRET_WORD}是(什么|多少)|^{_SECRET_WORD}[?:：？]$"
    rf"|\b(needs?|requires?|lautet|cuál es|qual é|quel est|какой)( \w+){{0,2}} {_SECRET_WORD}[.?]"
)
_SECRET_FIELD = re.compile(rf"(?i){_SECRET_WORD}([ _-]?(field|input|(text)?box|输入框|框))?\W*$")
_VALUE_FIELD = re.compile(r'"(?:[Vv]alue|SecretString|accessToken)": ?"([^"\\]{4,})"')
_CELLS = re.compile(r'^[\w.@-]{1,40}\||\t| \| | = |^\d+\) "|"$')
# A path, a file, a version or a variable's name.
_ORDINARY = re.compile(r"^[/~].*\.|[a-z]{3}/[a-z]{3}|\.[a-z]+$|^v?\d+\.|^[A-Z\d]+(_[A-Z\d]+)+$")
_FIELD_NAMES = ("element", "selector", "label", "field", "placeholder", "name")
_NOT_A_VALUE = re.compile(
    r"""[\[{(<#].*[]})>:,]|[\]}),]+|[A-Za-z_][\w.-]{0,60}=[^=].*|.*:|[A-Za-z_.]+\(.*\)[;,]?"""
)


class Placed(NamedTuple):
    """A secret `value`, in one of the conversation's texts."""

    text: str
    value: str
    kind: str


class _Printer(NamedTuple):
    """A command whose output holds a secret."""

    command: str
    prints_nothing_else: bool


def secrets_in(events: EventLog) -> list[Placed]:
    """Find the secrets that a log's calls print or type, and those that its user gives when asked.

    Results are most of a log, so they are read only if some call prints a secret.
    """
    talk = (*calls.CALLS, "assistant/message", "user/message")
    exchanges = _Exchanges()
    found = exchanges.read(events.select(*talk))
    if not exchanges.has_printer:
        return found
    return _Exchanges().read(events.select(*talk, *calls.RESULTS))


class _Exchanges:
    """A reader of one log's events, which must come in order."""

    def __init__(self) -> None:
        self._printers = calls.Pairing[_Printer]()
        self._last_words = ""
        self.has_printer = False

    def read(self, events: Iterable[Object]) -> list[Placed]:
        return [placed for event in events for placed in self._secrets_in(event)]

    def _secrets_in(self, event: Object) -> Iterator[Placed]:
        match event["type"]:
            case kind if kind in calls.CALLS:
                yield from self._call(event)
            case kind if kind in calls.RESULTS:
                for printer in self._printers.marks_of(event):
                    for text in calls.texts_of(event):
                        yield from _printed(text, printer)
            case "assistant/message":
                if texts := calls.texts_of(event):
                    self._last_words = texts[-1][-300:]
            case "user/message" if conversation.is_typed(event):
                for text in calls.texts_of(event):
                    words = text.split()
                    if len(words) <= 4 and _asks_for_secret(self._last_words):
                        yield from (Placed(text, word, "password") for word in words if _is_made_up(word))
                self._last_words = ""

    def _call(self, event: Object) -> Iterator[Placed]:
        """Note whether a call prints a secret, and yield any that it types."""
        call = calls.call_in(event)
        _, tool, arguments = call
        script = tools.shell_script(tool, arguments)
        # What is too much for the translation, such as `(gh auth token)`, may be plain Bash as it stands.
        readings = dict.fromkeys([script, script._replace(is_powershell=False)])
        share = next(filter(None, map(secret_outputs.share_of_secrets, readings)), 0)
        if tool != "grep" and secret_outputs.holds_bare_secret(tools.read_path(tool, arguments)):
            share = 1
        printers = []
        if share:
            self.has_printer = True
            printers.append(_Printer(script.text, prints_nothing_else=share == 1))
        self._printers.mark(event, call, printers)
        yield from _typed_into_secret_field(tool, arguments)


def _asks_for_secret(words: str) -> bool:
    without_emphasis = re.sub("[*`]", "", words).strip()
    return bool(_ASKS.search(without_emphasis))


def _typed_into_secret_field(tool: str, arguments: Object) -> Iterator[Placed]:
    """Yield what a browser's tool types, if another argument describes the field as a secret's."""
    typed = arguments.get("text", arguments.get("value"))
    if not isinstance(typed, str) or not re.search("(?i)type|fill|input", tool) or shapes.is_stand_in(typed):
        return
    descriptions = (str(arguments.get(key, ""))[-100:] for key in _FIELD_NAMES)
    if any(map(_SECRET_FIELD.search, descriptions)):
        yield Placed(typed, typed, "password")


def secrets_in_private_file(event: Object) -> Iterator[Placed]:
    """Yield the lines that look like a secret by themselves, in an output that showed a withheld file."""
    if event["type"] not in calls.RESULTS:
        return
    for text in calls.texts_of(event):
        yield from _printed(text, _Printer("", prints_nothing_else=False))


def _is_made_up(value: str) -> bool:
    """Tell whether a word looks like a password, and not like a path, a version or a stand-in."""
    is_token = 6 <= len(value) <= _LONGEST_VALUE and value.isascii() and " " not in value
    is_odd = is_token and (shapes.is_mixed(value) or shapes.looks_random(value))
    return is_odd and not shapes.is_stand_in(value) and not _ORDINARY.search(value)


def _is_random(value: str) -> bool:
    is_token = 16 <= len(value) <= _LONGEST_VALUE and " " not in value
    return is_token and shapes.looks_random(value) and not _is_path(value)


def _is_path(value: str) -> bool:
    return bool(re.match(r"[/~].*\.", value))


def _printed(text: str, printer: _Printer) -> Iterator[Placed]:
    """Yield the secrets in the output of a command that prints one."""
    lines = [re.sub(r"^\d+(: |\t)", "", line.strip()) for line in text.splitlines() if line.strip()]
    if len(lines) > _MOST_LINES or text.startswith(("#!", "started background job")):
        return
    is_bare = printer.prints_nothing_else and sum(line[:1] not in "<[(" for line in lines) <= 2
    for line in lines:
        for value in _values_in_line(line, printer, is_bare=is_bare):
            # What the command itself spells out, such as a default, is not what it looked up.
            if value not in printer.command:
                yield Placed(text, value, "secret")


def _values_in_line(line: str, printer: _Printer, *, is_bare: bool) -> list[str]:
    """Return the secrets in a line of JSON, of a table or of plain text."""
    if fields := _VALUE_FIELD.findall(line):
        return fields if printer.prints_nothing_else else []
    if printer.prints_nothing_else and line[0] != '"':
        cells = _CELLS.split(line)
        if len(cells) > 1:
            return [cell for cell in cells if _is_made_up(cell) and strength.is_strong(cell)]
    is_quoted = re.fullmatch(r"""(["']).*\1""", line)
    return _values_in_plain_line(line[1:-1] if is_quoted else line, printer, is_bare=is_bare)


def _values_in_plain_line(line: str, printer: _Printer, *, is_bare: bool) -> list[str]:
    """Return the secrets in a line. Among other output, a secret must look like one.

    A line that names its value is left to the rules.
    """
    if _NOT_A_VALUE.fullmatch(line) or _is_commit_id(line, printer):
        return []
    if " " in line:
        if is_bare and _is_passphrase(line):
            return [line]
        if not printer.prints_nothing_else:
            return []
        return [word for word in line.split() if _is_random(word)]
    if is_bare and _could_be_secret(line):
        return [line]
    is_password = _is_made_up(line) and len(line) >= 8 and re.search("[A-Z!@#$%^&*]", line)
    return [line] if is_password or _is_random(line) else []


def _is_commit_id(line: str, printer: _Printer) -> bool:
    if printer.prints_nothing_else or not re.fullmatch("[0-9a-f]{40}", line):
        return False
    return bool(re.search(r"^$|git ", printer.command))


def _is_passphrase(line: str) -> bool:
    is_words = bool(re.fullmatch(r"([a-z]{3,12} ){3,}[a-z]{3,12}", line))
    return is_words and shapes.STOP_WORDS.isdisjoint(line.split())


def _could_be_secret(word: str) -> bool:
    return len(word) >= 4 and not (shapes.is_trivial(word) or shapes.is_stand_in(word) or _is_path(word))
