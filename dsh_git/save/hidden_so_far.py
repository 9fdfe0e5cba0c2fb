"""Gathering what the next save must hide: what earlier saves hid, and what the author now asks for."""

from collections.abc import Callable
from functools import partial
from math import inf

import msgspec

from dsh_git import host
from dsh_git.errors import InvalidDataError, UsageError
from dsh_git.eventlog import Log
from dsh_git.messages import Reason
from dsh_git.redaction import Rules, views
from dsh_git.save import shared_journal, taken_out_text, text_pairs, version_comparison
from dsh_git.save.hidden import Edits, Hidden, HidingCause
from dsh_git.save.host_logs import HostLogs
from dsh_git.save.last_save import LastSave, SavedVersion
from dsh_git.save.options import SaveOptions
from dsh_git.save.originals import Original
from dsh_git.save.places import Sources
from dsh_git.save.record import Place, Record
from dsh_git.save.taken_out_text import Matcher


def hidden_by_own_saves(last: LastSave, sources: Sources) -> Hidden:
    """Read again, from the session's logs, all that its last save and the other versions hide."""
    hidden = Hidden()
    logs = sources.logs
    saved = last.export.logs if last.export else []
    if logs.current:
        hidden.private_files.update(last.floor.private_files)
    _read_record(hidden, last.floor.record, partial(sources.read_own, saved=saved))
    _read_record(hidden, _without_others_places(last.record, last), partial(sources.read, saved=saved))
    for version in last.others:
        record = _without_others_places(version.record or Record(), last)
        _read_record(hidden, record, partial(sources.read, saved=version.export.logs))
        if last.version:
            _compare_with_last(hidden, version, last.version)
    if logs.current:
        for version in last.versions:
            shown = logs.as_saved_in(version.export.logs)
            version_comparison.learn(hidden, version, shown, Edits.KEEP_WORDING)
    if hidden.lost_places and _placeholders_tell_all(last, sources, hidden.lost_places):
        hidden.lost_places.clear()
    return hidden


def _placeholders_tell_all(last: LastSave, sources: Sources, lost: list[Place]) -> bool:
    """Tell whether the last save, beside the logs, leads back to as many texts as it has places for."""
    recorded = last.floor.record.taken_out or last.record.taken_out
    if not recorded:
        return True
    if not (last.version and sources.logs.current):
        return False
    if not all(place.log for place in lost):  # A journal has no placeholders.
        return False
    found = Hidden()
    found.take_out(sources.read(recorded, last.version.export.logs).values())
    edits = Edits.IGNORE if last.version.is_file else Edits.KEEP_WORDING
    version_comparison.learn(found, last.version, sources.logs.as_saved_in(last.version.export.logs), edits)
    return len(found.taken_out) >= len(recorded)


def _without_others_places(record: Record, last: LastSave) -> Record:
    """Return a record without its places, where there is a floor.

    The floor has ours, and another's could have us spell out hidden text.
    """
    return msgspec.structs.replace(record, taken_out=[], values=[]) if last.floor.turns else record


def _read_record(hidden: Hidden, record: Record, read: Callable[[list[Place]], dict[Place, str]]) -> None:
    """Add what a record hides. `read` gives the texts at its places."""
    texts = read(record.taken_out)
    for text in texts.values():
        hidden.take_out([text, views.to_text(views.undisguised(views.to_bytes(text)))])
    hidden.lost_places += [place for place in record.taken_out if place not in texts]
    hidden.unplaced_secrets.update(read(record.values).values())
    hidden.subagents |= record.subagents.keys()
    for log_id, turns in record.turns.items():
        hidden.add_turns(log_id, dict(turns))


def _compare_with_last(hidden: Hidden, version: SavedVersion, last: SavedVersion) -> None:
    """Add what another version hides of the last save.

    A copy of the last save differs from it by its author's edits alone. Any other may be older.
    """
    is_its_copy = version.is_file and version.stored.saved_at == last.stored.saved_at
    edits = Edits.KEEP_WORDING if is_its_copy else Edits.IGNORE
    version_comparison.learn(hidden, version, last.export.logs, edits)
    if not is_its_copy:
        return
    for edited, saved in text_pairs.pair_logs(version.export.logs, last.export.logs):
        if not text_pairs.lines_up(edited, saved):
            raise InvalidDataError("edits-unclear", file=version.stored.label)
        hidden.add_turns(saved.id, host.hidden_turns.cut_off(saved, len(edited.events), len(saved.events)))


def hidden_by_originals(originals: list[Original], logs: list[Log]) -> Hidden:
    """Read what the sessions that this one was copied from hide today. `logs` are the copy's."""
    hidden = Hidden()
    for original in originals:
        hidden.add(_hidden_by(original, logs))
    return hidden


def _hidden_by(original: Original, logs: list[Log]) -> Hidden:
    """Return what one original hides, as far as its own logs or those of its copy show that."""
    last = original.last
    own_logs = HostLogs.of_relative(original.session)
    hidden = _read_from_own_logs(original, own_logs, logs[0]) if own_logs.current else Hidden()
    newest = last.version.stored.saved_at if last.version else 0
    for version in last.versions:
        if own_logs.current or version.stored.saved_at >= newest:
            version_comparison.learn(hidden, version, logs, Edits.ONLY_HIDE, original.turns)
    hidden.add_turns(logs[0].id, _retracted_turns(original, logs[0]))
    places = last.floor.record.taken_out
    if places and (hidden.lost_places or len(hidden.taken_out) < len(places)):
        hidden.lost_originals.add(original.session.id)
    return hidden


