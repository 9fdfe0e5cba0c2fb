"""Keeping what was retracted from one session out of the sessions that continue it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dsh_git import host, refs
from dsh_git.eventlog import Log
from dsh_git.exports import Export
from dsh_git.host.conversation import Message
from dsh_git.redaction import placeholders
from dsh_git.sessions import Catalog, Session, StoredExport
from dsh_git.sharing import copies, earlier_saves

_PLACEHOLDER = re.compile(placeholders.PATTERN)


@dataclass
class Withdrawn:
    """`values` are what the retracted `sessions` now have placeholders for."""

    sessions: list[str] = field(default_factory=list)
    values: set[str] = field(default_factory=set, repr=False)

    def take_out(self, session: str, remaining: list[Log], inherited: list[tuple[Log, int]]) -> None:
        """Each of the heir's logs comes with the number of events that it has from the session."""
        kept = [message for log in remaining for message in _said(log)]
        own = [message for log, count in inherited for message in _said(log, count)]
        self.values |= (values := _hidden_values(kept, own))
        standing = {_blanked(message.text, values) for message in kept}
        changed = [_hollow_out(log, count, standing, values) for log, count in inherited]
        self.sessions += [session] if values or any(changed) else []


def continued_by(stored: StoredExport) -> str:
    """The id of the session that an export continues, if it can be read."""
    return summary.continues if (summary := stored.inner_summary()) else ""


def ancestors(catalog: Catalog, parent: str) -> list[str]:
    """From the nearest back, as far as this clone has their exports."""
    found: list[str] = []
    while parent and parent not in found:
        found.append(parent)
        stored = catalog.newest_exports.get(parent)
        parent = continued_by(stored) if stored else ""
    return found


def _remaining(catalog: Catalog, session_id: str) -> list[Log] | None:
    """What is left of a session, if it was retracted."""
    repo = catalog.project.repo
    if not (tip := refs.read(repo, refs.key_for(session_id)).newest(repo)) or not tip.retraction:
        return None
    return StoredExport.in_blob(repo, tip.export).read().logs if tip.export else []


def withdraw(logs: Sequence[Log], parent: str, catalog: Catalog) -> Withdrawn:
    """Hollow out each inherited turn that a retracted ancestor no longer has, word for word."""
    withdrawn, loads = Withdrawn(), host.importing.loads(logs[0]) if parent else []
    for ancestor, load in zip(ancestors(catalog, parent), reversed(loads), strict=False):
        if (remaining := _remaining(catalog, ancestor)) is not None:
            counts = [load["seq"], *(copies.inherited_events(log, load["time"]) for log in logs[1:])]
            withdrawn.take_out(ancestor, remaining, [*zip(logs, counts, strict=True)])
    return withdrawn


def withdraw_from_copy(logs: Sequence[Log], session: Session, withdrawn: Withdrawn) -> None:
    """The same for a retracted session that this one was rewound or forked from."""
    for original in copies.originals(session):
        if (remaining := _remaining(session.catalog, original.id)) is not None:
            copied = copies.copied_at(session, original)
            withdrawn.take_out(
                original.id, remaining, [(log, copies.inherited_events(log, copied)) for log in logs]
            )


def retracted_in(export: Export, catalog: Catalog) -> list[str]:
    """The sessions, its own or its ancestors, whose retracted text an export holds. It changes the export."""
    if (remaining := _remaining(catalog, export.id)) is not None:
        kept, own = ([message for log in logs for message in _said(log)] for logs in (remaining, export.logs))
        if not remaining or _hidden_values(kept, own):
            return [export.id]
    return withdraw(export.logs, export.detail("continues"), catalog).sessions


def _said(log: Log, until: int | None = None) -> Iterator[Message]:
    messages = host.conversation.messages(log, until=until)
    return (
        message
        for message in messages
        if message.role != "context" and message.text not in ("", host.hollowing.NOTE)
    )


def _hidden_values(redacted: list[Message], plain: list[Message]) -> set[str]:
    """What stands in the plain messages where the redacted ones have a placeholder."""
    unchanged, places = {message.text for message in redacted}, dict[tuple[int, str], list[str]]()
    for message in (message for message in plain if message.text not in unchanged):
        places.setdefault((message.turn, message.role), []).append(message.text)
    values = set()
    for message in (
        message for message in redacted if _PLACEHOLDER.sub("", message.text) not in ("", message.text)
    ):
        candidates = places.get((message.turn, message.role), [])
        for index, text in enumerate(candidates):
            if found := earlier_saves.hidden_in(message.text, text):
                values.update(found)
                del candidates[index]
                break
    return values


def _blanked(text: str, values: set[str]) -> str:
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, "\0")
    return _PLACEHOLDER.sub("\0", text)


def _hollow_out(log: Log, inherited: int, standing: set[str], values: set[str]) -> bool:
    turns = {
        message.turn for message in _said(log, inherited) if _blanked(message.text, values) not in standing
    }
    hollowed, turn = {}, 0
    for event in log.events if turns else ():
        turn = event["data"].get("turn", turn + 1) if event["type"] == "turn/start" else turn
        # A prompt is queued before its turn starts, and a title may quote it.
        is_loose = event["type"].startswith(("agent/inbox/", "session/title"))
        if event["seq"] < inherited and (turn in turns or is_loose):
            hollowed[event["seq"]] = host.hollowing.hollow(event)
    log.events.replace(hollowed)
    return bool(hollowed)
