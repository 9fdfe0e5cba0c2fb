"""rollback, apply and gc."""

from pathlib import Path

import click

from dsh_git import limits
from dsh_git.actions import gc, rollback
from dsh_git.actions.planning import Report, Request
from dsh_git.actions.project import Project
from dsh_git.cli import options, output
from dsh_git.cli.journal import say_gaps, selection_of
from dsh_git.cli.output import count, say
from dsh_git.errors import UsageError
from dsh_git.terminal import one_line

_TITLES = {
    "rollback": "Roll back",
    "apply": "Apply",
    "undo": "Undo the last rollback of",
    "abort": "Reverse the rollback of",
}
_force = click.option(
    "--force", is_flag=True, help="Overwrite conflicts, and include uncertain changes. Copies are kept."
)


def say_plan(report: Report) -> None:
    say(f"{_TITLES[report.kind]} {one_line(report.session)}:")
    for process in report.processes:
        say(f"  {'stop':<8} process {process.pid} ({one_line(process.name)})")
    for step in report.steps:
        say(f"  {step.action:<8} {one_line(step.path)}")
    for variable in report.variables:
        say(f"  {'restore':<8} the host's variable {one_line(variable['name'])}")
    if not report.has_work:
        say("  nothing to change")
    say_conflicts(report)
    output.listing("Left alone:", [f"{path}: {why}" for path, why in report.left_alone.items()])
    output.listing("Uncertain, and undone only when named or with --force:", report.uncertain)
    uncovered = [f"{path}: {why}" for path, why in report.uncovered.items() if path not in report.left_alone]
    output.listing("Not covered:", uncovered, most=10)
    say_gaps(report.gaps)
    if report.commits_since:
        say(f"Commits since the baseline stay: {' '.join(report.commits_since)}")
    for line in report.notes:
        say(f"Note: {one_line(line)}")


def say_conflicts(report: Report) -> None:
    if report.conflicts:
        say("Conflicts, which are left alone:")
    for one in report.conflicts:
        say(one_line(f"  {one.path}: {one.reason}"))
        say(f"    expected {one.expected}, found {one.found}")


def _carry_out(project: Project, request: Request, *, dry_run: bool, yes: bool) -> int:
    if yes and not dry_run:
        say_plan(report := rollback.run(project, request))
    else:
        say_plan(report := rollback.preview(project, request))
        if report.has_work and not dry_run:
            output.require_consent("Go ahead?")
            planned, report = report, rollback.run(project, request, expected=report.id)
            if report.conflicts != planned.conflicts:
                say_conflicts(report)
    output.document(report)
    if report.ran and report.has_work:
        conflicts = f", with {count(len(report.conflicts), 'conflict')}" if report.conflicts else ""
        say(f"Changed {count(len(report.steps), 'path')}{conflicts}.")
        if report.steps and request.kind != "undo":
            output.hint("`git dsh rollback --undo` reverses this")
    if report.conflicts and not request.force:
        output.hint("--force overwrites conflicts and includes uncertain changes; --undo reverses it")
    return int(bool(report.conflicts))


@options.command("rollback", "fix", "fix --turn 3 -- src/app.py", "--undo")
@click.argument("session", required=False)
@options.turn
@options.since_turn
@options.paths
@_force
@click.option(
    "--undo", "action", flag_value="undo", help="Reverse the last rollback or apply, of SESSION if given."
)
@click.option("--continue", "action", flag_value="continue", help="Finish an interrupted rollback.")
@click.option("--abort", "action", flag_value="abort", help="Reverse an interrupted rollback.")
@options.dry_run
@options.yes
def rollback_command(
    session: str | None,
    turns: tuple[int, ...],
    since_turn: int | None,
    paths: tuple[Path, ...],
    force: bool,
    action: str | None,
    dry_run: bool,
    yes: bool,
) -> int:
    """Undo what a session did, and nobody else's work.

    Shows its plan and asks. Whatever it replaces is kept first. It never touches HEAD, the index, a
    branch or the stash. Exits with 1 if there are conflicts.
    """
    project = options.project()
    selection = selection_of(project, turns, since_turn, paths)
    if action and not selection.is_everything:
        raise UsageError(f"--{action} takes no turns or paths")
    if action in ("continue", "abort"):
        say_plan(report := rollback.settle(project, abort=action == "abort", dry_run=dry_run))
        output.document(report)
        if report.ran:
            say("Reversed." if action == "abort" else "Finished.")
        return int(bool(report.conflicts))
    if not session and not action:
        raise UsageError("name the session to roll back", hint="see `git dsh sessions`")
    return _carry_out(
        project,
        Request("undo" if action else "rollback", session, selection, force),
        dry_run=dry_run,
        yes=yes,
    )


@options.command("apply", "4f2a9c1e", "4f2a9c1e -- src")
@click.argument("export")
@options.turn
@options.since_turn
@options.paths
@_force
@options.dry_run
@options.yes
def apply_command(
    export: str,
    turns: tuple[int, ...],
    since_turn: int | None,
    paths: tuple[Path, ...],
    force: bool,
    dry_run: bool,
    yes: bool,
) -> int:
    """Replay a shared session's changes in this worktree.

    It plans, asks and keeps copies as a rollback does, and `rollback --undo` reverses it.
    """
    project = options.project()
    request = Request("apply", export, selection_of(project, turns, since_turn, paths), force)
    return _carry_out(project, request, dry_run=dry_run, yes=yes)


@options.command("gc", "", "-n")
@options.dry_run
def gc_command(dry_run: bool) -> None:
    """Prune the private store.

    Drops what nothing needs, then the oldest journals until the store fits max_store_size. The trash,
    live sessions, an unfinished rollback and the latest --undo are always kept.
    """
    done = gc.collect(options.project(), dry_run=dry_run)
    output.document(done)
    before, after, limit = map(limits.describe, (done.before, max(0, done.after), done.limit))
    say(f"Private store: {before} {'would become' if dry_run else 'is now'} {after}; the limit is {limit}.")
    output.listing(f"These {'would' if dry_run else 'can'} no longer be rolled back:", done.sessions_dropped)
