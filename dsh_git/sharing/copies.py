"""A rewound or forked session begins as a copy of another, and is bound by what that one's save left out."""

from contextlib import suppress
from itertools import islice, takewhile

from dsh_git import host
from dsh_git.errors import DshGitError
from dsh_git.eventlog import EventLog, Log
from dsh_git.exports import Export
from dsh_git.jsontext import dig
from dsh_git.sessions import Session


def originals(session: Session) -> list[Session]:
    """What it was copied from, what that was copied from, and so on."""
    line = [session]
    while (log := line[-1].conversation) and (earlier := log.copied_from()):
        if any(known.id == earlier for known in line):
            break
        line.append(session.catalog.session(earlier))
    return line[1:]


def saved_original(session: Session) -> Session | None:
    """The nearest one, for a copy that has no save of its own yet."""
    line = [session, *earlier] if (earlier := originals(session)) else []
    saved = next((one for one in line if one.export or one.project.store.last_save(one.id).exists()), None)
    return None if saved is session else saved


def readable_logs(session: Session) -> list[Log]:
    """The conversation's must be. A session goes on without a subagent's."""
    logs = [host.logs.read(session.logs[0].path)]
    for subagent in session.subagents:
        with suppress(DshGitError):
            if any(log.id == subagent.parent for log in logs):
                logs.append(host.logs.read(subagent.path))
    return logs


def logs_of_originals(session: Session) -> list[Log]:
    """A turn that the copy lacks may be the one that shows a value to be secret."""
    logs: list[Log] = []
    for original in originals(session):
        with suppress(DshGitError):
            logs += readable_logs(original) if original.logs else []
    return logs


def _copied_at(session: Session) -> int:
    origin = session.origin
    return origin.time if origin and origin.rewound_from else int(session.logs[0].header["createdAt"])


def _inherited_events(copy: Session) -> int:
    events, copied_at = host.logs.read(copy.logs[0].path).events, _copied_at(copy)
    count = sum(1 for _ in takewhile(lambda event: event["time"] < copied_at, events))
    while count and events.types[count - 1] in host.importing.PERMISSIONS:  # A rewind has added these.
        count -= 1
    return count


def _first_message(log: Log) -> str:
    return str(dig(next(log.events.select("user/message"), None), "data", "id") or "")


def as_its_own(session: Session, original: Session, export: Export, *, with_subagents: bool) -> Export:
    """The original's export as it would be had the copy been saved when it was made."""
    line = [session, *originals(session)]
    copies = line[: [one.id for one in line].index(original.id)]
    count, (own, *children) = min(map(_inherited_events, copies)), readable_logs(session)
    header = own.header | {"version": export.conversation.format}
    logs = [Log(header, EventLog(islice(export.conversation.events, count)))]
    saved = {_first_message(log): log for log in export.subagents if with_subagents}
    for child in children:  # They have new ids.
        if (message := _first_message(child)) and (twin := saved.get(message)):
            logs.append(Log(child.header | {"version": twin.format}, twin.events))
    head = {
        "stats": {"events": min(count, dig(export.head, "stats", "events") or 0)},
        "savedAt": min(export.head.get("savedAt") or 0, *map(_copied_at, copies)),
    }
    return Export(export.head | head, logs)
