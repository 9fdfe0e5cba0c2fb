"""The lines of a file that a plan shows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from dsh_git import git, limits, redaction
from dsh_git.errors import DshGitError
from dsh_git.journal import Entry, states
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
    hunks = b""
    for change in states.joined([entry.change for entry in chain if entry.change]).get(chain[0].path, ()):
        with suppress(DshGitError):
            texts = [
                disk.data(change.path, side) if isinstance(side, Copied) else b"" for side in change.sides
            ]
            hunks += (
                b""
                if any(git.is_binary(text) or len(text) > _LARGEST_FILE for text in texts)
                else git.patches.between(*texts)
            )
    return hunks


def shown(hunks: Mapping[str, bytes], disk: Disk, project: Project) -> dict[str, list[str]]:
    """Redacted, and cut to a length. The whole files are read too, since a hunk can lack a secret's name."""
    texts = [data.decode(errors="replace") for data in hunks.values()]
    if any(texts):
        context = [
            disk.read(path)[1][:_LARGEST_FILE].decode(errors="replace") for path in hunks if hunks[path]
        ]
        texts = redaction.mask([texts, context], project.rules_for_names)[0]
    return {
        path: _cut(text.replace("\r\n", "\n").removesuffix("\n").split("\n")) if text else []
        for path, text in zip(hunks, texts, strict=True)
    }


def _cut(lines: list[str]) -> list[str]:
    return [line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]] + ["..."] * (len(lines) > _MOST_LINES)
