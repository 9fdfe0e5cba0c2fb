"""What the last save hid stays hidden, though a secret has since left `.env` or a private file is gone."""

import json
import re
from collections.abc import Iterator

from dsh_git import host
from dsh_git.eventlog import Log
from dsh_git.exports import Export
from dsh_git.jsontext import Json
from dsh_git.redaction import placeholders
from dsh_git.sharing import withholding

_PLACEHOLDER = re.compile(placeholders.PATTERN)
_LONGEST_VALUE = 4096


def hidden_in(redacted: str, plain: str) -> list[str]:
    """What `plain` has where `redacted` has placeholders, if they are otherwise the same."""
    first, *pieces = _PLACEHOLDER.split(redacted)[::3]
    if not pieces or not plain.startswith(first) or not plain.endswith(pieces[-1]):
        return []
    values, position, end = [], len(first), len(plain) - len(pieces[-1])
    for piece in pieces[:-1]:
        if (found := plain.find(piece, position + 1, end)) < 0:
            return []
        values.append(plain[position:found])
        position = found + len(piece)
    values.append(plain[position:end])
    if not all(0 < len(value) <= _LONGEST_VALUE and "\n" not in value for value in values):
        return []
    return [value for value in values if not _PLACEHOLDER.search(value)]


def _pairs(earlier: Export, fresh: Export) -> Iterator[tuple[Log, Log]]:
    now = {log.id: log for log in fresh.logs}
    return ((log, now[log.id]) for log in earlier.logs if log.id in now and log.format == now[log.id].format)


def _values(before: Json, after: Json) -> Iterator[str]:
    if isinstance(before, str) and isinstance(after, str) and before != after:
        yield from hidden_in(before, after)
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in before.keys() & after.keys():
            yield from _values(before[key], after[key])
    elif isinstance(before, list) and isinstance(after, list):
        for pair in zip(before, after, strict=False):
            yield from _values(*pair)


def uncovered_values(earlier: Export, fresh: Export) -> set[str]:
    """Those that the earlier export has placeholders for, and the fresh one shows."""
    return {
        value
        for old, new in _pairs(earlier, fresh)
        for before, after in zip(old.events.lines(), new.events.lines(), strict=False)
        if b"[REDACTED:" in before and before != after
        for value in _values(json.loads(before), json.loads(after))
    }


def keep_withheld(earlier: Export, fresh: Export) -> set[str]:
    """Put back each note that the fresh export lacks. Returns the files that those name."""
    names = set()
    for old, new in _pairs(earlier, fresh):
        mark = withholding.NOTE_START.encode()
        lines = enumerate(zip(old.events.lines(), new.events.lines(), strict=False))
        lost = {seq for seq, (before, after) in lines if before.count(mark) > after.count(mark)}
        groups = host.streams.replies(old.events) if lost else ()
        kept = [event for group in groups if any(event["seq"] in lost for event in group) for event in group]
        new.events.replace({event["seq"]: event for event in kept})
        names |= withholding.names_in(json.dumps(kept, ensure_ascii=False))
    return names
