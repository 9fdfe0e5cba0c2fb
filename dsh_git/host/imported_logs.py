"""Turning someone else's session into one of ours: its history, and none of its authority."""

import re
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

from dsh_git.errors import InvalidDataError
from dsh_git.eventlog import Log
from dsh_git.host import formats, inbox, streams
from dsh_git.jsontext import Json, Object, dig, objects

_PLANS = ("schedule/change", "team/message/queued", "team/message/delivered")
PERMISSIONS = ("permission/preset", "sandbox/mode", "approval/policy")
# Without these events the host falls back on the loader's own settings, and on the loader's own model.
_AUTHORITY = (
    *_PLANS,
    *PERMISSIONS,
    "agent-preset/selected",
    "model/selection",
    "subagent/model-selection-policy",
    "request/header",
    "request/context",
)
_DELIVERY = "session-log-deepseek/delivery-accepted"
_ID_FIELDS = {
    "subagent/catalog": "childId",
    "tool-workflow/agent-start": "childId",
    "job/registered": "owner",
    "job/settled": "owner",
}
_NOTE_START = "This session was imported with dsh-git"
_NOTE = _NOTE_START + (
    " from another checkout. It now runs in {cwd}; paths in the "
    "history may point elsewhere, and the files here may differ from what the history shows. Text like "
    "[REDACTED:<kind>:<n>] is a placeholder for a removed secret, not a real value: never use it as a "
    "credential or write it to a file. Where a note says that something was left out, that is missing from "
    "the history: the author's own instructions, or a file that Git does not publish. Never write"
    " such a note "
    "to a file; read this checkout's file, or ask. Earlier permissions, queued prompts, goals and schedules "
    "no longer apply."
)
_RAW_NOTE = " It came from one of DSH's own log files."
_REWIND_NOTE = (
    "The user rewound this session to {place}, to go on differently from there. The later "
    "turns' changes {files}. Read files again before you rely on them. Background jobs, goals and "
    "schedules no longer apply."
)


def adopt(logs: Sequence[Log], root: Path, directory: str, *, is_raw: bool = False) -> None:
    """Rewrite a session's logs for this checkout. `directory` is where it ran, relative to the root.

    Logs that no save has cleaned are marked as raw.
    """
    locate = _locator(logs[0].header.get("cwd", ""), directory, root)
    about_subagents = _make_new_session(logs, f"session-{uuid.uuid4()}", locate, dropped=_AUTHORITY)
    for log in logs:
        _retire_subagents(log)
        streams.drop_contradicted(log.events)
    note = _NOTE.format(cwd=logs[0].header["cwd"])
    if is_raw:
        note += _RAW_NOTE
    if about_subagents:
        note += f"{about_subagents} They take no more messages: start a new subagent instead."
    _queue_note(logs[0], note)


def branch(logs: Sequence[Log], session_id: str, turn: int, *, keeps_changes: bool) -> None:
    """Make one's own logs a new session. It keeps its place, permissions and model."""
    presets = [{key: log.header[key] for key in log.header.keys() & {"agentPreset"}} for log in logs]
    about_subagents = _make_new_session(logs, session_id, locate=str, dropped=_PLANS)
    for log, preset in zip(logs, presets, strict=True):
        log.header |= preset
    place = f"the end of turn {turn}" if turn else "its start"
    files = "may still be in the files" if keeps_changes else "were rolled back"
    note = _REWIND_NOTE.format(place=place, files=files)
    if loads(logs[0]):
        note += " " + _NOTE.format(cwd=logs[0].header["cwd"])
    _queue_note(logs[0], note + about_subagents)


def carry_permissions(originals: Sequence[Log], logs: Sequence[Log]) -> None:
    """Give cut or rebuilt logs the permissions that their originals have now."""
    copies = {log.id: log for log in logs}
    for original in originals:
        if original.id not in copies:
            continue
        latest = {event["type"]: event["data"] for event in original.events.select(*PERMISSIONS)}
        for kind, data in latest.items():
            _append(copies[original.id], kind, data)


def _retire_subagents(log: Log) -> None:
    """Mark every subagent as one that cannot be continued.

    The host continues a subagent only on the model that its descriptor names, which was the author's.
    """
    retired = {}
    for event in log.events.select("subagent/descriptor", "subagent/catalog"):
        if dig(event, "data", "mode") == "continuable":
            kept = ("version", "provider", "label", "childId", "childCreatedAt")
            data = {key: value for key, value in event["data"].items() if key in kept}
            retired[event["seq"]] = event | {"data": data | {"mode": "one-shot"}}
    log.events.replace(retired)


def _make_new_session(
    logs: Sequence[Log], session_id: str, locate: Callable[[Json], str], dropped: Sequence[str]
) -> str:
    """Give the logs new ids, and take out all that would run by itself.

    Returns what the model must know of the ids.
    """
    conversation, *subagents = logs
    ids = {log.id: str(uuid.uuid4()) for log in logs}
    ids[conversation.id] = session_id
    about_subagents = "".join(f" Subagent {child.id} is now {ids[child.id]}." for child in subagents)
    for log in logs:
        log.header = _header(log.header, ids, locate, is_root=log is conversation)
        _rewrite(log, ids, locate, dropped)
        _empty_inbox(log)
        _clear_goal(log)
    return about_subagents


def is_tied_to_its_model(log: Log) -> bool:
    """Tell whether its messages refer to a request's header, which a load drops with the author's model."""
    return any("headerSeq" in event["data"] for event in log.events.select("developer/message"))


