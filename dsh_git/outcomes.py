"""Handling every item of a batch, so that one failure stops no other."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from dsh_git.errors import DshGitError, explain

Item = TypeVar("Item")
Result = TypeVar("Result", covariant=True)


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    name: str
    result: Result | None = None
    error: DshGitError | None = None


def each(
    items: Iterable[Item], work: Callable[[Item], Result], name: Callable[[Item], str] = str
) -> list[Outcome[Result]]:
    outcomes: list[Outcome[Result]] = []
    for item in items:
        try:
            outcomes.append(Outcome(name(item), work(item)))
        except Exception as error:
            outcomes.append(Outcome(name(item), error=explain(error)))
    return outcomes
