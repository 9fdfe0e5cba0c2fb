"""The copies that are kept of whatever was replaced or removed, and the choice of those to bring back."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from dsh_git import files, journal, store
from dsh_git.errors import DshGitError, UsageError
from dsh_git.journal import Change, Worktree, states
from dsh_git.journal.states import Bulk, Copied
from dsh_git.project import Project
from dsh_git.rollback import intents
from dsh_git.store import records

KEPT_DAYS = 30


@dataclass(frozen=True)
class CopyRow:
    """One kept copy, as `recover` lists it.

    `id` is shared by the copies that one command made, and `command` is that command.
    `path` starts with its `prefix`, the way to its worktree. That of a removed one comes back in this one.
    One that `is_from_before` is what a purged session had itself overwritten or removed.
    """

    id: str
    time: float
    command: str
    session: str
    path: str
    size: int
    is_from_before: bool = False
    prefix: str = ""


class _Origin(NamedTuple):
    """The command that made some copies, as their rows name it."""

    id: str
    time: float
    command: str
    session: str


def _all(project: Project) -> Iterator[tuple[CopyRow, Change]]:
    """Yield the copies of every worktree, since one may have been removed."""
    prefixes = {
        files.name_for(worktree.repo.worktree_name): project.way_to(worktree)
        for worktree in project.every_worktree()
    }
    for worktree, copies in (*_of_rollbacks(project), *_of_purges(project)):
        prefix = prefixes.get(worktree, "")
        for row, change in copies:
            yield replace(row, path=prefix + row.path, prefix=prefix), change


_Copies = list[tuple[CopyRow, Change]]


def _of_rollbacks(project: Project) -> Iterator[tuple[str, _Copies]]:
    """Yield each intent's copies, with the digest of its worktree's name."""
    own = {file.path for file in project.store.intents()}
    for file in project.store.intents(of_all_worktrees=True):
        try:
            intent = intents.Intent.read(file)
        except DshGitError:
            continue  # `status` names a damaged record.
        record = intent.record
        if record.phase == "aborted":
            continue
        worktree = file.path.parent.name
        prefix = "" if file.path in own else f"{worktree[:4]}-"
        origin = _Origin(
            id=f"{prefix}{int(intent.number)}",
            time=record.time or file.path.stat().st_mtime,
            command=record.command or record.kind,
            session=record.session,
        )
        yield worktree, [copy for step in intent.steps for copy in _copy(project, step, origin)]


def _of_purges(project: Project) -> Iterator[tuple[str, _Copies]]:
    """Yield the copies that each purge kept in each worktree, with the digest of that worktree's name."""
    for kept in project.store.all_kept():
        # A damaged record must not hide the others. `gc` keeps its copies, for when it has been restored.
        with suppress(DshGitError, ValueError):
            destroyed = kept.read()
            if destroyed is None:
                continue
            origin = _Origin(
                id=f"p{kept.path.stem[:6]}",
                time=kept.path.stat().st_mtime,
                command="purge",
                session=destroyed.session,
            )
            for worktree, changes in {"": destroyed.changes, **destroyed.linked}.items():
                yield files.name_for(worktree), _copies_from_before(project, changes, origin)


def _copies_from_before(project: Project, changes: list[records.ChangeRecord], origin: _Origin) -> _Copies:
    """Return the copies of what a purged session had destroyed in one worktree."""
    seen = Counter[str]()
    copies = []
    for record in changes:
        if files.escape_reason(record.path):
            continue
        earlier = seen[record.path]
        seen[record.path] += 1
        # A path's second copy needs an id of its own.
        copy_id = f"{origin.id}.{earlier}" if earlier else origin.id
        for row, change in _copy(project, Change.from_record(record), origin):
            copies.append((replace(row, id=copy_id, is_from_before=True), change))
    return copies


def _copy(project: Project, change: Change, origin: _Origin) -> Iterator[tuple[CopyRow, Change]]:
    """Yield the copy of what a change replaced, if we have one."""
    state = change.before
    if not isinstance(state, Copied | Bulk):
        return
    size = states.to_record(state).size
    if isinstance(state, Bulk):
        held = project.store.held(change.path, state.fingerprint)
        if not held.exists():
            return
        size = size or store.disk_use(held)
    row = CopyRow(
        id=origin.id,
        time=origin.time,
        command=origin.command,
        session=origin.session,
        path=change.path,
        size=size,
    )
    yield row, change


def _newest_first(project: Project) -> list[tuple[CopyRow, Change]]:
    return sorted(_all(project), key=lambda copy: (-copy[0].time, copy[0].path))


def listing(project: Project) -> list[CopyRow]:
    return [row for row, _ in _newest_first(project)]


def choose(project: Project, paths: Sequence[str], source: str | None) -> list[tuple[CopyRow, Change]]:
    """Return the newest copy of each path at or below `paths`, with the change that replaced it.

    With `source`, only the copies that have this id count.
    """
    copies = [(row, change) for row, change in _newest_first(project) if source in (None, row.id)]
    if source and not copies:
        raise UsageError("no-such-copy", id=source)
    if paths:
        copies = _at_paths(copies, paths)
    newest = {row.path: (row, change) for row, change in reversed(copies)}
    return list(newest.values())


def _at_paths(copies: _Copies, paths: Sequence[str]) -> _Copies:
    """Return the copies that these paths ask for, or raise if one of the paths has none."""
    wanted = set(paths)
    above = {parent for path in paths for parent in files.parents(path)}
    found = []
    for row, change in copies:
        # A folder that was moved aside whole comes back whole.
        holds_wanted_path = row.path in above and isinstance(change.before, Bulk)
        if holds_wanted_path or files.is_within(row.path, wanted):
            found.append((row, change))
    for path in paths:
        if not any(_overlap(row.path, path) for row, _ in found):
            raise DshGitError("no-copy-of", path=path)
    return found


def _overlap(one: str, other: str) -> bool:
    return files.is_within(one, {other}) or files.is_within(other, {one})


def keep_what_was_destroyed(project: Project, session_id: str) -> None:
    """Keep copies of the files that others wrote, and that only a journal still has, before that goes."""
    lost: dict[str, list[records.ChangeRecord]] = {}
    for file in project.store.journals.of(session_id):
        if not file.exists():
            continue
        if changes := _destroyed(project, file):
            lost.setdefault(_worktree_of(project, file), []).extend(change.to_record() for change in changes)
    if lost:
        in_main_worktree = lost.pop("", [])
        project.store.kept(session_id).write(records.KeptCopies(session_id, in_main_worktree, linked=lost))


def _worktree_of(project: Project, file: store.JournalFile) -> str:
    try:
        return file.baseline().worktree
    except DshGitError:  # The copies are kept all the same, and come back in this worktree.
        return project.repo.worktree_name


def _destroyed(project: Project, file: store.JournalFile) -> list[Change]:
    """Return a journal's changes that replaced contents which the worktree does not have now."""
    worktree = None
    with suppress(DshGitError):  # If the journal is damaged or its worktree is gone, all is kept.
        root = journal.private.read_file(project, file).project.repo.root
        worktree = Worktree(root, project.settings_in_force().max_file_size)
    runs = states.joined(journal.private.salvage(file))
    destroyed = []
    for path in sorted(runs):
        for change in runs[path]:
            if not isinstance(change.before, Copied):
                continue
            is_back = worktree and change.before.content == states.content_of(worktree.read(path)[0])
            if not is_back:
                destroyed.append(change)
    return destroyed
