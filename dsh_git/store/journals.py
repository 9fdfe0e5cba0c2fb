"""Which files hold a session's journals, and whether they are as we left them."""

from contextlib import suppress

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.store import digests
from dsh_git.store.folder import StoreFolder
from dsh_git.store.journal_file import JournalFile
from dsh_git.store.trust import Trust, Vouchers
from dsh_git.store.worktree_marks import WorktreeMarks


class Journals:
    """A session has one journal for each worktree that it has worked in. The first is its main one.

    A journal says which files to write and which processes to stop. So a removal that goes on unasked needs
    the one that it began with, and has it vouched for.
    """

    def __init__(self, folder: StoreFolder, marks: WorktreeMarks, vouchers: Vouchers) -> None:
        self._folder = folder
        self._marks = marks
        self._vouchers = vouchers

    def main(self, session_id: str) -> JournalFile:
        return JournalFile(self._folder.of_session("journals", session_id, ".jsonl"))

    def here(self, session_id: str) -> JournalFile:
        """Return the journal of what a session does in this worktree."""
        main = self.main(session_id)
        try:
            is_here = not main.exists() or self._marks.is_worktree_of(main.baseline())
        except DshGitError:
            return main  # Whoever reads it reports the damage.
        if is_here:
            return main
        worktree = f"{self._folder.repo.worktree_name} {self._marks.of(self._folder.repo.worktree_name)}"
        return JournalFile(
            self._folder.of_session("journals", session_id, f".{files.name_for(worktree)}.jsonl")
        )

    def further(self, session_id: str) -> list[JournalFile]:
        pattern = f"{files.name_for(session_id)}.*.jsonl"
        return [JournalFile(path) for path in sorted(self._folder.path("journals").glob(pattern))]

    def of(self, session_id: str) -> list[JournalFile]:
        return [self.main(session_id), *self.further(session_id)]

    def all(self) -> list[JournalFile]:
        return [JournalFile(path) for path in sorted(self._folder.path("journals").glob("*.jsonl"))]

    def vouch_for(self, session_id: str) -> None:
        self._vouchers.issue(f"journal {session_id}", self._digest(session_id))

    def trust(self, session_id: str) -> Trust:
        return self._vouchers.check(f"journal {session_id}", self._digest(session_id))

    def _digest(self, session_id: str) -> str:
        # All journals that cannot be read have the same digest. One gains nothing by passing for another:
        # a rollback reads the same lines, and refuses if any is damaged.
        with suppress(DshGitError, FileNotFoundError):
            return digests.of_journals(self.of(session_id))
        return ""

    def remove(self, session_id: str) -> None:
        for file in reversed(self.of(session_id)):
            files.remove(file.path)
        self._vouchers.revoke(f"journal {session_id}")
