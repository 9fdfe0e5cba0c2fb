"""What would leave the machine. Save, preview, push and retract all go by one `SavePlan`."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from dsh_git import checking, exports, files, git, host, journal, jsontext, redaction, refs, rollback
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.eventlog import Log
from dsh_git.exports import Export, Scrubbed, naming
from dsh_git.git import FILE_MODES, TreeEntry, Writer
from dsh_git.journal import History
from dsh_git.jsontext import Object
from dsh_git.messages import Reason
from dsh_git.redaction import Rules
from dsh_git.sessions import Session, StoredExport
from dsh_git.sharing import ancestry, copies, drafting, edits, keys, protection
from dsh_git.store.records import LastSave


@dataclass(frozen=True)
class SaveOptions(drafting.Wishes):
    with_journal: bool = True
    unseal: bool = False


@dataclass(frozen=True)
class SavePlan:
    """One commit of a session's ref: the export under `name`, and any shared journal.

    `stored` and `journal_blob` are set where the very bytes exist already, so that saving an unchanged
    session changes nothing. `drops_unpushed` keeps earlier saves from leaving with this one.
    """

    session: Session
    ref: refs.SessionRef
    export: Export
    name: str
    scrubbed: Scrubbed
    stored: StoredExport | None = None
    journal: Object | None = None
    journal_blob: str | None = None
    drops_unpushed: bool = False
    record: LastSave = field(default_factory=LastSave)
    notices: list[Reason] = field(default_factory=list)
    private_files: list[str] = field(default_factory=list)
    instructions: list[str] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        """It changes with anything that the save would share, and with who could read that."""
        record = self.record
        return files.name_for(
            ascii((record.digests[-1:], record.journal_digest, record.recipients, self.name))
        )

    def history(self) -> History | None:
        """The shared journal that it would hold."""
        session = self.session
        if self.journal is not None:
            return journal.shared.history_in(session.project, session.id, self.journal)
        return journal.shared.read(session.project, session.id, self.ref) if self.journal_blob else None

    def chunks(self) -> Iterable[bytes]:
        """The export as it is stored, sealed if the policy says so."""
        return self.stored.chunks() if self.stored else keys.as_stored(self.session.project, self.export)

    def tree(self, writer: Writer, export_blob: str | None = None) -> dict[str, str]:
        """Write the blobs, and return them by name."""
        tree = {self.name: export_blob or writer.blob(b"".join(self.chunks()))}
        if self.journal_blob:
            tree[refs.JOURNAL] = self.journal_blob
        elif self.journal is not None:
            chunks = keys.as_stored(self.session.project, self.export, journal.shared.encode(self.journal))
            tree[refs.JOURNAL] = writer.blob(b"".join(chunks))
        return tree

    def commit(self, writer: Writer, tree: dict[str, str]) -> bool:
        """Add the tree to the ref. Returns whether that changed anything."""
        message = commit_message(self.session, self.ref.key)
        return self.ref.commit(self.session.project.repo, writer, tree, message, squash=self.drops_unpushed)


def commit_message(session: Session, key: str) -> str:
    """It names no title: a commit message is never sealed."""
    return session.project.policy.subject.replace("{id}", key) + "\n"


def plan_save(session: Session, options: SaveOptions) -> SavePlan:
    """From the host's logs. Nothing is written."""
    redaction.warm_up()
    session = protection.applied(session, unseal=options.unseal, afresh=options.afresh)
    repo, ref, last = session.project.repo, session.ref, edits.last_save(session)
    earlier = edits.last_export(session, ref, last, afresh=options.afresh)
    edited = earlier.edited
    if not options.afresh and (original := copies.saved_original(session)):
        edited, last = copies.inherited_edits(session, original)
    draft = drafting.draft(session, options, last, edited)
    if earlier.edited and not last.digests:  # With no record, only saving afresh shows whether it was edited.
        afresh = drafting.draft(session, options, last, None)
        if edits.digest(afresh.export) == earlier.digest:
            earlier, draft = replace(earlier, edited=None), afresh
    if draft.export.id != session.id:  # The id itself was a secret.
        ref = refs.read(repo, refs.key_for(draft.export.id))
    shared = _shared_journal(session, draft) if options.with_journal else None
    record = _next_record(session, last, draft, shared)
    record.is_edited, record.has_private_files = draft.has_edits, options.private_files
    name = _choose_name(session, ref, draft)
    return SavePlan(
        session=session,
        ref=ref,
        export=draft.export,
        name=name,
        scrubbed=draft.scrubbed,
        stored=_already_stored(session, name, earlier, last, record),
        journal=shared,
        journal_blob=_stored_journal(session, ref, last, record, has_private=shared is not None),
        drops_unpushed=_takes_something_out(earlier, last, record) or draft.is_after_retraction,
        record=record,
        notices=[
            *draft.notices,
            *([Reason("edits-kept")] if earlier.edited and last.digests else []),
            *([Reason("extras-dropped")] if _drops_extras(last, record) else []),
        ],
        private_files=draft.private_files,
        instructions=draft.instructions,
    )


