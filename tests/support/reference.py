"""Makes the command reference and the man page from the commands' own help.

After changing a command: python -m tests.support.reference
"""

import inspect
from pathlib import Path

import click

from dsh_git.cli.main import GROUPS, cli

DOCS = Path(__file__).parents[2] / "docs"
MANNERS = [
    "A SESSION or EXPORT is an id, a unique part of one, words of a title, or an export's file name or "
    "path. An exact match wins. A title that a session and its copy share means the newest for load, "
    "show and rewind, and the one with a journal for changes and rollback. "
    "Every command works from any subdirectory and from a linked worktree.",
    "Results go to stdout, and progress and hints to stderr. With --json, every command prints one JSON "
    "document on stdout. A batch handles every item, and its document has results and failed. A command that "
    "cannot run prints an error with message, code, changed and hint.",
    "JSON is always in English. Beside each key that holds a reason stands KEY_code, or KEY_codes for a list "
    "or map of them. Wording may change, and codes do not.",
    "A command that asks first changes nothing when it has neither a terminal nor --yes.",
    "Exit status: 0 done; 1 ran, and found secrets, invalid exports, conflicts or failed items; 2 usage; "
    "3 could not run, and changed nothing.",
]


def commands():
    for group, modules in GROUPS.items():
        for name in (name for names in modules.values() for name in names):
            command = cli.get_command(None, name)
            context = click.Context(command)
            usage = " ".join(["git dsh", name, *command.collect_usage_pieces(context)])
            options = [
                record
                for one in command.params
                if isinstance(one, click.Option)
                and one.name != "json"
                and (record := one.get_help_record(context))
            ]
            yield group, name, usage, inspect.cleandoc(command.help), options, command.examples


def markdown():
    lines, current = ["# Commands", *(f"\n{paragraph}" for paragraph in MANNERS)], None
    for group, name, usage, about, options, examples in commands():
        lines += [f"\n## {group}"] if group != current else []
        current = group
        lines += [f"\n### {name}", f"\n`{usage}`", f"\n{about}\n"]
        lines += [f"- `{flags}`: {meaning}" for flags, meaning in options] + [""] * bool(options)
        lines += ["```sh", *examples, "```"]
    return "\n".join(lines) + "\n"


def man_page():
    def roff(text):
        return "\n".join(
            "\\&" + line if line else ".PP"
            for line in text.replace("\\", "\\e").replace("-", "\\-").split("\n")
        )

    lines = [
        ".TH GIT\\-DSH 1",
        ".SH NAME",
        "git\\-dsh \\- share, continue and roll back DeepSeek Harness sessions",
    ]
    lines += [
        ".SH SYNOPSIS",
        "git dsh COMMAND [OPTIONS]",
        ".SH DESCRIPTION",
        roff("\n\n".join(MANNERS)),
        ".SH COMMANDS",
    ]
    for _, _, usage, about, options, examples in commands():
        lines += [f'.SS "{roff(usage)}"', roff(about)]
        lines += [line for flags, meaning in options for line in (".TP", roff(flags), roff(meaning))]
        lines += [".PP", ".nf", *(roff(f"$ {example}") for example in examples), ".fi"]
    return "\n".join(lines) + "\n"


GENERATED = {DOCS / "commands.md": markdown, DOCS / "git-dsh.1": man_page}

if __name__ == "__main__":
    for path, make in GENERATED.items():
        path.write_text(make(), encoding="utf-8")
