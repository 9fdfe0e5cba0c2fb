"""Whose a change is. Nothing here reads or writes anything."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from dsh_git import files
from dsh_git.jsontext import Json
from dsh_git.tracking import coverage
from dsh_git.tracking.states import ABSENT, Change

_ARCHIVE = re.compile(r"\.(tar|tgz|gz|bz2|xz|zst|zip|7z)$")


@dataclass
class Activity:
    """A call or a background job. It lasts as long as one of its `processes`.

    `named` is set for an edit tool, which writes only those paths, and holds their earlier states.
    """

    session: str
    call: str
    turn: int
    tool: str
    processes: list[Json]
    is_job: bool = False
    named: dict[str, Json] | None = None
    memos: Json = None
    is_alive: bool = True

    @property
    def is_running_call(self) -> bool:
        return self.is_alive and not self.is_job


def suspects(activities: Iterable[Activity], finishing: str | None) -> list[Activity]:
    """For each session that could have made an unnamed change, the activity that speaks for it."""
    # A running edit tool records its own paths. One that died may have written them.
    possible = (one for one in activities if one.named is None or not one.is_alive)
    ranked = sorted(possible, key=lambda one: (one.named is None, one.is_running_call, one.call == finishing))
    return list({one.session: one for one in ranked}.values())


def is_certain(activity: Activity, all_suspects: Collection[Activity]) -> bool:
    return len(all_suspects) == 1 and activity.is_running_call


def doubtful_paths(changes: Collection[Change]) -> set[str]:
    """Changes that a session did make, but whose undoing could destroy or break what we do not cover."""
    lost = [
        one.before for one in changes if one.after == ABSENT and one.before.content != coverage.DEPENDENCIES
    ]
    created = [one.path for one in changes if one.before == ABSENT]
    # After `gzip big`, or `tar cf` and `rm -r`, the new file is the only copy.
    doubtful = set(created) if any(state.kind == "bulk" for state in lost) else set()
    if any(state.kind == "unknown" for state in lost):
        doubtful |= set(filter(_ARCHIVE.search, created))
    # Files must stay with a .git that has moved, or that belongs to a submodule or a linked worktree.
    gits = [one for one in changes if coverage.is_nested_git(one.path)]
    has_moved = len({one.after == ABSENT for one in gits}) > 1
    roots = {
        one.path.rpartition("/")[0] for one in gits if has_moved or one.after.content == coverage.GIT_LINK
    }
    return doubtful | {one.path for one in changes if roots and files.is_within(one.path, roots)}
