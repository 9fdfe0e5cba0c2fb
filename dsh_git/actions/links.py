"""Linking a commit to the saved sessions whose changes it holds, with `Dsh-Session:` trailers."""

import os
import re
from contextlib import suppress
from pathlib import Path

from dsh_git import files
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError
from dsh_git.git import history, merging
from dsh_git.refs import sessions
from dsh_git.tracking import patches, workspace
from dsh_git.tracking.journal import Journal
from dsh_git.tracking.states import Change, State

TRAILER = "Dsh-Session"
# Anywhere in a message: a squash leaves earlier trailers indented, in the middle.
_TRAILER_LINE = re.compile(rf"(?im)^[ \t>*-]*{TRAILER}:[ \t]*([\w-]+)")


def sessions_named(message: str) -> list[str]:
    return list(dict.fromkeys(_TRAILER_LINE.findall(message)))


def _waiting(project: Project) -> dict[str, list[str]]:
    """For each path, the saved sessions whose change to it may not be committed yet."""
    record = files.read_record(project.repo.private_dir / "uncommitted.json")
    return dict(record["paths"]) if record else {}


def _store(project: Project, waiting: dict[str, list[str]]) -> None:
    waiting = {path: names for path, names in waiting.items() if names}
    files.write_record(project.repo.private_dir / "uncommitted.json", {"paths": waiting})
    # The hook script greps this list, so that most commits never start Python.
    files.write(project.repo.private_dir / "uncommitted.txt", [os.fsencode(path) + b"\n" for path in waiting])


def _changes(project: Project, session: str) -> list[Change]:
    with suppress(DshGitError, FileNotFoundError):
        journal = Journal.of(project.repo.private_dir, session).read()
        entries = (entry for entry in journal.entries if entry.certain and entry.key not in journal.undone)
        found = (entry.resource.change for entry in entries if entry.resource.change)
        return [change for change in found if change.before.is_stored or change.after.is_stored]
    return []


def remember(project: Project, session: str) -> None:
    if paths := {change.path for change in _changes(project, session)}:
        waiting = _waiting(project)
        _store(project, waiting | {path: sorted({*waiting.get(path, ()), session}) for path in paths})


def _edits(before: bytes, after: bytes) -> set[tuple[bytes, bytes]]:
    """The lines that an edit adds. Removed lines and lone braces count only if there is nothing else."""
    if merging.is_binary(before) or merging.is_binary(after):
        return {(b"=", after)} if before != after else set()
    patch = merging.hunks(before.replace(b"\r\n", b"\n"), after.replace(b"\r\n", b"\n"))
    lines = {(sign, line.strip()) for sign in (b"+", b"-") for line in patches.changed_lines(patch, sign)}
    added = {edit for edit in lines if edit[0] == b"+" and re.search(rb"[\w\x80-\xff]", edit[1])}
    return added or lines


def sessions_in_staged(project: Project) -> list[str]:
    repo, waiting = project.repo, _waiting(project)
    staged = history.staged_with_deletions(repo)
    candidates = {path: blob for path, blob in staged.items() if path in waiting}
    texts = repo.read_objects([*(f"HEAD:{path}" for path in candidates), *filter(None, candidates.values())])
    found = []
    with workspace.opened(repo, project.policy) as opened:

        def data(state: State) -> bytes:
            return (opened.contents.read(state.content) if state.is_stored else None) or b""

        for session in sorted({session for path in candidates for session in waiting[path]}):
            changes = _changes(project, session)
            for path in (path for path in candidates if session in waiting[path]):
                head, mine = (
                    texts.get(f"HEAD:{path}", b""),
                    [change for change in changes if change.path == path],
                )
                edits = set().union(*(_edits(data(change.before), data(change.after)) for change in mine))
                if edits & _all_edits(head, texts.get(candidates[path] or "", b"")):
                    found.append(sessions.key_for(session))
                elif not mine or not _edits(head, data(mine[-1].after)) & edits:
                    waiting[path].remove(session)
        _store(project, waiting)
    return list(dict.fromkeys(found))


def _all_edits(before: bytes, after: bytes) -> set[tuple[bytes, bytes]]:
    removed = {(b"-", line) for sign, line in _edits(after, before) if sign == b"+"}
    return _edits(before, after) | removed


def add_trailers(project: Project, message_file: Path) -> None:
    message = message_file.read_bytes()
    text = project.repo.git(
        "stripspace", "--strip-comments", stdin=re.split(rb"(?m)^. -+ >8 -+$", message)[0]
    )
    if not text.strip():
        return  # An empty message aborts the commit, and must go on doing so.
    named = sessions_named(text.decode(errors="replace"))
    trailers = [f"--trailer={TRAILER}: {key}" for key in sessions_in_staged(project) if key not in named]
    if trailers:
        project.repo.git(
            "interpret-trailers", "--in-place", "--if-exists=add", *trailers, str(message_file.absolute())
        )
