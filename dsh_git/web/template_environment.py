"""The template environment."""

import itertools
import json
import os
import time
from collections.abc import Iterable
from urllib.parse import quote

from jinja2 import Environment
from markupsafe import Markup

from dsh_git import limits, messages, terminal
from dsh_git.host import conversation
from dsh_git.messages import Reason, _, term
from dsh_git.web import markup


def _by_turn(page: Iterable[conversation.Message]) -> list[tuple[int, list[conversation.Message]]]:
    return [(turn, list(group)) for turn, group in itertools.groupby(page, lambda message: message.turn)]


def _visible(value: object) -> object:
    """Return a value that a template prints, with the control characters of any text spelled out."""
    if isinstance(value, str | Reason) and not isinstance(value, Markup):
        return terminal.escape(str(value))
    return value


def _moment(seconds: float) -> str:
    """Return a time as this machine's date and minute, or nothing if it is unknown."""
    if not seconds:
        return ""
    try:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
    except OSError:  # Windows stops at the year 3000, and anyone may have written an export's time.
        return ""


def configure(environment: Environment) -> None:
    """Give an environment the settings, globals and filters that our templates use."""
    environment.finalize = _visible
    environment.trim_blocks = True
    environment.lstrip_blocks = True
    environment.globals |= {
        "_": _,
        "ngettext": messages.ngettext,
        "language": lambda: {"zh": "zh-Hans"}.get(messages.spoken(), "en"),
    }
    environment.filters |= {
        "term": term,
        "plain": markup.plain,
        "prose": markup.prose,
        "patch": markup.patch,
        "marked": markup.marked,
        "found": markup.found,
        "by_turn": _by_turn,
        "field": lambda value, name: (name, value),
        "json_text": json.dumps,  # An attribute would otherwise get its line ends and tabs escaped for show.
        "size": limits.describe,
        "moment": _moment,
        # A form cannot carry every byte that a file name can.
        "quoted": lambda path: quote(os.fsencode(path)),
    }
