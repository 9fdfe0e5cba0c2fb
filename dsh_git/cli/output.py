"""Results to stdout, everything else to stderr. All text passes through here, and is escaped."""

import inspect
import io
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TypeVar

import click

from dsh_git import git, progress
from dsh_git.documents import to_json
from dsh_git.errors import DshGitError, explain
from dsh_git.messages import Reason, _
from dsh_git.outcomes import Outcome
from dsh_git.terminal import escape, one_line, short

Result = TypeVar("Result")

wants_json = False
_started = time.monotonic()
_is_progress_shown = False


def show_progress() -> None:
    """Show progress from now on: on a terminal, once the command has taken a second."""

    def show(activity: Reason) -> None:
        global _is_progress_shown
        if time.monotonic() - _started > 1:
            _is_progress_shown = True
            room = shutil.get_terminal_size().columns - 5
            sys.stderr.write(f"\r\x1b[K{str(activity)[:room]}...")
            sys.stderr.flush()

    if sys.stderr.isatty():
        progress.listeners.append(show)


def clear_progress() -> None:
    global _is_progress_shown
    if _is_progress_shown:
        _is_progress_shown = False
        sys.stderr.write("\r\x1b[K")
        sys.stderr.flush()


def say(text: str = "") -> None:
    """Print a line of the result. With --json, the document takes its place."""
    if not wants_json:
        clear_progress()
        sys.stdout.write(escape(text) + "\n")


def note(text: str) -> None:
    """Print a line that is no part of the result."""
    clear_progress()
    sys.stdout.flush()
    sys.stderr.write(escape(text) + "\n")


def hint(text: str | Reason) -> None:
    note(_("hint: {text}", text=text))


def warn(text: str | Reason) -> None:
    note(_("warning: {text}", text=text))


def notices(reasons: Iterable[Reason]) -> None:
    for reason in reasons:
        note(_("note: {text}", text=reason))
        if reason.hint:
            hint(reason.hint)


def error(failure: DshGitError) -> None:
    note(_("error: {text}", text=failure.reason))
    if failure.changed:
        note(str(failure.changed))
    if failure.hint:
        hint(failure.hint)


@contextmanager
def reassuring() -> Iterator[None]:
    """Wrap work on the user's files: an error that does not say what it changed has changed none."""
    try:
        yield
    except (DshGitError, OSError) as caught:
        failure = explain(caught)
        raise failure.after(failure.changed or Reason("no-files-changed")) from None


def write_json(value: object) -> None:
    clear_progress()
    sys.stdout.write(json.dumps(to_json(value), indent=2) + "\n")


def document(value: object) -> None:
    """Print the result as JSON, if --json was given."""
    if wants_json:
        write_json(value)


def outcomes(found: Sequence[Outcome[Result]], present: Callable[[Result], None], **extra: object) -> int:
    """Report each item of a batch, and return the exit status."""
    for outcome in found:
        if outcome.error:
            error(outcome.error)
        elif outcome.result is not None:
            present(outcome.result)
    failed = [{"name": outcome.name, "error": outcome.error} for outcome in found if outcome.error]
    results = [outcome.result for outcome in found if not outcome.error]
    document({"results": results, "failed": failed, **extra})
    statuses = {outcome.error.status if outcome.error else 0 for outcome in found}
    return 1 if len(statuses) > 1 else max(statuses, default=0)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. Nothing is cut or wrapped, so ids can be copied and output can be searched."""
    lines = [list(headings), *([one_line(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(padded, line, widths)).rstrip())


def listing(title: str, lines: Sequence[object], *, most: int | None = None) -> None:
    """Print some lines under a title, or nothing if there are none."""
    if lines:
        say(title)
        for line in lines[:most]:
            say(f"  {one_line(str(line))}")
        if most and len(lines) > most:
            say("  " + more(len(lines) - most))


def reasons(title: str, by_path: Mapping[str, Reason], *, most: int | None = None) -> None:
    listing(title, [f"{path}: {why}" for path, why in by_path.items()], most=most)


def more(count: int) -> str:
    return _("and {count} more (--json lists all)", count=count)


def counts(by_kind: Mapping[str, int]) -> str:
    return ", ".join(f"{one_line(kind)} ({number})" for kind, number in sorted(by_kind.items()))


def without_caches(rows: Sequence[Result], path: Callable[[Result], str]) -> tuple[list[Result], list[str]]:
    """Return the rows that a person wants to read, and at most one line that stands for all the others."""
    from dsh_git.track import is_cache

    shown = [row for row in rows if not is_cache(path(row))]
    hidden = len(rows) - len(shown)
    if hidden < 2:
        return list(rows), []
    return shown, [_("and {count} paths in caches (--json lists them)", count=hidden)]


def _pager() -> str:
    """Return Git's pager as it is outside any repository. A repository's own setting could run anything."""
    return git.attempt(Path(os.sep), "var", "GIT_PAGER").stdout.decode().strip()


@contextmanager
def paged() -> Iterator[None]:
    """Send the results through Git's pager, on a terminal."""
    pager = _pager() if sys.stdout.isatty() else ""
    if wants_json or pager in ("", "cat"):
        yield
        return
    # As an alias, it runs in Git's own shell. On Windows only that one has `less`.
    command = [git.command.program(), "-c", f"alias.dsh-pager=!{pager}", "dsh-pager"]
    variables = {"LESS": "FRX", **os.environ}
    with subprocess.Popen(command, cwd=os.sep, stdin=subprocess.PIPE, env=variables) as process:
        assert process.stdin is not None
        with (
            suppress(BrokenPipeError),
            io.TextIOWrapper(process.stdin, sys.stdout.encoding, "replace") as pipe,
            redirect_stdout(pipe),
        ):
            yield


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds)) if seconds else "-"


def titled(session_id: str, title: str) -> str:
    """Return a session's short id, with its title if it has one."""
    name = one_line(short(session_id))
    return f'{name} "{one_line(title)}"' if title else name


def translate_help(command: click.Command, examples: Sequence[str]) -> None:
    command.help = _(inspect.cleandoc(command.help or ""))
    for option in command.params:
        if isinstance(option, click.Option) and option.help:
            option.help = _(option.help)
    command.epilog = "\n  ".join(["\b\n" + _("Examples:"), *examples])


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str:
    clear_progress()
    sys.stdout.flush()
    sys.stderr.write(f"{escape(question)} ")
    sys.stderr.flush()
    return sys.stdin.readline().strip()


def confirm(question: str) -> bool:
    return ask(f"{question} [y/N]").lower() in ("y", "yes", _("yes"))


def require_consent(question: str) -> None:
    if not can_ask():
        raise DshGitError("no-terminal")
    if not confirm(question):
        raise DshGitError("cancelled")
