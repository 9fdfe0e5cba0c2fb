"""Writing a conversation as a new log in any format, so that the host has nothing to migrate."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge

from dsh_git.eventlog import EventLog, Log
from dsh_git.host import conversation, dialogue, formats, imported_logs, notes
from dsh_git.host.dialogue import Attachment, CallPart, Item, Part, Reasoning, Text
from dsh_git.jsontext import Object, dig

WRITTEN_FORMATS = (0, 3, 4)

# The loader's host says these afresh, and says them of the loader.
_RESTATED_SOURCES = ("agent-instructions", "skill-catalog")
_RESTATED_TEXT = "Current runtime context."
_STATE_LEFT_BEHIND = {"todo/write": "to-do lists", "plan/mode": "plan mode", "goal/change": "goals"}
_NO_RESULT = "The call was interrupted, and its result is not known."


def rebuild(logs: Sequence[Log], version: int) -> tuple[list[Log], Counter[str]]:
    """Write a conversation and its subagents anew. Also count, by kind, what the new logs cannot hold."""
    lost = Counter[str]()
    return [_Writer(log, logs, version, lost).written() for log in logs], lost


def _descriptor(log: Log) -> Object:
    """Describe a subagent as one that cannot be continued.

    To be continued, it would need its model and its limits, which differ from format to format.
    """
    descriptors = list(log.events.select("subagent/descriptor"))
    label = dig(descriptors[-1], "data", "label") if descriptors else None
    return {"mode": "one-shot", "label": str(label or "subagent")}


class _Writer:
    """The writer of one new log. It keeps track of the open turn and step, and of what the model sees."""

    def __init__(self, log: Log, family: Sequence[Log], version: int, lost: Counter[str]) -> None:
        self._log = log
        self._version = version
        self._lost = lost
        self._events = EventLog()
        self._children = [child for child in family if child.header.get("parentSession") == log.id]
        self._time: int = log.header["createdAt"]
        self._turn = 0
        self._step = 0
        self._is_in_turn = False
        self._is_in_step = False
        self._has_reply = False
        self._has_system_message = False
        self._unanswered: dict[str, list[tuple[str, int]]] = {}  # By old id, each call's new id and seq.
        # What the model sees, in order: each item's old seq, with the seqs that it has now.
        self._surface: list[tuple[int, list[int]]] = []

    def written(self) -> Log:
        header = {
            key: value for key, value in self._log.header.items() if key not in ("seedLength", "isSeeded")
        }
        if header.get("origin") == "subagent":
            self._add("subagent/descriptor", {"version": 3, "provider": "spawn", **_descriptor(self._log)})
        marks = sorted([*self._log.events.select("turn/start"), *imported_logs.loads(self._log)], key=_seq_of)
        entries: list[Iterable[Item | Object]] = [marks, _with_shortened_results(self._log)]
        for entry in merge(*entries, key=_seq_of):
            self._time = entry.time if isinstance(entry, Item) else entry["time"]
            if isinstance(entry, Item):
                self._write(entry)
            elif entry["type"] == "turn/start":
                self._begin_turn()
            else:
                self._mark_load(entry)
        self._end_turn()
        self._add_facts()
        header["version"] = self._version
        if self._version:
            header["isSeeded"] = False
        return Log(header, self._events)

    def _add(self, kind: str, data: Object, **extra: object) -> int:
        """Append an event, and return its seq."""
        seq = len(self._events)
        self._events.append({"type": kind, "seq": seq, "time": self._time, "data": data, **extra})
        return seq

    def _add_facts(self) -> None:
        """Add the title and the list of subagents, and count the state that is left behind."""
        if title := conversation.title(self._log.events):
            self._add("session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}})
        if self._version:
            for child in self._children:
                about = {"version": 0, "childId": child.id, "childCreatedAt": child.header["createdAt"]}
                self._add("subagent/catalog", about | _descriptor(child))
        self._lost.update(name for kind, name in _STATE_LEFT_BEHIND.items() if kind in self._log.events.types)

    def _mark_load(self, load: Object) -> None:
        """Queue a load's note and cancel it, which tells later saves which turns were inherited.

        The note itself comes as an item.
        """
        parts = dialogue.parts_of(dig(load["data"]["inserted"][0], "content"))
        note = self._message("user", self._own_source, parts)
        splice = {"target": "next-step", "start": 0}
        self._add("agent/inbox/spliced", splice | {"inserted": [note]})
        self._add("agent/inbox/spliced", splice | {"removedCount": 1, "inserted": [], "outcome": "canceled"})

    # Turns and steps. The host refuses a message outside both.

    @property
    def _position(self) -> Object:
        return {"turn": self._turn, "step": self._step}

    def _begin_turn(self) -> None:
        self._end_turn()
        self._turn += 1
        self._step = 0
        self._is_in_turn = True
        self._add("turn/start", {"turn": self._turn})

    def _end_turn(self) -> None:
        self._end_step()
        if self._is_in_turn:
            self._add("turn/end", {"turn": self._turn, "reason": {"kind": "completed"}})
        self._is_in_turn = False

    def _enter_step(self) -> None:
        """Make sure that a step is open in which the model has not yet replied."""
        if not self._is_in_turn:
            self._begin_turn()
        if self._is_in_step and not self._has_reply:
            return
        self._end_step()
        self._step += 1
        self._is_in_step = True
        self._has_reply = False
        self._add("step/start", self._position)
        if self._version and not self._has_system_message:
            self._add_system_message()

    def _add_system_message(self) -> None:
        """Add an empty system prompt. Without it, a log resumes once and is then corrupt."""
        if self._version > 3:
            source = {"kind": "system-prompt"}
        else:
            source = {"kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt"}
        message = self._message("system", source, [])
        self._add("system/message", self._position | {"message": message}, surfaceOp="append")
        self._has_system_message = True

    def _end_step(self) -> None:
        """Answer each call that is still waiting with a failure, and close the step if one is open."""
        waiting = [old_id for old_id, calls in self._unanswered.items() for _ in calls]
        for old_id in waiting:
            failure = Item(
                seq=0,
                time=self._time,
                turn=0,
                role="result",
                parts=[Text(_NO_RESULT)],
                answers=old_id,
                failed=True,
            )
            seq = self._write_result(failure)
            _, seqs_of_last_item = self._surface[-1]
            seqs_of_last_item.append(seq)
        self._unanswered.clear()
        if self._is_in_step:
            self._add("step/end", self._position)
        self._is_in_step = False

    # Messages

    @property
    def _own_source(self) -> Object:
        return formats.own_source(self._version)

    def _message(self, role: str, source: Object, parts: Sequence[Part]) -> Object:
        return {
            "role": role,
            "id": str(uuid.uuid4()),
            "source": source,
            "content": [*map(self._block, parts)],
        }

    def _block(self, part: Part) -> Object:
        match part:
            case Text(text):
                return {"type": "text", "text": text}
            case Reasoning(text):
                return {"type": "reasoning", "text": text}
            case CallPart(call_id, tool, arguments):
                return {"type": "tool-call", "id": call_id, "name": tool, "arguments": arguments}
            case Attachment("image" | "file", block) if self._version:
                return block
        self._lost["images" if part.kind == "image" else "attachments"] += 1
        return {"type": "text", "text": notes.for_unsupported(part.kind)}

    def _write(self, item: Item) -> None:
        """Write an item if the new log needs it, and note its place in what the model sees."""
        is_prompt = item.role in ("user", "context")
        if is_prompt and item.replaces:
            self._write_summary(item)
            return
        written: list[int] = []
        if item.role == "interrupted":
            self._lost["cut-off replies"] += 1
            note = Text(f"[A reply was cut off here. It began: {item.text}]")
            written = [self._write_prompt(Item(item.seq, item.time, item.turn, role="context", parts=[note]))]
        elif is_prompt and item.parts and not _is_restated(item):
            written = [self._write_prompt(item)]
        elif item.role == "assistant" and item.parts:
            written = [self._write_reply(item)]
        elif item.role == "result" and self._unanswered.get(item.answers):
            written = [self._write_result(item)]
        self._surface.append((item.seq, written))

    def _write_prompt(self, item: Item, **replacing: object) -> int:
        self._enter_step()
        source = {"kind": "user"} if item.role == "user" else self._own_source
        placement = replacing or {"surfaceOp": "append"}
        return self._add("user/message", self._message("user", source, item.parts), **placement)

    def _write_summary(self, item: Item) -> None:
        """Write a summary in the place of the items that it replaces, or as a prompt if none was written."""
        self._enter_step()
        places = {old: index for index, (old, _) in enumerate(self._surface)}
        first, last = (places.get(seq, len(self._surface)) for seq in item.replaces or ())
        replaced = [seq for _, seqs in self._surface[first : last + 1] for seq in seqs]
        if not replaced:
            self._surface.append((item.seq, [self._write_prompt(item)]))
            return
        if self._version:
            operation = {"op": "replace", "startSeq": replaced[0], "endSeq": replaced[-1]}
        else:
            operation = {"op": "replace", "start": replaced[0], "end": replaced[-1]}
        seq = self._write_prompt(item, surfaceOp=operation, sourceEventSeqs=sorted(replaced))
        self._surface[first : last + 1] = [(item.seq, [seq])]

    def _write_reply(self, item: Item) -> int:
        self._enter_step()
        model = {key: str(item.source.get(key) or "unknown") for key in ("provider", "model")}
        parts = _with_distinct_ids(item.parts)
        data = self._position | {"message": self._message("assistant", {"kind": "model", **model}, parts)}
        if self._version:
            data["stream"] = []
        seq = self._add("assistant/message", data, surfaceOp="append")
        self._has_reply = True
        for old, call in zip(item.parts, parts, strict=True):
            if isinstance(old, CallPart) and isinstance(call, CallPart):
                about = {"callId": call.id, "name": call.tool, "arguments": call.arguments}
                written = self._add("tool/call", self._position | about)
                self._unanswered.setdefault(old.id, []).append((call.id, written))
        return seq

    def _write_result(self, item: Item) -> int:
        call_id, call_seq = self._unanswered[item.answers].pop(0)
        content = [*map(self._block, item.parts)]
        message = result_message(call_id, content, self._version, failed=item.failed)
        data = self._position | {"message": message}
        if item.details is not None:
            data["meta"] = item.details
        return self._add("tool/result", data, surfaceOp="append", sourceEventSeqs=[call_seq])


def result_message(call_id: str, content: list[Object], version: int, *, failed: bool) -> Object:
    message = {"id": str(uuid.uuid4()), "source": {"kind": "tool", "callId": call_id}}
    outcome = {"toolCallId": call_id, "content": content, "isError": failed}
    if version > 3:
        return {"role": "tool", **message, **outcome}
    return {"role": "user", **message, "content": [{"type": "tool-result", **outcome}]}


def _is_restated(item: Item) -> bool:
    """Tell whether the loader's host will say this afresh."""
    if item.role != "context":
        return False
    return item.source.get("kind") in _RESTATED_SOURCES or item.text.startswith(_RESTATED_TEXT)


