"""Working out what undoing some changes would do. A preview and the real run use the same plan."""

import os
from collections.abc import Container, Mapping
from dataclasses import dataclass, field

from dsh_git import files, limits, track
from dsh_git.errors import InvalidDataError
from dsh_git.journal import Change, State, states
from dsh_git.journal.states import (
    ABSENT,
    Bulk,
    Copied,
    Directory,
    File,
    LargeFile,
    PackagePart,
    Symlink,
    Uncovered,
    UncoveredReason,
)
from dsh_git.messages import Reason
from dsh_git.rollback import reversal
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.reversal import JoinedChange


class EveryPath:
    """A container that holds all paths."""

    def __contains__(self, path: object) -> bool:
        return True


@dataclass(frozen=True)
class Conflict:
    """A path where someone else's work is in the way.

    `lines` are hunks, redacted: "-" for what is there now, and "+" for what the rollback wants.
    """

    path: str
    expected: Reason
    found: Reason
    reason: Reason
    lines: list[str] = field(default_factory=list)


@dataclass
class FileSteps:
    """What a plan does at each path, and where it cannot.

    Each step leads from what is at a path now to what will be there.
    `clashes` has the hunks in which someone else's work is in the way, as a conflict or to be overwritten.
    They are of the `clashing` changes.
    `not_undone` has the paths, of those left alone, where a change stands that should have gone.
    """

    steps: dict[str, Change] = field(default_factory=dict)
    merged: set[str] = field(default_factory=set)
    conflicts: dict[str, Conflict] = field(default_factory=dict)
    left_alone: dict[str, Reason] = field(default_factory=dict)
    clashes: dict[str, bytes] = field(default_factory=dict)
    clashing: dict[str, list[Change]] = field(default_factory=dict)
    not_undone: set[str] = field(default_factory=set)

    def refuse(self, path: str, expected: State, found: State, why: Reason) -> None:
        """Make a conflict of a path, in place of any step there."""
        self.steps.pop(path, None)
        self.conflicts[path] = Conflict(path, expected=describe(expected), found=describe(found), reason=why)

    def note_clash(self, change: Change, hunks: bytes) -> None:
        self.clashes[change.path] = self.clashes.get(change.path, b"") + hunks
        self.clashing.setdefault(change.path, []).append(change)

    def leave(self, path: str, why: Reason) -> None:
        """Leave a path alone, with no harm to the result."""
        self.steps.pop(path, None)
        self.left_alone[path] = why

    def give_up(self, path: str, why: Reason) -> None:
        """Leave a path alone, and count its change as not undone unless it is a cache."""
        self.leave(path, why)
        if not track.is_cache(path):
            self.not_undone.add(path)


def describe(state: State) -> Reason:
    match state:
        case File(mode, content, size):
            return Reason("a-file", size=limits.describe(size), content=content[:8], mode=f"{mode:o}")
        case LargeFile(fingerprint):
            return Reason("a-large-file", fingerprint=fingerprint[:8])
        case PackagePart(fingerprint):
            return Reason("a-package-part", fingerprint=fingerprint[:8])
        case Symlink():
            return Reason("a-symlink")
        case Directory():
            return Reason("a-directory")
        case Uncovered(why):
            return Reason("something-uncovered", why=why.reason)
    return Reason("nothing")


def make(
    changes: list[Change],
    disk: Disk,
    *,
    moves: Mapping[str, str] = {},
    soft: Container[Change] = (),
    blocked: Mapping[str, Reason] = {},
    forced: Container[str] = (),
) -> FileSteps:
    """Plan to undo `changes`, given oldest first.

    `moves` maps a moved file's new path to its old one. A `blocked` path is a conflict, for that reason.
    A `soft` change is undone only where that is possible. At a `forced` path a conflict is overwritten.
    """
    plan = FileSteps()
    runs = reversal.joined(changes, soft)
    for path, run in sorted(runs.items()):
        if why := files.escape_reason(path):
            raise InvalidDataError("journal-escapes", why=why, path=path[:200])
        if not run:
            continue
        other = disk.other_spelling(path)
        if other and other not in runs and _has_something_to_undo(disk, path, run):
            plan.give_up(path, Reason("spelled-otherwise", path=other))
            continue
        _plan_path(plan, disk, path, run, force=path in forced and path not in blocked)
        if path in blocked:
            plan.refuse(path, run[-1].change.after, disk.read(path)[0], blocked[path])
    for path in sorted(plan.steps):
        _require_parents(plan, disk, path)
    for new_path, old_path in moves.items():
        is_way_back_closed = old_path in plan.conflicts or old_path in plan.left_alone
        if new_path in plan.steps and is_way_back_closed:
            plan.give_up(new_path, Reason("move-cannot-go-back", source=old_path))
    _keep_occupied_directories(plan, disk)
    for step in plan.steps.values():
        if isinstance(step.after, Copied):
            disk.data(step.path, step.after)  # Missing content must stop us before the first change.
    return plan


