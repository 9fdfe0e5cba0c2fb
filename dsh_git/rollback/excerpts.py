"""The lines of a file that a plan shows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from dsh_git import git, limits, line_ends, redaction
from dsh_git.errors import DshGitError
from dsh_git.journal import Change, Entry, states
from dsh_git.journal.states import Copied
from dsh_git.project import Project
from dsh_git.rollback.disk import Disk

_MOST_LINES = 200
_LONGEST_LINE = 500
_LARGEST_FILE = limits.MIB


def hunks_of(chain: Sequence[Entry], disk: Disk) -> bytes:
    """Return the hunks of what some entries did to one path."""
    if any(entry.patch is not None for entry in chain):
        return b"".join(entry.patch or b"" for entry in chain)
    changes = states.joined([entry.change for entry in chain if entry.change]).get(chain[0].path, ())
    return b"".join(hunks_between(change, disk) for change in changes)


def hunks_between(change: Change, disk: Disk) -> bytes:
    """Return a change's hunks. A binary or large file has none."""
    with suppress(DshGitError):  # A lost copy has no lines to show. A plan that needs it raises.
        texts = [disk.data(change.path, side) if isinstance(side, Copied) else b"" for side in change.sides]
        if not any(git.is_binary(text) or len(text) > _LARGEST_FILE for text in texts):
            return git.patches.between(*texts)
    return b""


def _whole_texts(path: str, changes: Sequence[Change], disk: Disk) -> Iterator[bytes]:
    """Yield a file as it is now, and each version of it that these changes have."""
    yield disk.read(path)[1]
    for side in {side for change in changes for side in change.sides if isinstance(side, Copied)}:
        with suppress(DshGitError):  # No hunk was made from a lost copy, so it has nothing to give away.
            yield disk.data(path, side)


def shown(
    hunks: Mapping[str, bytes], changes: Mapping[str, Sequence[Change]], disk: Disk, project: Project
) -> dict[str, list[str]]:
    """Return the lines of each path's hunks, redacted and cut short.

    Each version is read whole too, since a hunk can lack a secret's name.
    """
    texts = [data.decode(errors="replace") for data in hunks.values()]
    if any(texts):
        context = []
        for path in hunks:
            if hunks[path]:
                versions = _whole_texts(path, changes.get(path, ()), disk)
                context += [version[:_LARGEST_FILE].decode(errors="replace") for version in versions]
        texts = redaction.mask([texts, context], project.rules_for_names)[0]
    return {path: _first_lines(text) for path, text in zip(hunks, texts, strict=True)}


def _first_lines(text: str) -> list[str]:
    if not text:
        return []
    lines = line_ends.to_lf(text).removesuffix("\n").split("\n")
    first = [line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        first.append("...")
    return first
