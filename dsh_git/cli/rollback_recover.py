"""rollback, apply, recover and gc."""

from dataclasses import replace
from pathlib import Path

import click

from dsh_git import limits, rollback, trash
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
from dsh_git.messages import _, ngettext
from dsh_git.project import Project
from dsh_git.rollback import Request, RollbackPlan, RollbackReport, Uncertain
from dsh_git.terminal import short

_force = click.option("--force", is_flag=True, help="Overwrite the lines that conflict. Copies are kept.")


def _carry_out(project: Project, request: Request, *, dry_run: bool, yes: bool) -> int:
    """Run a request, or with -n only show its plan, and return the exit status."""
    if dry_run:
        report = RollbackPlan(project, request).preview
        say_plan(report)
    else:
        with output.reassuring():
            report = _ask_and_run(project, request, yes=yes)
    output.document(report)
    if report.ran and report.has_work:
        paths = ngettext("{count} path", "{count} paths", len(report.steps))
        conflicts = ngettext("{count} conflict", "{count} conflicts", len(report.conflicts))
        text = _("Changed {paths}, with {conflicts}.") if report.conflicts else _("Changed {paths}.")
        say(text.format(paths=paths, conflicts=conflicts))
        if report.steps and request.kind != "undo":
            output.hint(_("`git dsh rollback --undo` reverses this"))
    hint_at_settling(report, is_forced=request.force)
    return int(not report.is_complete)


def _ask_and_run(project: Project, request: Request, *, yes: bool) -> RollbackReport:
    plan = RollbackPlan(project, request)
    if yes:
        report = plan.run()
        say_plan(report)
        return report
    if answers := ask_about(plan.preview):
        plan = RollbackPlan(project, replace(request, answers=answers))
    say_plan(plan.preview)
    if plan.is_idle:
        return plan.preview
    report = options.confirm(plan, _("Go ahead?")) if plan.preview.has_work else plan.run(plan.fingerprint)
    if report.conflicts != plan.preview.conflicts:
        say_conflicts(report)
    return report


def _settle_interrupted(project: Project, *, abort: bool, dry_run: bool) -> int:
    report = options.carry_out(rollback.SettlePlan(project, abort=abort), dry_run=dry_run)
    say_plan(report)
    output.document(report)
    if report.ran:
        say(_("Reversed.") if abort else _("Finished."))
    return int(not report.is_complete)


@options.command("rollback", "fix", "fix --turn 3 -- src/app.py", "--undo")
@click.argument("name", required=False, metavar="[SESSION]")
@options.turn
@options.since_turn
@options.paths
@_force
@keep_mine_option
@uncertain_option
@click.option(
    "--undo", "action", flag_value="undo", help="Reverse the last rollback or apply, of SESSION if given."
)
@click.option("--continue", "action", flag_value="continue", help="Finish an interrupted rollback.")
@click.option("--abort", "action", flag_value="abort", help="Reverse an interrupted rollback.")
@options.dry_run
@options.yes
def rollback_command(
    name: str | None,
    turns: tuple[int, ...],
    since_turn: int | None,
    paths: tuple[Path, ...],
    force: bool,
    keep_mine: bool,
    uncertain: Uncertain | None,
    action: str | None,
    dry_run: bool,
    yes: bool,
) -> int:
    """Undo what a session did, and nobody else's work.

    Shows its plan and asks. Whatever it replaces is kept first. It never touches HEAD, the index, a
    branch or the stash. Exits with 1 if a conflict, an uncertain change or an untracked turn is left.
    """
    project = options.project()
    selection = options.selection(project, turns, since_turn, paths)
    if action and not selection.is_everything:
        raise UsageError("takes-no-selection", option=f"--{action}")
    if action in ("continue", "abort"):
        return _settle_interrupted(project, abort=action == "abort", dry_run=dry_run)
    if not name and not action:
        name = picking.session_id(with_journal=True)
    request = Request(
        kind="undo" if action else "rollback",
        session=options.session(name) if name else None,
        selection=selection,
        force=force,
        uncertain=uncertain,
        keep_mine=keep_mine,
    )
    return _carry_out(project, request, dry_run=dry_run, yes=yes)


