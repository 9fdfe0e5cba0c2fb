"""The worktree and the store as a rollback sees them. Nothing here writes."""

import os
import stat
from pathlib import Path

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.git import merging
from dsh_git.tracking import states
from dsh_git.tracking.states import ABSENT, State
from dsh_git.tracking.workspace import Workspace


def held_path(private_dir: Path, path: str, state: State) -> Path:
    """Where a bulk waits after a rollback has moved it out of the worktree."""
    return private_dir / "held" / files.name_for(f"{state.content} {path}")


class Disk:
    def __init__(self, workspace: Workspace) -> None:
        self.root = workspace.repo.root
        self.private_dir = workspace.repo.private_dir
        # Bytes that a plan computed, such as merges. They are stored only if the plan runs.
        self.computed: dict[str, bytes] = {}
        self._workspace = workspace

    def obstacle_above(self, path: str) -> str | None:
        """The first parent that is not a real directory."""
        for parent in files.parents(path):
            try:
                if not stat.S_ISDIR(os.lstat(self.root / parent).st_mode):
                    return parent
            except OSError:
                return parent
        return None

    def read(self, path: str, *, as_package: bool = False) -> tuple[State, bytes]:
        """Never through a symlink: what lies behind one is not at this path."""
        if self.obstacle_above(path) and not self._is_merely_unreadable(path):
            return ABSENT, b""
        if as_package and os.path.lexists(self.root / path):
            return states.of_package(self.root / path), b""
        return states.read(self.root / path, self._workspace.policy.max_file_size)

    def _is_merely_unreadable(self, path: str) -> bool:
        parent = (self.root / str(self.obstacle_above(path))).parent
        return not os.access(parent, os.X_OK)

    def children(self, path: str) -> list[str]:
        return [f"{path}/{name}" for name in os.listdir(self.root / path)]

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
