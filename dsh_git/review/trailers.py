"""The trailer that names a saved session in a commit's message."""

import re
from pathlib import Path

from dsh_git import git, links, refs
from dsh_git.git import history
from dsh_git.project import Project
from dsh_git.sessions import Catalog


def add_trailers(catalog: Catalog, message_file: Path) -> None:
    """Add a trailer for each saved session whose changes are staged.

    Any other id would tell a reader nothing.
    """
    project = catalog.project
    above_scissors = re.split(rb"(?m)^. -+ >8 -+$", message_file.read_bytes())[0]
    text = project.repo.git("stripspace", "--strip-comments", stdin=above_scissors)
    if not text.strip():
        return  # An empty message aborts the commit, and must go on doing so.
    named = links.trailers_in(text)
    held = map(catalog.session, links.staged_sessions(catalog))
    saved = [one.id for one in held if project.store.save_note(one.id).exists() and not one.is_private]
    keys = [key for key in map(refs.key_for, saved) if key not in named]
    if trailers := [f"--trailer={links.TRAILER}: {key}" for key in keys]:
        project.repo.git(
            "interpret-trailers", "--in-place", "--if-exists=add", *trailers, str(message_file.absolute())
        )
    _stop_waiting_for_committed(project)


def _stop_waiting_for_committed(project: Project) -> None:
    """Take each path whose every edit is in this commit off the hook's list, so it starts Python no more."""
    repo = project.repo
    staged = {change.path for change in history.staged_changes(repo)}
    unstaged = repo.git("diff", "--name-only", "-z", "--no-ext-diff", env=history.index_environment())
    project.store.uncommitted.drop(staged - set(git.split_paths(unstaged)))
