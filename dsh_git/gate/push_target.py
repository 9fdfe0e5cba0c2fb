"""What the remote of a push has, and which of the push's commits it lacks."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property

from dsh_git import refs
from dsh_git.errors import DshGitError
from dsh_git.exports import file_names
from dsh_git.git import GitError, Repository, history

_BRANCHES = "refs/heads/"
_MOST_SEARCHED = 1000  # Commits, for an export folder that has since been removed.


def _push_url_of_sessions(repo: Repository) -> str | None:
    return repo.maybe("remote", "get-url", "--push", "--", repo.session_remote)


class PushTarget:
    """The repository that a push goes to, by the name and the URL that Git gives the hook.

    Tracking refs may be stale, as after the rewrite that follows a leak, or may have come from another URL.
    So where sessions are at stake, the remote itself is asked. The tracking refs are used if it does not
    answer, and for a forecast, which gives no `url`.
    """

    def __init__(self, repo: Repository, name: str, url: str | None) -> None:
        self._repo = repo
        self._url = url
        is_by_url = name == url
        self.name = repo.session_remote if is_by_url and url == _push_url_of_sessions(repo) else name
        self._tracking_prefix = f"refs/remotes/{self.name}/"

    def commits_lacking(self, new: Sequence[str], old: Sequence[str]) -> list[str]:
        """Return the commits that leave when branches and tags move from the `old` commits to the `new`."""
        untracked = history.commits_beyond(self._repo, new, [*old, *self._tracked.values()])
        if self._url is None or not self._is_worth_asking(new, old, untracked) or self._tips is None:
            return untracked
        return self._beyond(new, self._tips)

    def commits_in_no_other(self, new: str, ref: str) -> list[str]:
        """Return those of a commit's history that the remote has in no ref but this one."""
        tips = self._tracked if self._tips is None else self._tips
        return self._beyond([new], {name: tip for name, tip in tips.items() if name != ref})

    def saves_lacking(self, saves: list[str]) -> list[str]:
        """Return those of these saves that leave. A mirror push also names those that came from there."""
        return history.commits_beyond(self._repo, saves, (self._tips or {}).values()) if saves else []

    def tips_of_other_branches(self, replaced: Collection[str]) -> list[str]:
        """Return the commits at which its branches stand, but for those that a push replaces.

        One that has moved to a commit that we lack counts as we last fetched it.
        """
        tracked = {name: tip for name, tip in self._tracked.items() if name not in replaced}
        has_others = tracked or refs.targets(self._repo, _BRANCHES).keys() - set(replaced)
        if not has_others or self._tips is None:
            return list(tracked.values())
        branches = {name: tip for name, tip in self._tips.items() if name.startswith(_BRANCHES)}
        present = self._repo.read_objects(branches.values(), fetch=False)
        known = tracked | {name: tip for name, tip in branches.items() if tip in present}
        return [tip for name, tip in known.items() if name in branches and name not in replaced]

    @cached_property
    def _remote(self) -> refs.Remote:
        is_usual_url = self._url == self._repo.config(f"remote.{self.name}.url")
        return refs.Remote(self._repo, self.name if is_usual_url else str(self._url))

    @cached_property
    def _tracked(self) -> dict[str, str]:
        """Return its branches as we last fetched them, by their names there."""
        tracked = refs.targets(self._repo, self._tracking_prefix)
        tracked.pop(f"{self._tracking_prefix}HEAD", None)
        return {_BRANCHES + ref.removeprefix(self._tracking_prefix): tip for ref, tip in tracked.items()}

    @cached_property
    def _tips(self) -> dict[str, str] | None:
        if self._url is None:
            return None
        try:
            return self._remote.refs(_BRANCHES, "refs/tags/", refs.NAMESPACE)
        except DshGitError:
            return None

    def _is_worth_asking(self, new: Sequence[str], old: Sequence[str], untracked: list[str]) -> bool:
        """Tell whether wrong tracking refs could let a session through, or stop one that the remote has."""
        repo = self._repo
        if old and untracked == history.commits_beyond(repo, new, old):  # No more than these can leave.
            return bool(history.versions(repo, untracked, *file_names.PATHSPECS))
        if repo.text("for-each-ref", "--count=1", refs.NAMESPACE):
            return True
        recent = history.commits_beyond(repo, new, old, most=_MOST_SEARCHED)
        folders = [f"{commit}:{file_names.FOLDER}" for commit in (*new, *recent)]
        try:
            return bool(repo.read_objects(folders, fetch=False))
        except GitError:  # A clone without trees cannot tell.
            return True

    def _beyond(self, new: Sequence[str], tips: dict[str, str]) -> list[str]:
        """Return the commits that none of these tips of the remote reaches.

        A tip that we lack may reach one that we once fetched. The likeliest are then fetched, into no ref.
        """
        lacking = history.commits_beyond(self._repo, new, tips.values())
        branches = {name: tip for name, tip in tips.items() if name.startswith(_BRANCHES)}
        present = self._repo.read_objects(branches.values(), fetch=False)
        moved = {name for name, tip in branches.items() if tip not in present}
        if not moved or not (doubtful := self._oldest_fetched(lacking)):
            return lacking
        if holders := [name for name in self._tracked_with(doubtful) if name in moved]:
            self._fetch(holders)
            lacking = history.commits_beyond(self._repo, new, tips.values())
        if self._oldest_fetched(lacking):
            self._fetch(["HEAD"])
            lacking = history.commits_beyond(self._repo, new, tips.values())
        return lacking

    def _oldest_fetched(self, commits: list[str]) -> str | None:
        """Return the oldest of these commits that some remote has had. They are given newest first."""
        fetched = refs.targets(self._repo, "refs/remotes/").values()
        only_here = set(history.commits_beyond(self._repo, commits, fetched))
        return next((commit for commit in reversed(commits) if commit not in only_here), None)

    def _tracked_with(self, commit: str) -> list[str]:
        """Return the remote's branches that had a commit when we last fetched them."""
        prefix = self._tracking_prefix
        holders = self._repo.text("for-each-ref", "--format=%(refname)", f"--contains={commit}", prefix)
        return [_BRANCHES + ref.removeprefix(prefix) for ref in holders.split("\n") if ref]

    def _fetch(self, names: list[str]) -> None:
        with suppress(DshGitError):  # More commits are then checked than leave.
            self._remote.fetch_refspecs(names)
