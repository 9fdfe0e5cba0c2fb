"""Handling every item of a batch, and choosing an item by what the user typed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from dsh_git.errors import DshGitError, explain

Item = TypeVar("Item")
Result = TypeVar("Result", covariant=True)


class NoMatchError(DshGitError):
    pass


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    name: str
    result: Result | None = None
    error: DshGitError | None = None


def attempt(name: str, work: Callable[[], Result]) -> Outcome[Result]:
    try:
        return Outcome(name, work())
    except Exception as error:
        return Outcome(name, error=explain(error))


def each(
    items: Iterable[Item], work: Callable[[Item], Result], name: Callable[[Item], str] = str
) -> list[Outcome[Result]]:
    return [attempt(name(item), partial(work, item)) for item in items]


def pick(
    query: str, items: Sequence[Item], names: Callable[[Item], Sequence[str]], *, what: str, listing: str
) -> Item:
    """An exact name wins over a part of one. `names` gives the id first, for messages."""
    wanted = query.casefold()
    tests: list[Callable[[str], bool]] = [
        lambda name: name == query,
        lambda name: name.casefold() == wanted,
        lambda name: wanted in name.casefold(),
    ]
    for test in tests if query.strip() else ():
        found = [item for item in items if any(map(test, names(item)))]
        if len(found) == 1:
            return found[0]
        if found:
            choices = "".join(f"\n  {'  '.join(filter(None, names(item)[:2]))}" for item in found[:10])
            raise DshGitError(
                f"`{query}` is ambiguous; it matches {len(found)} {what}s:{choices}",
                hint="give more of the id",
            )
    raise NoMatchError(f"no {what} matches `{query}`", hint=f"see `git dsh {listing}`")
