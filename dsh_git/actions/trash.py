"""The durable record of a session's removal, and the trash that holds its logs."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from dsh_git import files
from dsh_git.actions.project import Project
from dsh_git.errors import DamagedFileError, DshGitError
from dsh_git.host import store

Stage = Literal[
    "active",
    "delete_requested",
    "rolling_back",
    "rollback_verified",
    "rollback_failed",
    "session_deleted",
    "complete",
    "restoring",
]


@dataclass
class Removal:
    """`folders` maps each member's id to its folder in the host's store, the conversation first."""

    session: str
    title: str
    cwd: str
    folders: dict[str, str]
    time: float
    purge: bool = False
    keep_changes: bool = False
    committed: bool = False
    force: bool = False
    state: Stage = "delete_requested"
    logs: Literal["in_store", "in_trash", "destroyed"] = "in_store"
    conflicts: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @property
    def is_in_trash(self) -> bool:
        return self.logs == "in_trash"

    @property
    def was_interrupted(self) -> bool:
        is_waiting_for_retry = self.state == "rollback_failed" and self.logs != "in_store"
        return self.state not in ("active", "complete") and not is_waiting_for_retry

    def enter(self, project: Project, state: Stage) -> None:
        self.state = state
        files.remove_leftovers(path := _record_path(project, self.session))
        files.write_record(path, asdict(self))


def _record_path(project: Project, session: str) -> Path:
    return project.repo.private_dir / "removals" / f"{files.name_for(session)}.json"


def _read(path: Path) -> Removal | None:
    try:
        return None if (record := files.read_record(path)) is None else Removal(**record)
    except TypeError:
        raise DamagedFileError(path) from None


def removal_of(project: Project, session: str) -> Removal | None:
    return _read(_record_path(project, session))


def removals(project: Project) -> list[Removal]:
    found = filter(None, map(_read, project.repo.private_dir.glob("removals/*.json")))
    return sorted(
        (removal for removal in found if removal.state != "active"), key=lambda removal: -removal.time
    )


def _bin(project: Project, removal: Removal) -> Path:
    return project.repo.private_dir / "trash" / files.name_for(removal.session)


def _places(project: Project, removal: Removal) -> Iterator[tuple[Path, Path]]:
    """Each member's folder in the store and in the trash. The record is checked, never trusted."""
    for member, folder in removal.folders.items():
        path = project.store.root / folder
        is_own_folder = folder.count("/") == 1 and not files.escape_reason(folder) and not path.is_symlink()
        if not is_own_folder or not path.resolve().is_relative_to(project.store.root.resolve()):
            raise DshGitError(f"{path} is not a session's own folder, so it is left alone")
        yield path, _bin(project, removal) / files.name_for(member)


def _newest_log_last(folder: Path) -> list[Path]:
    """While the newest log is there, the host sees no older one."""
    return sorted(folder.iterdir(), key=store.log_format) if folder.is_dir() else []


def _copy(source: Path, target: Path) -> None:
    if source.is_symlink():
        if not target.is_symlink():
            target.symlink_to(os.readlink(source))
    elif source.is_dir():
        files.make_directory(target)
        children = _newest_log_last(source)
        logs = [child for child in children if store.log_format(child) >= 0]
        for child in (*children[: len(children) - len(logs)], *reversed(logs)):
            _copy(child, target / child.name)
    else:
        files.remove_leftovers(target)
        files.write(target, files.read_chunks(source))
        shutil.copystat(source, target)


def copy_in(project: Project, removal: Removal) -> None:
    for in_store, in_trash in _places(project, removal):
        if in_store.is_dir():
            _copy(in_store, in_trash)


def remove_from_store(project: Project, removal: Removal) -> None:
    for in_store, _ in _places(project, removal):
        for log in _newest_log_last(in_store):
            if store.log_format(log) >= 0:
                files.remove(log)
        if in_store.exists():
            shutil.rmtree(in_store)
        with suppress(OSError):
            in_store.parent.rmdir()


def copy_out(project: Project, removal: Removal) -> None:
    for in_store, in_trash in reversed(list(_places(project, removal))):
        if in_trash.is_dir():
            _copy(in_trash, in_store)


def empty(project: Project, removal: Removal) -> None:
    if _bin(project, removal).exists():
        shutil.rmtree(_bin(project, removal))
        files.sync_directory(_bin(project, removal).parent)
