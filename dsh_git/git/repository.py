"""A repository, and what we read from it.

Reading goes through `git`, which understands every object format, ref store and index, and fetches
what a partial clone lacks.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from dsh_git import platforms
from dsh_git.errors import DshGitError, UsageError
from dsh_git.git import command

FILE_MODES = ("100644", "100755")


@dataclass(frozen=True)
class TreeEntry:
    """A path in a tree or in the index."""

    path: str
    mode: str
    blob: str


@dataclass(frozen=True)
class Repository:
    root: Path
    git_dir: Path
    common_dir: Path
    object_format: str
    bare: bool

    @property
    def worktree_name(self) -> str:
        """Return Git's name for it, empty for the main worktree. Unlike its path, this survives a move."""
        return "" if self.git_dir == self.common_dir else self.git_dir.name

    def worktree_named(self, name: str) -> "Repository | None":
        if name == self.worktree_name:
            return self
        found = (find(path) for path in self.worktrees() if path.is_dir())
        siblings = (repo for repo in found if repo and not repo.bare and repo.common_dir == self.common_dir)
        return next((repo for repo in siblings if repo.worktree_name == name), None)

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return command.run(self.root, *args, stdin=stdin, env=env)

    def text(self, *args: str) -> str:
        return os.fsdecode(self.git(*args)).rstrip("\n")

    def maybe(self, *args: str) -> str | None:
        """Return a command's output, or None if it fails."""
        result = command.attempt(self.root, *args)
        return None if result.returncode else os.fsdecode(result.stdout).rstrip("\n")

    def plain(self, *args: str) -> str:
        """Return a command's output under the user's settings alone, with their hooks left on."""
        return os.fsdecode(command.attempt(self.root, *args, hooks=True).stdout).rstrip("\n")

    def config(self, key: str) -> str | None:
        return self.maybe("config", "--get", key)

    @cached_property
    def session_remote(self) -> str:
        """Return the name of the remote that holds sessions. One command asks for it a dozen times."""
        return self.config("dsh.remote") or "origin"

    def commit_id(self, revision: str) -> str | None:
        return self.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.maybe("merge-base", "--is-ancestor", "--end-of-options", older, newer) is not None

    def stashes(self) -> list[str]:
        """Return the commits in the stash, newest first."""
        return (self.maybe("rev-list", "-g", "refs/stash", "--") or "").split()

    def worktrees(self) -> list[Path]:
        """Return the roots of all its worktrees, this one first.

        Git lists whatever .git/worktrees names, so a folder with a `.git` must lead back here.
        """
        fields = command.split_paths(self.git("worktree", "list", "--porcelain", "-z"))
        listed = [Path(field.removeprefix("worktree ")) for field in fields if field.startswith("worktree ")]
        others = [path for path in map(Path.resolve, listed) if path != self.root]
        return [self.root, *(path for path in others if not path.exists() or self._is_home_of(path))]

    def _is_home_of(self, worktree: Path) -> bool:
        """Tell whether a folder is this repository, or has a `.git` that leads to it."""
        git_dir = git_dir_of(worktree)
        return self.common_dir in (worktree, git_dir, git_dir.parent.parent)

    def relative(self, path: Path) -> str:
        """Return a path as Git spells it. The last component may be a symlink, and is not followed."""
        absolute = Path(os.path.abspath(path))
        if absolute.resolve() == self.root:
            return ""
        located = platforms.as_listed(absolute.parent.resolve() / absolute.name)
        if not located.is_relative_to(self.root):
            raise UsageError("outside-worktree", path=path, root=self.root)
        return located.relative_to(self.root).as_posix()

    def tree(self, revision: str, *paths: str) -> list[TreeEntry]:
        output = self.git("--literal-pathspecs", "ls-tree", "-rz", "--full-tree", revision, "--", *paths)
        entries = []
        for row in command.split_paths(output):
            facts, path = row.split("\t", 1)
            mode, _, blob = facts.split()
            entries.append(TreeEntry(path, mode, blob))
        return entries

    def entries_of(self, tree: bytes) -> list[TreeEntry]:
        """Parse a tree object. Any other object has no entries."""
        id_bytes = hashlib.new(self.object_format).digest_size
        rows = re.findall(rb"([0-7]{5,6}) ([^\0]+)\0(.{%d})" % id_bytes, tree, re.DOTALL)
        return [TreeEntry(os.fsdecode(name), mode.decode(), blob.hex()) for mode, name, blob in rows]

    def open_blob(self, blob: str) -> AbstractContextManager[IO[bytes]]:
        return command.streaming(self.root, "cat-file", "blob", blob)

    def blob_sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        """Return the sizes of those of these blobs that exist."""
        stdin = "".join(f"{blob}\n" for blob in blobs if blob).encode()
        if not stdin:
            return {}
        rows = self.git("cat-file", "--batch-check", stdin=stdin).decode().splitlines()
        return {row[0]: int(row[2]) for row in map(str.split, rows) if row[1] == "blob"}

    def blob_ids(self, names: Iterable[str]) -> dict[str, str]:
        """Return the ids of those of the named blobs, such as `HEAD:path`, that exist."""
        wanted = [name for name in dict.fromkeys(names) if "\n" not in name]
        if not wanted:
            return {}
        stdin = b"".join(os.fsencode(name) + b"\0" for name in wanted)
        options = ("--batch-check=%(objectname) %(objecttype)", "-z")
        rows = self.git("cat-file", *options, stdin=stdin, env=command.OFFLINE).split(b"\n")
        return {
            name: row.split()[0].decode()
            for name, row in zip(wanted, rows, strict=False)
            if row.endswith(b" blob")
        }

    def read_objects(self, names: Iterable[str], *, fetch: bool = True) -> dict[str, bytes]:
        """Return the contents of the named objects that exist, read in one process."""
        wanted = list(dict.fromkeys(names))
        if not wanted:
            return {}
        stdin = b"".join(os.fsencode(name) + b"\0" for name in wanted)
        output = self.git("cat-file", "--batch", "-z", stdin=stdin, env=None if fetch else command.OFFLINE)
        found = {}
        position = 0
        for name in wanted:
            missing = os.fsencode(name) + b" missing\n"
            if output.startswith(missing, position):
                position += len(missing)
                continue
            # An object's header ends in its size. Any other line has no contents after it.
            start = output.index(b"\n", position) + 1
            last_word = output[position:start].split()[-1]
            position = start
            if last_word.isdigit():
                size = int(last_word)
                found[name] = output[start : start + size]
                position += size + 1
        return found

    def blob_id(self, chunks: Iterable[bytes], size: int) -> str:
        """Compute the id that these contents would have as a blob, without storing them."""
        digest = hashlib.new(self.object_format, b"blob %d\0" % size)
        for chunk in chunks:
            digest.update(chunk)
        return digest.hexdigest()

    def tracked_paths(self) -> set[str]:
        return set(command.split_paths(self.git("ls-files", "-z")))