def _read_from_own_logs(original: Original, own_logs: HostLogs, conversation: Log) -> Hidden:
    """Return what an original hides, read from its own logs. The copy may lack the turn that shows it."""
    history = shared_journal.private_history(original.session, [])
    hidden = hidden_by_own_saves(original.last, Sources(own_logs, history))
    turns = hidden.turns.get(original.session.id, {})
    hidden.turns = {conversation.id: {turn: kept for turn, kept in turns.items() if turn <= original.turns}}
    hidden.subagents.clear()
    return hidden


def settle_lost_texts(hidden: Hidden, session_id: str, last: LastSave, options: SaveOptions) -> list[Reason]:
    """Stop if a text that its author took out can be read from nowhere, since a new turn may have it.

    Its author goes on by saying anew what to hide, or by giving it up. We cannot tell whether that is the
    same text, so either may bring it back. Returns that, to ask about.
    """
    originals = hidden.lost_originals.difference(last.floor.lost_originals)
    if not hidden.lost_places and not originals:
        return []
    if not (options.hide or options.afresh):
        raise InvalidDataError(
            "removal-unreadable", session=min(originals, default=session_id), copy=session_id
        )
    hidden.lost_places.clear()
    return [Reason("lost-text-given-up")]


def _retracted_turns(original: Original, conversation: Log) -> host.hidden_turns.Turns:
    """Return the inherited turns that a retraction took back. What was kept may be shorter than a copy."""
    last = original.last
    if last.is_tombstone:
        kept = 0.0
    elif last.tip and last.tip.retraction and last.export and not original.session.logs:
        kept = last.export.conversation.events.types.count("turn/start")
    else:
        kept = inf
    if kept >= original.turns:
        return {}
    return host.hidden_turns.turns_with(
        conversation, lambda one: kept < one.turn <= original.turns and not one.is_hidden
    )


def reveal_taken_out(hidden: Hidden) -> list[Reason]:
    """Forget what the author took out, as `--afresh` asks. Returns what comes back."""
    revealed = []
    if hidden.taken_out or hidden.lost_places or hidden.has(HidingCause.EDIT):
        revealed.append(Reason("reveals-text", count=max(1, len(hidden.taken_out))))
    if turns := sum(map(len, hidden.turns.values())):
        revealed.append(Reason("reveals-turns", count=turns))
    if hidden.subagents:
        revealed.append(Reason("reveals-subagents", count=len(hidden.subagents)))
    hidden.taken_out.clear()
    hidden.lost_places.clear()
    hidden.turns.clear()
    hidden.subagents.clear()
    hidden.drop_replacements(HidingCause.EDIT)
    return revealed


def reveal_by_choice(hidden: Hidden, options: SaveOptions, rules: Rules) -> list[Reason]:
    """Forget the values that the policy now allows, and private files if asked. Returns what comes back."""
    revealed = []
    if count := hidden.reveal_secrets(set(rules.policy.allow) - rules.known):
        revealed.append(Reason("reveals-allowed", count=count))
    if options.private_files and hidden.has(HidingCause.PRIVATE):
        revealed.append(Reason("reveals-private-files", names=", ".join(sorted(hidden.private_files)) or "-"))
        hidden.drop_replacements(HidingCause.PRIVATE)
        hidden.private_files.clear()
    return revealed


def asked_for(options: SaveOptions, sources: Sources, last: LastSave) -> Hidden:
    """Check `--hide` and `--hide-turn` against the session, since a typo would hide nothing."""
    hidden = Hidden()
    conversation = sources.logs.current[0]
    numbers = host.turn_cuts.turn_numbers(conversation)
    for turn in options.hide_turns:
        if turn not in numbers:
            raise UsageError(
                "turn-not-there", session=conversation.id, turn=turn, last=max(numbers, default=0)
            )
        hidden.add_turns(conversation.id, {turn: 0})
    for position, text in enumerate(options.hide, start=1):
        pieces = taken_out_text.pieces_of(text)
        if len(pieces) > 1:
            pieces = list(filter(taken_out_text.is_telling, pieces))
        saved = [version.export.conversation for version in last.versions]
        spellings = _spellings_in(sources, [*sources.logs.current, *saved], pieces)
        if not spellings:
            raise UsageError("nothing-to-hide", position=position)
        hidden.take_out([*spellings, *pieces])
    return hidden


def _spellings_in(sources: Sources, logs: list[Log], texts: list[str]) -> list[str]:
    """Return how the session first spells each text, which is what can be read from there again."""
    if not texts:
        return []
    matcher = Matcher(texts)
    found: dict[str, str] = {}
    for _, parts in sources.everything(logs):
        found = matcher.found_in("\n\0\n".join(parts)) | found
        if len(found) == len(texts):
            break
    return [piece for spelling in found.values() for piece in taken_out_text.pieces_of(spelling)]
