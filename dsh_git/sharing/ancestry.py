"""Keeping what was retracted from one session out of the sessions that continue it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from dsh_git import host, refs
from dsh_git.eventlog import Log
from dsh_git.exports import Export
from dsh_git.redaction import placeholders
from dsh_git.sessions import Catalog, StoredExport
from dsh_git.sharing.earlier_saves import hidden_values, said

_PLACEHOLDER = re.compile(placeholders.PATTERN)


@dataclass
class Withdrawn:
    """`values` are what the retracted `sessions` now have placeholders for."""

    sessions: list[str] = field(default_factory=list)
    values: set[str] = field(default_factory=set, repr=False)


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
        if (remaining := _remaining(catalog, ancestor)) is None:
            continue
        kept = [message for log in remaining for message in said(log)]
        inherited = {
            log.id: _inherited(log, load["seq"] if log is logs[0] else None, load["time"]) for log in logs
        }
        own = [message for log in logs for message in said(log, inherited[log.id])]
        withdrawn.values |= (values := hidden_values(kept, own))
        standing = {_blanked(message.text, values) for message in kept}
        changed = [_hollow_out(log, inherited[log.id], standing, values) for log in logs]
        withdrawn.sessions += [ancestor] if values or any(changed) else []
    return withdrawn


def retracted_in(export: Export, catalog: Catalog) -> list[str]:
    """The sessions, its own or its ancestors, whose retracted text an export holds. It changes the export."""
    if (remaining := _remaining(catalog, export.id)) is not None:
        kept, own = ([message for log in logs for message in said(log)] for logs in (remaining, export.logs))
        if not remaining or hidden_values(kept, own):
            return [export.id]
    return withdraw(export.logs, export.detail("continues"), catalog).sessions


def _inherited(log: Log, seq: int | None, time: int) -> int:
    """How many of its events came with the load."""
    return (
        next((event["seq"] for event in log.events if event["time"] >= time), len(log.events))
        if seq is None
        else seq
    )


def _blanked(text: str, values: set[str]) -> str:
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, "\0")
    return _PLACEHOLDER.sub("\0", text)


def _hollow_out(log: Log, inherited: int, standing: set[str], values: set[str]) -> bool:
    turns = {
        message.turn for message in said(log, inherited) if _blanked(message.text, values) not in standing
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
