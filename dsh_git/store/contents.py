"""Raw file contents by id: our own copies, and hard links to the repository's objects.

The links make a first baseline nearly free. Unlike alternates, they survive `git gc --prune=now`.
"""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_git import files, platforms
from dsh_git.compression import frame, zstd
from dsh_git.errors import DshGitError
from dsh_git.git import Repository

if TYPE_CHECKING:
    import pygit2


def content_id(data: bytes) -> str:
    """Git's name for these bytes, so that the repository's own packs can stand in for copies."""
    digest = hashlib.sha1(b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest()


class Contents:
    def __init__(self, repo: Repository, database: sqlite3.Connection, folder: Callable[..., Path]) -> None:
        """`folder` gives the folder of links, or one inside it."""
        self._folder = cache(folder)
        self._database = database
        self._objects = repo.common_dir / "objects"
        self._borrowed = folder()
        self._may_borrow = repo.object_format == "sha1"
        self._is_borrowing = False
        self.bytes_added = 0

    @cached_property
    def _library(self) -> "pygit2.OdbBackendPack | None":
        if not any(self._borrowed.glob("pack/*.idx")):
            return None
        import pygit2

        return pygit2.OdbBackendPack(str(self._borrowed))

    def start_borrowing(self) -> None:
        """Link the repository's packs. Where links fail, contents are copied one by one instead."""
        self._is_borrowing = self._may_borrow
        for index in self._objects.glob("pack/*.idx") if self._may_borrow else ():
            files.make_directory(self._folder("pack"))
            with suppress(OSError):
                for source in (index.with_suffix(".pack"), index):
                    if not (target := self._folder("pack") / source.name).exists():
                        os.link(source, target)
            files.sync_directory(self._folder("pack"))
        vars(self).pop("_library", None)

    def _loose(self, content: str) -> str:
        return f"{self._folder(content[:2])}/{content[2:]}"

    def _borrow(self, content: str) -> bool:
        if self._library is not None and self._library.exists(content):
            return True
        source = f"{self._objects}/{content[:2]}/{content[2:]}"
        if not os.path.exists(source):
            return False
        with suppress(OSError):
            os.makedirs(self._folder(content[:2]), 0o700, exist_ok=True)
            os.link(source, self._loose(content))
        return os.path.exists(self._loose(content))

    def add(self, content: str, data: bytes) -> None:
        if self._is_borrowing and self._borrow(content):
            return
        if not self._database.execute("SELECT 1 FROM contents WHERE id = ?", (content,)).fetchone():
            self._database.execute("INSERT INTO contents VALUES (?, ?)", (content, packed := frame(data)))
            self.bytes_added += len(packed)

    def keep(self, data: bytes) -> str:
        """Make sure of an intact copy, for bytes that are about to be replaced."""
        if self._own(content := content_id(data)) != data:
            self._database.execute("REPLACE INTO contents VALUES (?, ?)", (content, frame(data)))
        return content

    def _own(self, content: str) -> bytes | None:
        row = self._database.execute("SELECT data FROM contents WHERE id = ?", (content,)).fetchone()
        with suppress(zstd.ZstdError, TypeError):
            return zstd.decompress(row[0]) if row else None
        return None

    def _linked(self, content: str) -> bytes | None:
        with suppress(OSError, zlib.error):
            return zlib.decompress(Path(self._loose(content)).read_bytes()).partition(b"\0")[2]
        import pygit2

        with suppress(KeyError, OSError, ValueError, pygit2.GitError):
            return self._library.read(content)[1] if self._library is not None else None
        return None

    def read(self, content: str) -> bytes | None:
        """The bytes, or None if they are missing or damaged."""
        for source in (self._own, self._linked):
            if (data := source(content)) is not None and content_id(data) == content:
                return data
        return None

    def require(self, content: str, path: str) -> bytes:
        if (data := self.read(content)) is None:
            raise DshGitError("copy-lost", path=path)
        return data

    def sizes(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT id, length(data) FROM contents"))

    def discard(self, contents: Iterable[str]) -> None:
        self._database.executemany("DELETE FROM contents WHERE id = ?", ((content,) for content in contents))

    def unshared_size(self) -> int:
        return sum(path.stat().st_size for paths in self._unshared() for path in paths)

    def _unshared(self) -> tuple[list[Path], list[Path]]:
        packs = [pack for pack in self._folder("pack").glob("*.pack") if pack.stat().st_nlink == 1]
        folders = [self._folder(path.name) for path in self._borrowed.glob("??")]
        loose = [path for folder in folders for path in folder.glob("*") if path.stat().st_nlink == 1]
        return packs, loose

    def return_unshared(self, needed: set[str]) -> None:
        """Drop links to objects that Git has since repacked, which now cost disk of their own."""
        packs, loose = self._unshared()
        if not packs and not loose:
            return
        import pygit2

        self.start_borrowing()
        current = self._folder("current")
        with suppress(FileNotFoundError):
            platforms.remove_tree(current)
        files.make_directory(current / "pack")
        for path in self._folder("pack").glob("*"):
            if path.with_suffix(".pack") not in packs:
                os.link(path, current / "pack" / path.name)
        staying, leaving = pygit2.OdbBackendPack(str(current)), {str(path) for path in loose}
        for content in needed - self.sizes().keys():
            stays_loose = os.path.exists(self._loose(content)) and self._loose(content) not in leaving
            if not stays_loose and not staying.exists(content) and (data := self.read(content)) is not None:
                self.keep(data)
        self._database.commit()
        del staying
        vars(self).pop("_library", None)
        platforms.remove_tree(current)
        for path in (*(pack.with_suffix(".idx") for pack in packs), *packs, *loose):
            platforms.unlink(path)
