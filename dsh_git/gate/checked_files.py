"""The files and blobs that a check looks at."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from dsh_git import exports, git, platforms, sessions
from dsh_git.errors import DshGitError
from dsh_git.exports import file_names
from dsh_git.git import FILE_MODES, Repository


@dataclass(frozen=True)
class CheckedFile:
    """A file, or a `blob` of the index or of a `commit`."""

    path: str
    open: sessions.Opener
    size: int
    mode: str = FILE_MODES[0]
    blob: str = ""
    commit: str = ""
    in_ref: bool = False

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def stored(self) -> sessions.StoredExport:
        return sessions.StoredExport(self.name, self.open, self.size, blob=self.blob).summarised()

    def read(self, limit: int) -> bytes:
        exports.require_size(self.size, limit)
        with self.open() as stream:
            return stream.read()


def files_under(paths: Sequence[Path]) -> Iterator[Path]:
    """Yield the files that these paths stand for.

    A project's folder stands for its export folder, and any other for all its files.
    """
    for path in paths:
        if not os.path.lexists(path):
            raise DshGitError("no-such-file", path=file_names.cautious(path.as_posix()))
        if path.is_symlink() or not path.is_dir():
            yield path
            continue
        is_inside_folder = file_names.FOLDER in map(str.lower, path.absolute().parts)
        is_project = not is_inside_folder and not {file_names.FOLDER, ".git"}.isdisjoint(os.listdir(path))
        yield from files_under(_export_folders(path) if is_project else sorted(path.iterdir()))


def _export_folders(root: Path) -> list[Path]:
    return [path for path in sorted(root.iterdir()) if path.name.lower() == file_names.FOLDER]


def file_source(path: Path, *, always_relative: bool = False) -> CheckedFile:
    is_below = path.is_absolute() and path.is_relative_to(Path.cwd())
    shown = Path(platforms.relative(path)) if is_below or always_relative else path
    return CheckedFile(shown.as_posix(), partial(sessions.open_export_file, path), path.lstat().st_size)


def worktree_sources(repo: Repository) -> list[CheckedFile]:
    """Return the export folder's files, and any that Git tracks at another depth or in another case."""
    listing = repo.git("ls-files", "-z", "--", *file_names.PATHSPECS)
    tracked = (repo.root / path for path in git.split_paths(listing))
    paths = dict.fromkeys([*files_under(_export_folders(repo.root)), *filter(os.path.lexists, tracked)])
    return [file_source(path, always_relative=True) for path in paths]


def blob_sources(
    repo: Repository, versions: Iterable[git.history.Version], *, in_ref: bool = False
) -> list[CheckedFile]:
    """Return one source for each distinct version. The oldest commit gets the blame."""
    commits = {version.entry: version.commit for version in versions}
    sizes = repo.blob_sizes(entry.blob for entry in commits if entry.mode in FILE_MODES)
    return [
        CheckedFile(
            path=entry.path,
            open=partial(repo.open_blob, entry.blob),
            size=sizes.get(entry.blob, 0),
            mode=entry.mode,
            blob=entry.blob,
            commit=commit,
            in_ref=in_ref,
        )
        for entry, commit in commits.items()
    ]


def staged_sources(repo: Repository) -> list[CheckedFile]:
    staged = git.history.staged(repo, *file_names.PATHSPECS)
    return blob_sources(repo, (git.history.Version("", entry) for entry in staged))
