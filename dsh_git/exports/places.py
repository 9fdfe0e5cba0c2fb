"""Where each placeholder stands in an export, so that its author can tell what was taken for a secret."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from dsh_git import host
from dsh_git.eventlog import Log
from dsh_git.exports.document import Export
from dsh_git.redaction import placeholders

_BEFORE, _AFTER = 40, 20


@dataclass
class PlaceholderPlace:
    """The first of `count` places. `context` is the redacted text around it, and `subagent` counts from 1."""

    placeholder: str
    turn: int
    subagent: int
    role: str
    context: str
    count: int = 0


def _messages(export: Export) -> Iterator[tuple[int, host.conversation.Message]]:
    for position, log in enumerate(export.logs):
        marked = Log(log.header, log.events.narrowed(b"[REDACTED:", "turn/start", "session/end-seed"))
        yield from ((position, message) for message in host.conversation.messages(marked))


def places(export: Export) -> list[PlaceholderPlace]:
    found: dict[str, PlaceholderPlace] = {}
    for position, message in _messages(export) if export.head.get("dshGit", {}).get("redactions") else ():
        text = message.text
        for match in re.finditer(placeholders.PATTERN, text):
            before = text[max(0, match.start() - _BEFORE) : match.start()].rpartition("\n")[2]
            after = text[match.end() : match.end() + _AFTER].partition("\n")[0]
            first = PlaceholderPlace(
                match[0], message.turn, position, message.role, f"{before}{match[0]}{after}".strip()
            )
            found.setdefault(match[0], first).count += 1
    return list(found.values())
