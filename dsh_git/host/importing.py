"""Turning someone else's session into one of ours: its history, and none of its authority."""

import re
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

from dsh_git.errors import InvalidDataError
from dsh_git.host import formats
from dsh_git.jsontext import Json, Object, dig
from dsh_git.session import Session

# Without these events the host falls back on the loader's own settings.
_AUTHORITY = (
    "permission/preset",
    "sandbox/mode",
    "approval/policy",
    "agent-preset/selected",
    "model/selection",
    "subagent/model-selection-policy",
    "schedule/change",
    "team/message/queued",
    "team/message/delivered",
)
_ID_FIELDS = {
    "session-log-deepseek/delivery-accepted": "sessionId",
    "subagent/catalog": "childId",
    "tool-workflow/agent-start": "childId",
    "job/registered": "owner",
    "job/settled": "owner",
}
_NOTE = (
    "This session was imported with dsh-git from another checkout. It now runs in {cwd}; paths in the "
    "history may point elsewhere, and the files here may differ from what the history shows. Text like "
    "[REDACTED:<kind>:<n>] is a placeholder for a removed secret, not a real value: never use it as a "
    "credential or write it to a file. Earlier permissions, queued prompts, goals and schedules no "
    "longer apply.{subagents}"
)


def adopt(family: Sequence[Session], root: Path, directory: str) -> None:
    """Rewrite a family in place for this checkout. `directory` is where it ran, relative to the root."""
    locate = _locator(family[0].header.get("cwd", ""), directory, root)
    ids = {session.id: str(uuid.uuid4()) for session in family}
    ids[family[0].id] = f"session-{uuid.uuid4()}"
    renamed = "".join(f" Subagent {child.id} is now {ids[child.id]}." for child in family[1:])
    for session in family:
        is_root = session is family[0]
        session.header = _header(session.header, ids, locate, is_root=is_root)
        _rewrite(session, ids, locate)
        _empty_inbox(session)
        _clear_goal(session)
    _queue_note(family[0], _NOTE.format(cwd=family[0].header["cwd"], subagents=renamed))


def foreign_provider(session: Session) -> str:
    """The host resumes with the last request's model. That event is history, and cannot be changed."""
    providers = [dig(event, "data", "provider") for event in session.events.select("request/context")]
    return str(providers[-1])[:60] if providers and providers[-1] != "deepseek-official" else ""


def _locator(old_cwd: str, directory: str, root: Path) -> Callable[[Json], str]:
    """A function from the author's directories to this checkout's. It never leads outside."""
    flavour = PureWindowsPath if re.match(r"[A-Za-z]:|\\\\", old_cwd) else PurePosixPath
    parts = flavour(old_cwd).parts
    old_root = flavour(*parts[: len(parts) - len(PurePosixPath(directory).parts)])

    def locate(old: Json) -> str:
        try:
            path = root.joinpath(*flavour(old).relative_to(old_root).parts).resolve()
            return str(path if path.is_relative_to(root) and path.is_dir() else root)
        except (TypeError, ValueError, OSError, RuntimeError):
            return str(root)

    return locate


def _header(old: Object, ids: dict[str, str], locate: Callable[[Json], str], *, is_root: bool) -> Object:
    """Built afresh: an extra key hides the session, and a preset that the loader lacks stops it."""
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


def _rewrite(session: Session, ids: dict[str, str], locate: Callable[[Json], str]) -> None:
    rewritten = {}
    for event in session.events.select(*_AUTHORITY, *_ID_FIELDS, "working-directory/change"):
        if event["type"] in _AUTHORITY:
            event = formats.inert(event)
        elif event["type"] == "working-directory/change":
            event["data"] = {"cwd": locate(dig(event, "data", "cwd"))}
        elif isinstance(old := dig(event, "data", field := _ID_FIELDS[event["type"]]), str):
            # An id from outside the family must not reach one of the loader's own sessions.
            event["data"][field] = ids.setdefault(old, str(uuid.uuid4()))
        rewritten[event["seq"]] = event
    session.events.replace(rewritten)


def _append(session: Session, event_type: str, data: Object) -> None:
    now = int(time.time() * 1000)
    session.events.append({"type": event_type, "seq": len(session.events), "time": now, "data": data})


def _empty_inbox(session: Session) -> None:
    waiting = {"next-turn": 0, "next-step": 0}
    for event in session.events.select("agent/inbox/spliced"):
        if event["seq"] < session.header.get("seedLength", 0):
            continue  # Format 0 does not replay the inbox that a fork inherited.
        target, start, inserted = (dig(event, "data", key) for key in ("target", "start", "inserted"))
        removed = dig(event, "data", "removedCount") or 0
        well_formed = isinstance(inserted, list) and formats.is_count(start) and formats.is_count(removed)
        if not well_formed or target not in tuple(waiting) or start + removed > waiting[target]:
            raise InvalidDataError(f"event {event['seq']} is not a valid change to the prompt queue")
        waiting[target] += len(inserted) - removed
    for target, count in waiting.items():
        if count:
            splice = {"target": target, "start": 0, "removedCount": count, "inserted": []}
            _append(session, "agent/inbox/spliced", {**splice, "outcome": "canceled"})


def _clear_goal(session: Session) -> None:
    """Goal events cannot be made inert, since the host checks later messages against them."""
    changes = list(session.events.select("goal/change"))
    if not changes or (goal := dig(changes[-1], "data", "goal")) is None:
        return
    revision, updated = dig(goal, "revision"), dig(changes[-1], "data", "updatedAt")
    if not formats.is_count(revision) or not formats.is_count(updated):
        raise InvalidDataError(f"event {changes[-1]['seq']} is not a valid goal")
    cleared = {"id": goal.get("id"), "revision": revision + 1}
    change = {"kind": "goal/change", "version": 1, "operation": "clear"}
    _append(session, "goal/change", {**change, "cleared": cleared, "clearedAt": updated})


def _queue_note(session: Session, text: str) -> None:
    message = {
        "content": [{"type": "text", "text": text}],
        "source": {"kind": "plugin:dsh-git"},
        "role": "user",
        "id": str(uuid.uuid4()),
    }
    _append(session, "agent/inbox/spliced", {"target": "next-step", "start": 0, "inserted": [message]})
