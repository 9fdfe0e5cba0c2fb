"""A rollback's durable intent. It is written before the first change, and kept for `--undo`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from dsh_git import files
from dsh_git.errors import DamagedFileError
from dsh_git.git.repository import Repository
from dsh_git.tracking.journal import change_from
from dsh_git.tracking.states import Change

Phase = Literal["running", "aborting", "done", "aborted", "undone"]


@dataclass
class Intent:
    """`entries` lists, by path, the journal entries that this undoes or, for an `undo`, brings back."""

    path: Path
    session: str
    kind: Literal["rollback", "apply", "undo"]
    steps: list[Change]
    entries: dict[str, list[str]] = field(default_factory=dict)
    reverses: str | None = None
    overwrites: bool = False
    phase: Phase = "running"

    @property
    def is_unfinished(self) -> bool:
        return self.phase in ("running", "aborting")

    @property
    def is_undoable(self) -> bool:
        return self.phase == "done" and (self.kind != "undo" or self.overwrites) and bool(self.steps)

    def enter(self, phase: Phase) -> None:
        self.phase = phase
        files.write_record(self.path, {key: value for key, value in asdict(self).items() if key != "path"})

    def contents(self) -> set[str]:
        return {
            state.content for step in self.steps for state in (step.before, step.after) if state.is_stored
        }


def read(path: Path) -> Intent:
    try:
        record = files.read_record(path) or {}
        intent = Intent(path, **{**record, "steps": [change_from(step) for step in record["steps"]]})
        if (
            any(files.escape_reason(step.path) for step in intent.steps)
            or not (intent.reverses or "0").isdigit()
        ):
            raise ValueError
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DamagedFileError(path) from None
    return intent


def _folder(repo: Repository) -> Path:
    return repo.private_dir / "rollbacks" / files.name_for(repo.worktree_name)


def newest_first(repo: Repository) -> Iterator[Intent]:
    return map(read, sorted(_folder(repo).glob("[0-9]*.json"), reverse=True))


def of_all_worktrees(private_dir: Path) -> list[Intent]:
    return [read(path) for path in sorted(private_dir.glob("rollbacks/*/[0-9]*.json"))]


def next_path(repo: Repository) -> Path:
    last = max((int(path.stem) for path in _folder(repo).glob("[0-9]*.json")), default=0)
    return _folder(repo) / f"{last + 1:08}.json"


def unfinished(repo: Repository) -> Intent | None:
    """Only the newest can be: none starts while another is unfinished."""
    newest = next(newest_first(repo), None)
    return newest if newest and newest.is_unfinished else None


def last_undoable(repo: Repository, session: str | None) -> Intent | None:
    candidates = (intent for intent in newest_first(repo) if intent.is_undoable)
    return next((intent for intent in candidates if session in (None, intent.session)), None)
