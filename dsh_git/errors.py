"""Errors that a user can act on. They never quote session content, which may hold a secret."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from dsh_git import platforms
from dsh_git.messages import Reason, quote


class DshGitError(Exception):
    """The command could not run. Its arguments are those of a `Reason`, or a reason itself."""

    status = 3

    def __init__(self, code: str | Reason, /, **values: object) -> None:
        super().__init__()
        self.reason = code if isinstance(code, Reason) else Reason(code, **values)
        self.changed: Reason | None = None  # What the command had already done.
        self.line: int | None = None
        self._hint: Reason | None = None

    @property
    def hint(self) -> Reason | None:
        return self._hint or self.reason.hint

    @property
    def reason_and_hint(self) -> Reason:
        """Return both as one reason, for a place that has room for one line."""
        return Reason("with-hint", reason=self.reason, hint=self.hint) if self.hint else self.reason

    def with_hint(self, hint: Reason | None) -> Self:
        self._hint = hint
        return self

    def after(self, changed: Reason) -> Self:
        """Say what the command had already done when it failed."""
        self.changed = changed
        return self

    def at_line(self, line: int) -> Self:
        self.line = line
        self.reason = self.reason.at(Reason("line", line=line))
        return self

    def within(self, place: object) -> Self:
        """Name the file or ref, ahead of any place inside it."""
        inner = self.reason.place
        if inner is not None:
            place = Reason("place", outer=place, inner=inner)
        self.reason = self.reason.at(place)
        return self

    def __str__(self) -> str:
        return str(self.reason)


class UsageError(DshGitError):
    status = 2


class InvalidDataError(DshGitError):
    """An export, log or journal was read and is not acceptable."""

    status = 1


class InterruptedWorkError(DshGitError):
    """The command stopped part-way, and its hint says how to finish."""

    status = 1


def explain(error: Exception) -> DshGitError:
    """Turn any failure into one that is safe to show."""
    if isinstance(error, DshGitError):
        return error
    if isinstance(error, OSError) and platforms.is_sharing_violation(error):
        return DshGitError("file-held-open", path=error.filename)
    if isinstance(error, OSError) and error.strerror:
        reason = Reason("system-error", text=quote(error.strerror))
        return DshGitError(reason.at(error.filename2 or error.filename))
    if isinstance(error, MemoryError):
        return DshGitError("out-of-memory")
    # A foreign exception's own message may quote the data that caused it.
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    trail = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    internal = DshGitError("internal-error", kind=type(error).__name__, trail=trail)
    return internal.after(Reason("maybe-stopped"))


@contextmanager
def changing(stopped: Reason) -> Iterator[None]:
    """Mark work that changes things, so that a failure inside it says `stopped` and gives its hint."""
    try:
        yield
    except (OSError, DshGitError) as error:
        raise InterruptedWorkError(explain(error).reason).after(stopped).with_hint(stopped.hint) from None
