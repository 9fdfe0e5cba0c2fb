"""Carrying out steps in the worktree. Each can be repeated, and looks again just before it writes."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dsh_git import files, progress
from dsh_git.rollback.disk import Disk, held_path
from dsh_git.rollback.plan import Conflict, describe
from dsh_git.tracking.states import ABSENT, Change, State


def _needs_removal_first(step: Change) -> bool:
    """A rename replaces a file or a link in one move. Everything else passes through nothing."""
    kinds = {step.before.kind, step.after.kind}
    return step.before != ABSENT and not kinds <= {"file", "link"} and kinds != {"directory"}


def _is_same(found: State, expected: State) -> bool:
    return found == expected or found.kind == expected.kind == "directory"


class _Run:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk

    def look(self, step: Change) -> State:
        return self._disk.read(step.path, as_package=step.is_of_package)[0]

    def _temporary(self, step: Change) -> Path:
        return (self._disk.root / step.path).with_name(f".dsh-git-{files.name_for(step.path)}.tmp")

    def prepare(self, step: Change) -> None:
        if not self._disk.obstacle_above(step.path):
            files.remove(self._temporary(step))
        if step.before.kind == "directory" and (found := self.look(step)).kind == "directory":
            if found.mode & 0o700 != 0o700:  # The agent made it read-only, and we must write inside.
                os.chmod(self._disk.root / step.path, found.mode | 0o700)

    def remove(self, step: Change) -> None:
        path = self._disk.root / step.path
        if not _needs_removal_first(step) or not _is_same(self.look(step), step.before):
            return
        if step.before.kind == "bulk":
            held = held_path(self._disk.private_dir, step.path, step.before)
            files.make_directory(held.parent)
            files.rename(path, held)
        elif step.before.kind != "directory":
            files.remove(path)
        elif not os.listdir(path):
            path.rmdir()
            files.sync_directory(path.parent)

    def _may_write(self, step: Change) -> bool:
        expected = ABSENT if _needs_removal_first(step) else step.before
        if expected == ABSENT and os.path.lexists(self._disk.root / step.path):
            return False  # Perhaps under another spelling, on a file system that folds case.
        return self.look(step) == expected and not self._disk.obstacle_above(step.path)

    def create(self, step: Change) -> None:
        path, target = self._disk.root / step.path, step.after
        if target == ABSENT or not self._may_write(step) or step.before.kind == target.kind == "directory":
            return
        if target.kind == "directory":
            files.make_directory(path)
        elif target.kind == "bulk":
            files.rename(held_path(self._disk.private_dir, step.path, target), path)
        else:
            self._write(step, path, self._disk.data(step.path, target))

    def _write(self, step: Change, path: Path, data: bytes) -> None:
        temporary = self._temporary(step)
        try:
            if step.after.kind == "link":
                os.symlink(os.fsdecode(data), temporary)
            else:
                files.write_new(temporary, [data], 0o600)
                os.chmod(temporary, step.after.mode)
            if self._may_write(step):
                files.rename(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)

    def set_mode(self, step: Change) -> None:
        if step.after.kind == "directory" and self.look(step).kind == "directory":
            os.chmod(self._disk.root / step.path, step.after.mode)


def carry_out(steps: Sequence[Change], disk: Disk) -> list[Conflict]:
    """Do what can be done, verify, and return what did not reach its target."""
    run = _Run(disk)
    downward = sorted(steps, key=lambda step: step.path)
    upward = downward[::-1]
    for phase, ordered in (
        (run.prepare, downward),
        (run.remove, upward),
        (run.create, downward),
        (run.set_mode, upward),
    ):
        for count, step in enumerate(ordered):
            with suppress(PermissionError):  # The verification below reports it.
                phase(step)
            if count % 200 == 199:
                progress.report(f"Restoring files: {count + 1:,} of {len(steps):,}")
    return [
        Conflict(
            step.path, describe(step.after), describe(found), "it changed meanwhile, or could not be written"
        )
        for step in downward
        if not _is_same(found := run.look(step), step.after)
    ]
