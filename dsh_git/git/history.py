"""Which blobs the index and a range of commits bring in."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_git.git import command
from dsh_git.git.repository import Repository, TreeEntry

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
_PATCH_HEADER = re.compile(rb"(?m)^(?:index (\w+)\.\.(\w+)|@@ \S+ \+(\d+)(?:,(\d+))? @@)")


@dataclass(frozen=True)
class Version:
    commit: str
    entry: TreeEntry


@dataclass(frozen=True)
class BlobChange:
    """A path's blobs before and after. Where there is none, or no commit yet, it is empty."""

    commit: str
    path: str
    before: str
    after: str
    old_path: str = ""  # Where it has been renamed from.


def _is_null(blob: str) -> bool:
    """Tell whether an id is all zeros, which is how Git says that there is no blob."""
    return not blob.strip("0")


def _blob_or_empty(blob: str) -> str:
    return "" if _is_null(blob) else blob


def _versions(output: bytes) -> Iterator[Version]:
    """Yield the new side of each row of a raw diff, unless that removes its file."""
    fields = iter(command.split_paths(output))
    commit = ""
    for field in fields:
        if not field.startswith(":"):
            commit = field.strip()
            continue
        _, mode, _, blob, _ = field.split()
        path = next(fields)
        if not _is_null(blob):
            yield Version(commit, TreeEntry(path, mode, blob))


def index_environment() -> dict[str, str]:
    """Return the variable that names our caller's index, if it is set.

    `commit -a` and `commit PATH` hand their hooks a temporary index.
    """
    index = os.environ.get("GIT_INDEX_FILE")
    return {"GIT_INDEX_FILE": os.path.abspath(index)} if index else {}


def _empty_tree(repo: Repository) -> str:
    return repo.git("hash-object", "-t", "tree", "--stdin").decode().strip()


def _staged(repo: Repository, *pathspecs: str) -> bytes:
    base = repo.commit_id("HEAD") or _empty_tree(repo)
    options = ("--cached", "--ita-invisible-in-index", *_RAW)
    return repo.git("diff-index", *options, base, "--", *pathspecs, env=index_environment())


def staged(repo: Repository, *pathspecs: str) -> list[TreeEntry]:
    """Return what the commit being made adds or changes."""
    return [version.entry for version in _versions(_staged(repo, *pathspecs))]


def _changes(output: bytes) -> list[BlobChange]:
    """Parse a raw diff. A merge's row has a colon for each parent, and its `before` is the first one's."""
    fields = iter(command.split_paths(output))
    commit = ""
    found = []
    for field in fields:
        if not field.startswith(":"):
            commit = field.strip()
            continue
        *facts, status = field.split()
        blobs = facts[len(facts) // 2 :]  # The modes come first, one for each blob.
        before = _blob_or_empty(blobs[0])
        after = _blob_or_empty(blobs[-1])
        is_renamed = status.startswith("R") and not field.startswith("::")
        old_path = next(fields) if is_renamed else ""
        path = next(fields)
        found.append(BlobChange(commit, path, before=before, after=after, old_path=old_path))
    return found


def staged_changes(repo: Repository, *pathspecs: str) -> list[BlobChange]:
    return _changes(_staged(repo, *pathspecs))


def changes(repo: Repository, commit_ids: Sequence[str]) -> list[BlobChange]:
    """Return what each commit does. For a merge, those are the files that differ from every parent's."""
    stdin = "".join(f"{commit}\n" for commit in commit_ids).encode()
    return _changes(repo.git("diff-tree", "--stdin", "-r", "--root", "-c", *_RAW, "-M", stdin=stdin))


def added_lines(repo: Repository, base: str | None, end: str) -> dict[BlobChange, set[int]]:
    """Return what changed from one commit to another, each with the numbers of the lines that it adds."""
    ends = ("-r", "-M", base or _empty_tree(repo), end)
    patch = repo.git("diff-tree", "-U0", "--full-index", "--no-textconv", "--no-ext-diff", *ends)
    by_blobs: dict[tuple[str, str], set[int]] = {}
    numbers: set[int] = set()
    for before, after, first, count in _PATCH_HEADER.findall(patch):
        if after:
            blobs = (_blob_or_empty(before.decode()), after.decode())
            numbers = by_blobs.setdefault(blobs, set())
        else:
            numbers.update(range(int(first), int(first) + int(count or 1)))
    found = {}
    for change in _changes(repo.git("diff-tree", *_RAW, *ends)):
        if lines := by_blobs.get((change.before, change.after)):
            found[change] = lines
    return found


def new_names_since(repo: Repository, time: float) -> list[BlobChange]:
    """Return the renamed and added files on every branch, here or on a remote, newest first."""
    revisions = ("--branches", "--remotes", "--no-merges", f"--max-age={max(0, int(time))}")
    stdin = repo.git("rev-list", *revisions)
    return _changes(repo.git("diff-tree", "--stdin", "-r", *_RAW, "-M", "--diff-filter=AR", stdin=stdin))


def commits(repo: Repository, revisions: Sequence[str], paths: Sequence[str] = ()) -> list[str]:
    return repo.text("--literal-pathspecs", "rev-list", *revisions, "--", *paths).split()


def commits_beyond(
    repo: Repository, tips: Iterable[str], others: Iterable[str] = (), *, most: int = -1
) -> list[str]:
    """Return the commits that `tips` reach and `others` do not, newest first.

    Any of the others may be missing here. `most` limits their number, unless it is -1.
    """
    present = repo.read_objects(others, fetch=False)
    rows = [*tips, *(f"^{other}" for other in present)]
    if not rows:
        return []
    stdin = "\n".join(rows).encode()
    return repo.git("rev-list", f"--max-count={most}", "--stdin", stdin=stdin).decode().split()


def versions(repo: Repository, commit_ids: Sequence[str], *pathspecs: str) -> list[Version]:
    """Return every version that these commits add. A merge counts against each of its parents."""
    if not commit_ids:
        return []
    stdin = "".join(f"{commit}\n" for commit in commit_ids).encode()
    output = repo.git("diff-tree", "--stdin", "-r", "-m", "--root", *_RAW, "--", *pathspecs, stdin=stdin)
    return list(_versions(output))


def shallow_commits(repo: Repository) -> set[str]:
    """Return the commits whose parents a shallow clone lacks."""
    path = repo.common_dir / "shallow"
    return set(path.read_text(encoding="utf-8").split()) if path.exists() else set()


def indexed(repo: Repository, index: Path, path: str) -> str | None:
    """Return the blob that an index has at a path, if any."""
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
    env = {"GIT_INDEX_FILE": str(index)}
    repo.git("update-index", "-z", "--index-info", stdin=os.fsencode(rows), env=env)


@dataclass(frozen=True)
class RangeEnds:
    """The names at the ends of `A..B`. A new branch has no `start`, and a forge gives zeros for it."""

    start: str | None
    end: str


def ends_of(revision_range: str) -> RangeEnds | None:
    """Read `A..B` or `A...B`, where HEAD stands for a missing end. Returns None if it has no dots."""
    first, dots, last = revision_range.replace("...", "..").partition("..")
    if not dots:
        return None
    is_new_branch = len(first) >= 40 and not first.strip("0")
    return RangeEnds(start=None if is_new_branch else first or "HEAD", end=last or "HEAD")
