"""Results to stdout, everything else to stderr. All text passes through here, and is escaped."""

import dataclasses
import json
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from dsh_git import progress
from dsh_git.errors import DshGitError
from dsh_git.jsontext import Json
from dsh_git.terminal import escape, one_line

if TYPE_CHECKING:
    from dsh_git.actions.batch import Outcome

Result = TypeVar("Result")

wants_json = False
_started = time.monotonic()
_is_progress_shown = False


def show_progress() -> None:
    """On a terminal, once the command has taken a second."""

    def show(activity: str) -> None:
        global _is_progress_shown
        if time.monotonic() - _started > 1:
            _is_progress_shown = True
            sys.stderr.write(f"\r\x1b[K{activity[: shutil.get_terminal_size().columns - 5]}...")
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
    """A line of the result. With --json, the document takes its place."""
    if not wants_json:
        clear_progress()
        sys.stdout.write(escape(text) + "\n")


def note(text: str) -> None:
    clear_progress()
    sys.stdout.flush()
    sys.stderr.write(escape(text) + "\n")


def hint(text: str) -> None:
    note(f"hint: {text}")


def error(failure: DshGitError, *, is_final: bool = False) -> None:
    note(f"error: {failure.message}")
    if failure.changed or (is_final and failure.status == 3):
        note(failure.changed or "No files were changed.")
    if failure.hint:
        hint(failure.hint)


def plain(value: object) -> Json:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, DshGitError):
        return {"message": value.message, "changed": value.changed, "hint": value.hint}
    return str(value)


def write_json(value: object) -> None:
    clear_progress()
    sys.stdout.write(json.dumps(value, default=plain, indent=2) + "\n")


def document(value: object) -> None:
    if wants_json:
        write_json(value)


def finish_with_error(failure: DshGitError) -> None:
    document({"error": failure})


def outcomes(found: "Sequence[Outcome[Result]]", present: Callable[[Result], None], **extra: object) -> int:
    """Report each item of a batch, and return the exit status."""
    for outcome in found:
        if outcome.error:
            error(outcome.error)
        elif outcome.result is not None:
            present(outcome.result)
    failed = [{"name": one.name, "error": one.error} for one in found if one.error]
    document({"results": [one.result for one in found if not one.error], "failed": failed, **extra})
    statuses = {one.error.status if one.error else 0 for one in found}
    return 1 if len(statuses) > 1 else max(statuses, default=0)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Nothing is cut or wrapped, so ids can be copied and output can be searched."""
    from rich.cells import cell_len

    lines = [list(headings), *([one_line(str(cell)) for cell in row] for row in rows)]
    widths = [max(cell_len(line[column]) for line in lines) for column in range(len(headings))]
    for line in lines:
        say(
            "  ".join(
                cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
            ).rstrip()
        )


def listing(title: str, lines: Sequence[str], *, most: int | None = None) -> None:
    if lines:
        say(title)
        for line in lines[:most]:
            say(f"  {one_line(line)}")
        if most and len(lines) > most:
            say(f"  and {len(lines) - most} more (--json lists all)")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def counts(by_kind: Mapping[str, int]) -> str:
    return ", ".join(f"{number} {one_line(kind)}" for kind, number in sorted(by_kind.items()))


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds)) if seconds else "-"


def short(session_id: str) -> str:
    """Enough of a UUID to name a session by."""
    return session_id[-8:] if len(session_id) >= 36 and session_id[-13] == "-" else session_id


def titled(session_id: str, title: str) -> str:
    return f'{one_line(short(session_id))} "{one_line(title)}"' if title else one_line(session_id)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str) -> bool:
    clear_progress()
    sys.stdout.flush()
    sys.stderr.write(f"{escape(question)} [y/N] ")
    sys.stderr.flush()
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def require_consent(question: str) -> None:
    if not can_ask():
        raise DshGitError("there is no terminal to ask on", hint="run it again with --yes")
    if not confirm(question):
        raise DshGitError("cancelled")
