"""Whose a change is. Nothing here reads or writes anything."""

import re
from collections.abc import Collection, Iterable

from dsh_git import files
from dsh_git.journal import Change
from dsh_git.journal.states import ABSENT, Bulk, Uncovered, Why, why_uncovered
from dsh_git.store.records import Activity
from dsh_git.tracking import coverage

_ARCHIVE = re.compile(r"\.(tar|tgz|gz|bz2|xz|zst|zip|7z)$")


def _is_running_call(activity: Activity) -> bool:
    return activity.is_alive and not activity.is_job


def suspects(activities: Iterable[Activity], finishing: str | None) -> list[Activity]:
    """For each session that could have made an unnamed change, the activity that speaks for it."""

    def likelihood(activity: Activity) -> tuple[bool, bool, bool]:
        return activity.named is None, _is_running_call(activity), activity.call == finishing

    # A running edit tool records its own paths. One that died may have written them.
    possible = (activity for activity in activities if activity.named is None or not activity.is_alive)
    return list({activity.session: activity for activity in sorted(possible, key=likelihood)}.values())


def is_certain(activity: Activity, all_suspects: Collection[Activity]) -> bool:
    return len(all_suspects) == 1 and _is_running_call(activity)


def doubtful_paths(changes: Collection[Change]) -> set[str]:
    """Changes that a session did make, but whose undoing could destroy or break what we do not cover."""
    removed = (change.before for change in changes if change.after == ABSENT)
    lost = [state for state in removed if why_uncovered(state) is not Why.DEPENDENCY_DIRECTORY]
    created = [change.path for change in changes if change.before == ABSENT]
    # After `gzip big`, or `tar cf` and `rm -r`, the new file is the only copy.
    doubtful = set(created) if any(isinstance(state, Bulk) for state in lost) else set()
    if any(isinstance(state, Uncovered) for state in lost):
        doubtful |= set(filter(_ARCHIVE.search, created))
    # Files must stay with a .git that has moved, or that belongs to a submodule or a linked worktree.
    gits = [change for change in changes if coverage.is_nested_git(change.path)]
    has_moved = len({change.after == ABSENT for change in gits}) > 1
    tied = (change for change in gits if has_moved or why_uncovered(change.after) is Why.LINK_TO_HISTORY)
    roots = {change.path.rpartition("/")[0] for change in tied}
    return doubtful | {change.path for change in changes if roots and files.is_within(change.path, roots)}