def git_dir_of(worktree: Path) -> Path:
    """Return where a worktree's own `.git` leads, whatever any repository's settings say."""
    link = worktree / ".git"
    if not link.is_file():
        return link.resolve()
    target = os.fsdecode(link.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
    return (worktree / target).resolve()


def find(start: Path) -> Repository | None:
    """Return the repository that a directory is in, or None if it is in none."""
    facts = ("--absolute-git-dir", "--git-common-dir", "--show-object-format", "--is-bare-repository")
    result = command.attempt(
        start, "rev-parse", "--path-format=absolute", *facts, "--show-toplevel", env={"LC_ALL": "C"}
    )
    lines = os.fsdecode(result.stdout).split("\n")[:-1]
    if len(lines) < len(facts):
        if b"not a git repository" in result.stderr:
            return None
        raise command.GitError("git-refused", complaint=command.complaint(result))
    git_dir, common_dir, object_format, _, *top = lines
    # Git prints no top level in a bare repository or inside .git, where server hooks run.
    root = Path(top[0] if top else git_dir).resolve()
    return Repository(
        root=root,
        git_dir=Path(git_dir).resolve(),
        common_dir=Path(common_dir).resolve(),
        object_format=object_format,
        bare=not top,
    )


def require(start: Path) -> Repository:
    """Return the repository of the worktree that a directory is in, or raise."""
    repo = find(start)
    if repo is None or repo.bare:
        raise DshGitError("not-in-a-worktree", path=start)
    # Whoever can write .git/config could send our writes anywhere.
    is_named = command.named_repository(start).get("GIT_WORK_TREE") == str(repo.root)
    if git_dir_of(repo.root) != repo.git_dir and not is_named:
        raise DshGitError("worktree-redirected", root=repo.root, config=repo.git_dir / "config")
    return repo


def require_any_worktree(start: Path) -> Repository:
    """Return this worktree, or else any of the repository's, for a hook that changes no file.

    Git also pushes from inside `.git`, and with `--git-dir` alone.
    """
    try:
        return require(start)
    except DshGitError:
        found = find(start)
        if found is None:
            raise
        for path in (found.git_dir.parent, *found.worktrees()):
            git_dir = git_dir_of(path)
            if git_dir.exists() and found.common_dir in (git_dir, git_dir.parent.parent):
                return require(path)
        raise
