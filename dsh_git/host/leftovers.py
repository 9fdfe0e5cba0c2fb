"""A session's text that the host keeps outside its log."""

import hashlib
import os
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from dsh_git import platforms


def remove_spilled_output(log_ids: Collection[str]) -> None:
    """Remove the long tool results that the host wrote to temporary folders named for these logs."""
    for folder in _spill_folders(log_ids):
        with suppress(FileNotFoundError):  # The system clears out its temporary directory too.
            platforms.remove_tree(folder)


def _spill_folders(log_ids: Collection[str]) -> list[Path]:
    folders = []
    for log_id in log_ids:
        digest = hashlib.sha256(log_id.encode(errors="replace")).hexdigest()
        folders += _own_temporary_folders(f"dsh-spill-*/session-{digest[:12]}")
    return folders


def remaining(home: Path, log_ids: Collection[str]) -> list[Path]:
    """Return what may still hold their text. Sessions share these, and a running host rewrites them."""
    if not log_ids:
        return []
    found = []
    schedule_file = home / "storages" / "schedule.json"
    with suppress(OSError):
        schedule = schedule_file.read_text("utf-8", "replace")
        if any(log_id in schedule for log_id in log_ids):
            found.append(schedule_file)
    found += [folder for folder in _own_temporary_folders("dsh-subprocess-*") if any(folder.iterdir())]
    return found


def _own_temporary_folders(pattern: str) -> list[Path]:
    """Find real folders that we may write, in a temporary directory that other users share."""
    root = Path(tempfile.gettempdir()).resolve()
    return [
        path
        for path in root.glob(pattern)
        if path.is_dir() and path.resolve() == path and os.access(path, os.R_OK | os.W_OK)
    ]
