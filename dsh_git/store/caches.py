"""What the private store keeps only to save time. Any of it can be removed."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dsh_git import files
from dsh_git.recordfile import RecordFile
from dsh_git.store import records

_CLEAN_RESULT_SECONDS = 30 * 24 * 3600


class Caches:
    """The places of the caches. `folder` gives the private store's folder, or a path inside it."""

    def __init__(self, folder: Callable[..., Path]) -> None:
        self._folder = folder

    @property
    def search_index(self) -> Path:
        return self._folder("search.db")

    @property
    def blob_summaries(self) -> Path:
        return self._folder() / "summaries.json"

    @property
    def titles(self) -> RecordFile[records.Titles]:
        return RecordFile(self._folder() / "titles.json", records.Titles)

    def reading(self, name: str) -> Path:
        """Return the place for something that was read from a session."""
        return self._folder() / "readings" / f"{files.name_for(name)}.json"

    def _readings(self) -> list[Path]:
        return list((self._folder() / "readings").glob("*"))

    def drop_readings(self) -> None:
        for path in self._readings():
            files.remove(path)

    def drop_texts(self) -> None:
        """Remove every cache that holds sessions' text.

        That is the surest way to take one session's text out of them. Each is made again when it is needed.
        """
        self.titles.remove()
        self.drop_readings()
        files.remove(self.blob_summaries)
        with files.locked(self._folder("search.lock")):
            files.remove(self.search_index)

    def is_known_clean(self, facts: str) -> bool:
        """Tell whether an earlier scan of what `facts` describe found nothing."""
        return (self._folder("clean") / files.name_for(facts)).exists()

    def mark_clean(self, facts: str) -> None:
        with suppress(OSError):  # Without the mark, it is only scanned again.
            folder = self._folder("clean")
            files.make_directory(folder)
            files.write_new(folder / files.name_for(facts), [], 0o600)

    def stale(self) -> list[Path]:
        """Return the files that `gc` removes."""
        oldest = time.time() - _CLEAN_RESULT_SECONDS
        aged = (path for path in self._folder("clean").glob("*") if path.lstat().st_mtime < oldest)
        return [*aged, self.blob_summaries, *self._readings()]
