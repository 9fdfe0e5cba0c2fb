"""The worktree and the store as a rollback sees them. Nothing here writes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from dsh_git import git
from dsh_git.journal import Change, State, Worktree, states
from dsh_git.journal.states import ABSENT, Bulk, Copied, Directory
from dsh_git.store import content_id
from dsh_git.track import Workspace


@dataclass
class Forecast:
    """What earlier plans of a batch will have made of the worktree, and the bytes that they computed."""

    states: dict[Path, State] = field(default_factory=dict)
    computed: dict[str, bytes] = field(default_factory=dict)
    undone: set[tuple[str, str]] = field(default_factory=set)  # Each a session, and an entry's key.


class Disk(Worktree):
    """The worktree as a forecast leaves it, with the store's contents and the merges that a plan needs."""

    def __init__(self, workspace: Workspace, forecast: Forecast | None = None) -> None:
        super().__init__(workspace.project.repo.root, workspace.settings.max_file_size)
        self._store = workspace.project.store
        self._contents = workspace.database.contents
        self._forecast = forecast or Forecast()
        # Bytes that a plan computed, such as merges. They are stored only if the plan runs.
        self.computed = self._forecast.computed
        self._present: dict[str, bytes] = {}
        self._merges: dict[tuple[str, str, str], bytes | None] = {}

    def is_foreseen_undone(self, session_id: str, key: str) -> bool:
        return (session_id, key) in self._forecast.undone

    def assume(self, steps: Iterable[Change], undone: Iterable[tuple[str, str]]) -> None:
        """Add a plan's steps, and the entries that it undoes, to the forecast."""
        self._forecast.undone.update(undone)
        self._forecast.states |= {self.root / step.path: step.after for step in steps}

    def _is_directory(self, path: str) -> bool:
        foreseen = self._forecast.states.get(self.root / path)
        return super()._is_directory(path) if foreseen is None else isinstance(foreseen, Directory)

    def read(self, path: str, *, as_package: bool = False) -> tuple[State, bytes]:
        foreseen = self._forecast.states.get(self.root / path)
        if foreseen is None:
            state, data = super().read(path, as_package=as_package)
            self._present = {states.content_of(state): data}  # The store may not have these bytes yet.
            return state, data
        data = self.data(path, foreseen) if isinstance(foreseen, Copied) else b""
        return foreseen, data

    def children(self, path: str) -> list[str]:
        """Return the paths of what a directory holds, once the forecast has come true."""
        directory = self.root / path
        foreseen = self._forecast.states
        names = {child.name for child in foreseen if child.parent == directory}
        if directory.is_dir():
            names.update(os.listdir(directory))
        return [f"{path}/{name}" for name in names if foreseen.get(directory / name) != ABSENT]

    def data(self, path: str, state: Copied) -> bytes:
        """Return a state's bytes, or raise if their copy is lost."""
        data = self.computed.get(state.content) or self._present.get(state.content)
        return self._contents.require(state.content, path) if data is None else data

    def remember(self, data: bytes, like: Copied) -> Copied:
        """Return a state like this one with other bytes, and keep those for when the plan runs."""
        state = states.holding(data, like)
        self.computed[state.content] = data
        return state

    def merge(self, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        key = (content_id(base), content_id(ours), content_id(theirs))
        if key not in self._merges:
            self._merges[key] = git.merge(base, ours, theirs, self._store.root)
        return self._merges[key]

    def merge_taking_theirs(self, base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[git.Clash]]:
        return git.merge_taking_theirs(base, ours, theirs, self._store.root)

    def held(self, path: str, state: Bulk) -> Path:
        return self._store.held(path, state.fingerprint)

    def can_hold(self) -> bool:
        """Tell whether the store can take a bulk. It moves in one step, so only within one file system."""
        return self.root.stat().st_dev == self._store.root.stat().st_dev