def _shared_journal(session: Session, draft: drafting.Draft) -> Object | None:
    project = session.project
    try:
        history = journal.private.read(project, session.id)
    except DshGitError as error:
        draft.notices.append(Reason("journal-not-shared", why=error.reason))
        return None
    if not history or not history.baseline:
        return None
    repo, base = project.repo.worktree_named(history.baseline.worktree) or project.repo, history.baseline.head
    # Git did track a file that the session has since deleted.
    deleted = [
        entry.path
        for entry in history.entries
        if entry.change and not os.path.lexists(repo.root / entry.path)
    ]
    once_tracked = repo.blob_ids(f"{base}:{path}" for path in deleted if base)
    tracked = repo.tracked_paths() | {name.partition(":")[2] for name in once_tracked}
    committed = {
        *repo.blob_ids(
            f"{entry.head or base}:{entry.path}" for entry in history.entries if entry.change
        ).values()
    }
    undone = rollback.undone(history)
    removed = set[int]()
    if draft.has_edits:
        removed = _spoken_turns(host.logs.read(session.logs[0].path)) - _spoken_turns(
            draft.export.conversation
        )
    standing = [entry for entry in history.entries if entry.key not in undone and entry.turn not in removed]
    with project.store.database() as database:
        rules = _with_found_values(project.rules, draft.scrubbed)
        document = journal.shared.build(
            standing, draft.export.id, database.contents, tracked, committed, rules
        )
    return {"base": base, **document} if base and not _is_saved_without_base(session, document) else document


def _is_saved_without_base(session: Session, document: Object) -> bool:
    """The field is optional, and adding it alone would make a new save of an unchanged session."""
    with suppress(DshGitError):
        saved = journal.shared.read(session.project, session.id, session.ref)
        return bool(saved and not saved.first_commit and saved.entries == journal.shared.entries(document))
    return False


def _spoken_turns(log: Log) -> set[int]:
    """A turn that was taken out of an export takes its patches along."""
    said = (message for message in host.conversation.messages(log) if message.role in ("user", "assistant"))
    return {message.turn for message in said if message.text not in ("", host.hollowing.NOTE)}


def _journal_of_turns(session: Session, turns: set[int]) -> Object | None:
    with suppress(DshGitError):
        if session.logs and (whole := plan_save(session, SaveOptions()).journal):
            return {**whole, "changes": [row for row in whole["changes"] if row["turn"] in turns]}
    return None


def _with_found_values(rules: Rules, scrubbed: Scrubbed) -> Rules:
    """A value that the export hides may also stand, unnamed, in a patch."""
    return replace(rules, known=rules.known | {*scrubbed.values}, ordinary=rules.ordinary | scrubbed.ordinary)


def _next_record(session: Session, last: LastSave, draft: drafting.Draft, shared: Object | None) -> LastSave:
    """The record of this save. Writing it fills in the ids of its blobs."""
    digest, recipients = edits.digest(draft.export), keys.recipient_keys(session.project)
    journal_digest = (
        hashlib.sha256(jsontext.dump([shared, recipients])).hexdigest() if shared else last.journal_digest
    )
    return LastSave(
        digests=[*(earlier for earlier in last.digests if earlier != digest), digest],
        blob=last.blob,
        recipients=recipients,
        journal_digest=journal_digest,
        journal_blob=last.journal_blob,
        has_images=bool(draft.export.attachments),
        private_files=sorted({*last.private_files, *draft.private_files}),
        lengths=draft.lengths,
        written={log.id: (len(log.events), log.events.digest(len(log.events))) for log in draft.export.logs},
        quiet=sorted(draft.scrubbed.quiet.stretches),
        sought=draft.scrubbed.quiet.sought,
        rules=[(rule.kind, rule.pattern) for rule in session.project.policy.rules],
    )


