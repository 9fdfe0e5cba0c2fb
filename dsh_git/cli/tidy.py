"""archive, unarchive, delete, restore, purge and open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from dsh_git.actions import batch, lifecycle, opening
from dsh_git.actions.lifecycle import Options, Tidied
from dsh_git.actions.project import Project
from dsh_git.cli import options, output
from dsh_git.cli.output import count, note, say
from dsh_git.cli.undo import say_conflicts, say_plan
from dsh_git.errors import UsageError

_sessions = click.argument("queries", nargs=-1, required=True, metavar="SESSION...")


def _presenter(verb: str) -> Callable[[Tidied], None]:
    def present(done: Tidied) -> None:
        say(f"{verb} {output.titled(done.id, done.title)}")
        for notice in done.notices:
            note(f"note: {notice}")

    return present


def _set_archived(queries: tuple[str, ...], verb: str, *, dry_run: bool) -> int:
    change = partial(lifecycle.set_archived, options.project(), archive=verb == "archive", dry_run=dry_run)
    return output.outcomes(
        batch.each(queries, change), _presenter(f"Would {verb}" if dry_run else f"{verb.title()}d")
    )


@options.command("archive", "4f2a9c1e")
@_sessions
@options.dry_run
def archive_command(queries: tuple[str, ...], dry_run: bool) -> int:
    """Set DSH's own archive flag on sessions."""
    return _set_archived(queries, "archive", dry_run=dry_run)


@options.command("unarchive", "4f2a9c1e")
@_sessions
@options.dry_run
def unarchive_command(queries: tuple[str, ...], dry_run: bool) -> int:
    """Take sessions out of DSH's archive."""
    return _set_archived(queries, "unarchive", dry_run=dry_run)


def _say_removal(planned: Tidied, *, purge: bool) -> None:
    fate = "destroy its log for good" if purge else "move its log to the trash"
    subagents = f", with {count(planned.subagents, 'subagent')}" if planned.subagents else ""
    say(f"{'Purge' if purge else 'Delete'} {output.titled(planned.id, planned.title)}: {fate}{subagents}.")
    if planned.rollback:
        say_plan(planned.rollback)
    for notice in planned.notices:
        say(f"Note: {notice}")


def _remove(
    project: Project, queries: tuple[str, ...], settings: Options, *, dry_run: bool, yes: bool
) -> int:
    plans = lifecycle.preview_removals(project, queries, settings)
    if dry_run:
        return output.outcomes(plans, partial(_say_removal, purge=settings.purge))
    ready = {one.result.id: one.result for one in plans if one.result}
    for planned in ready.values():
        _say_removal(planned, purge=settings.purge)
    if ready and not yes:
        output.require_consent("Go ahead?")

    def remove(planned: Tidied) -> Tidied:
        expected = planned.rollback.id if planned.rollback and not yes else None
        return lifecycle.remove(project, planned.id, settings, expected=expected)

    def present(done: Tidied) -> None:
        _presenter("Purged" if settings.purge else "Deleted")(done)
        if done.state == "rollback_failed":
            planned = ready[done.id].rollback
            if done.rollback and (not planned or done.rollback.conflicts != planned.conflicts):
                say_conflicts(done.rollback)
            output.listing("Its rollback failed:", done.failures)
            output.hint(
                "its journal stays; run this again with --force or --keep-changes, "
                "or after settling the conflicts"
            )

    found = [one for one in plans if one.error] + batch.each(
        ready.values(), remove, lambda planned: planned.id
    )
    found += [one for one in lifecycle.resume_interrupted(project, but=set(ready)) if one.error]
    return output.outcomes(found, present) or int(
        any(one.result and one.result.state != "complete" for one in found)
    )


def _removal_options(function: Callable[..., int]) -> Callable[..., int]:
    for decorate in (
        options.yes,
        options.dry_run,
        click.option("--force", is_flag=True, help="Overwrite conflicts in the rollback. Copies are kept."),
        click.option("--committed", is_flag=True, help="Also roll back changes that are already committed."),
        click.option("--keep-changes", is_flag=True, help="Leave the session's changes in the worktree."),
        _sessions,
    ):
        function = decorate(function)
    return function


@options.command("delete", "4f2a9c1e", "4f2a9c1e --keep-changes")
@_removal_options
def delete_command(
    queries: tuple[str, ...], keep_changes: bool, committed: bool, force: bool, dry_run: bool, yes: bool
) -> int:
    """Roll sessions back, and move them to the trash.

    Changes that are already committed stay. So do exports and refs; see `retract`.
    """
    return _remove(
        options.project(), queries, Options(False, keep_changes, committed, force), dry_run=dry_run, yes=yes
    )


@options.command("purge", "4f2a9c1e")
@_removal_options
def purge_command(
    queries: tuple[str, ...], keep_changes: bool, committed: bool, force: bool, dry_run: bool, yes: bool
) -> int:
    """Delete sessions, then destroy their logs and journals for good."""
    return _remove(
        options.project(), queries, Options(True, keep_changes, committed, force), dry_run=dry_run, yes=yes
    )


@options.command("restore", "4f2a9c1e")
@_sessions
@options.dry_run
def restore_command(queries: tuple[str, ...], dry_run: bool) -> int:
    """Bring sessions back from the trash, ready to resume."""
    found = batch.each(queries, partial(lifecycle.restore, options.project(), dry_run=dry_run))
    return output.outcomes(found, _presenter("Would restore" if dry_run else "Restored"))


@options.command("open", "fix", "fix src/app.py --app vscode", "--list-apps")
@click.argument("session", required=False)
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH...]")
@click.option("--app", metavar="NAME", help="Open with this application instead of the file manager.")
@click.option("--list-apps", is_flag=True, help="List the applications that are installed.")
@options.dry_run
def open_command(
    session: str | None, paths: tuple[Path, ...], app: str | None, list_apps: bool, dry_run: bool
) -> None:
    """Show a session's files in the file manager or an application."""
    if list_apps:
        found = opening.applications()
        output.document({"apps": found})
        return (
            output.table(("APP", "COMMAND"), [(name, " ".join(words)) for name, words in found.items()])
            if found
            else say("No known application is installed.")
        )
    if not session:
        raise UsageError("name a session, or give --list-apps")
    opened = opening.open_paths(
        options.project(), session, [path.absolute() for path in paths], app, dry_run=dry_run
    )
    output.document(opened)
    return output.listing("Would open:" if dry_run else "Opened:", opened.paths)
