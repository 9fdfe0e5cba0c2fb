"""What every command shares: --json, --dry-run, --yes and examples."""

from collections.abc import Callable
from pathlib import Path

import click

from dsh_git.actions.project import Project
from dsh_git.cli import output


def _set_json(_context: click.Context, _parameter: click.Parameter, value: bool) -> None:
    output.wants_json = value


def command(name: str, *examples: str) -> Callable[[Callable[..., int | None]], click.Command]:
    """The function returns its exit status, or None for success."""

    def decorate(function: Callable[..., int | None]) -> click.Command:
        epilog = "\b\nExamples:" + "".join(f"\n  git dsh {name} {example}".rstrip() for example in examples)
        made = click.command(name, epilog=epilog)(function)
        about = "Print one JSON document instead of text."
        made.params.append(
            click.Option(["--json"], is_flag=True, expose_value=False, callback=_set_json, help=about)
        )
        return made

    return decorate


dry_run = click.option("-n", "--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
yes = click.option("-y", "--yes", is_flag=True, help="Do not ask.")
turn = click.option(
    "--turn", "turns", type=click.IntRange(1), multiple=True, metavar="N", help="Only turn N. Repeatable."
)
since_turn = click.option(
    "--since-turn", type=click.IntRange(1), metavar="N", help="Only turn N and later ones."
)
paths = click.argument(
    "paths", nargs=-1, type=click.Path(path_type=Path, readable=False), metavar="[-- PATH...]"
)


def project() -> Project:
    return Project.at(Path.cwd())
