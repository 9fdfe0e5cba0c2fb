"""Three-way merges of raw bytes."""

import os
import tempfile
from pathlib import Path

from dsh_git.git import command

# No repository and no settings, so that the same three texts always give the same result.
_ALONE = {"GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_MOST_CONFLICTS = 127  # The exit status counts them. A higher one is an error.


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]


def merge(base: bytes, ours: bytes, theirs: bytes, scratch: Path) -> bytes | None:
    """Both sides' edits to `base`, or None if they overlap. `scratch` must be a private directory."""
    if base == theirs or ours == theirs:
        return ours
    if base == ours:
        return theirs
    if any(map(is_binary, (base, ours, theirs))):
        return None
    texts = {"ours": ours, "base": base, "theirs": theirs}
    with tempfile.TemporaryDirectory(prefix="merge-", dir=scratch) as directory:
        for name, data in texts.items():
            Path(directory, name).write_bytes(data)
        result = command.attempt(Path(directory), "merge-file", "--stdout", *texts, env=_ALONE)
    if not 0 <= result.returncode <= _MOST_CONFLICTS:
        raise command.GitError("git-failed", command="merge-file", complaint=command.complaint(result))
    return None if result.returncode else result.stdout
