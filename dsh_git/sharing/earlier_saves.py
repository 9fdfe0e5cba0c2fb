"""What the last save hid stays hidden, though a secret has since left `.env` or a private file is gone."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from dsh_git import exports, host
from dsh_git.eventlog import Log
from dsh_git.exports import Export, Scrubbed
from dsh_git.host.conversation import Message
from dsh_git.jsontext import Json, Object, dig
from dsh_git.redaction import Rules, placeholders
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


def said(log: Log, until: int | None = None) -> Iterator[Message]:
    messages = host.conversation.messages(log, until=until)
    return (
        message
        for message in messages
        if message.role != "context" and message.text not in ("", host.hollowing.NOTE)
    )


def hidden_values(redacted: list[Message], plain: list[Message]) -> set[str]:
    """What stands in the plain messages where the redacted ones have a placeholder."""
    unchanged, places = {message.text for message in redacted}, dict[tuple[int, str], list[str]]()
    for message in (message for message in plain if message.text not in unchanged):
        places.setdefault((message.turn, message.role), []).append(message.text)
    values = set()
    for message in (
        message for message in redacted if _PLACEHOLDER.sub("", message.text) not in ("", message.text)
    ):
        candidates = places.get((message.turn, message.role), [])
        for index, text in enumerate(candidates):
            if found := hidden_in(message.text, text):
                values.update(found)
                del candidates[index]
                break
    return values


def _pairs(earlier: Export, fresh: Export) -> Iterator[tuple[Log, Log]]:
    now = {log.id: log for log in fresh.logs}
    return ((log, now[log.id]) for log in earlier.logs if log.id in now)


def _values(before: Json, after: Json) -> Iterator[str]:
    if isinstance(before, str) and isinstance(after, str) and before != after:
        yield from hidden_in(before, after)
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in before.keys() & after.keys():
            yield from _values(before[key], after[key])
    elif isinstance(before, list) and isinstance(after, list):
        for pair in zip(before, after, strict=False):
            yield from _values(*pair)


def _differing_lines(old: Log, new: Log, mark: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Those that had the mark. Between two formats, events do not correspond."""
    lines = zip(old.events.lines(), new.events.lines(), strict=False)
    for seq, (before, after) in enumerate(lines) if old.format == new.format else ():
        if before != after and mark in before:
            yield seq, before, after


def _uncovered(old: Log, new: Log) -> dict[int, set[str]]:
    """By the seq of their event."""
    return {
        seq: {*_values(json.loads(before), json.loads(after))}
        for seq, before, after in _differing_lines(old, new, b"[REDACTED:")
    }


def uncovered_values(earlier: Export, fresh: Export) -> set[str]:
    """Those that the earlier export has placeholders for, and the fresh one shows."""
    values = set[str]()
    for old, new in _pairs(earlier, fresh):
        values.update(*_uncovered(old, new).values())
        if old.format != new.format:
            values |= hidden_values([*said(old)], [*said(new)])
    return values


def _put_back(old: Log, new: Log, seqs: set[int]) -> list[Object]:
    """Each with the rest of its reply, and only where it is still the same event."""
    groups = host.streams.replies(old.events) if seqs else ()
    events = (event for group in groups if any(event["seq"] in seqs for event in group) for event in group)
    types = dict(enumerate(new.events.types if seqs else ()))
    kept = {event["seq"]: event for event in events if types.get(event["seq"]) == event["type"]}
    new.events.replace(kept)
    return [*kept.values()]


def keep_hidden(earlier: Export, fresh: Export, rules: Rules, scrubbed: Scrubbed) -> None:
    """Hide again what the fresh export's scrub has left of the earlier one's secrets."""
    allowed = {*rules.policy.allow}
    if not (values := uncovered_values(earlier, fresh) - allowed):
        return
    rules = replace(rules, known=rules.known | values)
    scrubbed.add(exports.scrub(fresh, rules, quiet=scrubbed.quiet))
    # A word that a later turn uses as a word is no longer replaced. Two saves would then show what it was.
    restored = [
        _put_back(old, new, {seq for seq, left in _uncovered(old, new).items() if left - allowed})
        for old, new in _pairs(earlier, fresh)
    ]
    if any(restored):
        scrubbed.add(exports.scrub(fresh, replace(rules, known=rules.known | {*scrubbed.values})))


def _put_back_results(old: Log, new: Log) -> list[Object]:
    """Between two formats, a result is known by its turn and its call."""

    def name(result: Object) -> str:
        return f"{dig(result, 'data', 'turn')} {host.calls.id_answered_by(result)}"

    texts = {
        name(result): "\n".join(host.calls.texts_of(result)) for result in old.events.select("tool/result")
    }
    changed = {}
    for result in new.events.select("tool/result"):
        if withholding.NOTE_START in (text := texts.get(name(result), "")):
            for block in host.calls.text_blocks(result):
                block["text"] = text
            result["data"].pop("meta", None)
            changed[result["seq"]] = result
    new.events.replace(changed)
    return [*changed.values()]


def keep_withheld(earlier: Export, fresh: Export) -> set[str]:
    """Put back each note that the fresh export lacks. Returns the files that those name."""
    names, mark = set(), withholding.NOTE_START.encode()
    for old, new in _pairs(earlier, fresh):
        lines = _differing_lines(old, new, mark)
        lost = {seq for seq, before, after in lines if before.count(mark) > after.count(mark)}
        kept = _put_back(old, new, lost) if old.format == new.format else _put_back_results(old, new)
        names |= withholding.names_in(json.dumps(kept, ensure_ascii=False))
    return names
