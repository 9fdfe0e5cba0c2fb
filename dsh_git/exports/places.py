"""Where each placeholder stands in an export, so that its author can tell what was taken for a secret."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from dsh_git import host
from dsh_git.eventlog import Log
from dsh_git.exports.document import Export
from dsh_git.redaction import placeholders

_CONTEXT_BEFORE = 40
_CONTEXT_AFTER = 20


@dataclass
class PlaceholderPlace:
    """The first of a placeholder's `count` places.

    `context` is the redacted text around it, and `subagent` counts from 1.
    """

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
    """Return the first place of each placeholder in an export's messages."""
    if not export.head.get("dshGit", {}).get("redactions"):
        return []
    found: dict[str, PlaceholderPlace] = {}
    for position, message in _messages(export):
        for match in re.finditer(placeholders.PATTERN, message.text):
            place = PlaceholderPlace(
                placeholder=match[0],
                turn=message.turn,
                subagent=position,
                role=message.role,
                context=_context_of(match),
            )
            found.setdefault(match[0], place).count += 1
    return list(found.values())


def _context_of(match: re.Match[str]) -> str:
    """Return a placeholder with a little of its line on either side."""
    text = match.string
    before = text[max(0, match.start() - _CONTEXT_BEFORE) : match.start()].rpartition("\n")[2]
    after = text[match.end() : match.end() + _CONTEXT_AFTER].partition("\n")[0]
    return f"{before}{match[0]}{after}".strip()
