"""Working out the next save of a session, step by step. Nothing here writes."""

from dataclasses import replace
from math import inf

from dsh_git import exports, host, redaction
from dsh_git.errors import DshGitError
from dsh_git.eventlog import Log
from dsh_git.jsontext import Object
from dsh_git.messages import Reason
from dsh_git.privacy import PrivatePaths
from dsh_git.save import (
    export_draft,
    file_name,
    head,
    hidden_so_far,
    next_record,
    originals,
    shared_journal,
)
from dsh_git.save.export_draft import Draft
from dsh_git.save.hidden import Hidden
from dsh_git.save.host_logs import HostLogs
from dsh_git.save.last_save import LastSave, find_last_save
from dsh_git.save.next_save import NextSave
from dsh_git.save.options import SaveOptions
from dsh_git.save.originals import Original
from dsh_git.save.places import Sources
from dsh_git.save.protection import protect
from dsh_git.save.record import Record
from dsh_git.save.taken_out_text import Matcher
from dsh_git.sessions import Session


def plan_save(session: Session, options: SaveOptions, last: LastSave | None = None) -> NextSave:
    """Work out the next save: the last one's events, then the log's new ones, and nothing that was hidden.

    Nothing is written. A caller that has found the `last` save may pass it on.
    """
    redaction.warm_up()
    last = last or find_last_save(session)
    if not options.adds_events:
        options = _keeping_extras(options, last)
    logs = HostLogs(session.logs)
    notices = list(logs.notices)
    sources = Sources(logs, shared_journal.private_history(session, notices))
    shown = logs.current or (last.export.logs if last.export else [])
    inherited_from = originals.find_originals(session, last, shown[0])
    unreadable = _unreadable(last, inherited_from)
    if unreadable and not options.afresh:
        raise unreadable[0]
    session = protect(session, last, inherited_from, options)
    rules = session.project.rules

    hidden = hidden_so_far.hidden_by_own_saves(last, sources)
    brought_back = hidden_so_far.reveal_taken_out(hidden) if options.afresh else []
    hidden.add(hidden_so_far.hidden_by_originals(inherited_from, shown))
    revealed = []
    given_up = []
    if options.adds_events:
        revealed = hidden_so_far.reveal_by_choice(hidden, options, rules)
        given_up = hidden_so_far.settle_lost_texts(hidden, session.id, last, options)
    if options.hides_more:
        hidden.add(hidden_so_far.asked_for(options, sources, last))

    draft = export_draft.start(last, logs, options)
    paths = _private_paths(session, last, hidden, options)
    _leave_out(draft, session, last, hidden, sources, paths, options, reveals=bool(revealed))
    draft.export.head = head.build(draft.export, session, last, options)
    evidence = _evidence(session, logs, draft, hidden, notices)
    export_draft.redact(draft, rules, hidden, evidence, _known_clean(session, last))

    last_journal = shared_journal.last_journal(session.project, last, notices)
    document = _journal(session, last, draft, hidden, sources, last_journal, options)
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
        revealed=[*brought_back, *revealed, *given_up, *map(_may_come_back, unreadable)],
        reveals_taken_out=bool(brought_back or given_up or unreadable),
        unread=notices + _not_compared(session, draft),
        notices=_notices(last, inherited_from, options, hidden),
    )


def _leave_out(
    draft: Draft,
    session: Session,
    last: LastSave,
    hidden: Hidden,
    sources: Sources,
    paths: PrivatePaths,
    options: SaveOptions,
    *,
    reveals: bool,
) -> None:
    """Take out of a draft what is private, unscannable or hidden. Secrets are left to the redaction."""
    if not options.private_files:
        export_draft.withhold_private_text(draft, session, paths)
    export_draft.omit_unscannable(draft, session, last, keeps_images=options.attachments)
    starts_afresh = options.adds_events and (options.afresh or options.attachments or reveals)
    export_draft.put_last_save_first(draft, last, hidden, options, starts_afresh=starts_afresh)
    if options.last_turn:
        host.hidden_turns.hide_queued_prompts(draft.export.conversation)
    export_draft.hide_turns(draft, hidden)
    export_draft.hide_texts(draft, hidden)
    if not options.private_files:
        export_draft.follow_private_text(draft, hidden, paths, sources.patches())


def _unreadable(last: LastSave, inherited_from: list[Original]) -> list[DshGitError]:
    """Return why each version that may hide more cannot be read. An original's may be sealed for others."""
    errors = list(last.unreadable)
    for original in inherited_from:
        theirs = original.last
        errors += theirs.unreadable_files if theirs.is_sealed_for_others else theirs.unreadable
    return errors


