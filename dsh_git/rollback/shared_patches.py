"""Planning from a shared journal, whose patches must first be turned back into changes."""

from collections.abc import Container

from dsh_git import line_ends, platforms
from dsh_git.git import patches
from dsh_git.journal import Change, Entry, History, State, states
from dsh_git.journal.states import ABSENT, Copied, Directory, File
from dsh_git.messages import Reason
from dsh_git.rollback import file_steps
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.file_steps import Conflict, FileSteps
from dsh_git.store import content_id

_Texts = tuple[bytes, bytes]  # Before and after one entry.


def plan(
    history: History, wanted: list[Entry], disk: Disk, *, forward: bool, forced: Container[str]
) -> FileSteps:
    """To apply a session is to undo its changes run backwards."""
    blocked = FileSteps()
    changes = _changes(history, wanted, disk, blocked, forward=forward)
    # If one end of a move cannot be written, the other must not be removed.
    ends = {entry.path: end for entry in wanted for end in entry.resource.other_ends}
    unwritable, feasible = {*blocked.conflicts, *blocked.left_alone}, []
    for change in changes:
        if ends.get(change.path) in unwritable:
            blocked.leave(change.path, Reason("other-end-unwritable", path=ends[change.path]))
        else:
            feasible.append(change)
    removed = {change.path for change in feasible if change.before == ABSENT}
    made = file_steps.make(
        feasible, disk, moves={path: ends[path] for path in ends.keys() & removed}, forced=forced
    )
    made.conflicts |= blocked.conflicts
    made.left_alone |= blocked.left_alone
    made.not_undone |= blocked.not_undone
    return made


def _blobs(entry: Entry) -> tuple[str, str]:
    assert entry.change is not None
    return states.content_of(entry.change.before), states.content_of(entry.change.after)


def _changes(
    history: History, wanted: list[Entry], disk: Disk, blocked: FileSteps, *, forward: bool
) -> list[Change]:
    """The changes to undo. A path that has none to give goes into `blocked`."""
    repo, keys, changes = history.project.repo, {entry.key for entry in wanted}, []
    by_path: dict[str, list[Entry]] = {}
    for entry in (entry for entry in history.entries if entry.change):
        by_path.setdefault(entry.path, []).append(entry)
    known = repo.read_objects(
        blob for chain in by_path.values() for entry in chain for blob in _blobs(entry) if blob
    )
    nearby = repo.read_objects(f"{commit}:{path}" for path in by_path for commit in ("HEAD", "HEAD~"))
    known |= {content_id(data): data for data in nearby.values()}
    for path, chain in by_path.items():
        if not (chosen := [entry for entry in chain if entry.key in keys]):
            continue
        if withheld := next((entry.withheld for entry in chosen if entry.withheld), None):
            # What Git does not track never reached a teammate's clone, so there is nothing to roll back.
            leave = blocked.leave if withheld.code == "not-in-git" and not forward else blocked.give_up
            leave(path, Reason("its-contents-not-shared", why=withheld))
            continue
        current, data = disk.read(path)
        texts = _exact_texts(chosen, _versions(chain, known, data), data) or _fitted_texts(
            chosen, data, forward=forward
        )
        if texts is None:
            reasons = Reason("lines-in-patch"), file_steps.describe(current), Reason("patch-does-not-fit")
            blocked.conflicts[path] = Conflict(path, *reasons)
            continue
        local = [_localised(entry, pair, current, disk) for entry, pair in zip(chosen, texts, strict=True)]
        changes += [change.inverse() for change in reversed(local)] if forward else local
    return changes


def _versions(chain: list[Entry], known: dict[str, bytes], current: bytes) -> dict[str, bytes]:
    """Every version of a file that the patches lead to from one that this clone has."""
    versions = {blob: known[blob] for entry in chain for blob in _blobs(entry) if blob in known}
    versions |= {content_id(current): current, "": b""}
    for entry in (*chain, *reversed(chain)):
        before, after = _blobs(entry)
        for source, target in ((before, after), (after, before)):
            if entry.patch is not None and source in versions and target not in versions:
                data = patches.apply(entry.patch, versions[source], reverse=source != before)
                if data is not None and content_id(data) == target:
                    versions[target] = data
    return versions


def _exact_texts(entries: list[Entry], versions: dict[str, bytes], current: bytes) -> list[_Texts] | None:
    texts = []
    for entry in entries:
        before, after = map(versions.get, _blobs(entry))
        # What runs must be the patch that was scanned and shown, whatever blobs the journal names.
        if before is None or after is None or patches.apply(entry.patch or b"", before) != after:
            return None
        if b"\r\n" in current and b"\r\n" not in before + after:  # This clone converts line ends.
            before, after = line_ends.to_crlf(before), line_ends.to_crlf(after)
        texts.append((before, after))
    return texts


def _fitted_texts(entries: list[Entry], data: bytes, *, forward: bool) -> list[_Texts] | None:
    """Without the author's exact versions, fit the hunks to the file as it is."""
    texts = []
    for entry in entries if forward else reversed(entries):
        if (patched := _fit(entry.patch or b"", data, reverse=not forward)) is None:
            return None
        texts.append((data, patched) if forward else (patched, data))
        data = patched
    return texts if forward else texts[::-1]


def _fit(patch: bytes, data: bytes, *, reverse: bool) -> bytes | None:
    if b"\r\n" in data and b"\r\n" not in patch:
        plain = line_ends.to_lf(data)
        fitted = _fit(patch, plain, reverse=reverse) if line_ends.to_crlf(plain) == data else None
        return fitted and line_ends.to_crlf(fitted)
    if b"\r\n" in patch and b"\r\n" not in data:  # Its author's clone may have converted line ends.
        fitted = _fit(line_ends.to_lf(patch), data, reverse=reverse)
        if fitted not in (None, data):
            return fitted
    for context in (3, 2, 1):
        if (patched := patches.apply(patch, data, reverse=reverse, context=context)) is not None:
            return patched
        if patches.apply(patch, data, reverse=not reverse, context=context) is not None:
            return data  # It has been done already.
    return None


def _localised(entry: Entry, texts: _Texts, current: State, disk: Disk) -> Change:
    """Only the executable bit is shared. The rest of a mode is this clone's own."""

    def localise(state: State, data: bytes) -> State:
        if isinstance(state, File):
            state = File(platforms.mode_once_written(entry.path, state.mode), state.content, state.size)
        if (
            isinstance(state, File)
            and isinstance(current, File)
            and state.is_executable == current.is_executable
        ):
            state = current
        if isinstance(state, Directory) and isinstance(current, Directory):
            return current
        return disk.remember(data, state) if isinstance(state, Copied) else state

    assert entry.change is not None
    return Change(entry.path, *map(localise, entry.change.sides, texts))
