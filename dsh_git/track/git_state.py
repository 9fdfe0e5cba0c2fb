"""What Git was doing to the worktree between two scans."""

from dsh_git import git
from dsh_git.git import Repository
from dsh_git.store.records import GitState


def _paths_between(repo: Repository, *commits: str) -> list[str]:
    options = ("-r", "-z", "--name-only", "--no-renames", "--no-commit-id", "--root")
    return git.split_paths(git.attempt(repo.root, "diff-tree", *options, *commits).stdout)


def _unsettled(repo: Repository) -> list[str]:
    """Return the paths that an unfinished merge or rebase has written to."""
    if (repo.git_dir / "MERGE_HEAD").exists():
        if base := repo.maybe("merge-base", "HEAD", "MERGE_HEAD"):
            return _paths_between(repo, base, "MERGE_HEAD")
    for folder in (repo.git_dir / "rebase-merge", repo.git_dir / "rebase-apply"):
        if (folder / "onto").exists():
            ends = (
                repo.commit_id((folder / name).read_text(encoding="utf-8").strip())
                for name in ("orig-head", "onto")
            )
            return _paths_between(repo, *filter(None, ends))
    return []


def read(repo: Repository) -> GitState:
    """Return where HEAD and the stash stand now, and what is unfinished."""
    rows = repo.git("cat-file", "--batch-check", stdin=b"HEAD\nrefs/stash\n").decode().splitlines()
    head, stash = (words[0] if words[1] == "commit" else None for words in map(str.split, rows))
    reflog = repo.git_dir / "logs" / "HEAD"
    return GitState(
        head=head,
        stash=stash,
        unsettled=_unsettled(repo),
        reflog_size=reflog.stat().st_size if reflog.is_file() else 0,
    )
