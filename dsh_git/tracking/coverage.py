"""Which paths tracking looks at, and why it leaves the others alone."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from dsh_git import files
from dsh_git.git import command, ignore

IGNORED = "ignored directory"
DEPENDENCIES = "dependency directory"
EXCLUDED = "excluded by the policy"
UNREADABLE = "not readable"
GIT_DIRECTORY = "a nested repository's history"
GIT_LINK = "a submodule's or worktree's link to its history"
MOVED_IN = "moved here from a place that is not covered"
_EXPORTS = ".dsh-sessions"


def is_nobodys(path: str) -> bool:
    """Git's own directories, exports and our temporary files are never a session's work."""
    name = path.rpartition("/")[2]
    if name[:1] not in ".gG\u200c":
        return False
    is_ours = name.lower() == _EXPORTS or (name.startswith(".dsh-git-") and name.endswith(".tmp"))
    return is_ours or files.is_git_directory(name)


def is_nested_git(path: str) -> bool:
    return path.endswith("/.git")


class Coverage:
    def __init__(self, root: Path, exclude: Sequence[str]) -> None:
        self._root = root
        self._exclude = [
            pattern.replace("\\", "/").removeprefix("./").removesuffix("/**") for pattern in exclude
        ]
        self._holding_tracked: dict[str, set[str]] = {}

    def is_excluded(self, path: str) -> bool:
        """As in .gitignore, a pattern without a slash matches a name at any depth."""
        for pattern in self._exclude:
            bare = pattern.rstrip("/").removeprefix("**/")
            candidates = (*files.parents(path), path) if "/" in bare else path.split("/")
            if any(fnmatchcase(candidate, bare.lstrip("/")) for candidate in candidates):
                return True
        return False

    def _repository_of(self, path: str, known: dict[str, bool]) -> str:
        """The innermost nested repository above a path. Its own ignore rules apply."""
        for parent in reversed(files.parents(path)):
            if parent not in known:
                known[parent] = os.path.lexists(f"{self._root}/{parent}/.git")
            if known[parent]:
                return parent + "/"
        return ""

    def skipped(self, directories: Sequence[str]) -> dict[str, str]:
        """Those directories that are not to be walked, each with the reason."""
        reasons = {path: EXCLUDED for path in directories if self.is_excluded(path)}
        by_repository: dict[str, list[str]] = {}
        nested: dict[str, bool] = {}
        for path in directories:
            if path not in reasons:
                by_repository.setdefault(self._repository_of(path, nested), []).append(path)
        for prefix, paths in by_repository.items():
            try:
                reasons |= self._skipped_in(prefix, paths)
            except command.GitError:
                if not prefix:
                    raise
                reasons |= dict.fromkeys(paths, "in a nested repository that Git cannot read")
        return reasons

    def _skipped_in(self, prefix: str, paths: list[str]) -> dict[str, str]:
        ignored = ignore.ignored(self._root / prefix, [path.removeprefix(prefix) for path in paths])
        reasons = {}
        for path in paths:
            if path.rpartition("/")[2] == "node_modules" or os.path.exists(f"{self._root}/{path}/pyvenv.cfg"):
                reasons[path] = DEPENDENCIES
            elif path.removeprefix(prefix) in ignored:
                reasons[path] = IGNORED
        if reasons and prefix not in self._holding_tracked:
            self._holding_tracked[prefix] = ignore.directories_with_tracked_files(self._root / prefix)
        return {
            p: why
            for p, why in reasons.items()
            if p.removeprefix(prefix) not in self._holding_tracked[prefix]
        }
