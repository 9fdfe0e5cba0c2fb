"""Telling a session's work from files that only followed HEAD or the stash."""

import hashlib
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dsh_git import files, git, line_ends
from dsh_git.journal import Change, State, states
from dsh_git.journal.states import ABSENT, Absent, Copied, Directory, File, Symlink
from dsh_git.store.records import Parking
from dsh_git.track.git_moves import Move
from dsh_git.track.workspace import Workspace

_NO_FILE = "000000"
_SUBMODULE = "160000"


class _Blob(NamedTuple):
    mode: str
    id: str


class _Difference(NamedTuple):
    old: _Blob
    new: _Blob


@dataclass
class Remainder:
    """A scan's changes without Git's part. Git holds the work that those in `set_aside` took away.

    The changes `afterwards` were made once that work was away.
    `unapplied` leads from a stash's version of a path to the worktree's, where that does not show its work.
    """

    changes: list[Change] = field(default_factory=list)
    set_aside: dict[Parking, list[Change]] = field(default_factory=dict)
    afterwards: list[Change] = field(default_factory=list)
    unapplied: list[Change] = field(default_factory=list)


class GitChanges:
    """What some moves of Git's did to each path, by which a scan's changes are split."""

    def __init__(self, workspace: Workspace, moves: Sequence[Move]) -> None:
        self._repo = workspace.project.repo
        self._scratch = workspace.project.store.root
        self._contents = workspace.database.contents
        self._snapshot = workspace.snapshot
        self._moves = [
            (move, self._differences(move.start, move.end), self._differences(move.start, move.parked))
            for move in moves
        ]

    def _differences(self, start: str, end: str | None) -> dict[str, _Difference]:
        """Return how two trees differ, by path.

        Where a rewritten history no longer has a commit, that is nothing. The evidence then decides.
        """
        if end in (None, start):
            return {}
        options = ("-r", "-z", "--no-renames", start, str(end), "--")
        fields = git.split_paths(git.attempt(self._repo.root, "diff-tree", *options, env=git.OFFLINE).stdout)
        differences = {}
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = facts.removeprefix(":").split()
            differences[path] = _Difference(old=_Blob(old_mode, old_id), new=_Blob(new_mode, new_id))
        return differences

    def remainder(self, changes: list[Change], *, but: Container[str]) -> Remainder:
        """Take Git's part out of a scan's changes, `but` for those at these paths."""
        gits_paths = {path for _, moved, parked in self._moves for path in (*moved, *parked)}
        gits_directories = {parent for path in gits_paths for parent in files.parents(path)}
        # Work that was done and put away between two scans shows in neither.
        unseen: set[str] = set()
        for move, moved, parked in self._moves:
            unseen.update(moved if move.kind == "unstash" else parked)
        unseen -= {change.path for change in changes}
        unchanged = []
        for path in sorted(unseen):
            state = self._snapshot.last_seen(path)
            unchanged.append(Change(path, state, state))
        found = Remainder()
        for change in (*changes, *unchanged):
            if change.path in gits_paths and change.path not in but:
                self._split(change, found)
            elif change.before != change.after and change.path not in gits_directories:
                found.changes.append(change)
        return found

    def _split(self, change: Change, found: Remainder) -> None:
        """Follow one path through the moves, and add to `found` what they do not explain."""
        path = change.path
        state = change.before
        final = change.after
        parking: Parking | None = None
        clean: _Blob | None = None  # What Git leaves at the path, once it has taken the work away.
        fits = True
        for move, moved, parked in self._moves:
            if path in parked and not parking:
                if version := self._version(parked[path].new, state, final):
                    if version != state:
                        found.changes.append(Change(path, state, version))
                    state = version
                    parking = move.parking
                    clean = parked[path].old
            if path not in moved:
                continue
            old, new = moved[path]
            clean = new if clean and move.kind == "checkout" else None
            if move.kind == "unstash" and not self._shows(final, old, new):
                stashed = self._version(new, state, final)
                found.unapplied.append(Change(path, stashed or final, final))
                continue
            followed = self._follow(state, old, new, final, is_reset=move.kind == "reset")
            if parking and followed == state:
                fits = False  # The work has no place where HEAD is now.
            state = followed
        if state == final or not fits:
            return
        if not parking:
            found.changes.append(Change(path, state, final))
            return
        clean_state = self._version(clean, final, state) if clean else None
        left = clean_state or final
        if left != state:
            found.set_aside.setdefault(parking, []).append(Change(path, state, left))
        if left != final:
            found.afterwards.append(Change(path, left, final))

    def _data(self, blob: _Blob) -> bytes:
        return self._repo.read_objects([blob.id], fetch=False).get(blob.id, b"")

    def _text(self, state: State) -> bytes:
        return states.data_of(state, self._contents)

    def _is_checkout_of(self, state: State, blob: _Blob) -> bool:
        """Tell whether a checkout of this blob may give this state, through LFS or other line ends too."""
        if blob.mode in (_NO_FILE, _SUBMODULE):
            return isinstance(state, Absent | Directory)
        if not isinstance(state, Copied) or state.content == blob.id:
            return state != ABSENT
        data = self._text(state)
        stored = self._data(blob)
        is_lfs_object = b"oid sha256:%b" % hashlib.sha256(data).hexdigest().encode() in stored[:200]
        return is_lfs_object or line_ends.to_lf(data) == line_ends.to_lf(stored)

    def _shows(self, state: State, old: _Blob, new: _Blob) -> bool:
        """Tell whether a state has the change from `old` to `new` in it."""
        if self._is_checkout_of(state, new):
            return True
        text = self._text(state)
        base = _with_line_ends_of(text, self._data(old))
        theirs = _with_line_ends_of(text, self._data(new))
        return isinstance(state, File) and git.merge(base, text, theirs, self._scratch) == text

    def _file(self, data: bytes, like: Copied) -> State:
        """Keep these bytes, and return a state that holds them and is otherwise `like` another."""
        state = states.holding(data, like)
        self._contents.add(state.content, data)
        return state

    def _version(self, blob: _Blob, *known: State) -> State | None:
        """Return the state that the worktree had when Git took this blob from it, if that can be told."""
        if same := next((state for state in known if self._is_checkout_of(state, blob)), None):
            return same
        if blob.mode == _NO_FILE:
            return ABSENT
        data = self._data(blob)
        is_only_pointer = blob.mode == _SUBMODULE or data.startswith(b"version https://git-lfs")
        if is_only_pointer or any(map(states.why_uncovered, known)):
            return None
        mode = int(blob.mode, 8) & 0o777  # A symlink's is 0.
        is_executable = bool(mode & 0o100)
        alike = (state for state in known if isinstance(state, File) and state.is_executable == is_executable)
        like = next(alike, File(mode, "", 0)) if mode else Symlink("", 0)
        return self._file(_with_line_ends_of(self._text(known[0]), data), like)

    def _follow(self, state: State, old: _Blob, new: _Blob, final: State, *, is_reset: bool) -> State:
        """Return what the path would hold had the call done nothing but this move."""
        was_clean = self._is_checkout_of(state, old)
        if was_clean and self._is_checkout_of(final, new):
            return final
        if new.mode == _NO_FILE:
            return ABSENT if was_clean and not is_reset else state
        if not isinstance(final, File) or not new.mode.startswith("100"):
            return state
        # After a soft or mixed reset the file lacks what the new commit changed. Work that a hard one
        # destroyed comes back exactly as it was.
        if is_reset and not (was_clean and self._shows(final, old, new)):
            return state
        text = self._text(final)
        base = _with_line_ends_of(text, self._data(old))
        theirs = _with_line_ends_of(text, self._data(new))
        if was_clean:
            return self._file(theirs, final)
        if not isinstance(state, File):
            return state
        merged = git.merge(base, self._text(state), theirs, self._scratch)
        return self._file(merged, state) if merged else state


def _with_line_ends_of(checked_out: bytes, stored: bytes) -> bytes:
    is_converted = b"\r\n" in checked_out and b"\r\n" not in stored and not git.is_binary(stored)
    return line_ends.to_crlf(stored) if is_converted else stored
