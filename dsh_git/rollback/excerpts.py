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
    """What some entries did to one path."""
    if any(entry.patch is not None for entry in chain):
        return b"".join(entry.patch or b"" for entry in chain)
    changes = states.joined([entry.change for entry in chain if entry.change]).get(chain[0].path, ())
    return b"".join(hunks_between(change, disk) for change in changes)


def hunks_between(change: Change, disk: Disk) -> bytes:
    with suppress(DshGitError):
        texts = [disk.data(change.path, side) if isinstance(side, Copied) else b"" for side in change.sides]
        if not any(git.is_binary(text) or len(text) > _LARGEST_FILE for text in texts):
            return git.patches.between(*texts)
    return b""


def _whole_texts(path: str, changes: Sequence[Change], disk: Disk) -> Iterator[bytes]:
    yield disk.read(path)[1]
    for side in {side for change in changes for side in change.sides if isinstance(side, Copied)}:
        with suppress(DshGitError):
            yield disk.data(path, side)


def shown(
    hunks: Mapping[str, bytes], changes: Mapping[str, Sequence[Change]], disk: Disk, project: Project
) -> dict[str, list[str]]:
    """Redacted, and cut short. Each version is read whole too, since a hunk can lack a secret's name."""
    texts = [data.decode(errors="replace") for data in hunks.values()]
    if any(texts):
        context = [
            text[:_LARGEST_FILE].decode(errors="replace")
            for path in hunks
            if hunks[path]
            for text in _whole_texts(path, changes.get(path, ()), disk)
        ]
        texts = redaction.mask([texts, context], project.rules_for_names)[0]
    return {
        path: _cut(line_ends.to_lf(text).removesuffix("\n").split("\n")) if text else []
        for path, text in zip(hunks, texts, strict=True)
    }


def _cut(lines: list[str]) -> list[str]:
    return [line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]] + ["..."] * (len(lines) > _MOST_LINES)
