"""Exports that a forge would refuse for their size, which it says only once they are committed."""

import re
from itertools import accumulate

from dsh_git import limits
from dsh_git.exports import Export
from dsh_git.git import Repository
from dsh_git.messages import Reason

_SMALLEST_LIMIT = 64 * limits.KIB  # Below it, nobody is asked.


def _configured(repo: Repository) -> int | None:
    if repo.config("dsh.maxFileSize") is None:
        return None
    value = int(repo.text("config", "--type=int", "--get", "dsh.maxFileSize"))
    return value if value > 0 else limits.EXPORT_BYTES


def exceeded_limit(repo: Repository, size: int) -> int | None:
    if size <= _SMALLEST_LIMIT:
        return None
    limit = _configured(repo) or limits.FORGE_FILE_BYTES
    return limit if size > limit else None


def would_be_refused(repo: Repository, size: int) -> bool:
    """Only a limit that is set, or a forge that is known to have it, stops a commit."""
    if not exceeded_limit(repo, size):
        return False
    return _configured(repo) is not None or bool(
        re.search(r"[@/.]git(hub|lab)\.com[:/]", repo.text("remote", "-v"))
    )


def advice(export: Export, size: int, limit: int) -> Reason:
    """With the last turn up to which the conversation would fit."""
    events = export.conversation.events
    ends = [*accumulate(len(line) + 2 for line in events.lines())]
    room = 0.9 * limit * ends[-1] / size
    turn = sum(kind == "turn/start" and end < room for kind, end in zip(events.types, ends, strict=True)) - 1
    way = (
        Reason("share-earlier-turns", session=export.id, turn=turn) if turn > 0 else Reason("share-the-file")
    )
    return Reason("too-large-for-forge", size=limits.describe(size), limit=limits.describe(limit), way=way)
