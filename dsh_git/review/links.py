"""Linking commits to the sessions whose changes they hold."""

import fnmatch
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dsh_git import files, git, limits, refs, tracking
from dsh_git.errors import DshGitError
from dsh_git.exports import naming
from dsh_git.git import Repository, history
from dsh_git.journal import Selection
from dsh_git.project import Project
from dsh_git.review import log_edits
from dsh_git.review.authorship import Authorship
from dsh_git.sessions import Catalog, Session, exports_in

TRAILER = "Dsh-Session"
# Anywhere in a message: a squash leaves earlier trailers indented, in the middle.
_TRAILER_LINE = re.compile(rf"(?im)^[ \t>*-]*{TRAILER}:[ \t]*([\w-]+)")
_LARGEST_FILE = 16 * limits.MIB
_AT_ONCE = 200  # Changes whose texts are in memory together.


@dataclass
class LinkedSession:
    """`available` says whether this clone has the session, saved or not."""

    id: str
    title: str = ""
    available: bool = False
    commits: list[str] = field(default_factory=list)


def log(catalog: Catalog, revisions: str, paths: Sequence[str] = ()) -> list[LinkedSession]:
    repo = catalog.project.repo
    if revisions == "HEAD" and repo.commit_id("HEAD") is None:
        return []
    # As in Git, a path may be a pattern. It goes by the files that are tracked now.
    patterns = [path for path in paths if re.search(r"[*?[]", path)]
    paths = [
        *paths,
        *(file for pattern in patterns for file in fnmatch.filter(repo.tracked_paths(), pattern)),
    ]
    commits = history.commits(repo, ["--end-of-options", revisions], paths)
    ids = {refs.key_for(name): name for name in (*catalog.tracked_ids, *catalog.newest_exports)}
    linked: dict[str, LinkedSession] = {}
    for commit, keys in _sessions_by_commit(catalog, commits, paths).items():
        for key in keys:
            if key not in linked:
                linked[key] = LinkedSession(
                    key, catalog.session(ids[key]).title if key in ids else "", key in ids
                )
            linked[key].commits.append(commit)
    return list(linked.values())


def commit_time(commit_object: bytes) -> int:
    found = re.search(rb"(?m)^committer .* (\d+) \S+$", commit_object)
    return int(found[1]) if found else 0


def named_by(project: Project, commits: list[str]) -> dict[str, list[str]]:
    """The ref keys in each commit's trailers, and of the exports that it adds or changes."""
    objects = project.repo.read_objects(commits)
    found = {commit: _TRAILER_LINE.findall(objects[commit].decode(errors="replace")) for commit in commits}
    versions = history.versions(project.repo, _without_merges(objects), *naming.PATHSPECS)
    stored = exports_in(project, (version.entry for version in versions))
    for version in versions:
        if session_id := stored[version.entry].id:
            found[version.commit].append(refs.key_for(session_id))
    return found


def _without_merges(objects: dict[str, bytes]) -> list[str]:
    """A merge repeats what its branch brought."""
    return [commit for commit, data in objects.items() if data.partition(b"\n\n")[0].count(b"\nparent ") < 2]


def _sessions_by_commit(catalog: Catalog, commits: list[str], paths: Sequence[str]) -> dict[str, list[str]]:
    repo, authorship = catalog.project.repo, Authorship(catalog)
    found, objects = named_by(catalog.project, commits), repo.read_objects(commits)
    if paths:
        changed = {
            key
            for key in {key for keys in found.values() for key in keys}
            if _edited(catalog, authorship, key, paths)
        }
        found = {commit: [key for key in keys if key in changed] for commit, keys in found.items()}
    changes = history.changes(repo, _without_merges(objects)) if authorship.work else []
    changes = [
        change for change in changes if not paths or files.is_within(change.path, set(paths)) or "." in paths
    ]
    times = {commit: commit_time(data) for commit, data in objects.items()}
    for change, keys in _held(repo, authorship, changes, times):
        found[change.commit] += keys
    return {commit: list(dict.fromkeys(keys)) for commit, keys in found.items()}


