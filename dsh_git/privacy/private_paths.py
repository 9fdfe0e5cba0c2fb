"""Which paths Git would not publish."""

import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dsh_git import files, git
from dsh_git.git import Repository
from dsh_git.privacy.checkout import Checkout, alike_but_for_case
from dsh_git.shell import programs

_INSTALLED = re.compile(
    r"/(node_modules|bower_components|(site|dist)-packages|\.venv|__pypackages__|\.rustup|\.cargo/registry"
    r"|pkg/mod|\.m2/repository|\.gradle/caches|\.(pyenv|nvm|rbenv)/versions|ruby/gems|\.gem|lib/python[\d.]+)/"
)
# These hold packages only beside one of those files.
_VENDORED = {"vendor": ("go.mod", "composer.json", "Gemfile", "Cargo.toml"), "Pods": ("Podfile",)}
_SYSTEM = re.compile(
    r"/(usr|s?bin|lib\w*|(private/)?etc|sys|nix/store|System|opt/homebrew)(/|$)|/proc/[a-z]+$"
)
MOST_LISTED = 20_000


def _is_installed(path: Path, root: Path) -> bool:
    """Tell whether a path is part of an installed package."""
    is_vendored = any(
        (folder.parent / manifest).exists()
        for folder in (path, *path.parents)
        for manifest in _VENDORED.get(folder.name, ())
    )
    below_root = path.as_posix().removeprefix(root.as_posix())
    return is_vendored or bool(_INSTALLED.search(f"{below_root}/"))


def _is_public_system_file(path: str) -> bool:
    """Tell whether a path is a device, or one of the system's files that anyone may read."""
    if path.startswith("/dev/") and not path.startswith("/dev/shm/"):
        return True
    with suppress(OSError):
        return bool(_SYSTEM.match(path) and os.stat(path).st_mode & stat.S_IROTH)
    return False


def is_build_output(name: str) -> bool:
    """Tell whether a path in the worktree is in a folder that tools fill from the project's own files."""
    return not programs.GENERATED_FOLDERS.isdisjoint(name.split("/")[:-1])


