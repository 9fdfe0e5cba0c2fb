"""What was last saved of a session."""

import io
from dataclasses import dataclass, field

from dsh_git import host, refs
from dsh_git.config import Recipient
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.eventlog import Log
from dsh_git.exports import Export
from dsh_git.jsontext import dig
from dsh_git.save import file_versions, record, text_pairs, tombstone
from dsh_git.save.floor import Floor
from dsh_git.save.record import Record
from dsh_git.sessions import Session, StoredExport
from dsh_git.store import Trust
from dsh_git.store.records import SaveNote


@dataclass(frozen=True)
class SavedVersion:
    """One export of the session, with its streams joined. One that `is_file` may have been edited by hand."""

    stored: StoredExport
    export: Export
    record: Record | None
    is_file: bool

    @classmethod
    def read(cls, stored: StoredExport, *, is_file: bool) -> "SavedVersion":
        export = stored.read()
        own_record = record.of(export)
        if own_record is None or is_file:
            for log in export.logs:
                host.streams.join(log.events)
        return cls(stored, export, own_record, is_file)

    @classmethod
    def unstored(cls, export: Export, own_record: Record) -> "SavedVersion":
        """Stand for a save that is only planned."""
        return cls(StoredExport("", io.BytesIO, 0), export, own_record, is_file=False)

    @property
    def may_have_edits(self) -> bool:
        """Tell whether it can differ from the log in ways that no placeholder or note marks."""
        return self.is_file or self.record is None or self.record.is_edited

    def length_when_saved(self, log: Log) -> int:
        """Count the events that one of its logs had before anyone cut off its end."""
        if log is not self.export.conversation:
            return len(log.events)
        counts = (dig(self.export.head, "stats", "events"), dig(self.export.head, "dshGit", "cutByHand"))
        return max(len(log.events), sum(filter(host.formats.is_count, counts)))


@dataclass
class LastSave:
    """The save that the next one adds to, and all that may hide more than it does.

    `version` is None if there is none, or none that can be read. `others` are a save that another clone
    has pushed meanwhile, and copies of the file that no save has taken in. `seen` has their blobs.
    """

    ref: refs.SessionRef
    tip: refs.Save | None
    note: SaveNote
    is_note_vouched: bool
    floor: Floor
    version: SavedVersion | None = None
    record: Record = field(default_factory=Record)
    recipients: list[Recipient] = field(default_factory=list)
    others: list[SavedVersion] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    unreadable: list[DshGitError] = field(default_factory=list)

    @property
    def export(self) -> Export | None:
        return self.version.export if self.version else None

    @property
    def versions(self) -> list[SavedVersion]:
        return [self.version, *self.others] if self.version else self.others

    @property
    def unreadable_files(self) -> list[DshGitError]:
        return [error for error in self.unreadable if error.reason.code == "edits-unreadable"]

    @property
    def is_tombstone(self) -> bool:
        return bool(self.tip and self.tip.is_tombstone)

    @property
    def is_sealed_for_others(self) -> bool:
        return bool(self.tip and self.tip.export and self.recipients and not self.version)

    @property
    def have_clones_parted(self) -> bool:
        """Tell whether two clones have saved logs of which neither is the start of the other."""
        if not self.export:
            return False
        ours = self.export.conversation
        rivals = (version.export.conversation for version in self.others if not version.is_file)
        return any(
            text_pairs.are_one_log(rival, ours) and not text_pairs.lines_up(rival, ours) for rival in rivals
        )


def find_last_save(session: Session, otherwise: StoredExport | None = None) -> LastSave:
    """Find the last save: the tip of the session's ref, here or on the remote.

    Where there is no ref, as in a clone that got only the file, the newest copy of the file stands in.
    `otherwise` is a version that only an earlier commit has, for where no worktree or branch has one.
    """
    repo = session.project.repo
    ref = session.ref
    tip, rival = _tips(session, ref)
    if lost := ref.lost_retraction(repo):
        tip, rival = (tip, lost) if tip and lost.export else (lost, None)
    note_file = session.project.store.save_note(session.id)
    note = note_file.read() or SaveNote()
    is_note_vouched = note_file.trust(note) is Trust.VOUCHED
    last = LastSave(ref=ref, tip=tip, note=note, is_note_vouched=is_note_vouched, floor=Floor.read(session))
    if last.is_tombstone:
        assert tip is not None
        last.record = tombstone.record_in(repo, tip)
        last.recipients = [Recipient(*pair) for pair in last.record.recipients]
    elif tip and tip.export:
        _read_tip(last, StoredExport.in_blob(repo, tip.export))
    if rival and rival.export:
        _read_other(last, StoredExport.in_blob(repo, rival.export), is_file=False)
    _read_files(last, session)
    if otherwise and not tip and not last.others:
        _read_other(last, otherwise, is_file=True)
    if not (tip and tip.export):
        _let_a_file_stand_in(last, session)
    return last


