"""Taking one change, or a path's run of them, out of a state."""

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from dsh_git import git, line_ends
from dsh_git.journal import Change, State
from dsh_git.journal.states import ABSENT, Copied, Directory, File
from dsh_git.rollback.disk import Disk


class Stretch(NamedTuple):
    """Changes to one path that followed each other with nobody between, made one.

    A soft one is undone where the worktree shows it, and is no conflict where it does not.
    """

    change: Change
    is_soft: bool = False


def joined(changes: Iterable[Change], soft: Container[Change] = ()) -> dict[str, list[Stretch]]:
    """By path, oldest first. What Git set aside may be back by now, so it never cancels the work itself."""
    runs: dict[str, list[Stretch]] = {}
    for change in changes:
        run, is_soft = runs.setdefault(change.path, []), change in soft
        if run and not is_soft and not run[-1].is_soft and run[-1].change.after == change.before:
            change = Change(change.path, run.pop().change.before, change.after)
        if change.before != change.after:
            run.append(Stretch(change, is_soft))
    return runs


def undo_all(disk: Disk, run: list[Stretch], state: State) -> State | None:
    for change, is_soft in reversed(run):
        if (earlier := undo(disk, change, state)) is None and not is_soft:
            return None
        state = earlier or state
    return state


def undo(disk: Disk, change: Change, state: State) -> State | None:
    """`state` without this one change, or None if someone else's work is in the way."""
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
    """For a change that `undo` refuses: the state that force gives, and hunks of the lines that it loses."""
    before, after = change.sides
    if isinstance(before, File) and isinstance(after, File) and isinstance(state, File):
        if not any(map(git.is_binary, texts := _texts(disk, change.path, after, state, before))):
            merged, clashes = disk.merge_taking_theirs(*texts)
            return disk.remember(merged, _mode_for(before, after, state)), b"".join(map(_hunk, clashes))
    # The whole of it goes, and what someone else wrote is how it differs from what the session left.
    left, found = (
        disk.data(change.path, side) if isinstance(side, Copied) else b"" for side in (after, state)
    )
    is_text = isinstance(state, File) and not git.is_binary(left) and not git.is_binary(found)
    hunks = git.patches.between(found, left) if is_text else b""
    if not isinstance(before, File):  # No line takes their place, and none around them stays.
        hunks = re.sub(rb"(?m)^ ", b"-", re.sub(rb"(?m)^\+.*\n", b"", hunks))
    return before, hunks


def _hunk(clash: git.Clash) -> bytes:
    header = b"@@ -%d,%d +%d,%d @@" % (clash.line, len(clash.ours), clash.line, len(clash.theirs))
    return b"\n".join(
        [header, *(b"-" + line for line in clash.ours), *(b"+" + line for line in clash.theirs), b""]
    )


def _mode_for(before: File, after: File, present: File) -> File:
    # A checkout keeps only the executable bit of a mode.
    is_sessions = (
        present.mode == after.mode or before.is_executable != present.is_executable == after.is_executable
    )
    return before if is_sessions else present


def _texts(disk: Disk, path: str, after: File, present: File, before: File) -> tuple[bytes, bytes, bytes]:
    """With the line ends that the file has now, where a checkout has converted all of them since."""
    base, ours, theirs = (disk.data(path, state) for state in (after, present, before))
    if b"\r\n" not in base and ours.count(b"\r\n") == ours.count(b"\n") > 0 and not git.is_binary(base):
        base, theirs = (line_ends.to_crlf(line_ends.to_lf(text)) for text in (base, theirs))
    return base, ours, theirs


def _is_checkout(disk: Disk, path: str, present: File, written: File) -> bool:
    """Whether the file has only been through Git, which changes a mode and may change line ends."""
    texts = {line_ends.to_lf(disk.data(path, state)) for state in (present, written)}
    return len(texts) == 1 and present.is_executable == written.is_executable
