"""Reading what one saved version hides, by comparing it with logs that show more."""

import json
from math import inf

from dsh_git import host, privacy
from dsh_git.eventlog import Log
from dsh_git.host import hidden_turns
from dsh_git.jsontext import dig
from dsh_git.save import text_pairs
from dsh_git.save.hidden import Edits, Hidden
from dsh_git.save.last_save import SavedVersion
from dsh_git.save.text_pairs import Twin


def learn(
    hidden: Hidden, version: SavedVersion, shown: list[Log], edits: Edits, last_turn: float = inf
) -> None:
    """Add all that a version hides of these logs. A copy shares only the turns up to `last_turn` with it."""
    if not version.may_have_edits:
        edits = Edits.IGNORE
    found: list[Twin] = []
    for saved, log in text_pairs.pair_logs(version.export.logs, shown):
        last = min(text_pairs.last_common_turn(saved, log), last_turn if log is shown[0] else inf)
        differing = text_pairs.differing(saved, log, only_marked=edits is Edits.IGNORE)
        differing = (twin for twin in differing if not _is_echo_in_a_log(twin, saved))
        is_exact = text_pairs.are_one_log(saved, log)
        found += [twin for twin in differing if is_exact or (twin.turn or 0) <= last]
        turns = _hidden_turns(version, saved, log)
        hidden.add_turns(log.id, {turn: kept for turn, kept in turns.items() if turn <= last})
    title = host.conversation.title(version.export.conversation.events)
    if version.export.title != title and edits is not Edits.IGNORE:
        found.append(Twin(title, version.export.title, None))
    hidden.learn_from(found, edits)
    hidden.subagents |= _hidden_subagents(version, shown)


def _is_echo_in_a_log(twin: Twin, saved: Log) -> bool:
    """Tell whether a withheld log only repeated an output that the save shows, which must then stay."""
    is_log = any(map(privacy.own_files.is_log, host.notes.files_named_in(twin.saved)))
    return is_log and bool(saved.events.seqs_with(json.dumps(twin.shown, ensure_ascii=False)))


def _hidden_turns(version: SavedVersion, saved: Log, shown: Log) -> hidden_turns.Turns:
    """Return the turns that a version marks, or lacks for a cut by hand, as far as the log shows them."""
    turns = hidden_turns.marked(saved)
    length = version.length_when_saved(saved)
    if length > len(saved.events) and text_pairs.are_one_log(saved, shown):
        turns = hidden_turns.cut_off(shown, len(saved.events), length) | turns
    elif length > len(saved.events):
        end = max((event["time"] for event in saved.events), default=0)
        turns = hidden_turns.turns_with(shown, lambda one: end < one.time < version.stored.saved_at) | turns
    if not turns:
        return turns
    still_shown = {
        one.turn
        for one in hidden_turns.utterances(shown)
        if one.position >= turns.get(one.turn, inf) and not one.is_hidden
    }
    return {turn: kept for turn, kept in turns.items() if turn in still_shown}


def _hidden_subagents(version: SavedVersion, shown: list[Log]) -> set[str]:
    """Return the subagents that a version's record names, or that are gone with no record of it."""
    present = {log.id for _, log in text_pairs.pair_logs(version.export.logs, shown)}
    absent = [log for log in shown if log.id not in present]
    recorded = version.record.subagents if version.record else {}
    is_copy = shown[0].id != version.export.id
    found = {
        log.id
        for log in absent
        if log.id in recorded or (is_copy and log.header["createdAt"] in recorded.values())
    }
    has_left_some_out = version.record is None and dig(version.export.head, "dshGit", "leftOut", "subagents")
    if has_left_some_out or (version.is_file and "dshGit" in version.export.head):
        found |= {log.id for log in absent if log.header["createdAt"] < version.stored.saved_at}
    return found