def _with_distinct_ids(parts: Sequence[Part]) -> list[Part]:
    """Return a reply's parts, with an id of its own for each call.

    Some providers give parallel calls one id. The oldest host takes that, and later ones do not.
    """
    uses = Counter(part.id for part in parts if isinstance(part, CallPart))
    distinct = []
    for place, part in enumerate(parts):
        if isinstance(part, CallPart) and uses[part.id] > 1:
            part = CallPart(f"{part.id}_{place}", part.tool, part.arguments)
        distinct.append(part)
    return distinct


def _seq_of(entry: Item | Object) -> int:
    return entry.seq if isinstance(entry, Item) else int(entry["seq"])


def _with_shortened_results(log: Log) -> Iterator[Item]:
    """Yield a log's items, with each result that the host has since shortened in the original's place."""
    results = (item for item in dialogue.items(log) if item.role == "result")
    shortened = {item.replaces[0]: item for item in results if item.replaces}
    originals: dict[int, int] = {}
    for old, item in shortened.items():
        originals[item.seq] = originals.get(old, old)
    latest = {originals[item.seq]: item for item in shortened.values()}
    for item in dialogue.items(log):
        if item.role == "result" and item.replaces:
            continue
        if item.seq in latest:
            item.parts = latest[item.seq].parts
        if item.replaces:
            first, last = item.replaces
            item.replaces = (originals.get(first, first), originals.get(last, last))
        yield item
