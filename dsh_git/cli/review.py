"""log and blame."""

import sys
import textwrap
from pathlib import Path

import click

from dsh_git import review
from dsh_git.cli import options, output
from dsh_git.cli.output import say
from dsh_git.errors import UsageError
from dsh_git.messages import _
from dsh_git.terminal import one_line


@options.command("log", "", "main..feature", "-- src/app.py")
@click.argument("words", nargs=-1, metavar="[REV-RANGE] [-- PATH...]")
def log_command(words: tuple[str, ...]) -> None:
    """List the sessions behind a range of commits, or those that changed some paths."""
    catalog = options.catalog()
    # Click drops the `--`, and only it tells a path from a revision.
    count = len(sys.argv) - sys.argv.index("--") - 1 if "--" in sys.argv else max(0, len(words) - 1)
    if len(revisions := words[: len(words) - count]) > 1:
        raise UsageError("one-range-only")
    paths = [catalog.project.repo.relative(Path(path)) for path in words[len(words) - count :]]
    linked = review.log(catalog, revisions[0] if revisions else "HEAD", paths)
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
