"""Three-way merges of raw bytes."""

import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from dsh_git.git import command

# No repository and no settings, so that the same three texts always give the same result.
_ALONE = {"GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_MARKER = 61  # Longer than the markers that a file may already hold.
_MOST_CONFLICTS = 127  # The exit status counts them. A higher one is an error.


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]


def merge(base: bytes, ours: bytes, theirs: bytes, scratch: Path) -> bytes | None:
    """Return both sides' edits to `base`, or None if they overlap. `scratch` must be a private directory."""
    if base == theirs or ours == theirs:
        return ours
    if base == ours:
        return theirs
    if any(map(is_binary, (base, ours, theirs))):
        return None
    merged, clash_count = _merge_file(base, ours, theirs, scratch)
    return None if clash_count else merged


class Clash(NamedTuple):
    """Lines that both sides changed. `line` is where they start, in the result that takes theirs."""

    line: int
    ours: list[bytes]
    theirs: list[bytes]


def merge_taking_theirs(base: bytes, ours: bytes, theirs: bytes, scratch: Path) -> tuple[bytes, list[Clash]]:
    """Merge texts, and return the result with its clashes. Only where the edits overlap are ours lost."""
    marked, _ = _merge_file(base, ours, theirs, scratch, f"--marker-size={_MARKER}")
    pattern = rb"(?ms)^<{%d} ours\r?\n(.*?)^={%d}\r?\n(.*?)^>{%d} theirs\r?\n" % ((_MARKER,) * 3)
    pieces = re.split(pattern, marked)
    clashes = []
    line = 1
    for common, our_lines, their_lines in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
        line += common.count(b"\n")
        clashes.append(Clash(line, ours=our_lines.splitlines(), theirs=their_lines.splitlines()))
        line += their_lines.count(b"\n")
    merged, _ = _merge_file(base, ours, theirs, scratch, "--theirs")
    return merged, clashes


def _merge_file(base: bytes, ours: bytes, theirs: bytes, scratch: Path, *options: str) -> tuple[bytes, int]:
    """Run `git merge-file`, and return its result and the number of conflicts."""
    texts = {"ours": ours, "base": base, "theirs": theirs}
    with tempfile.TemporaryDirectory(prefix="merge-", dir=scratch) as directory:
        for name, data in texts.items():
            Path(directory, name).write_bytes(data)
        result = command.attempt(Path(directory), "merge-file", "--stdout", *options, *texts, env=_ALONE)
    if not 0 <= result.returncode <= _MOST_CONFLICTS:
        raise command.GitError("git-failed", command="merge-file", complaint=command.complaint(result))
    return result.stdout, result.returncode
