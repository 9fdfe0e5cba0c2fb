"""The sessions that one began as a copy of, whether it was rewound, forked or loaded."""

from dataclasses import dataclass

from dsh_git import host
from dsh_git.eventlog import Log
from dsh_git.host import StoredLog
from dsh_git.save.last_save import LastSave, find_last_save
from dsh_git.sessions import Session

_MOST = 100  # An export may name any number of them.


@dataclass(frozen=True)
class Original:
    """`turns` counts those that the copy has from it."""

    session: Session
    turns: int
    last: LastSave


def copied_from(session: Session) -> list[Session]:
    """Return what it was rewound or forked from on this machine, what that was copied from, and so on."""
    ids = [session.id]
    for known in ids:
        if log := session.catalog.session(known).conversation:
            ids += [earlier for earlier in log.copied_from() if earlier not in ids]
    return [*map(session.catalog.session, ids[1:])]


def loaded_from(session: Session) -> host.Origin | None:
    """Return the note of where it was loaded from. The host gives a fork none, so its original's counts."""
    return next((one.origin for one in (session, *copied_from(session)) if one.origin), None)


def find_originals(session: Session, last: LastSave, conversation: Log | None) -> list[Original]:
    """Return them from the nearest back, each with its last save."""
    found: dict[str, Original] = {}
    waiting = list(_parents(session, last, conversation).items())
    for session_id, turns in waiting:
        if session_id in found or session_id == session.id or len(found) == _MOST:
            continue
        original = session.catalog.session(session_id)
        original_last = find_last_save(original)
        found[session_id] = Original(original, turns, original_last)
        for earlier, count in _parents(original, original_last, None).items():
            waiting.append((earlier, min(turns, count)))
    return list(found.values())


def _parents(session: Session, last: LastSave, conversation: Log | None) -> dict[str, int]:
    """Return those that its folder in the host's store or its last save names, each with its turns."""
    parents: dict[str, int] = {}
    conversation = conversation or (last.export.conversation if last.export else None)
    if stored := session.conversation:
        for parent in stored.copied_from():
            parents[parent] = _turns_when_copied(stored, conversation)
    origin = session.origin
    continued = origin.session if origin else last.export.detail("continues") if last.export else ""
    if continued:
        parents[continued] = _turns_when_loaded(origin, conversation)
    return parents | last.record.originals


def _turns_when_copied(stored: StoredLog, conversation: Log | None) -> int:
    origin = stored.origin()
    if origin and origin.turns is not None:
        return origin.turns
    copied_at = origin.time if origin else stored.header["createdAt"]
    starts = (conversation or host.logs.read(stored.path)).events.select("turn/start")
    return sum(start["time"] < copied_at for start in starts)


def _turns_when_loaded(origin: host.Origin | None, conversation: Log | None) -> int:
    if conversation and (loads := host.importing.loads(conversation)):
        return conversation.events.types[: loads[-1]["seq"]].count("turn/start")
    return (origin and origin.turns) or 0
