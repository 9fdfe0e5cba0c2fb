"""The sessions behind commits: those whose changes they hold, and those that they name."""

import re
import time
from collections.abc import Callable, Iterable, Iterator

from dsh_git import limits, refs, track
from dsh_git.exports import file_names
from dsh_git.git import Repository, history
from dsh_git.links.authorship import Authorship
from dsh_git.links.edits import Difference
from dsh_git.links.lines import FileText
from dsh_git.project import Project
from dsh_git.sessions import Catalog, exports_in

TRAILER = "Dsh-Session"
# Anywhere in a message: a squash leaves earlier trailers indented, in the middle.
_TRAILER_LINE = re.compile(rf"(?im)^[ \t>*-]*{TRAILER}:[ \t]*([\w-]+)")
LARGEST_FILE = 16 * limits.MIB
_AT_ONCE = 200  # Changes whose texts are in memory together.


def commit_time(commit_object: bytes) -> int:
    found = re.search(rb"(?m)^committer .* (\d+) \S+$", commit_object)
    return int(found[1]) if found else 0


def trailers_in(message: bytes) -> list[str]:
    return _TRAILER_LINE.findall(message.decode(errors="replace"))


def named_by(project: Project, commits: list[str]) -> dict[str, list[str]]:
    """Return the ref keys in each commit's trailers, and of the exports that it adds or changes."""
    objects = project.repo.read_objects(commits)
    found = {commit: trailers_in(objects[commit]) for commit in commits}
    versions = history.versions(project.repo, _without_merges(objects), *file_names.PATHSPECS)
    stored = exports_in(project, (version.entry for version in versions))
    for version in versions:
        if session_id := stored[version.entry].id:
            found[version.commit].append(refs.key_for(session_id))
    return found


def _without_merges(objects: dict[str, bytes]) -> list[str]:
    """Return the commits that are not merges. A merge repeats what its branch brought."""
    return [commit for commit, data in objects.items() if not _is_merge(data)]


def _is_merge(commit_object: bytes) -> bool:
    header, _, _ = commit_object.partition(b"\n\n")
    return header.count(b"\nparent ") > 1


def read_versions(repo: Repository, blobs: Iterable[str]) -> dict[str, FileText]:
    """Read the blobs that are not too large. The empty id stands for no file."""
    sizes = repo.blob_sizes(blobs)
    texts = repo.read_objects(blob for blob, size in sizes.items() if size <= LARGEST_FILE)
    return {blob: FileText(data) for blob, data in texts.items()} | {"": FileText(None)}


def differences(
    repo: Repository, changes: list[history.BlobChange]
) -> Iterator[tuple[history.BlobChange, Difference]]:
    """Yield each change with what it does to its file, unless a side is too large to read."""
    for start in range(0, len(changes), _AT_ONCE):
        batch = changes[start : start + _AT_ONCE]
        versions = read_versions(repo, (blob for change in batch for blob in (change.before, change.after)))
        yield from differences_among(versions, batch)


def differences_among(
    versions: dict[str, FileText], changes: Iterable[history.BlobChange]
) -> Iterator[tuple[history.BlobChange, Difference]]:
    """Yield each change of which both sides are among these versions, with what it does to its file."""
    for change in changes:
        if change.before in versions and change.after in versions:
            before = versions[change.before]
            after = versions[change.after]
            yield change, Difference(before, after, is_renamed=bool(change.old_path))


def turns_by_commit(
    repo: Repository, authorship: Authorship, commits: list[str], is_wanted: Callable[[str], bool] = bool
) -> dict[str, dict[str, set[int]]]:
    """Return the turns whose changes each commit holds at the wanted paths, by their sessions' ref keys."""
    found: dict[str, dict[str, set[int]]] = {commit: {} for commit in commits}
    if not authorship.keys_by_path:
        return found
    objects = repo.read_objects(commits)
    changes = history.changes(repo, commits)
    changes = [change for change in changes if is_wanted(change.path) and authorship.names_of(change.path)]
    for change, difference in differences(repo, changes):
        time = commit_time(objects[change.commit])
        for key, turns in authorship.of_change(change.path, difference, change.commit, time).items():
            found[change.commit].setdefault(key, set()).update(turns)
    return found


def staged_sessions(catalog: Catalog) -> list[str]:
    """Return the ids of this machine's sessions that have a change in the commit that is being made."""
    project = catalog.project
    running_calls = track.observe_running_calls(project)
    authorship = Authorship(catalog, private_only=True, running_calls=running_calls)
    changes = [one for one in history.staged_changes(project.repo) if one.path in authorship.keys_by_path]
    keys: list[str] = []
    for change, difference in differences(project.repo, changes):
        keys += authorship.of_change(change.path, difference, None, time.time())
    return [authorship.works[key].history.session for key in dict.fromkeys(keys)]
