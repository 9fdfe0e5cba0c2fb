"""What has become of the work that Git took out of the worktree, by Git's own records."""

from functools import cached_property
from itertools import pairwise

from dsh_git.git import Repository
from dsh_git.store.records import Parking


class ParkedWork:
    """A reader of the stash and of HEAD's reflog, which asks Git each question once."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._is_in_head: dict[str, bool] = {}

    def _reflog(self, ref: str) -> list[tuple[str, str]]:
        """Return each commit with the action that led to it, newest first."""
        rows = self._repo.maybe("log", "-g", "--no-show-signature", "--format=%H %gs", ref, "--") or ""
        return [row.partition(" ")[::2] for row in rows.splitlines()]

    @cached_property
    def _stashes(self) -> set[str]:
        return {commit for commit, _ in self._reflog("refs/stash")}

    @cached_property
    def _checked_out(self) -> set[str]:
        """Return the commits that a checkout, a reset or a merge has moved HEAD to."""
        return {
            commit
            for (commit, action), (before, _) in pairwise(self._reflog("HEAD"))
            if commit != before and action.startswith(("checkout", "reset", "merge"))
        }

    def has_been_back(self, parking: Parking) -> bool:
        """Tell whether HEAD has returned to the commit that holds it."""
        if parking.is_stash:
            return False
        if parking.commit not in self._is_in_head:
            self._is_in_head[parking.commit] = self._repo.is_ancestor(parking.commit, "HEAD")
        return self._is_in_head[parking.commit] or parking.commit in self._checked_out

    def has_left_the_stash(self, parking: Parking) -> bool:
        return parking.is_stash and parking.commit not in self._stashes
