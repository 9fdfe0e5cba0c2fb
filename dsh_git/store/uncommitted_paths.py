"""The paths at which a commit may need a trailer."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.recordfile import RecordFile
from dsh_git.store import records
from dsh_git.store.folder import StoreFolder


class UncommittedPaths:
    """The paths that saved sessions have changed. A save and the commit-msg hook both hold `lock`."""

    def __init__(self, folder: StoreFolder, lock: Callable[[], AbstractContextManager[object]]) -> None:
        self._folder = folder
        self._lock = lock

    @property
    def list_for_hook(self) -> Path:
        """Return the list of paths that the hook script reads, so that most commits never start Python."""
        return self._folder.path() / "uncommitted.txt"

    def read(self) -> dict[str, list[str]]:
        """Return by path the saved sessions whose change to it may not be committed yet."""
        with suppress(DshGitError):  # At worst a trailer is missed, until the next save.
            if record := self._file().read():
                return record.paths
        return {}

    def add(self, session_id: str, paths: set[str]) -> None:
        with self._lock():
            waiting = self.read()
            added = {path: sorted({*waiting.get(path, ()), session_id}) for path in paths}
            self._write(waiting | added)

    def drop(self, paths: set[str]) -> None:
        with self._lock():
            remaining = {path: ids for path, ids in self.read().items() if path not in paths}
            self._write(remaining)

    def _file(self) -> RecordFile[records.Uncommitted]:
        return RecordFile(self._folder.path() / "uncommitted.json", records.Uncommitted)

    def _write(self, sessions_by_path: dict[str, list[str]]) -> None:
        paths = {path: sessions for path, sessions in sessions_by_path.items() if sessions}
        self._file().write(records.Uncommitted(paths))
        files.write(self.list_for_hook, [os.fsencode(path) + b"\n" for path in paths])
