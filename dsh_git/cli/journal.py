"""track, changes, resources and diff."""

import sys
from pathlib import Path

import click

from dsh_git.actions import changes, journals, patches, track
from dsh_git.actions.project import Project
from dsh_git.cli import options, output
from dsh_git.cli.output import count, note, say
from dsh_git.errors import UsageError
from dsh_git.jsontext import Object
from dsh_git.rollback.selection import Selection
from dsh_git.terminal import escape, one_line


def selection_of(
    project: Project, turns: tuple[int, ...], since_turn: int | None, paths: tuple[Path, ...]
) -> Selection:
    if turns and since_turn:
        raise UsageError("give either --turn or --since-turn")
    return Selection(turns, since_turn, tuple(map(project.repo.relative, paths)))


def _what(row: changes.Row) -> str:
    details = row.details
    name = (
        f"{details['from']} -> {row.name}"
        if "from" in details
        else row.name + "/" * (row.type == "directory")
    )
    if row.type == "dependency":
        name += " " + " -> ".join(str(details[key]) for key in ("before", "version") if details.get(key))
    extras = [
        f"from {details['url']}" if "url" in details else "",
        f"pid {details['pid']}" if "pid" in details else "",
    ]
    extras += [f"{details.get('scope', '')} scope" if row.type == "environment" else ""]
    extras += ["uncertain" * (not row.certain), "rolled back" * row.undone]
    return name + (f" ({', '.join(filter(None, extras))})" if any(extras) else "")


def say_gaps(gaps: list[Object]) -> None:
    lines = [f"turn {gap['turn']}, {gap['tool']}: {gap['reason']}" for gap in gaps]
    output.listing("Gaps in tracking, where changes may be missing:", list(dict.fromkeys(lines)), most=10)


@options.command("track", "fix -- make format", "fix")
@click.argument("session")
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@options.dry_run
def track_command(session: str, command: tuple[str, ...], dry_run: bool) -> int:
    """Run a command as one turn of a session, so that it can be rolled back.

    SESSION is any name. The command's exit status is passed on. With no COMMAND: take the baseline,
    or claim for SESSION what has changed since the last scan.
    """
    project = options.project()
    if not session.strip():
        raise UsageError("the session needs a name")
    if dry_run:
        track.require_trackable(project, session)
        output.document({"session": session, "ran": False})
        say(f"Would {'run the command as a turn of' if command else 'scan the worktree for'} {session}.")
        return 0
    done = track.track(
        project, session, command, Path.cwd(), output=sys.stderr.fileno() if output.wants_json else None
    )
    output.document(done)
    if command:  # Standard output is the command's.
        note(f"dsh-git: turn {done.turn} of {session}: {count(len(done.changes), 'change')}")
    elif done.took_baseline:
        say(f"Took the baseline of {session}.")
    else:
        say(f"Turn {done.turn} of {session}: {count(len(done.changes), 'change')}")
        for row in done.changes:
            say(f"  {row.action:<9} {one_line(_what(row))}")
    if done.warning:
        note(f"warning: tracking failed: {done.warning}")
    return done.status


@options.command("changes", "fix", "fix --turn 2")
@click.argument("session")
@options.turn
@options.since_turn
@options.paths
def changes_command(
    session: str, turns: tuple[int, ...], since_turn: int | None, paths: tuple[Path, ...]
) -> None:
    """List a session's journal, call by call."""
    project = options.project()
    found = journals.find(project, session)
    rows = changes.journal_rows(found, selection_of(project, turns, since_turn, paths))
    output.document(
        {
            "session": found.session,
            "changes": rows,
            "gaps": found.gaps,
            "head_moves": found.history.head_moves,
        }
    )
    if rows:
        output.table(
            ("TURN", "TOOL", "TYPE", "ACTION", "WHAT"),
            [(row.turn, row.tool, row.type, row.action, _what(row)) for row in rows],
        )
    else:
        say("No changes.")
    for move in found.history.head_moves:
        say(f"HEAD moved from {move['from'][:8]} to {move['to'][:8]} in turn {move['turn']}.")
    say_gaps(found.gaps)


@options.command("resources", "fix")
@click.argument("session")
def resources_command(session: str) -> None:
    """Show a session's net effect, with owner and present state."""
    effect = changes.effect(journals.find(options.project(), session))
    output.document(effect)
    if effect.resources:
        output.table(
            ("TYPE", "ACTION", "OWNER", "NOW", "WHAT"),
            [(row.type, row.action, row.owner, row.present, _what(row)) for row in effect.resources],
        )
    else:
        say("No net changes.")
    if effect.preexisting is not None:
        say(f"{count(effect.preexisting, 'preexisting file')} untouched.")
    output.listing("Not covered:", [f"{path}: {why}" for path, why in effect.uncovered.items()], most=20)
    say_gaps(effect.gaps)


@options.command("diff", "fix", "fix --since-turn 3 -- src")
@click.argument("session")
@options.turn
@options.since_turn
@options.paths
def diff_command(
    session: str, turns: tuple[int, ...], since_turn: int | None, paths: tuple[Path, ...]
) -> None:
    """Show a session's changes as a patch, with secrets redacted."""
    project = options.project()
    found = journals.find(project, session)
    files = patches.diff(found, selection_of(project, turns, since_turn, paths), project.rules)
    output.document({"session": found.session, "files": files})
    for one in () if output.wants_json else files:
        if sys.stdout.isatty():
            for line in escape(one.patch.replace("\r\n", "\n")).splitlines():
                click.secho(
                    line,
                    fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]),
                    bold=line.startswith("diff"),
                )
        else:  # Line ends and encodings stay, so that the patch applies.
            sys.stdout.buffer.write(one.patch.replace("\x1b", "\\x1b").encode(errors="surrogateescape"))