def _choose_name(session: Session, ref: refs.SessionRef, draft: drafting.Draft) -> str:
    """A session keeps its file, unless that file's name says too much."""
    project, export, listed = session.project, draft.export, session.catalog.export_files
    newest = ref.newest(project.repo)
    in_ref = newest.export.path if newest and newest.export else ""
    taken = {file.name.lower() for file in listed if file.id not in (session.id, export.id)}
    damaged = {file.name for file in listed if file.problem and file.path and not file.path.is_symlink()}
    kept = session.export_file.name if session.export_file else in_ref
    may_keep = (
        not project.policy.seal
        and naming.is_plain(kept)
        and not naming.leaks(kept, export.title, draft.scrubbed.values)
        and not naming.has_any(kept, draft.dropped_from_title)
    )
    for name in (*([kept] if may_keep else []), keys.file_name(project, export)):
        # A merge conflict leaves the session's own file unreadable. Saving again repairs it.
        if name.lower() not in taken or (name == in_ref and name in damaged):
            return name
    return keys.file_name(project, export, taken)


def _already_stored(
    session: Session, name: str, earlier: edits.LastExport, last: LastSave, record: LastSave
) -> StoredExport | None:
    project, file, digest = session.project, earlier.file, record.digests[-1]
    if file and not file.is_sealed and not project.policy.seal and earlier.digest == digest:
        return file
    if (
        last.digests[-1:] != [digest]
        or last.recipients != record.recipients
        or not project.repo.blob_sizes([last.blob])
    ):
        return None
    is_in_file = file and earlier.blob == last.blob
    return (
        file if is_in_file else StoredExport.in_blob(project.repo, TreeEntry(name, FILE_MODES[0], last.blob))
    )


def _stored_journal(
    session: Session, ref: refs.SessionRef, last: LastSave, record: LastSave, *, has_private: bool
) -> str | None:
    repo = session.project.repo
    if has_private:
        is_same = record.journal_digest == last.journal_digest and repo.blob_sizes([last.journal_blob])
        return last.journal_blob if is_same else None
    newest = ref.newest(repo)  # The private journal may have been dropped since the last save.
    return newest.journal if newest and last.recipients == record.recipients else None


def _drops_extras(last: LastSave, record: LastSave) -> bool:
    return last.has_images > record.has_images or last.has_private_files > record.has_private_files


def _takes_something_out(earlier: edits.LastExport, last: LastSave, record: LastSave) -> bool:
    was_just_edited = earlier.edited is not None and earlier.blob != last.blob
    withholds_more = not set(record.private_files) <= set(last.private_files) and bool(last.digests)
    return (
        was_just_edited
        or _drops_extras(last, record)
        or withholds_more
        or not set(last.recipients) <= set(record.recipients)
    )


def withdraw_retracted(session: Session, export: Export, scrubbed: Scrubbed) -> bool:
    withdrawn = ancestry.withdraw(export.logs, export.detail("continues"), session.catalog)
    if withdrawn.sessions:
        export.head["title"] = host.conversation.title(export.conversation.events)
        more = exports.scrub(export, replace(session.project.rules, known=frozenset(withdrawn.values)))
        exports.note_redactions(export, more)
        scrubbed.add(more)
    return bool(withdrawn.sessions)


def plan_resave(session: Session, tip: refs.Save | None, stored: StoredExport) -> SavePlan:
    """From an export that exists: one save, in place of all unpushed ones, that passes today's rules."""
    session = protection.applied(session)
    project, seals = session.project, session.project.policy.seal
    # Sealed or not, it is judged by its contents.
    rules = replace(project.rules, policy=replace(project.policy, seal=False))
    examination = checking.examine(checking.Source(stored.name, stored.open_unsealed, 0), rules, to_fix=True)
    was_redacted = checking.fixed(examination) is not None
    assert examination.export is not None
    if stored.is_sealed and not seals:
        raise InvalidDataError("sealed-against-policy", file=stored.label)
    was_redacted |= withdraw_retracted(session, examination.export, examination.scrubbed)
    journal_blob, shortened = tip.journal if tip else None, None
    if tip and tip.export and journal_blob:
        kept = _spoken_turns(examination.export.conversation)
        if _spoken_turns(StoredExport.in_blob(project.repo, tip.export).read().conversation) - kept:
            journal_blob, shortened = None, _journal_of_turns(session, kept)
    if tip and journal_blob:
        version = git.history.Version(tip.commit, TreeEntry(refs.JOURNAL, FILE_MODES[0], journal_blob))
        (source,) = checking.blob_sources(project.repo, [version], in_ref=True)
        if checking.examine(source, _with_found_values(project.rules, examination.scrubbed)).problems:
            journal_blob = None
    return SavePlan(
        session=session,
        ref=session.ref,
        export=examination.export,
        name=keys.file_name(project, examination.export) if examination.name_leaks or seals else stored.name,
        scrubbed=examination.scrubbed,
        stored=None if was_redacted or stored.is_sealed != seals else stored,
        journal=shortened,
        journal_blob=journal_blob,
        drops_unpushed=True,
    )