def _edited(catalog: Catalog, authorship: Authorship, key: str, paths: Sequence[str]) -> bool:
    """For a session with no patches here, whether it changed these paths as far as this clone can tell."""
    selection = Selection(paths=() if "." in paths else tuple(paths))
    if own := authorship.histories.get(key):
        return any(entry.withheld for entry in selection.choose(own.entries))
    with suppress(DshGitError):
        return not (session := catalog.session(key)).export or bool(
            log_edits.edits_in_log(session, selection)
        )
    return True


def _held(
    repo: Repository, authorship: Authorship, changes: list[history.Change], times: dict[str, int]
) -> list[tuple[history.Change, list[str]]]:
    changes, found = [change for change in changes if change.path in authorship.work], []
    for start in range(0, len(changes), _AT_ONCE):
        batch = changes[start : start + _AT_ONCE]
        sizes = repo.blob_sizes(blob for change in batch for blob in (change.before, change.after) if blob)
        texts = repo.read_objects(blob for blob, size in sizes.items() if size <= _LARGEST_FILE) | {"": b""}
        for change in (change for change in batch if change.before in texts and change.after in texts):
            sides, when = (texts[change.before], texts[change.after]), times.get(change.commit, time.time())
            found.append((change, authorship.of_change(change.path, *sides, change.commit or None, when)))
    return found


def sessions_in_staged(project: Project) -> list[str]:
    """The ids of this machine's sessions that have a change in the commit that is being made."""
    running_calls = tracking.observe_running_calls(project)
    authorship = Authorship(Catalog(project), private_only=True, in_progress=running_calls)
    held = _held(project.repo, authorship, history.staged_changes(project.repo), {})
    return list(dict.fromkeys(authorship.histories[key].session for _, keys in held for key in keys))


def add_trailers(project: Project, message_file: Path) -> None:
    """For saved sessions only. The id of any other would mean nothing to a reader."""
    above_scissors = re.split(rb"(?m)^. -+ >8 -+$", message_file.read_bytes())[0]
    text = project.repo.git("stripspace", "--strip-comments", stdin=above_scissors)
    if not text.strip():
        return  # An empty message aborts the commit, and must go on doing so.
    named = _TRAILER_LINE.findall(text.decode(errors="replace"))
    held = map(Catalog(project).session, sessions_in_staged(project))
    saved = (one.id for one in held if project.store.save_note(one.id).exists() and not is_taken_out(one))
    if trailers := [f"--trailer={TRAILER}: {key}" for key in map(refs.key_for, saved) if key not in named]:
        project.repo.git(
            "interpret-trailers", "--in-place", "--if-exists=add", *trailers, str(message_file.absolute())
        )
    _stop_waiting_for_committed(project)


def _stop_waiting_for_committed(project: Project) -> None:
    """A path whose every edit is in this commit need not start Python again."""
    repo = project.repo
    staged = {change.path for change in history.staged_changes(repo)}
    unstaged = repo.git("diff", "--name-only", "-z", "--no-ext-diff", env=history.index_environment())
    project.store.drop_uncommitted(staged - set(git.split_paths(unstaged)))


def is_taken_out(session: Session) -> bool:
    """Whether its author has removed its export from Git, by a commit that a hook saw or that HEAD holds."""
    repo, last = session.project.repo, session.project.store.save_note(session.id).read()
    if not last or session.project.policy.store != "files":
        return False
    if file := session.export_file:
        return last.is_taken_out and not history.is_staged(repo, f"{naming.FOLDER}/{file.name}")
    tip = session.ref.newest(repo)
    paths = [f"{naming.FOLDER}/{tip.export.path}"] if tip and tip.export and repo.commit_id("HEAD") else []
    return last.is_taken_out or bool(paths and history.commits(repo, ["-1", "HEAD"], paths))
