"""Which paths Git would not publish: those that it ignores, and those outside the worktree."""

import os
import re
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from dsh_git import files, git
from dsh_git.project import Project

_INSTALLED = re.compile(
    r"/(node_modules|bower_components|(site|dist)-packages|\.venv|__pypackages__|\.rustup|\.cargo/registry"
    r"|pkg/mod|\.m2/repository|\.gradle/caches|\.(pyenv|nvm|rbenv)/versions|ruby/gems|\.gem)/"
)
# These hold packages only beside one of those files.
_VENDORED = {"vendor": ("go.mod", "composer.json", "Gemfile", "Cargo.toml"), "Pods": ("Podfile",)}
_SYSTEM = re.compile(
    r"/(usr|s?bin|lib\w*|(private/)?etc|sys|nix/store|System|opt/homebrew)(/|$)|/proc/[a-z]+$"
)


def _is_vendored(path: Path) -> bool:
    return any(
        (folder.parent / manifest).exists()
        for folder in path.parents
        for manifest in _VENDORED.get(folder.name, ())
    )


def _is_public_system_file(path: str) -> bool:
    if path.startswith("/dev/") and not path.startswith("/dev/shm/"):
        return True
    with suppress(OSError):
        return bool(_SYSTEM.match(path) and os.stat(path).st_mode & stat.S_IROTH)
    return False


class PrivatePaths:
    """`earlier` were private at the last save, and stay so on a branch that lacks their ignore rule.

    With `made`, every untracked file is private, except for these, which the session made.
    """

    def __init__(
        self, project: Project, cwd: str, earlier: Collection[str], made: set[str] | None = None
    ) -> None:
        """A session may have run in another worktree or repository, or in this one before it was moved."""
        is_elsewhere = os.path.isdir(cwd) and project.worktree_holding(cwd) != project.repo.root
        self._repo = (git.find(Path(cwd)) if is_elsewhere else None) or project.repo
        self._root, self._earlier, self.tracked = self._repo.root, earlier, self._repo.tracked_paths()
        self._made = made
        former = [] if os.path.isdir(cwd) else project.store.former_roots()
        self._former_root = next((root for root in former if Path(cwd).is_relative_to(root)), None)

    def _located(self, path: str) -> Path:
        if self._former_root and Path(path).is_relative_to(self._former_root):
            path = str(self._root / Path(path).relative_to(self._former_root))
        return Path(os.path.realpath(path))

    def among(self, paths: Iterable[str]) -> dict[str, str]:
        """Those of these absolute paths that are private, each with the name to show for it."""
        found, inside = {}, {}
        for path in {
            path for path in paths if "\0" not in path and path.encode(errors="ignore").decode() == path
        }:
            real = self._located(path)
            if _INSTALLED.search(f"{real.as_posix().removeprefix(self._root.as_posix())}/") or _is_vendored(
                real
            ):
                continue
            if real.is_relative_to(self._root):
                inside[path] = real.relative_to(self._root).as_posix()
            elif not _is_public_system_file(str(real)):
                found[path] = _from_home(os.path.normpath(path))
        untracked = {name for name in inside.values() if name != "." and name not in self.tracked}
        with_tracked = git.ignore.directories_with_tracked_files(self._repo.root) if untracked else set()
        ignored = git.ignore.ignored(self._repo.root, sorted(untracked - with_tracked))
        ignored |= {name for name in untracked if name in self._earlier or ".git" in name.split("/")}
        if self._made is not None:
            folders_made = {folder for name in self._made for folder in files.parents(name)}
            ignored |= untracked - with_tracked - self._made - folders_made
        return found | {path: name for path, name in inside.items() if name in ignored}


def _from_home(path: str) -> str:
    return (
        f"~/{Path(path).relative_to(Path.home()).as_posix()}"
        if Path(path).is_relative_to(Path.home())
        else path
    )
