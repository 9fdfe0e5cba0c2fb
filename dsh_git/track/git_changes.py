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


class _Blob(NamedTuple):
    mode: str
    id: str


_Differences = dict[str, tuple[_Blob, _Blob]]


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
    def __init__(self, workspace: Workspace, moves: Sequence[Move]) -> None:
        self._repo, self._scratch = workspace.project.repo, workspace.project.store.root
        self._contents, self._snapshot = workspace.database.contents, workspace.snapshot
        self._moves = [
            (move, self._differences(move.start, move.end), self._differences(move.start, move.parked))
            for move in moves
        ]

    def _differences(self, start: str, end: str | None) -> _Differences:
        """Nothing, where a rewritten history no longer has a commit. The evidence then decides."""
        if end in (None, start):
            return {}
        options = ("-r", "-z", "--no-renames", start, str(end), "--")
        fields = iter(
            git.split_paths(git.attempt(self._repo.root, "diff-tree", *options, env=git.OFFLINE).stdout)
        )
        rows = ((next(fields), field[1:].split()) for field in fields)
        return {path: (_Blob(row[0], row[2]), _Blob(row[1], row[3])) for path, row in rows}

    def remainder(self, changes: list[Change], *, but: Container[str]) -> Remainder:
        gits_paths = {path for _, moved, parked in self._moves for path in (*moved, *parked)}
        gits_directories = {parent for path in gits_paths for parent in files.parents(path)}
        # Work that was done and put away between two scans shows in neither.
        unseen = {
            path
            for move, moved, parked in self._moves
            for path in (moved if move.kind == "unstash" else parked)
        }
        unseen -= {change.path for change in changes}
        standing = ((path, self._snapshot.last_seen(path)) for path in sorted(unseen))
        found = Remainder()
        for change in (*changes, *(Change(path, state, state) for path, state in standing)):
            if change.path in gits_paths and change.path not in but:
                self._split(change, found)
            elif change.before != change.after and change.path not in gits_directories:
                found.changes.append(change)
        return found

    def _split(self, change: Change, found: Remainder) -> None:
        path, state, final = change.path, change.before, change.after
        parking: Parking | None = None
        clean: _Blob | None = None  # What Git leaves at the path, once it has taken the work away.
        fits = True
        for move, moved, parked in self._moves:
            if path in parked and not parking and (version := self._version(parked[path][1], state, final)):
                found.changes += [Change(path, state, version)] if version != state else []
                state = version
                parking = move.parking
                clean = parked[path][0]
            if path not in moved:
                continue
            clean = moved[path][1] if clean and move.kind == "checkout" else None
            if move.kind == "unstash" and not self._shows(final, *moved[path]):
                stashed = self._version(moved[path][1], state, final)
                found.unapplied.append(Change(path, stashed or final, final))
                continue
            followed = self._follow(state, *moved[path], final, is_reset=move.kind == "reset")
            fits &= followed != state or not parking  # Otherwise the work has no place where HEAD is now.
            state = followed
        if state == final or not fits:
            return
        if not parking:
            found.changes.append(Change(path, state, final))
            return
        left = (self._version(clean, final, state) if clean else None) or final
        if left != state:
            found.set_aside.setdefault(parking, []).append(Change(path, state, left))
        if left != final:
            found.afterwards.append(Change(path, left, final))

    def _data(self, blob: _Blob) -> bytes:
        return self._repo.read_objects([blob.id], fetch=False).get(blob.id, b"")

    def _text(self, state: State) -> bytes:
        return states.data_of(state, self._contents)

    def _is_checkout_of(self, state: State, blob: _Blob) -> bool:
        if blob.mode in (_NO_FILE, "160000"):
            return isinstance(state, Absent | Directory)
        if not isinstance(state, Copied) or state.content == blob.id:
            return state != ABSENT
        data, stored = self._text(state), self._data(blob)
        is_lfs_object = b"oid sha256:%b" % hashlib.sha256(data).hexdigest().encode() in stored[:200]
        return is_lfs_object or line_ends.to_lf(data) == line_ends.to_lf(stored)

    def _shows(self, state: State, old: _Blob, new: _Blob) -> bool:
        """Whether a state has the change from `old` to `new` in it."""
        if self._is_checkout_of(state, new):
            return True
        text = self._text(state)
        base, theirs = (_with_line_ends_of(text, self._data(blob)) for blob in (old, new))
        return isinstance(state, File) and git.merge(base, text, theirs, self._scratch) == text

    def _file(self, data: bytes, like: Copied) -> State:
        state = states.holding(data, like)
        self._contents.add(state.content, data)
        return state

    def _version(self, blob: _Blob, *known: State) -> State | None:
        """The state that the worktree had when Git took this blob from it, if that can be told."""
        if same := next((state for state in known if self._is_checkout_of(state, blob)), None):
            return same
        if blob.mode == _NO_FILE:
            return ABSENT
        data, mode = self._data(blob), int(blob.mode, 8) & 0o777
        if (
            blob.mode == "160000"
            or data.startswith(b"version https://git-lfs")
            or any(map(states.why_uncovered, known))
        ):
            return None
        alike = (
            state for state in known if isinstance(state, File) and state.is_executable == bool(mode & 0o100)
        )
        like = next(alike, File(mode, "", 0)) if mode else Symlink("", 0)
        return self._file(_with_line_ends_of(self._text(known[0]), data), like)

    def _follow(self, state: State, old: _Blob, new: _Blob, final: State, *, is_reset: bool) -> State:
        """What the path would hold had the call done nothing but this move."""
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
        base, theirs = (_with_line_ends_of(self._text(final), self._data(blob)) for blob in (old, new))
        if was_clean:
            return self._file(theirs, final)
        merged = isinstance(state, File) and git.merge(base, self._text(state), theirs, self._scratch)
        return self._file(merged, state) if merged and isinstance(state, File) else state


def _with_line_ends_of(checked_out: bytes, stored: bytes) -> bytes:
    is_converted = b"\r\n" in checked_out and b"\r\n" not in stored and not git.is_binary(stored)
    return line_ends.to_crlf(stored) if is_converted else stored
