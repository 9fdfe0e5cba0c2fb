"""Collects every message, and keeps the Chinese catalogue in step with them.

After changing a message: python -m tests.support.catalogue, translate what it lists, and run it again.
"""

import errno
import inspect
import io
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

import click
from babel.messages import Catalog, extract, mofile, pofile

from dsh_git.cli.main import GROUPS, cli
from dsh_git.journal import resources, states
from dsh_git.journal.resources.base import Owner
from dsh_git.messages import reasons
from dsh_git.rollback.report import StepAction
from dsh_git.sessions.list_rows import SaveState, View
from dsh_git.store.records import RemovalState

PACKAGE = Path(reasons.__file__).parents[1]
SOURCE = PACKAGE / "messages/zh_CN/LC_MESSAGES/dsh-git.po"
COMPILED = SOURCE.with_suffix(".mo")
_UNDATED = datetime(2026, 1, 1, tzinfo=UTC)  # So that making it again changes no byte.

# Identifiers that the fronts show as words.
_TERMS = [
    *(
        term
        for names in (states.Action, Owner, StepAction, SaveState, View, RemovalState)
        for term in get_args(names)
    ),
    *(kind for cls in resources.TYPES for kind in cls.KINDS),
    *"renamed moved installed upgraded removed started set unset images providerData subagents".split(),
    *("instructions", "privateFiles", "uploads", "attachments", "turns"),
    *("cut-off replies", "to-do lists", "plan mode", "goals"),
]
# Other programs' words that we pass on.
_QUOTED = [
    *map(os.strerror, (errno.ENOSPC, errno.EACCES, errno.ENOENT, errno.EROFS, errno.EPERM, errno.EISDIR)),
    *map(os.strerror, (errno.ENOTDIR, errno.EEXIST, errno.EADDRINUSE)),
    *("database or disk is full", "Not Found", "Bad Request", "Method Not Allowed"),
]
_CLICK = [
    *("Usage:", "Options", "Error: {message}", "Try '{command} {option}' for help."),
    *("Show this message and exit.", "Show the version and exit.", "Missing argument", "Missing command."),
    *("No such command {name!r}.", "No such option {name!r}.", "Invalid value for {param_hint}: {message}"),
    ("Got unexpected extra argument ({args})", "Got unexpected extra arguments ({args})"),
    ("Option {name!r} requires an argument.", "Option {name!r} requires {nargs} arguments."),
    ("{value!r} is not {choice}.", "{value!r} is not one of {choices}."),
    ("Did you mean {possibility}?", "(Did you mean one of: {possibilities}?)"),
    *("{value!r} is not a valid {number_type}.", "{value} is not in the range {range}."),
]


def _help_texts():
    yield from ("Every day", *GROUPS)
    for command in (cli, *(cli.get_command(None, name) for name in cli.list_commands(None))):
        yield inspect.cleandoc(command.help)
        yield from (option.help for option in command.params if isinstance(option, click.Option))


def english():
    """Each message, which is a pair if it has a plural, with a note on where it is from."""
    found = {text: f"reason {code}" for code, text in reasons.catalogue().items()}
    methods = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
    labels = extract.extract_from_dir(
        PACKAGE, methods, {"**.html": {"silent": "false"}}, {"_": None, "ngettext": (1, 2)}
    )
    for path, _, message, *_ in labels:
        found.setdefault(message, Path(path).as_posix())
    for origin, texts in (("help", _help_texts()), ("term", _TERMS), ("quoted", _QUOTED), ("click", _CLICK)):
        found |= {text: origin for text in texts if text not in found}
    return found


def chinese():
    with open(SOURCE, "rb") as file:
        return pofile.read_po(file)


def updated():
    """The catalogue for today's messages, with the translations that exist."""
    known = chinese() if SOURCE.exists() else Catalog()
    catalog = Catalog(
        "zh_CN", header_comment="# dsh-git in Simplified Chinese.", project="dsh-git", fuzzy=False
    )
    catalog.creation_date = catalog.revision_date = _UNDATED
    catalog.version = catalog.msgid_bugs_address = catalog.last_translator = catalog.language_team = "-"
    for message, origin in english().items():
        old = known.get(message if isinstance(message, str) else message[0])
        catalog.add(message, old.string if old else None, auto_comments=[origin]).flags.clear()
    return catalog


def untranslated(catalog):
    return [message.id for message in catalog if message.id and not "".join(message.string or "")]


def compiled(catalog):
    mofile.write_mo(stream := io.BytesIO(), catalog)
    return stream.getvalue()


if __name__ == "__main__":
    current = updated()
    SOURCE.parent.mkdir(parents=True, exist_ok=True)
    with open(SOURCE, "wb") as source:
        pofile.write_po(source, current, width=None, no_location=True)
    COMPILED.write_bytes(compiled(current))
    raise SystemExit("\n".join(f"untranslated: {message!r}" for message in untranslated(current)) or 0)
