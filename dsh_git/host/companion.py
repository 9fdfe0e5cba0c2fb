"""Our own folder in the host's home. Unlike `.git`, a sandboxed agent cannot write there."""

import json
from contextlib import suppress
from pathlib import Path

from dsh_git import files
from dsh_git.host import tools
from dsh_git.jsontext import Object


def folder(home: Path) -> Path:
    return home / "dsh-git"


def _registration(home: Path, common_dir: Path) -> Path:
    return folder(home) / "repositories" / f"{files.name_for(str(common_dir))}.json"


def register(home: Path, common_dir: Path, root: Path) -> None:
    files.write_record(_registration(home, common_dir), {"root": str(root)})


def unregister(home: Path, common_dir: Path) -> None:
    files.remove(_registration(home, common_dir))


def is_registered(home: Path, common_dir: Path) -> bool:
    return _registration(home, common_dir).exists()


def registered_roots(home: Path) -> list[Path]:
    records = map(files.read_record, folder(home).glob("repositories/*.json"))
    return sorted(root for record in records if record and (root := Path(record["root"])).is_dir())


def _ledger(home: Path, session_id: str) -> Path:
    return folder(home) / "seen" / f"{files.name_for(session_id)}.json"


def events_seen(home: Path, session_id: str) -> int | None:
    """How much of a session this machine has loaded, or held before it was deleted."""
    record = files.read_record(_ledger(home, session_id))
    return None if record is None else int(record["events"])


def mark_seen(home: Path, session_id: str, events: int) -> None:
    files.write_record(_ledger(home, session_id), {"events": max(events, events_seen(home, session_id) or 0)})


def gaps(home: Path) -> list[Object]:
    """The calls that the plugin could not have tracked, because the worker failed."""
    found = []
    with suppress(FileNotFoundError), open(folder(home) / "gaps.jsonl", "rb") as file:
        for line in file:
            with suppress(ValueError, KeyError, TypeError):
                if tools.can_write((gap := json.loads(line))["tool"]):
                    found.append({key: gap.get(key) for key in ("session", "cwd", "turn", "tool", "reason")})
    return found
