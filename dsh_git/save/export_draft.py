"""Building the events of the next export, in memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from dsh_git import exports, host, privacy
from dsh_git.errors import InvalidDataError
from dsh_git.eventlog import Log
from dsh_git.exports import Export, Scrubbed
from dsh_git.host import hidden_turns
from dsh_git.jsontext import Object
from dsh_git.redaction import Rules
from dsh_git.save import head, taken_out_text, text_pairs
from dsh_git.save.hidden import Hidden
from dsh_git.save.host_logs import HostLogs
from dsh_git.save.last_save import LastSave
from dsh_git.save.options import SaveOptions
from dsh_git.save.taken_out_text import Matcher
from dsh_git.sessions import Session


@dataclass
class Draft:
    """An export while it is being made.

    `sources` are the host's logs as far as the export has them, with nothing hidden.
    `private_lines` are those of the `withheld` text that stood elsewhere too.
    """

    export: Export
    sources: list[Log]
    scrubbed: Scrubbed = field(default_factory=Scrubbed)
    withheld: privacy.Withheld = field(default_factory=privacy.Withheld)
    private_lines: privacy.Passages = field(default_factory=privacy.Passages, repr=False)
    left_out: dict[str, int] = field(default_factory=dict)
    hidden_subagents: dict[str, int] = field(default_factory=dict)


def start(last: LastSave, logs: HostLogs, options: SaveOptions) -> Draft:
    """Begin with a copy of the host's logs: all of them, some turns, or as much as was last saved."""
    if options.adds_events:
        sources = _through_turn(options.last_turn, last, logs) if options.last_turn else logs.current
        if not sources[0].events:
            raise InvalidDataError("session-empty")
    else:
        sources = _as_far_as_saved(last, logs)
    copies = [log.copy() for log in sources]
    for log in copies:
        try:
            host.inbox.blank_waiting_prompts(log)
        except InvalidDataError:  # The queue cannot be replayed, so all that was never sent goes.
            hidden_turns.hide_queued_prompts(log)
    return Draft(Export({}, copies), sources)


def _through_turn(turn: int, last: LastSave, logs: HostLogs) -> list[Log]:
    """Cut the logs after a turn, but never shorter than the last save has them."""
    lengths = host.turn_cuts.lengths_through(logs.current, turn)
    saved_logs = {log.id: log for log in last.export.logs} if last.export else {}
    for log in logs.current:
        saved = saved_logs.get(log.id)
        if saved and text_pairs.lines_up(saved, log):
            lengths[log.id] = max(lengths.get(log.id, 0), len(saved.events))
    return [log.first(lengths[log.id]) for log in logs.current if log.id in lengths]


def _as_far_as_saved(last: LastSave, logs: HostLogs) -> list[Log]:
    """Return the host's logs, cut to the lengths that they had at the last save."""
    assert last.version is not None
    found = []
    for saved in last.version.export.logs:
        log = logs.in_format(saved.id, saved.format)
        if log and text_pairs.lines_up(saved, log):
            found.append(log.first(last.version.length_when_saved(saved)))
        elif not found:
            return []  # Without its conversation, a subagent's log tells nothing.
    return found


def withhold_private_text(draft: Draft, session: Session, paths: privacy.PrivatePaths) -> None:
    """Put notes where text came in that Git would not publish."""
    if draft.export.logs:
        draft.withheld = privacy.withhold(draft.export.logs, paths, head.directory_of(session))


def follow_private_text(
    draft: Draft, hidden: Hidden, paths: privacy.PrivatePaths, patches: Iterable[str]
) -> None:
    """Put notes wherever else that text stands, and the text that earlier saves withheld."""
    draft.withheld.candidates += hidden.private_lines()
    draft.private_lines = privacy.follow(draft.export.logs, draft.withheld, paths, patches)
    for log in draft.export.logs:
        privacy.messages.drop_system_prompts(log)
        privacy.messages.drop_command_output(log)


