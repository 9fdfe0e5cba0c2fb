"""The project's exports as one list, whether they are files or session refs."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

from dsh_git import limits
from dsh_git.actions import batch
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError, InvalidDataError, explain
from dsh_git.exports import cursor, naming, reading
from dsh_git.exports.document import Export, Summary
from dsh_git.exports.envelope import Envelope
from dsh_git.git.repository import Entry, Repository
from dsh_git.host import companion
from dsh_git.redaction import placeholders
from dsh_git.refs import sessions

_PLAIN_WORDS = re.compile(r"(?!.*(?i:pass|secret))(?:[A-Z]?[a-z]{1,15}\b|[ ,.?]|[^\x00-\x7f])*+")

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Shared:
    """One export. Its `name` and its title may hold a secret if another tool wrote it."""

    name: str
    open: Opener = field(repr=False)
    size: int
    path: Path | None = None
    blob: str | None = None
    summary: Summary | None = None
    problem: str = ""

    @property
    def id(self) -> str:
        return self.summary.id if self.summary else ""

    @property
    def label(self) -> str:
        """A name for messages."""
        return naming.cautious(self.name)

    def chunks(self) -> Iterator[bytes]:
        with self.open() as stream:
            yield from iter(lambda: stream.read(limits.MIB), b"")

    def blob_id(self, repo: Repository) -> str:
        return self.blob or repo.blob_id(self.chunks(), self.size)

    def read(self) -> Export:
        try:
            cursor.require_size(self.size)
            with self.open() as stream:
                return opened(reading.read(stream))
        except InvalidDataError as error:
            raise type(error)(f"{self.label}: {error.message}", hint=error.hint) from None


def opened(document: Export | Envelope) -> Export:
    if isinstance(document, Export):
        return document
    from dsh_git.exports import sealing

    export = reading.read(sealing.unseal(document))
    if not isinstance(export, Export) or export.id != document.clear["id"]:
        raise InvalidDataError("the envelope holds another session than it says")
    return export


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    if path.is_symlink():
        raise InvalidDataError("it is a symlink; an export must be a regular file")
    if path.exists() and not path.is_file():
        raise InvalidDataError("it is not a regular file")
    with open(path, "rb") as file:
        yield file


@contextmanager
def open_unsealed(shared: Shared) -> Iterator[IO[bytes]]:
    with shared.open() as stream:
        if shared.summary and shared.summary.sealed and isinstance(sealed := reading.read(stream), Envelope):
            from dsh_git.exports import sealing

            stream = sealing.unseal(sealed)
        yield stream


def _summarised(shared: Shared) -> Shared:
    try:
        with shared.open() as stream:
            return replace(shared, summary=reading.read_summary(stream))
    except (DshGitError, OSError) as error:
        return replace(shared, problem=explain(error).message.replace(shared.name, shared.label))


def from_file(path: Path) -> Shared:
    status = path.lstat()
    return _from_file(path, status.st_size, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=8192)
def _from_file(path: Path, size: int, _version: object) -> Shared:
    return _summarised(Shared(path.name, partial(open_file, path), size, path))


def from_blob(repo: Repository, entry: Entry, size: int | None = None) -> Shared:
    size = repo.blob_sizes([entry.blob]).get(entry.blob, 0) if size is None else size
    return _summarised(Shared(entry.path, partial(repo.open_blob, entry.blob), size, blob=entry.blob))


def folder(project: Project) -> Path:
    path = project.repo.root / naming.FOLDER
    if path.is_symlink():
        raise DshGitError(f"{path} is a symlink", hint="replace it with a directory")
    return path


def in_files(project: Project) -> list[Shared]:
    names = sorted(os.listdir(folder(project))) if folder(project).is_dir() else []
    return [from_file(folder(project) / name) for name in names if name.lower().endswith(".json")]


def everything(project: Project) -> list[Shared]:
    """Newest first. Where a session is both a file and a ref, the later save counts."""
    repo, listed = project.repo, in_files(project)
    tips = (ref.newest(repo) for ref in sessions.read_all(repo).values())
    entries = [tip.export for tip in tips if tip and tip.export]
    sizes = repo.blob_sizes(entry.blob for entry in entries)
    same = {(shared.name, shared.size) for shared in listed if shared.summary}
    by_id = {shared.id: shared for shared in listed if shared.summary}
    for entry in entries:
        if (entry.path, size := sizes.get(entry.blob, 0)) in same:
            continue
        shared = from_blob(repo, entry, size)
        if (file := by_id.get(shared.id)) is None:
            listed.append(shared)
        elif saved_at(shared) > saved_at(file):
            listed[listed.index(file)] = shared
    return sorted(listed, key=saved_at, reverse=True)


def saved_at(shared: Shared) -> int:
    return shared.summary.saved_at if shared.summary else 0


def find(project: Project, query: str, *, cwd: Path | None = None) -> Shared:
    """With `cwd`, a path to any file will do too."""
    if cwd and query.lower().endswith(".json") and os.path.lexists(cwd / query):
        return from_file(cwd / query)
    listed = everything(project)
    shown = dict(zip(listed, display(project, listed), strict=True))
    return batch.pick(
        query.removeprefix(f"{naming.FOLDER}/"),
        listed,
        lambda shared: (shared.id or shown[shared][0], shown[shared][1], shared.name),
        what="export",
        listing="list",
    )


def display(project: Project, listed: list[Shared]) -> list[tuple[str, str]]:
    """Each export's file name and title, safe to show. Anyone may have written the title."""
    titles = [shared.summary.title if shared.summary else "" for shared in listed]
    is_foreign = any(shared.summary and not shared.summary.redacted_by_us for shared in listed)
    masked = titles
    # Starting the scanner is slow, and a title of ours that is plain words does not need it.
    if is_foreign or not all(
        _PLAIN_WORDS.fullmatch(re.sub(placeholders.PATTERN, "", title)) for title in titles
    ):
        from dsh_git.redaction.redactor import mask

        masked = mask(list(titles), replace(project.rules, with_providers=is_foreign))
    rows = zip(listed, titles, masked, strict=True)
    return [
        (shared.label if safe == title else naming.masked(shared.name), safe) for shared, title, safe in rows
    ]


def is_new(project: Project, summary: Summary) -> bool:
    """Whether this machine lacks the session, or has less of it than the export."""
    seen = companion.events_seen(project.home, summary.id)
    if seen is not None and seen >= summary.events:
        return False
    return project.store.find(summary.id) is None  # The author's own session is never new.


@dataclass(frozen=True)
class Listed:
    id: str
    file: str
    title: str = ""
    saved_at: int = 0
    saved_by: str = ""
    events: int = 0
    turns: int = 0
    preset: str = ""
    size: int = 0
    stored_in: str = "file"
    sealed: bool = False
    new: bool = False
    problem: str = ""


def listing(project: Project) -> list[Listed]:
    listed = everything(project)
    rows = []
    for shared, (name, title) in zip(listed, display(project, listed), strict=True):
        row = Listed(
            shared.id,
            name,
            title,
            size=shared.size,
            stored_in="file" if shared.path else "ref",
            problem=shared.problem,
        )
        if about := shared.summary:
            row = replace(
                row, saved_at=about.saved_at, saved_by=about.saved_by, events=about.events, turns=about.turns
            )
            row = replace(row, preset=about.preset, sealed=about.sealed, new=is_new(project, about))
        rows.append(row)
    return rows
