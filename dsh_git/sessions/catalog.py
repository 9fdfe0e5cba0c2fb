"""Everything that a project knows of its sessions, read at most once and only when it is asked for."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from dsh_git import git, refs
from dsh_git.errors import DshGitError
from dsh_git.exports import Summary, file_names
from dsh_git.git import TreeEntry, history
from dsh_git.host import StoredLog
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.sessions import threads, titles
from dsh_git.sessions.blob_summaries import exports_in
from dsh_git.sessions.session import Session
from dsh_git.sessions.stored_exports import StoredExport, export_folder
from dsh_git.store import records


class Catalog:
    """A project's logs, exports, refs, journals and removals, each read when it is first needed.

    With `cwd`, any export can be named by its path. `remote_keys` are of refs not yet fetched.
    `passed_over` names what could not be read, by those who went on without it.
    """

    def __init__(self, project: Project, cwd: Path | None = None, remote_keys: Iterable[str] = ()) -> None:
        self.project = project
        self.cwd = cwd
        self.passed_over: list[Reason] = []
        self._remote_keys = remote_keys
        self._committed: list[StoredExport] = []

    def refreshed(self) -> "Catalog":
        """Return a catalog of the same project that has read nothing yet."""
        return Catalog(self.project)

    def pass_over(self, damage: DshGitError) -> None:
        """Note that an answer will lack a session's work, and why."""
        notice = Reason("work-passed-over", why=damage.reason)
        if notice not in self.passed_over:
            self.passed_over.append(notice)

    def add_exports_of(self, commits: Sequence[str]) -> None:
        """Add the exports that these commits bring, though they are not checked out. Newest first."""
        versions = history.versions(self.project.repo, commits, *file_names.PATHSPECS)
        if added := self._exports_in_blobs(version.entry for version in versions):
            self._committed += added
            self.forget_exports()

    def _exports_in_blobs(self, entries: Iterable[TreeEntry]) -> list[StoredExport]:
        """Return the readable exports among these entries, each named without its folder."""
        named = (replace(entry, path=entry.path.rpartition("/")[2]) for entry in entries)
        return [stored for stored in exports_in(self.project, named).values() if stored.summary]

    def _exports_outside_sparse_checkout(self) -> list[StoredExport]:
        """Return the exports that HEAD has, and that a sparse checkout keeps out of the worktree."""
        repo = self.project.repo
        may_be_sparse = (repo.git_dir / "info" / "sparse-checkout").exists()
        if not may_be_sparse or not repo.commit_id("HEAD"):
            return []
        rows = git.split_paths(repo.git("ls-files", "-tz", "--", file_names.FOLDER))
        skipped = {row.removeprefix("S ") for row in rows if row.startswith("S ")}
        entries = repo.tree("HEAD", file_names.FOLDER)
        return self._exports_in_blobs(entry for entry in entries if entry.path in skipped)

    def session(self, session_id: str) -> Session:
        return Session(session_id, self)

    def session_with_key(self, key: str) -> Session:
        """Return the session whose ref has this key. If none is known, the key stands for its id."""
        known_ids = (*self.tracked_ids, *self.newest_exports)
        matching_ids = (session_id for session_id in known_ids if refs.key_for(session_id) == key)
        return self.session(next(matching_ids, key))

    def session_in(self, stored: StoredExport) -> Session:
        """Return the session that an export belongs to.

        A file that cannot be read, as after a merge conflict, belongs to the ref that has its name.
        """
        if stored.id:
            return Session(stored.id, self, named_export=stored)
        ids_with_its_name = (other.id for other in self.exports if other.name == stored.name and other.id)
        return Session(next(ids_with_its_name, ""), self, named_export=stored)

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
        """Return the logs of every session on this machine, wherever it ran."""
        return self.project.host_logs.by_session()

    @cached_property
    def own(self) -> dict[str, Session]:
        """Return the sessions in the host's store that started in this repository, newest first."""
        conversations = [logs[0] for logs in self.host_logs.values()]
        conversations.sort(key=lambda log: log.modified, reverse=True)
        # Many logs share a directory, which is judged only once.
        one_log_by_cwd = {log.cwd: log for log in conversations if log.header}
        own_directories = {cwd for cwd, log in one_log_by_cwd.items() if self.project.owns(log)}

        def started_here(log: StoredLog) -> bool:
            return log.cwd in own_directories if log.header else self.project.owns(log)

        own_logs = (log for log in conversations if started_here(log) or self._worked_here(log))
        return {log.id: self.session(log.id) for log in own_logs}

    def _worked_here(self, log: StoredLog) -> bool:
        """Tell whether DSH ran in a folder above this repository, or where it was before a move."""
        if not os.path.isabs(log.cwd) or "\0" in log.cwd:
            return False
        is_tracked = self.project.store.journals.main(log.id).exists()
        if os.path.lexists(log.cwd):
            return is_tracked and self._holds_a_worktree(log.cwd)
        return is_tracked or any(Path(log.cwd).is_relative_to(root) for root in self._former_roots)

    def _holds_a_worktree(self, folder: str) -> bool:
        return any(root.is_relative_to(os.path.realpath(folder)) for root in self.project.worktrees)

    @cached_property
    def _former_roots(self) -> list[str]:
        with suppress(DshGitError, OSError):  # Fewer sessions then count as ours, so fewer are touched.
            return self.project.store.former_roots()
        return []

    @cached_property
    def log_titles(self) -> dict[str, records.LogSummary]:
        """Return the summaries of this repository's own logs, subagents' included."""
        logs = [log for session_id in self.own for log in self.host_logs[session_id]]
        return titles.of_logs(self.project, logs)

    @cached_property
    def loaded_ids(self) -> dict[str, list[str]]:
        """Return the copies of each export that has been loaded into this repository."""
        copies: dict[str, list[str]] = {}
        for session in self.own.values():
            if origin := session.origin:
                copies.setdefault(origin.session, []).append(session.id)
        return copies

    @cached_property
    def copy_ids(self) -> dict[str, list[str]]:
        """Return the copies of each session that has been rewound or forked here."""
        copies: dict[str, list[str]] = {}
        for session in self.own.values():
            for original in session.logs[0].copied_from():
                copies.setdefault(original, []).append(session.id)
        return copies

    @cached_property
    def tracked_ids(self) -> list[str]:
        """Return the sessions that have a journal here."""
        found = []
        for journal in self.project.store.journals.all():
            with suppress(DshGitError):  # `status` names a damaged journal, and its whole id still finds it.
                found.append(journal.baseline().session)
        return list(dict.fromkeys(found))

    @cached_property
    def removals(self) -> dict[str, records.Removal]:
        """Return each session's removal, where its record can be read. `status` names the others."""
        readable, _errors = self.project.store.removals()
        return {removal.session: removal for removal in readable}

    @cached_property
    def session_refs(self) -> dict[str, refs.SessionRef]:
        unfetched = {key: refs.SessionRef(key) for key in self._remote_keys}
        return unfetched | refs.read_all(self.project.repo)

    @cached_property
    def export_files(self) -> list[StoredExport]:
        folder = export_folder(self.project.repo)
        names = sorted(os.listdir(folder)) if folder.is_dir() else []
        return [StoredExport.in_file(folder / name) for name in names if name.lower().endswith(".json")]

    @cached_property
    def exports(self) -> list[StoredExport]:
        """Return those in files and refs, newest first. Where a session is in both, the later save counts.

        Commits that are not checked out add only what is not retracted, and forks only what nobody else has.
        """
        listed = list(self.export_files)
        names_and_sizes = {(stored.name, stored.size) for stored in listed if stored.summary}
        positions = {stored.id: position for position, stored in enumerate(listed) if stored.summary}

        def add(stored: StoredExport) -> None:
            position = positions.get(stored.id)
            if position is None:
                listed.append(stored)
            elif stored.saved_at > listed[position].saved_at:
                listed[position] = stored

        newest_saves = {key: ref.newest(self.project.repo) for key, ref in self.session_refs.items()}
        for stored in self._exports_in_refs(newest_saves):
            if (stored.name, stored.size) not in names_and_sizes:
                add(stored)

        keys_with_ref = {key for key, ref in self.session_refs.items() if ref.local or ref.remote}
        for stored in self._newest_not_checked_out():
            if refs.key_for(stored.id) not in keys_with_ref:
                add(stored)

        listed_ids = {stored.id for stored in listed}
        fork_saves = {key: ref.fork for key, ref in self.session_refs.items()}
        listed += [stored for stored in self._exports_in_refs(fork_saves) if stored.id not in listed_ids]
        return sorted(listed, key=lambda stored: stored.saved_at, reverse=True)

    def _newest_not_checked_out(self) -> list[StoredExport]:
        """Return each session's newest export among those that are committed and not checked out."""
        committed = [*self._committed, *self._exports_outside_sparse_checkout()]
        committed.sort(key=lambda stored: stored.saved_at)
        newest = {stored.id: stored for stored in committed}
        return list(newest.values())

    def _exports_in_refs(self, tips: dict[str, refs.Save | None]) -> list[StoredExport]:
        """Return these saves' exports, but for any that claims to be of another session than its ref's."""
        entries = {key: tip.export for key, tip in tips.items() if tip and tip.export}
        found = exports_in(self.project, entries.values())
        by_key = {key: found[entry] for key, entry in entries.items()}
        return [stored for key, stored in by_key.items() if not stored.id or refs.key_for(stored.id) == key]

    @cached_property
    def files_by_key(self) -> dict[str, StoredExport]:
        """Return each session's export file by its ref's key. Of two files, the first by name counts."""
        return {refs.key_for(stored.id): stored for stored in reversed(self.export_files) if stored.id}

    @cached_property
    def newest_exports(self) -> dict[str, StoredExport]:
        return {stored.id: stored for stored in reversed(self.exports) if stored.id}

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        """Return the newest exports' summaries: for a sealed one its contents', where it can be opened."""
        found = {session_id: stored.inner_summary() for session_id, stored in self.newest_exports.items()}
        return {session_id: summary for session_id, summary in found.items() if summary}

    @cached_property
    def links(self) -> dict[str, threads.ThreadPosition]:
        """Return each exported session's place in its thread."""
        return threads.links(self.summaries)

    @cached_property
    def _captions(self) -> dict[StoredExport, titles.Caption]:
        summaries = {stored: self._summary_for_caption(stored) for stored in self.exports}
        return titles.of_exports(self.project, summaries)

    def caption(self, stored: StoredExport) -> titles.Caption:
        """Return an export's file name and title, safe to show."""
        if listed := self._captions.get(stored):
            return listed
        return titles.of_exports(self.project, {stored: stored.inner_summary()})[stored]

    def _summary_for_caption(self, stored: StoredExport) -> Summary | None:
        """Return an export's summary. Only a session's newest export is unsealed for it."""
        is_newest = stored is self.newest_exports.get(stored.id)
        return self.summaries[stored.id] if is_newest else stored.summary
