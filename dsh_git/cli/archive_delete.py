"""archive, unarchive, delete, restore, purge and open."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from dsh_git import outcomes, review, trash
from dsh_git.cli import options, output, picking
from dsh_git.cli.output import say
from dsh_git.cli.plans import (
    ask_about,
    hint_at_settling,
    keep_mine_option,
    say_conflicts,
    say_plan,
    uncertain_option,
)
from dsh_git.errors import UsageError
from dsh_git.messages import Reason, _, ngettext
from dsh_git.outcomes import Outcome
from dsh_git.plans import Plan
from dsh_git.rollback import Uncertain
from dsh_git.sessions import Scope, Session
from dsh_git.trash import RemovalOptions, RemovalResult

_names = click.argument("names", nargs=-1, required=True, metavar="SESSION...")


def _say_done(text: str, done: RemovalResult) -> None:
    say(text.format(session=output.titled(done.id, done.title)))
    output.notices(done.notices)


def _carry_out_for_each(
    names: tuple[str, ...], plan_for: Callable[[Session], Plan[RemovalResult]], text: str, *, dry_run: bool
) -> int:
    """Run a plan that needs no question for each named session, and say `text` of each."""

    def work(session: Session) -> RemovalResult:
        return options.carry_out(plan_for(session), dry_run=dry_run)

    done = options.for_each(options.catalog(), names, Scope.LOCAL, work)
    return output.outcomes(done, partial(_say_done, text))


@options.command("archive", "4f2a9c1e")
@_names
@options.dry_run
def archive_command(names: tuple[str, ...], dry_run: bool) -> int:
    """Set DSH's own archive flag on sessions."""
    text = _("Would archive {session}") if dry_run else _("Archived {session}")
    return _carry_out_for_each(names, partial(trash.ArchivePlan, archive=True), text, dry_run=dry_run)


@options.command("unarchive", "4f2a9c1e")
@_names
@options.dry_run
def unarchive_command(names: tuple[str, ...], dry_run: bool) -> int:
    """Take sessions out of DSH's archive."""
    text = _("Would unarchive {session}") if dry_run else _("Unarchived {session}")
    return _carry_out_for_each(names, partial(trash.ArchivePlan, archive=False), text, dry_run=dry_run)


def _say_removal(planned: RemovalResult, *, purge: bool) -> None:
    text = (
        _("Purge {session}: destroy its log for good{subagents}.")
        if purge
        else _("Delete {session}: move its log to the trash{subagents}.")
    )
    subagents = ngettext(", with {count} subagent", ", with {count} subagents", planned.subagents)
    session = output.titled(planned.id, planned.title)
    say(text.format(session=session, subagents=subagents if planned.subagents else ""))
    if planned.rollback:
        say_plan(planned.rollback)
    for notice in planned.notices:
        say(_("Note: {note}", note=notice))


def _say_removed(done: RemovalResult, planned: RemovalResult, *, purge: bool) -> None:
    if done.state != "rollback_failed":
        _say_done(_("Purged {session}") if purge else _("Deleted {session}"), done)
        output.listing(
            _("Copies that `git dsh recover` keeps for 30 days, or until `git dsh gc --prune=now`:"),
            done.copies,
            most=20,
        )
        return
    _say_done(_("Not finished: {session}"), done)
    if done.rollback and (not planned.rollback or done.rollback.conflicts != planned.rollback.conflicts):
        say_conflicts(done.rollback)
    output.listing(_("Still in doubt:"), done.failures)
    if done.rollback:
        hint_at_settling(done.rollback, is_forced=False)
    output.hint(Reason("journal-stays"))


def _plan_removals(
    sessions: list[Session], settings: RemovalOptions
) -> tuple[dict[str, trash.RemovalPlan], list[Outcome[RemovalResult]]]:
    """Return each session's plan by its id, and each plan's preview or error."""
    plans = {plan.session.id: plan for plan in trash.plan_removals(sessions, settings)}
    return plans, outcomes.each(plans, lambda session_id: plans[session_id].preview)


