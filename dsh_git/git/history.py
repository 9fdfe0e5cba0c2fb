"""Which blobs the index and a range of commits bring in."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_git.git import command
from dsh_git.git.repository import Repository, TreeEntry

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none")


@dataclass(frozen=True)
class Version:
    commit: str
    entry: TreeEntry


def _versions(output: bytes) -> Iterator[Version]:
    fields, commit = iter(command.split_paths(output)), ""
    for field in fields:
        if field.startswith(":"):
            _, mode, _, blob, _ = field.split()
            yield Version(commit, TreeEntry(next(fields), mode, blob))
        else:
            commit = field.strip()


def index_environment() -> dict[str, str]:
    """`commit -a` and `commit PATH` hand their hooks a temporary index."""
    index = os.environ.get("GIT_INDEX_FILE")
    return {"GIT_INDEX_FILE": os.path.abspath(index)} if index else {}


def _staged(repo: Repository, *pathspecs: str) -> list[TreeEntry]:
    base = repo.commit_id("HEAD") or repo.git("hash-object", "-t", "tree", "--stdin").decode().strip()
    options = ("--cached", "--ita-invisible-in-index", *_RAW)
    output = repo.git("diff-index", *options, base, "--", *pathspecs, env=index_environment())
    return [version.entry for version in _versions(output)]


def staged(repo: Repository, *pathspecs: str) -> list[TreeEntry]:
    """What the commit being made adds or changes."""
    return [entry for entry in _staged(repo, *pathspecs) if entry.blob.strip("0")]


def staged_with_deletions(repo: Repository) -> dict[str, str | None]:
    return {entry.path: entry.blob if entry.blob.strip("0") else None for entry in _staged(repo)}


def commits(repo: Repository, revisions: Sequence[str]) -> list[str]:
    return repo.text("rev-list", *revisions, "--").split()


def versions(repo: Repository, commit_ids: Sequence[str], *pathspecs: str) -> list[Version]:
    """Every version that these commits add. A merge counts against each of its parents."""
    if not commit_ids:
        return []
    stdin = "".join(f"{commit}\n" for commit in commit_ids).encode()
    output = repo.git("diff-tree", "--stdin", "-r", "-m", "--root", *_RAW, "--", *pathspecs, stdin=stdin)
    return [version for version in _versions(output) if version.entry.blob.strip("0")]


def shallow_commits(repo: Repository) -> set[str]:
    """The commits whose parents a shallow clone lacks."""
    path = repo.common_dir / "shallow"
    return set(path.read_text().split()) if path.exists() else set()


def indexed(repo: Repository, index: Path, path: str) -> str | None:
    env = {"GIT_INDEX_FILE": str(index)}
    row = repo.git("--literal-pathspecs", "ls-files", "-sz", "--", path, env=env).split()
    return row[1].decode() if row else None


def restage(repo: Repository, index: Path, entries: Mapping[str, TreeEntry | None]) -> None:
    """Set or remove index entries without reading the worktree."""
    nothing = "0" * len(repo.blob_id([], 0))
    rows = "".join(
        f"{entry.mode} {entry.blob}\t{path}\0" if entry else f"0 {nothing}\t{path}\0"
        for path, entry in entries.items()
    )
    repo.git(
        "update-index", "-z", "--index-info", stdin=os.fsencode(rows), env={"GIT_INDEX_FILE": str(index)}
    )
