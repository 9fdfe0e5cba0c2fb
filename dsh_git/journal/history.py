"""A journal as it is read, whether it is this machine's own or one that a teammate shared."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.journal import states
from dsh_git.journal.resources import Resource
from dsh_git.journal.states import Change, Uncovered, UncoveredReason
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.store.records import Doubt, Parking


@dataclass(frozen=True)
class Entry:
    """A resource, with the call that it came from. `key` is unique in its journal.

    A shared journal has no contents. A changed file has a `patch` there, or the reason it was `withheld`.
    `is_confirmed` says that a person has called it the session's, and `is_kept` that they have settled its
    conflict in favour of the file. `place` is that of its history. For the rest, see `records.CallLine`.
    """

    key: str
    turn: int
    call: str
    tool: str
    time: float
    certain: bool
    resource: Resource
    patch: bytes | None = None
    withheld: Reason | None = None
    command: str = ""
    head: str | None = None
    sources: Sequence[str] = ()
    doubt: Doubt = "no-evidence"
    is_set_aside: bool = False
    is_confirmed: bool = False
    is_guess: bool = False
    is_kept: bool = False
    parked_in: Parking | None = None
    place: str = ""

    @property
    def change(self) -> Change | None:
        return self.resource.change

    @property
    def path(self) -> str:
        """Empty for a resource that stands at none."""
        return self.resource.path


@dataclass(frozen=True)
class Gap:
    """A call whose changes may be missing from the journal."""

    session: str
    turn: int | None
    tool: str
    reason: Reason
    cwd: str = ""
    time: float = 0
    hides_changes: bool = True  # Otherwise what the call changed in the worktree is in the journal.


class HeadMove(msgspec.Struct, frozen=True, rename={"start": "from", "end": "to"}):
    turn: int
    start: str
    end: str


class PushedLines(msgspec.Struct, frozen=True):
    """Digests of a turn's lines as they were pushed. They link commits where there is no patch."""

    path: str
    turn: int
    time: int
    digests: list[int]


@dataclass(frozen=True)
class Baseline:
    """The worktree just before the session first wrote."""

    worktree: str
    time: float
    head: str | None
    file_count: int
    uncovered: dict[str, UncoveredReason]
    notes_every_turn: bool
    mark: str = ""


