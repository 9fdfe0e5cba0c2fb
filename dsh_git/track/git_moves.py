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
    """Git's taking the worktree from one tree to another.

    `parked` holds the work on `start` that it put away.
    """

    start: str
    end: str
    kind: Literal["checkout", "reset", "unstash"] = "checkout"
    parked: str | None = None
    parking: Parking | None = None


class GitMoves:
    """The `moves` that lead from one of Git's states to the next.

    `base` is the commit that the calls' changes were made on. For `own_base`, see `GitState`.
    """

    def __init__(
        self, repo: Repository, old: GitState, new: GitState, *, may_commit: bool, applies_stash: bool
    ) -> None:
        self._repo = repo
        self._old = old
        self.moves: list[Move] = []
        self.base = old.head
        self.own_base = old.own_base
        stashes: list[str] = []
        if old.stash != new.stash:
            stashes = repo.stashes()
        for stash in reversed(self._pushed_here(stashes)):
            parking = Parking(stash, is_stash=True)
            self.moves += [
                Move(base, base, parked=tree, parking=parking) for base, tree in self._parts(stash)
            ]
        may_have_moved = old.head != new.head or 0 < old.reflog_size < new.reflog_size
        if new.head and may_have_moved:
            self._follow_head(new.head, new.reflog_size, may_commit=may_commit)
        self.has_dropped_stash = old.stash not in (None, new.stash, *stashes)
        if old.stash and (self.has_dropped_stash or applies_stash):
            self.moves += [Move(base, tree, kind="unstash") for base, tree in self._parts(old.stash)]

    def _pushed_here(self, stashes: list[str]) -> list[str]:
        """Return the stashes that this worktree has made since the last scan, the newest first."""
        if self._old.stash in stashes:
            stashes = stashes[: stashes.index(self._old.stash)]
        elif self._old.stash:
            return []  # The old one is gone too, so which of the others are new cannot be told.
        return [stash for stash in stashes if not self._is_another_worktrees(stash)]

    @cached_property
    def _empty_tree(self) -> str:
        return self._repo.git("hash-object", "-t", "tree", "--stdin").decode().strip()

    def _is_another_worktrees(self, stash: str) -> bool:
        """Tell whether a stash was made in another worktree.

        All worktrees share the stash. Its subject names the branch that it was made on.
        """
        if not (self._repo.common_dir / "worktrees").is_dir():
            return False
        subject = self._repo.text("log", "-1", "--no-show-signature", "--format=%s", stash, "--")
        branch = subject.partition(":")[0].rpartition(" ")[2]
        holder = self._repo.maybe("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
        return bool(holder) and Path(str(holder)).resolve() != self._repo.root

    def _parts(self, stash: str) -> list[tuple[str, str]]:
        """Return a stash's tracked files and its untracked ones, each after what it is a change from."""
        return [(f"{stash}^", stash), (self._empty_tree, f"{stash}^3")]

    def _follow_head(self, head: str, reflog_size: int, *, may_commit: bool) -> None:
        """Add a move for each step of HEAD's that made no commit of its own."""
        position = self._old.head or self._empty_tree
        for commit, action in self._reflog(head, reflog_size):
            if action.startswith(_OWN_WORK):
                self.own_base = (self.own_base or position) if may_commit else None
            elif commit != position:
                self._add_move(position, commit, action)
                self.base = commit
            position = commit

    def _reflog(self, head: str, size: int) -> list[tuple[str, str]]:
        """Return the commit and the action of each step of HEAD's since the last scan, the oldest first."""
        options = ("-g", "--no-show-signature", f"-n{_REFLOG_DEPTH}", "--format=%H %gs", "HEAD", "--")
        rows = []
        for line in (self._repo.maybe("log", *options) or "").splitlines():
            commit, _, action = line.partition(" ")
            rows.append((commit, action))
        count = self._count_new([commit for commit, _ in rows], size)
        if not count and head != self._old.head:  # The reflog is turned off, or was expired.
            is_child = self._repo.commit_id(f"{head}~") == self._old.head
            return [(head, "commit:" if is_child else "checkout")]
        return rows[:count][::-1]

    def _count_new(self, commits: list[str], size: int) -> int:
        """Count the entries that the reflog has gained since the last scan, or return 0 if none tells."""
        old = self._old.head
        if 0 < self._old.reflog_size < size:  # HEAD may have left its commit and come back.
            reflog = (self._repo.git_dir / "logs" / "HEAD").read_bytes()
            added = reflog[self._old.reflog_size : size].count(b"\n")
            if commits[added : added + 1] == [old]:
                return added
        if old in commits:
            return commits.index(old)
        return 0 if old else len(commits)

    def _add_move(self, start: str, end: str, action: str) -> None:
        """Add a move of HEAD's. Checkouts in a row become one."""
        move = Move(start, end, kind="reset" if action.startswith("reset") else "checkout")
        may_leave_commits = action.startswith(("reset", "checkout"))
        # Leaving the session's own commits behind also takes away any uncommitted work that they swept up.
        if self.own_base and may_leave_commits and not self._repo.is_ancestor(start, end):
            move.start = self.own_base
            move.parked = start
            move.parking = Parking(start, is_stash=False)
        self.own_base = None
        last = self.moves[-1] if self.moves else None
        if last and last.end == start and last.kind == move.kind == "checkout" and not move.parked:
            last.end = end
        else:
            self.moves.append(move)
