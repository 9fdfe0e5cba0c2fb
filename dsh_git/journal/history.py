"""A journal as it is read, whether it is this machine's own or one that a teammate shared."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec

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
    conflict in favour of the file. `prefix` is that of its history. For the rest, see `records.CallLine`.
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
    prefix: str = ""

    @property
    def change(self) -> Change | None:
        return self.resource.change

    @property
    def path(self) -> str:
        """Return its path, which is empty for a resource that stands at none."""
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
    """A move of HEAD from one commit to another during a turn."""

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
    """A session's journal, once it has been read. A shared one has no baseline.

    `marked` says by key when a rollback undid an entry, which the worktree may show again.
    `disowned` has the changes that turned out to be someone else's. `turns` are those with a tracked call.
    `started_calls` counts the host's tracked calls by turn and id. Earlier releases did not list them.

    It speaks of one worktree. `elsewhere` has the session's histories in others, each with a `prefix`: the
    way there from this one, such as `../hotfix/`. One that `joined` has made has `parts` instead.
    """

    session: str
    _project: Project
    baseline: Baseline | None
    entries: list[Entry] = field(default_factory=list)
    marked: dict[str, float] = field(default_factory=dict)
    disowned: list[Entry] = field(default_factory=list)
    turns: set[int] = field(default_factory=set)
    started_calls: Counter[tuple[int, str]] = field(default_factory=Counter)
    gaps: list[Gap] = field(default_factory=list)
    head_moves: list[HeadMove] = field(default_factory=list)
    pushed_lines: list[PushedLines] = field(default_factory=list)
    last_turn: int = 0
    first_commit: str | None = None  # HEAD when the session began, where that is known.
    elsewhere: list["History"] = field(default_factory=list)
    parts: list["History"] = field(default_factory=list)
    prefix: str = ""
    is_main: bool = True  # It is of the worktree in which the session began.

    def add_worktree(self, other: "History") -> None:
        """Take in the session's history in another worktree, and give that one its `prefix`."""
        assert other.baseline is not None
        if self.has_worktree and other.has_worktree:
            other.prefix = self.project.way_to(other.project)
        else:
            other.prefix = f"({other.baseline.worktree})/"
        self.last_turn = max(self.last_turn, other.last_turn)
        self.turns |= other.turns
        self.started_calls += other.started_calls
        self.elsewhere.append(other)

    def joined(self) -> "History":
        """Return what the session did in all its worktrees as one history, to be read and not undone."""
        if not self.elsewhere:
            return self
        entries = [entry for entry in self.entries if entry.change or self.is_main]
        marked = dict(self.marked)
        for other in self.elsewhere:
            changed = [entry for entry in other.entries if entry.change or other.is_main]
            entries += [
                replace(entry, key=other.prefix + entry.key, prefix=other.prefix) for entry in changed
            ]
            marked |= {other.prefix + key: time for key, time in other.marked.items()}
        entries.sort(key=lambda entry: entry.time)
        parts = [self, *self.elsewhere]
        gaps = [gap for part in parts for gap in part.gaps]
        return replace(self, entries=entries, marked=marked, gaps=gaps, elsewhere=[], parts=parts)

    @property
    def is_worktree_registered(self) -> bool:
        """Tell whether Git still lists its linked worktree, wherever that now is."""
        baseline = self.baseline
        if baseline is None:
            return False
        mark_now = self._project.store.worktree_marks.of(baseline.worktree)
        return mark_now != "" and mark_now == baseline.mark

    @property
    def has_worktree(self) -> bool:
        """Tell whether the worktree that it speaks of still exists."""
        try:
            return bool(self.project)
        except DshGitError:  # That is how `project` says that it is gone.
            return False

    @property
    def is_shared(self) -> bool:
        return self.baseline is None

    @cached_property
    def project(self) -> Project:
        """Return the project at the worktree that the journal speaks of, or raise if that is gone."""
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
        """Return the ids of all the contents that it names, those of disowned changes too."""
        entries = (*self.entries, *self.disowned)
        return {content for entry in entries if entry.change for content in entry.change.contents}

    def standing_changes(self, undone: Container[str]) -> list[Change]:
        """Return the changes to files' contents that are or may be the session's, and are not `undone`."""
        entries = (entry for entry in self.entries if not entry.is_set_aside and entry.key not in undone)
        return [entry.change for entry in entries if entry.change and entry.change.contents]

    def uncovered(self) -> dict[str, Reason]:
        """Return the paths that a rollback cannot restore, each with the reason."""
        if self.baseline is None:
            withheld = (entry for entry in self.entries if entry.withheld)
            return {entry.resource.name: Reason("not-shared", why=entry.withheld) for entry in withheld}
        whys = dict(self.baseline.uncovered)
        for entry in self.entries:
            change = entry.change
            if change is None:
                continue
            side = change.after if isinstance(change.after, Uncovered) else change.before
            if why := states.why_uncovered(side):
                whys[change.path] = why
        return {path: why.reason for path, why in whys.items()}
