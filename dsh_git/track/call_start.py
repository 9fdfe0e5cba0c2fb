"""What is noted of a shell call before it runs: how to name it, and copies of what no scan would see."""

import dataclasses
import re
from itertools import islice
from pathlib import Path

from dsh_git import files, redaction
from dsh_git.journal import states
from dsh_git.journal.states import UncoveredReason
from dsh_git.project import Project
from dsh_git.store.records import Claims
from dsh_git.track import change_facts, coverage
from dsh_git.track.call_monitor import CallMonitor
from dsh_git.track.workspace import Workspace

MOST_IGNORED_FILES = 200
_LONGEST_SUMMARY = 200
_TOKEN_LIKE = re.compile(r"(?=[\w+=-]*\d)[\w+=-]{16,}")


def summary(project: Project, command: str) -> str:
    """Return the command as a plan shows it. The providers' rules are slow to load, so any token goes."""
    rules = dataclasses.replace(project.rules_for_names, with_providers=False)
    masked = str(redaction.mask(command[: 20 * _LONGEST_SUMMARY], rules)) if command else ""
    # What follows a here-document's mark is a file's text.
    script = re.sub(r"(<<.*)\n[\s\S]*", r"\1", masked.strip())
    return _TOKEN_LIKE.sub("...", "; ".join(script.splitlines()))[:_LONGEST_SUMMARY]


def cover_ignored_files(workspace: Workspace, claims: Claims, skipped: dict[str, UncoveredReason]) -> bool:
    """Keep copies of the files that a command names where no scan goes, and tell whether that is all."""
    folders = {path for path, why in skipped.items() if why is UncoveredReason.IGNORED_DIRECTORY}
    project = workspace.project
    root = project.repo.root
    named = (
        path
        for path in coverage.named_in(folders, claims, root)
        if project.worktree_holding(str((root / path).parent)) in (None, root)  # Another has its own journal.
    )
    paths = list(islice(named, MOST_IGNORED_FILES + 1))
    for path in paths[:MOST_IGNORED_FILES]:
        workspace.database.set_named_path(path, states.to_record(workspace.snapshot.capture(path)))
    return len(paths) <= MOST_IGNORED_FILES


def uncovered_sources(
    workspace: Workspace, monitor: CallMonitor, skipped: dict[str, UncoveredReason]
) -> list[str]:
    """Return what the command may copy from, and we keep no copy of."""
    root = workspace.project.repo.root
    uncovered = [
        path
        for path, why in skipped.items()
        if why is not UncoveredReason.DEPENDENCY_DIRECTORY and not change_facts.is_cache(path)
    ]
    holders = {place for path in uncovered for place in (".", *files.parents(path), path)}

    def is_covered(path: Path) -> bool:
        if not path.is_relative_to(root):
            return False
        name = path.relative_to(root).as_posix()
        return name not in holders and workspace.snapshot.reaches(name)

    sources = (*monitor.command.sources, *monitor.mentioned_among(uncovered))
    return [str(path) for path in sources if not is_covered(path)]
