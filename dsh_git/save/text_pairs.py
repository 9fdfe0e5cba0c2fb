"""Pairing each text of a saved log with the same text in a log that may show more.

Two logs of one id and format are paired event by event. Any others, such as a migrated log or a loaded
copy, are paired by turn and call.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from dsh_git import host
from dsh_git.eventlog import Log
from dsh_git.host import dialogue, notes
from dsh_git.jsontext import Object, dig

MARKS = ("[REDACTED:", *notes.PRIVATE_MARKS)
_STAND_INS = ("agent/inbox/spliced", "user/message")  # The types that a hidden event may have become.
_NEVER_SAVED = ("system/message", "request/header")
_ALIKE = 8


class Twin(NamedTuple):
    """Two versions of one text. A title or a header has no `turn`."""

    shown: str
    saved: str
    turn: int | None


def pair_logs(saved: list[Log], shown: list[Log]) -> list[tuple[Log, Log]]:
    """Pair the conversations, and then the subagents. A copy's keep only their starting times."""
    pairs = [(saved[0], shown[0])]
    waiting = shown[1:]
    is_copy = saved[0].id != shown[0].id
    for log in saved[1:]:
        key = "createdAt" if is_copy else "id"
        twin = next((other for other in waiting if other.header[key] == log.header[key]), None)
        if twin:
            waiting = [other for other in waiting if other is not twin]
            pairs.append((log, twin))
    return pairs


def are_one_log(saved: Log, shown: Log) -> bool:
    """Tell whether the two have one id and one format, so that their events can be paired by seq."""
    return saved.id == shown.id and saved.format == shown.format


def common_length(saved: Log, shown: Log) -> int:
    """Count the events before two versions of a log part, as they do after a backup is restored."""
    if saved.header["createdAt"] != shown.header["createdAt"]:
        return 0
    length = min(len(saved.events), len(shown.events))
    for seq, (one, other) in enumerate(zip(saved.events.types, shown.events.types, strict=False)):
        if one != other and one not in _STAND_INS and other not in _STAND_INS:
            length = seq
            break
    landmarks = {event["seq"]: event for event in shown.events.select("turn/start", "user/message")}
    for event in saved.events.select("turn/start", "user/message"):
        if event["seq"] < length and not _is_same_event(event, landmarks.get(event["seq"], event)):
            return int(event["seq"])
    return length


def _is_same_event(saved: Object, shown: Object) -> bool:
    names = {str(dig(event, "data", "id")) for event in (saved, shown)}
    has_same_id = len(names) == 1 or any("[REDACTED:" in name for name in names)
    return saved["time"] == shown["time"] and has_same_id


def lines_up(saved: Log, shown: Log) -> bool:
    """Tell whether one of the two logs is the start of the other."""
    length = min(len(saved.events), len(shown.events))
    return are_one_log(saved, shown) and common_length(saved, shown) == length


def last_common_turn(saved: Log, shown: Log) -> float:
    """Return the last turn before the two logs part, or infinity. Every copy keeps its turns' times."""
    if are_one_log(saved, shown):
        if lines_up(saved, shown):
            return float("inf")
        return saved.events.types[: common_length(saved, shown)].count("turn/end")
    turn = 0
    for one, other in zip(saved.events.select("turn/start"), shown.events.select("turn/start"), strict=False):
        if one["time"] != other["time"]:
            return turn
        turn = dialogue.number_of(one, turn)
    return float("inf")


def differing(saved: Log, shown: Log, *, only_marked: bool) -> Iterator[Twin]:
    """Yield the texts that differ. `only_marked` spares the events that have no placeholder or note."""
    marked = saved.events.seqs_with(*MARKS) if only_marked else None
    if are_one_log(saved, shown):
        yield from _in_event(saved.header, shown.header, None)
        yield from _by_event(saved, shown, marked)
    elif marked is None or marked:
        yield from _by_turn(saved, shown)


def _by_event(saved: Log, shown: Log, marked: Iterable[int] | None) -> Iterator[Twin]:
    length = common_length(saved, shown)
    candidates = range(length) if marked is None else marked
    seqs = {seq for seq in candidates if seq < length}
    starts = [seq for seq, kind in enumerate(saved.events.types) if kind == "turn/start"]
    numbers = [0, *host.turn_cuts.turn_numbers(saved)]
    # The save may have come in the middle of a reply, whose later pieces it lacks.
    shown_events = host.streams.joined(event for event in shown.events.near(seqs) if event["seq"] < length)
    pairs = zip(
        (event for event in saved.events.near(seqs) if event["seq"] in seqs),
        (event for event in shown_events if event["seq"] in seqs),
        strict=True,
    )
    for one, other in pairs:
        if one == other or one["type"] != other["type"] or one["type"] in _NEVER_SAVED:
            continue
        is_title = one["type"] == "session/title"
        turn = None if is_title else numbers[bisect_right(starts, one["seq"])]
        yield from _in_event(one, other, turn)


def _in_event(saved: Object, shown: Object, turn: int | None) -> Iterator[Twin]:
    saved_texts = host.texts.by_path(saved)
    shown_texts = host.texts.by_path(shown)
    if any(notes.HIDDEN_TURN in text for text in saved_texts.values()):
        return
    has_notes = any(mark in text for text in saved_texts.values() for mark in notes.LEFT_OUT_MARKS)
    for path, text in shown_texts.items():
        was_deleted = not has_notes and path[-1] == "text" and "content" in path
        other = saved_texts.get(path, "" if was_deleted else text)
        if other != text:
            yield Twin(text, other, turn)


def _by_turn(saved: Log, shown: Log) -> Iterator[Twin]:
    shown_passages = _passages(shown)
    for key, texts in _passages(saved).items():
        turn, role, _ = key
        for text, other in zip_longest(texts, shown_passages.get(key, [])):
            if text is None or other is None or text in (other, notes.HIDDEN_TURN):
                continue
            # A rebuilt log lacks some of what the host said, so its place proves little.
            if role != "context" or _are_alike(text, other):
                yield Twin(other, text, turn)
    title = host.conversation.title(saved.events)
    shown_title = host.conversation.title(shown.events)
    if title != shown_title and _are_alike(title, shown_title):
        yield Twin(shown_title, title, None)


def _are_alike(one: str, other: str) -> bool:
    return one[:_ALIKE] == other[:_ALIKE] or one[-_ALIKE:] == other[-_ALIKE:]


def _passages(log: Log) -> dict[tuple[int, str, str], list[str]]:
    """Return what was said, in order, by its turn, its role and what else tells it apart."""
    found: dict[tuple[int, str, str], list[str]] = {}
    counts = Counter[tuple[int, str]]()
    for item in dialogue.items(log):
        if item.role == "system":
            continue
        if item.role == "context":
            which = str(item.time)
        elif item.role == "result":
            which = item.answers
        else:
            counts[item.turn, item.role] += 1
            which = str(counts[item.turn, item.role]) if item.role == "user" else ""
        for part in item.parts:
            if isinstance(part, dialogue.CallPart):
                found.setdefault((item.turn, "call", part.id), []).append(part.arguments)
            elif not isinstance(part, dialogue.Attachment) and not notes.is_for_attachment(part.text):
                role = "reasoning" if isinstance(part, dialogue.Reasoning) else item.role
                found.setdefault((item.turn, role, which), []).append(part.text)
    return found
