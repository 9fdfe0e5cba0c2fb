"""The model's output as it was streamed, in pieces that can cut a secret anywhere."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from dsh_git import jsontext
from dsh_git.eventlog import PIECE, REPLY_ENDS, EventLog
from dsh_git.host import formats
from dsh_git.jsontext import Json, Object, dig, objects

_OPAQUE_KEYS = ("replayState", "signature", "thinkingSignature", "encryptedContent", "encrypted_content")
_BULKY_BYTES = 16 * 1024

Slot = tuple[Any, str | int]


@dataclass
class Block:
    """The pieces of one text, reasoning or tool-call block, wherever they are stored."""

    slots: list[Slot]
    pieces: list[str]
    joined: str = ""

    def join(self) -> None:
        """Put the whole text in the first piece and nothing in the rest, which every format accepts."""
        self.joined = "".join(self.pieces)
        for container, key in self.slots:
            container[key] = ""
        container, key = self.slots[0]
        container[key] = self.joined

    def split_if_unchanged(self) -> None:
        """Undo `join`, unless the text has been changed since."""
        container, key = self.slots[0]
        if container[key] == self.joined:
            for (container, key), piece in zip(self.slots, self.pieces, strict=True):
                container[key] = piece


def replies(events: Iterable[Object]) -> Iterator[list[Object]]:
    """Yield events in order, grouped so that one model reply is never divided.

    Format 0 spreads a reply over many events. Every other event forms a group of its own.
    """
    group: list[Object] = []
    for event in events:
        if not group and event["type"] != PIECE:
            yield [event]
            continue
        group.append(event)
        if event["type"] in REPLY_ENDS:
            yield group
            group = []
    if group:
        yield group


def folded(group: list[Object]) -> list[Object]:
    """Return a group to read, not to write back: each run of plain format-0 pieces becomes one event.

    Most events of such a log are pieces, and have nothing to scan but their text.
    """
    kept: list[Object] = []
    run: list[str] = []
    first: Object = {}
    for event in group:
        try:
            data = event["data"]
            chunk = data["chunk"]
            text = chunk["text"]
            # It holds a piece of text and, apart from numbers, nothing else. A call for each would be slow.
            is_plain = len(event) == 4 and len(data) == len(chunk) == 3 and event["type"] == PIECE
            is_plain = is_plain and type(data["turn"]) is type(data["step"]) is type(chunk["index"]) is int
            is_plain = is_plain and type(text) is type(chunk["type"]) is str
        except (KeyError, TypeError):
            is_plain = False
        if is_plain and run and chunk["index"] == first["index"] and chunk["type"] == first["type"]:
            run.append(text)
            continue
        if run:
            first["text"] = "".join(run)
        kept.append(event)
        if is_plain:
            first = chunk
            run = [text]
        else:
            run = []
    if run:
        first["text"] = "".join(run)
    return kept


def _records(event: Object) -> list[Object]:
    """Return the stream's records in an event: all of a reply's, or in format 0 the one piece."""
    data = event["data"]
    if type(data) is not dict:
        return []
    if "stream" in data:
        return objects(data["stream"])
    return [data] if "chunk" in data else []


def blocks(group: list[Object]) -> list[Block]:
    """Gather the pieces of one reply into the blocks that they make up."""
    found: list[Block] = []
    open_blocks: dict[tuple[str, str], Block] = {}
    for event in group:
        for record in _records(event):
            chunk = record["chunk"] if type(record.get("chunk")) is dict else record
            kind = str(chunk.get("type"))
            if kind == "finish":  # A retry starts its indexes again.
                open_blocks.clear()
            for container, key in _slots(chunk):
                name = (kind.rpartition("-")[0], str(chunk.get("index")))
                block = open_blocks.get(name)
                if block is None:
                    block = Block(slots=[], pieces=[])
                    open_blocks[name] = block
                    found.append(block)
                block.slots.append((container, key))
                block.pieces.append(container[key])
    return found


def joined(events: Iterable[Object]) -> Iterator[Object]:
    """Yield the events of whole replies, with each block's text in its first piece."""
    for group in replies(events):
        for block in blocks(group):
            block.join()
        yield from group


