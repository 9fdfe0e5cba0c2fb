"""What Git knows of one worktree's files: which it tracks, and which it would not publish."""

import os
import re
from collections.abc import Iterable
from functools import cached_property

from dsh_git import files, git
from dsh_git.git import Repository

_ENCRYPTING_FILTER = re.compile(r"(?i)crypt|sops|gpg|secret|vault|cipher|\bage|\benc")
_SUBMODULE_MODE = "160000"


def alike_but_for_case(names: set[str], others: Iterable[str]) -> set[str]:
    """Return the names that are among the others in any letter case.

    Windows and macOS open a file by any of these. Elsewhere, a namesake is withheld needlessly at worst.
    """
    folded = {other.casefold() for other in others}
    return {name for name in names if name.casefold() in folded}


class Checkout:
    """One worktree, and which of the paths in it are private."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.tracked: set[str] = set()
        self.submodules: set[str] = set()
        self._skipped: dict[str, str] = {}  # Their blobs, by name.
        for row in git.split_paths(repo.git("ls-files", "-vsz")):
            facts, _, name = row.partition("\t")
            mark, mode, blob, _ = facts.split()
            if mode == _SUBMODULE_MODE:
                self.submodules.add(name)
            else:
                self.tracked.add(name)
            if mark == "S" or mark.islower():  # --skip-worktree, or --assume-unchanged.
                self._skipped[name] = blob

    @cached_property
    def private_tracked(self) -> set[str]:
        """Return the files under an encrypting filter, or with local edits that Git is told to skip."""
        return self._encrypted() | {name for name, blob in self._skipped.items() if self._differs(name, blob)}

    def _encrypted(self) -> set[str]:
        """Return the tracked files whose filter has a name that speaks of encryption."""
        filtered = self.repo.git("ls-files", "-z", "--", ".", ":(exclude,attr:!filter)")
        if not filtered:
            return set()
        answers = git.split_paths(self.repo.git("check-attr", "--stdin", "-z", "filter", stdin=filtered))
        return {
            name
            for name, value in zip(answers[::3], answers[2::3], strict=True)
            if _ENCRYPTING_FILTER.search(value)
        }

    def _differs(self, name: str, blob: str) -> bool:
        """Tell whether a file on the disk is not this blob."""
        path = self.repo.root / name
        if not path.is_file():
            return False  # A sparse checkout leaves it out.
        return self.repo.blob_id(files.read_chunks(path), path.stat().st_size) != blob

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for name in self.tracked for folder in files.parents(name)}

    def untracked_among(self, names: set[str]) -> set[str]:
        return names - self.tracked - self._folders - {"."}

    def private_among(self, names: set[str]) -> set[str]:
        """Return the names that are in another repository, ignored, or tracked and yet private."""
        untracked = self.untracked_among(names)
        foreign = {name for name in untracked if self._is_in_another_repository(name)}
        ignored = git.ignore.ignored(self.repo.root, sorted(untracked - foreign))
        respelled = alike_but_for_case(untracked, self.private_tracked)
        return foreign | ignored | respelled | (names & self.private_tracked)

    def _is_in_another_repository(self, name: str) -> bool:
        """Tell whether a path is in a nested repository, in a submodule or in `.git`."""
        folders = [*files.parents(name), name]
        is_nested = any(os.path.lexists(self.repo.root / folder / ".git") for folder in folders)
        is_gits_own = any(map(files.is_git_directory, name.split("/")))
        return is_nested or is_gits_own or not self.submodules.isdisjoint(folders)

    def others(self, *options: str) -> list[str]:
        """Return the untracked paths, or with `--ignored` the ignored ones. A whole folder stands as one."""
        listing = self.repo.git("ls-files", "-z", "--others", "--exclude-standard", "--directory", *options)
        return [name.removesuffix("/") for name in git.split_paths(listing)]
