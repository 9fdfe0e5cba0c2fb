"""A session's text that the host keeps outside its log."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path


def remove_spilled_output(log_ids: Collection[str]) -> None:
    """The host writes a long tool result to a temporary folder that is named for its session."""
    for log_id in log_ids:
        name = f"session-{hashlib.sha256(log_id.encode(errors='replace')).hexdigest()[:12]}"
        for folder in _own(f"dsh-spill-*/{name}"):
            shutil.rmtree(folder, ignore_errors=True)


def remaining(home: Path, log_ids: Collection[str]) -> list[Path]:
    """What may still hold their text. Sessions share these, and a running host rewrites them."""
    found = list[Path]()
    with suppress(OSError):
        schedule = (path := home / "storages" / "schedule.json").read_text("utf-8", "replace")
        found += [path] if any(log_id in schedule for log_id in log_ids) else []
    return found + [folder for folder in _own("dsh-subprocess-*") if log_ids and any(folder.iterdir())]


def _own(pattern: str) -> list[Path]:
    """Real folders that we may write, in a temporary directory that other users share."""
    root = Path(tempfile.gettempdir()).resolve()
    return [
        path
        for path in root.glob(pattern)
        if path.is_dir() and path.resolve() == path and os.access(path, os.R_OK | os.W_OK)
    ]
