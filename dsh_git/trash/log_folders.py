"""Moving a session's logs between the host's store and our trash."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dsh_git import files, platforms
from dsh_git.errors import DshGitError
from dsh_git.host import LogStore
from dsh_git.project import Project
from dsh_git.sessions import Session
from dsh_git.store import Trust
from dsh_git.store.records import Removal


def _folder_pairs(project: Project, removal: Removal) -> Iterator[tuple[Path, Path]]:
    """Yield each log's folder in the host's store and in the trash. Raise at one that leads elsewhere."""
    root = project.host_logs.root
    for log_id, folder in removal.folders.items():
        path = root / folder
        is_plain = folder.count("/") == 1 and not files.escape_reason(folder) and not platforms.is_link(path)
        if not is_plain or not path.resolve().is_relative_to(root.resolve()):
            raise DshGitError("not-own-folder", path=path)
        yield path, project.store.trash.folder(removal.session, log_id)


def require_own_folders(session: Session, removal: Removal) -> None:
    """Raise unless a record, which anyone may have written, names only this session's own logs."""
    project = session.project
    own = {log.path for log in session.logs} if session.is_own else set()
    for log_id, (in_host, in_trash) in zip(removal.folders, _folder_pairs(project, removal), strict=True):
        for log in filter(None, (LogStore.log_in(in_host), project.host_logs.find(log_id))):
            # A kill can leave a subagent behind after its conversation has gone.
            is_orphan = log.parent in removal.folders and project.owns(log)
            if log.path not in own and not is_orphan:
                raise DshGitError("not-own-folder", path=log.path.parent)
        if log_id == removal.session and _holds_foreign_log(project, in_trash):
            raise DshGitError("not-own-folder", path=in_host)


def _holds_foreign_log(project: Project, folder: Path) -> bool:
    """Tell whether the log in a folder is known to be another repository's."""
    log = LogStore.log_in(folder)
    # A directory that is gone may be this repository's own, from before it was moved.
    return log is not None and os.path.isdir(log.cwd) and not project.owns(log)


def require_unaltered(project: Project, removal: Removal) -> None:
    if project.store.trash.trust(removal.session) is Trust.ALTERED:
        raise DshGitError(
            "trash-altered", session=removal.session, path=project.store.trash.folder(removal.session)
        )


def _copy(source: Path, target: Path) -> None:
    """Copy a file or a whole folder durably, and follow no symlink."""
    if platforms.is_link(target):
        target.unlink()
    if platforms.is_link(source):
        target.symlink_to(os.readlink(source))
    elif source.is_dir():
        files.make_directory(target)
        logs = LogStore.logs_oldest_first(source)
        not_logs = [child for child in source.iterdir() if child not in logs]
        # The newest log comes before the other logs, so that the host never sees an older one alone.
        for child in (*not_logs, *reversed(logs)):
            _copy(child, target / child.name)
    else:
        files.remove_leftovers(target)
        files.write(target, files.read_chunks(source))
        shutil.copystat(source, target)


def copy_in(project: Project, removal: Removal) -> None:
    """Copy the logs that the host still has into the trash."""
    if removal.logs == "in_store":
        empty(project, removal)
    present = [
        (in_host, in_trash) for in_host, in_trash in _folder_pairs(project, removal) if in_host.is_dir()
    ]
    if present:
        with project.store.trash.changing(removal.session):
            for in_host, in_trash in present:
                _copy(in_host, in_trash)


def remove_from_host(project: Project, removal: Removal) -> None:
    for in_host, _ in _folder_pairs(project, removal):
        for log in LogStore.logs_oldest_first(in_host):
            files.remove(log)
        if in_host.exists():
            platforms.remove_tree(in_host)
        with suppress(OSError):  # The project's folder stays while it has other sessions.
            in_host.parent.rmdir()


def copy_out(project: Project, removal: Removal) -> None:
    """Copy the logs from the trash back to the host, the conversation last."""
    for in_host, in_trash in reversed(list(_folder_pairs(project, removal))):
        if in_trash.is_dir():
            _copy(in_trash, in_host)


def empty(project: Project, removal: Removal) -> None:
    """Destroy what the trash holds of the session."""
    with project.store.trash.changing(removal.session):
        folder = project.store.trash.folder(removal.session)
        if folder.exists():
            platforms.remove_tree(folder)
            files.sync_directory(folder.parent)
