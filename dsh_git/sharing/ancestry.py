"""Keeping what was retracted from one session out of the sessions that continue it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from dsh_git import host, refs
from dsh_git.errors import DshGitError
from dsh_git.eventlog import Log
from dsh_git.redaction import placeholders
from dsh_git.sessions import Catalog, StoredExport

_PLACEHOLDER = re.compile(placeholders.PATTERN)
_LONGEST_VALUE = 4096


@dataclass
class Withdrawn:
    """`values` are what the retracted `sessions` now have placeholders for."""

    sessions: list[str] = field(default_factory=list)
    values: set[str] = field(default_factory=set, repr=False)


def continued_by(stored: StoredExport) -> str:
    """The id of the session that an export continues, if it can be read."""
    if stored.is_sealed:
        with suppress(DshGitError):
            return stored.read().detail("continues")
    return stored.summary.continues if stored.summary else ""


def ancestors(catalog: Catalog, parent: str) -> list[str]:
    """From the nearest back, as far as this clone has their exports."""
    found: list[str] = []
    while parent and parent not in found:
        found.append(parent)
        stored = catalog.newest_exports.get(parent)
        parent = continued_by(stored) if stored else ""
    return found


def withdraw(logs: Sequence[Log], parent: str, catalog: Catalog) -> Withdrawn:
    """Hollow out each inherited turn that a retracted ancestor no longer has, word for word."""
    repo, withdrawn = catalog.project.repo, Withdrawn()
    loads = host.importing.loads(logs[0]) if parent else []
    for ancestor, load in zip(ancestors(catalog, parent), reversed(loads), strict=False):
        tip = refs.read(repo, refs.key_for(ancestor)).newest(repo)
        if not tip or not tip.retraction:
            continue
        remaining = StoredExport.in_blob(repo, tip.export).read().logs if tip.export else []
        texts = {message.text for log in remaining for message in _said(log)}
        inherited = {
            log.id: _inherited(log, load["seq"] if log is logs[0] else None, load["time"]) for log in logs
        }
        own = {message.text for log in logs for message in _said(log, inherited[log.id])}
        withdrawn.values |= (values := {*_hidden_values(texts - own, own - texts)})
        standing = {_blanked(text, values) for text in texts}
        changed = [_hollow_out(log, inherited[log.id], standing, values) for log in logs]
        withdrawn.sessions += [ancestor] if values or any(changed) else []
    return withdrawn


def _inherited(log: Log, seq: int | None, time: int) -> int:
    """How many of its events came with the load."""
    return (
        next((event["seq"] for event in log.events if event["time"] >= time), len(log.events))
        if seq is None
        else seq
    )


def _said(log: Log, until: int | None = None) -> Iterator[host.conversation.Message]:
    messages = host.conversation.messages(log, until=until)
    return (
        message
        for message in messages
        if message.role != "context" and message.text not in ("", host.hollowing.NOTE)
    )


def _hidden_values(redacted: Iterable[str], plain: set[str]) -> Iterator[str]:
    """What stands in the plain texts where the redacted ones have a placeholder."""
    for text in redacted:
        pieces = _PLACEHOLDER.split(text)[::3]
        for candidate in plain if len(pieces) > 1 and "".join(pieces) else ():
            if values := _between(pieces, candidate):
                yield from (value for value in values if not _PLACEHOLDER.search(value))
                break


def _between(pieces: list[str], text: str) -> list[str]:
    """What separates these pieces in `text`, if it consists of them with something on one line between."""
    if not text.startswith(pieces[0]) or not text.endswith(pieces[-1]):
        return []
    values, position, last = [], len(pieces[0]), len(text) - len(pieces[-1])
    for piece in pieces[1:-1]:
        if (found := text.find(piece, position + 1, last)) < 0:
            return []
        values.append(text[position:found])
        position = found + len(piece)
    values.append(text[position:last])
    return values if all(0 < len(value) <= _LONGEST_VALUE and "\n" not in value for value in values) else []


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