def _tips(session: Session, ref: refs.SessionRef) -> tuple[refs.Save | None, refs.Save | None]:
    """Return the last save's commit. If two clones have each saved, also the one that has less."""
    repo = session.project.repo
    if not ref.has_diverged(repo):
        return ref.newest(repo), None

    def progress(save: refs.Save | None) -> tuple[int, int, int]:
        summary = StoredExport.in_blob(repo, save.export).inner_summary() if save and save.export else None
        return (summary.turns, summary.events, summary.saved_at) if summary else (0, 0, 0)

    behind, ahead = sorted([ref.remote, ref.local], key=progress)
    return ahead, behind


def _read_tip(last: LastSave, stored: StoredExport) -> None:
    """Read the last save itself, or note why that cannot be done."""
    try:
        last.recipients = stored.recipients()
        last.version = SavedVersion.read(stored, is_file=False)
    except InvalidDataError as error:
        if stored.is_sealed and stored.blob == last.note.blob:  # We sealed it, for others alone.
            last.record = last.floor.record
        else:
            last.unreadable.append(InvalidDataError("last-save-unreadable", why=error.reason))
        return
    before_records = Record(rules=last.note.rules, has_private_files=last.note.has_private_files)
    last.record = last.version.record or before_records


def _read_other(last: LastSave, stored: StoredExport, *, is_file: bool) -> None:
    """Read a version that may hide more than the last save, or note why that cannot be done."""
    try:
        last.recipients = last.recipients or stored.recipients()
        last.others.append(SavedVersion.read(stored, is_file=is_file))
    except InvalidDataError as error:
        if not stored.is_sealed:  # Nobody edits a sealed file.
            last.unreadable.append(InvalidDataError("edits-unreadable", why=error.reason))


def _read_files(last: LastSave, session: Session) -> None:
    """Read the copies of the export file that no save has taken in."""
    known = file_versions.known_blobs(session, last.tip)
    if last.is_tombstone:
        known = set()  # Only a file can still show what the session's saves had.
    unseen = file_versions.unseen(session, last.tip, known)
    last.seen = [*(blob for blob in last.note.seen if blob in known), *unseen]
    for stored in unseen.values():
        for side in file_versions.sides_of_conflict(stored):
            _read_other(last, side, is_file=True)


def _let_a_file_stand_in(last: LastSave, session: Session) -> None:
    """Take the newest copy of the file for the last save.

    Another tool's export is no save of ours, so it counts only where the log is not here.
    """
    candidates = [one for one in last.others if "dshGit" in one.export.head or not session.logs]
    if not candidates:
        return
    last.version = max(candidates, key=lambda version: version.stored.saved_at)
    last.others = [version for version in last.others if version is not last.version]
    if not last.is_tombstone:
        last.record = last.version.record or Record(rules=last.note.rules)
        last.recipients = last.version.stored.recipients()


def turns_last_saved(session: Session, last: LastSave) -> int:
    """Count the turns of a save that is gone or cannot be opened. Before 0.3.0, only the note told."""
    if last.floor.turns or not session.logs:
        return last.floor.turns
    types = host.logs.read(session.logs[0].path).events.types
    return types[: last.note.lengths.get(session.id, 0)].count("turn/start")


def is_file_deleted(session: Session, last: LastSave) -> bool:
    """Tell whether its author has removed the export file, and so may not want the ref sent either."""
    if session.project.policy.store != "files" or not (last.tip and last.tip.export):
        return False
    if last.note.is_sent_without_file or file_versions.in_worktrees(session, last.tip):
        return False
    return not file_versions.is_in_another_branch(session, last.tip)
