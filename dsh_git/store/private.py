"""One repository's private store, `<common git dir>/dsh/`. No other package builds a path in it."""

import hmac
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from dsh_git import files, platforms
from dsh_git.config import TrackingSettings
from dsh_git.errors import DshGitError
from dsh_git.git import Repository
from dsh_git.recordfile import RecordFile, Stored
from dsh_git.store import database, records, registrations, trust
from dsh_git.store.caches import Caches
from dsh_git.store.contents import Contents
from dsh_git.store.database import Database
from dsh_git.store.folder import StoreFolder
from dsh_git.store.home import Home
from dsh_git.store.journal_file import contents_named_in
from dsh_git.store.journals import Journals
from dsh_git.store.records import IntentRecord, Removal, SettingsRecord
from dsh_git.store.trash_folders import TrashFolders
from dsh_git.store.trust import VouchedFile, Vouchers
from dsh_git.store.uncommitted_paths import UncommittedPaths
from dsh_git.store.worktree_marks import WorktreeMarks

_PRUNE_INTERVAL_SECONDS = 3600


class PrivateStore:
    """The paths and records of one repository, as one of its worktrees sees them."""

    contents_named_in = staticmethod(contents_named_in)

    def __init__(self, repo: Repository, home: Home) -> None:
        self._repo = repo
        self._home = home
        self._folder = StoreFolder(repo)
        self.caches = Caches(self._folder.path)
        self._guarded = home.guarded_folder(repo.common_dir)
        self.registration = home.registration(repo.common_dir)
        self._vouchers = Vouchers(home.dsh_home, home.folder / "vouchers" / self._guarded.name)
        self.worktree_marks = WorktreeMarks(repo)
        self.journals = Journals(self._folder, self.worktree_marks, self._vouchers)
        self.trash = TrashFolders(self._folder, self._vouchers)
        self.uncommitted = UncommittedPaths(self._folder, self.database)

    def _vouched(self, path: Path, record_type: type[Stored]) -> VouchedFile[Stored]:
        return VouchedFile(path, record_type, self._vouchers)

    @property
    def root(self) -> Path:
        return self._folder.path()

    def locked(self, work: Literal["save", "removal", "search"]) -> AbstractContextManager[None]:
        return files.locked(self._folder.path(f"{work}.lock"))

    # Installation

    @property
    def installation(self) -> RecordFile[records.InstallRecord]:
        return RecordFile(self.root / "install.json", records.InstallRecord)

    def is_installed(self) -> bool:
        return self.registration.exists() or self.installation.exists()

    @property
    def automatic_mark(self) -> Path:
        """Return the file by which a hook that lacks DSH's home knows of `--auto`, and can say so.

        An agent could write it, so it turns nothing on.
        """
        return self.root / "auto"

    def _cut_short_file(self) -> RecordFile[records.CutShort]:
        return RecordFile(self.root / "cut-short.json", records.CutShort)

    def cut_short(self) -> list[str]:
        """Return the sessions that an automatic push could not share whole."""
        # Without the list, less is shared and nothing is lost: a session waits for the next commit with
        # its changes, or for `push --save`.
        with suppress(DshGitError):
            if record := self._cut_short_file().read():
                return record.sessions
        return []

    def set_cut_short(self, session_ids: list[str]) -> None:
        if session_ids != self.cut_short():
            self._cut_short_file().write(records.CutShort(session_ids))

    def is_automatic(self) -> bool:
        if self.automatic_mark.exists():
            self.is_registered()  # A repository that was moved takes its records along.
        return (self._guarded / "auto.json").exists()

    def set_automatic(self, *, is_on: bool) -> None:
        record = RecordFile(self._guarded / "auto.json", records.Automatic)
        if is_on:
            record.write(records.Automatic())
            files.write(self.automatic_mark, [])
        else:
            record.remove()
            files.remove(self.automatic_mark)
            self.set_cut_short([])

    def register(self, *more_roots: str) -> None:
        """Have the worker track this repository. `more_roots` are places where it once was."""
        registrations.register(self._home, self._repo, *more_roots)

    def is_registered(self) -> bool:
        """Tell whether it is registered. One that was moved or renamed takes its registration along."""
        if self.registration.exists():
            return True
        inode = self._repo.common_dir.stat().st_ino
        if self.installation.exists():
            registrations.follow_move(self._home, self._repo, inode)
        return self.registration.exists()

    def former_roots(self) -> list[str]:
        return registrations.former_roots(self._home, self._repo) if self.is_registered() else []

    def is_own_git_dir(self) -> bool:
        """Tell whether the Git directory is this worktree's. An agent can point `.git` at any other."""
        return registrations.is_own_git_dir(self._home, self._repo)

    def hook_script(self, hook: str) -> Path:
        return self._folder.path("hooks") / hook

    # Tracking

    def has_database(self) -> bool:
        return (self.root / "store.db").exists()

    @contextmanager
    def database(self) -> Iterator[Database]:
        """Lock the store and open it. What the caller has not committed when it fails is discarded."""
        with (
            files.locked(self._folder.path("store.lock")),
            database.connect(self._folder.path("store.db")) as connection,
        ):
            contents = Contents(self._repo, connection, lambda *names: self._folder.path("borrowed", *names))
            opened = Database(connection, self._repo.root, contents)
            self._deliver(opened, opened.outbox(), after_crash=True)
            try:
                yield opened
            finally:
                contents.close_linked_packs()

    def record(self, opened: Database, lines: list[records.PendingLine]) -> None:
        """Append to journals. The lines are committed with the scan and the contents that they tell of."""
        if lines:
            opened.set_outbox(lines)
            opened.commit()
            self._deliver(opened, lines, after_crash=False)

    def _deliver(self, opened: Database, lines: list[records.PendingLine], *, after_crash: bool) -> None:
        """Append the outbox's lines to their journals, and empty it."""
        for pending in lines:
            journal = self.journals.here(pending.session)
            if not journal.exists():
                continue
            is_delivered = after_crash and journal.holds(pending.line)
            if not is_delivered:
                journal.append(pending.line)
        if lines:
            opened.set_outbox([])

    def _settings_file(self) -> RecordFile[SettingsRecord]:
        folder = self._guarded if self.registration.exists() else self._folder.path("settings")
        return RecordFile(folder / f"{files.name_for(self._repo.worktree_name)}.json", SettingsRecord)

    def review_settings(self, requested: TrackingSettings | None, *, after_call: bool) -> SettingsRecord:
        """Return what is in force, given what the policy file asks for now: None if it cannot be read.

        This takes the database's lock, so it comes before `database`.
        """
        last = self._last_settings(first=requested or TrackingSettings())
        if requested == last.requested and not last.broken_by_session:
            return last
        by_session = after_call or last.broken_by_session
        if not by_session and self.has_database():
            with self.database() as opened:
                by_session = bool(opened.activities())
        return trust.accept_settings(last, requested, by_session=by_session)

    def _last_settings(self, *, first: TrackingSettings) -> SettingsRecord:
        """Return the settings on record. Where there are none, the `first` come into force."""
        try:
            return self._settings_file().read() or SettingsRecord(in_force=first, requested=first)
        except DshGitError:
            # Nothing tells any more whether a session turned tracking off, so that waits for `install`.
            return SettingsRecord(in_force=replace(first, tracking=True), requested=first)

    def keep_settings(self, settings: SettingsRecord) -> None:
        with suppress(DshGitError):  # A damaged record is replaced.
            if self._settings_file().read() == settings:
                return
        with trust.unless_sandboxed():
            self._settings_file().write(settings)

    def fingerprint(self, text: str) -> str:
        """Return a keyed hash, by which a secret is recognised again without being kept."""
        return hmac.digest(self._fingerprint_key, text.encode("utf-8", "surrogatepass"), "sha256").hex()[:32]

    @cached_property
    def _fingerprint_key(self) -> bytes:
        file = RecordFile(self.root / "fingerprint.json", records.FingerprintKey)
        with suppress(DshGitError):  # Only caches depend on it, so a damaged one is replaced.
            if record := file.read():
                return bytes.fromhex(record.key)
        key = os.urandom(32)
        file.write(records.FingerprintKey(key.hex()))
        return key

    # Rollbacks

    def intent(self, number: str) -> VouchedFile[IntentRecord]:
        folder = self._folder.path("rollbacks", files.name_for(self._repo.worktree_name))
        return self._vouched(folder / f"{number}.json", IntentRecord)

    def intents(self, *, of_all_worktrees: bool = False) -> list[VouchedFile[IntentRecord]]:
        """Return the rollbacks' intents, oldest first."""
        pattern = "*" if of_all_worktrees else files.name_for(self._repo.worktree_name)
        folders = [
            self._folder.path("rollbacks", path.name) for path in self._folder.path("rollbacks").glob(pattern)
        ]
        paths = sorted(path for folder in folders for path in folder.glob("*.json") if path.stem.isdecimal())
        return [self._vouched(path, IntentRecord) for path in paths]

    def kept(self, session_id: str) -> RecordFile[records.KeptCopies]:
        return RecordFile(self._folder.of_session("kept", session_id), records.KeptCopies)

    def all_kept(self) -> list[RecordFile[records.KeptCopies]]:
        return [
            RecordFile(path, records.KeptCopies) for path in sorted(self._folder.path("kept").glob("*.json"))
        ]

    def held(self, path: str, fingerprint: str) -> Path:
        """Return where a large file or a package waits after a rollback has moved it out of the worktree."""
        return self._folder.path("held") / files.name_for(f"{fingerprint} {path}")

    def all_held(self) -> list[Path]:
        return list(self._folder.path("held").glob("*"))

    def notice(self, session_id: str) -> VouchedFile[records.Notice]:
        return self._vouched(self._folder.of_session("notices", session_id), records.Notice)

    def rewind(self, session_id: str) -> VouchedFile[records.RewindRecord]:
        return self._vouched(self._folder.of_session("rewinds", session_id), records.RewindRecord)

    def rewinds(self) -> list[VouchedFile[records.RewindRecord]]:
        paths = sorted(self._folder.path("rewinds").glob("*.json"))
        return [self._vouched(path, records.RewindRecord) for path in paths]

    # Removals

    def removal(self, session_id: str) -> VouchedFile[Removal]:
        return self._vouched(self._folder.of_session("removals", session_id), Removal)

    def removals(self) -> tuple[list[Removal], list[DshGitError]]:
        """Return the removals that are begun and not restored, newest first, and why any cannot be read."""
        found: list[Removal] = []
        damaged: list[DshGitError] = []
        for path in self._folder.path("removals").glob("*.json"):
            try:
                removal = RecordFile(path, Removal).read()
                if removal and removal.state != "active" and self.removal(removal.session).path == path:
                    found.append(removal)
            except DshGitError as error:
                damaged.append(error)
        return sorted(found, key=lambda removal: -removal.time), damaged

    # Saves

    def save_note(self, session_id: str) -> VouchedFile[records.SaveNote]:
        return self._vouched(self._folder.of_session("saved", session_id), records.SaveNote)

    def export_in_making(self, name: str) -> Path:
        """Return where an export is written on its way into a ref, if it has no place in the worktree."""
        return self._folder.path("saving") / name

    @property
    def recipients(self) -> VouchedFile[records.Recipients]:
        return self._vouched(self.root / "recipients.json", records.Recipients)

    # Upkeep

    def sweep(self, unused: list[Path]) -> None:
        """Remove these held things, old results of scans, and what killed merges left."""
        for path in (*unused, *self.caches.stale(), *self.root.glob("merge-*")):
            if path.is_dir() and not platforms.is_link(path):
                platforms.remove_tree(path)
            else:
                platforms.unlink(path)

    def database_size(self) -> int:
        return (self.root / "store.db").stat().st_size

    def take_turn_to_prune(self) -> bool:
        """Return True at most once an hour, since a store can stay over its limit for days."""
        with suppress(OSError):
            last_pruned = (self.root / "pruned").lstat().st_mtime
            if abs(time.time() - last_pruned) < _PRUNE_INTERVAL_SECONDS:
                return False
        files.write(self.root / "pruned", [])
        return True
