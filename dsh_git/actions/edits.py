"""What we last wrote for a session, and whether its author has since changed that by hand."""

import hashlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from dsh_git import files
from dsh_git.actions import catalog
from dsh_git.actions.catalog import Shared
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError
from dsh_git.exports import naming
from dsh_git.exports.document import Export
from dsh_git.refs.sessions import Save


@dataclass
class LastSave:
    """`digests` has every version that we wrote. A sealed export cannot be compared in any other way."""

    digests: list[str] = field(default_factory=list)
    blob: str = ""
    recipients: list[str] = field(default_factory=list)
    journal_digest: str = ""
    journal_blob: str = ""
    is_edited: bool = False
    has_images: bool = False

    @classmethod
    def read(cls, project: Project, session: str) -> "LastSave":
        return cls(**(files.read_record(_path(project, session)) or {}))

    def write(self, project: Project, session: str) -> None:
        files.write_record(_path(project, session), asdict(self))


def _path(project: Project, session: str) -> Path:
    return project.repo.private_dir / "saved" / f"{files.name_for(session)}.json"


def digest(export: Export) -> str:
    """Of everything but when, by whom and on which commit it was saved."""
    details = {**export.head.get("dshGit", {}), "baseCommit": None}
    stable = replace(export, head={**export.head, "savedAt": 0, "savedBy": "", "dshGit": details})
    hashed = hashlib.sha256()
    for chunk in stable.chunks():
        hashed.update(chunk)
    return hashed.hexdigest()


def elsewhere(project: Project, tip: Save | None) -> Shared | None:
    """Where this branch lacks a session's file: its latest save, or a commit's version if that is as new."""
    if not tip or not tip.export:
        return None
    repo, path = project.repo, f"{naming.FOLDER}/{tip.export.path}"
    commit = repo.maybe(
        "--literal-pathspecs",
        "log",
        "--branches",
        "-1",
        "--format=%H",
        "--diff-filter=AM",
        "--no-show-signature",
        "--",
        path,
    )
    versions = (
        [catalog.from_blob(repo, replace(entry, path=tip.export.path)) for entry in repo.tree(commit, path)]
        if commit
        else []
    )
    return max([*versions, catalog.from_blob(repo, tip.export)], key=catalog.saved_at)


@dataclass(frozen=True)
class Earlier:
    """`digest` is empty for just what we last wrote. `edited` is set if a person changed it."""

    digest: str = ""
    edited: Export | None = None


def compare(version: Shared | None, blob: str | None, last: LastSave) -> Earlier:
    if version and (blob != last.blob or last.is_edited):
        with suppress(DshGitError):
            found = digest(export := version.read())
            is_ours = bool(last.digests) and "dshGit" in export.head
            return Earlier(
                found, export if is_ours and (last.is_edited or found not in last.digests) else None
            )
    return Earlier()