def omit_unscannable(draft: Draft, session: Session, last: LastSave, *, keeps_images: bool) -> None:
    """Put notes in the place of images and uploaded files, and drop encrypted reasoning."""
    export = draft.export
    if keeps_images and last.export:
        export.attachments |= last.export.attachments

    def is_kept(name: str) -> bool:
        if keeps_images:
            if data := host.images.read(session.project.home.dsh_home, name):
                export.attachments[name] = data
        return name in export.attachments

    images = {name for log in export.logs for name in host.images.omit(log, is_kept)}
    uploads = {name for log in export.logs for name in host.images.omit_uploads(log)}
    opaque = sum(host.streams.drop_bulky_opaque_data(log.events) for log in export.logs)
    draft.left_out = {"images": len(images), "uploads": len(uploads), "providerData": opaque}


def put_last_save_first(
    draft: Draft, last: LastSave, hidden: Hidden, options: SaveOptions, *, starts_afresh: bool
) -> None:
    """Take the earlier events from the last save, so that nothing which it hid can come back.

    A log that the host has migrated cannot follow it, and nor can one from which the author reveals
    something. There, the later steps hide it all again.
    """
    saved_logs = {log.id: log for log in last.export.logs} if last.export else {}
    logs = draft.export.logs
    for log, source in zip(logs, draft.sources, strict=True):
        saved = saved_logs.pop(log.id, None)
        kept = 0
        if saved and text_pairs.lines_up(saved, source):
            kept = 0 if starts_afresh else _begin_with(log, saved, hidden, options)
        elif log is logs[0]:
            saved_logs.clear()
        host.streams.join(log.events, kept)
    # The host's store no longer has these, or never had.
    logs += [log.copy() for log in saved_logs.values()]
    if not options.adds_events and last.export:
        order = [log.id for log in last.export.logs]
        logs.sort(key=lambda log: order.index(log.id))


def _begin_with(log: Log, saved: Log, hidden: Hidden, options: SaveOptions) -> int:
    """Begin a log with the saved one, but for events that must now hide more. Returns that start's length."""
    count = len(saved.events)
    if options.adds_events and len(log.events) > count:
        count = host.streams.length_of_whole_replies(saved.events)
    seqs = _withheld_since(log, saved, count)
    if hidden.taken_out:  # A placeholder may stand for a part of what must now go whole.
        seqs |= {seq for seq in saved.events.seqs_with("[REDACTED:") if seq < min(count, len(log.events))}
    anew = _with_their_replies(log, seqs)
    log.events.begin_with(saved.events.first(count))
    log.events.replace({seq: event for seq, event in anew.items() if seq < count})
    log.header = dict(saved.header)
    return count


def _withheld_since(log: Log, saved: Log, count: int) -> set[int]:
    """Return the earlier events that have more notes today, as after a file has become ignored."""
    before = saved.events.seqs_with(*host.notes.LEFT_OUT_MARKS)
    now = log.events.seqs_with(*host.notes.LEFT_OUT_MARKS)
    seqs = {seq for seq, notes in now.items() if seq < count and notes > before.get(seq, 0)}
    if seqs:
        seqs |= {seq for seq, kind in enumerate(saved.events.types[:count]) if kind == "image/offload"}
    return seqs


def _with_their_replies(log: Log, seqs: set[int]) -> dict[int, Object]:
    """Return by seq these events and the rest of their replies, with the streams joined."""
    found: dict[int, Object] = {}
    for group in host.streams.replies(log.events.near(seqs)):
        if any(event["seq"] in seqs for event in group):
            found |= {event["seq"]: event for event in host.streams.joined(group)}
    return found


