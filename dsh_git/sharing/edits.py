"""A session's last export, and whether its author has since changed that by hand."""

import copy
import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from dsh_git import journal, refs
from dsh_git.errors import DshGitError
from dsh_git.exports import Envelope, Export, naming
from dsh_git.git import FILE_MODES, Repository, TreeEntry
from dsh_git.redaction import mask
from dsh_git.sessions import Session, StoredExport
from dsh_git.store import Trust
from dsh_git.store.records import LastSave


@dataclass(frozen=True)
class LastExport:
    """`file` is the one in this worktree. Its `digest` is known only if it is not what we last wrote."""

    file: StoredExport | None
    blob: str | None
    digest: str = ""
    edited: Export | None = None


def last_save(session: Session) -> LastSave:
    """A save reuses the blobs that this names, unscanned. So one that we cannot vouch for is checked."""
    file = session.project.store.last_save(session.id)
    if (last := file.read()) is None or file.trust(last) is Trust.VOUCHED:
        return last or LastSave()
    is_genuine = False
    with suppress(DshGitError):
        stored = StoredExport.in_blob(session.project.repo, TreeEntry(session.id, FILE_MODES[0], last.blob))
        export = stored.read()
        is_as_recorded = last.digests[-1:] == [digest(export)] and stored.is_sealed == bool(last.recipients)
        is_genuine = is_as_recorded and mask(copy.deepcopy(export.head), session.project.rules) == export.head
    return msgspec.structs.replace(
        last, blob=last.blob if is_genuine else "", journal_blob=_genuine_journal(session, last)
    )


def _genuine_journal(session: Session, last: LastSave) -> str:
    """A plain journal is made again, to the same bytes. A sealed one shows nothing, so it may stay."""
    repo = session.project.repo
    with suppress(DshGitError):
        if last.recipients and repo.blob_sizes([last.journal_blob]):
            Envelope.of(journal.shared.parse(repo.read_objects([last.journal_blob])[last.journal_blob]))
            return last.journal_blob
    return ""


def last_export(session: Session, ref: refs.SessionRef, last: LastSave, *, afresh: bool) -> LastExport:
    repo, file = session.project.repo, session.export_file
    version = file or on_other_branch(repo, ref.newest(repo))
    blob = version.blob_id(repo) if version else None
    if version and not afresh and (blob != last.blob or last.is_edited):
        with suppress(DshGitError):
            found = digest(export := version.read())
            is_ours = bool(last.digests) and "dshGit" in export.head
            is_edited = is_ours and (last.is_edited or found not in last.digests)
            return LastExport(file, blob, found, export if is_edited else None)
    return LastExport(file, blob)


def digest(export: Export) -> str:
    """Of everything but when, by whom and on which commit it was saved."""
    details = {**export.head.get("dshGit", {}), "baseCommit": None}
    stable = replace(export, head={**export.head, "savedAt": 0, "savedBy": "", "dshGit": details})
    hashed = hashlib.sha256()
    for chunk in stable.chunks():
        hashed.update(chunk)
    return hashed.hexdigest()


def on_other_branch(repo: Repository, tip: refs.Save | None) -> StoredExport | None:
    """For a session whose file this branch lacks: a commit's version, unless the ref's is newer."""
    if not tip or not tip.export:
        return None
    path = f"{naming.FOLDER}/{tip.export.path}"
    options = ("--branches", "-1", "--format=%H", "--diff-filter=AM", "--no-show-signature")
    commit = repo.maybe("--literal-pathspecs", "log", *options, "--", path)
    committed = [replace(entry, path=tip.export.path) for entry in repo.tree(commit, path)] if commit else []
    versions = (StoredExport.in_blob(repo, entry) for entry in (*committed, tip.export))
    return max(versions, key=lambda version: version.saved_at)
