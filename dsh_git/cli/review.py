"""log and blame."""

import textwrap
from pathlib import Path

import click

from dsh_git.actions import review
from dsh_git.cli import options, output
from dsh_git.cli.output import say
from dsh_git.errors import UsageError
from dsh_git.terminal import one_line


@options.command("log", "", "main..feature")
@click.argument("revisions", default="HEAD", metavar="[REV-RANGE]")
def log_command(revisions: str) -> None:
    """List the sessions behind a range of commits."""
    found = review.log(options.project(), revisions)
    output.document({"sessions": found})
    for one in found:
        say(
            (
                f"{one.id}  "
                f"{one_line(one.title) if one.available else '(not in this clone; try `git dsh fetch`)'}"
            ).rstrip()
        )
        say(f"  commits: {' '.join(commit[:10] for commit in one.commits)}")
    if not found:
        say("No sessions are linked to these commits.")


@options.command("blame", "src/app.py:42")
@click.argument("place", metavar="FILE:LINE")
def blame_command(place: str) -> None:
    """Show the session, turn and prompt that wrote a line."""
    file, _, line = place.rpartition(":")
    if not file or not line.isdecimal():
        raise UsageError("give a file and a line, as in src/app.py:42")
    project = options.project()
    found = review.blame(project, project.repo.relative(Path(file)), int(line))
    output.document(found)
    say(
        f"{one_line(found.file)}:{found.line}, "
        f"{f'commit {found.commit[:10]}' if found.commit else 'not committed'}"
    )
    if not found.session:
        return say("dsh-git does not know which session, if any, wrote this line.")
    say(f"Session: {found.session} {one_line(found.title)}".rstrip())
    say(f"Turn: {found.turn}")
    return say(
        f"Prompt:\n{textwrap.indent(found.prompt, '    ')}" if found.prompt else "Prompt: not available"
    )