def _has_something_to_undo(disk: Disk, path: str, run: list[JoinedChange]) -> bool:
    """Tell whether anything stood at a path before its changes, or opens there now in any letter case."""
    return run[0].change.before != ABSENT or os.path.lexists(disk.root / path)


def _plan_path(plan: FileSteps, disk: Disk, path: str, run: list[JoinedChange], *, force: bool) -> None:
    """Add the step that undoes one path's changes, or the reason why there is none."""
    current = disk.read(path, as_package=run[-1].change.is_of_package)[0]
    original = run[0].change.before
    if len(run) == 1 and original == ABSENT and current == ABSENT:
        return
    for state in (current, *(side for change, _ in run for side in change.sides)):
        if isinstance(state, Uncovered):
            _leave_uncovered(plan, Change(path, original, current), state.why)
            return
    target = _undo_or_refuse(plan, disk, run, current, force=force)
    if target is None or target == current:
        return
    if isinstance(target, Bulk) and not os.path.lexists(disk.held(path, target)):
        plan.give_up(path, Reason("cannot-be-restored", why=UncoveredReason.TOO_LARGE.reason))
        return
    if isinstance(current, Bulk) and not disk.can_hold():
        plan.give_up(path, Reason("cannot-be-held"))
        return
    known_contents = (states.content_of(original), states.content_of(current))
    if isinstance(target, File) and target.content not in known_contents:
        plan.merged.add(path)
    plan.steps[path] = Change(path, current, target)


def _undo_or_refuse(
    plan: FileSteps, disk: Disk, run: list[JoinedChange], current: State, *, force: bool
) -> State | None:
    """Return the `current` state without a path's changes, or None once a conflict is in the plan."""
    path = run[0].change.path
    is_cache = track.is_cache(path)  # A cache is rewritten by whoever runs the tool next.
    target = current
    for change, is_soft in reversed(run):
        earlier = reversal.undo(disk, change, target)
        if earlier is None and not is_soft:
            earlier, hunks = reversal.overwrite(disk, change, target)
            if not is_cache:
                plan.note_clash(change, hunks)
                if not force:
                    plan.refuse(path, change.after, current, _why_not(change, target))
                    return None
        target = earlier or target
    return target


def _leave_uncovered(plan: FileSteps, effect: Change, why: UncoveredReason) -> None:
    """Leave a path that is not covered. It counts as not undone if what stood there is lost."""
    if effect.after != ABSENT:
        plan.leave(effect.path, why.reason)
        return
    reason = Reason("cannot-be-restored", why=why.reason)
    # Whoever installs next brings dependencies back.
    is_loss = effect.before != ABSENT and why is not UncoveredReason.DEPENDENCY_DIRECTORY
    if is_loss:
        plan.give_up(effect.path, reason)
    else:
        plan.leave(effect.path, reason)


def _why_not(change: Change, found: State) -> Reason:
    """Say what someone else has done that keeps a change from being undone."""
    if found == ABSENT:
        return Reason("deleted-by-someone")
    if change.after == ABSENT:
        return Reason("occupied-by-someone")
    is_text = all(isinstance(state, File) for state in (*change.sides, found))
    return Reason("same-lines-edited" if is_text else "changed-by-someone")


def _require_parents(plan: FileSteps, disk: Disk, path: str) -> None:
    """Keep or make the directories above a step's path, or refuse the step if something else is there."""
    step = plan.steps[path]
    if step.after == ABSENT:
        return
    missing = []
    for parent in files.parents(path):
        parent_step = plan.steps.get(parent)
        state = parent_step.after if parent_step else disk.read(parent)[0]
        is_directory_now = parent_step and isinstance(parent_step.before, Directory)
        if state == ABSENT and is_directory_now:
            del plan.steps[parent]
        elif state == ABSENT:
            missing.append(parent)
        elif not isinstance(state, Directory):
            why = Reason(
                "parent-is-symlink" if isinstance(state, Symlink) else "parent-not-directory", parent=parent
            )
            plan.refuse(path, step.after, state, why)
            return
    for parent in missing:
        before = plan.steps[parent].before if parent in plan.steps else ABSENT
        plan.steps[parent] = Change(parent, before, Directory(0o755))


def _keep_occupied_directories(plan: FileSteps, disk: Disk) -> None:
    """Drop each step that would remove or replace a directory in which something stays."""

    def stays(path: str) -> bool:
        return path not in plan.steps or plan.steps[path].after != ABSENT

    for path, step in sorted(plan.steps.items(), reverse=True):
        if not isinstance(step.before, Directory) or isinstance(step.after, Directory):
            continue
        if any(map(stays, disk.children(path))):
            if step.after == ABSENT:
                plan.leave(path, Reason("directory-not-empty"))
            else:
                plan.refuse(path, step.after, step.before, Reason("directory-in-the-way"))