def join(events: EventLog, start: int = 0) -> None:
    """Join the pieces of every block from a seq on, so that a search finds what a reader sees."""
    streamed = {seq for seq in range(start, len(events)) if events.types[seq].startswith("assistant/")}
    for batch in events.batches_with(streamed):
        changed: dict[int, Object] = {}
        for group in replies(batch):
            split = [block for block in blocks(group) if any(block.pieces[1:])]
            for block in split:
                block.join()
            if split:
                changed |= {event["seq"]: event for event in group}
        events.replace(changed)


def drop_contradicted(events: EventLog) -> None:
    """Drop each stream that differs from its reply, as after an edit by hand. The host would refuse it."""
    replies_made = {seq for seq, kind in enumerate(events.types) if kind == "assistant/message"}
    changed: dict[int, Object] = {}
    for group in replies(events.near(replies_made)):
        *earlier, reply = group
        if reply["type"] == "assistant/message" and _contradicts(folded(group)):
            changed |= {piece["seq"]: formats.inert(piece) for piece in earlier if piece["type"] == PIECE}
            reply.pop("sourceEventSeqs", None)
            if "stream" in reply["data"]:
                reply["data"]["stream"] = []
            changed[reply["seq"]] = reply
    events.replace(changed)


def _contradicts(group: list[Object]) -> bool:
    """Tell whether a reply's stream has a text that its final message lacks."""

    def text_of(block: Json) -> Json:
        return dig(block, "text") or dig(block, "arguments")

    said = [text_of(block) for block in objects(dig(group[-1], "data", "message", "content"))]
    streamed = ["".join(block.pieces) for block in blocks(group)]
    ended = [text_of(dig(record, "chunk", "block")) for event in group for record in _records(event)]
    return any(text and text not in said for text in (*streamed, *ended))


def length_of_whole_replies(events: EventLog) -> int:
    """Count the events before a last reply that is still being streamed."""
    length = len(events)
    for seq in reversed(range(length)):
        if events.types[seq] in REPLY_ENDS:
            break
        if events.types[seq] == PIECE:
            length = seq
    return length


def _slots(chunk: Object) -> list[Slot]:
    """Return the places in which a chunk holds pieces of text."""
    for key in ("text", "argumentsDelta"):
        if type(chunk.get(key)) is str:
            return [(chunk, key)]
    pieces = chunk.get("texts", chunk.get("args"))
    if type(pieces) is not list:
        return []
    return [(pieces, index) for index, piece in enumerate(pieces) if type(piece) is str]


def opaque_data(group: list[Object]) -> list[Slot]:
    """Find signatures and replay data, which the provider rejects once they or their text have changed."""
    holders: list[Json] = []
    for event in group:
        if event["type"].startswith("assistant/"):
            message = dig(event, "data", "message")
            holders += [dig(message, "source"), *objects(dig(message, "content"))]
            for record in _records(event):
                holders += [record.get("chunk"), dig(record, "chunk", "block")]
    return [
        (holder, key) for holder in holders if type(holder) is dict for key in _OPAQUE_KEYS if key in holder
    ]


def drop_bulky_opaque_data(events: EventLog) -> int:
    """Drop the opaque data of each reply in which it is bulky, and count those replies.

    Encrypted reasoning cannot be scanned, and the host resumes without it.
    """
    stripped: dict[int, Object] = {}
    count = 0
    marks = [f'"{key}"'.encode() for key in _OPAQUE_KEYS]
    for lines in events.blocks():
        if not any(mark in lines for mark in marks):
            continue
        for group in replies(jsontext.parse_lines(lines)):
            opaque = opaque_data(group)
            if any(len(jsontext.dump(container[key])) > _BULKY_BYTES for container, key in opaque):
                count += 1
                for container, key in opaque:
                    del container[key]
                stripped |= {event["seq"]: event for event in group}
    events.replace(stripped)
    return count


def file_view(event: Object) -> str | None:
    """Return the text of a file that a `read` result stores line by line."""
    lines = objects(dig(event, "data", "meta", "lines"))
    return "\n".join(str(line.get("text", "")) for line in lines) if len(lines) > 1 else None
