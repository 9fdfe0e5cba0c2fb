"""The repositories in which this person has installed dsh-git, with or without the host's plugin."""

from contextlib import suppress
from pathlib import Path

from dsh_git import files
from dsh_git.errors import DshGitError
from dsh_git.recordfile import RecordFile
from dsh_git.store.keys import key_path
from dsh_git.store.records import KnownRepository


def _folder() -> Path:
    return key_path().with_name("repositories")


def _record(root: Path) -> RecordFile[KnownRepository]:
    return RecordFile(_folder() / f"{files.name_for(str(root))}.json", KnownRepository)


def remember(root: Path) -> None:
    with suppress(OSError):  # Only a menu depends on it, and a home may be read-only.
        _record(root).write(KnownRepository(str(root)))


def forget(root: Path) -> None:
    with suppress(OSError):
        _record(root).remove()


def roots() -> list[Path]:
    found = []
    for path in _folder().glob("*.json"):
        with suppress(DshGitError):  # At worst the menu lacks a repository.
            if record := RecordFile(path, KnownRepository).read():
                found.append(Path(record.root))
    return found
