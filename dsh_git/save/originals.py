"""The sessions that one began as a copy of, whether it was rewound, forked or loaded."""

from dataclasses import dataclass
from math import inf
from pathlib import Path

from dsh_git import host, journal
from dsh_git.eventlog import Log
from dsh_git.host import StoredLog
from dsh_git.save.last_save import LastSave, find_last_save
from dsh_git.sessions import Session

_MOST = 100  # An export may name any number of them.


@dataclass(frozen=True)
class Original:
    """A session that another was copied from. `turns` counts those that the copy has from it."""

    session: Session
    turns: int
    last: LastSave


def loaded_from(session: Session) -> host.Origin | None:
    """Return the note of where it was loaded from. The host gives a fork none, so its original's counts."""
    return next((one.origin for one in (session, *session.copied_from) if one.origin), None)


def find_originals(session: Session, last: LastSave, conversation: Log | None) -> list[Original]:
    """Return what a session was copied from, from the nearest back, each with its last save."""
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


def turns_from_each(session: Session) -> dict[str, float]:
    """Return the sessions on this machine that it was copied from, with the turns that it has from each."""
    found: dict[str, float] = {}
    waiting = [(session, inf)]
    for copy, limit in waiting:
        for parent, turns in _parents_here(copy, None).items():
            # Two paths may lead to one original. Only what came along both is still here.
            if parent != session.id and min(limit, turns) < found.get(parent, inf):
                found[parent] = min(limit, turns)
                waiting.append((session.catalog.session(parent), found[parent]))
    return found


def files_made_by(session: Session) -> dict[Path, set[str]]:
    """Return, by worktree, the paths at which it or a session that it was copied from made a file."""
    made: dict[Path, set[str]] = {}
    for session_id in (session.id, *turns_from_each(session)):
        found = journal.private.read(session.project, session_id)
        if not found:
            continue
        for history in (found, *found.elsewhere):
            if history.has_worktree:
                changes = [entry.change for entry in history.entries if entry.certain and entry.change]
                paths = made.setdefault(history.project.repo.root, set())
                paths |= {change.path for change in changes if change.before == journal.states.ABSENT}
    return made


def _parents(session: Session, last: LastSave, conversation: Log | None) -> dict[str, int]:
    """Return the originals that its folder in the host's store or its last save names, with their turns."""
    conversation = conversation or (last.export.conversation if last.export else None)
    parents = _parents_here(session, conversation)
    if not session.origin and last.export:
        if continued := last.export.detail("continues"):
            parents[continued] = _turns_when_loaded(None, conversation)
    return parents | last.record.originals


def _parents_here(session: Session, conversation: Log | None) -> dict[str, int]:
    """Return the originals that its folder in the host's store names, with their turns."""
    if not (stored := session.conversation):
        return {}
    parents = {parent: _turns_when_copied(stored, conversation) for parent in stored.copied_from()}
    if origin := session.origin:
        parents |= origin.turns_from_earlier
    if origin and origin.session:
        parents[origin.session] = _turns_when_loaded(origin, conversation)
    return parents


def _turns_when_copied(stored: StoredLog, conversation: Log | None) -> int:
    origin = stored.origin()
    if origin and origin.turns is not None:
        return origin.turns
    copied_at = origin.time if origin else stored.header["createdAt"]
    starts = (conversation or host.logs.read(stored.path)).events.select("turn/start")
    return sum(start["time"] < copied_at for start in starts)


def _turns_when_loaded(origin: host.Origin | None, conversation: Log | None) -> int:
    if conversation and host.imported_logs.loads(conversation):
        return host.imported_logs.turns_loaded(conversation)
    return (origin and origin.turns) or 0
