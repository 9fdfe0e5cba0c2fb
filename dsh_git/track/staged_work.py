"""Work that only the index holds, which a call's `git reset` or `git checkout` would discard."""

from dsh_git import git
from dsh_git.git import Repository
from dsh_git.journal import Change, states
from dsh_git.journal.states import ABSENT, File
from dsh_git.store import content_id
from dsh_git.track.workspace import Workspace

_SUFFIX = ".staged"


def _only_in_index(repo: Repository) -> dict[str, str]:
    """By path, the staged blobs that neither HEAD nor the worktree has."""

    def changed(*command: str) -> set[str]:
        return set(git.split_paths(git.attempt(repo.root, *command, "--name-only", "-z").stdout))

    staged = changed("diff-index", "--cached", "--diff-filter=AM", "HEAD")
    paths = staged and staged & changed("diff-files")
    return {name[3:]: blob for name, blob in repo.blob_ids(f":0:{path}" for path in paths).items()}


def keep(workspace: Workspace) -> dict[str, str]:
    """Copy them to the store, since the call may prune Git's objects too. Returns their content ids."""
    repo, limit = workspace.project.repo, workspace.settings.max_file_size
    blobs = _only_in_index(repo)
    texts = repo.read_objects(blob for blob, size in repo.blob_sizes(blobs.values()).items() if size <= limit)
    return {
        path: workspace.database.contents.keep(texts[blob])
        for path, blob in blobs.items()
        if blob in texts and content_id(texts[blob]) != states.content_of(workspace.snapshot.capture(path))
    }


def discarded(workspace: Workspace, kept: dict[str, str]) -> dict[str, Change]:
    """By path, those that Git no longer holds, each as the removal of a file beside that path."""
    repo, places = workspace.project.repo, (":0", "HEAD", "refs/stash^2")
    held = repo.blob_ids(f"{place}:{path}" for path in kept for place in places)
    lost = {}
    for path, content in kept.items():
        data = workspace.database.contents.read(content)
        if data is not None and repo.blob_id([data], len(data)) not in (
            held.get(f"{place}:{path}") for place in places
        ):
            lost[path] = Change(path + _SUFFIX, File(0o644, content, len(data)), ABSENT)
    return lost
