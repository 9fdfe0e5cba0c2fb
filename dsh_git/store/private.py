"""One repository's private store, `<common git dir>/dsh/`. No other code builds a path in it."""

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
from dsh_git.store import database, digests, records, registrations, trust
from dsh_git.store.caches import Caches
from dsh_git.store.contents import Contents
from dsh_git.store.database import Database
from dsh_git.store.home import Home
from dsh_git.store.journals import JournalFile, contents_named_in
from dsh_git.store.records import IntentRecord, Removal, SettingsRecord
from dsh_git.store.trust import Trust, VouchedFile, Vouchers

_PRUNE_INTERVAL_SECONDS = 3600


class PrivateStore:
    """The paths and records of one repository, as one of its worktrees sees them."""

    contents_named_in = staticmethod(contents_named_in)

    def __init__(self, repo: Repository, home: Home) -> None:
        self._repo = repo
        self._home = home
        self.caches = Caches(self._folder)
        self._guarded = home.guarded_folder(repo.common_dir)
        self.registration = home.registration(repo.common_dir)
        self._vouchers = Vouchers(home.dsh_home, home.folder / "vouchers" / self._guarded.name)

    def _folder(self, *names: str) -> Path:
        """Return a path in the store, unless it leads through a symlink.

        One would lead our writes, which are outside the agent's sandbox, anywhere.
        """
        path = self._repo.common_dir
        if not path.is_dir():  # Making it anew would take the real one's place.
            raise DshGitError("repository-unusable", root=self._repo.root)
        for name in ("dsh", *names):
            path = path / name
            if platforms.is_link(path):
                raise DshGitError("symlink-in-store", path=path)
        return path

    @property
    def root(self) -> Path:
        return self._folder()

    def _of_session(self, folder: str, session_id: str, suffix: str = ".json") -> Path:
        return self._folder(folder) / f"{files.name_for(session_id)}{suffix}"

    def _vouched(self, path: Path, record_type: type[Stored]) -> VouchedFile[Stored]:
        return VouchedFile(path, record_type, self._vouchers)

    def locked(self, work: Literal["save", "removal", "search"]) -> AbstractContextManager[None]:
        return files.locked(self._folder(f"{work}.lock"))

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
        return self._folder("hooks") / hook

    # Tracking

    def has_database(self) -> bool:
        return (self.root / "store.db").exists()

    @contextmanager
    def database(self) -> Iterator[Database]:
        """Lock the store and open it. What the caller has not committed when it fails is discarded."""
        with (
            files.locked(self._folder("store.lock")),
            database.connect(self._folder("store.db")) as connection,
        ):
            contents = Contents(self._repo, connection, lambda *names: self._folder("borrowed", *names))
            opened = Database(connection, self._repo.root, contents)
            self._deliver(opened, opened.outbox(), after_crash=True)
            yield opened

    def record(self, opened: Database, lines: list[records.PendingLine]) -> None:
        """Append to journals. The lines are committed with the scan and the contents that they tell of."""
        if lines:
            opened.set_outbox(lines)
            opened.commit()
            self._deliver(opened, lines, after_crash=False)

    def _deliver(self, opened: Database, lines: list[records.PendingLine], *, after_crash: bool) -> None:
        """Append the outbox's lines to their journals, and empty it."""
        for pending in lines:
            journal = self.journal(pending.session)
            if not journal.exists():
                continue
            is_delivered = after_crash and journal.holds(pending.line)
            if not is_delivered:
                journal.append(pending.line)
        if lines:
            opened.set_outbox([])

    # A session has one journal for each worktree that it has worked in. The first is its main one.

    def main_journal(self, session_id: str) -> JournalFile:
        return JournalFile(self._of_session("journals", session_id, ".jsonl"))

    def journal(self, session_id: str) -> JournalFile:
        """Return the journal of what a session does in this worktree."""
        main = self.main_journal(session_id)
        try:
            is_here = not main.exists() or self.is_worktree_of(main.baseline())
        except DshGitError:
            return main  # Whoever reads it reports the damage.
        if is_here:
            return main
        worktree = f"{self._repo.worktree_name} {self.worktree_mark(self._repo.worktree_name)}"
        return JournalFile(self._of_session("journals", session_id, f".{files.name_for(worktree)}.jsonl"))

    # Git gives a removed worktree's name to the next one in that place, so each gets a mark of its own.

    def _worktree_mark_file(self, name: str) -> RecordFile[records.WorktreeMark]:
        folder = self._repo.common_dir / "worktrees" / os.path.basename(name)
        return RecordFile(folder / "dsh-git.json", records.WorktreeMark)

    def worktree_mark(self, name: str) -> str:
        """Return the mark of the linked worktree that has this name now. The main worktree needs none."""
        record = self._worktree_mark_file(name).read() if name else None
        return record.mark if record else ""

    def mark_worktree(self) -> str:
        """Return this worktree's mark. A linked worktree that has none is given one."""
        name = self._repo.worktree_name
        if name and not self.worktree_mark(name):
            self._worktree_mark_file(name).write(records.WorktreeMark(os.urandom(8).hex()))
        return self.worktree_mark(name)

    def is_worktree_of(self, baseline: records.BaselineLine) -> bool:
        """Tell whether the journal with this baseline was begun in this worktree."""
        is_marked_alike = not baseline.mark or baseline.mark == self.worktree_mark(baseline.worktree)
        return baseline.worktree == self._repo.worktree_name and is_marked_alike

    def further_journals(self, session_id: str) -> list[JournalFile]:
        pattern = f"{files.name_for(session_id)}.*.jsonl"
        return [JournalFile(path) for path in sorted(self._folder("journals").glob(pattern))]

    def journals_of(self, session_id: str) -> list[JournalFile]:
        return [self.main_journal(session_id), *self.further_journals(session_id)]

    def journals(self) -> list[JournalFile]:
        return [JournalFile(path) for path in sorted(self._folder("journals").glob("*.jsonl"))]

    # A journal says which files to write and which processes to stop, so a removal that goes on unasked
    # needs the one that it began with.

    def _journal_digest(self, session_id: str) -> str:
        # All journals that cannot be read have the same digest. One gains nothing by passing for another:
        # a rollback reads the same lines, and refuses if any is damaged.
        with suppress(DshGitError, FileNotFoundError):
            return digests.of_journals(self.journals_of(session_id))
        return ""

    def vouch_for_journal(self, session_id: str) -> None:
        self._vouchers.issue(f"journal {session_id}", self._journal_digest(session_id))

    def journal_trust(self, session_id: str) -> Trust:
        return self._vouchers.check(f"journal {session_id}", self._journal_digest(session_id))

    def remove_journal(self, session_id: str) -> None:
        for file in reversed(self.journals_of(session_id)):
            files.remove(file.path)
        self._vouchers.revoke(f"journal {session_id}")

    def _settings_file(self) -> RecordFile[SettingsRecord]:
        folder = self._guarded if self.registration.exists() else self._folder("settings")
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
        folder = self._folder("rollbacks", files.name_for(self._repo.worktree_name))
        return self._vouched(folder / f"{number}.json", IntentRecord)

    def intents(self, *, of_all_worktrees: bool = False) -> list[VouchedFile[IntentRecord]]:
        """Return the rollbacks' intents, oldest first."""
        pattern = "*" if of_all_worktrees else files.name_for(self._repo.worktree_name)
        folders = [self._folder("rollbacks", path.name) for path in self._folder("rollbacks").glob(pattern)]
        paths = sorted(path for folder in folders for path in folder.glob("*.json") if path.stem.isdecimal())
        return [self._vouched(path, IntentRecord) for path in paths]

    def kept(self, session_id: str) -> RecordFile[records.KeptCopies]:
        return RecordFile(self._of_session("kept", session_id), records.KeptCopies)

    def all_kept(self) -> list[RecordFile[records.KeptCopies]]:
        return [RecordFile(path, records.KeptCopies) for path in sorted(self._folder("kept").glob("*.json"))]

    def held(self, path: str, fingerprint: str) -> Path:
        """Return where a large file or a package waits after a rollback has moved it out of the worktree."""
        return self._folder("held") / files.name_for(f"{fingerprint} {path}")

    def all_held(self) -> list[Path]:
        return list(self._folder("held").glob("*"))

    def notice(self, session_id: str) -> VouchedFile[records.Notice]:
        return self._vouched(self._of_session("notices", session_id), records.Notice)

    def rewind(self, session_id: str) -> VouchedFile[records.RewindRecord]:
        return self._vouched(self._of_session("rewinds", session_id), records.RewindRecord)

    def rewinds(self) -> list[VouchedFile[records.RewindRecord]]:
        paths = sorted(self._folder("rewinds").glob("*.json"))
        return [self._vouched(path, records.RewindRecord) for path in paths]

    # Removals

    def removal(self, session_id: str) -> VouchedFile[Removal]:
        return self._vouched(self._of_session("removals", session_id), Removal)

    def removals(self) -> tuple[list[Removal], list[DshGitError]]:
        """Return the removals that are begun and not restored, newest first, and why any cannot be read."""
        found: list[Removal] = []
        damaged: list[DshGitError] = []
        for path in self._folder("removals").glob("*.json"):
            try:
                removal = RecordFile(path, Removal).read()
                if removal and removal.state != "active" and self.removal(removal.session).path == path:
                    found.append(removal)
            except DshGitError as error:
                damaged.append(error)
        return sorted(found, key=lambda removal: -removal.time), damaged

    def trash(self, session_id: str, *log_ids: str) -> Path:
        """Return a session's folder in the trash, or one log's folder in that."""
        return self._folder("trash", *map(files.name_for, (session_id, *log_ids)))

    def trash_trust(self, session_id: str) -> Trust:
        """Tell whether a session's trash is as we left it.

        A log carries its session's permissions, so an altered one must not get back into the host.
        """
        return self._vouchers.check(f"trash {session_id}", self._trash_digest(session_id))

    @contextmanager
    def changing_trash(self, session_id: str) -> Iterator[None]:
        """Vouch for what the block leaves in the trash, unless that still holds something altered."""
        subject = f"trash {session_id}"
        was_altered = self.trash_trust(session_id) is Trust.ALTERED
        if not was_altered:
            self._vouchers.revoke(subject)
        yield
        if not self.trash(session_id).exists():
            self._vouchers.revoke(subject)
        elif not was_altered:
            self._vouchers.issue(subject, self._trash_digest(session_id))

    def _trash_digest(self, session_id: str) -> str:
        return digests.of_folder(self.trash(session_id))

    # Saves

    def save_note(self, session_id: str) -> VouchedFile[records.SaveNote]:
        return self._vouched(self._of_session("saved", session_id), records.SaveNote)

    def export_in_making(self, name: str) -> Path:
        """Return where an export is written on its way into a ref, if it has no place in the worktree."""
        return self._folder("saving") / name

    @property
    def recipients(self) -> VouchedFile[records.Recipients]:
        return self._vouched(self.root / "recipients.json", records.Recipients)

    @property
    def uncommitted_list(self) -> Path:
        """Return the list of paths that the hook script reads, so that most commits never start Python."""
        return self.root / "uncommitted.txt"

    def _uncommitted_file(self) -> RecordFile[records.Uncommitted]:
        return RecordFile(self.root / "uncommitted.json", records.Uncommitted)

    def uncommitted(self) -> dict[str, list[str]]:
        """Return by path the saved sessions whose change to it may not be committed yet."""
        with suppress(DshGitError):  # At worst a trailer is missed, until the next save.
            if record := self._uncommitted_file().read():
                return record.paths
        return {}

    def add_uncommitted(self, session_id: str, paths: set[str]) -> None:
        with self.database():  # For its lock, which the commit-msg hook holds too.
            waiting = self.uncommitted()
            added = {path: sorted({*waiting.get(path, ()), session_id}) for path in paths}
            self._set_uncommitted(waiting | added)

    def drop_uncommitted(self, paths: set[str]) -> None:
        with self.database():
            remaining = {path: ids for path, ids in self.uncommitted().items() if path not in paths}
            self._set_uncommitted(remaining)

    def _set_uncommitted(self, sessions_by_path: dict[str, list[str]]) -> None:
        paths = {path: sessions for path, sessions in sessions_by_path.items() if sessions}
        self._uncommitted_file().write(records.Uncommitted(paths))
        files.write(self.uncommitted_list, [os.fsencode(path) + b"\n" for path in paths])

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
