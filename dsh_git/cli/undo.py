"""rollback, apply and gc."""

from pathlib import Path

import click

from dsh_git import lifecycle, limits, rollback
from dsh_git.cli import options, output
from dsh_git.cli.journal import say_gaps
from dsh_git.cli.output import say
from dsh_git.errors import UsageError
from dsh_git.messages import _, ngettext
from dsh_git.project import Project
from dsh_git.rollback import Request, RollbackReport
from dsh_git.terminal import one_line

_force = click.option(
    "--force", is_flag=True, help="Overwrite conflicts, and include uncertain changes. Copies are kept."
)


def say_plan(report: RollbackReport) -> None:
    headings = {
        "rollback": _("Roll back {session}:"),
        "apply": _("Apply {session}:"),
        "undo": _("Undo the last rollback of {session}:"),
        "abort": _("Reverse the rollback of {session}:"),
    }
    rows = [
        (_("stop"), _("process {pid} ({name})", pid=process.pid, name=process.name))
        for process in report.processes
    ]
    rows += [(_(step.action), step.path) for step in report.steps]
    rows += [
        (_("restore"), _("the host's variable {name}", name=variable.name)) for variable in report.variables
    ]
    lines = [f"{output.padded(action, 8)} {what}" for action, what in rows]
    output.listing(
        headings[report.kind].format(session=one_line(report.session)), lines or [_("nothing to change")]
    )
    say_conflicts(report)
    output.reasons(_("Left alone:"), report.left_alone)
    output.listing(_("Uncertain, and undone only when named or with --force:"), report.uncertain)
    uncovered = {path: why for path, why in report.uncovered.items() if path not in report.left_alone}
    output.reasons(_("Not covered:"), uncovered, most=10)
    say_gaps(report.gaps)
    if report.commits_since:
        say(_("Commits since the baseline stay: {commits}", commits=" ".join(report.commits_since)))
    for note in report.notes:
        say(_("Note: {note}", note=one_line(str(note))))


def say_conflicts(report: RollbackReport) -> None:
    if report.conflicts:
        say(_("Conflicts, which are left alone:"))
    for conflict in report.conflicts:
        say(one_line(f"  {conflict.path}: {conflict.reason}"))
        say(
            "    " + _("expected {expected}, found {found}", expected=conflict.expected, found=conflict.found)
        )


def _carry_out(project: Project, request: Request, *, dry_run: bool, yes: bool) -> int:
    if dry_run:
        say_plan(report := rollback.preview(project, request))
    else:
        with output.reassuring():
            report = _run(project, request, yes=yes)
    output.document(report)
    if report.ran and report.has_work:
        paths = ngettext("{count} path", "{count} paths", len(report.steps))
        conflicts = ngettext("{count} conflict", "{count} conflicts", len(report.conflicts))
        text = _("Changed {paths}, with {conflicts}.") if report.conflicts else _("Changed {paths}.")
        say(text.format(paths=paths, conflicts=conflicts))
        if report.steps and request.kind != "undo":
            output.hint(_("`git dsh rollback --undo` reverses this"))
    if report.conflicts and not request.force:
        output.hint(_("--force overwrites conflicts and includes uncertain changes; --undo reverses it"))
    return int(bool(report.conflicts))


def _run(project: Project, request: Request, *, yes: bool) -> RollbackReport:
    say_plan(planned := rollback.run(project, request) if yes else rollback.preview(project, request))
    if yes or not planned.has_work:
        return planned
    output.require_consent(_("Go ahead?"))
    report = rollback.run(project, request, expected=planned.id)
    if report.conflicts != planned.conflicts:
        say_conflicts(report)
    return report


@options.command("rollback", "fix", "fix --turn 3 -- src/app.py", "--undo")
@click.argument("name", required=False, metavar="[SESSION]")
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
    name: str | None,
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
    selection = options.selection(project, turns, since_turn, paths)
    if action and not selection.is_everything:
        raise UsageError("takes-no-selection", option=f"--{action}")
    if action in ("continue", "abort"):
        say_plan(report := rollback.settle(project, abort=action == "abort", dry_run=dry_run))
        output.document(report)
        if report.ran:
            say(_("Reversed.") if action == "abort" else _("Finished."))
        return int(bool(report.conflicts))
    if not name and not action:
        raise UsageError("name-the-session")
    request = Request(
        "undo" if action else "rollback", options.session(name) if name else None, selection, force
    )
    return _carry_out(project, request, dry_run=dry_run, yes=yes)


@options.command("apply", "4f2a9c1e", "4f2a9c1e -- src")
@click.argument("name", metavar="EXPORT")
@options.turn
@options.since_turn
@options.paths
@_force
@options.dry_run
@options.yes
def apply_command(
    name: str,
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
    session = options.session(name)
    request = Request("apply", session, options.selection(session.project, turns, since_turn, paths), force)
    return _carry_out(session.project, request, dry_run=dry_run, yes=yes)


@options.command("gc", "", "-n")
@options.dry_run
def gc_command(dry_run: bool) -> None:
    """Prune the private store.

    Drops what nothing needs, then the oldest journals until the store fits max_store_size. The trash,
    live sessions, an unfinished rollback and the latest --undo are always kept.
    """
    done = lifecycle.gc.collect(options.project(), dry_run=dry_run)
    output.document(done)
    before, after, limit = map(limits.describe, (done.before, max(0, done.after), done.limit))
    if dry_run:
        say(
            _(
                "Private store: {before} would become {after}; the limit is {limit}.",
                before=before,
                after=after,
                limit=limit,
            )
        )
        output.listing(_("These would no longer be rolled back:"), done.sessions_dropped)
    else:
        say(
            _(
                "Private store: {before} is now {after}; the limit is {limit}.",
                before=before,
                after=after,
                limit=limit,
            )
        )
        output.listing(_("These can no longer be rolled back:"), done.sessions_dropped)
