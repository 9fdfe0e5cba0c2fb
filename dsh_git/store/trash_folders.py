"""Where deleted sessions' logs wait, and whether they are as we left them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsh_git import files
from dsh_git.store import digests
from dsh_git.store.folder import StoreFolder
from dsh_git.store.trust import Trust, Vouchers


class TrashFolders:
    def __init__(self, folder: StoreFolder, vouchers: Vouchers) -> None:
        self._folder = folder
        self._vouchers = vouchers

    def folder(self, session_id: str, *log_ids: str) -> Path:
        """Return a session's folder in the trash, or one log's folder in that."""
        return self._folder.path("trash", *map(files.name_for, (session_id, *log_ids)))

    def trust(self, session_id: str) -> Trust:
        """Tell whether a session's trash is as we left it.

        A log carries its session's permissions, so an altered one must not get back into the host.
        """
        return self._vouchers.check(f"trash {session_id}", self._digest(session_id))

    @contextmanager
    def changing(self, session_id: str) -> Iterator[None]:
        """Vouch for what the block leaves in the trash, unless that still holds something altered."""
        subject = f"trash {session_id}"
        was_altered = self.trust(session_id) is Trust.ALTERED
        if not was_altered:
            self._vouchers.revoke(subject)
        yield
        if not self.folder(session_id).exists():
            self._vouchers.revoke(subject)
        elif not was_altered:
            self._vouchers.issue(subject, self._digest(session_id))

    def _digest(self, session_id: str) -> str:
        return digests.of_folder(self.folder(session_id))
