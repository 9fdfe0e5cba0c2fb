"""The copies of a session's export file that this clone has. Its author may have edited any of them."""

import io
import re
from functools import partial

from dsh_git import refs
from dsh_git.errors import DshGitError
from dsh_git.exports import file_names
from dsh_git.git import Repository, TreeEntry
from dsh_git.sessions import Session, StoredExport

_CONFLICT = re.compile(rb"(?ms)^<{7} [^\n]*\n(.*?)^(?:\|{7} .*?^)?={7}\r?\n(.*?)^>{7} [^\n]*\n")
_MARKER = re.compile(rb"(?m)^[<=>]{7}(?: .*)?\r?\n")


def _may_be_its_name(name: str, session: Session, tip: refs.Save | None) -> bool:
    is_name_in_ref = bool(tip and tip.export and tip.export.path == name)
    return is_name_in_ref or file_names.is_for_session(name, session.id)


def _belongs(stored: StoredExport, session: Session, tip: refs.Save | None) -> bool:
    """Tell whether a file is this session's. One that cannot be read is known by its name."""
    if stored.id:
        return refs.key_for(stored.id) == session.ref_key
    return _may_be_its_name(stored.name, session, tip)


def in_worktrees(session: Session, tip: refs.Save | None) -> list[StoredExport]:
    """Return its files in this worktree, and then in the repository's others."""
    found = list(session.catalog.export_files)
    for root in session.project.worktrees[1:]:
        paths = sorted((root / file_names.FOLDER).glob("*.json"))
        found += [StoredExport.in_file(path) for path in paths if _may_be_its_name(path.name, session, tip)]
    return [one for one in found if _belongs(one, session, tip) and one.path and not one.path.is_symlink()]


def in_commits(session: Session, tip: refs.Save | None, commits: list[str]) -> list[StoredExport]:
    """Return, unread, the versions in these commits that have a name which may be the session's."""
    repo = session.project.repo
    folders = repo.read_objects((f"{commit}:{file_names.FOLDER}" for commit in commits), fetch=False)
    entries: dict[str, TreeEntry] = {}
    for tree in set(folders.values()):
        for entry in repo.entries_of(tree):
            if _may_be_its_name(entry.path, session, tip):
                entries[entry.blob] = entry
    return [StoredExport.unread(repo, entry) for entry in entries.values()]


def tips_of(repo: Repository, *prefixes: str) -> list[str]:
    return repo.text("for-each-ref", "--format=%(objectname)", *prefixes).split()


def _stashes(repo: Repository) -> list[str]:
    """Return each stash, and the commits that hold its index and its untracked files."""
    stashes = repo.stashes()
    return [f"{stash}{part}" for stash in stashes for part in ("", "^2", "^3")]


def unseen(session: Session, tip: refs.Save | None, known: set[str]) -> dict[str, StoredExport]:
    """Return by blob the versions that are not `known`: in a worktree, on a branch or in the stash."""
    repo = session.project.repo
    found = {file.blob_id(repo): file for file in reversed(in_worktrees(session, tip))}
    for stored in in_commits(session, tip, [*tips_of(repo, "refs/heads"), *_stashes(repo)]):
        blob = stored.blob_id(repo)
        if blob in known or blob in found:
            continue
        summarised = stored.summarised()
        if _belongs(summarised, session, tip):
            found[blob] = summarised
    return {blob: stored for blob, stored in found.items() if blob not in known}


def known_blobs(session: Session, tip: refs.Save | None) -> set[str]:
    """Return the versions that hide nothing which the ref's tip does not know of."""
    if not tip:
        return set()
    rows = session.project.repo.text("rev-list", "--objects", tip.commit).splitlines()
    saved = {row.partition(" ")[0] for row in rows}
    note = session.project.store.save_note(session.id).read()
    if note and note.blob in saved:
        return saved | set(note.seen)
    return saved


def has_unseen_version(session: Session) -> bool:
    """Tell whether some version of its file may hide more than its ref does."""
    tip = session.ref.newest(session.project.repo)
    return bool(unseen(session, tip, known_blobs(session, tip)))


def is_in_another_branch(session: Session, tip: refs.Save) -> bool:
    """Tell whether its file is absent only because another branch is checked out, or it is stashed."""
    repo = session.project.repo
    path = f"{file_names.FOLDER}/{tip.export.path}" if tip.export else ""
    was_here = repo.maybe("--literal-pathspecs", "rev-list", "-1", "HEAD", "--", path)
    return not was_here and bool(in_commits(session, tip, [*tips_of(repo, "refs/heads"), *_stashes(repo)]))


def sides_of_conflict(stored: StoredExport) -> list[StoredExport]:
    """Return the two versions in a file that a merge has left with conflict marks, or else the file."""
    try:
        text = b"".join(stored.chunks()) if stored.path else b""
    except (DshGitError, OSError):
        return [stored]  # Reading it says why.
    if not _MARKER.search(text):
        return [stored]
    sides = {_MARKER.sub(b"", _CONFLICT.sub(side, text)) for side in (rb"\1", rb"\2")}
    return [StoredExport(stored.name, partial(io.BytesIO, side), len(side)).summarised() for side in sides]