@dataclass
class History:
    """A shared journal has no baseline.

    `marked` says by key when a rollback undid an entry, which the worktree may show again.
    `disowned` has the changes that turned out to be someone else's. `turns` are those with a tracked call.

    It speaks of one worktree. `elsewhere` has the session's histories in others, each with a `place`: the
    way there from this one, such as `../hotfix/`. One that `joined` has made has `parts` instead.
    """

    session: str
    _project: Project
    baseline: Baseline | None
    entries: list[Entry] = field(default_factory=list)
    marked: dict[str, float] = field(default_factory=dict)
    disowned: list[Entry] = field(default_factory=list)
    turns: set[int] = field(default_factory=set)
    gaps: list[Gap] = field(default_factory=list)
    head_moves: list[HeadMove] = field(default_factory=list)
    pushed_lines: list[PushedLines] = field(default_factory=list)
    last_turn: int = 0
    first_commit: str | None = None  # HEAD when the session began, where that is known.
    elsewhere: list["History"] = field(default_factory=list)
    parts: list["History"] = field(default_factory=list)
    place: str = ""
    is_main: bool = True  # It is of the worktree in which the session began.

    def add_worktree(self, other: "History") -> None:
        assert other.baseline is not None
        if self.has_worktree and other.has_worktree:
            other.place = self.project.way_to(other.project)
        else:
            other.place = f"({other.baseline.worktree})/"
        self.last_turn = max(self.last_turn, other.last_turn)
        self.turns |= other.turns
        self.elsewhere.append(other)

    def joined(self) -> "History":
        """Return what the session did in all its worktrees as one history, to be read and not undone."""
        if not self.elsewhere:
            return self
        entries = [entry for entry in self.entries if entry.change or self.is_main]
        marked = dict(self.marked)
        for other in self.elsewhere:
            changed = [entry for entry in other.entries if entry.change or other.is_main]
            entries += [replace(entry, key=other.place + entry.key, place=other.place) for entry in changed]
            marked |= {other.place + key: time for key, time in other.marked.items()}
        entries.sort(key=lambda entry: entry.time)
        parts = [self, *self.elsewhere]
        gaps = [gap for part in parts for gap in part.gaps]
        return replace(self, entries=entries, marked=marked, gaps=gaps, elsewhere=[], parts=parts)

    @property
    def is_worktree_registered(self) -> bool:
        """Tell whether Git still lists its linked worktree, wherever that now is."""
        baseline = self.baseline
        return bool(baseline and baseline.mark == self._project.store.worktree_mark(baseline.worktree) != "")

    @property
    def has_worktree(self) -> bool:
        """Tell whether the worktree that it speaks of still exists."""
        try:
            return bool(self.project)
        except DshGitError:
            return False

    @property
    def is_shared(self) -> bool:
        return self.baseline is None

    @cached_property
    def project(self) -> Project:
        """At the worktree that the journal speaks of."""
        if self.baseline is None:
            return self._project
        repo = self._project.repo.worktree_named(self.baseline.worktree)
        if repo is None or (self.baseline.mark and not self.is_worktree_registered):
            raise DshGitError("worktree-gone", session=self.session, worktree=self.baseline.worktree)
        return self._project if repo == self._project.repo else Project(repo)

    def any_project(self) -> Project:
        """Return the project at the journal's worktree, or at the present one if that is gone."""
        return self.project if self.has_worktree else self._project

    def contents(self) -> set[str]:
        entries = (*self.entries, *self.disowned)
        return {content for entry in entries if entry.change for content in entry.change.contents}

    def standing_changes(self, undone: Container[str]) -> list[Change]:
        """The changes to files' contents that are or may be the session's, and are not `undone`."""
        entries = (entry for entry in self.entries if not entry.is_set_aside and entry.key not in undone)
        return [entry.change for entry in entries if entry.change and entry.change.contents]

    def uncovered(self) -> dict[str, Reason]:
        """The paths that a rollback cannot restore."""
        if self.baseline is None:
            withheld = (entry for entry in self.entries if entry.withheld)
            return {entry.resource.name: Reason("not-shared", why=entry.withheld) for entry in withheld}
        whys = dict(self.baseline.uncovered)
        for change in (entry.change for entry in self.entries if entry.change):
            side = change.after if isinstance(change.after, Uncovered) else change.before
            if why := states.why_uncovered(side):
                whys[change.path] = why
        return {path: why.reason for path, why in whys.items()}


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

    def within(self, place: str, places: Sequence[str]) -> "Selection | None":
        """Return what it selects in one of several worktrees, or None if that is nothing."""
        paths = tuple(paths_within(place, places, self.paths))
        if self.paths and not paths and not self.is_union:
            return None
        return replace(self, paths=paths, is_union=self.is_union and bool(paths))

    def choose(self, entries: Sequence[Entry]) -> list[Entry]:
        if places := sorted({entry.place for entry in entries} - {""}):
            keys = set()
            for place in ("", *places):
                there = [replace(entry, place="") for entry in entries if entry.place == place]
                if selection := self.within(place, places):
                    keys |= {entry.key for entry in selection.choose(there)}
            return [entry for entry in entries if entry.key in keys]
        if self.is_union:
            halves = Selection(self.turns, self.since_turn), Selection(paths=self.paths)
            keys = {entry.key for half in halves for entry in half.choose(entries)}
            return [entry for entry in entries if entry.key in keys]
        in_turns = [entry for entry in entries if self.has_turn(entry.turn)]
        if not self.paths:
            return in_turns
        paths = set(self.paths)
        for entry in reversed(in_turns):
            if files.is_within(entry.path, paths):
                paths |= entry.resource.other_ends  # Half a move would lose the file or leave it twice.
        above = {parent for path in paths for parent in files.parents(path)}

        def is_chosen(change: Change) -> bool:
            is_needed_parent = change.path in above and change.action in ("created", "deleted")
            return is_needed_parent or files.is_within(change.path, paths)

        return [entry for entry in in_turns if entry.change and is_chosen(entry.change)]

    def names(self, entry: Entry) -> bool:
        """Whether the user asked for this very path, which an uncertain change needs."""
        return entry.place + entry.path in self.paths


def paths_within(place: str, places: Sequence[str], paths: Iterable[str]) -> list[str]:
    """Return the paths in the worktree at `place`, as it spells them. One place may lie within another."""
    longest_first = sorted(places, key=len, reverse=True)
    found = []
    for path in paths:
        if next((one for one in longest_first if path.startswith(one)), "") == place:
            found.append(path.removeprefix(place))
    return found