def _keeping_extras(options: SaveOptions, last: LastSave) -> SaveOptions:
    """Return the options for a save that is only brought up to date. It keeps images and private files."""
    if not last.export:
        raise last.unreadable[0] if last.unreadable else DshGitError("no-copy-to-redact")
    return replace(
        options, attachments=bool(last.export.attachments), private_files=last.record.has_private_files
    )


def _private_paths(session: Session, last: LastSave, hidden: Hidden, options: SaveOptions) -> PrivatePaths:
    cwd = session.logs[0].cwd if session.logs else str(session.project.repo.root)
    made = originals.files_made_by(session) if options.is_automatic else None
    return PrivatePaths(
        session.project.repo,
        cwd,
        earlier=hidden.private_files | set(last.note.private_files),
        made=made,
        worktree_holding=session.project.worktree_holding,
        former_roots=session.project.store.former_roots,
    )


def _may_come_back(unreadable: DshGitError) -> Reason:
    return Reason("reveals-unknown", why=unreadable.reason.values["why"])


def _evidence(
    session: Session, logs: HostLogs, draft: Draft, hidden: Hidden, notices: list[Reason]
) -> list[Log]:
    """Return what the export lacks, and may show a value in it to be secret.

    That is hidden and later turns, and the turns of the sessions here that share its start.
    """
    lengths = {(log.id, log.format): 0 if hidden.has_taken_out else len(log.events) for log in draft.sources}
    evidence = []
    for log in logs.current:
        exported = lengths.get((log.id, log.format), 0)
        if exported < len(log.events):
            evidence.append(Log(log.header, log.events.after(exported)))
    copies = map(session.catalog.session, session.catalog.copy_ids.get(session.id, []))
    for relative in (*session.copied_from, *copies):
        try:
            evidence += HostLogs.of_relative(relative).current
        except DshGitError as error:
            notices.append(Reason("related-log-unreadable", session=relative.id, why=error.reason))
    return evidence


def _known_clean(session: Session, last: LastSave) -> exports.CleanStretches:
    """Return the stretches that a scan may skip. An agent could write the note, so it needs a voucher."""
    stretches = frozenset(last.note.clean_stretches if last.is_note_vouched else ())
    return exports.CleanStretches(
        rules=session.project.rules_stamp, sought=last.note.sought, stretches=stretches
    )


def _journal(
    session: Session,
    last: LastSave,
    draft: Draft,
    hidden: Hidden,
    sources: Sources,
    earlier: Object | None,
    options: SaveOptions,
) -> Object | None:
    """Return the journal to share. `earlier` is the last save's."""
    if not options.with_journal:
        return None
    last_turn = options.last_turn or inf
    if not options.adds_events:
        saved_turns = [row["turn"] for row in earlier["changes"]] if earlier else []
        last_turn = max([0, *host.turn_cuts.turn_numbers(draft.export.conversation), *saved_turns])
    secrets = replace(hidden, taken_out=[])
    rules = export_draft.rules_with(session.project.rules, secrets, Matcher([]))
    found = [value for value in draft.scrubbed.values if value not in hidden.taken_out]
    rules = shared_journal.with_found_values(rules, found, draft.scrubbed.ordinary)
    document = shared_journal.build(sources.history, earlier, draft.export, rules, last_turn)
    document = shared_journal.with_pushed_lines(
        document, earlier, options.pushed_lines, draft.export.id, rules
    )
    if not document:
        return None
    document = shared_journal.with_gaps(
        document, earlier, session, sources, saved_turns=_turns_of(last), last_turn=last_turn
    )
    return shared_journal.hide(document, draft.export, hidden.taken_out, sources.history)


def _turns_of(last: LastSave) -> int:
    return max([0, *host.turn_cuts.turn_numbers(last.export.conversation)]) if last.export else 0


def _finish_head(draft: Draft, record: Record) -> None:
    """Add the counts and the record, which only the finished events can give."""
    left_out = draft.left_out | {"subagents": len(record.subagents)}
    left_out["providerData"] += draft.scrubbed.opaque_dropped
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
    if hidden.has_taken_out and not (options.hides_more or options.afresh):
        notices.append(Reason("edits-kept"))
    if options.hides_more:
        for original in inherited_from:
            if original.session.logs and original.last.tip:
                notices.append(Reason("original-may-show-it", session=original.session.id))
    had_images = bool(last.export and last.export.attachments)
    drops_images = had_images and not options.attachments
    drops_private_files = last.record.has_private_files and not options.private_files
    if drops_images or drops_private_files:
        notices.append(Reason("extras-dropped"))
    return notices


def _not_compared(session: Session, draft: Draft) -> list[Reason]:
    """Say which private files were not looked for in the session."""
    names = sorted(set(draft.withheld.not_compared))
    if not names:
        return []
    shown = redaction.mask(", ".join(names[:3]), session.project.rules)
    return [Reason("too-large-to-compare", count=len(names), names=shown)]
