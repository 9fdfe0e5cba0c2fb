"""Handling every item of a batch, so that one failure stops no other."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from dsh_git.errors import DshGitError, explain

Input = TypeVar("Input")
Result = TypeVar("Result", covariant=True)


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """What became of one item of a batch: its result, or its error."""

    name: str
    result: Result | None = None
    error: DshGitError | None = None


def each(
    items: Iterable[Input], work: Callable[[Input], Result], name: Callable[[Input], str] = str
) -> list[Outcome[Result]]:
    """Do the work for every item, and return each one's result or error."""
    outcomes: list[Outcome[Result]] = []
    for item in items:
        try:
            outcomes.append(Outcome(name(item), work(item)))
        except Exception as error:
            outcomes.append(Outcome(name(item), error=explain(error)))
    return outcomes
