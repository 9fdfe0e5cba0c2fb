"""The files that Git would not publish, but that hold only what the session itself made."""

import os
import re
import tempfile
from pathlib import Path

from dsh_git.privacy.file_uses import Uses
from dsh_git.privacy.private_paths import is_build_output
from dsh_git.system import birth

_LOG_NAME = re.compile(r"(?i).*(\.(log|out|err)(\.\w+)?|(log|output|results?|errors?)\.txt)")
_SPILL = "dsh-spill-"  # The host keeps the whole of a long output there.


class OwnFiles:
    """Scratch files in the temporary folder, and logs of its commands. It is given the calls in order."""

    def __init__(self, started: float) -> None:
        self._started = started
        self._folders = {
            Path(os.path.realpath(folder)) for folder in (tempfile.gettempdir(), "/tmp", "/var/tmp")
        }
        self._made: set[Path] = set()
        self._private: set[Path] = set()

    def _is_temporary(self, path: Path) -> bool:
        is_at_home = path.is_relative_to(Path.home()) and not any(
            one.is_relative_to(Path.home()) for one in self._folders
        )
        return not is_at_home and not self._folders.isdisjoint(path.parents)

    def note(self, uses: Uses, private: dict[str, str]) -> None:
        """Take in what a call makes. What it makes from a private file is private too."""
        written = {Path(os.path.realpath(path)) for path in uses.written}
        read = {Path(os.path.realpath(path)) for path in uses.read if path in private and not self.has(path)}
        read -= {path for path in read if not written.isdisjoint((path, *path.parents))}
        self._private |= read
        for name in uses.written:
            path = Path(os.path.realpath(name))
            is_outside = private.get(name, "").startswith(("/", "~")) or os.path.isabs(private.get(name, ""))
            is_scratch = is_outside and self._is_temporary(path) and not self._is_older(path)
            if read:
                self._made.discard(path)
                self._private.add(path)
            elif path not in self._private and (is_scratch or _LOG_NAME.fullmatch(path.name)):
                self._made.add(path)

    def _is_older(self, path: Path) -> bool:
        """A folder that was there before the session may hold anything."""
        return path.is_dir() and birth.predates(str(path), path.stat(), int(self._started * 1e9))

    def note_withheld(self, output: str) -> None:
        self._private |= {
            Path(os.path.realpath(path)) for path in re.findall(rf"\S*/{_SPILL}\S*[\w]", output)
        }

    def has(self, name: str) -> bool:
        path = Path(os.path.realpath(name))
        if not self._private.isdisjoint((path, *path.parents)):
            return False
        return _SPILL in name or not self._made.isdisjoint((path, *path.parents))


def is_generated(name: str) -> bool:
    """Tell whether a file is a log or build output. Its lines turn up in outputs without its being read."""
    return bool(_LOG_NAME.fullmatch(os.path.basename(name))) or is_build_output(name)
