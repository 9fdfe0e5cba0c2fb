"""The facts about a scan's changes that do not depend on which call was running."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from dsh_git import files, git, line_ends
from dsh_git.journal import Change, State, states
from dsh_git.journal.resources import Resource
from dsh_git.journal.states import (
    ABSENT,
    IGNORED,
    Bulk,
    Copied,
    Directory,
    File,
    LargeFile,
    Uncovered,
    UncoveredReason,
    why_uncovered,
)
from dsh_git.shell import programs
from dsh_git.store.records import Activity, Doubt, SeenChange
from dsh_git.track import coverage, formatter_changes
from dsh_git.track.workspace import Workspace

_LATELY_SECONDS = 180
_MOST_EDITS = 500
_PROGRAM_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90\x00")


def of(
    workspace: Workspace, found: Sequence[Resource], activities: Collection[Activity], time: float
) -> list[SeenChange]:
    """Return each change with its facts. Those that no running activity needs are not worked out."""
    changes = [resource.change for resource in found if resource.change]
    roles = {claim.role for activity in activities for claim in activity.claims.writes}
    leaves_artifacts = any(activity.claims.reach != "nothing" for activity in activities)
    needs_git = "restores" in roles or any(activity.claims.reach == "artifacts" for activity in activities)
    held = _held_by_git(workspace, changes if needs_git else [])
    is_contested = any(time - when < _LATELY_SECONDS for when in workspace.database.others_edits().values())
    seen_changes = []
    for resource, change in zip(found, changes, strict=True):
        other_end = min(resource.other_ends, default=None)
        seen_change = SeenChange(
            time=time, change=change.to_record(), other_end=other_end, is_contested=is_contested
        )
        with suppress(OSError):
            status = os.lstat(workspace.project.repo.root / change.path)
            seen_change.modified_ns = status.st_mtime_ns
            seen_change.changed_ns = status.st_ctime_ns
        if "restores" in roles:
            was_gits = _is_among(workspace, change.before, held[change.path])
            is_gits = _is_among(workspace, change.after, held[change.path])
            is_moved_away = bool(other_end) and change.after == ABSENT
            seen_change.is_gits_version = is_gits and not is_moved_away
            seen_change.is_beyond_git = was_gits and not is_gits and isinstance(change.after, File)
        seen_change.is_source_edit = any(held.get(change.path, ())) and _is_edit_of_source(change)
        seen_change.is_layout_only = "formats" in roles and _is_layout_only(workspace, change)
        seen_change.is_artifact = leaves_artifacts and _is_artifact(workspace, change)
        seen_changes.append(seen_change)
    return seen_changes


def note_others_edits(workspace: Workspace, paths: Sequence[str], now: float) -> None:
    """Remember the files that someone is working on."""
    times = workspace.database.others_edits()
    for path in paths[:_MOST_EDITS]:
        with suppress(OSError):
            times[path] = os.lstat(workspace.project.repo.root / path).st_mtime
    recent = [path for path, time in times.items() if now - time < _LATELY_SECONDS]
    recent.sort(key=lambda path: -times[path])
    workspace.database.set_others_edits({path: times[path] for path in recent[:_MOST_EDITS]})


def _held_by_git(workspace: Workspace, changes: list[Change]) -> dict[str, list[str | None]]:
    """Return each path's blob in HEAD and in the index, or None where that has none."""
    places = ("HEAD", ":0")
    blobs = workspace.project.repo.blob_ids(
        f"{place}:{change.path}" for change in changes for place in places
    )
    return {change.path: [blobs.get(f"{place}:{change.path}") for place in places] for change in changes}


def _is_among(workspace: Workspace, state: State, blobs: list[str | None]) -> bool:
    """Tell whether a state is one of these blobs, with either kind of line end. None stands for no file."""
    if not isinstance(state, Copied):
        return state == ABSENT and None in blobs
    data = states.data_of(state, workspace.database.contents)
    spellings = {data, line_ends.to_lf(data)}
    return any(workspace.project.repo.blob_id([text], len(text)) in blobs for text in spellings)


def _is_edit_of_source(change: Change) -> bool:
    is_generated = not programs.GENERATED_FOLDERS.isdisjoint(change.path.split("/"))
    return change.action == "modified" and change.path.endswith(programs.SOURCE_ENDINGS) and not is_generated


def _is_layout_only(workspace: Workspace, change: Change) -> bool:
    if not (isinstance(change.before, File) and isinstance(change.after, File)):
        return False
    before, after = (states.data_of(side, workspace.database.contents) for side in change.sides)
    return not git.is_binary(after) and formatter_changes.is_all_that_differs(before, after)


def is_cache(path: str) -> bool:
    return "node_modules/.cache" in path or any(
        name in programs.CACHE_FOLDERS or name.endswith(".egg-info") for name in path.split("/")
    )


def _is_artifact(workspace: Workspace, change: Change) -> bool:
    """Tell whether it is a cache, a new build folder that Git ignores, or what a compiler has written."""
    path = change.path
    if is_cache(path):
        return True
    if change.sides == (ABSENT, IGNORED):
        return path.rpartition("/")[2] in programs.OUTPUT_FOLDERS
    if not isinstance(change.after, File | LargeFile):
        return False
    if path.endswith(programs.ARTIFACT_ENDINGS):
        return True
    if compiled := re.fullmatch(r"(.*?)\.(d\.ts|js)", path):
        return change.before == ABSENT and (workspace.project.repo.root / f"{compiled[1]}.ts").exists()
    is_program = isinstance(change.after, File) and change.after.is_executable
    return is_program and states.data_of(change.after, workspace.database.contents).startswith(_PROGRAM_MAGIC)


def risky(
    changes: Collection[Change], moved_in: Collection[str], *, is_command_known: bool
) -> dict[str, Doubt]:
    """Return the paths whose undoing could destroy or break what we do not cover, whoever changed them."""
    removed = (change.before for change in changes if change.after == ABSENT and not is_cache(change.path))
    lost = [
        state
        for state in removed
        if isinstance(state, Bulk | Uncovered)
        and why_uncovered(state) is not UncoveredReason.DEPENDENCY_DIRECTORY
    ]
    found: dict[str, Doubt] = dict.fromkeys(moved_in, "only-copy")
    if lost and not is_command_known:  # A known command says what it copies from.
        found |= {
            change.path: "only-copy"
            for change in changes
            if change.before == ABSENT and not isinstance(change.after, Directory)
        }
    if roots := _roots_tied_to_git(changes):
        found |= {change.path: "tied-to-git" for change in changes if files.is_within(change.path, roots)}
    return found


def _roots_tied_to_git(changes: Collection[Change]) -> set[str]:
    """Return the folders whose files must stay with their .git.

    That is so if it has moved, or belongs to a submodule or a linked worktree.
    """
    gits = [change for change in changes if coverage.is_nested_git(change.path)]
    is_one_gone = any(change.after == ABSENT for change in gits)
    has_moved = is_one_gone and any(change.after != ABSENT for change in gits)
    tied = (
        change
        for change in gits
        if has_moved or why_uncovered(change.after) is UncoveredReason.LINK_TO_HISTORY
    )
    return {change.path.rpartition("/")[0] for change in tied}
