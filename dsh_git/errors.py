"""Errors that a user can act on. Their text never quotes session content, which may hold a secret."""

import traceback
from pathlib import Path


class DshGitError(Exception):
    """The command could not run. `changed` says what it had already done, if anything."""

    status = 3

    def __init__(self, message: str, *, hint: str = "", changed: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.changed = changed


class UsageError(DshGitError):
    status = 2


class InvalidDataError(DshGitError):
    """An export, log or journal was read and is not acceptable."""

    status = 1


class InterruptedWorkError(DshGitError):
    """The command stopped part-way, and its hint says how to finish."""

    status = 1


class DamagedFileError(DshGitError):
    """One of our own records cannot be read."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged", hint="restore it from a backup, or move it away")


def explain(error: Exception) -> DshGitError:
    """Turn any failure into one that is safe to show."""
    if isinstance(error, DshGitError):
        return error
    if isinstance(error, OSError) and error.strerror:
        path = error.filename2 or error.filename
        return DshGitError(f"{path}: {error.strerror}" if path else error.strerror)
    if isinstance(error, MemoryError):
        return DshGitError("out of memory")
    # A foreign exception's own message may quote the data that caused it.
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    place = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return DshGitError(
        f"internal error ({type(error).__name__} at {place})",
        changed="The command may have stopped part-way.",
        hint="run `git dsh status`, and report this line as a bug",
    )
