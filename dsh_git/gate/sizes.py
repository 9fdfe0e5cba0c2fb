"""Exports that a forge would refuse for their size, which it says only once they are committed."""

import re
from itertools import accumulate

from dsh_git import limits
from dsh_git.exports import Export
from dsh_git.git import Repository
from dsh_git.messages import Reason

_SMALLEST_LIMIT = 64 * limits.KIB  # Below it, nobody is asked.


def _configured_limit(repo: Repository) -> int | None:
    if repo.config("dsh.maxFileSize") is None:
        return None
    value = int(repo.text("config", "--type=int", "--get", "dsh.maxFileSize"))
    return value if value > 0 else limits.EXPORT_BYTES


def exceeded_limit(repo: Repository, size: int) -> int | None:
    """Return the limit that a file of this size is over, if there is one."""
    if size <= _SMALLEST_LIMIT:
        return None
    limit = _configured_limit(repo) or limits.FORGE_FILE_BYTES
    return limit if size > limit else None


def would_be_refused(repo: Repository, size: int) -> bool:
    """Tell whether a size stops a commit. Only a limit that is set, or a forge known to have it, does."""
    if not exceeded_limit(repo, size):
        return False
    if _configured_limit(repo) is not None:
        return True
    return bool(re.search(r"[@/.]git(hub|lab)\.com[:/]", repo.text("remote", "-v")))


def advice(export: Export, size: int, limit: int) -> Reason:
    """Say that an export is too large, and up to which turn its conversation would fit."""
    events = export.conversation.events
    ends = [*accumulate(len(line) + 2 for line in events.lines())]
    room = 0.9 * limit * ends[-1] / size
    begun = sum(kind == "turn/start" and end < room for kind, end in zip(events.types, ends, strict=True))
    last_whole_turn = begun - 1
    if last_whole_turn > 0:
        way = Reason("share-earlier-turns", session=export.id, turn=last_whole_turn)
    else:
        way = Reason("share-the-file")
    return Reason("too-large-for-forge", size=limits.describe(size), limit=limits.describe(limit), way=way)
