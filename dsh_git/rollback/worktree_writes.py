"""Carrying out steps in the worktree. Each can be repeated, and looks again just before it writes."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from dsh_git import files, platforms, progress
from dsh_git.errors import DshGitError
from dsh_git.journal import Change, State
from dsh_git.journal.states import ABSENT, Bulk, Copied, Directory, File
from dsh_git.messages import Reason
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.file_steps import Conflict, describe


def _are_directories(*states: State) -> bool:
    return all(isinstance(state, Directory) for state in states)


def _needs_removal_first(step: Change) -> bool:
    """Tell whether a step must empty its path first. A rename replaces only a file or a link in one move."""
    is_replaced = all(isinstance(side, Copied) for side in step.sides)
    return step.before != ABSENT and not is_replaced and not _are_directories(*step.sides)


def _is_same(found: State, expected: State) -> bool:
    return found == expected or _are_directories(found, expected)


class _Writer:
    """The four phases that each step goes through: `prepare`, `remove`, `create` and `set_mode`."""

    def __init__(self, disk: Disk) -> None:
        self._disk = disk

    def look(self, step: Change) -> State:
        return self._disk.read(step.path, as_package=step.is_of_package)[0]

    def _temporary(self, step: Change) -> Path:
        return (self._disk.root / step.path).with_name(f".dsh-git-{files.name_for(step.path)}.tmp")

    def prepare(self, step: Change) -> None:
        """Remove what a killed run left, and make a directory writable."""
        if not self._disk.obstacle_above(step.path):
            files.remove(self._temporary(step))
        if not isinstance(step.before, Directory):
            return
        found = self.look(step)
        # The agent may have made it read-only, and we must write inside.
        if isinstance(found, Directory) and found.mode & 0o700 != 0o700:
            os.chmod(self._disk.root / step.path, found.mode | 0o700)

    def remove(self, step: Change) -> None:
        path = self._disk.root / step.path
        if not _needs_removal_first(step) or not _is_same(self.look(step), step.before):
            return
        if isinstance(step.before, Bulk):
            held = self._disk.held(step.path, step.before)
            files.make_directory(held.parent)
            files.rename(path, held)
        elif not isinstance(step.before, Directory):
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
        path = self._disk.root / step.path
        target = step.after
        if target == ABSENT or not self._may_write(step) or _are_directories(*step.sides):
            return
        if isinstance(target, Directory):
            files.make_directory(path)
        elif isinstance(target, Bulk):
            files.rename(self._disk.held(step.path, target), path)
        elif isinstance(target, Copied):
            self._write(step, path, self._disk.data(step.path, target))

    def _write(self, step: Change, path: Path, data: bytes) -> None:
        temporary = self._temporary(step)
        try:
            if isinstance(step.after, File):
                files.write_new(temporary, [data], 0o600)
                os.chmod(temporary, step.after.mode)
            else:
                os.symlink(os.fsdecode(data), temporary)
            if self._may_write(step):
                files.rename(temporary, path)
        finally:
            platforms.unlink(temporary)

    def set_mode(self, step: Change) -> None:
        if isinstance(step.after, Directory) and isinstance(self.look(step), Directory):
            os.chmod(self._disk.root / step.path, step.after.mode)


def require_closed(paths: Iterable[str], disk: Disk) -> None:
    """Raise if a program holds one of these files open.

    That is no conflict: once the file is closed, the same plan works.
    """
    for path in paths:
        if platforms.is_held_open(disk.root / path):
            raise DshGitError("file-held-open", path=path)


def carry_out(steps: Sequence[Change], disk: Disk) -> list[Conflict]:
    """Do what can be done, verify, and return what did not reach its target."""
    writer = _Writer(disk)
    downward = sorted(steps, key=lambda step: step.path)
    upward = downward[::-1]
    for phase, ordered in (
        (writer.prepare, downward),
        (writer.remove, upward),
        (writer.create, downward),
        (writer.set_mode, upward),
    ):
        for count, step in enumerate(ordered):
            with suppress(PermissionError):  # The verification below reports it.
                phase(step)
            if count % 200 == 199:
                progress.report("restoring-files", done=f"{count + 1:,}", total=f"{len(steps):,}")
    failures = []
    for step in downward:
        found = writer.look(step)
        if not _is_same(found, step.after):
            failures.append(Conflict(step.path, describe(step.after), describe(found), Reason("step-failed")))
    require_closed((failure.path for failure in failures), disk)
    return failures
