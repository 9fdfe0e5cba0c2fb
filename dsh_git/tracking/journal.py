"""The append-only record of what one session changed. docs/formats.md describes it."""

import json
import os
import time
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import get_args

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.jsontext import Json, Object
from dsh_git.tracking.states import Change, Kind, State

VERSION = 1


class DamagedJournalError(DshGitError):
    pass


@dataclass(frozen=True)
class Resource:
    """One thing that a call did. Only those that stand at a path have a `change`."""

    type: str
    name: str
    action: str
    owner: str
    change: Change | None = None
    details: Object = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """A resource, with the call that it came from. `key` is unique in its journal."""

    key: str
    turn: int
    call: str
    tool: str
    time: float
    certain: bool
    resource: Resource


@dataclass
class History:
    """A journal, read and folded."""

    session: str
    baseline: Object
    entries: list[Entry] = field(default_factory=list)
    undone: set[str] = field(default_factory=set)
    gaps: list[Object] = field(default_factory=list)
    head_moves: list[Object] = field(default_factory=list)
    last_turn: int = 0
    modified: float = 0

    def contents(self) -> set[str]:
        changes = (entry.resource.change for entry in self.entries if entry.resource.change)
        return {
            state.content for change in changes for state in (change.before, change.after) if state.is_stored
        }


def state_from(fields: Json) -> State:
    state = State(*fields)
    is_typed = (type(state.mode), type(state.content), type(state.size)) == (int, str, int)
    if not is_typed or state.kind not in get_args(Kind) or not 0 <= state.mode <= 0o7777:
        raise ValueError
    if state.kind in ("file", "link", "bulk") and not state.content.isalnum():
        raise ValueError
    return state


def change_from(fields: Object) -> Change:
    if not isinstance(fields["path"], str):
        raise TypeError
    return Change(fields["path"], state_from(fields["before"]), state_from(fields["after"]))


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, private_dir: Path, session: str) -> "Journal":
        return cls(private_dir / "journals" / f"{files.name_for(session)}.jsonl")

    @classmethod
    def all(cls, private_dir: Path) -> list["Journal"]:
        return [cls(path) for path in sorted(private_dir.glob("journals/*.jsonl"))]

    def exists(self) -> bool:
        return self.path.exists()

    def start(self, session: str, baseline: Object) -> None:
        files.make_directory(self.path.parent)
        files.write(
            self.path, [_line({"type": "baseline", "version": VERSION, "session": session, **baseline})]
        )

    def append(self, record_type: str, record: Object) -> None:
        with open(self.path, "r+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            if file.read(1) != b"\n":  # A crash tore the last line.
                file.seek(0)
                file.seek(file.truncate(file.read().rfind(b"\n") + 1))
            file.write(_line({"type": record_type, **record}))
            file.flush()
            files.sync(file.fileno())

    def append_call(
        self, turn: int, call: str, tool: str, resources: list[Resource], *, certain: bool
    ) -> None:
        record = {"turn": turn, "call": call, "tool": tool, "certain": certain}
        self.append("call", {**record, "resources": [asdict(resource) for resource in resources]})

    def _damaged(self, number: int) -> DamagedJournalError:
        return DamagedJournalError(
            f"the journal {self.path} is damaged at line {number}",
            hint="restore it from a backup; other sessions are not affected",
        )

    def _records(self) -> Iterator[tuple[int, Object]]:
        with open(self.path, "rb") as file:
            for number, line in enumerate(file, start=1):
                if not line.endswith(b"\n") and number > 1:
                    return
                checksum, _, body = line.rstrip(b"\n").partition(b" ")
                try:
                    if int(checksum, 16) != zlib.crc32(body):
                        raise ValueError
                    yield number, dict(json.loads(body))
                except (ValueError, TypeError, RecursionError):
                    raise self._damaged(number) from None

    def baseline(self) -> Object:
        _, record = next(self._records(), (1, {}))
        if type(record.get("version")) is int and record["version"] > VERSION:
            raise DamagedJournalError(f"{self.path} was written by a newer dsh-git", hint="upgrade dsh-git")
        expected = {"session": str, "worktree": str, "time": float, "files": int, "uncovered": dict}
        if not all(isinstance(record.get(name), kind) for name, kind in expected.items()):
            raise self._damaged(1)
        return record

    def read(self) -> History:
        baseline = self.baseline()
        history = History(baseline["session"], baseline, modified=self.path.stat().st_mtime)
        for number, record in self._records():
            try:
                _fold(history, number, record)
            except (ValueError, KeyError, TypeError):
                raise self._damaged(number) from None
        return history


def _line(record: Object) -> bytes:
    body = json.dumps({**record, "time": time.time()}, separators=(",", ":")).encode()
    return b"%08x %b\n" % (zlib.crc32(body), body)


def _fold(history: History, number: int, record: Object) -> None:
    match record["type"]:
        case "call":
            history.last_turn = max(history.last_turn, record["turn"])
            call = (int(record["turn"]), str(record["call"]), str(record["tool"]), float(record["time"]))
            for index, fields in enumerate(record["resources"]):
                resource = Resource(
                    **{**fields, "change": fields["change"] and change_from(fields["change"])}
                )
                history.entries.append(Entry(f"{number}.{index}", *call, record["certain"] is True, resource))
        case "rollback":
            history.undone = (history.undone | set(record["undone"])) - set(record["redone"])
        case "gap":
            history.gaps.append({key: record[key] for key in ("turn", "tool", "reason")})
        case "head":
            history.head_moves.append({key: record[key] for key in ("turn", "from", "to")})
        case "baseline":
            pass
        case _:
            raise ValueError
