"""Planning from a shared journal, whose patches must first be turned back into changes."""

import re
from collections.abc import Container

from dsh_git import line_ends, platforms
from dsh_git.git import Repository, patches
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
    """Plan to roll back a teammate's entries, or with `forward` to apply them.

    To apply a session is to undo its changes run backwards.
    """
    blocked = FileSteps()
    changes = _changes(history, wanted, disk, blocked, forward=forward)
    # If one end of a move cannot be written, the other must not be removed.
    ends = {entry.path: end for entry in wanted for end in entry.resource.other_ends}
    unwritable = {*blocked.conflicts, *blocked.left_alone}
    feasible = []
    for change in changes:
        if ends.get(change.path) in unwritable:
            blocked.leave(change.path, Reason("other-end-unwritable", path=ends[change.path]))
        else:
            feasible.append(change)
    removed = {change.path for change in feasible if change.before == ABSENT}
    moves = {path: ends[path] for path in ends.keys() & removed}
    made = file_steps.make(feasible, disk, moves=moves, forced=forced)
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
    """Return the changes to undo. A path that has none to give goes into `blocked`."""
    keys = {entry.key for entry in wanted}
    by_path: dict[str, list[Entry]] = {}
    for entry in history.entries:
        if entry.change:
            by_path.setdefault(entry.path, []).append(entry)
    known = _blobs_in_this_clone(history.project.repo, by_path)
    changes = []
    for path, chain in by_path.items():
        chosen = [entry for entry in chain if entry.key in keys]
        if not chosen:
            continue
        withheld = next((entry.withheld for entry in chosen if entry.withheld), None)
        if withheld:
            why = Reason("its-contents-not-shared", why=withheld)
            # What Git does not track never reached a teammate's clone, so there is nothing to roll back.
            if withheld.code == "not-in-git" and not forward:
                blocked.leave(path, why)
            else:
                blocked.give_up(path, why)
            continue
        current, data = disk.read(path)
        texts = _exact_texts(chosen, _versions(chain, known, data), data)
        if texts is None:
            texts = _fitted_texts(chosen, data, forward=forward)
        if texts is None:
            blocked.conflicts[path] = Conflict(
                path,
                expected=Reason("lines-in-patch"),
                found=file_steps.describe(current),
                reason=Reason("patch-does-not-fit"),
            )
            continue
        local = [_localised(entry, pair, current, disk) for entry, pair in zip(chosen, texts, strict=True)]
        if forward:
            local = [change.inverse() for change in reversed(local)]
        changes += local
    return changes


def _blobs_in_this_clone(repo: Repository, by_path: dict[str, list[Entry]]) -> dict[str, bytes]:
    """Read the blobs that the entries name, and their paths in the last two commits. Return them by id."""
    named = []
    for chain in by_path.values():
        named += [blob for entry in chain for blob in _blobs(entry) if blob]
    known = repo.read_objects(named)
    nearby = repo.read_objects(f"{commit}:{path}" for path in by_path for commit in ("HEAD", "HEAD~"))
    return known | {content_id(data): data for data in nearby.values()}


def _versions(chain: list[Entry], known: dict[str, bytes], current: bytes) -> dict[str, bytes]:
    """Return every version of a file that the patches lead to from one that this clone has."""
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
    """Return the author's own versions before and after each entry, or None if one cannot be had."""
    texts = []
    for entry in entries:
        before, after = map(versions.get, _blobs(entry))
        # What runs must be the patch that was scanned and shown, whatever blobs the journal names.
        if before is None or after is None or patches.apply(entry.patch or b"", before) != after:
            return None
        if b"\r\n" in current and b"\r\n" not in before + after:  # This clone converts line ends.
            before = line_ends.to_crlf(before)
            after = line_ends.to_crlf(after)
        texts.append((before, after))
    return texts


def _fitted_texts(entries: list[Entry], data: bytes, *, forward: bool) -> list[_Texts] | None:
    """Fit the hunks to the file as it is, for want of the author's versions. Return None if one fails."""
    in_order = entries if forward else entries[::-1]
    texts = []
    for entry in in_order:
        patched = _fit(entry.patch or b"", data, reverse=not forward)
        if patched is None:
            return None
        texts.append((data, patched) if forward else (patched, data))
        data = patched
    return texts if forward else texts[::-1]


def _rows_of(patch: bytes) -> bytes:
    """Return a patch without the lines that are not the file's."""
    return re.sub(rb"(?m)^[@\\].*\n", b"", patch)


def _fit(patch: bytes, data: bytes, *, reverse: bool) -> bytes | None:
    """Apply a patch with as much context as fits, whatever the line ends. Return None if it does not fit."""
    if b"\r\n" in data and b"\r\n" not in patch:
        plain = line_ends.to_lf(data)
        if line_ends.to_crlf(plain) != data:  # Mixed line ends could not be put back.
            return None
        fitted = _fit(patch, plain, reverse=reverse)
        return None if fitted is None else line_ends.to_crlf(fitted)
    if b"\r\n" in patch and b"\r\n" not in data:  # Its author's clone may have converted line ends.
        fitted = _fit(line_ends.to_lf(patch), data, reverse=reverse)
        if fitted not in (None, data):
            return fitted
    if b"\r\n" in patch and line_ends.has_only_crlf(data) and not line_ends.has_only_crlf(_rows_of(patch)):
        return _fit(line_ends.to_lf(patch), data, reverse=reverse)  # Its author's file may mix them.
    for context in (3, 2, 1):
        patched = patches.apply(patch, data, reverse=reverse, context=context)
        if patched is not None:
            return patched
        if patches.apply(patch, data, reverse=not reverse, context=context) is not None:
            return data  # It has been done already.
    return None


def _localised(entry: Entry, texts: _Texts, current: State, disk: Disk) -> Change:
    """Return an entry's change with these texts, and with the modes that it has in this clone.

    Only the executable bit is shared. The rest of a mode is this clone's own.
    """

    def localise(state: State, data: bytes) -> State:
        if isinstance(state, File):
            state = File(platforms.mode_once_written(entry.path, state.mode), state.content, state.size)
            if isinstance(current, File) and state.is_executable == current.is_executable:
                state = current
        if isinstance(state, Directory) and isinstance(current, Directory):
            return current
        return disk.remember(data, state) if isinstance(state, Copied) else state

    assert entry.change is not None
    before, after = texts
    return Change(entry.path, localise(entry.change.before, before), localise(entry.change.after, after))
