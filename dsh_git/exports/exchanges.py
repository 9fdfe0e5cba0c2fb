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
    command: str
    prints_nothing_else: bool


def secrets_in(events: EventLog) -> list[Placed]:
    """Results are most of a log, and matter only if some call prints a secret."""
    talk = (*calls.CALLS, "assistant/message", "user/message")
    exchanges = _Exchanges()
    found = exchanges.read(events.select(*talk))
    return _Exchanges().read(events.select(*talk, *calls.RESULTS)) if exchanges.has_printer else found


class _Exchanges:
    """Is given one log's events in order."""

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
                    if len(words := text.split()) <= 4 and _ASKS.search(
                        re.sub("[*`]", "", self._last_words).strip()
                    ):
                        yield from (Placed(text, word, "password") for word in words if _is_made_up(word))
                self._last_words = ""

    def _call(self, event: Object) -> Iterator[Placed]:
        _, tool, arguments = call = calls.call_in(event)
        script = tools.shell_script(tool, arguments)
        # What is too much for the translation, such as `(gh auth token)`, may be plain Bash as it stands.
        readings = dict.fromkeys([script, script._replace(is_powershell=False)])
        share = next(filter(None, map(secret_outputs.share_of_secrets, readings)), 0)
        if tool != "grep" and secret_outputs.holds_bare_secret(tools.read_path(tool, arguments)):
            share = 1
        self.has_printer |= bool(share)
        self._printers.mark(event, call, [_Printer(script.text, share == 1)] if share else [])
        # A browser's tool types into a field that another argument describes.
        typed = arguments.get("text", arguments.get("value"))
        if (
            isinstance(typed, str)
            and re.search("(?i)type|fill|input", tool)
            and not shapes.is_stand_in(typed)
        ):
            if any(_SECRET_FIELD.search(str(arguments.get(key, ""))[-100:]) for key in _FIELD_NAMES):
                yield Placed(typed, typed, "password")


def secrets_in_private_file(event: Object) -> Iterator[Placed]:
    """In the output that showed a file which is withheld: the lines that look like a secret by themselves."""
    for text in calls.texts_of(event) if event["type"] in calls.RESULTS else ():
        yield from _printed(text, _Printer("", prints_nothing_else=False))


def _is_made_up(value: str) -> bool:
    is_token = 6 <= len(value) <= _LONGEST_VALUE and value.isascii() and " " not in value
    is_odd = is_token and (shapes.is_mixed(value) or shapes.looks_random(value))
    return is_odd and not shapes.is_stand_in(value) and not _ORDINARY.search(value)


def _is_random(value: str) -> bool:
    is_token = 16 <= len(value) <= _LONGEST_VALUE and " " not in value
    return is_token and shapes.looks_random(value) and not re.match(r"[/~].*\.", value)


def _printed(text: str, printer: _Printer) -> Iterator[Placed]:
    lines = [re.sub(r"^\d+(: |\t)", "", line.strip()) for line in text.splitlines() if line.strip()]
    if len(lines) > _MOST_LINES or text.startswith(("#!", "started background job")):
        return
    is_bare = printer.prints_nothing_else and len([line for line in lines if line[:1] not in "<[("]) <= 2
    for line in lines:
        if fields := _VALUE_FIELD.findall(line):
            values = fields if printer.prints_nothing_else else []
        elif printer.prints_nothing_else and line[0] != '"' and (cells := _CELLS.split(line))[1:]:
            values = [cell for cell in cells if _is_made_up(cell) and strength.is_strong(cell)]
        else:
            values = _values_in(
                line[1:-1] if re.fullmatch(r"""(["']).*\1""", line) else line, printer, is_bare=is_bare
            )
        # What the command itself spells out, such as a default, is not what it looked up.
        yield from (Placed(text, value, "secret") for value in values if value not in printer.command)


def _values_in(line: str, printer: _Printer, *, is_bare: bool) -> list[str]:
    """Among other output, a secret must look like one. A line that names its value is left to the rules."""
    is_commit = (
        not printer.prints_nothing_else
        and re.fullmatch("[0-9a-f]{40}", line)
        and re.search(r"^$|git ", printer.command)
    )
    if _NOT_A_VALUE.fullmatch(line) or is_commit:
        return []
    if " " in line:
        is_phrase = (
            is_bare
            and re.fullmatch(r"([a-z]{3,12} ){3,}[a-z]{3,12}", line)
            and shapes.STOP_WORDS.isdisjoint(line.split())
        )
        return (
            [line]
            if is_phrase
            else [word for word in line.split() if printer.prints_nothing_else and _is_random(word)]
        )
    if (
        is_bare
        and len(line) >= 4
        and not (shapes.is_trivial(line) or shapes.is_stand_in(line) or re.match(r"[/~].*\.", line))
    ):
        return [line]
    is_password = _is_made_up(line) and len(line) >= 8 and re.search("[A-Z!@#$%^&*]", line)
    return [line] if is_password or _is_random(line) else []
