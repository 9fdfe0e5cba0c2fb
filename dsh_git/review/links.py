"""Linking commits to the sessions whose changes they hold."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dsh_git import git, journal, refs, rollback
from dsh_git.errors import DshGitError
from dsh_git.exports import naming
from dsh_git.git import history, patches
from dsh_git.journal import Change, State, states
from dsh_git.project import Project
from dsh_git.sessions import Catalog, StoredExport

TRAILER = "Dsh-Session"
# Anywhere in a message: a squash leaves earlier trailers indented, in the middle.
_TRAILER_LINE = re.compile(rf"(?im)^[ \t>*-]*{TRAILER}:[ \t]*([\w-]+)")

_Edits = set[tuple[bytes, bytes]]  # Lines, each with its sign.


@dataclass
class LinkedSession:
    """`available` says whether this clone has the export."""

    id: str
    title: str = ""
    available: bool = False
    commits: list[str] = field(default_factory=list)


def log(catalog: Catalog, revisions: str) -> list[LinkedSession]:
    repo = catalog.project.repo
    if revisions == "HEAD" and repo.commit_id("HEAD") is None:
        return []
    exports = {refs.key_for(session_id): stored for session_id, stored in catalog.newest_exports.items()}
    linked: dict[str, LinkedSession] = {}
    for commit, keys in sessions_by_commit(
        catalog, history.commits(repo, ["--end-of-options", revisions])
    ).items():
        for key in keys:
            title = catalog.caption(exports[key]).title if key in exports else ""
            linked.setdefault(key, LinkedSession(key, title, key in exports)).commits.append(commit)
    return list(linked.values())


def sessions_by_commit(catalog: Catalog, commits: list[str]) -> dict[str, list[str]]:
    """Ref keys, from trailers, committed exports, and files that are exactly what a session wrote."""
    repo = catalog.project.repo
    messages = repo.read_objects(commits)
    found = {commit: _TRAILER_LINE.findall(messages[commit].decode(errors="replace")) for commit in commits}
    # A merge repeats what its branch brought.
    plain = [commit for commit in commits if messages[commit].partition(b"\n\n")[0].count(b"\nparent ") < 2]
    for version in history.versions(repo, plain, *naming.PATHSPECS):
        if session_id := StoredExport.in_blob(repo, version.entry, 0).id:
            found[version.commit].append(refs.key_for(session_id))
    written = _written_blobs(catalog)
    for version in history.versions(repo, plain) if written else ():
        if key := written.get((version.entry.path, version.entry.blob)):
            found[version.commit].append(key)
    return {commit: list(dict.fromkeys(keys)) for commit, keys in found.items()}


def _written_blobs(catalog: Catalog) -> dict[tuple[str, str], str]:
    """By path and blob, the session whose shared journal says that it wrote exactly that."""
    written = {}
    for key, ref in catalog.session_refs.items():
        with suppress(DshGitError):
            shared = journal.shared.read(catalog.project, key, ref)
            for entry in shared.entries if shared else ():
                if entry.patch and entry.change and not entry.resource.moved_from:
                    written[entry.path, states.content_of(entry.change.after)] = key
    return written


def add_trailers(project: Project, message_file: Path) -> None:
    above_scissors = re.split(rb"(?m)^. -+ >8 -+$", message_file.read_bytes())[0]
    text = project.repo.git("stripspace", "--strip-comments", stdin=above_scissors)
    if not text.strip():
        return  # An empty message aborts the commit, and must go on doing so.
    named = _TRAILER_LINE.findall(text.decode(errors="replace"))
    if trailers := [
        f"--trailer={TRAILER}: {key}" for key in _sessions_in_staged(project) if key not in named
    ]:
        project.repo.git(
            "interpret-trailers", "--in-place", "--if-exists=add", *trailers, str(message_file.absolute())
        )


def _sessions_in_staged(project: Project) -> list[str]:
    """The saved sessions with an edit in this commit. Those whose edits are all committed stop waiting."""
    repo, waiting = project.repo, project.store.uncommitted()
    staged = {path: blob for path, blob in history.staged_with_deletions(repo).items() if path in waiting}
    texts = repo.read_objects([*(f"HEAD:{path}" for path in staged), *filter(None, staged.values())])
    sessions = sorted({session_id for path in staged for session_id in waiting[path]})
    standing = {session_id: _standing_changes(project, session_id) for session_id in sessions}
    found = []
    with project.store.database() as database:
        waiting |= project.store.uncommitted()  # A save may have added to it before we held the lock.

        def data(state: State) -> bytes:
            return states.data_of(state, database.contents)

        for session_id, changes in standing.items():
            for path in (path for path in staged if session_id in waiting[path]):
                head, own = (
                    texts.get(f"HEAD:{path}", b""),
                    [change for change in changes if change.path == path],
                )
                edits = _Edits().union(*(_edits(data(change.before), data(change.after)) for change in own))
                if edits & _all_edits(head, texts.get(staged[path] or "", b"")):
                    found.append(refs.key_for(session_id))
                elif not own or not _edits(head, data(own[-1].after)) & edits:
                    waiting[path].remove(session_id)
        project.store.set_uncommitted(waiting)
    return list(dict.fromkeys(found))


def _standing_changes(project: Project, session_id: str) -> list[Change]:
    with suppress(DshGitError):
        if found := journal.private.read(project, session_id):
            return found.standing_changes(rollback.undone(found))
    return []


def _edits(before: bytes, after: bytes) -> _Edits:
    """The lines that an edit adds. Removed lines and lone braces count only if there is nothing else."""
    if git.is_binary(before) or git.is_binary(after):
        return {(b"=", after)} if before != after else set()
    patch = patches.between(before.replace(b"\r\n", b"\n"), after.replace(b"\r\n", b"\n"))
    lines = {(sign, line.strip()) for sign in (b"+", b"-") for line in patches.changed_lines(patch, sign)}
    return {edit for edit in lines if edit[0] == b"+" and re.search(rb"[\w\x80-\xff]", edit[1])} or lines


def _all_edits(before: bytes, after: bytes) -> _Edits:
    return _edits(before, after) | {(b"-", line) for sign, line in _edits(after, before) if sign == b"+"}