def hide_turns(draft: Draft, hidden: Hidden) -> None:
    """Empty the hidden turns. Subagents that they started go too, and so does their work in the others."""
    sources = {log.id: log for log in draft.sources}
    spans: dict[str, list[hidden_turns.Span]] = {}
    kept: list[Log] = []
    for log in draft.export.logs:
        whole = sources.get(log.id, log)
        parent = log.header.get("parentSession") if kept else None
        above = spans.get(str(parent), [])
        began_in_hidden_turn = any(span.has_time(log.header["createdAt"]) for span in above)
        is_subagent = bool(kept)
        is_parent_hidden = parent not in spans
        if is_subagent and (log.id in hidden.subagents or began_in_hidden_turn or is_parent_hidden):
            draft.hidden_subagents[log.id] = log.header["createdAt"]
            continue
        turns = _turns_during(whole, above) | hidden.turns.get(log.id, {})
        spans[log.id] = hidden_turns.spans(whole, turns) if turns else []
        kept.append(log)
    for log in kept:
        if spans[log.id] or draft.hidden_subagents:
            hidden_turns.hide(log, sources.get(log.id, log), spans[log.id], draft.hidden_subagents)
    draft.export.logs = kept
    _drop_unused_images(draft.export)


def _turns_during(log: Log, spans: list[hidden_turns.Span]) -> hidden_turns.Turns:
    if not spans:
        return {}
    return hidden_turns.turns_with(log, lambda one: any(span.has_time(one.time) for span in spans))


def _drop_unused_images(export: Export) -> None:
    for name in list(export.attachments):
        if not any(log.events.seqs_with(name) for log in export.logs):
            del export.attachments[name]


def hide_texts(draft: Draft, hidden: Hidden) -> None:
    """Make single texts what an earlier save or their author made of them."""
    for log in draft.export.logs:
        hidden.replace_texts(log)
    draft.withheld.files |= hidden.private_files - draft.withheld.sources
    draft.withheld.evidence.append({"type": "", "seq": 0, "data": hidden.private_texts()})


def redact(
    draft: Draft, rules: Rules, hidden: Hidden, evidence: list[Log], known_clean: exports.CleanStretches
) -> None:
    """Replace every secret, and then every removed text. A secret in `evidence` goes from the export too."""
    matcher = Matcher(hidden.taken_out)
    rules = rules_with(rules, hidden, matcher)
    export = draft.export
    draft.scrubbed = exports.scrub(
        export, rules, originals=evidence, withheld=draft.withheld.evidence, known_clean=known_clean
    )
    beside_secrets = _pieces_beside(hidden.taken_out, [*hidden.secrets, *draft.scrubbed.values])
    matcher = Matcher([*hidden.taken_out, *beside_secrets])
    _replace_in_fields(matcher, export.head, "title", "savedBy")
    _replace_in_fields(matcher, export.head["dshGit"], "author", "directory")
    if matcher.replace_in_export(export):
        # A shorter line can bring a value close enough to a name.
        draft.scrubbed.add(exports.scrub(export, rules, known_clean=draft.scrubbed.clean_stretches))


def _replace_in_fields(matcher: Matcher, fields: Object, *keys: str) -> None:
    for key in keys:
        if isinstance(fields.get(key), str):
            fields[key] = matcher.replace(fields[key])


def rules_with(rules: Rules, hidden: Hidden, matcher: Matcher) -> Rules:
    """Have the redactor look for what is hidden too, since it sees through encodings and cuts."""
    removed = [(text, matcher.placeholder_for(text)) for text in hidden.taken_out]
    removed += [
        (both, matcher.placeholder_for(first)) for first, both in taken_out_text.overlaps(hidden.taken_out)
    ]
    return replace(
        rules,
        known=rules.known | hidden.unplaced_secrets,
        hidden_before=(*removed, *hidden.secrets.items()),
    )


def _pieces_beside(removed: list[str], secrets: list[str]) -> list[str]:
    """Return the rest of each removed text that holds a secret, for where that is already a placeholder."""
    pieces: list[str] = []
    for text in removed:
        rest = text
        for secret in secrets:
            if secret != text:
                rest = rest.replace(secret, "\n")
        if rest != text:
            pieces += filter(taken_out_text.is_telling, taken_out_text.pieces_of(rest))
    return [piece for piece in dict.fromkeys(pieces) if piece not in removed]