def _remove(names: tuple[str, ...], settings: RemovalOptions, *, dry_run: bool, yes: bool) -> int:
    """Plan a delete or a purge, ask, carry it out, and return the exit status."""
    if settings.force and settings.keep_mine:
        raise UsageError("force-or-keep-mine")
    names = names or (picking.session_id(),)
    catalog = options.catalog()
    named = options.for_each(catalog, names, Scope.LOCAL, lambda session: session)
    unknown = [
        Outcome[RemovalResult](outcome.name, error=outcome.error) for outcome in named if outcome.error
    ]
    sessions = [outcome.result for outcome in named if outcome.result]
    plans, previews = _plan_removals(sessions, settings)
    if not (dry_run or yes):
        results = [preview.result for preview in previews if preview.result]
        answers = {result.id: ask_about(result.rollback) for result in results if result.rollback}
        if any(answers.values()):
            plans, previews = _plan_removals(sessions, replace(settings, answers=answers))
    previews = unknown + previews
    if dry_run:
        return output.outcomes(previews, partial(_say_removal, purge=settings.purge))
    ready = {preview.result.id: preview.result for preview in previews if preview.result}
    shown = {session_id: None if yes else plans[session_id].fingerprint for session_id in ready}
    for planned in ready.values():
        _say_removal(planned, purge=settings.purge)
    if ready and not yes:
        with output.reassuring():
            output.require_consent(_("Go ahead?"))
    done = [preview for preview in previews if preview.error]
    done += outcomes.each(ready, lambda session_id: plans[session_id].run(shown[session_id]))
    status = output.outcomes(
        done, lambda result: _say_removed(result, ready[result.id], purge=settings.purge)
    )
    has_unfinished = any(outcome.result and outcome.result.state != "complete" for outcome in done)
    return status or int(has_unfinished)


def _removal_options(function: Callable[..., int]) -> Callable[..., int]:
    for decorate in (
        options.yes,
        options.dry_run,
        uncertain_option,
        keep_mine_option,
        click.option(
            "--force",
            is_flag=True,
            help="Overwrite the lines that conflict, and accept untracked turns or a missing log.",
        ),
        click.option("--committed", is_flag=True, help="Also roll back changes that are already committed."),
        click.option("--keep-changes", is_flag=True, help="Leave the session's changes in the worktree."),
        click.argument("names", nargs=-1, metavar="[SESSION...]"),
    ):
        function = decorate(function)
    return function


@options.command("delete", "4f2a9c1e", "4f2a9c1e --keep-changes")
@_removal_options
def delete_command(
    names: tuple[str, ...], dry_run: bool, yes: bool, uncertain: Uncertain | None, **choices: bool
) -> int:
    """Roll sessions back, and move them to the trash.

    Changes that are already committed stay. So do exports and refs; see `retract`.
    """
    settings = RemovalOptions(purge=False, uncertain=uncertain, answers={}, forced={}, kept={}, **choices)
    return _remove(names, settings, dry_run=dry_run, yes=yes)


@options.command("purge", "4f2a9c1e")
@_removal_options
def purge_command(
    names: tuple[str, ...], dry_run: bool, yes: bool, uncertain: Uncertain | None, **choices: bool
) -> int:
    """Delete sessions, then destroy their logs and journals for good.

    Copies of the files that the rollback or the session replaced stay for 30 days; see `recover`.
    """
    settings = RemovalOptions(purge=True, uncertain=uncertain, answers={}, forced={}, kept={}, **choices)
    return _remove(names, settings, dry_run=dry_run, yes=yes)


@options.command("restore", "4f2a9c1e")
@_names
@options.dry_run
def restore_command(names: tuple[str, ...], dry_run: bool) -> int:
    """Bring sessions back from the trash, ready to resume."""
    text = _("Would restore {session}") if dry_run else _("Restored {session}")
    return _carry_out_for_each(names, trash.RestorePlan, text, dry_run=dry_run)


@options.command("open", "fix", "fix src/app.py --app vscode", "--list-apps")
@click.argument("name", required=False, metavar="[SESSION]")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH...]")
@click.option("--app", metavar="NAME", help="Open with this application instead of the file manager.")
@click.option("--list-apps", is_flag=True, help="List the applications that are installed.")
@options.dry_run
def open_command(
    name: str | None, paths: tuple[Path, ...], app: str | None, list_apps: bool, dry_run: bool
) -> None:
    """Show a session's files in the file manager or an application."""
    if list_apps:
        _list_applications()
        return
    if not name:
        raise UsageError("session-or-list-apps")
    plan = review.open_in_app.OpenPlan(options.session(name), [path.absolute() for path in paths], app)
    opened = options.carry_out(plan, dry_run=dry_run)
    output.document(opened)
    output.listing(_("Would open:") if dry_run else _("Opened:"), opened.paths)


def _list_applications() -> None:
    installed = review.open_in_app.applications()
    output.document({"apps": installed})
    if installed:
        output.table((_("APP"), _("COMMAND")), [(name, " ".join(words)) for name, words in installed.items()])
    else:
        say(_("No known application is installed."))
