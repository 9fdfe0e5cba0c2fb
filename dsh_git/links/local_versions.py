"""The versions of files that this clone has: on branches, in stashes, in indexes and in worktrees."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from dsh_git import files, git, limits
from dsh_git.errors import DshGitError
from dsh_git.git import Repository
from dsh_git.links import commits
from dsh_git.links.lines import FileText


@dataclass
class Versions:
    """The versions that were read. With `has_unreadable` there are others, which could hold anything."""

    texts: list[FileText] = field(default_factory=list)
    has_unreadable: bool = False


class LocalVersions:
    """The places in a clone where a change may be waiting to be pushed. Git is asked once about each."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    def tips(self, since: int) -> set[str]:
        """Return each branch, worktree's HEAD and stash that may have a change made since a time."""
        return {commit for commit, time in self._times_of_tips.items() if time >= since}

    @cached_property
    def staged(self) -> dict[str, set[str]]:
        """Return the blobs that the worktrees' indexes have, by path."""
        found: dict[str, set[str]] = {}
        for checkout in self._checkouts:
            for row in git.split_paths(checkout.git("ls-files", "-sz")):
                facts, _, path = row.partition("\t")
                found.setdefault(path, set()).add(facts.split()[1])
        return found

    def in_worktrees(self, paths: Sequence[str]) -> Versions:
        """Read these paths in every worktree."""
        found = Versions()
        for checkout in self._checkouts:
            for path in paths:
                try:
                    if _is_too_large(checkout.root / path):
                        # If Git has these very contents, that blob stands for the file.
                        found.has_unreadable |= _blob_id(checkout, path) not in self.staged.get(path, ())
                    elif version := _read(checkout.root / path):
                        found.texts.append(version)
                except OSError:
                    found.has_unreadable = True
        return found

    @cached_property
    def _times_of_tips(self) -> dict[str, int]:
        repo = self._repo
        names = repo.text("for-each-ref", "--format=%(objectname)", "refs/heads").split()
        for stash in repo.stashes():
            names += [stash, f"{stash}^2"]  # A stash's second parent holds its index.
        names += filter(None, (checkout.commit_id("HEAD") for checkout in self._checkouts))
        return {name: commits.commit_time(data) for name, data in repo.read_objects(names).items()}

    @cached_property
    def _checkouts(self) -> list[Repository]:
        others = (git.find(root) for root in self._repo.worktrees()[1:] if root.is_dir())
        return [self._repo, *(checkout for checkout in others if checkout and not checkout.bare)]


def _is_too_large(path: Path) -> bool:
    return os.path.isfile(path) and path.lstat().st_size > commits.LARGEST_FILE


def _blob_id(checkout: Repository, path: str) -> str:
    with open(checkout.root / path, "rb") as file:
        chunks = iter(partial(file.read, limits.MIB), b"")
        return checkout.blob_id(chunks, os.fstat(file.fileno()).st_size)


def _read(path: Path) -> FileText | None:
    """Return the version at a path, or None for a directory or the like, which has no text.

    Raises OSError if there may be a file that cannot be read.
    """
    try:
        mode = path.lstat().st_mode
    except PermissionError:
        raise
    except OSError:  # Nothing is there, or can be: Windows refuses some names that Git takes.
        return FileText(None)
    if stat.S_ISLNK(mode):
        return FileText(os.fsencode(os.readlink(path)))
    try:
        with files.open_regular(path) as file:
            return FileText(file.read(commits.LARGEST_FILE))
    except DshGitError:  # It is not a regular file.
        return None
