"""The commits that a person means by a range or a branch."""

from dataclasses import dataclass

from dsh_git import refs
from dsh_git.errors import DshGitError
from dsh_git.git import Repository, history


@dataclass(frozen=True)
class CommitRange:
    """Some commits, newest first. `base` is where they parted from the start, if they share any history."""

    name: str
    base: str | None
    end: str
    commits: list[str]


def of_range(repo: Repository, name: str) -> CommitRange | None:
    """Read `A..B`. Returns None for words that are no range, as a title with dots is not."""
    ends = history.ends_of(name)
    if ends is None or " " in name or not name.strip("."):
        return None
    end = repo.commit_id(ends.end)
    start = repo.commit_id(ends.start) if ends.start else None
    if end and (start or not ends.start):
        return _between(repo, name, start, end)
    names_a_commit = (end and not name.endswith("..")) or (start and not name.startswith(".."))
    if names_a_commit:
        raise DshGitError("not-a-commit", name=ends.start if end else ends.end)
    return None


def of_branch(repo: Repository, name: str) -> CommitRange | None:
    """Return a branch's commits that the default branch lacks. It may be a branch of the remote's."""
    remote = repo.session_remote
    end = _first_of(repo, f"refs/heads/{name}", f"refs/remotes/{name}", f"refs/remotes/{remote}/{name}")
    if end is None:
        return None
    on_remote = [f"refs/remotes/{remote}/{branch}" for branch in ("HEAD", "main", "master")]
    default_branch = _first_of(repo, *on_remote, "refs/heads/main", "refs/heads/master")
    return _between(repo, name, default_branch, end)


def _first_of(repo: Repository, *names: str) -> str | None:
    """Return the commit of the first of these refs that exists."""
    present = refs.targets(repo, *names)
    return next((present[name] for name in names if name in present), None)


def _between(repo: Repository, name: str, start: str | None, end: str) -> CommitRange:
    if start is None:
        return CommitRange(name, base=None, end=end, commits=history.commits(repo, [end]))
    base = repo.maybe("merge-base", start, end)
    return CommitRange(name, base=base, end=end, commits=history.commits(repo, [end, f"^{start}"]))
