"""An export where it is stored: in a file, or in a blob of a commit or a session ref."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

from dsh_git import exports, limits, platforms, store
from dsh_git.config import Recipient
from dsh_git.errors import DshGitError, InvalidDataError, explain
from dsh_git.exports import Envelope, Export, Summary
from dsh_git.git import Repository, TreeEntry
from dsh_git.messages import Reason

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class StoredExport:
    """An export in a file or a blob, of which only the summary has been read.

    Its `name` and title may hold a secret if another tool wrote it.
    """

    name: str
    open: Opener = field(repr=False)
    size: int
    path: Path | None = None
    blob: str | None = None
    summary: Summary | None = None
    problem: Reason | None = None

    @staticmethod
    def in_file(path: Path) -> "StoredExport":
        """Return the export in a file. Its summary is read again only if the file has changed."""
        status = path.lstat()
        version = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        return _in_file(path, status.st_size, version)

    @staticmethod
    def in_blob(
        repo: Repository, entry: TreeEntry, size: int | None = None, data: bytes | None = None
    ) -> "StoredExport":
        """Return the export in a blob. Its size and its bytes are fetched, unless they are given."""
        if size is None:
            size = repo.blob_sizes([entry.blob]).get(entry.blob, 0)
        stored = StoredExport(entry.path, partial(repo.open_blob, entry.blob), size=size, blob=entry.blob)
        if data is None:
            return stored.summarised()
        return _summarised(stored, partial(io.BytesIO, data))

    @staticmethod
    def unread(repo: Repository, entry: TreeEntry) -> "StoredExport":
        """Name a blob without reading it. `summarised` does that."""
        return StoredExport(entry.path, partial(repo.open_blob, entry.blob), size=0, blob=entry.blob)

    def summarised(self) -> "StoredExport":
        """Return it with its summary, or with the problem that reading that met."""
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
        """Return a value that changes whenever the contents do."""
        if self.blob:
            return self.blob
        modified = self.path.lstat().st_mtime_ns if self.path else None
        return self.name, self.size, modified

    @property
    def label(self) -> str:
        """Return a name for messages."""
        return exports.file_names.cautious(self.name)

    def chunks(self) -> Iterator[bytes]:
        with self.open() as stream:
            yield from iter(lambda: stream.read(limits.MIB), b"")

    def blob_id(self, repo: Repository) -> str:
        return self.blob or repo.blob_id(self.chunks(), self.size)

    @contextmanager
    def open_unsealed(self) -> Iterator[IO[bytes]]:
        with self.open() as stream:
            if self.is_sealed:
                document = exports.read(stream)
                if isinstance(document, Envelope):
                    stream = exports.sealing.unseal(document, store.read_key())
            yield stream

    def inner_summary(self) -> Summary | None:
        """Return its summary: for a sealed export, that of its contents if this person can open it."""
        if self.is_sealed:
            # The envelope's summary still says that it is sealed, and `read` says why it cannot be opened.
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
        """Read the whole export, and unseal it if it is sealed."""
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
    """Open an export's file, unless it is a symlink or anything else but a regular file."""
    if platforms.is_link(path):
        raise InvalidDataError("export-is-symlink")
    if path.exists() and not path.is_file():
        raise InvalidDataError("export-not-regular")
    with open(path, "rb") as file:
        yield file


def _ends_as_usual(file: IO[bytes], size: int, summary: Summary) -> bool:
    """Tell whether a file closes its last list and its own brace, and if it is ours, ends its line."""
    file.seek(max(0, size - 16))
    ending = rb"\]\s*\}\s+\Z" if summary.redacted_by_us else rb"\]\s*\}\s*\Z"
    return bool(re.search(ending, file.read()))


def _summarised(stored: StoredExport, opener: Opener) -> StoredExport:
    """Return the export with the summary that `opener` leads to, or with the problem that it meets."""
    try:
        with opener() as stream:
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
    """Summarise a file. `_version` serves only as a part of the cache's key."""
    return StoredExport(path.name, partial(open_export_file, path), size=size, path=path).summarised()


def export_folder(repo: Repository) -> Path:
    """Return the folder of the exports. Raise if it is a symlink."""
    path = repo.root / exports.file_names.FOLDER
    if platforms.is_link(path):
        raise DshGitError("folder-is-symlink", path=path)
    return path
