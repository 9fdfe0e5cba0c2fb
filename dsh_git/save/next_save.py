"""What would leave the machine. Save, preview, push and retract all go by one `NextSave`."""

import copy
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from dsh_git import files, host, journal, jsontext, redaction, refs
from dsh_git.exports import Export
from dsh_git.git import ObjectWriter
from dsh_git.journal import History
from dsh_git.jsontext import Object
from dsh_git.messages import Reason
from dsh_git.save import (
    head,
    keys,
    next_record,
    text_pairs,
)
from dsh_git.save.export_draft import Draft
from dsh_git.save.hidden import Hidden
from dsh_git.save.last_save import LastSave, SavedVersion
from dsh_git.save.options import SaveOptions
from dsh_git.save.originals import Original
from dsh_git.save.places import Sources
from dsh_git.save.record import Record
from dsh_git.sessions import Session, StoredExport


@dataclass(frozen=True)
class NextSave:
    """One commit of a session's ref: the export under `name`, and any shared journal.

    `revealed` lists what the last save hid and this one shows. `reveals_taken_out` needs consent.
    """

    session: Session
    options: SaveOptions
    last: LastSave
    originals: list[Original]
    sources: Sources
    hidden: Hidden
    draft: Draft
    record: Record
    name: str
    journal: Object | None
    last_journal: Object | None
    revealed: list[Reason]
    reveals_taken_out: bool
    unread: list[Reason]  # What could not be read, which a push says too.
    notices: list[Reason]

    @property
    def loses_saved_turns(self) -> bool:
        """Tell whether it replaces an unpushed save that has turns which the log no longer has."""
        if not (self.last.export and self.last.ref.is_waiting(self.session.project.repo)):
            return False
        saved = self.last.export.conversation
        new = self.export.conversation
        is_shorter = len(host.turn_cuts.turn_numbers(new)) < len(host.turn_cuts.turn_numbers(saved))
        return is_shorter or (text_pairs.are_one_log(saved, new) and not text_pairs.lines_up(saved, new))

    @property
    def export(self) -> Export:
        return self.draft.export

    @cached_property
    def ref(self) -> refs.SessionRef:
        if self.export.id == self.session.id:
            return self.last.ref
        return refs.read(self.session.project.repo, refs.key_for(self.export.id))  # Its id was a secret.

    @cached_property
    def recipients(self) -> list[str]:
        return keys.recipient_keys(self.session.project)

    @cached_property
    def digest(self) -> str:
        return head.digest(self.export, self.record)

    @cached_property
    def journal_digest(self) -> str:
        if not self.journal:
            return ""
        return hashlib.sha256(jsontext.dump([self.journal, self.recipients])).hexdigest()

    @property
    def fingerprint(self) -> str:
        """Return a text that changes with anything that the save would share, and with who could read it."""
        return files.name_for(ascii((self.digest, self.journal_digest, self.recipients, self.name)))

    @property
    def _has_same_readers(self) -> bool:
        return [recipient.key for recipient in self.last.recipients] == self.recipients

    @cached_property
    def stored(self) -> StoredExport | None:
        """Return the last save if it is this very export, so that saving again changes no byte."""
        if not self._has_same_readers:
            return None
        version = self.last.version
        if version is None:
            return self._stored_unopened()
        return version.stored if self._is_same_as(version) else None

    def _stored_unopened(self) -> StoredExport | None:
        """Return a last save that we cannot open, if our note of it says that it is this very export."""
        last = self.last
        if not (last.tip and last.tip.export and last.is_note_vouched):
            return None
        if last.note.digest != self.digest or last.note.blob != last.tip.export.blob:
            return None
        return StoredExport.in_blob(self.session.project.repo, last.tip.export)

    def _is_same_as(self, version: SavedVersion) -> bool:
        earlier = version.export
        if "dshGit" not in earlier.head or head.digest(earlier, self.last.record) != self.digest:
            return False
        # Anyone may have written that head, and the digest leaves most of it out.
        masked_head = redaction.mask(copy.deepcopy(earlier.head), self.session.project.rules)
        is_sealed_alike = version.stored.is_sealed == bool(self.recipients)
        return masked_head == earlier.head and is_sealed_alike

    @property
    def stored_journal(self) -> str | None:
        """Return the blob of the last save's journal, if it is this very one."""
        if not (self.last.tip and self._has_same_readers and self.journal):
            return None
        if self.last_journal is None:
            is_same = self.last.is_note_vouched and self.last.note.journal_digest == self.journal_digest
            return self.last.tip.journal if is_same and self.last.version is None else None
        return self.last.tip.journal if self.journal == self.last_journal else None

    @cached_property
    def record_for_floor(self) -> Record:
        """Return a record that tells what is hidden without the export, for the floor or a tombstone."""
        rules = self.session.project.rules
        return next_record.for_floor(self.record, self.draft, self.hidden, self.sources, rules)

    def history(self) -> History | None:
        """Return the shared journal that it would hold."""
        session = self.session
        return journal.shared.history_in(session.project, session.id, self.journal) if self.journal else None

    def chunks(self) -> Iterable[bytes]:
        """Return the export as it is stored, sealed if the policy says so."""
        return self.stored.chunks() if self.stored else keys.as_stored(self.session.project, self.export)

    def tree(self, writer: ObjectWriter, export_blob: str | None = None) -> dict[str, str]:
        """Write the blobs, and return them by name."""
        tree = {self.name: export_blob or writer.blob(b"".join(self.chunks()))}
        if self.stored_journal:
            tree[refs.JOURNAL] = self.stored_journal
        elif self.journal:
            chunks = keys.as_stored(self.session.project, self.export, journal.shared.encode(self.journal))
            tree[refs.JOURNAL] = writer.blob(b"".join(chunks))
        return tree


def commit_message(session: Session, key: str) -> str:
    """Return the message of a save's commit. It names no title, since it is never sealed."""
    return session.project.policy.subject.replace("{id}", key) + "\n"
