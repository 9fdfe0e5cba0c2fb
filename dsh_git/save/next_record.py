"""Building the `Record` that goes into an export: its rules, its originals, and where hidden texts stood."""

import msgspec

from dsh_git import host, redaction
from dsh_git.journal.shared import NoPatchReason
from dsh_git.jsontext import Object
from dsh_git.redaction import Rules
from dsh_git.save import version_comparison
from dsh_git.save.export_draft import Draft
from dsh_git.save.hidden import Edits, Hidden, HidingCause
from dsh_git.save.last_save import LastSave, SavedVersion
from dsh_git.save.options import SaveOptions
from dsh_git.save.originals import Original
from dsh_git.save.places import Sources
from dsh_git.save.record import Place, Record
from dsh_git.save.taken_out_text import Matcher


def build(
    draft: Draft,
    hidden: Hidden,
    last: LastSave,
    inherited_from: list[Original],
    options: SaveOptions,
    rules: Rules,
) -> Record:
    """Return the record, as yet without its places."""
    was_unsealed = last.record.is_unsealed or (options.unseal and bool(inherited_from))
    keeps_wording = last.record.is_edited and not options.afresh
    return Record(
        subagents=draft.hidden_subagents | ({} if options.afresh else last.record.subagents),
        is_edited=hidden.has(HidingCause.EDIT) or keeps_wording,
        has_private_files=options.private_files,
        is_unsealed=was_unsealed and not rules.policy.seal,
        rules=_rules_to_carry(rules, hidden),
        originals={original.session.id: original.turns for original in inherited_from},
    )


def _rules_to_carry(rules: Rules, hidden: Hidden) -> list[tuple[str, str]]:
    """Return all but a rule that spells out what it hides, such as a customer's name."""
    matcher = Matcher([*hidden.taken_out, *hidden.secrets] if rules.policy.rules else [])
    pairs = [(rule.kind, rule.pattern) for rule in rules.policy.rules]
    shareable = [pair for pair in pairs if redaction.mask(list(pair), rules) == list(pair)]
    return [pair for pair in shareable if not matcher.found_in(" ".join(pair))]


def add_places(
    record: Record, draft: Draft, hidden: Hidden, last: LastSave, sources: Sources, values: set[str]
) -> None:
    """Note where each text taken out stands, and each of these secrets that no placeholder leads back to."""
    if not draft.sources:  # The logs are not here, so their places stay as they were.
        record.taken_out = last.record.taken_out
        record.values = last.record.values
        return
    readable = Hidden()
    if values:
        planned = SavedVersion.unstored(draft.export, Record())
        version_comparison.learn(readable, planned, draft.sources, Edits.IGNORE)
    buried = sorted(values - readable.secrets.keys() - set(hidden.taken_out))
    places = sources.find([*hidden.taken_out, *buried], draft.sources)
    record.taken_out = _places_of(hidden.taken_out, places)
    record.values = _places_of(buried, places)


def _places_of(texts: list[str], places: dict[str, Place]) -> list[Place]:
    return [places[text] for text in texts if text in places]


def values_to_keep(
    draft: Draft, hidden: Hidden, rules: Rules, document: Object | None, sources: Sources
) -> set[str]:
    """Return the secrets that a rule might not find again, as once they have left `.env`."""
    values = hidden.secrets.keys() | hidden.unplaced_secrets | rules.known.intersection(draft.scrubbed.values)
    if document and any(row.get("withheld") == NoPatchReason.HOLDS_SECRET for row in document["changes"]):
        patches = "\n".join(text for texts in sources.changes.values() for text in texts)
        values |= {value for value in rules.known if value in patches}
    return values


def for_floor(record: Record, draft: Draft, hidden: Hidden, sources: Sources, rules: Rules) -> Record:
    """Return a record that needs no export beside it, for the floor and for a tombstone."""
    known = rules.known.intersection(draft.scrubbed.values)
    found = (value for value in draft.scrubbed.values if redaction.strength.is_strong(value))
    values = sorted({*hidden.secrets, *hidden.unplaced_secrets, *known, *found} - set(hidden.taken_out))
    places = sources.find([*hidden.taken_out, *values], sources.logs.current)
    turns = {log.id: host.hidden_turns.marked(log) for log in draft.export.logs}
    for log_id, own in hidden.turns.items():
        turns[log_id] = turns.get(log_id, {}) | own
    recipients = rules.policy.recipients if rules.policy.seal else ()
    return msgspec.structs.replace(
        record,
        taken_out=list(dict.fromkeys([*_places_of(hidden.taken_out, places), *hidden.lost_places])),
        values=list(dict.fromkeys([*record.values, *_places_of(values, places)])),
        turns={log_id: sorted(own.items()) for log_id, own in turns.items() if own},
        recipients=[(recipient.name, recipient.key) for recipient in recipients],
    )
