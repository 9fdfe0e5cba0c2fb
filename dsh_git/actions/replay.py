"""Turning a shared journal's patches back into changes that a rollback can plan with."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dsh_git.git.repository import Repository
from dsh_git.refs.shared_journal import Shared
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.plan import Conflict, describe
from dsh_git.tracking import patches
from dsh_git.tracking.states import Change, State, content_id


@dataclass
class Replay:
    """`changes` are to be undone. To apply a session, they are its changes run backwards."""

    changes: list[Change] = field(default_factory=list)
    conflicts: dict[str, Conflict] = field(default_factory=dict)
    left_alone: dict[str, str] = field(default_factory=dict)


def prepare(
    everything: Sequence[Shared], chosen: set[str], repo: Repository, disk: Disk, *, forward: bool
) -> Replay:
    by_path: dict[str, list[Shared]] = {}
    for shared in everything:
        if change := shared.entry.resource.change:
            by_path.setdefault(change.path, []).append(shared)
    replay = Replay()
    known = repo.read_objects(blob for shared in everything for blob in shared.blobs if blob)
    nearby = repo.read_objects(f"{commit}:{path}" for path in by_path for commit in ("HEAD", "HEAD~"))
    known |= {content_id(data): data for data in nearby.values()}
    for path, chain in by_path.items():
        if not (wanted := [shared for shared in chain if shared.entry.key in chosen]):
            continue
        if withheld := next((shared.withheld for shared in wanted if shared.withheld), None):
            replay.left_alone[path] = f"its contents were not shared: {withheld}"
            continue
        current, data = disk.read(path)
        at_hand = {blob: known[blob] for shared in chain for blob in shared.blobs if blob in known}
        versions = _versions(chain, {**at_hand, content_id(data): data})
        sides = [_exact_sides(shared, versions, data) for shared in wanted]
        if any(pair is None for pair in sides):
            sides = _patched_sides(wanted, data, forward=forward)
        if any(pair is None for pair in sides):
            why = "the session's patch does not fit this file"
            replay.conflicts[path] = Conflict(path, "the lines in the patch", describe(current), why)
            continue
        changes = [
            _change(shared, pair, current, disk) for shared, pair in zip(wanted, sides, strict=True) if pair
        ]
        replay.changes += [one.inverse() for one in reversed(changes)] if forward else changes
    return replay


def _versions(chain: list[Shared], known: dict[str, bytes]) -> dict[str, bytes]:
    """Every version of a file that the patches lead to from one that this clone has."""
    versions = {**known, "": b""}
    for shared in (*chain, *reversed(chain)):
        for source, target in (shared.blobs, shared.blobs[::-1]):
            if shared.patch is not None and source in versions and target not in versions:
                data = patches.apply(shared.patch, versions[source], reverse=source != shared.blobs[0])
                if data is not None and content_id(data) == target:
                    versions[target] = data
    return versions


def _exact_sides(shared: Shared, versions: dict[str, bytes], current: bytes) -> tuple[bytes, bytes] | None:
    if not all(blob in versions for blob in shared.blobs):
        return None
    before, after = (versions[blob] for blob in shared.blobs)
    # What runs must be the patch that was scanned and shown, whatever blobs the journal names.
    if patches.apply(shared.patch or b"", before) != after:
        return None
    if b"\r\n" in current and b"\r\n" not in before + after:  # This clone converts line ends.
        return before.replace(b"\n", b"\r\n"), after.replace(b"\n", b"\r\n")
    return before, after


def _patched_sides(chain: list[Shared], data: bytes, *, forward: bool) -> list[tuple[bytes, bytes] | None]:
    """Without the author's exact versions, fit the hunks to the file as it is."""
    sides: list[tuple[bytes, bytes] | None] = []
    for shared in chain if forward else reversed(chain):
        if (patched := _fit(shared.patch or b"", data, reverse=not forward)) is None:
            return [None]
        sides.append((data, patched) if forward else (patched, data))
        data = patched
    return sides if forward else sides[::-1]


def _fit(patch: bytes, data: bytes, *, reverse: bool) -> bytes | None:
    if b"\r\n" in data and b"\r\n" not in patch:
        plain = data.replace(b"\r\n", b"\n")
        fitted = _fit(patch, plain, reverse=reverse) if plain.replace(b"\n", b"\r\n") == data else None
        return fitted and fitted.replace(b"\n", b"\r\n")
    for context in (3, 2, 1):
        if (patched := patches.apply(patch, data, reverse=reverse, context=context)) is not None:
            return patched
        if patches.apply(patch, data, reverse=not reverse, context=context) is not None:
            return data  # It has been done already.
    return None


def _change(shared: Shared, sides: tuple[bytes, bytes], current: State, disk: Disk) -> Change:
    def localise(state: State, data: bytes) -> State:
        # Only the executable bit is shared. The rest of a mode is this clone's own.
        if state.kind == current.kind and bool(state.mode & 0o100) == bool(current.mode & 0o100):
            state = state._replace(mode=current.mode)
        return disk.remember(data, state) if state.is_stored else state

    change = shared.entry.resource.change
    assert change is not None
    return Change(change.path, localise(change.before, sides[0]), localise(change.after, sides[1]))
