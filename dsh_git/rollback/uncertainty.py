"""What a rollback cannot be sure of: the changes to ask about."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dsh_git import git, journal, platforms, track
from dsh_git.journal import Change, Entry, History
from dsh_git.journal.states import ABSENT, IGNORED, Directory, File, Uncovered, UncoveredReason
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.parked_work import ParkedWork


def reassessed(entries: list[Entry], history: History, disk: Disk) -> list[Entry]:
    """Judge the entries again by what only the present shows.

    That is whether a copy's original is gone, and whether someone has used a new ignored folder.
    """
    entries = list(_with_returns(entries))
    unignores = any(entry.path.rpartition("/")[2] == ".gitignore" for entry in entries)
    last_at = {entry.path: entry for entry in entries}
    has_lost_source = {
        sources: not all(map(os.path.lexists, sources))
        for sources in {tuple(entry.sources) for entry in entries}
    }
    found = []
    for entry in entries:
        change = entry.change
        if not change or not history.baseline:
            found.append(entry)
            continue
        may_be_copy = change.after != ABSENT and not isinstance(change.after, Directory)
        may_be_only_copy = may_be_copy and has_lost_source[tuple(entry.sources)]
        made_ignored_folder = change.sides == (ABSENT, IGNORED) and last_at[entry.path] is entry
        if made_ignored_folder and _is_directory(disk.root / entry.path):
            is_untouched = _is_untouched(entry, disk, since=history.baseline.time)
            # Left in place without the rule that hid it, it would turn up as untracked.
            if is_untouched or unignores or entry.is_confirmed:
                entry = _with_whole_folder(entry, disk)
                may_be_only_copy = may_be_only_copy or not is_untouched
        if may_be_only_copy and not entry.is_confirmed:
            entry = replace(entry, certain=False, doubt="only-copy")
        found.append(entry)
    return found


def _is_untouched(entry: Entry, disk: Disk, *, since: float) -> bool:
    """Tell whether the ignored folder that an entry made holds nobody else's work."""
    return track.is_cache(entry.path) or _holds_only_files_from(disk.root / entry.path, since, entry.time)


def _with_whole_folder(entry: Entry, disk: Disk) -> Entry:
    """Return the entry with its ignored folder as one bulk, which a rollback can move aside."""
    whole = Change(entry.path, ABSENT, journal.package_part(disk.root / entry.path))
    return replace(entry, resource=replace(entry.resource, change=whole))


def with_lost_stashes(entries: list[Entry], history: History, parked_work: ParkedWork) -> list[Entry]:
    """Doubt the work that a stash took, if that stash is gone and the session did not throw it away.

    It may have come back, and a person may since have removed it on purpose.
    """
    dropped = {gap.reason.values.get("stash") for gap in history.gaps if gap.reason.code == "stash-dropped"}
    found = []
    for entry in entries:
        parking = entry.parked_in
        is_lost = parking and parked_work.has_left_the_stash(parking) and parking.commit[:12] not in dropped
        if is_lost and not entry.is_confirmed:
            entry = replace(entry, certain=False, doubt="stash-gone")
        found.append(entry)
    return found


def _with_returns(entries: list[Entry]) -> Iterator[Entry]:
    """Yield the entries, with a file that was moved out of the worktree and back known for what it is.

    Such a file is no stranger's, and we hold a copy of it.
    """
    last_at: dict[str, Entry] = {}
    for entry in entries:
        last = last_at.get(entry.path)
        last_at[entry.path] = entry
        change = entry.change
        if change and change.before == Uncovered(UncoveredReason.MOVED_IN):
            if last and last.change and last.change.sides == (change.after, ABSENT):
                resource = replace(entry.resource, change=last.change.inverse())
                entry = replace(entry, resource=resource, certain=last.certain, sources=())
        yield entry


def _is_directory(path: Path) -> bool:
    return path.is_dir() and not platforms.is_link(path)


def _holds_only_files_from(folder: Path, start: float, end: float) -> bool:
    """Tell whether every file below a folder was written between these times. In doubt, it was not."""
    with suppress(OSError):
        statuses = (
            os.lstat(Path(directory, name))
            for directory, _, names in platforms.walk(folder)
            for name in names
        )
        return all(start - 2 <= status.st_mtime and _last_changed(status) <= end for status in statuses)
    return False


def _last_changed(status: os.stat_result) -> float:
    """Return when a file was last touched. On Windows, its ctime is only the time of its creation."""
    is_edited_since = status.st_ctime < status.st_mtime < time.time()
    return status.st_mtime if is_edited_since else status.st_ctime


def _may_have_been_moved(
    status: os.stat_result, *, has_same_name: bool, session_began: float, recorded_at: float
) -> bool:
    """Tell whether a file's times fit one that a call made, and that was moved after it was recorded."""
    # A move renews the ctime, but not a move of the file's folder. On Windows it stays the time of creation.
    may_keep_ctime = has_same_name or platforms.SYSTEM == "win32"
    return status.st_ctime > (session_began if may_keep_ctime else recorded_at)


def moved_away(entries: list[Entry], history: History, disk: Disk) -> dict[str, str]:
    """Return the files that the session made and that are gone, each with the new path of its very text."""
    assert history.baseline is not None
    changes = [entry.change for entry in entries if entry.change and not entry.is_set_aside]
    runs = journal.states.joined(changes)
    gone = _made_and_gone(entries, runs, disk)
    if not gone:
        return {}
    repo = history.project.repo
    listing = repo.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    found = {}
    for path in git.split_paths(listing):
        if path in runs:
            continue
        with suppress(OSError):  # The index also lists files that are gone.
            status = os.lstat(disk.root / path)
            same_size = gone.get(status.st_size)
            if not same_size:
                continue
            entry = same_size.get(journal.states.content_of(disk.read(path)[0]))
            if entry is None:
                continue
            # A file that was there already is no move, however alike.
            is_new = _may_have_been_moved(
                status,
                has_same_name=os.path.basename(path) == os.path.basename(entry.path),
                session_began=history.baseline.time,
                recorded_at=entry.time,
            )
            if is_new and not repo.blob_ids([f"{entry.head}:{path}"]):
                found[entry.path] = path
    return found


def _made_and_gone(
    entries: list[Entry], runs: dict[str, list[Change]], disk: Disk
) -> dict[int, dict[str, Entry]]:
    """Return the last entry of each file that the session made and that is gone, by size and content."""
    gone: dict[int, dict[str, Entry]] = {}
    last_at = {entry.path: entry for entry in entries}
    for path, last in last_at.items():
        run = runs.get(path)
        if not run or run[0].before != ABSENT:
            continue
        made = run[-1].after
        if isinstance(made, File) and made.size and disk.read(path)[0] == ABSENT:
            gone.setdefault(made.size, {})[made.content] = last
    return gone
