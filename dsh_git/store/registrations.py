"""Knowing a repository again: by its registration in DSH's home, also after a move."""

import os
from contextlib import suppress

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.git import Repository
from dsh_git.store import trust
from dsh_git.store.home import Home
from dsh_git.store.records import Registration


def register(home: Home, repo: Repository, *more_roots: str) -> None:
    roots = [*former_roots(home, repo), *more_roots]
    record = Registration(root=str(repo.root), inode=repo.common_dir.stat().st_ino, former_roots=roots)
    home.registration(repo.common_dir).write(record)


def former_roots(home: Home, repo: Repository) -> list[str]:
    """Return the places from which a repository has been moved."""
    # Without them, the paths in an old session count as outside the repository, and so as private.
    with suppress(DshGitError):
        if record := home.registration(repo.common_dir).read():
            return record.former_roots
    return []


def follow_move(home: Home, repo: Repository, inode: int) -> None:
    """Take over the registration and the guarded folder that its Git directory had in another place."""
    guarded = home.guarded_folder(repo.common_dir)
    for file, record in home.registrations():
        if record.inode != inode or home.is_still_in_place(record):
            continue
        with trust.unless_sandboxed():
            formerly_guarded = file.path.with_suffix("")
            if formerly_guarded.is_dir() and not guarded.exists():
                files.rename(formerly_guarded, guarded)
            register(home, repo, *record.former_roots, record.root)
            file.remove()


def is_own_git_dir(home: Home, repo: Repository) -> bool:
    """Tell whether a worktree's Git directory is inside it, or else leads back to it.

    The way back is a linked worktree's `gitdir` file, or the `core.worktree` of a submodule. Or else a
    person has installed dsh-git right here.
    """
    if repo.common_dir.is_relative_to(repo.root):
        return True
    registration = home.registration(repo.common_dir).read()
    way_back = repo.git_dir / "gitdir"
    is_linked_worktree = repo.git_dir.parent.parent == repo.common_dir and way_back.is_file()
    if is_linked_worktree:
        dot_git = repo.git_dir / os.fsdecode(way_back.read_bytes()).rstrip("\r\n")
        return dot_git.resolve().parent == repo.root
    if repo.git_dir == repo.common_dir and repo.config("core.worktree"):
        return True
    return registration is not None and registration.root == str(repo.root)
