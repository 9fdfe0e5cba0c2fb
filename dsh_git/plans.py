"""The one way in which a feature offers to change something, and in which a front shows and confirms it."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Generic, TypeVar

from dsh_git import files
from dsh_git.errors import DshGitError

Result = TypeVar("Result", covariant=True)


class Plan(ABC, Generic[Result]):
    """A change that has been asked for. Nothing is worked out until it is read, or changed until it runs.

    A front shows `preview`, asks, and calls `run(fingerprint)`. The fingerprint may come from an earlier
    plan for the same request, as it does on the page. Where nobody is asked, it calls `run()`.
    """

    @abstractmethod
    def _foresee(self) -> Result:
        """Work out what running would give, as things stand now."""

    @abstractmethod
    def run(self, shown: str | None = None) -> Result:
        """Carry it out. With `shown`, change nothing unless the plan still has that fingerprint."""

    @cached_property
    def preview(self) -> Result:
        return self._foresee()

    @property
    def fingerprint(self) -> str:
        """Return a text that changes whenever the plan would do something else."""
        return digest(self.preview)

    @property
    def destroys(self) -> bool:
        """Tell whether it does something that no command can take back."""
        return False

    @property
    def is_idle(self) -> bool:
        """Tell whether there is nothing to confirm, because it would do nothing."""
        return False

    def _require_as_shown(self, shown: str | None, session_id: str = "") -> None:
        """Work the plan out afresh, and raise unless it has the fingerprint that was shown."""
        if shown is None:
            return
        vars(self).pop("preview", None)
        if self.fingerprint != shown:
            raise stale(session_id)


def digest(*facts: object) -> str:
    """Return a fingerprint of these facts."""
    return files.name_for(ascii(facts))


def stale(session_id: str) -> DshGitError:
    """Return the error for a plan that has changed since it was shown."""
    if session_id:
        return DshGitError("changed-since-preview", session=session_id)
    return DshGitError("changed-since-plan")
