"""Telling a session's work from files that only followed HEAD in a checkout, pull, merge or reset."""

import hashlib
from collections.abc import Container
from dataclasses import dataclass

from dsh_git import files, git
from dsh_git.journal import Change, State, states
from dsh_git.journal.states import ABSENT, Absent, Copied, Directory, File
from dsh_git.project import Project
from dsh_git.store import Contents, records

# The reflog's words for commands that make the session's own commits. Git never translates them.
_OWN_WORK = ("commit:", "commit (amend)", "commit (initial)", "cherry-pick", "revert", "am:")
_REFLOG_DEPTH = 500


@dataclass(frozen=True)
class _Blob:
    mode: str
    id: str


@dataclass
class _Move:
    start: str
    end: str
    is_reset: bool


class HeadMoves:
    """How HEAD got from one scan's commit to the next's, other than by the session's own commits."""

    def __init__(self, project: Project, contents: Contents, old: records.GitState, new: str) -> None:
        self._repo, self._contents, self._scratch = project.repo, contents, project.store.root
        self._moves: list[_Move] = []
        self.own_base = old.own_base
        position = old.head or self._repo.git("hash-object", "-t", "tree", "--stdin").decode().strip()
        for commit, action in self._reflog(old.head, new):
            if action.startswith(_OWN_WORK):
                self.own_base = self.own_base or position
            else:
                self._add_move(position, commit, action)
            position = commit

    def _reflog(self, old: str | None, new: str) -> list[tuple[str, str]]:
        options = ("-g", "--no-show-signature", f"-n{_REFLOG_DEPTH}", "--format=%H %gs", "HEAD", "--")
        rows = [row.partition(" ")[::2] for row in (self._repo.maybe("log", *options) or "").splitlines()]
        since = next((index for index, row in enumerate(rows) if row[0] == old), None if old else len(rows))
        if not since:  # The reflog is turned off.
            return [(new, "commit:" if self._repo.commit_id(f"{new}~") == old else "checkout")]
        return rows[:since][::-1]

    def _add_move(self, start: str, end: str, action: str) -> None:
        is_reset = action.startswith("reset")
        # Leaving the session's own commits behind also drops any uncommitted work that they swept up.
        if (
            self.own_base
            and action.startswith(("reset", "checkout"))
            and not self._repo.is_ancestor(start, end)
        ):
            start = self.own_base
        self.own_base = None
        if self._moves and (last := self._moves[-1]).end == start and not is_reset and not last.is_reset:
            last.end = end
        else:
            self._moves.append(_Move(start, end, is_reset))

    def _differences(self, move: _Move) -> dict[str, tuple[_Blob, _Blob]]:
        output = self._repo.git("diff-tree", "-r", "-z", "--no-renames", move.start, move.end)
        fields = iter(git.split_paths(output))
        rows = ((next(fields), field[1:].split()) for field in fields)
        return {path: (_Blob(row[0], row[2]), _Blob(row[1], row[3])) for path, row in rows}

    def without_gits_part(self, changes: list[Change], *, but: Container[str]) -> list[Change]:
        moved = [(move, self._differences(move)) for move in self._moves]
        gits_directories = {parent for _, paths in moved for path in paths for parent in files.parents(path)}
        kept = []
        for change in changes:
            state = change.before
            for move, paths in moved:
                if change.path in paths and change.path not in but:
                    state = self._follow(state, *paths[change.path], change.after, is_reset=move.is_reset)
            if state != change.after and change.path not in gits_directories:
                kept.append(Change(change.path, state, change.after))
        return kept

    def _data(self, blob: _Blob) -> bytes:
        return self._repo.read_objects([blob.id], fetch=False).get(blob.id, b"")

    def _is_checkout_of(self, state: State, blob: _Blob) -> bool:
        if blob.mode in ("000000", "160000"):
            return isinstance(state, Absent | Directory)
        if not isinstance(state, Copied) or state.content == blob.id:
            return state != ABSENT
        data, stored = self._contents.read(state.content) or b"", self._data(blob)
        is_lfs_object = b"oid sha256:%b" % hashlib.sha256(data).hexdigest().encode() in stored[:200]
        return is_lfs_object or data.replace(b"\r\n", b"\n") == stored.replace(b"\r\n", b"\n")

    def _file(self, data: bytes, like: File) -> State:
        state = states.holding(data, like)
        self._contents.add(state.content, data)
        return state

    def _follow(self, state: State, old: _Blob, new: _Blob, final: State, *, is_reset: bool) -> State:
        """What the path would hold had the call done nothing but move HEAD."""
        was_clean = self._is_checkout_of(state, old)
        if was_clean and self._is_checkout_of(final, new):
            return final
        if new.mode == "000000":
            return ABSENT if was_clean and not is_reset else state
        if not isinstance(final, File) or not new.mode.startswith("100"):
            return state
        edited = self._contents.read(final.content) or b""
        base, theirs = (_with_line_ends_of(edited, self._data(blob)) for blob in (old, new))
        # After a soft or mixed reset the file lacks what the new commit changed. Work that a hard one
        # destroyed comes back exactly as it was.
        if is_reset and not (was_clean and git.merge(base, edited, theirs, self._scratch) == edited):
            return state
        if was_clean:
            return self._file(theirs, final)
        if not isinstance(state, File):
            return state
        ours = self._contents.read(state.content)
        merged = ours and git.merge(base, ours, theirs, self._scratch)
        return self._file(merged, state) if merged else state


def _with_line_ends_of(checked_out: bytes, stored: bytes) -> bytes:
    is_converted = b"\r\n" in checked_out and b"\r\n" not in stored and not git.is_binary(stored)
    return stored.replace(b"\n", b"\r\n") if is_converted else stored
