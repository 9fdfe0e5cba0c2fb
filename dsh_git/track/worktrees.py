"""Which other worktrees of the repository a call works in."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from dsh_git import git, shell
from dsh_git.journal import Change, Worktree
from dsh_git.journal.states import ABSENT, File
from dsh_git.project import Project
from dsh_git.track import claims
from dsh_git.track.call import Call
from dsh_git.track.workspace import Workspace


def others_named_by(project: Project, call: Call) -> list[Project]:
    """Return the other worktrees that the call names or runs in, and may write to."""
    return [other for other in _others(project, call) if _is_named(other, project, call)]


def others_to_track(project: Project, call: Call) -> list[Project]:
    """Return the other worktrees that the call names, and those with a journal that it may write to."""
    return [
        other
        for other in _others(project, call)
        if _is_named(other, project, call) or _may_reach_covered(other, call)
    ]


def _others(project: Project, call: Call) -> Iterator[Project]:
    """Yield the worktrees that the call spells, or that the session has a journal of."""
    repo = project.repo
    if not (repo.common_dir / "worktrees").is_dir():
        return
    has_further = bool(project.store.journals.further(call.session))
    used = list(_paths_used(call))
    for root in repo.worktrees()[1:]:
        is_candidate = has_further or any(path.is_relative_to(root) for path in used)
        if is_candidate and root.is_dir() and not _is_scanned_with(project, root):
            other = git.find(root)
            if other and not other.bare and other.root == root:
                yield Project(other)


def _is_named(other: Project, project: Project, call: Call) -> bool:
    """Tell whether the call names another worktree or runs in it, and may write to it."""
    root = other.repo.root
    # Of two worktrees, one may lie within the other.
    used = list(_paths_used(call))
    if project.repo.root.is_relative_to(root):
        used = [path for path in used if not path.is_relative_to(project.repo.root)]
    return any(path.is_relative_to(root) for path in used) and _may_write(call, root)


def _may_reach_covered(other: Project, call: Call) -> bool:
    """Tell whether the session has a journal of another worktree, and this call may write there."""
    if call.path or not other.store.journals.here(call.session).exists():
        return False
    claimed = claims.read(call.script, call.cwd, other.repo.root).claims
    return claimed.reach == "anything" or any(claim.pattern != "." for claim in claimed.writes)


def _paths_used(call: Call) -> Iterator[Path]:
    """Yield an edit tool's file, or else the call's directory and each word of its command as a path."""
    if call.path:
        yield Path(os.path.realpath(call.path))
        return
    yield call.cwd
    if not call.script.text:
        return
    for command in shell.read(call.script, str(call.cwd)):
        values = [shell.Word.literal(word.text.partition("=")[2]) for word in command.words]
        for word in (*command.words, *command.outputs, *values):
            path = word.under(command.directory)
            if path.is_known:
                yield Path(os.path.realpath(path.text))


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
        if not other.store.journals.here(call.session).exists() and _has_own_work(other.repo):
            uncovered.append(other.repo.root)
    return uncovered


def _has_own_work(repo: git.Repository) -> bool:
    """Tell whether a worktree has had a commit, a new file or an edit since it was checked out."""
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


def keep_work_at_risk(workspace: Workspace, call: Call) -> dict[str, dict[str, str]]:
    """Copy the uncommitted files of each worktree that the call may remove, and return their content ids."""
    if not re.search(r"(?i)\b(remove|rm)\b", call.script.text):
        return {}
    kept: dict[str, dict[str, str]] = {}
    for other in others_named_by(workspace.project, call):
        worktree = Worktree(other.repo.root, workspace.settings.max_file_size)
        for path in _uncommitted(other.repo):
            state, data = worktree.read(path)
            if isinstance(state, File):
                kept.setdefault(other.repo.worktree_name, {})[path] = workspace.database.contents.keep(data)
    return kept


def _uncommitted(repo: git.Repository) -> set[str]:
    listings = [
        ("ls-files", "--others", "--exclude-standard"),
        ("diff-files", "--name-only"),
        ("diff-index", "--cached", "--name-only", "HEAD"),
    ]
    paths: set[str] = set()
    for words in listings:
        paths.update(git.split_paths(git.attempt(repo.root, *words, "-z").stdout))
    return paths | set(git.ignore.loose_ignored_files(repo.root))


def folder_for_copies(worktree_name: str) -> str:
    return f"{worktree_name}.removed"


def work_removed(workspace: Workspace, kept: dict[str, dict[str, str]]) -> dict[str, list[Change]]:
    """Return, for each of those worktrees that is gone, its files as removals from a folder of this one."""
    removed: dict[str, list[Change]] = {}
    for name, contents in kept.items():
        if workspace.project.repo.worktree_named(name):
            continue
        for path, content in contents.items():
            size = len(workspace.database.contents.require(content, path))
            change = Change(f"{folder_for_copies(name)}/{path}", File(0o644, content, size), ABSENT)
            removed.setdefault(name, []).append(change)
    return removed
