"""The private store's folder, and the guard on every path in it."""

from dataclasses import dataclass
from pathlib import Path

from dsh_git import files, platforms
from dsh_git.errors import DshGitError
from dsh_git.git import Repository


@dataclass(frozen=True)
class StoreFolder:
    """`<common git dir>/dsh/`, as one worktree sees it."""

    repo: Repository

    def path(self, *names: str) -> Path:
        """Return a path in the store, unless it leads through a symlink.

        One would lead our writes, which are outside the agent's sandbox, anywhere.
        """
        path = self.repo.common_dir
        if not path.is_dir():  # Making it anew would take the real one's place.
            raise DshGitError("repository-unusable", root=self.repo.root)
        for name in ("dsh", *names):
            path = path / name
            if platforms.is_link(path):
                raise DshGitError("symlink-in-store", path=path)
        return path

    def of_session(self, folder: str, session_id: str, suffix: str = ".json") -> Path:
        return self.path(folder) / f"{files.name_for(session_id)}{suffix}"
