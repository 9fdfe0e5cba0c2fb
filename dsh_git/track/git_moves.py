"""How HEAD and the stash moved between two scans."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from dsh_git.git import Repository
from dsh_git.store.records import GitState, Parking

# The reflog's words for commands that make commits of their own. Git never translates them.
_OWN_WORK = ("commit:", "commit (amend)", "commit (initial)", "cherry-pick", "revert", "am:")
_REFLOG_DEPTH = 500


@dataclass
class Move:
    """Git took the worktree from one tree to another. `parked` holds the work on `start` that it put away."""

    start: str
    end: str
    kind: Literal["checkout", "reset", "unstash"] = "checkout"
    parked: str | None = None
    parking: Parking | None = None


class GitMoves:
    """`base` is the commit that the calls' changes were made on. For `own_base`, see `GitState`."""

    def __init__(
        self, repo: Repository, old: GitState, new: GitState, *, may_commit: bool, applies_stash: bool
    ) -> None:
        self._repo, self._old = repo, old
        self.moves: list[Move] = []
        self.base, self.own_base = old.head, old.own_base
        stashes = (
            (repo.maybe("rev-list", "-g", "refs/stash", "--") or "").split() if old.stash != new.stash else []
        )
        # If the old one is gone too, which of the others are new cannot be told.
        pushed = stashes[: stashes.index(old.stash)] if old.stash in stashes else [] if old.stash else stashes
        for stash in reversed([stash for stash in pushed if not self._is_another_worktrees(stash)]):
            parking = Parking(stash, is_stash=True)
            self.moves += [
                Move(base, base, parked=tree, parking=parking) for base, tree in self._parts(stash)
            ]
        if new.head and (old.head != new.head or 0 < old.reflog_size < new.reflog_size):
            self._follow_head(new.head, new.reflog_size, may_commit=may_commit)
        self.has_dropped_stash = old.stash not in (None, new.stash, *stashes)
        if old.stash and (self.has_dropped_stash or applies_stash):
            self.moves += [Move(base, tree, "unstash") for base, tree in self._parts(old.stash)]

    @cached_property
    def _empty_tree(self) -> str:
        return self._repo.git("hash-object", "-t", "tree", "--stdin").decode().strip()

    def _is_another_worktrees(self, stash: str) -> bool:
        """All worktrees share the stash. Its subject names the branch that it was made on."""
        if not (self._repo.common_dir / "worktrees").is_dir():
            return False
        subject = self._repo.text("log", "-1", "--no-show-signature", "--format=%s", stash, "--")
        branch = subject.partition(":")[0].rpartition(" ")[2]
        holder = self._repo.maybe("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
        return bool(holder) and Path(str(holder)).resolve() != self._repo.root

    def _parts(self, stash: str) -> list[tuple[str, str]]:
        """A stash's tracked files and its untracked ones, each with what it is a change from."""
        return [(f"{stash}^", stash), (self._empty_tree, f"{stash}^3")]

    def _follow_head(self, head: str, reflog_size: int, *, may_commit: bool) -> None:
        position = self._old.head or self._empty_tree
        for commit, action in self._reflog(head, reflog_size):
            if action.startswith(_OWN_WORK):
                self.own_base = (self.own_base or position) if may_commit else None
            elif commit != position:
                self._add_move(position, commit, action)
                self.base = commit
            position = commit

    def _reflog(self, head: str, size: int) -> list[tuple[str, str]]:
        options = ("-g", "--no-show-signature", f"-n{_REFLOG_DEPTH}", "--format=%H %gs", "HEAD", "--")
        rows = [row.partition(" ")[::2] for row in (self._repo.maybe("log", *options) or "").splitlines()]
        commits, old = [commit for commit, _ in rows], self._old.head
        since = commits.index(old) if old in commits else 0 if old else len(rows)
        if 0 < self._old.reflog_size < size:  # HEAD may have left its commit and come back.
            added = (
                (self._repo.git_dir / "logs" / "HEAD").read_bytes()[self._old.reflog_size : size].count(b"\n")
            )
            since = added if commits[added : added + 1] == [old] else since
        if not since and head != old:  # The reflog is turned off, or was expired.
            return [(head, "commit:" if self._repo.commit_id(f"{head}~") == old else "checkout")]
        return rows[:since][::-1]

    def _add_move(self, start: str, end: str, action: str) -> None:
        move = Move(start, end, "reset" if action.startswith("reset") else "checkout")
        # Leaving the session's own commits behind also takes away any uncommitted work that they swept up.
        if (
            self.own_base
            and action.startswith(("reset", "checkout"))
            and not self._repo.is_ancestor(start, end)
        ):
            move.start = self.own_base
            move.parked = start
            move.parking = Parking(start, is_stash=False)
        self.own_base = None
        last = self.moves[-1] if self.moves else None
        if last and last.end == start and last.kind == move.kind == "checkout" and not move.parked:
            last.end = end
        else:
            self.moves.append(move)
