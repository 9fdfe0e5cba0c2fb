"""Saving a session: redact it, write its export, and commit that to the session's ref."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsh_git import files, jsontext
from dsh_git.actions import batch, catalog, drafting, edits, keys, links, sessions
from dsh_git.actions.catalog import Shared
from dsh_git.actions.clean_cache import CleanCache
from dsh_git.actions.edits import LastSave
from dsh_git.actions.project import Project
from dsh_git.actions.sessions import Family
from dsh_git.errors import DshGitError
from dsh_git.exports import cursor, naming
from dsh_git.exports.document import Export
from dsh_git.git import writing
from dsh_git.git.repository import FILE_MODES, Entry
from dsh_git.jsontext import Object
from dsh_git.redaction import providers
from dsh_git.refs import sessions as refs
from dsh_git.refs import shared_journal
from dsh_git.tracking.journal import Journal


@dataclass(frozen=True)
class Options:
    attachments: bool = False
    dry_run: bool = False
    saver: str = ""
    afresh: bool = False


@dataclass
class Saved:
    id: str
    title: str
    file: str | None
    ref: str
    changed: bool
    events: int
    subagents: int
    redactions: dict[str, int]
    left_out: dict[str, int]
    allowed_values_used: int
    images: int
    sealed_for: list[str]
    withheld: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def save(
    project: Project, queries: Sequence[str], options: Options, *, everything: bool = False
) -> list[batch.Outcome[Saved]]:
    sessions.require_store(project)
    providers.warm_up()
    if project.policy.seal and not options.dry_run:
        keys.require_confirmed(project)
    if not queries and not everything and (current := os.environ.get("DSH_SESSION_ID")):
        queries = [current]
    if queries:
        return batch.each(queries, lambda query: save_family(project, find(project, query), options))
    found = sessions.families(project)
    if everything:
        found = [family for family in found if not _is_retracted(project, family[0].id)]
    elif not found:
        raise DshGitError(
            f"{project.store.root} has no session that ran in {project.repo.root}",
            hint="run DSH in this repository first",
        )
    # DSH makes a log as soon as a new chat is opened.
    about = sessions.glances(project, [family[0] for family in found])
    started = [one for one in found if about[one[0].id]["events"] or about[one[0].id]["problem"]] or found
    chosen = started if everything else started[:1]
    return batch.each(
        chosen, lambda family: save_family(project, family, options), lambda family: family[0].id
    )


def find(project: Project, query: str) -> Family:
    return sessions.find_anywhere(project, query) or sessions.find(project, query)


def _is_retracted(project: Project, session_id: str) -> bool:
    newest = refs.read(project.repo, session_id).newest(project.repo)
    return bool(newest and newest.retraction and not newest.export)


def save_family(project: Project, family: Family, options: Options) -> Saved:
    if _is_retracted(project, family[0].id):
        raise DshGitError(
            f"{family[0].id} was retracted",
            hint=f"`git dsh retract --keep {family[0].id}` shares a freshly redacted copy",
        )
    if options.dry_run:
        return _Saver(project, family, options).preview()
    with files.locked(project.repo.private_dir / "save.lock"):
        return _Saver(project, family, options).write()


def preview_export(project: Project, family: Family) -> Export:
    """Exactly what a save would let leave the machine."""
    return _Saver(project, family, Options(dry_run=True)).export


class _Saver:
    """One save. Making it only reads; `write` then writes the file, the ref and our record of both."""

    def __init__(self, project: Project, family: Family, options: Options) -> None:
        self._project, self._repo, self._policy = project, project.repo, project.policy
        self._session = family[0].id
        self._recipients = [one.key for one in self._policy.recipients] if self._policy.seal else []
        self._last = LastSave.read(project, self._session)
        listed = catalog.in_files(project)
        self._existing = next((shared for shared in listed if shared.id == self._session), None)
        self._existing_blob = self._existing.blob_id(self._repo) if self._existing else None
        self._ref = refs.read(self._repo, self._session)

        version = self._existing or edits.elsewhere(project, self._ref.newest(self._repo))
        blob = self._existing_blob or (version.blob if version else None)
        earlier = edits.Earlier() if options.afresh else edits.compare(version, blob, self._last)
        self._is_edited = earlier.edited is not None
        self._was_just_edited = self._is_edited and blob != self._last.blob

        self._draft = drafting.draft(
            project, family, attachments=options.attachments, edited=earlier.edited, saver=options.saver
        )
        self.export = self._draft.export
        if self.export.id != self._session:  # The id itself was a secret.
            self._ref = refs.read(self._repo, self.export.id)
        self._digest = edits.digest(self.export)
        self._name = self._choose_name(listed)
        self._unchanged_blob = self._find_unchanged(earlier.digest)

    def _find_unchanged(self, earlier_digest: str) -> str | None:
        """The blob that already holds this export, if any."""
        summary = self._existing.summary if self._existing else None
        if summary and not summary.sealed and not self._policy.seal and earlier_digest == self._digest:
            return self._existing_blob
        is_same = self._last.digests[-1:] == [self._digest] and self._last.recipients == self._recipients
        return self._last.blob if is_same and self._repo.blob_sizes([self._last.blob]) else None

    def _choose_name(self, listed: list[Shared]) -> str:
        """A session keeps its file, unless that file's name says too much."""
        newest = self._ref.newest(self._repo)
        in_ref = newest.export.path if newest and newest.export else ""
        taken = {shared.name.lower() for shared in listed if shared.id not in (self._session, self.export.id)}
        damaged = {
            shared.name
            for shared in listed
            if shared.problem and shared.path and not shared.path.is_symlink()
        }
        fresh = keys.file_name(self._project, self.export)
        kept = self._existing.name if self._existing else in_ref
        if (
            self._policy.seal
            or not naming.is_plain(kept)
            or naming.leaks(kept, self.export.title, self._draft.scrubbed.values)
        ):
            kept = ""
        for name in filter(None, (kept, fresh)):
            # A merge conflict leaves the session's own file unreadable. Saving again repairs it.
            if name.lower() not in taken or (name == in_ref and name in damaged):
                return name
        return keys.file_name(self._project, self.export, taken)

    def _journal(self) -> Object | None:
        if not (journal := Journal.of(self._repo.private_dir, self._session)).exists():
            return None
        from dsh_git.tracking import workspace

        try:
            history = journal.read()
        except DshGitError as error:
            self._draft.notices.append(f"shared no journal: {error.message}")
            return None
        repo = self._repo.worktree_named(history.baseline["worktree"]) or self._repo
        tracked = repo.tracked_paths()
        # Git did track a file that the session has since deleted.
        deleted = [
            e.resource.name for e in history.entries if not os.path.lexists(repo.root / e.resource.name)
        ]
        base = history.baseline["head"]
        tracked |= {
            name.partition(":")[2] for name in repo.read_objects(f"{base}:{path}" for path in deleted if base)
        }
        rules = replace(self._project.rules, known=self._project.rules.known | {*self._draft.scrubbed.values})
        with workspace.opened(repo, self._policy) as opened:
            return shared_journal.build(history, self.export.id, opened.contents, tracked, rules)

    def _result(self, journal: Object | None, *, changed: bool) -> Saved:
        details = self.export.head["dshGit"]
        if self._is_edited:
            self._draft.notices.append("kept your edits to the export; --afresh would discard them")
        return Saved(
            id=self.export.id,
            title=self.export.title,
            file=f"{naming.FOLDER}/{self._name}" if self._policy.store == "files" else None,
            ref=self._ref.name,
            changed=changed,
            events=len(self.export.family[0].events),
            subagents=len(self.export.family) - 1,
            redactions=details["redactions"],
            left_out=details["leftOut"],
            allowed_values_used=self._draft.scrubbed.allowed_values_used,
            images=len(self.export.attachments),
            sealed_for=[one.name for one in self._policy.recipients] if self._policy.seal else [],
            withheld=shared_journal.withheld(journal) if journal else {},
            notices=self._draft.notices,
        )

    def preview(self) -> Saved:
        return self._result(self._journal(), changed=self._unchanged_blob is None)

    def write(self) -> Saved:
        writer, journal = writing.writer(self._repo), self._journal()
        in_worktree = self._policy.store == "files"
        path = (
            catalog.folder(self._project) if in_worktree else self._repo.private_dir / "saving"
        ) / self._name
        if self._existing and self._existing.path == path and self._unchanged_blob == self._existing_blob:
            is_stored = self._repo.blob_sizes([str(self._existing_blob)])
            blob = str(self._existing_blob) if is_stored else writer.blob_from_file(path)
            changed = self._commit(writer, blob, journal)
            files.remove_leftovers(path)
        else:
            changed = self._write_file(writer, path, journal) or in_worktree
            if not in_worktree:
                path.unlink()
            elif self._existing and self._existing.path and self._existing.path != path:
                files.remove(self._existing.path)
        CleanCache(self._project).add(self._name, self._last.blob)
        links.remember(self._project, self._session)
        return self._result(journal, changed=changed)

    def _write_file(self, writer: writing.Writer, path: Path, journal: Object | None) -> bool:
        if not self._unchanged_blob:
            chunks = keys.as_stored(self._project, self.export)
        elif self._existing and self._unchanged_blob == self._existing_blob:
            chunks = self._existing.chunks()
        else:
            chunks = catalog.from_blob(
                self._repo, Entry(self._name, FILE_MODES[0], self._unchanged_blob)
            ).chunks()
        files.make_directory(path.parent, 0o777)
        for leftover in path.parent.glob(".dsh-git-*.tmp"):
            leftover.unlink()
        try:
            with files.staging(path, chunks, 0o666) as temporary:
                cursor.require_size(temporary.stat().st_size)
                return self._commit(writer, writer.blob_from_file(temporary), journal)
        finally:
            with suppress(OSError):
                path.parent.rmdir()  # Only if a failed save has left it empty.

    def _commit(self, writer: writing.Writer, blob: str, journal: Object | None) -> bool:
        last, tree = self._last, {self._name: blob}
        if journal is not None:
            digest = hashlib.sha256(jsontext.dump([journal, self._recipients])).hexdigest()
            if digest != last.journal_digest or not self._repo.blob_sizes([last.journal_blob]):
                last.journal_blob = writer.blob(
                    b"".join(keys.as_stored(self._project, self.export, shared_journal.encode(journal)))
                )
            tree[refs.JOURNAL], last.journal_digest = last.journal_blob, digest
        elif (
            (newest := self._ref.newest(self._repo))
            and newest.journal
            and last.recipients == self._recipients
        ):
            tree[refs.JOURNAL] = newest.journal  # The private one has been trimmed since.
        # What the author has taken out must not leave through an earlier save that is still unpushed.
        took_out = self._was_just_edited or (last.has_images and not self.export.attachments)
        took_out = took_out or bool(set(last.recipients) - set(self._recipients))
        changed = self._ref.commit(
            self._repo, writer, tree, message(self._project, self.export.id), squash=took_out
        )
        last.digests = [*(digest for digest in last.digests if digest != self._digest), self._digest]
        last.blob, last.recipients, last.has_images = blob, self._recipients, bool(self.export.attachments)
        last.is_edited = self._is_edited
        last.write(self._project, self._session)
        return changed


def message(project: Project, session_id: str) -> str:
    """It names no title: a commit message is never sealed."""
    return project.policy.subject.replace("{id}", refs.key_for(session_id)) + "\n"
