"""Which installed repositories a session works in."""

import os
from contextlib import suppress
from pathlib import Path

from dsh_git import git
from dsh_git.config import POLICY_FILE
from dsh_git.errors import DshGitError
from dsh_git.jsontext import Object
from dsh_git.project import Project
from dsh_git.store import Home


def _stamp_of_rules(root: Path) -> list[tuple[int, int, int]]:
    """Return what changes with a worktree's policy or its .env."""
    files = [path for path in (root / POLICY_FILE, root / ".env") if path.exists()]
    return [(status.st_ctime_ns, status.st_mtime_ns, status.st_size) for status in map(os.stat, files)]


def _open(root: Path) -> Project | None:
    """Return the project at a worktree's root, if Git can use it and its Git directory is its own."""
    with suppress(DshGitError):  # For one that is installed, the caller raises.
        repo = git.find(root)
        if repo and repo.root == root:
            project = Project(repo)
            if project.store.is_own_git_dir():
                return project
    return None


class Projects:
    """The installed repositories.

    A project is kept until its policy or .env changes, since finding its rules is slow.
    """

    def __init__(self) -> None:
        self._home = Home()
        self._known: dict[Path, tuple[object, Project]] = {}

    def around(self, directory: Path) -> Project | None:
        """Return the innermost repository around a directory in which `git dsh install` was run."""
        roots = (path for path in (directory, *directory.parents) if os.path.lexists(path / ".git"))
        return next(filter(None, map(self._installed_at, roots)), None)

    def _installed_at(self, root: Path) -> Project | None:
        stamp = _stamp_of_rules(root)
        if root not in self._known or self._known[root][0] != stamp:
            if opened := _open(root):
                self._known[root] = (stamp, opened)
        if root in self._known:
            _, project = self._known[root]
            return project if project.store.is_registered() else None
        if root in self._home.registered_roots() or self._is_linked_to_registered(root):
            raise DshGitError("repository-unusable", root=root)  # Tracking must not stop in silence.
        return None

    def _is_linked_to_registered(self, root: Path) -> bool:
        """Tell whether a folder's `.git` says that it is a linked worktree of a registered repository."""
        folder = git.git_dir_of(root).parent
        return folder.name == "worktrees" and self._home.registration(folder.parent).exists()

    def usable_around(self, directory: Path, failures: list[DshGitError]) -> Project | None:
        """Do as `around` does, but add its error to `failures`, so that other repositories are tracked."""
        try:
            return self.around(directory)
        except DshGitError as error:
            failures.append(error)
            return None

    def of_request(self, request: Object, failures: list[DshGitError]) -> list[Project]:
        """Return the session's own repository, or if it has none, those inside its directory.

        For each that is installed and cannot be used, an error is added to `failures`.
        """
        directories = [Path(os.path.realpath(request[key])) for key in ("home", "cwd") if request.get(key)]
        found = [self.usable_around(directory, failures) for directory in directories]
        if directories and not found[0]:
            for root in self._home.registered_roots():
                if root.is_relative_to(directories[0]):
                    found.append(self.usable_around(root, failures))
        tracked = [project for project in found if project and project.settings_in_force().tracking]
        by_root = {project.repo.root: project for project in tracked}
        return list(by_root.values())

    def resuming(self) -> list[Project]:
        """Return the installed repositories whose interrupted work is to be finished when DSH starts."""
        found = []
        for root in self._home.registered_roots():
            with suppress(DshGitError, OSError):  # Its work stays on record, and `status` shows it.
                project = self.around(root)
                if project and project.settings_in_force().resume_rollback:
                    found.append(project)
        return found
