"""Work that only the index holds, which a call's `git reset` or `git checkout` would discard."""

from dsh_git import git
from dsh_git.git import Repository
from dsh_git.journal import Change, states
from dsh_git.journal.states import ABSENT, File
from dsh_git.store import content_id
from dsh_git.track.workspace import Workspace

_SUFFIX = ".staged"


def _only_in_index(repo: Repository) -> dict[str, str]:
    """Return, by path, the staged blobs that neither HEAD nor the worktree has."""

    def changed(*command: str) -> set[str]:
        return set(git.split_paths(git.attempt(repo.root, *command, "--name-only", "-z").stdout))

    staged = changed("diff-index", "--cached", "--diff-filter=AM", "HEAD")
    paths = staged & changed("diff-files") if staged else set()
    blobs = repo.blob_ids(f":0:{path}" for path in paths)
    return {name.removeprefix(":0:"): blob for name, blob in blobs.items()}


def keep(workspace: Workspace) -> dict[str, str]:
    """Copy that work to the store, since the call may prune Git's objects too. Return its content ids."""
    repo = workspace.project.repo
    limit = workspace.settings.max_file_size
    blobs = _only_in_index(repo)
    sizes = repo.blob_sizes(blobs.values())
    texts = repo.read_objects(blob for blob, size in sizes.items() if size <= limit)
    kept = {}
    for path, blob in blobs.items():
        if blob not in texts:
            continue
        in_worktree = states.content_of(workspace.snapshot.capture(path))
        if content_id(texts[blob]) != in_worktree:
            kept[path] = workspace.database.contents.keep(texts[blob])
    return kept


def discarded(workspace: Workspace, kept: dict[str, str]) -> dict[str, Change]:
    """Return, by path, the kept work that Git no longer holds, as the removal of a file beside that path."""
    repo = workspace.project.repo
    places = (":0", "HEAD", "refs/stash^2")
    held = repo.blob_ids(f"{place}:{path}" for path in kept for place in places)
    lost = {}
    for path, content in kept.items():
        data = workspace.database.contents.read(content)
        if data is None:
            continue
        blobs = [held.get(f"{place}:{path}") for place in places]
        if repo.blob_id([data], len(data)) not in blobs:
            lost[path] = Change(path + _SUFFIX, File(0o644, content, len(data)), ABSENT)
    return lost
