"""What would leave the machine. Save, preview, push and retract all go by one `NextSave`."""

import copy
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from dsh_git import exports, files, host, journal, jsontext, redaction, refs
from dsh_git.errors import DshGitError
from dsh_git.eventlog import Log
from dsh_git.exports import Export
from dsh_git.git import ObjectWriter
from dsh_git.journal import History
from dsh_git.jsontext import Object
from dsh_git.messages import Reason
from dsh_git.privacy import PrivatePaths
from dsh_git.save import (
    export_draft,
    file_name,
    head,
    hidden_so_far,
    keys,
    next_record,
    originals,
    shared_journal,
    text_pairs,
)
from dsh_git.save.export_draft import Draft
from dsh_git.save.hidden import Hidden
from dsh_git.save.host_logs import HostLogs
from dsh_git.save.last_save import LastSave, find_last_save
from dsh_git.save.options import SaveOptions
from dsh_git.save.originals import Original
from dsh_git.save.places import Sources
from dsh_git.save.protection import protect
from dsh_git.save.record import Record
from dsh_git.save.removals import Matcher
from dsh_git.sessions import Session, StoredExport


@dataclass(frozen=True)
class NextSave:
    """One commit of a session's ref: the export under `name`, and any shared journal.

    `revealed` lists what the last save hid and this one shows. `reveals_removals` needs the author's consent.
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
    reveals_removals: bool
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
        return (
            hashlib.sha256(jsontext.dump([self.journal, self.recipients])).hexdigest() if self.journal else ""
        )

    @property
    def fingerprint(self) -> str:
        """It changes with anything that the save would share, and with who could read that."""
        return files.name_for(ascii((self.digest, self.journal_digest, self.recipients, self.name)))

    @property
    def _has_same_readers(self) -> bool:
        return [recipient.key for recipient in self.last.recipients] == self.recipients

    @cached_property
    def stored(self) -> StoredExport | None:
        """Return the last save if it is this very export, so that saving again changes no byte."""
        last = self.last
        if not self._has_same_readers:
            return None
        if last.version is None:
            if not (
                last.tip and last.tip.export and last.is_note_vouched and last.note.digest == self.digest
            ):
                return None
            is_ours = last.tip.export.blob == last.note.blob
            return StoredExport.in_blob(self.session.project.repo, last.tip.export) if is_ours else None
        earlier = last.version.export
        if "dshGit" not in earlier.head or head.digest(earlier, last.record) != self.digest:
            return None
        # Anyone may have written that head, and the digest leaves most of it out.
        is_head_clean = (
            redaction.mask(copy.deepcopy(earlier.head), self.session.project.rules) == earlier.head
        )
        is_sealed_alike = last.version.stored.is_sealed == bool(self.recipients)
        return last.version.stored if is_head_clean and is_sealed_alike else None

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
    def standing_record(self) -> Record:
        """Return a record that tells what is hidden without the export."""
        rules = self.session.project.rules
        return next_record.standing_alone(self.record, self.draft, self.hidden, self.sources, rules)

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


def plan_save(session: Session, options: SaveOptions, last: LastSave | None = None) -> NextSave:
    """Work out the next save: the last one's events, then the log's new ones, and nothing that was hidden.

    Nothing is written. A caller that has found the `last` save may pass it on.
    """
    redaction.warm_up()
    last = last or find_last_save(session)
    options = options if options.adds_events else _keeping_extras(options, last)
    logs = HostLogs(session)
    notices = list(logs.notices)
    sources = Sources(logs, shared_journal.private_history(session, notices))
    shown = logs.current or (last.export.logs if last.export else [])
    inherited_from = originals.find_originals(session, last, shown[0])
    _require_readable([last, *(original.last for original in inherited_from)], options)
    session = protect(session, last, inherited_from, options)
    rules = session.project.rules

    hidden = hidden_so_far.hidden_by_own_saves(last, sources)
    removals_back = hidden_so_far.reveal_removals(hidden) if options.afresh else []
    hidden.add(hidden_so_far.hidden_by_originals(inherited_from, shown))
    revealed = hidden_so_far.reveal_by_choice(hidden, options, rules) if options.adds_events else []
    if options.hide:
        hidden.lost_places.clear()  # Its author says anew what to hide.
    if options.hide or options.hide_turns:
        hidden.add(hidden_so_far.asked_for(options, sources, last))
    if options.adds_events:
        hidden_so_far.require_readable_removals(hidden, last)

    draft = export_draft.start(last, logs, options)
    paths = _private_paths(session, last, hidden, options)
    if not options.private_files:
        export_draft.withhold_private_text(draft, session, paths)
    export_draft.omit_unscannable(draft, session, last, keeps_images=options.attachments)
    starts_afresh = options.adds_events and bool(options.afresh or options.attachments or revealed)
    export_draft.put_last_save_first(draft, last, hidden, options, starts_afresh=starts_afresh)
    if options.last_turn:
        host.hidden_turns.hide_queued_prompts(draft.export.conversation)
    export_draft.hide_turns(draft, hidden)
    export_draft.hide_texts(draft, hidden)
    if not options.private_files:
        export_draft.follow_private_text(draft, hidden, paths, sources.patches())
    draft.export.head = head.build(draft.export, session, last, options)
    export_draft.redact(draft, rules, hidden, _evidence(session, logs, draft, hidden), _quiet(session, last))

    last_journal = shared_journal.last_journal(session.project, last)
    document = _journal(session, draft, hidden, sources, last_journal, options)
    if document and not options.private_files:
        shared_journal.withhold_private(document, paths.checkout.private_tracked, draft.private_lines)
    record = next_record.build(draft, hidden, last, inherited_from, options, rules)
    values = next_record.values_to_keep(draft, hidden, rules, document, sources)
    next_record.add_places(record, draft, hidden, last, sources, values)
    _finish_head(draft, record)

    return NextSave(
        session=session,
        options=options,
        last=last,
        originals=inherited_from,
        sources=sources,
        hidden=hidden,
        draft=draft,
        record=record,
        name=file_name.choose(session, last, draft, hidden),
        journal=document,
        last_journal=last_journal,
        revealed=[*removals_back, *revealed, *_unreadable(last)],
        reveals_removals=bool(removals_back or last.unreadable),
        notices=notices + _notices(last, inherited_from, options, hidden) + _not_compared(session, draft),
    )


def _require_readable(lasts: list[LastSave], options: SaveOptions) -> None:
    """Stop where a file that may hide more cannot be read. An original's may be sealed for others."""
    own, *of_originals = lasts
    errors = [*own.unreadable, *(error for last in of_originals for error in last.unreadable_files)]
    if errors and not options.afresh:
        raise errors[0]


