"""The files that Git would not publish, but that hold only what the session itself made."""

import os
import re
import tempfile
from pathlib import Path

from dsh_git import files
from dsh_git.privacy.file_uses import FileUses
from dsh_git.privacy.private_paths import is_build_output
from dsh_git.system import birth

_LOG_NAME = re.compile(r"(?i).*(\.(log|out|err)(\.\w+)?|(log|output|results?|errors?)\.txt)")
_TABLE = re.compile(r"(?i).*\.(csv|tsv|sql|jsonl|ndjson|xlsx?|parquet|sqlite3?|db)")
_JOB_START_SECONDS = 2
_CLOCK_TICK_SECONDS = 0.025
_SPILL = "dsh-spill-"  # The host keeps the whole of a long output there.
# The path above that folder may have spaces, so a text does not tell where it starts.
_FROM_SPILL_ON = re.compile(rf"{_SPILL}\S*\w")


class OwnFiles:
    """A session's scratch files in the temporary folder, and the logs of its commands.

    It is given the calls in order.
    """

    def __init__(self, started: float) -> None:
        self._started = started
        self._temporary_folders = {_real(folder) for folder in (tempfile.gettempdir(), "/tmp", "/var/tmp")}
        self._made: set[Path] = set()
        self._private: set[Path] = set()
        self._derived: set[Path] = set()  # From a private file.
        self._private_spills: set[str] = set()
        self._runs: list[tuple[float, float]] = []

    def _is_temporary(self, path: Path) -> bool:
        """Tell whether a path is in a temporary folder, and not in a home that lies in one."""
        home = Path.home()
        if path.is_relative_to(home) and not any(one.is_relative_to(home) for one in self._temporary_folders):
            return False
        return not self._temporary_folders.isdisjoint(path.parents)

    def note(self, uses: FileUses, private: dict[str, str]) -> None:
        """Take in what a call makes. What it makes from a private file is private too."""
        written = {_real(path) for path in uses.written}
        read = {_real(path) for path in uses.read if path in private and not self.has(path)}
        read = {path for path in read if not _is_within(path, written)}
        self._private |= read
        for name in uses.written:
            path = _real(name)
            shown_as = private.get(name, "")
            is_outside = shown_as.startswith(("/", "~")) or os.path.isabs(shown_as)
            is_scratch = is_outside and self._is_temporary(path)
            if (path.is_dir() or name in uses.touched) and self._is_older(path):
                continue  # It was there before the session, and may hold anything.
            if read:
                self._made.discard(path)
                self._private.add(path)
                self._derived.add(path)
            elif path not in self._private and (is_scratch or is_log(name)):
                self._made.add(path)

    def _is_older(self, path: Path) -> bool:
        """Tell whether a file was there before the session began."""
        return path.exists() and birth.predates(str(path), path.stat(), int(self._started * 1e9))

    def _is_unchanged(self, path: str) -> bool:
        """Tell whether a file has not been written since the session began."""
        return os.path.exists(path) and os.path.getmtime(path) < self._started

    def note_run(self, start: float, end: float) -> None:
        """Take in when a call ran. A job that it started may open its log a moment later."""
        self._runs.append((start, end + _JOB_START_SECONDS))

    def _was_begun_by_a_call(self, path: Path) -> bool:
        """Tell whether a file came into being while one of the calls ran."""
        if not path.is_file() or self._is_older(path):
            return False
        born = birth.born_ns(str(path), path.stat()) / 1e9
        return any(start - _CLOCK_TICK_SECONDS <= born <= end for start, end in self._runs)

    def is_fresh_build(self, path: str, name: str) -> bool:
        """Tell whether a file was built in the session."""
        is_private = _real(path) in self._derived
        return is_built_from_code(name) and not (is_private or self._is_unchanged(path))

    def note_withheld(self, output: str) -> None:
        """Take in an output that was withheld. The file that holds the whole of it is private too."""
        self._private_spills |= _spills_in(output)

    def has(self, name: str) -> bool:
        """Tell whether a file holds only what the session itself made."""
        path = _real(name)
        is_private_spill = any(
            files.is_within(spill, self._private_spills) for spill in _spills_in(str(path))
        )
        if is_private_spill or _is_within(path, self._private):
            return False
        is_made = _SPILL in name or _is_within(path, self._made)
        return is_made or (is_log(name) and self._was_begun_by_a_call(path))


def _spills_in(text: str) -> set[str]:
    """Return the host's files of whole outputs that a text names, each in one spelling."""
    return {re.sub(r"[\\/]+", "/", path).lower() for path in _FROM_SPILL_ON.findall(text)}


def _real(path: str) -> Path:
    return Path(os.path.realpath(path))


def _is_within(path: Path, places: set[Path]) -> bool:
    return not places.isdisjoint((path, *path.parents))


def is_log(name: str) -> bool:
    return bool(_LOG_NAME.fullmatch(os.path.basename(name)))


def is_generated(name: str) -> bool:
    """Tell whether a file is a log or build output. Its lines turn up in outputs without its being read."""
    return is_log(name) or is_build_output(name)


def is_built_from_code(name: str) -> bool:
    """Tell whether a file is in a build's folder. A table there is data, and no product of the code."""
    return is_build_output(name) and not _TABLE.fullmatch(name)
