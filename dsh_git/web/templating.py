"""The template environment, in English or Simplified Chinese."""

import itertools
import json
import os
import time
from collections.abc import Callable, Iterable
from functools import cache
from importlib import resources
from urllib.parse import quote

from jinja2 import Environment
from markupsafe import Markup

from dsh_git import limits, terminal
from dsh_git.host.conversation import Message
from dsh_git.web import markup

LANGUAGES = ("en", "zh")


@cache
def chinese() -> dict[str, str]:
    return dict(json.loads(resources.files("dsh_git.web").joinpath("zh.json").read_bytes()))


def translator(language: str) -> Callable[..., str]:
    """The English text is the key. Anything without a translation, such as a Git error, stays as it is."""

    def translate(text: str, **values: object) -> str:
        english = text.replace("_", " ") if text.isidentifier() else text  # A state or an owner.
        translated = chinese().get(text, english) if language == "zh" else english
        return translated.format(**values) if values else translated

    return translate


def _by_turn(messages: Iterable[Message]) -> list[tuple[int, list[Message]]]:
    return [(turn, list(group)) for turn, group in itertools.groupby(messages, lambda message: message.turn)]


def _visible(value: object) -> object:
    return terminal.escape(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def configure(environment: Environment) -> None:
    environment.finalize = _visible
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters |= {
        "plain": markup.plain,
        "prose": markup.prose,
        "patch": markup.patch,
        "by_turn": _by_turn,
        "size": limits.describe,
        "moment": lambda seconds: time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds)) if seconds else "",
        # A form cannot carry every byte that a file name can.
        "quoted": lambda path: quote(os.fsencode(path)),
    }
