"""A session's work in another worktree that commits have since brought into this one."""

from dataclasses import replace

from dsh_git import files, journal, line_ends
from dsh_git.journal import Entry, History
from dsh_git.journal.states import ABSENT, Copied, Directory
from dsh_git.rollback.disk import Disk


def add_to(history: History, disk: Disk) -> History:
    """Return the history with that work among its own entries."""
    arrived = [entry for other in history.elsewhere for entry in _arrived_from(other, history, disk)]
    if not arrived:
        return history
    return replace(history, entries=journal.private.in_order([*history.entries, *arrived]))


def _arrived_from(other: History, history: History, disk: Disk) -> list[Entry]:
    """Return the entries of another worktree whose work has come into HEAD here since the baseline."""
    assert history.baseline is not None and other.baseline is not None
    own = [entry for entry in other.entries if entry.certain and entry.change and not entry.is_set_aside]
    chains: dict[str, list[Entry]] = {}
    for entry in own:
        if entry.change and entry.change.contents:
            chains.setdefault(entry.path, []).append(entry)
    first = history.baseline.head
    texts = history.project.repo.read_objects(
        f"{commit}:{path}" for path in chains for commit in ("HEAD", first)
    )
    arrived = []
    for path, chain in chains.items():
        then = texts.get(f"{first}:{path}")
        now = texts.get(f"HEAD:{path}")
        is_new = [_shows(now, entry, disk) and not _shows(then, entry, disk) for entry in chain]
        if now != then and any(is_new):
            last = max(index for index, new in enumerate(is_new) if new)
            arrived += [entry for entry in chain[: last + 1] if not _shows(then, entry, disk)]
    parents = {parent for entry in arrived for parent in files.parents(entry.path)}
    for entry in own:
        if entry.path in parents and entry.change and isinstance(entry.change.after, Directory):
            arrived.append(entry)
    return [replace(entry, key=f"@{other.baseline.worktree}:{entry.key}", head=first) for entry in arrived]


def _shows(committed: bytes | None, entry: Entry, disk: Disk) -> bool:
    """Tell whether a committed version of a file, or its absence, has an entry's change."""
    change = entry.change
    assert change is not None
    if committed is None or not isinstance(change.after, Copied):
        return committed is None and change.after == ABSENT
    text = line_ends.to_lf(committed)
    after = line_ends.to_lf(disk.data(change.path, change.after))
    if text == after or not isinstance(change.before, Copied):
        return text == after
    before = line_ends.to_lf(disk.data(change.path, change.before))
    return disk.merge(after, text, before) not in (None, text)
