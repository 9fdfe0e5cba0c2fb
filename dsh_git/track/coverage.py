"""Which paths tracking looks at, and why it leaves the others alone."""

import glob
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from dsh_git import files, git, platforms
from dsh_git.exports import file_names
from dsh_git.journal.states import UncoveredReason
from dsh_git.shell import programs
from dsh_git.store.records import Claim, Claims
from dsh_git.track import path_patterns


def is_nobodys(path: str) -> bool:
    """Tell whether it is Git's own directory, the exports or our temporary file: never a session's work."""
    name = path.rpartition("/")[2]
    if name[:1] not in ".gG\u200c":  # This runs for every entry, and most are told by their first letter.
        return False
    is_ours = name.lower() == file_names.FOLDER or (name.startswith(".dsh-git-") and name.endswith(".tmp"))
    return is_ours or files.is_git_directory(name)


def is_nested_git(path: str) -> bool:
    return path.endswith("/.git")


def named_in(folders: Collection[str], claims: Claims, root: Path) -> Iterator[str]:
    """Yield the existing files that a command names inside these folders, other than caches."""
    for claim in claims.writes:
        ignored = [folder for folder in files.parents(claim.pattern) if folder in folders]
        if claim.role != "names" or claim.effects == ["created"] or not ignored:
            continue
        if ignored[0].rpartition("/")[2] in programs.CACHE_FOLDERS or _clears_a_build(claim, ignored[0]):
            continue
        for match in glob.iglob(claim.pattern, root_dir=root, include_hidden=True):
            for path in _claimed_at(root / match, claim):
                if _is_plain_file(path):
                    yield path.relative_to(root).as_posix()


def _claimed_at(path: Path, claim: Claim) -> Iterator[Path]:
    """Yield a path that a claim matches and, if the claim is on a tree, the files below it."""
    yield path
    if claim.is_tree and not platforms.is_link(path):
        for folder, _, names in platforms.walk(path):
            yield from (Path(folder, name) for name in names)


def _clears_a_build(claim: Claim, folder: str) -> bool:
    is_sweeping = claim.is_tree and glob.has_magic(claim.pattern)
    return is_sweeping and folder.rpartition("/")[2] in programs.OUTPUT_FOLDERS


def _is_plain_file(path: Path) -> bool:
    """Tell whether a path is a file with no link on the way to it."""
    return path.is_file() and path.resolve() == path


class Coverage:
    """The rules by which a scan leaves paths alone: the policy's `exclude`, and Git's ignore rules."""

    def __init__(self, root: Path, exclude: Sequence[str]) -> None:
        self._root = root
        self._exclude = [
            pattern.replace("\\", "/").removeprefix("./").removesuffix("/**") for pattern in exclude
        ]
        self._holding_tracked: dict[str, set[str]] = {}

    def is_excluded(self, path: str) -> bool:
        """Tell whether the policy's `exclude` matches a path.

        As in .gitignore, a pattern without a slash matches a name at any depth. Unlike there, `*` also
        matches a slash, so Git's own matcher would cover more than the policy says.
        """
        for pattern in self._exclude:
            bare = pattern.rstrip("/").removeprefix("**/")
            if "/" in bare:
                is_match = path_patterns.matches(
                    bare.lstrip("/"), path, or_above=True, star_spans_folders=True
                )
            else:
                is_match = any(path_patterns.matches(bare, name) for name in path.split("/"))
            if is_match:
                return True
        return False

    def _repository_of(self, path: str, known: dict[str, bool]) -> str:
        """Return the innermost nested repository above a path, as a prefix. Its own ignore rules apply."""
        for parent in reversed(files.parents(path)):
            if parent not in known:
                known[parent] = os.path.lexists(f"{self._root}/{parent}/.git")
            if known[parent]:
                return parent + "/"
        return ""

    def skipped(self, directories: Sequence[str]) -> dict[str, UncoveredReason]:
        """Return the directories that are not to be walked, each with the reason."""
        reasons = {path: UncoveredReason.EXCLUDED for path in directories if self.is_excluded(path)}
        by_repository: dict[str, list[str]] = {}
        nested: dict[str, bool] = {}
        for path in directories:
            if path not in reasons:
                by_repository.setdefault(self._repository_of(path, nested), []).append(path)
        for prefix, paths in by_repository.items():
            try:
                reasons |= self._skipped_in(prefix, paths)
            except git.GitError:
                if not prefix:
                    raise
                # They are recorded as uncovered, so a plan lists them and never writes there.
                reasons |= dict.fromkeys(paths, UncoveredReason.NESTED_UNREADABLE)
        return reasons

    def _skipped_in(self, prefix: str, paths: list[str]) -> dict[str, UncoveredReason]:
        """Return one repository's dependency and ignored directories, unless it tracks a file in them."""
        ignored = git.ignore.ignored(self._root / prefix, [path.removeprefix(prefix) for path in paths])
        reasons = {}
        for path in paths:
            if path.rpartition("/")[2] == "node_modules" or os.path.exists(f"{self._root}/{path}/pyvenv.cfg"):
                reasons[path] = UncoveredReason.DEPENDENCY_DIRECTORY
            elif path.removeprefix(prefix) in ignored:
                reasons[path] = UncoveredReason.IGNORED_DIRECTORY
        if reasons and prefix not in self._holding_tracked:
            self._holding_tracked[prefix] = git.ignore.directories_with_tracked_files(self._root / prefix)
        return {
            path: why
            for path, why in reasons.items()
            if path.removeprefix(prefix) not in self._holding_tracked[prefix]
        }
