"""A session's table of contents: each turn with its prompt, what it changed, and the subagents it started."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dsh_git import host, journal
from dsh_git.exports import Export
from dsh_git.journal import Entry, History
from dsh_git.jsontext import dig
from dsh_git.messages import Reason
from dsh_git.redaction import Rules
from dsh_git.review import log_edits, turns
from dsh_git.review.log_edits import AnsweredCall

_SLACK_MS = 2000  # A shared journal's times are whole seconds, taken as a call ends.


@dataclass(frozen=True)
class TurnChange:
    """A row of the shared journal, or else an edit that the log shows, which `is_partial`."""

    turn: int
    name: str
    patch: str
    subagent: int
    type: str = "file"
    action: str = "modified"
    remarks: list[Reason] = field(default_factory=list)
    withheld: Reason | None = None
    certain: bool = True
    is_partial: bool = False


@dataclass(frozen=True)
class Subagent:
    """A subagent, whose `number` counts from 1.

    It was started in this `turn` of its `parent`, where 0 is the conversation.
    """

    number: int
    name: str
    parent: int
    turn: int


@dataclass
class Outline:
    """A session's table of contents. `changes` are by turn, and `files` has the turns that changed each."""

    prompts: dict[int, str]
    subagents: list[Subagent]
    changes: dict[int, list[TurnChange]]
    files: dict[str, list[int]]
    withdrawn: list[int]


def outline(export: Export, history: History | None, rules: Rules, inherited_turns: int) -> Outline:
    """Return the outline of an export, with its shared `history`.

    The turns that a continuation inherited are in its ancestor's journal, so the log's edits stand in.
    """
    calls = list(log_edits.answered_calls(export))
    without_journal = [call for call in calls if history is None or call.turn <= inherited_turns]
    found = list(_changes_in_log(without_journal))
    if history:
        found += _changes_in_journal(history, rules, calls if export.subagents else [])
    changes: dict[int, list[TurnChange]] = {}
    for change in sorted(found, key=lambda change: change.turn):
        changes.setdefault(change.turn, []).append(change)
    prompts = dict.fromkeys(changes, "") | turns.prompts_in(export.conversation)
    return Outline(
        prompts=dict(sorted(prompts.items())),
        subagents=_subagents(export),
        changes=changes,
        files=_turns_by_file(found),
        withdrawn=host.conversation.withdrawn_turns(export.conversation),
    )


def _changes_in_log(calls: list[AnsweredCall]) -> Iterator[TurnChange]:
    for call in calls:
        if edit := log_edits.edit_in(call):
            yield TurnChange(
                turn=call.turn, name=edit.path, patch=edit.patch, subagent=call.subagent, is_partial=True
            )


def _changes_in_journal(history: History, rules: Rules, calls: list[AnsweredCall]) -> Iterator[TurnChange]:
    """Yield a shared journal's rows, redacted. `calls` tell which subagent made each."""
    calls_by_turn: dict[int, list[AnsweredCall]] = {}
    for call in calls:
        calls_by_turn.setdefault(call.turn, []).append(call)
    for entry, masked in journal.shared_patches(history, rules):
        yield TurnChange(
            turn=entry.turn,
            name=masked.path,
            patch=masked.patch,
            subagent=_subagent_behind(entry, calls_by_turn.get(entry.turn, [])),
            type=entry.resource.type,
            action=entry.resource.action,
            remarks=entry.resource.remarks(),
            withheld=entry.withheld,
            certain=entry.certain,
        )


def _turns_by_file(changes: list[TurnChange]) -> dict[str, list[int]]:
    found: dict[str, set[int]] = {}
    for change in changes:
        if change.patch:
            found.setdefault(change.name, set()).add(change.turn)
    return {name: sorted(found[name]) for name in sorted(found)}


def _subagent_behind(entry: Entry, calls: list[AnsweredCall]) -> int:
    """Return the subagent whose call alone fits an entry, or else 0. A shared journal does not say."""
    makers = {
        answered.subagent
        for answered in calls
        if answered.call.tool == entry.tool and answered.path in ("", entry.path)
        if answered.asked_at - _SLACK_MS <= entry.time * 1000 <= answered.result.time + _SLACK_MS
    }
    return makers.pop() if len(makers) == 1 else 0


def _subagents(export: Export) -> list[Subagent]:
    positions = {log.id: position for position, log in enumerate(export.logs)}
    parents = {positions[log.header["parentSession"]] for log in export.subagents}
    turn_at = {position: host.dialogue.turn_at(export.logs[position]) for position in parents}
    # A load gives a subagent's header a new time, and leaves its entry in its parent's log as it was.
    listed = {
        str(dig(event, "data", "childId")): event["time"]
        for position in parents
        for event in reversed([*export.logs[position].events.select("subagent/catalog")])
    }
    found = []
    for log in export.subagents:
        parent = positions[log.header["parentSession"]]
        turn = turn_at[parent](listed.get(log.id) or log.header["createdAt"])
        name = host.conversation.subagent_name(log)
        found.append(Subagent(number=positions[log.id], name=name, parent=parent, turn=turn))
    return found
