"""A session's table of contents: each turn with its prompt, what it changed, and the subagents it started."""

from dataclasses import dataclass, field

from dsh_git import host, journal
from dsh_git.exports import Export
from dsh_git.journal import Entry, History
from dsh_git.jsontext import dig
from dsh_git.messages import Reason
from dsh_git.redaction import Rules
from dsh_git.review import log_edits, turns
from dsh_git.review.log_edits import Answered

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
    """`number` counts from 1. It was started in this `turn` of its `parent`, where 0 is the conversation."""

    number: int
    name: str
    parent: int
    turn: int


@dataclass
class Outline:
    """`changes` are by turn, and `files` has the turns that changed each."""

    prompts: dict[int, str]
    subagents: list[Subagent]
    changes: dict[int, list[TurnChange]]
    files: dict[str, list[int]]
    withdrawn: list[int]


def outline(export: Export, history: History | None, rules: Rules, inherited_turns: int) -> Outline:
    """`history` is a shared one. The turns that a continuation inherited are in its ancestor's journal."""
    calls, changes = dict[int, list[Answered]](), dict[int, list[TurnChange]]()
    for answered in log_edits.answered_calls(export):
        calls.setdefault(answered.turn, []).append(answered)
        if (history is None or answered.turn <= inherited_turns) and (edit := log_edits.edit_in(answered)):
            change = TurnChange(answered.turn, edit.path, edit.patch, answered.subagent, is_partial=True)
            changes.setdefault(change.turn, []).append(change)
    for entry, masked in journal.shared_patches(history, rules) if history else ():
        resource = entry.resource
        maker = _maker(entry, calls.get(entry.turn, [])) if export.subagents else 0
        about = (resource.type, resource.action, resource.remarks(), entry.withheld, entry.certain)
        changes.setdefault(entry.turn, []).append(
            TurnChange(entry.turn, masked.path, masked.patch, maker, *about)
        )
    changes, files = dict(sorted(changes.items())), dict[str, dict[int, None]]()
    for change in (change for group in changes.values() for change in group if change.patch):
        files.setdefault(change.name, {})[change.turn] = None
    prompts = dict(sorted((dict.fromkeys(changes, "") | turns.prompts_in(export.conversation)).items()))
    by_file = {name: [*files[name]] for name in sorted(files)}
    withdrawn = host.conversation.withdrawn_turns(export.conversation)
    return Outline(prompts, _subagents(export), changes, by_file, withdrawn)


def _maker(entry: Entry, calls: list[Answered]) -> int:
    """The subagent whose call alone fits an entry, or else 0. A shared journal does not say."""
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
        found.append(Subagent(positions[log.id], host.conversation.subagent_name(log), parent, turn))
    return found
