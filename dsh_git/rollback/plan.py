"""Working out what undoing some changes would do. A preview and the real run use the same plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dsh_git import files, limits
from dsh_git.errors import InvalidDataError
from dsh_git.rollback.disk import Disk
from dsh_git.tracking.states import ABSENT, Change, State


@dataclass(frozen=True)
class Conflict:
    path: str
    expected: str
    found: str
    reason: str


@dataclass
class Plan:
    """Each step leads from what is at a path now to what will be there."""

    steps: dict[str, Change] = field(default_factory=dict)
    merged: set[str] = field(default_factory=set)
    conflicts: dict[str, Conflict] = field(default_factory=dict)
    left_alone: dict[str, str] = field(default_factory=dict)

    def refuse(self, path: str, expected: State, found: State, why: str) -> None:
        self.steps.pop(path, None)
        self.conflicts[path] = Conflict(path, describe(expected), describe(found), why)

    def leave(self, path: str, why: str) -> None:
        self.steps.pop(path, None)
        self.left_alone[path] = why


def describe(state: State) -> str:
    if state.kind == "file":
        return f"a file of {limits.describe(state.size)} ({state.content[:8]}, mode {state.mode:o})"
    if state.kind == "bulk":
        return f"{'part of a package' if state.is_package else 'a large file'} ({state.content[:8]})"
    names = {
        "absent": "nothing",
        "link": "a symlink",
        "directory": "a directory",
    }
    return names.get(state.kind, f"something {state.content}")


def make(
    changes: Sequence[Change], disk: Disk, *, moves: Mapping[str, str] = {}, force: bool = False
) -> Plan:
    """Plan to undo `changes`, given oldest first. `moves` maps a moved file's new path to its old one."""
    plan = Plan()
    for path, chain in sorted(_chains(changes).items()):
        if why := files.escape_reason(path):
            raise InvalidDataError(f"the journal names a path that {why}: {path[:200]}")
        if chain:
            _plan_path(plan, disk, path, chain, force=force)
    for path in sorted(plan.steps):
        _require_parents(plan, disk, path)
    for new_path, old_path in moves.items():
        if new_path in plan.steps and (old_path in plan.conflicts or old_path in plan.left_alone):
            plan.leave(new_path, f"moved from {old_path}, which cannot be put back")
    _keep_occupied_directories(plan, disk)
    for step in plan.steps.values():
        if step.after.is_stored:
            disk.data(step.path, step.after)  # Missing content must stop us before the first change.
    return plan


def _chains(changes: Sequence[Change]) -> dict[str, list[Change]]:
    """Each path's changes, joined wherever nobody else came between."""
    chains: dict[str, list[Change]] = {}
    for change in changes:
        chain = chains.setdefault(change.path, [])
        if chain and chain[-1].after == change.before:
            change = Change(change.path, chain.pop().before, change.after)
        if change.before != change.after:
            chain.append(change)
    return chains


def _plan_path(plan: Plan, disk: Disk, path: str, chain: list[Change], *, force: bool) -> None:
    current, data = disk.read(path, as_package=chain[-1].is_of_package)
    for state in (current, *(state for change in chain for state in (change.before, change.after))):
        if state.kind == "unknown":
            return plan.leave(
                path, state.content if current != ABSENT else f"cannot be restored: {state.content}"
            )
    target = current
    for change in reversed(chain):
        if (earlier := _undo(disk, change, target, data if target is current else None)) is None:
            if not force:
                return plan.refuse(path, change.after, current, _why_not(change, target))
            earlier = change.before
        target = earlier
    if target == current:
        return None
    if target.kind == "bulk" and not disk.is_held(path, target):
        return plan.leave(path, f"cannot be restored: {target.why_uncovered}")
    if current.kind == "bulk" and not disk.can_hold():
        return plan.leave(path, "too large to copy, and on another file system than the private store")
    if target.kind == "file" and target.content not in (chain[0].before.content, current.content):
        plan.merged.add(path)
    plan.steps[path] = Change(path, current, target)
    return None


def _undo(disk: Disk, change: Change, state: State, data: bytes | None) -> State | None:
    """`state` without this one change, or None if someone else's work is in the way."""
    before, after = change.before, change.after
    if state in (before, after):
        return before
    if state.kind == "directory" and "directory" in (before.kind, after.kind):
        return state if before.kind == "directory" else before  # Someone else set its mode.
    if state == ABSENT and before.kind == after.kind == "directory":
        return state
    if (
        state.is_stored
        and (state.kind, state.content) == (before.kind, before.content)
        and after.kind != "file"
    ):
        return state
    if not before.kind == after.kind == state.kind == "file":
        return None
    ours = disk.data(change.path, state) if data is None else data
    merged = disk.merge(disk.data(change.path, after), ours, disk.data(change.path, before))
    mode = before.mode if state.mode == after.mode else state.mode
    return None if merged is None else disk.remember(merged, state._replace(mode=mode))


def _why_not(change: Change, found: State) -> str:
    if found == ABSENT:
        return "someone else has deleted or moved it"
    if change.after == ABSENT:
        return "someone else has put something else there"
    if change.before.kind == change.after.kind == found.kind == "file":
        return "a later edit has changed the same lines"
    return "someone else has changed it"


def _require_parents(plan: Plan, disk: Disk, path: str) -> None:
    step = plan.steps[path]
    if step.after == ABSENT:
        return None
    missing = []
    for parent in files.parents(path):
        state = plan.steps[parent].after if parent in plan.steps else disk.read(parent)[0]
        if state == ABSENT and parent in plan.steps and plan.steps[parent].before.kind == "directory":
            del plan.steps[parent]
        elif state == ABSENT:
            missing.append(parent)
        elif state.kind != "directory":
            why = (
                "is a symlink, which is never written through"
                if state.kind == "link"
                else "is not a directory"
            )
            return plan.refuse(path, step.after, state, f"{parent} {why}")
    for parent in missing:
        before = plan.steps[parent].before if parent in plan.steps else ABSENT
        plan.steps[parent] = Change(parent, before, State("directory", 0o755))
    return None


def _keep_occupied_directories(plan: Plan, disk: Disk) -> None:
    for path, step in sorted(plan.steps.items(), reverse=True):
        if step.before.kind != "directory" or step.after.kind == "directory":
            continue
        if any(child not in plan.steps or plan.steps[child].after != ABSENT for child in disk.children(path)):
            if step.after == ABSENT:
                plan.leave(path, "the directory holds other files")
            else:
                plan.refuse(path, step.after, step.before, "a directory there holds other files")
