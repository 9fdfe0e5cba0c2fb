"""track, changes, resources and diff."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from dsh_git import journal, line_ends, rollback, track, trash
from dsh_git.cli import options, output
from dsh_git.cli.output import note, say
from dsh_git.errors import DshGitError, UsageError, explain
from dsh_git.journal import ChangeRow, Gap
from dsh_git.messages import Reason, _, ngettext
from dsh_git.terminal import escape, one_line

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def _label_with_remarks(row: ChangeRow) -> str:
    remarks = [str(remark) for remark in row.remarks]
    if not row.certain:
        remarks.append(_("uncertain"))
    if row.undone:
        remarks.append(_("rolled back"))
    said = ", ".join(filter(None, remarks))
    return f"{row.label} ({said})" if said else row.label


def describe_gap(gap: Gap) -> str:
    if not gap.tool:
        return _("turn {turn}: {reason}", turn=gap.turn, reason=gap.reason)
    return _("turn {turn}, {tool}: {reason}", turn=gap.turn, tool=gap.tool, reason=gap.reason)


def say_gaps(gaps: Sequence[Gap]) -> None:
    output.listing(
        _("Gaps in tracking, where changes may be missing:"),
        list(dict.fromkeys(map(describe_gap, gaps))),
        most=10,
    )


@options.command("track", "fix -- make format", "fix")
@click.argument("session")
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@options.dry_run
def track_command(session: str, command: tuple[str, ...], dry_run: bool) -> int:
    """Run a command as one turn of a session, so that it can be rolled back.

    SESSION is any name. The command's exit status is passed on. With no COMMAND: take the baseline,
    or claim for SESSION what has changed since the last scan.
    """
    catalog = options.catalog()
    project = catalog.project
    if not session.strip():
        raise UsageError("session-needs-a-name")
    if re.fullmatch("[0-9a-f]{8}", session):  # As `sessions` shows an id, so it is no new name.
        session = next((known for known in catalog.own if known.endswith(session)), session)
    trash.require_not_purged(catalog.session(session))
    if dry_run:
        track.require_trackable(project)
        output.document({"session": session, "ran": False})
        text = (
            _("Would run the command as a turn of {session}.")
            if command
            else _("Would scan the worktree for {session}.")
        )
        say(text.format(session=session))
        return 0
    redirected_to = sys.stderr.fileno() if output.wants_json else None
    done = track.track(project, session, command, Path.cwd(), output=redirected_to)
    try:
        trash.gc.keep_within_limit(project, session)
    except (DshGitError, OSError) as error:
        done.warning = done.warning or explain(error).reason
    output.document(done)
    _say_turn(done, ran_command=bool(command))
    return done.status


def _say_turn(done: track.TrackedTurn, *, ran_command: bool) -> None:
    changes = ngettext("{count} change", "{count} changes", len(done.changes))
    if done.launch_failure:
        note(f"git dsh track: {done.launch_failure}")
    if ran_command:  # Standard output is the command's.
        text = _("dsh-git: turn {turn} of {session}: {changes}")
        note(text.format(turn=done.turn, session=done.session, changes=changes))
    elif done.took_baseline:
        say(_("Took the baseline of {session}.", session=done.session))
    else:
        text = _("Turn {turn} of {session}: {changes}")
        say(text.format(turn=done.turn, session=done.session, changes=changes))
        for row in done.changes:
            say(f"  {output.padded(_(row.action), 9)} {one_line(_label_with_remarks(row))}")
    if done.warning:
        output.warn(_("tracking failed: {reason}", reason=done.warning))


@options.command("changes", "fix", "fix --turn 2")
@click.argument("name", metavar="SESSION")
@options.turn
@options.since_turn
@options.paths
def changes_command(
    name: str, turns: tuple[int, ...], since_turn: int | None, paths: tuple[Path, ...]
) -> None:
    """List a session's prompts, and its journal call by call."""
    from dsh_git import review

    session = options.session(name)
    history = journal.history_of(session).joined()
    selection = options.selection(session.project, turns, since_turn, paths)
    rows = journal.change_rows(selection.choose(history.entries), rollback.undone(history))
    prompts = {turn: text for turn, text in review.turns.prompts(session).items() if selection.has_turn(turn)}
    facts = {"changes": rows, "prompts": prompts, "gaps": history.gaps, "head_moves": history.head_moves}
    output.document({"session": history.session, **facts})
    if prompts:
        output.table((_("TURN"), _("PROMPT")), prompts.items())
        say()
    rows, caches = output.without_caches(rows, lambda row: row.name)
    if rows:
        output.table(
            (_("TURN"), _("TOOL"), _("TYPE"), _("ACTION"), _("WHAT")),
            [(row.turn, row.tool, _(row.type), _(row.action), _label_with_remarks(row)) for row in rows],
        )
    elif not caches:
        say(_("No changes."))
    for line in caches:
        say(line)
    for move in history.head_moves:
        text = _("HEAD moved from {start} to {end} in turn {turn}.")
        say(text.format(start=move.start[:8], end=move.end[:8], turn=move.turn))
    say_gaps(history.gaps)
    if journal.is_of_original(history, session):
        output.notices([Reason("changes-of-original", session=history.session)])


@options.command("resources", "fix")
@click.argument("name", metavar="SESSION")
def resources_command(name: str) -> None:
    """Show a session's net effect, with owner and present state."""
    effect = rollback.effect(journal.history_of(options.session(name)))
    output.document(effect)
    if effect.resources:
        output.table(
            (_("TYPE"), _("ACTION"), _("OWNER"), _("NOW"), _("WHAT")),
            [
                (_(row.type), _(row.action), _(row.owner), row.present, _label_with_remarks(row))
                for row in effect.resources
            ],
        )
    else:
        say(_("No net changes."))
    if effect.preexisting is not None:
        count = effect.preexisting
        say(ngettext("{count} preexisting file untouched.", "{count} preexisting files untouched.", count))
    output.reasons(_("Not covered:"), effect.uncovered, most=20)
    say_gaps(effect.gaps)


@options.command("diff", "fix", "fix --since-turn 3 -- src")
@click.argument("name", metavar="SESSION")
@options.turn
@options.since_turn
@options.paths
def diff_command(name: str, turns: tuple[int, ...], since_turn: int | None, paths: tuple[Path, ...]) -> None:
    """Show a session's present effect as a patch, with secrets redacted."""
    session = options.session(name)
    selection = options.selection(session.project, turns, since_turn, paths)
    is_partial = False
    try:
        history = journal.history_of(session).joined()
        files = journal.diff(history, selection, session.project.rules, rollback.undone(history))
    except journal.UntrackedError:
        from dsh_git import review

        if not session.export:
            raise
        files = review.edits_in_log(session, selection)
        is_partial = True
        output.warn(
            _("this clone has no journal for it, so these are only the edits that the conversation shows")
        )
        output.hint(
            _("for shell commands' changes too, ask its author to `git dsh push`, and run `git dsh fetch`")
        )
    session_id = session.id if is_partial else history.session
    output.document({"session": session_id, "files": files, "partial": is_partial})
    if not output.wants_json:
        for file in files:
            _print_patch(file.patch)


def _print_patch(patch: str) -> None:
    if sys.stdout.isatty():
        for line in escape(line_ends.to_lf(patch)).splitlines():
            click.secho(line, fg=_COLOURS.get(line[:1]), bold=line.startswith("diff"))
    else:  # Line ends and encodings stay, so that the patch applies.
        sys.stdout.buffer.write(patch.replace("\x1b", "\\x1b").encode(errors="surrogateescape"))
