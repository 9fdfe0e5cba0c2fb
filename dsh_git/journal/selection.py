"""The part of a history that a person has asked for, by turn and by path."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from dsh_git import files
from dsh_git.journal.history import Entry
from dsh_git.journal.states import Change


@dataclass(frozen=True)
class Selection:
    """The turns and paths that a person asked for. With none, it is everything.

    Both together mean those paths in those turns, or with `is_union` all of those turns and those paths.
    """

    turns: tuple[int, ...] = ()
    since_turn: int | None = None
    paths: tuple[str, ...] = ()
    is_union: bool = False

    @property
    def is_everything(self) -> bool:
        return self == Selection()

    def has_turn(self, turn: int) -> bool:
        return (not self.turns or turn in self.turns) and turn >= (self.since_turn or 0)

    def within(self, prefix: str, prefixes: Sequence[str]) -> "Selection | None":
        """Return what it selects in one of several worktrees, or None if that is nothing."""
        paths = tuple(paths_within(prefix, prefixes, self.paths))
        if self.paths and not paths and not self.is_union:
            return None
        return replace(self, paths=paths, is_union=self.is_union and bool(paths))

    def choose(self, entries: Sequence[Entry]) -> list[Entry]:
        """Return the entries that it selects, in their order."""
        if prefixes := sorted({entry.prefix for entry in entries} - {""}):
            return self._choose_in_each_worktree(entries, prefixes)
        if self.is_union:
            return self._choose_by_turn_or_path(entries)
        in_turns = [entry for entry in entries if self.has_turn(entry.turn)]
        return self._choose_by_path(in_turns) if self.paths else in_turns

    def _choose_in_each_worktree(self, entries: Sequence[Entry], prefixes: list[str]) -> list[Entry]:
        keys = set()
        for prefix in ("", *prefixes):
            there = [replace(entry, prefix="") for entry in entries if entry.prefix == prefix]
            if selection := self.within(prefix, prefixes):
                keys |= {entry.key for entry in selection.choose(there)}
        return [entry for entry in entries if entry.key in keys]

    def _choose_by_turn_or_path(self, entries: Sequence[Entry]) -> list[Entry]:
        by_turn = Selection(turns=self.turns, since_turn=self.since_turn).choose(entries)
        by_path = Selection(paths=self.paths).choose(entries)
        keys = {entry.key for entry in (*by_turn, *by_path)}
        return [entry for entry in entries if entry.key in keys]

    def _choose_by_path(self, entries: list[Entry]) -> list[Entry]:
        """Return those at or below its paths, with the ends of their moves and the directories they need."""
        paths = set(self.paths)
        for entry in reversed(entries):
            if files.is_within(entry.path, paths):
                paths |= entry.resource.other_ends  # Half a move would lose the file or leave it twice.
        above = {parent for path in paths for parent in files.parents(path)}

        def is_chosen(change: Change) -> bool:
            is_needed_parent = change.path in above and change.action in ("created", "deleted")
            return is_needed_parent or files.is_within(change.path, paths)

        return [entry for entry in entries if entry.change and is_chosen(entry.change)]

    def names(self, entry: Entry) -> bool:
        """Tell whether the user asked for this very path, which an uncertain change needs."""
        return entry.prefix + entry.path in self.paths


def paths_within(prefix: str, prefixes: Sequence[str], paths: Iterable[str]) -> list[str]:
    """Return the paths in the worktree with this `prefix`, as it spells them. Worktrees may be nested."""
    longest_first = sorted(prefixes, key=len, reverse=True)
    found = []
    for path in paths:
        innermost = next((one for one in longest_first if path.startswith(one)), "")
        if innermost == prefix:
            found.append(path.removeprefix(prefix))
    return found
