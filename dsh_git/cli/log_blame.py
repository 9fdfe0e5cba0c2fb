"""log and blame."""

import re
import sys
import textwrap
from pathlib import Path

import click

from dsh_git import review
from dsh_git.cli import options, output
from dsh_git.cli.output import say
from dsh_git.errors import UsageError
from dsh_git.host import conversation
from dsh_git.messages import _
from dsh_git.terminal import one_line, short


@options.command("log", "", "main..feature", "-- src/app.py")
@click.argument("words", nargs=-1, metavar="[REV-RANGE] [-- PATH...]")
def log_command(words: tuple[str, ...]) -> None:
    """List the sessions behind a range of commits, or those that changed some paths."""
    catalog = options.catalog()
    revisions, typed_paths = _revisions_and_paths(words)
    if len(revisions) > 1:
        raise UsageError("one-range-only")
    paths = [catalog.project.repo.relative(Path(path)) for path in typed_paths]
    linked = review.log(catalog, revisions[0] if revisions else "HEAD", paths)
    output.document({"sessions": linked})
    for session in linked:
        if session.available:
            saved = output.moment(session.saved_at / 1000) if session.saved_at else _("not saved")
            facts = ", ".join(filter(None, (session.saved_by, saved)))
            say(one_line(f"{short(session.id)}  {session.title}  ({facts})"))
        else:
            advice = _("(not in this clone; try `git dsh fetch`, with its URL for a fork)")
            say(f"{short(session.id)}  {advice}")
        say("  " + _("commits: {commits}", commits=" ".join(commit[:10] for commit in session.commits)))
    if not linked:
        say(_("No sessions are linked to these commits."))
    output.notices(catalog.passed_over)


def _revisions_and_paths(words: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Split the words at `--`, or without one after the first.

    Click drops the `--`, and only it tells a path from a revision.
    """
    if "--" not in sys.argv:
        return words[:1], words[1:]
    path_count = len(sys.argv) - sys.argv.index("--") - 1
    first_path = len(words) - path_count
    return words[:first_path], words[first_path:]


@options.command("blame", "src/app.py", "-L 40,60 src/app.py", "src/app.py:42")
@click.argument("place", metavar="FILE[:LINE]")
@click.option("-L", "spans", multiple=True, metavar="A,B", help="Only these lines. Repeatable.")
def blame_command(place: str, spans: tuple[str, ...]) -> None:
    """Show the session, turn and prompt that wrote each line of a file."""
    catalog = options.catalog()
    file, _colon, line = place.rpartition(":")
    if file and line.isdecimal() and not Path(place).exists():
        if spans:
            raise UsageError("give-file-and-line")
        path = catalog.project.repo.relative(Path(file))
        _say_line(review.blame(catalog, path, [(int(line), int(line))]))
    else:
        blamed = review.blame(catalog, catalog.project.repo.relative(Path(place)), [*map(_span, spans)])
        output.document(blamed)
        with output.paged():
            _say_file(blamed)
    output.notices(catalog.passed_over)


def _span(typed: str) -> tuple[int, int | None]:
    """Read `A,B`, `A,+N`, `A` or `,B`, as Git does."""
    match = re.fullmatch(r"(?P<start>\d{0,9})(?:,(?P<plus>\+?)(?P<end>\d{0,9}))?", typed, re.ASCII)
    if not match or match["end"] == "0":
        raise UsageError("lines-malformed")
    first = int(match["start"] or 1)
    if not match["end"]:
        return first, None
    end = int(match["end"])
    last = first + end - 1 if match["plus"] else end
    return min(first, last), max(first, last)


def _say_file(blamed: review.BlamedFile) -> None:
    writers = [f"{short(line.session)}:{line.turn}" if line.session else "" for line in blamed.lines]
    width = max(map(len, writers), default=0)
    digits = len(str(blamed.lines[-1].line)) if blamed.lines else 0
    for line, writer in zip(blamed.lines, writers, strict=True):
        say(f"{(line.commit or '0' * 8)[:8]} ({writer:<{width}} {line.line:>{digits}}) {line.text}")
    if blamed.turns:
        say()
    for turn in blamed.turns:
        prompt = conversation.shortened(turn.prompt, 80)
        say(one_line(f"{short(turn.session)}:{turn.turn}  {turn.title}: {prompt}").rstrip(": "))


def _say_line(blamed: review.BlamedFile) -> None:
    (line,) = blamed.lines
    title, prompt = next(((turn.title, turn.prompt) for turn in blamed.turns), ("", ""))
    place = {"file": blamed.file, "line": line.line, "commit": line.commit}
    output.document(place | {"session": line.session, "title": title, "turn": line.turn, "prompt": prompt})
    commit = _("commit {commit}", commit=line.commit[:10]) if line.commit else _("not committed")
    say(f"{one_line(blamed.file)}:{line.line}, {commit}")
    if not line.session:
        say(_("dsh-git does not know which session, if any, wrote this line."))
        return
    say(_("Session: {session} {title}", session=short(line.session), title=one_line(title)).rstrip())
    say(_("Turn: {turn}", turn=line.turn))
    if prompt:
        say(_("Prompt:") + "\n" + textwrap.indent(prompt, "    "))
    else:
        say(_("Prompt: not available"))
