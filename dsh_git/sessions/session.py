"""One session, and all that its catalog can tell of it."""

from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING

from dsh_git import refs
from dsh_git.host import LogStore, Origin, StoredLog
from dsh_git.project import Project
from dsh_git.sessions.stored_exports import StoredExport
from dsh_git.sessions.threads import ThreadPosition
from dsh_git.store import Trust, records
from dsh_git.terminal import short

if TYPE_CHECKING:
    from dsh_git.sessions.catalog import Catalog


@dataclass(frozen=True)
class Session:
    """A conversation with its subagents, in whichever forms this project has it.

    It may have logs in the host's store, an export, a ref, a journal or a removal, or only some of them.
    `named_export` is set where the user named one file.
    """

    id: str
    catalog: "Catalog" = field(repr=False, compare=False)
    named_export: StoredExport | None = None

    @property
    def project(self) -> Project:
        return self.catalog.project

    def refreshed(self) -> "Session":
        """Return the same session, with everything about it still to be read."""
        return self.catalog.refreshed().session(self.id)

    @property
    def logs(self) -> list[StoredLog]:
        """Return the conversation's log, then its subagents'."""
        return self.catalog.host_logs.get(self.id, [])

    def logs_in_trash(self) -> list[StoredLog]:
        """Return a deleted session's logs, the conversation's first, unless someone has altered them."""
        removal = self.removal
        trash = self.project.store.trash
        if not removal or removal.logs != "in_trash" or trash.trust(self.id) is Trust.ALTERED:
            return []
        found = (LogStore.log_in(trash.folder(self.id, log_id)) for log_id in removal.folders)
        return [log for log in found if log]

    @property
    def conversation(self) -> StoredLog | None:
        return self.logs[0] if self.logs else None

    @property
    def subagents(self) -> list[StoredLog]:
        return self.logs[1:]

    @property
    def is_own(self) -> bool:
        """Tell whether it is in the host's store and started in this repository."""
        return self.id in self.catalog.own

    @property
    def is_tracked(self) -> bool:
        return self.project.store.journals.main(self.id).exists()

    @property
    def origin(self) -> Origin | None:
        """Return the export that it was loaded from."""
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
        lineage = (self, *self.copied_from)
        loaded = next((session for session in lineage if not session.rewound_from), None)
        if loaded and loaded.origin and self.origin:
            return min(loaded.origin.turns or 0, self.origin.turns or 0)
        saved = self.catalog.summaries.get(self.id)
        if not saved:
            return 0
        return saved.inherited_turns or 0

    @property
    def rewound_copies(self) -> list["Session"]:
        """Return the sessions that rewinding this one has made, newest first."""
        copies = map(self.catalog.session, self.catalog.copy_ids.get(self.id, []))
        return [copy for copy in copies if copy.rewound_from == self.id]

    @property
    def turns_before_rewind(self) -> float:
        """Count the turns that no rewind has dropped. Before 0.3.0, only the copy noted that."""
        origins = (copy.origin for copy in self.rewound_copies)
        noted = [origin.turns for origin in origins if origin]
        noted.append(self.project.home.marks(self.id).turns_before_rewind)
        return min((turns for turns in noted if turns is not None), default=inf)

    @property
    def shared_turns(self) -> int:
        """Count the turns that its ref on the remote had when we last looked."""
        pushed = self.ref.remote
        if not (pushed and pushed.export):
            return 0
        summary = StoredExport.in_blob(self.project.repo, pushed.export).inner_summary()
        return summary.turns if summary else 0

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
    def link(self) -> ThreadPosition:
        """Return its place in its thread. A copy that is not saved yet knows only what it continues."""
        if position := self.catalog.links.get(self.id):
            return position
        origin = self.origin
        return ThreadPosition(continues=origin.session if origin else "")

    @property
    def is_untouched_copy(self) -> bool:
        """Tell whether it was loaded or rewound, and has had no turn since."""
        origin = self.origin
        if not origin:
            return False
        own = self.log_summary
        if not own:
            return False
        source = self.catalog.summaries.get(origin.session)
        if origin.turns is not None:
            return own.turns <= origin.turns
        return source is not None and own.turns <= source.turns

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
        """Return a value that changes with its logs or its export, and when it enters or leaves the trash."""
        logs = tuple((log.path, log.size, log.modified) for log in self.logs)
        export_version = self.export.version if self.export else None
        removal_state = self.removal.state if self.removal else None
        return logs, export_version, removal_state

    @property
    def ref_key(self) -> str:
        """Return its ref's key. A session that is known by its ref alone has that key for an id."""
        return self.id if refs.is_key(self.id) else refs.key_for(self.id)

    @property
    def ref(self) -> refs.SessionRef:
        return refs.read(self.project.repo, self.ref_key)

    @property
    def is_retracted(self) -> bool:
        """Tell whether its ref is a tombstone. Its file may be left on a branch."""
        ref = self.catalog.session_refs.get(self.ref_key)
        return bool(ref and ref.is_retracted(self.project.repo))

    @property
    def log_summary(self) -> records.LogSummary | None:
        """Return its log's title, length and any problem, if it is one of this repository's own."""
        return self.catalog.log_titles[self.id] if self.is_own else None

    @property
    def title(self) -> str:
        if self.log_summary:
            return self.log_summary.title
        if self.removal and self.removal.title:
            return self.removal.title
        return self.catalog.caption(self.export).title if self.export else ""
