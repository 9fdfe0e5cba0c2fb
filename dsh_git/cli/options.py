"""What every command shares: --json, --dry-run, --yes, examples, and the names of sessions."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from dsh_git import outcomes, sessions
from dsh_git.cli import output
from dsh_git.errors import UsageError
from dsh_git.journal import Selection
from dsh_git.outcomes import Outcome
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.sessions import Catalog, Scope, Session

Result = TypeVar("Result")


class TranslatedCommand(click.Command):
    """A command whose help is shown in the user's language, with examples."""

    examples: Sequence[str] = ()

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        output.translate_help(self, self.examples)
        super().format_help(ctx, formatter)


def _set_json(_context: click.Context, _parameter: click.Parameter, value: bool) -> None:
    output.wants_json = value


def command(name: str, *examples: str) -> Callable[[Callable[..., int | None]], TranslatedCommand]:
    """Make a function a command, with `--json`. It returns its exit status, or None for success."""

    def decorate(function: Callable[..., int | None]) -> TranslatedCommand:
        made = click.command(name, cls=TranslatedCommand)(function)
        made.examples = [f"git dsh {name} {example}".rstrip() for example in examples]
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


def catalog() -> Catalog:
    return Catalog(project(), Path.cwd())


def session(name: str, scope: Scope = Scope.ANY) -> Session:
    return sessions.resolve(catalog(), name, scope)


def for_each(
    known: Catalog, names: Sequence[str], scope: Scope, work: Callable[[Session], Result]
) -> list[Outcome[Result]]:
    """Do some work for each named session. One that fails, or matches none, stops no other."""
    return outcomes.each(names, lambda name: work(sessions.resolve(known, name, scope)))


def carry_out(plan: Plan[Result], *, dry_run: bool) -> Result:
    """Run a plan that needs no question, or with -n only preview it."""
    return plan.preview if dry_run else plan.run()


def confirm(plan: Plan[Result], question: str) -> Result:
    """Ask about a plan that has been shown, and run that very plan."""
    shown = plan.fingerprint
    output.require_consent(question)
    return plan.run(shown)


def selection(at: Project, turns: tuple[int, ...], since: int | None, chosen: tuple[Path, ...]) -> Selection:
    """Return the turns and paths that the options choose."""
    if turns and since:
        raise UsageError("turn-or-since-turn")
    return Selection(turns, since, paths=tuple(map(at.spelling_of, chosen)))
