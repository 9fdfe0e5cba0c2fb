"""Taking one change, or a path's run of them, out of a state."""

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from dsh_git import git, line_ends
from dsh_git.journal import Change, State
from dsh_git.journal.states import ABSENT, Copied, Directory, File
from dsh_git.rollback.disk import Disk


class JoinedChange(NamedTuple):
    """Changes to one path that followed each other with nobody between, made one.

    A soft one is undone where the worktree shows it, and is no conflict where it does not.
    """

    change: Change
    is_soft: bool = False


def joined(changes: Iterable[Change], soft: Container[Change] = ()) -> dict[str, list[JoinedChange]]:
    """Return each path's changes, oldest first, made one wherever nobody else came between them.

    A soft one is never joined: what Git set aside may be back by now, so it must not cancel the work itself.
    """
    runs: dict[str, list[JoinedChange]] = {}
    for change in changes:
        run = runs.setdefault(change.path, [])
        is_soft = change in soft
        may_join = run and not is_soft and not run[-1].is_soft
        if may_join and run[-1].change.after == change.before:
            change = Change(change.path, run.pop().change.before, change.after)
        if change.before != change.after:
            run.append(JoinedChange(change, is_soft))
    return runs


def undo_all(disk: Disk, run: list[JoinedChange], state: State) -> State | None:
    """Return `state` without a path's run of changes, or None if someone else's work is in the way."""
    for change, is_soft in reversed(run):
        earlier = undo(disk, change, state)
        if earlier is None and not is_soft:
            return None
        state = earlier or state
    return state


def undo(disk: Disk, change: Change, state: State) -> State | None:
    """Return `state` without this one change, or None if someone else's work is in the way."""
    if state in change.sides:
        return change.before
    match change.before, change.after, state:
        case File() as before, File() as after, File() as present:
            merged = disk.merge(*_texts(disk, change.path, after, present, before))
            return None if merged is None else disk.remember(merged, _mode_for(before, after, present))
        case File() as before, _, File() as present if before.content == present.content:
            return state  # It is back already, with another mode.
        case _, File() as after, File() as present if _is_checkout(disk, change.path, present, after):
            return change.before
        case Directory(), _, Directory():
            return state  # Someone else set its mode.
        case _, Directory(), Directory():
            return change.before
        case Directory(), Directory(), _ if state == ABSENT:
            return state
    return None


def overwrite(disk: Disk, change: Change, state: State) -> tuple[State, bytes]:
    """Force a change that `undo` refuses. Return the state that this gives, and hunks of the lost lines."""
    before, after = change.sides
    if isinstance(before, File) and isinstance(after, File) and isinstance(state, File):
        texts = _texts(disk, change.path, after, state, before)
        if not any(map(git.is_binary, texts)):
            merged, clashes = disk.merge_taking_theirs(*texts)
            return disk.remember(merged, _mode_for(before, after, state)), b"".join(map(_hunk, clashes))
    # The whole of it goes, and what someone else wrote is how it differs from what the session left.
    left = disk.data(change.path, after) if isinstance(after, Copied) else b""
    found = disk.data(change.path, state) if isinstance(state, Copied) else b""
    is_text = isinstance(state, File) and not git.is_binary(left) and not git.is_binary(found)
    hunks = git.patches.between(found, left) if is_text else b""
    if not isinstance(before, File):  # No line takes their place, and none around them stays.
        hunks = re.sub(rb"(?m)^\+.*\n", b"", hunks)
        hunks = re.sub(rb"(?m)^ ", b"-", hunks)
    return before, hunks


def _hunk(clash: git.Clash) -> bytes:
    header = b"@@ -%d,%d +%d,%d @@" % (clash.line, len(clash.ours), clash.line, len(clash.theirs))
    removed = [b"-" + line for line in clash.ours]
    added = [b"+" + line for line in clash.theirs]
    return b"\n".join([header, *removed, *added, b""])


def _mode_for(before: File, after: File, present: File) -> File:
    """Return the state whose mode a merge gets: the earlier one, unless someone else has set the mode."""
    if present.mode == after.mode:
        return before
    # A checkout keeps only the executable bit of a mode.
    has_flipped = before.is_executable != after.is_executable
    return before if has_flipped and present.is_executable == after.is_executable else present


def _texts(disk: Disk, path: str, after: File, present: File, before: File) -> tuple[bytes, bytes, bytes]:
    """Return the base, ours and theirs of the merge that undoes a change.

    They have the line ends that the file has now, where a checkout has converted all of them since.
    Where the session converted them, they have the line ends that the file had before.
    """
    base, ours, theirs = (disk.data(path, state) for state in (after, present, before))
    if line_ends.has_only_crlf(ours) and not line_ends.has_only_crlf(base) and not git.is_binary(base):
        base = line_ends.to_crlf(line_ends.to_lf(base))
        theirs = line_ends.to_crlf(line_ends.to_lf(theirs))
    elif b"\r\n" not in base + ours and line_ends.has_only_crlf(theirs) and not git.is_binary(theirs):
        base = line_ends.to_crlf(base)
        ours = line_ends.to_crlf(ours)
    return base, ours, theirs


def _is_checkout(disk: Disk, path: str, present: File, written: File) -> bool:
    """Tell whether the file has only been through Git, which changes a mode and may change line ends."""
    texts = {line_ends.to_lf(disk.data(path, state)) for state in (present, written)}
    return len(texts) == 1 and present.is_executable == written.is_executable