class PrivatePaths:
    """The judge of which paths are private, for a session that ran in `cwd`.

    `earlier` were private at the last save, and stay so on a branch that lacks their ignore rule.
    With `made`, every untracked file is private, except for these, which the session made in each worktree.
    `worktree_holding` tells which of the repository's worktrees a directory is in, and `former_roots` where
    this one stood before it was moved.
    """

    def __init__(
        self,
        repo: Repository,
        cwd: str,
        earlier: Collection[str],
        made: dict[Path, set[str]] | None = None,
        *,
        worktree_holding: Callable[[str], Path | None],
        former_roots: Callable[[], list[str]],
    ) -> None:
        # A session may have run in another worktree or repository, or in this one before it was moved.
        is_elsewhere = os.path.isdir(cwd) and worktree_holding(cwd) != repo.root
        other_repo = git.find(Path(cwd)) if is_elsewhere else None
        self.checkout = Checkout(other_repo or repo)
        self.root = self.checkout.repo.root
        self._checkouts = {self.root: self.checkout}
        self._earlier = earlier
        self._made = made
        self._former_root: str | None = None
        if not os.path.isdir(cwd):
            former = [*former_roots(), *_removed_worktree(cwd, worktree_holding)]
            self._former_root = next((root for root in former if Path(cwd).is_relative_to(root)), None)

    @cached_property
    def _worktrees(self) -> list[Path]:
        """Return the worktrees' roots. One may lie inside another, so the deepest comes first."""
        return sorted(self.checkout.repo.worktrees(), key=lambda root: -len(root.parts))

    def located(self, path: str) -> Path:
        """Return where a path leads today, through links and after a move of the worktree."""
        if self._former_root and Path(path).is_relative_to(self._former_root):
            path = str(self.root / Path(path).relative_to(self._former_root))
        return Path(os.path.realpath(path))

    def _checkout_holding(self, path: Path) -> Checkout | None:
        root = next((root for root in self._worktrees if path.is_relative_to(root)), None)
        if root is None:
            return None
        if root not in self._checkouts and root.is_dir():
            if repo := git.find(root):
                self._checkouts[root] = Checkout(repo)
        return self._checkouts.get(root)

    def among(self, paths: Iterable[str]) -> dict[str, str]:
        """Return those of these absolute paths that are private, each with the name to show for it."""
        found = {}
        names_by_checkout: dict[Checkout, dict[str, str]] = {}
        for path in set(paths):
            if not _is_well_formed(path):
                continue
            real = self.located(path)
            if _is_installed(real, self.root):
                continue
            if checkout := self._checkout_holding(real):
                name = real.relative_to(checkout.repo.root).as_posix()
                names_by_checkout.setdefault(checkout, {})[path] = name
            elif not _is_public_system_file(str(real)):
                found[path] = _from_home(os.path.normpath(path))
        for checkout, names in names_by_checkout.items():
            private = self._private_in(checkout, set(names.values()))
            found |= {path: name for path, name in names.items() if name in private}
        return found

    def _private_in(self, checkout: Checkout, names: set[str]) -> set[str]:
        untracked = checkout.untracked_among(names)
        private = checkout.private_among(names) | alike_but_for_case(untracked, self._earlier)
        if self._made is not None:
            made = self._made.get(checkout.repo.root, set())
            their_folders = {folder for name in made for folder in files.parents(name)}
            private |= untracked - made - their_folders
        return private

    def in_worktree(self) -> Iterator[str]:
        """Yield the private files and folders of the session's own worktree, by name."""
        yield from self.checkout.private_tracked
        yield from self.checkout.submodules
        yield from self.checkout.others("--ignored")
        if self._made is not None:
            yield from self.checkout.others()
        yield from (
            name for name in self._earlier if not os.path.isabs(name) and not files.escape_reason(name)
        )

    def files_under(self, tops: Iterable[str]) -> tuple[dict[str, int], list[str]]:
        """Return the sizes of the files at and below these paths, and the folders that could not be listed.

        Those were past the limit, or closed to us. Packages, build output, other worktrees and Git's own
        files are passed over.
        """
        sizes: dict[str, int] = {}
        unlisted = []
        waiting = list(tops)
        for path in waiting:
            try:
                status = os.lstat(path)
                if stat.S_ISREG(status.st_mode):
                    sizes[path] = status.st_size
                elif stat.S_ISDIR(status.st_mode) and self._is_searched(Path(path)):
                    room = max(0, MOST_LISTED - len(waiting))
                    names = sorted(os.listdir(path)) if room else []
                    waiting += [os.path.join(path, name) for name in names[:room]]
                    if len(names) >= room:
                        unlisted.append(path)
            except PermissionError:
                unlisted.append(path)
            except (OSError, ValueError):
                continue  # It is gone, or is no file's name.
        return sizes, unlisted

    def _is_searched(self, folder: Path) -> bool:
        """Tell whether a folder may hold a person's own files."""
        is_generated = folder.name in programs.GENERATED_FOLDERS or folder.name == ".git"
        is_environment = (folder / "pyvenv.cfg").exists() or (folder / "CACHEDIR.TAG").exists()
        return not (
            is_generated or is_environment or folder in self._worktrees or _is_installed(folder, self.root)
        )


def _is_well_formed(path: str) -> bool:
    """Tell whether a path has no NUL and no lone surrogate."""
    return "\0" not in path and path.encode(errors="ignore").decode() == path


def _removed_worktree(cwd: str, worktree_holding: Callable[[str], Path | None]) -> list[str]:
    """Return the outermost folder that is gone around a directory, unless it was part of a worktree."""
    gone = [folder for folder in (Path(cwd), *Path(cwd).parents) if not folder.exists()]
    is_subfolder = not gone or worktree_holding(str(gone[-1].parent)) is not None
    return [] if is_subfolder else [str(gone[-1])]


def _from_home(path: str) -> str:
    """Return a path with `~` in the place of the home folder."""
    is_at_home = Path(path).is_relative_to(Path.home())
    return f"~/{Path(path).relative_to(Path.home()).as_posix()}" if is_at_home else path
