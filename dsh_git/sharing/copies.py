"""A rewound or forked session begins as a copy of another, and is bound by what that one's save left out."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile

from dsh_git import host, jsontext
from dsh_git.errors import DshGitError
from dsh_git.eventlog import EventLog, Log
from dsh_git.exports import Export
from dsh_git.jsontext import dig
from dsh_git.messages import Reason
from dsh_git.sessions import Session
from dsh_git.sharing import earlier_saves, edits
from dsh_git.store.records import LastSave

_TITLE = "session/title"
_ADDED_BY_A_REWIND = (_TITLE, "agent/inbox/spliced", *host.importing.PERMISSIONS)


def originals(session: Session) -> list[Session]:
    """What it was copied from, what that was copied from, and so on."""
    ids = [session.id]
    for known in ids:
        log = session.catalog.session(known).conversation
        ids += [earlier for earlier in (log.copied_from() if log else ()) if earlier not in ids]
    return [*map(session.catalog.session, ids[1:])]


def saved_original(session: Session) -> Session | None:
    """The nearest one, for a copy that has no save of its own yet."""
    line = [session, *earlier] if (earlier := originals(session)) else []
    saved = next((one for one in line if one.export or one.project.store.last_save(one.id).exists()), None)
    return None if saved is session else saved


def read_logs(session: Session, notices: list[Reason]) -> list[Log]:
    """The conversation's must be readable. A session goes on without a subagent's."""
    logs = [host.logs.read(session.logs[0].path)]
    for subagent in session.subagents:
        try:
            if any(log.id == subagent.parent for log in logs):
                logs.append(host.logs.read(subagent.path))
        except DshGitError as error:
            notices.append(Reason("subagent-left-out", why=error.reason))
    return logs


def logs_of_originals(session: Session) -> list[Log]:
    """A turn that the copy lacks may be the one that shows a value to be secret."""
    logs: list[Log] = []
    for original in originals(session):
        with suppress(DshGitError):
            logs += read_logs(original, []) if original.logs else []
    return logs


def before_migration(session: Session, export: Export) -> Iterator[earlier_saves.Pair]:
    """For an export in an earlier format than its log. The host leaves the log of that format in place."""
    for stored in (log for log in session.logs if log.header.get("version") != export.conversation.format):
        for path in host.LogStore.logs_oldest_first(stored.path.parent)[:-1]:
            with suppress(DshGitError):
                yield from earlier_saves.pairs(export, [host.logs.read(path)])


def saves_of_originals(session: Session, own: Log, logs: list[Log]) -> Iterator[earlier_saves.Pair]:
    """Each with the log among `logs` that it was made from. If that is gone, the copy's stands in."""
    for original in originals(session):
        if export := edits.last_written(original, original.ref, edits.last_save(original)):
            stand_in = [] if original.logs else [Log(own.header | {"id": export.id}, own.events)]
            yield from earlier_saves.pairs(export, [*logs, *stand_in])
            yield from before_migration(original, export)


def copied_at(session: Session, original: Session) -> int:
    """When the first of the copies that lead from the original to this session was made."""
    line = takewhile(lambda one: one.id != original.id, [session, *originals(session)])
    return min(
        one.origin.time if one.origin and one.origin.rewound_from else int(one.logs[0].header["createdAt"])
        for one in line
        if one.logs
    )


def inherited_events(log: Log, copied: int) -> int:
    return sum(1 for _ in takewhile(lambda event: event["time"] < copied, log.events))


def _first_message(log: Log) -> str:
    return str(dig(next(log.events.select("user/message"), None), "data", "id") or log.id)


def inherited_edits(session: Session, original: Session) -> tuple[Export | None, LastSave]:
    """For a copy's first save: an export and a record as they would be had its author edited the copy."""
    last, copied = edits.last_save(original), copied_at(session, original)
    record = LastSave(private_files=last.private_files)
    if not (edited := edits.last_export(original, original.ref, last, afresh=False).edited):
        return None, record
    own, *children = read_logs(session, [])
    saved = {_first_message(log): log for log in edited.subagents}  # A copy's subagents have new ids.
    twins = [
        (own, edited.conversation),
        *((log, saved[key]) for log in children if (key := _first_message(log)) in saved),
    ]
    new_ids, logs = {twin.id: log.id for log, twin in twins}, []
    for log, twin in twins:
        count = inherited_events(log, copied)
        while session.origin and count and log.events.types[count - 1] in _ADDED_BY_A_REWIND:
            count -= 1
        logs.append(Log(log.header | {"version": twin.format}, _start_of(twin, count, new_ids)))
        record.lengths[log.id] = min(count, edits.saved_length(twin, edited, last))
    _add_moved_title(own, logs[0].events, edited.title)
    return Export(edited.head | {"savedAt": min(edited.head.get("savedAt") or 0, copied)}, logs), record


def _start_of(log: Log, count: int, new_ids: dict[str, str]) -> EventLog:
    events = EventLog()
    for kind, line in zip(log.events.types, islice(log.events.lines(), count), strict=False):
        for old, new in new_ids.items():
            line = line.replace(jsontext.dump(old), jsontext.dump(new))
        events.append_line(kind, line)
    return events


def _add_moved_title(own: Log, events: EventLog, title: str) -> None:
    """A rewind to before the session got its title adds that title, as it was before any edit."""
    for event in own.events.select(_TITLE):
        if event["seq"] == len(events):
            events.append(event | {"data": {**event["data"], "title": title}})
