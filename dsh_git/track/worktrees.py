"""Which other worktrees of the repository a call works in."""

import os
from collections.abc import Iterator
from pathlib import Path

from dsh_git import git, shell
from dsh_git.project import Project
from dsh_git.track import claims
from dsh_git.track.call import Call


def others_named_by(project: Project, call: Call) -> list[Project]:
    """Return those that the call names or runs in, and may write to."""
    repo = project.repo
    if not (repo.common_dir / "worktrees").is_dir():
        return []
    roots = sorted((root for root in repo.worktrees() if root.is_dir()), key=lambda root: -len(root.parts))
    holders = (next((root for root in roots if path.is_relative_to(root)), None) for path in _places(call))
    found = []
    for root in dict.fromkeys(holders):
        if root is None or root == repo.root or _is_scanned_with(project, root):
            continue
        other = git.find(root)
        if other and not other.bare and _may_write(call, root):
            found.append(Project(other))
    return found


def _places(call: Call) -> Iterator[Path]:
    if call.path:
        yield Path(os.path.realpath(call.path))
        return
    yield call.cwd
    for command in shell.read(call.script, str(call.cwd)) if call.script.text else ():
        values = [shell.Word.literal(word.text.partition("=")[2]) for word in command.words]
        for word in (*command.words, *command.outputs, *values):
            place = word.under(command.directory)
            if place.is_known:
                yield Path(os.path.realpath(place.text))


def _is_scanned_with(project: Project, root: Path) -> bool:
    """Tell whether it lies in a folder that this worktree's own scans go through."""
    if not root.is_relative_to(project.repo.root):
        return False
    return git.attempt(project.repo.root, "check-ignore", "-q", str(root)).returncode != 0


def _may_write(call: Call, root: Path) -> bool:
    if call.path:
        return True
    claimed = claims.read(call.script, call.cwd, root).claims
    return bool(claimed.writes) or claimed.reach != "nothing"


def changed_before_covered(project: Project, call: Call) -> list[Path]:
    """Return the worktrees that the call both made and changed."""
    uncovered = []
    for other in others_named_by(project, call):
        if not other.store.journal(call.session).exists() and _has_own_work(other.repo):
            uncovered.append(other.repo.root)
    return uncovered


def _has_own_work(repo: git.Repository) -> bool:
    subjects = repo.maybe("log", "-g", "--no-show-signature", "--format=%gs", "HEAD", "--") or ""
    has_commits = any(line.startswith("commit") for line in subjects.splitlines())
    # `git status` would run the repository's filters, which an agent can set.
    listed = repo.git("ls-files", "--others", "--exclude-standard")
    return has_commits or bool(listed) or _has_newer_files(repo)


def _has_newer_files(repo: git.Repository) -> bool:
    """Tell whether a tracked file is gone, or was written after the checkout's index."""
    index = repo.git_dir / "index"
    checked_out = index.stat().st_mtime_ns if index.exists() else 0
    paths = (repo.root / path for path in repo.tracked_paths())
    return any(not os.path.lexists(path) or path.lstat().st_mtime_ns > checked_out for path in paths)
