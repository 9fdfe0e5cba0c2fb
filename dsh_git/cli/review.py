"""log and blame."""

import textwrap
from pathlib import Path

import click

from dsh_git import review
from dsh_git.cli import options, output
from dsh_git.cli.output import say
from dsh_git.errors import UsageError
from dsh_git.messages import _
from dsh_git.terminal import one_line


@options.command("log", "", "main..feature")
@click.argument("revisions", default="HEAD", metavar="[REV-RANGE]")
def log_command(revisions: str) -> None:
    """List the sessions behind a range of commits."""
    linked = review.log(options.catalog(), revisions)
    output.document({"sessions": linked})
    for session in linked:
        title = (
            one_line(session.title) if session.available else _("(not in this clone; try `git dsh fetch`)")
        )
        say(f"{session.id}  {title}".rstrip())
        say("  " + _("commits: {commits}", commits=" ".join(commit[:10] for commit in session.commits)))
    if not linked:
        say(_("No sessions are linked to these commits."))


@options.command("blame", "src/app.py:42")
@click.argument("place", metavar="FILE:LINE")
def blame_command(place: str) -> None:
    """Show the session, turn and prompt that wrote a line."""
    file, _colon, line = place.rpartition(":")
    if not file or not line.isdecimal():
        raise UsageError("give-file-and-line")
    catalog = options.catalog()
    blame = review.blame(catalog, catalog.project.repo.relative(Path(file)), int(line))
    output.document(blame)
    commit = _("commit {commit}", commit=blame.commit[:10]) if blame.commit else _("not committed")
    say(f"{one_line(blame.file)}:{blame.line}, {commit}")
    if not blame.session:
        say(_("dsh-git does not know which session, if any, wrote this line."))
        return
    say(_("Session: {session} {title}", session=blame.session, title=one_line(blame.title)).rstrip())
    say(_("Turn: {turn}", turn=blame.turn))
    say(
        _("Prompt:") + "\n" + textwrap.indent(blame.prompt, "    ")
        if blame.prompt
        else _("Prompt: not available")
    )
