"""Pruning the private store."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from dsh_git import journal, plans, store
from dsh_git.errors import DshGitError
from dsh_git.journal.states import Bulk
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.rollback import backups, intents
from dsh_git.sessions import Catalog
from dsh_git.store import Database, records

_Item = str | Path  # The id of some contents, or the path of something held.


@dataclass
class Collected:
    """The store's size in bytes before and after a pruning, its limit, and what was dropped."""

    before: int
    after: int
    limit: int
    sessions_dropped: list[str] = field(default_factory=list)
    rollbacks_dropped: int = 0


@dataclass
class _Holder:
    """A journal, a past rollback or what a purge kept, and the items that it keeps alive."""

    path: Path
    items: set[_Item]
    drop: Callable[[], None] | None = None  # None for one that must stay.
    session: str | None = None
    is_damaged: bool = False

    @property
    def is_journal(self) -> bool:
        return self.session is not None

    @property
    def is_old(self) -> bool:
        return time.time() - self.path.lstat().st_mtime > backups.KEPT_DAYS * 24 * 3600


def _damaged(project: Project, path: Path) -> _Holder:
    """Return the holder for a record that cannot be read. It stays, with whatever it seems to name."""
    return _Holder(path, {*project.store.contents_named_in(path)}, is_damaged=True)


def _holders(
    project: Project, database: Database, spare: str = "", *, prune_now: bool = False
) -> list[_Holder]:
    """Return all that keeps items alive, oldest first. The journal of the session `spare` must stay."""
    readable_removals, unreadable_removals = project.store.removals()
    removals = {removal.session: removal for removal in readable_removals}
    rollbacks = []
    holders = []
    for file in project.store.intents(of_all_worktrees=True):
        try:
            rollbacks.append(intents.Intent.read(file))
        except DshGitError:
            holders.append(_damaged(project, file.path))
    busy = {spare, *database.sessions_running()}
    busy |= {intent.session for intent in rollbacks if intent.is_unfinished}
    busy |= {removal.session for removal in removals.values() if _needs_journal(removal)}
    if unreadable_removals:  # Any session may be the one that they speak of.
        busy |= set(Catalog(project).tracked_ids)
    holders += _journal_holders(project, busy)
    holders += _rollback_holders(project, rollbacks, removals, prune_now=prune_now)
    holders += _purge_holders(project)
    return sorted(holders, key=lambda holder: holder.path.lstat().st_mtime)


def _needs_journal(removal: records.Removal) -> bool:
    return removal.logs == "in_trash" or removal.state != "complete"


def _rollback_holders(
    project: Project,
    rollbacks: list[intents.Intent],
    removals: Mapping[str, records.Removal],
    *,
    prune_now: bool,
) -> Iterator[_Holder]:
    """Yield one for each rollback. An unfinished one must stay, and so must each worktree's next `--undo`."""
    latest = {intent.file.path.parent: intent for intent in rollbacks if intent.is_undoable}
    for intent in rollbacks:
        is_latest = intent is latest.get(intent.file.path.parent)
        is_purged = intent.session in removals and removals[intent.session].purge
        stays_for_undo = is_latest and not is_purged and not prune_now
        drop = None if intent.is_unfinished or stays_for_undo else intent.file.remove
        yield _Holder(intent.file.path, _items_of(project, intent), drop)


def _items_of(project: Project, intent: intents.Intent) -> set[_Item]:
    items: set[_Item] = set()
    for step in intent.steps:
        items.update(step.contents)
        for side in step.sides:
            if isinstance(side, Bulk):
                items.add(project.store.held(step.path, side.fingerprint))
    return items


def _purge_holders(project: Project) -> Iterator[_Holder]:
    """Yield one for the copies that each purge kept. A damaged one still goes when it is old."""
    for kept in project.store.all_kept():
        holder = _Holder(kept.path, {*project.store.contents_named_in(kept.path)}, kept.remove)
        try:
            kept.read()
        except DshGitError:
            holder.is_damaged = True
        yield holder


def _journal_holders(project: Project, busy: set[str]) -> Iterator[_Holder]:
    """Yield one for each session, since its journals of several worktrees stay or go together."""
    by_session: dict[str, _Holder] = {}
    for file in sorted(project.store.journals.all(), key=lambda file: -file.path.lstat().st_mtime):
        try:
            history = journal.private.read_file(project, file)
        except DshGitError:
            yield _damaged(project, file.path)
            continue
        log = project.host_logs.find(history.session)
        must_stay = history.session in busy or (log and (log.is_locked() or log.may_be_loaded_without_lock()))
        drop = None if must_stay else partial(project.store.journals.remove, history.session)
        holder = by_session.setdefault(history.session, _Holder(file.path, set(), drop, history.session))
        holder.items |= history.contents()
    yield from by_session.values()