@options.command("apply", "4f2a9c1e", "4f2a9c1e -- src")
@click.argument("name", metavar="EXPORT")
@options.turn
@options.since_turn
@options.paths
@_force
@keep_mine_option
@uncertain_option
@options.dry_run
@options.yes
def apply_command(
    name: str,
    turns: tuple[int, ...],
    since_turn: int | None,
    paths: tuple[Path, ...],
    force: bool,
    keep_mine: bool,
    uncertain: Uncertain | None,
    dry_run: bool,
    yes: bool,
) -> int:
    """Replay a shared session's changes in this worktree.

    It plans, asks and keeps copies as a rollback does, and `rollback --undo` reverses it.
    """
    session = options.session(name)
    request = Request(
        kind="apply",
        session=session,
        selection=options.selection(session.project, turns, since_turn, paths),
        force=force,
        uncertain=uncertain,
        keep_mine=keep_mine,
    )
    return _carry_out(session.project, request, dry_run=dry_run, yes=yes)


@options.command("recover", "", "notes.md", "notes.md --from 12")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH...]")
@click.option("--from", "source", metavar="ID", help="Bring back the copy with this id, not the newest.")
@options.dry_run
@options.yes
def recover_command(paths: tuple[Path, ...], source: str | None, dry_run: bool, yes: bool) -> int:
    """List or bring back files that dsh-git replaced or removed.

    Copies are kept for 30 days, also of what a purged session had itself destroyed. With no PATH and no
    --from, it lists them. What it replaces is kept too.
    """
    project = options.project()
    if paths or source:
        selection = options.selection(project, (), None, paths)
        request = Request(kind="recover", session=None, selection=selection, source=source)
        return _carry_out(project, request, dry_run=dry_run, yes=yes)
    _list_copies(project)
    return 0


def _list_copies(project: Project) -> None:
    copies = rollback.backups.listing(project)
    output.document({"copies": copies})
    if not copies:
        say(_("No copies are kept."))
        return
    rows = [
        (
            copy.id,
            output.moment(copy.time),
            _("the session") if copy.is_from_before else copy.command,
            short(copy.session),
            limits.describe(copy.size),
            copy.path,
        )
        for copy in copies
    ]
    output.table((_("ID"), _("WHEN"), _("REPLACED BY"), _("SESSION"), _("SIZE"), _("PATH")), rows)


@options.command("gc", "", "-n", "--prune=now")
@click.option(
    "--prune",
    type=click.Choice(["now"]),
    help="Count everything as old: destroy all copies, and journals if need be.",
)
@options.dry_run
@options.yes
def gc_command(prune: str | None, dry_run: bool, yes: bool) -> None:
    """Prune the private store.

    Drops what nothing needs, and copies that are over 30 days old. Journals of that age go too, oldest
    first, while that helps the store to fit max_store_size. The trash, live sessions and an unfinished
    rollback are always kept.
    """
    plan = trash.PrunePlan(options.project(), now=bool(prune))
    if plan.destroys and not (dry_run or yes):
        output.listing(_("These would no longer be rolled back:"), plan.preview.sessions_dropped)
        question = _("Destroy every copy that `recover` and `rollback --undo` could bring back?")
        done = options.confirm(plan, question)
    else:
        done = options.carry_out(plan, dry_run=dry_run)
    output.document(done)
    before = limits.describe(done.before)
    after = limits.describe(max(0, done.after))
    limit = limits.describe(done.limit)
    if dry_run:
        sizes = _("Private store: {before} would become {after}; the limit is {limit}.")
        heading = _("These would no longer be rolled back:")
    else:
        sizes = _("Private store: {before} is now {after}; the limit is {limit}.")
        heading = _("These can no longer be rolled back:")
    say(sizes.format(before=before, after=after, limit=limit))
    output.listing(heading, done.sessions_dropped)
