"""Secrets that only the conversation shows: a call names its output, and a question its answer."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from dsh_git.exports import printers
from dsh_git.host import conversation, tools
from dsh_git.jsontext import Json, Object, dig
from dsh_git.redaction import shapes

_LONGEST_VALUE = 4096
_MOST_LINES = 50  # A longer output is a listing or a document, which the rules read.
_SECRET_WORDS = r"pass(word|phrase|code)|\bpin\b|secret|token|api.?key|密码|口令|密钥"
_ASKS = re.compile(
    rf"(?i)(what|which|enter|paste|provide|send|give|share|need|tell|type|请|需要|告诉)[^.?!\n]*({_SECRET_WORDS})"
    rf"[^.?!\n]*[.?!:：？。]?\s*$|({_SECRET_WORDS})[^.?!\n]{{0,20}}[?:：？]\s*$"
)
_FIELD_NAMES = ("element", "selector", "label", "field", "placeholder", "name")
_NOT_A_VALUE = re.compile(r"""[\[{(<#].*[]})>:,]|[\]}),]+|[A-Za-z_][\w.-]{0,60}=[^=].*|.*:""")


class Placed(NamedTuple):
    """A secret `value`, in one of the conversation's texts."""

    text: str
    value: str
    kind: str


class Exchanges:
    """Is given one log's events in order."""

    def __init__(self) -> None:
        self._shares: dict[str, float] = {}  # By call: how much of its output is secret.
        self._is_asking = False

    def secrets_in(self, event: Object) -> Iterator[Placed]:
        match event["type"]:
            case "tool/call":
                yield from self._call(event)
            case "tool/result" if self._shares:
                share = self._shares.pop(conversation.call_id_of(event), 0)
                for text in conversation.texts_of(event) if share else ():
                    yield from _printed(text, is_all_secret=share == 1)
            case "assistant/message":
                if texts := conversation.texts_of(event):
                    self._is_asking = bool(_ASKS.search(texts[-1][-300:]))
            case "user/message" if conversation.is_typed(event):
                for text in conversation.texts_of(event) if self._is_asking else ():
                    if _is_made_up(answer := text.strip()):
                        yield Placed(text, answer, "password")
                self._is_asking = False

    def _call(self, event: Object) -> Iterator[Placed]:
        tool, arguments = str(dig(event, "data", "name")), _parsed(dig(event, "data", "arguments"))
        path = arguments.get("file_path") if tool == "read" else None
        if isinstance(path, str) and printers.holds_bare_secret(path):
            self._shares[str(dig(event, "data", "callId"))] = 1
        elif share := printers.share_of_secrets(tools.shell_command(tool, arguments)):
            self._shares[str(dig(event, "data", "callId"))] = share
        # A browser's tool types into a field that another argument describes.
        typed = arguments.get("text", arguments.get("value"))
        if (
            isinstance(typed, str)
            and re.search("(?i)type|fill|input", tool)
            and not shapes.is_stand_in(typed)
        ):
            if any(re.search(f"(?i){_SECRET_WORDS}", str(arguments.get(key, ""))) for key in _FIELD_NAMES):
                yield Placed(typed, typed, "password")


def _parsed(arguments: Json) -> Object:
    try:
        fields = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _is_made_up(value: str) -> bool:
    is_token = 6 <= len(value) <= _LONGEST_VALUE and value.isascii() and not re.search(r"\s", value)
    return (
        is_token and (shapes.is_mixed(value) or shapes.looks_random(value)) and not shapes.is_stand_in(value)
    )


def _printed(text: str, *, is_all_secret: bool) -> Iterator[Placed]:
    """Among other output, a secret must look like one. A line that names its value is left to the rules."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    for line in lines if len(lines) <= _MOST_LINES else ():
        value = line[1:-1] if re.fullmatch(r"""(["']).*\1""", line) else line
        if _NOT_A_VALUE.fullmatch(value) or len(value) > _LONGEST_VALUE:
            continue
        is_bare = (
            len(value) >= 4
            and " " not in value
            and not shapes.is_trivial(value)
            and not shapes.is_stand_in(value)
        )
        is_random = len(value) >= 16 and " " not in value and shapes.looks_random(value)
        if is_random or (
            is_bare if is_all_secret else _is_made_up(value) and not re.search(r"/|\.[a-z]+$|^v?\d+\.", value)
        ):
            yield Placed(text, value, "secret")
