"""Git's own verdict on what is ignored. libgit2 disagrees with it both ways."""

import os
from collections.abc import Sequence
from pathlib import Path

from dsh_git import files
from dsh_git.git import command


def ignored(root: Path, paths: Sequence[str]) -> set[str]:
    """Return those of `paths` that an ignore rule matches, tracked or not."""
    if not paths:
        return set()
    # Consulting the index costs paths times entries. "./" keeps a leading colon from being magic.
    stdin = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)
    result = command.attempt(root, "check-ignore", "--no-index", "--stdin", "-z", stdin=stdin)
    if result.returncode > 1:
        raise command.GitError("git-failed", command="check-ignore", complaint=command.complaint(result))
    return {path.removeprefix("./") for path in command.split_paths(result.stdout)}


def directories_with_tracked_files(root: Path) -> set[str]:
    tracked = command.split_paths(command.run(root, "ls-files", "-z"))
    leaves = {path.rpartition("/")[0] + "/" for path in tracked}
    return {parent for leaf in leaves for parent in files.parents(leaf)}


def loose_ignored_files(root: Path) -> list[str]:
    """Return the ignored files, leaving out everything inside an ignored directory."""
    output = command.run(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return [path for path in command.split_paths(output) if not path.endswith("/")]
