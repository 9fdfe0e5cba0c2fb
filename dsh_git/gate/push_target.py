"""Which commits of a push its remote lacks."""

from functools import cached_property

from dsh_git import refs
from dsh_git.errors import DshGitError
from dsh_git.exports import file_names
from dsh_git.git import Repository, history


class PushTarget:
    """The repository that a push goes to, by the name and the URL that Git gives the hook.

    Tracking refs may be stale, as after the rewrite that follows a leak, or may have come from another URL.
    So where sessions are at stake, the remote itself is asked. If it does not answer, they must do.
    """

    def __init__(self, repo: Repository, name: str, url: str) -> None:
        self._repo = repo
        self.name = name
        self.is_named = name in repo.text("remote").splitlines()
        is_usual_url = url == repo.config(f"remote.{name}.url")
        self._remote = refs.Remote(repo, name if is_usual_url else url)

    def commits_lacking(self, new: str, old: str | None) -> list[str]:
        """Return the commits that leave when a branch or a tag moves from `old` to `new`."""
        moved = [new, f"^{old}"] if old else [new]
        tracked = [f"--remotes={self.name}"] if self.is_named else []
        untracked = history.commits(self._repo, [*moved, "--not", *tracked])
        if old and untracked == history.commits(self._repo, moved):
            return untracked
        if not self._may_hold_exports(new) or self._tips is None:
            return untracked
        lacking = self._beyond_tips(moved)
        surely_lacking = set(untracked)
        in_doubt = [commit for commit in lacking if commit not in surely_lacking]
        if not in_doubt:
            return lacking
        try:
            self._remote.fetch_refspecs(self._moved_branches_with(in_doubt[-1]))
        except DshGitError:
            return untracked
        return self._beyond_tips(moved)

    def saves_lacking(self, saves: list[str]) -> list[str]:
        """Return those of these saves that leave. A mirror push also names those that came from there."""
        return saves if self._tips is None else self._beyond_tips(saves)

    @cached_property
    def _tips(self) -> dict[str, str] | None:
        try:
            return self._remote.refs("refs/heads/", "refs/tags/", refs.NAMESPACE)
        except DshGitError:
            return None

    def _may_hold_exports(self, commit: str) -> bool:
        """Tell whether it has the export folder, or this clone has sessions that may be in its history."""
        if self._repo.maybe("rev-parse", "--quiet", "--verify", f"{commit}:{file_names.FOLDER}"):
            return True
        return bool(self._repo.text("for-each-ref", "--count=1", refs.NAMESPACE))

    def _beyond_tips(self, revisions: list[str]) -> list[str]:
        """Return the commits of these revisions that none of the remote's tips that we have reaches."""
        tips = set((self._tips or {}).values())
        rows = [*revisions, *(f"^{tip}" for tip in self._repo.read_objects(tips, fetch=False))]
        return self._repo.git("rev-list", "--stdin", stdin="\n".join(rows).encode()).decode().split()

    def _moved_branches_with(self, commit: str) -> list[str]:
        """Return the remote's branches that had a commit when we last fetched them, and that still exist."""
        prefix = f"refs/remotes/{self.name}/"
        holders = self._repo.text("for-each-ref", "--format=%(refname)", f"--contains={commit}", prefix)
        names = (f"refs/heads/{ref.removeprefix(prefix)}" for ref in holders.split("\n"))
        return [name for name in names if name in (self._tips or {})]
