"""Everything that a project knows of its sessions, read at most once and only when it is asked for."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from pathlib import Path

from dsh_git import git, refs
from dsh_git.errors import DshGitError
from dsh_git.exports import Summary, file_names
from dsh_git.git import TreeEntry, history
from dsh_git.host import Origin, StoredLog
from dsh_git.project import Project
from dsh_git.sessions import threads, titles
from dsh_git.sessions.blob_summaries import exports_in
from dsh_git.sessions.stored_exports import StoredExport, export_folder
from dsh_git.store import records
from dsh_git.terminal import short


class Catalog:
    """With `cwd`, any export can be named by its path. `remote_keys` are of refs not yet fetched."""

    def __init__(self, project: Project, cwd: Path | None = None, remote_keys: Iterable[str] = ()) -> None:
        self.project, self.cwd, self._remote_keys = project, cwd, remote_keys
        self._committed: list[StoredExport] = []

    def add_exports_of(self, commits: Sequence[str]) -> None:
        """Also know the exports that these commits bring, though they are not checked out. Newest first."""
        versions = history.versions(self.project.repo, commits, *file_names.PATHSPECS)
        if added := self._in_blobs(version.entry for version in versions):
            self._committed += added
            self.forget_exports()

    def _in_blobs(self, entries: Iterable[TreeEntry]) -> list[StoredExport]:
        named = (replace(entry, path=entry.path.rpartition("/")[2]) for entry in entries)
        return [stored for stored in exports_in(self.project, named).values() if stored.summary]

    def _outside_sparse_checkout(self) -> list[StoredExport]:
        repo = self.project.repo
        if not (repo.git_dir / "info" / "sparse-checkout").exists() or not repo.commit_id("HEAD"):
            return []
        rows = git.split_paths(repo.git("ls-files", "-tz", "--", file_names.FOLDER))
        skipped = {row[2:] for row in rows if row.startswith("S ")}
        return self._in_blobs(
            entry for entry in repo.tree("HEAD", file_names.FOLDER) if entry.path in skipped
        )

    def session(self, session_id: str) -> "Session":
        return Session(session_id, self)

    def session_with_key(self, key: str) -> "Session":
        ids = (*self.tracked_ids, *self.newest_exports)
        return self.session(next((name for name in ids if refs.key_for(name) == key), key))

    def session_in(self, stored: StoredExport) -> "Session":
        """A file that cannot be read, as after a merge conflict, belongs to the ref that has its name."""
        if stored.id:
            return Session(stored.id, self, stored)
        twins = (other.id for other in self.exports if other.name == stored.name and other.id)
        return Session(next(twins, ""), self, stored)

    def forget_exports(self) -> None:
        """Read files and refs again when they are next asked for."""
        for name in (
            "session_refs",
            "export_files",
            "exports",
            "files_by_key",
            "newest_exports",
            "summaries",
            "links",
            "_captions",
        ):
            vars(self).pop(name, None)

    @cached_property
    def host_logs(self) -> dict[str, list[StoredLog]]:
        """The logs of every session on this machine, wherever it ran."""
        return self.project.host_logs.by_session()

    @cached_property
    def own(self) -> dict[str, "Session"]:
        """The sessions in the host's store that started in this repository, newest first."""
        conversations = [logs[0] for logs in self.host_logs.values()]
        conversations.sort(key=lambda log: log.modified, reverse=True)
        verdicts = {log.cwd: log for log in conversations if log.header}
        directories = {cwd for cwd, log in verdicts.items() if self.project.owns(log)}
        return {
            log.id: self.session(log.id)
            for log in conversations
            if (log.cwd in directories if log.header else self.project.owns(log)) or self._worked_here(log)
        }

    def _worked_here(self, log: StoredLog) -> bool:
        """Whether DSH ran in a folder above this repository, or where the repository was before a move."""
        if not os.path.isabs(log.cwd) or "\0" in log.cwd:
            return False
        is_tracked = self.project.store.main_journal(log.id).exists()
        if os.path.lexists(log.cwd):
            return is_tracked and any(
                root.is_relative_to(os.path.realpath(log.cwd)) for root in self.project.worktrees
            )
        return is_tracked or any(Path(log.cwd).is_relative_to(root) for root in self._former_roots)

    @cached_property
    def _former_roots(self) -> list[str]:
        with suppress(DshGitError, OSError):
            return self.project.store.former_roots()
        return []

    @cached_property
    def log_titles(self) -> dict[str, records.LogSummary]:
        """Of this repository's own logs, subagents' included."""
        return titles.of_logs(
            self.project, [log for session_id in self.own for log in self.host_logs[session_id]]
        )

    @cached_property
    def loaded_ids(self) -> dict[str, list[str]]:
        """For each export that has been loaded into this repository, its copies."""
        copies: dict[str, list[str]] = {}
        for session in self.own.values():
            if origin := session.origin:
                copies.setdefault(origin.session, []).append(session.id)
        return copies

    @cached_property
    def copy_ids(self) -> dict[str, list[str]]:
        """For each session that has been rewound or forked here, those copies."""
        copies: dict[str, list[str]] = {}
        for session in self.own.values():
            for original in session.logs[0].copied_from():
                copies.setdefault(original, []).append(session.id)
        return copies

    @cached_property
    def tracked_ids(self) -> list[str]:
        found = []
        for journal in self.project.store.journals():
            with suppress(DshGitError):
                found.append(journal.baseline().session)
        return list(dict.fromkeys(found))

    @cached_property
    def removals(self) -> dict[str, records.Removal]:
        return {removal.session: removal for removal in self.project.store.removals()[0]}

    @cached_property
    def session_refs(self) -> dict[str, refs.SessionRef]:
        return {key: refs.SessionRef(key) for key in self._remote_keys} | refs.read_all(self.project.repo)

    @cached_property
    def export_files(self) -> list[StoredExport]:
        folder = export_folder(self.project.repo)
        names = sorted(os.listdir(folder)) if folder.is_dir() else []
        return [StoredExport.in_file(folder / name) for name in names if name.lower().endswith(".json")]

    @cached_property
    def exports(self) -> list[StoredExport]:
        """Files and refs, newest first. Where a session is both, the later save counts.

        Commits that are not checked out add only what is not retracted, and forks only what nobody else has.
        """
        listed = list(self.export_files)
        same = {(stored.name, stored.size) for stored in listed if stored.summary}
        positions = {stored.id: position for position, stored in enumerate(listed) if stored.summary}

        def add(stored: StoredExport) -> None:
            if (position := positions.get(stored.id)) is None:
                listed.append(stored)
            elif stored.saved_at > listed[position].saved_at:
                listed[position] = stored

        in_refs = self._in_refs(
            {key: ref.newest(self.project.repo) for key, ref in self.session_refs.items()}
        )
        for stored in in_refs:
            if (stored.name, stored.size) not in same:
                add(stored)
        with_ref = {key for key, ref in self.session_refs.items() if ref.local or ref.remote}
        committed = sorted([*self._committed, *self._outside_sparse_checkout()], key=lambda one: one.saved_at)
        for stored in {stored.id: stored for stored in committed}.values():
            if refs.key_for(stored.id) not in with_ref:
                add(stored)
        present = {stored.id for stored in listed}
        of_forks = self._in_refs({key: ref.fork for key, ref in self.session_refs.items()})
        listed += [stored for stored in of_forks if stored.id not in present]
        return sorted(listed, key=lambda stored: stored.saved_at, reverse=True)

    def _in_refs(self, tips: dict[str, refs.Save | None]) -> list[StoredExport]:
        """An export that claims to be of another session than its ref's is passed over."""
        entries = {key: tip.export for key, tip in tips.items() if tip and tip.export}
        found = exports_in(self.project, entries.values())
        stored_by_key = {key: found[entry] for key, entry in entries.items()}
        return [one for key, one in stored_by_key.items() if not one.id or refs.key_for(one.id) == key]

    @cached_property
    def files_by_key(self) -> dict[str, StoredExport]:
        return {refs.key_for(stored.id): stored for stored in reversed(self.export_files) if stored.id}

    @cached_property
    def newest_exports(self) -> dict[str, StoredExport]:
        return {stored.id: stored for stored in reversed(self.exports) if stored.id}

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        """Of the newest exports, and for a sealed one of its contents where it can be opened."""
        found = {session_id: stored.inner_summary() for session_id, stored in self.newest_exports.items()}
        return {session_id: summary for session_id, summary in found.items() if summary}

    @cached_property
    def links(self) -> dict[str, threads.ThreadPosition]:
        return threads.links(self.summaries)

    @cached_property
    def _captions(self) -> dict[StoredExport, titles.Caption]:
        return titles.of_exports(
            self.project, {stored: self._contents_summary(stored) for stored in self.exports}
        )

    def caption(self, stored: StoredExport) -> titles.Caption:
        """An export's file name and title, safe to show."""
        return (
            self._captions.get(stored)
            or titles.of_exports(self.project, {stored: stored.inner_summary()})[stored]
        )

    def _contents_summary(self, stored: StoredExport) -> Summary | None:
        return self.summaries[stored.id] if stored is self.newest_exports.get(stored.id) else stored.summary