def _keeping_extras(options: SaveOptions, last: LastSave) -> SaveOptions:
    """A save that is only brought up to date keeps its images and private files."""
    if not last.export:
        raise last.unreadable[0] if last.unreadable else DshGitError("no-copy-to-redact")
    return replace(
        options, attachments=bool(last.export.attachments), private_files=last.record.has_private_files
    )


def _private_paths(session: Session, last: LastSave, hidden: Hidden, options: SaveOptions) -> PrivatePaths:
    cwd = session.logs[0].cwd if session.logs else str(session.project.repo.root)
    made = originals.files_made_by(session) if options.is_automatic else None
    return PrivatePaths(session.project, cwd, hidden.private_files | set(last.note.private_files), made)


def _unreadable(last: LastSave) -> list[Reason]:
    return [Reason("reveals-unknown", why=error.reason.values["why"]) for error in last.unreadable]


def _evidence(session: Session, logs: HostLogs, draft: Draft, hidden: Hidden) -> list[Log]:
    """Return what the export lacks, and may show a value in it to be secret.

    That is hidden and later turns, and the turns of the sessions here that share its start.
    """
    lengths = {(log.id, log.format): 0 if hidden.has_removals else len(log.events) for log in draft.sources}
    evidence = []
    for log in logs.current:
        exported = lengths.get((log.id, log.format), 0)
        if exported < len(log.events):
            evidence.append(Log(log.header, log.events.after(exported)))
    copies = map(session.catalog.session, session.catalog.copy_ids.get(session.id, []))
    for relative in (*session.copied_from, *copies):
        try:
            evidence += HostLogs(relative).current
        except DshGitError:
            continue  # Its damage is told when it is saved itself.
    return evidence


def _quiet(session: Session, last: LastSave) -> exports.CleanStretches:
    """An agent could write the note, and so have a stretch skipped."""
    stretches = frozenset(last.note.quiet if last.is_note_vouched else ())
    return exports.CleanStretches(session.project.rules_stamp, last.note.sought, stretches)


def _journal(
    session: Session,
    draft: Draft,
    hidden: Hidden,
    sources: Sources,
    earlier: Object | None,
    options: SaveOptions,
) -> Object | None:
    if not options.with_journal:
        return None
    last_turn = options.last_turn or inf
    if not options.adds_events:
        saved_turns = [row["turn"] for row in earlier["changes"]] if earlier else []
        last_turn = max([0, *host.turn_cuts.turn_numbers(draft.export.conversation), *saved_turns])
    secrets = replace(hidden, removals=[])
    rules = export_draft.rules_with(session.project.rules, secrets, Matcher([]))
    found = [value for value in draft.scrubbed.values if value not in hidden.removals]
    rules = shared_journal.with_found_values(rules, found, draft.scrubbed.ordinary)
    document = shared_journal.build(sources.history, earlier, draft.export, rules, last_turn)
    document = shared_journal.with_pushed_lines(
        document, earlier, options.pushed_lines, draft.export.id, rules
    )
    return document and shared_journal.hide(document, draft.export, hidden.removals, sources.history)


def _finish_head(draft: Draft, record: Record) -> None:
    left_out = draft.left_out | {"subagents": len(record.subagents)}
    left_out["providerData"] = left_out["providerData"] + draft.scrubbed.opaque_dropped
    left_out["turns"] = len(host.hidden_turns.marked(draft.export.conversation))
    if draft.sources:
        left_out |= {"instructions": len(draft.withheld.sources), "privateFiles": len(draft.withheld.files)}
    head.add_counts(draft.export, draft.sources, left_out)
    draft.export.head["dshGit"]["record"] = record.fields()


def _notices(
    last: LastSave, inherited_from: list[Original], options: SaveOptions, hidden: Hidden
) -> list[Reason]:
    notices = [
        Reason("ancestor-retracted", session=original.session.id)
        for original in inherited_from
        if original.last.tip and original.last.tip.retraction
    ]
    if hidden.has_removals and not (options.hide or options.hide_turns or options.afresh):
        notices.append(Reason("edits-kept"))
    if options.hide or options.hide_turns:
        saved_here = (
            original.session for original in inherited_from if original.session.logs and original.last.tip
        )
        notices += [Reason("original-may-show-it", session=session.id) for session in saved_here]
    had_images = bool(last.export and last.export.attachments)
    drops_images = had_images and not options.attachments
    if drops_images or (last.record.has_private_files and not options.private_files):
        notices.append(Reason("extras-dropped"))
    return notices


def _not_compared(session: Session, draft: Draft) -> list[Reason]:
    names = sorted(set(draft.withheld.not_compared))
    shown = redaction.mask(", ".join(names[:3]), session.project.rules) if names else ""
    return [Reason("too-large-to-compare", count=len(names), names=shown)] if names else []
