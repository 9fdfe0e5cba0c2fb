"""The worktree and the store as a rollback sees them. Nothing here writes."""

import os
import stat
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.git import merging
from dsh_git.tracking import states
from dsh_git.tracking.states import ABSENT, Change, State
from dsh_git.tracking.workspace import Workspace


def held_path(private_dir: Path, path: str, state: State) -> Path:
    """Where a bulk waits after a rollback has moved it out of the worktree."""
    return private_dir / "held" / files.name_for(f"{state.content} {path}")


@dataclass
class Forecast:
    """What earlier plans of a batch will have made of the worktree, and the bytes that they computed."""

    states: dict[Path, State] = field(default_factory=dict)
    computed: dict[str, bytes] = field(default_factory=dict)


@lru_cache(maxsize=64)
def _names_in(directory: Path, _modified_ns: int) -> frozenset[str]:
    return frozenset(unicodedata.normalize("NFC", name) for name in os.listdir(directory))


class Disk:
    def __init__(self, workspace: Workspace, forecast: Forecast | None = None) -> None:
        self.root = workspace.repo.root
        self.private_dir = workspace.repo.private_dir
        self._forecast = forecast or Forecast()
        # Bytes that a plan computed, such as merges. They are stored only if the plan runs.
        self.computed = self._forecast.computed
        self._workspace = workspace
        self._folds_case = os.path.lexists(self.root / ".GIT")

    def assume(self, steps: Iterable[Change]) -> None:
        self._forecast.states |= {self.root / step.path: step.after for step in steps}

    def _is_spelled_so(self, path: Path) -> bool:
        """Where case is folded, `a.txt` also opens after `mv a.txt A.txt`, but is not what is there."""
        if not self._folds_case or not os.path.lexists(path):
            return True
        return unicodedata.normalize("NFC", path.name) in _names_in(
            path.parent, path.parent.stat().st_mtime_ns
        )

    def _is_directory(self, path: Path) -> bool:
        if path in self._forecast.states:
            return self._forecast.states[path].kind == "directory"
        try:
            status = os.lstat(path)
        except OSError:
            return False
        return stat.S_ISDIR(status.st_mode) and not states.is_junction(status) and self._is_spelled_so(path)

    def obstacle_above(self, path: str) -> str | None:
        """The first parent that is not a real directory."""
        return next((one for one in files.parents(path) if not self._is_directory(self.root / one)), None)

    def read(self, path: str, *, as_package: bool = False) -> tuple[State, bytes]:
        """Never through a symlink: what lies behind one is not at this path."""
        if state := self._forecast.states.get(self.root / path):
            return state, self.data(path, state) if state.is_stored else b""
        if obstacle := self.obstacle_above(path):
            above = (self.root / obstacle).parent
            is_hidden = above.is_dir() and not os.access(above, os.X_OK)
            return State("unknown", content="not readable") if is_hidden else ABSENT, b""
        if not self._is_spelled_so(self.root / path):
            return ABSENT, b""
        if as_package and os.path.lexists(self.root / path):
            return states.of_package(self.root / path), b""
        return states.read(self.root / path, self._workspace.policy.max_file_size)

    def children(self, path: str) -> list[str]:
        directory, foreseen = self.root / path, self._forecast.states
        names = {
            *(os.listdir(directory) if directory.is_dir() else ()),
            *(one.name for one in foreseen if one.parent == directory),
        }
        return [f"{path}/{name}" for name in names if foreseen.get(directory / name) != ABSENT]

    def data(self, path: str, state: State) -> bytes:
        data = self.computed.get(state.content)
        if data is None and (data := self._workspace.contents.read(state.content)) is None:
            raise DshGitError(
                f"the private store has lost its copy of {path}",
                hint="name the other paths after `--` to roll back only those",
            )
        return data

    def remember(self, data: bytes, like: State) -> State:
        self.computed[content := states.content_id(data)] = data
        return like._replace(content=content, size=len(data))

    def merge(self, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        return merging.merge(base, ours, theirs, self.private_dir)

    def is_held(self, path: str, state: State) -> bool:
        return os.path.lexists(held_path(self.private_dir, path, state))

    def can_hold(self) -> bool:
        """A bulk is moved in one step, which only works within one file system."""
        return self.root.stat().st_dev == self.private_dir.stat().st_dev
