"""Pruning the private store."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from dsh_git import files
from dsh_git.actions import trash
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError
from dsh_git.rollback import intent as intents
from dsh_git.rollback.disk import held_path
from dsh_git.rollback.intent import Intent
from dsh_git.tracking import database, snapshot, workspace
from dsh_git.tracking.journal import Journal
from dsh_git.tracking.workspace import Workspace

_CLEAN_RESULT_SECONDS = 30 * 24 * 3600


@dataclass
class Collected:
    before: int
    after: int
    limit: int
    sessions_dropped: list[str] = field(default_factory=list)
    rollbacks_dropped: int = 0


@dataclass
class _Holder:
    """A journal or a past rollback, and what it keeps alive."""

    time: float
    contents: set[str]
    held: set[Path]
    drop: Callable[[], None]
    session: str | None = None
    is_protected: bool = False
    is_obsolete: bool = False


def disk_use(path: Path) -> int:
    """Hard links into the repository's own objects cost nothing."""
    total = 0
    for directory, _, names in os.walk(path):
        for name in names:
            with suppress(OSError):
                status = os.lstat(os.path.join(directory, name))
                total += status.st_size if status.st_nlink == 1 else 0
    return total or (path.lstat().st_size if path.is_file() else 0)


def _holders(project: Project, opened: Workspace, spare: str) -> list[_Holder]:
    private_dir = project.repo.private_dir
    rollbacks = intents.of_all_worktrees(private_dir)
    removals = {removal.session: removal for removal in trash.removals(project)}
    busy = {spare, *opened.sessions_running(), *(one.session for one in rollbacks if one.is_unfinished)}
    busy |= {
        session for session, removal in removals.items() if removal.is_in_trash or removal.state != "complete"
    }
    holders = []
    for journal in Journal.all(private_dir):
        history = journal.read()  # A damaged journal stops us: we cannot tell what it needs.
        stored = project.store.find(history.session)
        is_live = bool(stored and (stored.is_locked() or stored.may_be_loaded_without_lock()))
        drop = partial(files.remove, journal.path)
        holders.append(
            _Holder(
                history.modified,
                history.contents(),
                set(),
                drop,
                history.session,
                is_live or history.session in busy,
            )
        )
    latest = {one.path.parent: one for one in rollbacks if one.is_undoable}
    for one in rollbacks:
        # After a purge its rollback's copies are the last trace of the session, and stay only until now.
        is_purged = one.session in removals and removals[one.session].purge
        is_needed = one.is_unfinished or one is latest.get(one.path.parent)
        is_obsolete = not is_needed and (is_purged or one.phase == "aborted")
        drop = partial(files.remove, one.path)
        holders.append(
            _Holder(
                one.path.stat().st_mtime,
                one.contents(),
                _held(private_dir, one),
                drop,
                None,
                is_needed,
                is_obsolete,
            )
        )
    return sorted(holders, key=lambda holder: holder.time)


def _held(private_dir: Path, intent: Intent) -> set[Path]:
    pairs = ((step.path, state) for step in intent.steps for state in (step.before, step.after))
    return {held_path(private_dir, path, state) for path, state in pairs if state.kind == "bulk"}


def _in_use_now(opened: Workspace) -> set[str]:
    return snapshot.contents_in_use(opened.database) | opened.contents_of_running_calls()


def collect(project: Project, *, dry_run: bool, spare: str = "") -> Collected:
    """Drop what nothing refers to, then the oldest journals and rollbacks until the store fits."""
    private_dir, limit = project.repo.private_dir, project.policy.max_store_size
    result = Collected(before := disk_use(private_dir), before, limit)
    if not database.path_in(private_dir).exists():
        return result
    with workspace.opened(project.repo, project.policy) as opened:
        if not dry_run:
            snapshot.drop_missing_worktrees(opened.database)
        holders = _holders(project, opened, spare)
        sizes: dict[str | Path, int] = dict(opened.contents.sizes().items())
        sizes |= {path: disk_use(path) for path in private_dir.glob("held/*")}
        users = Counter[str | Path](_in_use_now(opened))
        for holder in holders:
            users.update([*holder.contents, *holder.held])
        result.after -= sum(size for item, size in sizes.items() if not users[item])
        for holder in holders:
            if holder.is_obsolete or (result.after > limit and not holder.is_protected):
                items: list[str | Path] = [*holder.contents, *holder.held]
                users.subtract(items)
                result.after -= sum(sizes.get(item, 0) for item in items if not users[item])
                result.sessions_dropped += [holder.session] if holder.session else []
                result.rollbacks_dropped += not holder.session
                if not dry_run:
                    holder.drop()
        if dry_run:
            return result
        opened.contents.discard(item for item in sizes if isinstance(item, str) and not users[item])
        opened.contents.return_unshared(
            {item for item, count in users.items() if isinstance(item, str) and count}
        )
        _sweep(private_dir, [item for item in sizes if isinstance(item, Path) and not users[item]])
    result.after = disk_use(private_dir)
    return result


def _sweep(private_dir: Path, unused: list[Path]) -> None:
    aged = (
        path
        for path in private_dir.glob("clean/*")
        if path.stat().st_mtime < time.time() - _CLEAN_RESULT_SECONDS
    )
    for path in (*unused, *aged, *private_dir.glob("merge-*")):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def forget_session(project: Project, session: str) -> None:
    """Destroy a journal, and the contents that only it used."""
    if not (journal := Journal.of(project.repo.private_dir, session)).exists():
        return
    with workspace.opened(project.repo, project.policy) as opened:
        with suppress(DshGitError):  # With a damaged journal about, `gc` does it once that is gone.
            others = [one for one in _holders(project, opened, session) if one.session != session]
            needed = _in_use_now(opened).union(*(one.contents for one in others))
            opened.contents.discard(journal.read().contents() - needed)
            opened.database.commit()
        files.remove(journal.path)
