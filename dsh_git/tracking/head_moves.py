"""Telling a session's work from files that only followed HEAD in a checkout, pull, merge or reset."""

import hashlib
from dataclasses import dataclass

from dsh_git import files
from dsh_git.git import command, merging
from dsh_git.git.repository import Repository
from dsh_git.tracking.contents import Contents
from dsh_git.tracking.states import ABSENT, Change, State, content_id

# The reflog's words for commands that make the session's own commits. Git never translates them.
_OWN_WORK = ("commit:", "commit (amend)", "commit (initial)", "cherry-pick", "revert", "am:")
_REFLOG_DEPTH = 500


@dataclass(frozen=True)
class _Blob:
    mode: str
    id: str


@dataclass(frozen=True)
class _Move:
    is_reset: bool
    paths: dict[str, tuple[_Blob, _Blob]]


def _differences(repo: Repository, old: str, new: str) -> dict[str, tuple[_Blob, _Blob]]:
    fields = iter(command.split_paths(repo.git("diff-tree", "-r", "-z", "--no-renames", old, new)))
    rows = ((next(fields), field[1:].split()) for field in fields)
    return {path: (_Blob(row[0], row[2]), _Blob(row[1], row[3])) for path, row in rows}


def _moves(repo: Repository, old: str, new: str) -> list[_Move]:
    """Each stretch in which HEAD moved other than by the session's own commits, oldest first."""
    log = (
        repo.maybe("log", "-g", "--no-show-signature", f"-n{_REFLOG_DEPTH}", "--format=%H %gs", "HEAD", "--")
        or ""
    )
    rows = [row.partition(" ")[::2] for row in log.splitlines()]
    if (start := next((index for index, row in enumerate(rows) if row[0] == old), None)) is None:
        rows, start = [(new, "commit:" if repo.commit_id(f"{new}~") == old else "checkout")], 1
    stretches: list[tuple[str, str, bool]] = []
    for commit, action in reversed(rows[:start]):
        if not action.startswith(_OWN_WORK):
            is_reset = action.startswith("reset")
            continues = stretches and stretches[-1][1] == old and not is_reset and not stretches[-1][2]
            stretches.append((stretches.pop()[0] if continues else old, commit, is_reset))
        old = commit
    return [_Move(is_reset, _differences(repo, first, last)) for first, last, is_reset in stretches]


class _Follower:
    def __init__(self, repo: Repository, contents: Contents) -> None:
        self._repo, self._contents = repo, contents

    def _data(self, blob: _Blob) -> bytes:
        return self._repo.read_objects([blob.id]).get(blob.id, b"")

    def is_checkout_of(self, state: State, blob: _Blob) -> bool:
        if blob.mode in ("000000", "160000"):
            return state.kind in ("absent", "directory")
        if not state.is_stored or state.content == blob.id:
            return state.kind != "absent"
        data, stored = self._contents.read(state.content) or b"", self._data(blob)
        is_lfs_object = b"oid sha256:%b" % hashlib.sha256(data).hexdigest().encode() in stored[:200]
        return is_lfs_object or data.replace(b"\r\n", b"\n") == stored.replace(b"\r\n", b"\n")

    def _file(self, data: bytes, like: State) -> State:
        self._contents.add(content := content_id(data), data)
        return like._replace(content=content, size=len(data))

    def follow(self, state: State, old: _Blob, new: _Blob, final: State, *, is_reset: bool) -> State:
        """What the path would hold had the call done nothing but move HEAD."""
        was_clean = self.is_checkout_of(state, old)
        if self.is_checkout_of(final, new):
            return final if was_clean else state  # Otherwise uncommitted work was destroyed.
        if new.mode == "000000":
            return ABSENT if was_clean and not is_reset else state
        if final.kind != "file" or not new.mode.startswith("100"):
            return state
        edited = self._contents.read(final.content) or b""
        base, theirs = (_with_line_ends_of(edited, self._data(blob)) for blob in (old, new))
        scratch = self._repo.private_dir
        # A soft or mixed reset leaves the file alone, and then it lacks what the new commit changed.
        if is_reset and not (was_clean and merging.merge(base, edited, theirs, scratch) == edited):
            return state
        if was_clean:
            return self._file(theirs, final)
        ours = self._contents.read(state.content) if state.kind == "file" else None
        merged = ours and merging.merge(base, ours, theirs, scratch)
        return self._file(merged, state) if merged else state


def _with_line_ends_of(checked_out: bytes, stored: bytes) -> bytes:
    is_converted = b"\r\n" in checked_out and b"\r\n" not in stored and not merging.is_binary(stored)
    return stored.replace(b"\n", b"\r\n") if is_converted else stored


def without_gits_part(
    repo: Repository, contents: Contents, changes: list[Change], old: str, new: str
) -> list[Change]:
    moves, follower = _moves(repo, old, new), _Follower(repo, contents)
    moved = {path for move in moves for path in move.paths}
    kept = []
    for change in changes:
        state = change.before
        for move in moves:
            if change.path in move.paths:
                state = follower.follow(state, *move.paths[change.path], change.after, is_reset=move.is_reset)
        if state != change.after:
            kept.append(Change(change.path, state, change.after))
    gits_directories = {parent for path in moved for parent in files.parents(path)}
    return [change for change in kept if change.path not in gits_directories]


def being_merged(repo: Repository) -> set[str]:
    """Paths that an unfinished merge has written to, though HEAD has not moved yet."""
    if not (repo.git_dir / "MERGE_HEAD").exists() or not (
        base := repo.maybe("merge-base", "HEAD", "MERGE_HEAD")
    ):
        return set()
    return set(_differences(repo, base, "MERGE_HEAD"))
