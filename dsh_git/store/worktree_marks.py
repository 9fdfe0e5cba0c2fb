"""Telling worktrees apart.

Git gives a removed worktree's name to the next one in that place, so each gets a mark of its own.
"""

import os

from dsh_git.git import Repository
from dsh_git.recordfile import RecordFile
from dsh_git.store import records


class WorktreeMarks:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo

    def _file(self, name: str) -> RecordFile[records.WorktreeMark]:
        folder = self._repo.common_dir / "worktrees" / os.path.basename(name)
        return RecordFile(folder / "dsh-git.json", records.WorktreeMark)

    def of(self, name: str) -> str:
        """Return the mark of the linked worktree that has this name now. The main worktree needs none."""
        record = self._file(name).read() if name else None
        return record.mark if record else ""

    def mark_this_one(self) -> str:
        """Return this worktree's mark. A linked worktree that has none is given one."""
        name = self._repo.worktree_name
        if name and not self.of(name):
            self._file(name).write(records.WorktreeMark(os.urandom(8).hex()))
        return self.of(name)

    def is_worktree_of(self, baseline: records.BaselineLine) -> bool:
        """Tell whether the journal with this baseline was begun in this worktree."""
        is_marked_alike = not baseline.mark or baseline.mark == self.of(baseline.worktree)
        return baseline.worktree == self._repo.worktree_name and is_marked_alike
