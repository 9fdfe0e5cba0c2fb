"""An export where it is stored: in a file, or in a blob of a commit or a session ref."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

from dsh_git import exports, limits, store
from dsh_git.config import Recipient
from dsh_git.errors import DshGitError, InvalidDataError, explain
from dsh_git.exports import Envelope, Export, Summary
from dsh_git.git import Repository, TreeEntry
from dsh_git.messages import Reason

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class StoredExport:
    """Only its summary has been read. Its `name` and title may hold a secret if another tool wrote it."""

    name: str
    open: Opener = field(repr=False)
    size: int
    path: Path | None = None
    blob: str | None = None
    summary: Summary | None = None
    problem: Reason | None = None

    @staticmethod
    def in_file(path: Path) -> "StoredExport":
        status = path.lstat()
        return _in_file(path, status.st_size, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))

    @staticmethod
    def in_blob(
        repo: Repository, entry: TreeEntry, size: int | None = None, data: bytes | None = None
    ) -> "StoredExport":
        """Its size and its bytes are fetched, unless they are given."""
        size = repo.blob_sizes([entry.blob]).get(entry.blob, 0) if size is None else size
        stored = StoredExport(entry.path, partial(repo.open_blob, entry.blob), size, blob=entry.blob)
        return _summarised(stored, stored.open if data is None else partial(io.BytesIO, data))

    @staticmethod
    def unread(repo: Repository, entry: TreeEntry) -> "StoredExport":
        """Name a blob without reading it. `summarised` does that."""
        return StoredExport(entry.path, partial(repo.open_blob, entry.blob), 0, blob=entry.blob)

    def summarised(self) -> "StoredExport":
        return _summarised(self, self.open)

    @property
    def id(self) -> str:
        return self.summary.id if self.summary else ""

    @property
    def saved_at(self) -> int:
        return self.summary.saved_at if self.summary else 0

    @property
    def is_sealed(self) -> bool:
        return bool(self.summary and self.summary.sealed)

    @property
    def version(self) -> object:
        """It changes whenever the contents do."""
        return self.blob or (self.name, self.size, self.path and self.path.lstat().st_mtime_ns)

    @property
    def label(self) -> str:
        """A name for messages."""
        return exports.file_names.cautious(self.name)

    def chunks(self) -> Iterator[bytes]:
        with self.open() as stream:
            yield from iter(lambda: stream.read(limits.MIB), b"")

    def blob_id(self, repo: Repository) -> str:
        return self.blob or repo.blob_id(self.chunks(), self.size)

    @contextmanager
    def open_unsealed(self) -> Iterator[IO[bytes]]:
        with self.open() as stream:
            if self.is_sealed and isinstance(sealed := exports.read(stream), Envelope):
                stream = exports.sealing.unseal(sealed, store.read_key())
            yield stream

    def inner_summary(self) -> Summary | None:
        """For a sealed export, that of its contents if this person can open it."""
        if self.is_sealed:
            with suppress(DshGitError), self.open_unsealed() as stream:
                return exports.read_summary(stream)
        return self.summary

    def recipients(self) -> list[Recipient]:
        """Return whom it is sealed for: nobody, if it is in the clear."""
        if not self.is_sealed:
            return []
        with self.open() as stream:
            sealed = exports.read(stream)
        rows = sealed.clear["recipients"] if isinstance(sealed, Envelope) else []
        return [Recipient(row["name"], row["key"]) for row in rows]

    def read(self) -> Export:
        try:
            exports.require_size(self.size)
            with self.open() as stream:
                document = exports.read(stream)
            return document if isinstance(document, Export) else _unsealed(document)
        except InvalidDataError as error:
            raise error.within(self.label) from None


def _unsealed(sealed: Envelope) -> Export:
    export = exports.read(exports.sealing.unseal(sealed, store.read_key()))
    if not isinstance(export, Export) or export.id != sealed.clear["id"]:
        raise InvalidDataError("envelope-mislabelled")
    return export


@contextmanager
def open_export_file(path: Path) -> Iterator[IO[bytes]]:
    if path.is_symlink():
        raise InvalidDataError("export-is-symlink")
    if path.exists() and not path.is_file():
        raise InvalidDataError("export-not-regular")
    with open(path, "rb") as file:
        yield file


def _ends_as_usual(file: IO[bytes], size: int, summary: Summary) -> bool:
    """With its last list and its own brace closed, and in a file of ours, with a line end."""
    file.seek(max(0, size - 16))
    return bool(re.search(rb"\]\s*\}\s%b\Z" % (b"+" if summary.redacted_by_us else b"*"), file.read()))


def _summarised(stored: StoredExport, opened: Opener) -> StoredExport:
    try:
        with opened() as stream:
            summary = exports.read_summary(stream)
            # Its start cannot show a cut.
            if stored.path and not _ends_as_usual(stream, stored.size, summary):
                stream.seek(0)
                exports.read(stream)
            return replace(stored, summary=summary)
    except DshGitError as error:
        return replace(stored, problem=error.reason)
    except OSError as error:
        return replace(stored, problem=explain(error).reason.at(None))  # The path may hold a secret.


@lru_cache(maxsize=8192)
def _in_file(path: Path, size: int, _version: object) -> StoredExport:
    stored = StoredExport(path.name, partial(open_export_file, path), size, path)
    return _summarised(stored, stored.open)


def export_folder(repo: Repository) -> Path:
    if (path := repo.root / exports.file_names.FOLDER).is_symlink():
        raise DshGitError("folder-is-symlink", path=path)
    return path
