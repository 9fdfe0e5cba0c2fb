"""The messages that wait for a turn. The host logs each change to that queue."""

from typing import NamedTuple

from dsh_git.errors import InvalidDataError
from dsh_git.eventlog import Log
from dsh_git.host import formats
from dsh_git.jsontext import Json, Object, dig

_LEFT_OUT = "[dsh-git left out a prompt that was waiting for a later turn]"


class WaitingMessage(NamedTuple):
    """A message, and the event that queued it."""

    event: Object
    message: Json


def waiting_at_end(log: Log) -> dict[str, list[WaitingMessage]]:
    """Return what is left in each of the two queues."""
    queues: dict[str, list[WaitingMessage]] = {"next-turn": [], "next-step": []}
    for event in log.events.select("agent/inbox/spliced"):
        if event["seq"] < log.header.get("seedLength", 0):
            continue  # Format 0 does not replay the inbox that a fork inherited.
        target = dig(event, "data", "target")
        start = dig(event, "data", "start")
        inserted = dig(event, "data", "inserted")
        removed = dig(event, "data", "removedCount") or 0
        well_formed = isinstance(inserted, list) and formats.is_count(start) and formats.is_count(removed)
        names_a_queue = isinstance(target, str) and target in queues
        if not well_formed or not names_a_queue or start + removed > len(queues[target]):
            raise InvalidDataError("invalid-queue-event", seq=event["seq"])
        queues[target][start : start + removed] = [WaitingMessage(event, message) for message in inserted]
    return queues


def blank_waiting_prompts(log: Log) -> None:
    """Take out the words of each prompt whose turn is not in the log. It keeps its place in the queue."""
    edited = {}
    for queue in waiting_at_end(log).values():
        for event, message in queue:
            if dig(message, "source", "kind") == "user":
                message["content"] = [{"type": "text", "text": _LEFT_OUT}]
                edited[event["seq"]] = event
    log.events.replace(edited)
