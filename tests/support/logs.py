"""Builds host logs and exports by hand, without the code under test."""

import json
import re
import time
import uuid
from pathlib import Path

from dsh_git.compression import zstd


def pieces(text, size=7):
    return [text[start : start + size] for start in range(0, len(text), size)]


class Log:
    def __init__(self, cwd="/work/app", title="Fix the login bug", version=4, **header):
        self.header = {
            "version": version,
            "id": f"session-{uuid.uuid4()}",
            "createdAt": int(time.time() * 1000),
        }
        self.header |= {
            "cwd": str(cwd),
            "delegationDepth": 0,
            **({"isSeeded": False} if version else {}),
            **header,
        }
        self.events, self.turn, self.title = [], 0, title
        if title:
            self.add("session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}})

    @property
    def id(self):
        return self.header["id"]

    def add(self, event_type, data, **extra):
        self.events.append({"type": event_type, "seq": len(self.events), "time": 1000, "data": data, **extra})
        return self

    def user(self, text):
        self.turn += 1
        self.add("turn/start", {"turn": self.turn})
        message = {"content": [{"type": "text", "text": text}], "source": {"kind": "user"}, "role": "user"}
        return self.add("user/message", {**message, "id": str(uuid.uuid4())}, surfaceOp="append")

    def assistant(self, parts, *, finished=True, **source):
        step = {"turn": self.turn, "step": 1}
        message = {"role": "assistant", "content": [{"type": "text", "text": "".join(parts)}]}
        message["source"] = {"kind": "model", **source}
        if self.header["version"] == 0:
            for part in parts:
                self.add(
                    "assistant/chunk", {**step, "chunk": {"type": "text-delta", "index": 0, "text": part}}
                )
            return self.add("assistant/message", {**step, "message": message}) if finished else self
        half = len(parts) // 2
        stream = [
            {"type": "text-chunks", "index": 0, "texts": texts} for texts in (parts[:half], parts[half:])
        ]
        if finished:
            return self.add("assistant/message", {**step, "message": message, "stream": stream})
        return self.add("assistant/attempt", {**step, "stream": stream})

    def tool(self, name, arguments, result, **extra):
        step = {"turn": self.turn, "step": 1}
        self.add("tool/call", {**step, "callId": "call_1", "name": name, "arguments": json.dumps(arguments)})
        message = {"role": "tool", "toolCallId": "call_1", "content": [{"type": "text", "text": result}]}
        return self.add("tool/result", {**step, "message": message, **extra})

    def child(self):
        lineage = {"origin": "subagent", "parentSession": self.id, "delegationDepth": 1}
        return Log(self.header["cwd"], None, self.header["version"], **lineage)

    def store(self, home, *, compressed=True, rows=None):
        project = re.sub(r"[/\\:]+", "-", self.header["cwd"]).lstrip("-")
        project = re.sub(r"[^\w.-]", lambda match: f"~{ord(match[0]):04X}", project, flags=re.ASCII)
        version = self.header["version"]
        name = f"session{f'.v{version}' if version else ''}.jsonl{'.zstd' if compressed else ''}"
        path = Path(home, "sessions", f"--{project}--", self.id, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = [
            json.dumps(row, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
            + b"\n"
            for row in [{"type": "session", **self.header}, *(rows or self.events)]
        ]
        path.write_bytes(b"".join(map(zstd.compress, lines) if compressed else lines))
        return path

    def export(self, **fields):
        """As the dsh-session-git plugin writes it: not redacted."""
        head = {"format": "dsh-session-git/v1", "savedAt": self.header["createdAt"], "savedBy": "plugin"}
        return {
            **head,
            "session": self.header,
            "title": self.title,
            "eventCount": len(self.events),
            "events": self.events,
            **fields,
        }

    def text(self, **fields):
        return json.dumps(self.export(**fields), separators=(",", ":"))


def read_log(path):
    data = zstd.decompress(path.read_bytes()) if path.suffix == ".zstd" else path.read_bytes()
    header, *events = map(json.loads, data.split(b"\n")[:-1])
    return header, events


def stored_logs(home):
    return {path.parent.name: path for path in Path(home).glob("sessions/*/*/session*.jsonl*")}


def all_text(value):
    """Every string of an export or of some events, and the text of each stream with its pieces joined."""
    return "\n".join([*_strings(value), streamed_text(value)])


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from _strings(item)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)


def streamed_text(value):
    """The pieces of every stream, joined block by block across all their records and events."""
    blocks = {}
    for record in _stream_records(value):
        pieces = (
            record.get("texts") or record.get("args") or [record.get("text") or record.get("argumentsDelta")]
        )
        blocks.setdefault(record["index"], []).extend(filter(None, pieces))
    return "\n".join("".join(pieces) for pieces in blocks.values())


def _stream_records(value):
    if (
        isinstance(value, dict)
        and "index" in value
        and str(value.get("type")).endswith(("-delta", "-chunks"))
    ):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _stream_records(item)


def holders_of(phrase, *folders):
    def data(path):
        return zstd.decompress(path.read_bytes()) if path.suffix == ".zstd" else path.read_bytes()

    return [
        path for folder in folders for path in folder.rglob("*") if path.is_file() and phrase in data(path)
    ]
