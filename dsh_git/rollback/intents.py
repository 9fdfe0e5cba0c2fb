"""A rollback's durable intent. It is written before the first change, and kept for `--undo`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.journal import Change
from dsh_git.project import Project
from dsh_git.store import Trust, VouchedFile, records


@dataclass
class Intent:
    """A rollback's record, with its file and its steps."""

    file: VouchedFile[records.IntentRecord]
    record: records.IntentRecord
    steps: list[Change]

    @classmethod
    def new(cls, project: Project, record: records.IntentRecord) -> "Intent":
        """Give a record this worktree's next number. Nothing is written yet."""
        last = max((int(file.path.stem) for file in project.store.intents()), default=0)
        file = project.store.intent(f"{last + 1:08}")
        return cls(file, record, steps=[*map(Change.from_record, record.steps)])

    @classmethod
    def read(cls, file: VouchedFile[records.IntentRecord]) -> "Intent":
        """Read an intent. One with a step that leaves the worktree counts as damaged."""
        with suppress(ValueError):
            record = file.read()
            if record and not any(files.escape_reason(step.path) for step in record.steps):
                return cls(file, record, steps=[*map(Change.from_record, record.steps)])
        raise DshGitError("damaged-record", path=file.path)

    @property
    def session(self) -> str:
        return self.record.session

    @property
    def number(self) -> str:
        return self.file.path.stem

    @property
    def is_vouched(self) -> bool:
        return self.file.trust(self.record) is Trust.VOUCHED

    @property
    def is_unfinished(self) -> bool:
        return self.record.phase in ("running", "aborting")

    @property
    def is_undoable(self) -> bool:
        """Tell whether `--undo` can take it back. Of an undo, that is so only if it overwrote something."""
        record = self.record
        has_effect = bool(self.steps or record.answered_at)
        is_plain_undo = record.kind == "undo" and not record.overwrites
        return record.phase == "done" and not is_plain_undo and has_effect

    def enter(self, phase: records.Phase) -> None:
        """Write the record, with this phase."""
        self.record.phase = phase
        self.file.write(self.record)


def _newest_first(project: Project) -> Iterator[Intent]:
    return map(Intent.read, reversed(project.store.intents()))


def unfinished(project: Project) -> Intent | None:
    """Return this worktree's interrupted rollback, if it has one.

    Only the newest can be that, since none starts while another is unfinished.
    """
    # A damaged one cannot be finished, and must not block all others. `status` names it, `gc` keeps its
    # copies, and the next rollback plans from the worktree as it is.
    with suppress(DshGitError):
        newest = next(_newest_first(project), None)
        if newest and newest.is_unfinished:
            return newest
    return None


def interrupted_worktree(project: Project) -> Project:
    """Return this worktree, unless only another has an interrupted rollback."""
    return next(filter(unfinished, project.every_worktree()), project)


def unfinished_anywhere(project: Project) -> Intent | None:
    return unfinished(interrupted_worktree(project))


def groups(project: Project) -> set[str]:
    """Return the groups that this worktree has had a part in."""
    return {intent.record.group for intent in _newest_first(project) if intent.record.group}


def standing_with(project: Project, intent: Intent) -> list[Intent]:
    """Return this worktree's intents that the same command made, and that have not been undone."""

    def is_alike(other: Intent) -> bool:
        is_same_group = bool(intent.record.group) and other.record.group == intent.record.group
        return is_same_group or other.file.path == intent.file.path

    return [other for other in _newest_first(project) if other.is_undoable and is_alike(other)]


def last_undoable(project: Project, session_id: str | None) -> Intent | None:
    """Return the newest intent that can be undone, of this session or of any.

    A damaged record raises, rather than let an older rollback be taken for the newest.
    """
    candidates = (intent for intent in _newest_first(project) if intent.is_undoable)
    return next((intent for intent in candidates if session_id in (None, intent.session)), None)


def undoable_after(project: Project, intent: Intent) -> list[Intent]:
    """Return the later intents that can be undone, oldest first, and so with the one to undo first last."""
    later = takewhile(lambda other: other.number != intent.number, _newest_first(project))
    return [other for other in later if other.is_undoable][::-1]


def standing_rollbacks(project: Project, session_id: str) -> list[Intent]:
    """Return a session's rollbacks that have not been undone, oldest first."""
    with suppress(DshGitError):  # They only label what is listed, and `status` names a damaged record.
        own = [intent for intent in _newest_first(project) if intent.session == session_id]
        return [intent for intent in reversed(own) if intent.is_undoable and intent.record.kind == "rollback"]
    return []


def can_undo(project: Project, session_id: str) -> bool:
    with suppress(DshGitError):  # An undo would stop at the same damaged record.
        return last_undoable(project, session_id) is not None
    return False