def loads(conversation: Log) -> list[Object]:
    """Return the event that each load of this session or of its ancestors added last, oldest first."""
    splices = conversation.events.select("agent/inbox/spliced")
    return [event for event in splices if any(map(_is_load_note, objects(dig(event, "data", "inserted"))))]


def _is_load_note(message: Object) -> bool:
    if dig(message, "source", "kind") == "user":
        return False
    return any(str(block.get("text")).startswith(_NOTE_START) for block in objects(message.get("content")))


def cleaned_until(conversation: Log) -> int:
    """Return when an export was last loaded into it. A save has been through all the events before."""
    of_exports = [load for load in loads(conversation) if _RAW_NOTE not in str(load["data"])]
    return max((load["time"] for load in of_exports), default=0)


def turns_loaded(conversation: Log) -> int:
    """Count the turns that came with its last load, and so ran somewhere else."""
    found = loads(conversation)
    if not found:
        return 0
    return conversation.events.types[: found[-1]["seq"]].count("turn/start")


def _locator(old_cwd: str, directory: str, root: Path) -> Callable[[Json], str]:
    """Return a function from the author's directories to this checkout's. It never leads outside."""
    flavour = PureWindowsPath if re.match(r"[A-Za-z]:|\\\\", old_cwd) else PurePosixPath
    parts = flavour(old_cwd).parts
    depth = len(PurePosixPath(directory).parts)
    old_root = flavour(*parts[: len(parts) - depth])

    def locate(old: Json) -> str:
        try:
            below_root = flavour(old).relative_to(old_root)
            path = root.joinpath(*below_root.parts)
            if not path.is_relative_to(root):
                return str(root)  # On Windows a part can name another machine, which resolving would contact.
            path = path.resolve()
            is_usable = path.is_relative_to(root) and path.is_dir()
        except (TypeError, ValueError, OSError, RuntimeError):
            return str(root)
        return str(path if is_usable else root)

    return locate


def _header(old: Object, ids: dict[str, str], locate: Callable[[Json], str], *, is_root: bool) -> Object:
    """Build a header afresh: an extra key hides the session, and a preset that the loader lacks stops it."""
    header = {
        "version": old["version"],
        "id": ids[old["id"]],
        "createdAt": old["createdAt"],
        "cwd": locate(old.get("cwd")),
        "delegationDepth": 0,
    }
    if not is_root:
        depth = max(1, old.get("delegationDepth", 1))
        header.update(parentSession=ids[old["parentSession"]], origin="subagent", delegationDepth=depth)
    if old["version"] > 0:
        header["isSeeded"] = old.get("isSeeded") is True
    elif "seedLength" in old:
        header["seedLength"] = old["seedLength"]
    return header


def _rewrite(log: Log, ids: dict[str, str], locate: Callable[[Json], str], dropped: Sequence[str]) -> None:
    """Make the `dropped` types of event inert, and put the new ids and directories into the others."""
    rewritten = {}
    for event in log.events.select(*dropped, *_ID_FIELDS, _DELIVERY, "working-directory/change"):
        kind = event["type"]
        data = event["data"]
        if kind in dropped:
            event = formats.inert(event)
        elif not isinstance(data, dict):
            continue
        elif kind == "working-directory/change":
            event["data"] = {"cwd": locate(data.get("cwd"))}
        elif kind == _DELIVERY:  # A fork's inherited ones name a parent that it no longer has.
            data["sessionId"] = log.id
        else:
            field = _ID_FIELDS[kind]
            old_id = data.get(field)
            if isinstance(old_id, str):
                # An id from outside the session must not reach one of the loader's own sessions.
                data[field] = ids.setdefault(old_id, str(uuid.uuid4()))
        rewritten[event["seq"]] = event
    log.events.replace(rewritten)


def _append(log: Log, event_type: str, data: Object) -> None:
    now = int(time.time() * 1000)
    log.events.append({"type": event_type, "seq": len(log.events), "time": now, "data": data})


def _empty_inbox(log: Log) -> None:
    inbox.blank_waiting_prompts(log)
    for target, queue in inbox.waiting_at_end(log).items():
        if queue:
            splice = {"target": target, "start": 0, "removedCount": len(queue), "inserted": []}
            _append(log, "agent/inbox/spliced", {**splice, "outcome": "canceled"})


def _clear_goal(log: Log) -> None:
    """Add an event that clears the goal, if one is set.

    Goal events cannot be made inert, since the host checks later messages against them.
    """
    changes = list(log.events.select("goal/change"))
    if not changes:
        return
    last = changes[-1]
    goal = dig(last, "data", "goal")
    if goal is None:
        return
    revision = dig(goal, "revision")
    updated = dig(last, "data", "updatedAt")
    if not formats.is_count(revision) or not formats.is_count(updated):
        raise InvalidDataError("invalid-goal-event", seq=last["seq"])
    cleared = {"id": goal.get("id"), "revision": revision + 1}
    change = {"kind": "goal/change", "version": 1, "operation": "clear"}
    _append(log, "goal/change", {**change, "cleared": cleared, "clearedAt": updated})


def _queue_note(log: Log, text: str) -> None:
    message = {
        "content": [{"type": "text", "text": text}],
        "source": formats.own_source(log.format),
        "role": "user",
        "id": str(uuid.uuid4()),
    }
    _append(log, "agent/inbox/spliced", {"target": "next-step", "start": 0, "inserted": [message]})
