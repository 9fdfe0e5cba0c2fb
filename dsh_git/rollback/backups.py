"""The copies that are kept of whatever was replaced or removed, and the choice of those to bring back."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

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
    """`id` is shared by the copies that one command made, and `command` is that command.

    `path` starts with its `place`, the way to its worktree. That of a removed one comes back in this one.
    One that `is_from_before` is what a purged session had itself overwritten or removed.
    """

    id: str
    time: float
    command: str
    session: str
    path: str
    size: int
    is_from_before: bool = False
    place: str = ""


def _all(project: Project) -> Iterator[tuple[CopyRow, Change]]:
    """Yield those of every worktree, since one may have been removed."""
    places = {
        files.name_for(worktree.repo.worktree_name): project.way_to(worktree)
        for worktree in project.every_worktree()
    }
    for worktree, copies in (*_of_rollbacks(project), *_of_purges(project)):
        place = places.get(worktree, "")
        for row, change in copies:
            yield replace(row, path=place + row.path, place=place), change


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
        worktree = file.path.parent.name
        name = f"{worktree[:4]}-" * (file.path not in own) + str(int(intent.number))
        origin = (
            name,
            record.time or file.path.stat().st_mtime,
            record.command or record.kind,
            record.session,
        )
        if record.phase != "aborted":
            yield worktree, [copy for step in intent.steps for copy in _copy(project, step, origin)]


def _of_purges(project: Project) -> Iterator[tuple[str, _Copies]]:
    for kept in project.store.all_kept():
        with suppress(DshGitError, ValueError):
            destroyed = kept.read() or records.KeptCopies("", [])
            for worktree, changes in {"": destroyed.changes, **destroyed.linked}.items():
                seen = Counter[str]()
                copies: _Copies = []
                for change in (change for change in changes if not files.escape_reason(change.path)):
                    name = f"p{kept.path.stem[:6]}" + f".{seen[change.path]}" * bool(seen[change.path])
                    seen[change.path] += 1  # A path's second copy needs an id of its own.
                    origin = (name, kept.path.stat().st_mtime, "purge", destroyed.session)
                    copies += _copy(project, Change.from_record(change), origin)
                yield (
                    files.name_for(worktree),
                    [(replace(row, is_from_before=True), one) for row, one in copies],
                )


def _copy(
    project: Project, change: Change, origin: tuple[str, float, str, str]
) -> Iterator[tuple[CopyRow, Change]]:
    state = change.before
    if isinstance(state, Bulk) and not project.store.held(change.path, state.fingerprint).exists():
        return
    if isinstance(state, Copied | Bulk):
        yield (
            CopyRow(*origin, change.path, states.to_record(state).size or _held_size(project, change)),
            change,
        )


def _held_size(project: Project, change: Change) -> int:
    return (
        store.disk_use(project.store.held(change.path, change.before.fingerprint))
        if isinstance(change.before, Bulk)
        else 0
    )


def _newest_first(project: Project) -> list[tuple[CopyRow, Change]]:
    return sorted(_all(project), key=lambda copy: (-copy[0].time, copy[0].path))


def listing(project: Project) -> list[CopyRow]:
    return [row for row, _ in _newest_first(project)]


def choose(project: Project, paths: Sequence[str], source: str | None) -> list[tuple[CopyRow, Change]]:
    """The newest copy of each path at or below `paths`, among those with the id `source` if it is given.

    Each comes with the change that replaced it.
    """
    copies = [(row, change) for row, change in _newest_first(project) if source in (None, row.id)]
    if source and not copies:
        raise UsageError("no-such-copy", id=source)
    # A folder that was moved aside whole comes back whole.
    above = {parent for path in paths for parent in files.parents(path)}
    copies = [
        (row, change)
        for row, change in copies
        if not paths
        or files.is_within(row.path, set(paths))
        or (row.path in above and isinstance(change.before, Bulk))
    ]
    for path in paths:
        if not any(
            files.is_within(row.path, {path}) or files.is_within(path, {row.path}) for row, _ in copies
        ):
            raise DshGitError("no-copy-of", path=path)
    return [*{row.path: (row, change) for row, change in reversed(copies)}.values()]


def keep_what_was_destroyed(project: Project, session_id: str) -> None:
    """Before a journal goes: what only it still has of the files that others wrote."""
    lost: dict[str, list[records.ChangeRecord]] = {}
    for file in project.store.journals_of(session_id):
        if file.exists() and (changes := _destroyed(project, file)):
            lost.setdefault(_worktree_of(project, file), []).extend(change.to_record() for change in changes)
    if lost:
        project.store.kept(session_id).write(records.KeptCopies(session_id, lost.pop("", []), lost))


def _worktree_of(project: Project, file: store.JournalFile) -> str:
    try:
        return file.baseline().worktree
    except DshGitError:
        return project.repo.worktree_name


def _destroyed(project: Project, file: store.JournalFile) -> list[Change]:
    worktree = None
    with suppress(DshGitError):  # If the journal is damaged or its worktree is gone, all is kept.
        root = journal.private.read_file(project, file).project.repo.root
        worktree = Worktree(root, project.settings_in_force().max_file_size)
    return [
        change
        for path, run in sorted(states.joined(journal.private.salvage(file)).items())
        for change in run
        if isinstance(change.before, Copied)
        and not (worktree and change.before.content == states.content_of(worktree.read(path)[0]))
    ]
