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
    first, dots, last = name.replace("...", "..").partition("..")
    if not dots or " " in name or not (first or last):
        return None
    is_new_branch = len(first) >= 40 and not first.strip("0")
    end = repo.commit_id(last or "HEAD")
    start = None if is_new_branch else repo.commit_id(first or "HEAD")
    if end and (start or is_new_branch):
        return _between(repo, name, start, end)
    if (end and last) or (start and first):
        raise DshGitError("not-a-commit", name=first if end else last)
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
