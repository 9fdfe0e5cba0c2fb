"""The facts about a scan's changes that do not depend on which call was running."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

from dsh_git import files, git
from dsh_git.journal import Change, states
from dsh_git.journal.resources import Resource
from dsh_git.journal.states import ABSENT, Bulk, Copied, Directory, File, Uncovered, Why, why_uncovered
from dsh_git.shell import programs
from dsh_git.store.records import Activity, Doubt, Sighting
from dsh_git.tracking import coverage
from dsh_git.tracking.workspace import Workspace

_LATELY_SECONDS = 120
_MOST_EDITS = 500
_PROGRAM_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90\x00")


def of(
    workspace: Workspace, found: Sequence[Resource], activities: Collection[Activity], time: float
) -> list[Sighting]:
    changes = [resource.change for resource in found if resource.change]
    roles = {claim.role for activity in activities for claim in activity.claims.writes}
    leaves_artifacts = any(activity.claims.reach != "nothing" for activity in activities)
    gits = _gits_versions(workspace, changes) if "restores" in roles else set()
    contested = {
        path for path, when in workspace.database.others_edits().items() if time - when < _LATELY_SECONDS
    }
    new_folders = {
        change.path for change in changes if change.before == ABSENT and not isinstance(change.after, Copied)
    }
    sightings = []
    for resource, change in zip(found, changes, strict=True):
        sighting = Sighting(
            time,
            change.to_record(),
            min(resource.other_ends, default=None),
            is_contested=change.path in contested,
        )
        with suppress(OSError):
            status = os.lstat(workspace.project.repo.root / change.path)
            sighting.modified_ns, sighting.changed_ns = status.st_mtime_ns, status.st_ctime_ns
        sighting.is_gits_version = change.path in gits and not (
            resource.other_ends and change.after == ABSENT
        )
        sighting.is_layout_only = "formats" in roles and _is_layout_only(workspace, change)
        sighting.adds_words_only = "fixes" in roles and _adds_words_only(workspace, change)
        sighting.is_artifact = leaves_artifacts and _is_artifact(workspace, change, new_folders)
        sightings.append(sighting)
    return sightings


def note_others_edits(workspace: Workspace, paths: Sequence[str], now: float) -> None:
    """Remember the files that someone is working on."""
    times = workspace.database.others_edits()
    for path in paths[:_MOST_EDITS]:
        with suppress(OSError):
            times[path] = os.lstat(workspace.project.repo.root / path).st_mtime
    recent = sorted(
        (item for item in times.items() if now - item[1] < _LATELY_SECONDS), key=lambda item: -item[1]
    )
    workspace.database.set_others_edits(dict(recent[:_MOST_EDITS]))


def _gits_versions(workspace: Workspace, changes: list[Change]) -> set[str]:
    """The paths that are now just as HEAD or the index has them."""
    repo = workspace.project.repo
    known = repo.blob_ids(f"{place}:{change.path}" for change in changes for place in ("HEAD", ":0"))
    found = set()
    for change in changes:
        blobs = [known.get(f"{place}:{change.path}") for place in ("HEAD", ":0")]
        if isinstance(change.after, Copied):
            data = states.data_of(change.after, workspace.database.contents)
            is_same = any(
                repo.blob_id([text], len(text)) in blobs for text in {data, data.replace(b"\r\n", b"\n")}
            )
        else:
            is_same = change.after == ABSENT and None in blobs
        found |= {change.path} if is_same else set()
    return found


def _is_layout_only(workspace: Workspace, change: Change) -> bool:
    """A formatter moves white space and punctuation. It may respell a number, and adds or drops no word."""
    if not (isinstance(change.before, File) and isinstance(change.after, File)):
        return False

    def substance(data: bytes) -> Counter[int]:
        return Counter(re.sub(rb"[^a-z1-9\x80-\xff]", b"", re.sub(rb"""\bu(?=['"])""", b"", data.lower())))

    before, after = (states.data_of(side, workspace.database.contents) for side in change.sides)
    return not git.is_binary(after) and substance(before) == substance(after)


def _adds_words_only(workspace: Workspace, change: Change) -> bool:
    before, after = (states.data_of(side, workspace.database.contents) for side in change.sides)
    has_new_words = bool(set(re.findall(rb"\w+", after)) - set(re.findall(rb"\w+", before)))
    return has_new_words and not Counter(before.splitlines()) - Counter(after.splitlines())


def is_cache(path: str) -> bool:
    return "node_modules/.cache" in path or any(
        name in programs.CACHE_FOLDERS or name.endswith(".egg-info") for name in path.split("/")
    )


def _is_artifact(workspace: Workspace, change: Change, new_folders: set[str]) -> bool:
    path, root = change.path, workspace.project.repo.root
    outputs = (
        place for place in (*files.parents(path), path) if place.rpartition("/")[2] in programs.OUTPUT_FOLDERS
    )
    if is_cache(path) or path.endswith(programs.ARTIFACT_ENDINGS) or not new_folders.isdisjoint(outputs):
        return True
    if (compiled := re.fullmatch(r"(.*?)\.(d\.ts|js)", path)) and (root / f"{compiled[1]}.ts").exists():
        return True
    is_program = isinstance(change.after, File) and change.after.is_executable
    return is_program and states.data_of(change.after, workspace.database.contents).startswith(_PROGRAM_MAGIC)


def risky(
    changes: Collection[Change], moved_in: Collection[str], *, is_command_known: bool
) -> dict[str, Doubt]:
    """Changes whose undoing could destroy or break what we do not cover, whoever made them."""
    removed = (change.before for change in changes if change.after == ABSENT and not is_cache(change.path))
    lost = [
        state
        for state in removed
        if isinstance(state, Bulk | Uncovered) and why_uncovered(state) is not Why.DEPENDENCY_DIRECTORY
    ]
    found: dict[str, Doubt] = dict.fromkeys(moved_in, "only-copy")
    if lost and not is_command_known:  # A known command says what it copies from.
        found |= {
            change.path: "only-copy"
            for change in changes
            if change.before == ABSENT and not isinstance(change.after, Directory)
        }
    # Files must stay with a .git that has moved, or that belongs to a submodule or a linked worktree.
    gits = [change for change in changes if coverage.is_nested_git(change.path)]
    has_moved = len({change.after == ABSENT for change in gits}) > 1
    tied = (change for change in gits if has_moved or why_uncovered(change.after) is Why.LINK_TO_HISTORY)
    roots = {change.path.rpartition("/")[0] for change in tied}
    return found | {
        change.path: "tied-to-git" for change in changes if roots and files.is_within(change.path, roots)
    }