@dataclass(frozen=True)
class Session:
    """A conversation with its subagents, in whichever forms this project has it.

    It may have logs in the host's store, an export, a ref, a journal or a removal, or only some of them.
    `named_export` is set where the user named one file.
    """

    id: str
    catalog: Catalog = field(repr=False, compare=False)
    named_export: StoredExport | None = None

    @property
    def project(self) -> Project:
        return self.catalog.project

    def refreshed(self) -> "Session":
        return Catalog(self.project).session(self.id)

    @property
    def logs(self) -> list[StoredLog]:
        """The conversation's log, then its subagents'."""
        return self.catalog.host_logs.get(self.id, [])

    @property
    def conversation(self) -> StoredLog | None:
        return self.logs[0] if self.logs else None

    @property
    def subagents(self) -> list[StoredLog]:
        return self.logs[1:]

    @property
    def is_own(self) -> bool:
        """Whether it is in the host's store and started in this repository."""
        return self.id in self.catalog.own

    @property
    def is_tracked(self) -> bool:
        return self.project.store.main_journal(self.id).exists()

    @property
    def origin(self) -> Origin | None:
        """The export that it was loaded from."""
        return self.conversation.origin() if self.conversation else None

    @property
    def copied_from(self) -> list["Session"]:
        """Return what it was rewound or forked from on this machine, what that was copied from, and so on."""
        ids = [self.id]
        for known in ids:
            if log := self.catalog.session(known).conversation:
                ids += [earlier for earlier in log.copied_from() if earlier not in ids]
        return [*map(self.catalog.session, ids[1:])]

    @property
    def rewound_from(self) -> str:
        """Return the session that it was rewound from on this machine, if any."""
        return self.origin.rewound_from if self.origin else ""

    @property
    def authors(self) -> dict[int, str]:
        """Return who went on from which turn, for a continuation. Unsaved turns have no name."""
        found: dict[int, str] = {}
        member = self
        passed = set()
        while member.id and member.id not in passed:
            passed.add(member.id)
            saved = self.catalog.summaries.get(member.id)
            first_turn = member._turns_inherited() + 1
            if first_turn < min(found, default=inf):
                found[first_turn] = saved.saved_by if saved else ""
            member = self.catalog.session(member.link.continues)
        return found if len(passed) > 1 else {}

    def _turns_inherited(self) -> int:
        """Count the turns that came with a load."""
        loaded = next((one for one in (self, *self.copied_from) if not one.rewound_from), None)
        if loaded and loaded.origin and self.origin:
            return min(loaded.origin.turns or 0, self.origin.turns or 0)
        saved = self.catalog.summaries.get(self.id)
        return (saved.inherited_turns or 0) if saved else 0

    @property
    def rewound_copies(self) -> list["Session"]:
        """Return the sessions that rewinding this one has made, newest first."""
        copies = map(self.catalog.session, self.catalog.copy_ids.get(self.id, []))
        return [copy for copy in copies if copy.rewound_from == self.id]

    @property
    def turns_before_rewind(self) -> float:
        """Count the turns that no rewind has dropped. Before 0.3.0, only the copy noted that."""
        noted = [origin.turns for copy in self.rewound_copies if (origin := copy.origin)]
        noted.append(self.project.home.marks(self.id).turns_before_rewind)
        return min((turns for turns in noted if turns is not None), default=inf)

    @property
    def is_private(self) -> bool:
        """Tell whether it is marked so. A copy goes by its original's mark until it has one of its own."""
        ids = [self.id]
        for known in ids:
            if log := self.catalog.session(known).conversation:
                origin = log.origin()
                sources = [*log.copied_from(), origin.session if origin else self.id]
                ids += [source for source in sources if source not in ids]
        marks = (self.project.home.marks(session_id).is_private for session_id in filter(None, ids))
        return next((mark for mark in marks if mark is not None), False)

    @property
    def short_id(self) -> str:
        return short(self.id)

    @property
    def link(self) -> threads.ThreadPosition:
        """A copy that is not saved yet knows only what it continues."""
        return self.catalog.links.get(self.id) or threads.ThreadPosition(
            self.origin.session if self.origin else ""
        )

    @property
    def is_untouched_copy(self) -> bool:
        """Whether it was loaded or rewound, and has had no turn since."""
        if not (origin := self.origin) or not (outline := self.log_summary):
            return False
        source = self.catalog.summaries.get(origin.session)
        return outline.turns <= ((source.turns if source else -1) if origin.turns is None else origin.turns)

    @property
    def removal(self) -> records.Removal | None:
        return self.catalog.removals.get(self.id)

    @property
    def export(self) -> StoredExport | None:
        return self.named_export or self.catalog.newest_exports.get(self.id)

    @property
    def export_file(self) -> StoredExport | None:
        return self.catalog.files_by_key.get(self.ref_key)

    @property
    def version(self) -> object:
        """It changes whenever its logs or its export do, and when it enters or leaves the trash."""
        logs = tuple((log.path, log.size, log.modified) for log in self.logs)
        return logs, self.export and self.export.version, self.removal and self.removal.state

    @property
    def ref_key(self) -> str:
        """A session that is known by its ref alone has that ref's key for an id."""
        return self.id if refs.is_key(self.id) else refs.key_for(self.id)

    @property
    def ref(self) -> refs.SessionRef:
        return refs.read(self.project.repo, self.ref_key)

    @property
    def is_retracted(self) -> bool:
        """Whether its ref is a tombstone. Its file may be left on a branch."""
        ref = self.catalog.session_refs.get(self.ref_key)
        return bool(ref and ref.is_retracted(self.project.repo))

    @property
    def log_summary(self) -> records.LogSummary | None:
        """The title, length and any problem of one of this repository's own logs."""
        return self.catalog.log_titles[self.id] if self.is_own else None

    @property
    def title(self) -> str:
        if self.log_summary:
            return self.log_summary.title
        if self.removal and self.removal.title:
            return self.removal.title
        return self.catalog.caption(self.export).title if self.export else ""