class PrunePlan(Plan[Collected]):
    """Pruning the private store. With `now`, everything counts as old."""

    def __init__(self, project: Project, *, now: bool = False) -> None:
        self._project = project
        self._now = now

    def _foresee(self) -> Collected:
        return _collect(self._project, dry_run=True, prune_now=self._now)

    @property
    def fingerprint(self) -> str:
        return plans.digest(backups.listing(self._project), self.preview.sessions_dropped)

    @property
    def destroys(self) -> bool:
        return self._now

    def run(self, shown: str | None = None) -> Collected:
        self._require_as_shown(shown)
        return _collect(self._project, dry_run=False, prune_now=self._now)


def _collect(project: Project, *, dry_run: bool, prune_now: bool = False, spare: str = "") -> Collected:
    """Free what is stale, then old copies, and last old journals while that helps the store to fit.

    With `prune_now`, everything counts as old.
    """
    before = store.disk_use(project.store.root)
    result = Collected(before=before, after=before, limit=project.settings_in_force().max_store_size)
    if not project.store.has_database():
        return result
    with project.store.database() as database:
        if not dry_run:
            database.drop_missing_worktrees()
        holders = _holders(project, database, spare, prune_now=prune_now)
        users = Counter[_Item](database.contents_in_use())
        for holder in holders:
            users.update(holder.items)
        if dry_run:
            result.after -= database.contents.unshared_size()
        else:
            database.contents.return_unshared({item for item in users if isinstance(item, str)})
            result.after = store.disk_use(project.store.root)
        sizes: dict[_Item, int] = {path: store.disk_use(path) for path in project.store.all_held()}
        sizes |= database.contents.sizes().items()
        old = [holder for holder in holders if holder.drop and (prune_now or holder.is_old)]
        # A damaged record that stays may need whatever nothing else accounts for.
        if any(holder.is_damaged and holder not in old for holder in holders):
            users.update(sizes.keys() - users.keys())
        result.after -= sum(size for item, size in sizes.items() if not users[item])
        _drop_old(old, users, sizes, result, dry_run=dry_run)
        if dry_run:
            return result
        unused = [item for item in sizes if not users[item]]
        database.contents.discard(item for item in unused if isinstance(item, str))
        project.store.sweep([item for item in unused if isinstance(item, Path)])
    result.after = store.disk_use(project.store.root)
    return result


def _drop_old(
    old: list[_Holder], users: Counter[_Item], sizes: dict[_Item, int], result: Collected, *, dry_run: bool
) -> None:
    """Drop the old copies, then old journals while that helps. Keep `users` and `result` up to date."""
    # Sessions share contents, so one journal may free nothing until the next has gone too.
    staying = users - Counter(item for holder in old for item in holder.items)
    for holder in sorted(old, key=lambda holder: holder.is_journal):
        frees_room = any(sizes.get(item) and not staying[item] for item in holder.items)
        helps_to_fit = frees_room and result.after > result.limit
        if holder.is_journal and not helps_to_fit:
            continue
        users.subtract(holder.items)
        result.after -= sum(sizes.get(item, 0) for item in holder.items if not users[item])
        if holder.session:
            result.sessions_dropped.append(holder.session)
        else:
            result.rollbacks_dropped += 1
        if holder.drop and not dry_run:
            holder.drop()


def keep_within_limit(project: Project, session_id: str) -> None:
    """Free what may be freed after a call, if the store is over its limit. Tracking goes on either way."""
    is_over_limit = project.store.database_size() > project.settings_in_force().max_store_size
    if is_over_limit and project.store.take_turn_to_prune():
        _collect(project, dry_run=False, spare=session_id)


def forget_session(project: Project, session_id: str) -> None:
    """Destroy a journal, and the contents that only it used."""
    paths = {file.path for file in project.store.journals.of(session_id) if file.exists()}
    if not paths:
        return
    with project.store.database() as database:
        holders = _holders(project, database)
        own = {item for holder in holders if holder.path in paths for item in holder.items}
        others = (holder.items for holder in holders if holder.path not in paths)
        only_own = own.difference(database.contents_in_use(), *others)
        database.contents.discard(map(str, only_own))
        database.commit()
        project.store.journals.remove(session_id)
