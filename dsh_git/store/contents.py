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
    """Return Git's name for these bytes, so that the repository's own packs can stand in for copies."""
    digest = hashlib.sha1(b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest()


class Contents:
    """The contents that the store keeps. `folder` gives the folder of links, or one inside it."""

    def __init__(self, repo: Repository, database: sqlite3.Connection, folder: Callable[..., Path]) -> None:
        self._folder = cache(folder)
        self._database = database
        self._objects = repo.common_dir / "objects"
        self._borrowed = folder()
        self._may_borrow = repo.object_format == "sha1"
        self._is_borrowing = False
        self.bytes_added = 0

    @cached_property
    def _linked_packs(self) -> "pygit2.OdbBackendPack | None":
        if not any(self._borrowed.glob("pack/*.idx")):
            return None
        import pygit2

        return pygit2.OdbBackendPack(str(self._borrowed))

    def start_borrowing(self) -> None:
        """Link the repository's packs. Where links fail, contents are copied one by one instead."""
        self._is_borrowing = self._may_borrow
        if self._may_borrow:
            for index in self._objects.glob("pack/*.idx"):
                self._link_pack(index)
        self.close_linked_packs()

    def _link_pack(self, index: Path) -> None:
        folder = self._folder("pack")
        files.make_directory(folder)
        with suppress(OSError):
            for source in (index.with_suffix(".pack"), index):
                target = folder / source.name
                if not target.exists():
                    os.link(source, target)
        files.sync_directory(folder)

    def close_linked_packs(self) -> None:
        """Let go of the packs, which Windows cannot remove while they are open.

        Going out of scope is not enough. There, pygit2 keeps an error from its import, and so every frame.
        """
        vars(self).pop("_linked_packs", None)

    def _loose_path(self, content: str) -> str:
        return f"{self._folder(content[:2])}/{content[2:]}"

    def _borrow(self, content: str) -> bool:
        """Link the repository's object with this id, and tell whether the store now has it."""
        if self._linked_packs is not None and self._linked_packs.exists(content):
            return True
        source = f"{self._objects}/{content[:2]}/{content[2:]}"
        if not os.path.exists(source):
            return False
        with suppress(OSError):
            os.makedirs(self._folder(content[:2]), 0o700, exist_ok=True)
            os.link(source, self._loose_path(content))
        return os.path.exists(self._loose_path(content))

    def add(self, content: str, data: bytes) -> None:
        """Hold these bytes: by a link where that is possible, and else by a copy."""
        if self._is_borrowing and self._borrow(content):
            return
        if not self._database.execute("SELECT 1 FROM contents WHERE id = ?", (content,)).fetchone():
            packed = frame(data)
            self._database.execute("INSERT INTO contents VALUES (?, ?)", (content, packed))
            self.bytes_added += len(packed)

    def keep(self, data: bytes) -> str:
        """Make sure of an intact copy, for bytes that are about to be replaced."""
        content = content_id(data)
        if self._read_copy(content) != data:
            self._database.execute("REPLACE INTO contents VALUES (?, ?)", (content, frame(data)))
        return content

    def _read_copy(self, content: str) -> bytes | None:
        row = self._database.execute("SELECT data FROM contents WHERE id = ?", (content,)).fetchone()
        with suppress(zstd.ZstdError, TypeError):
            return zstd.decompress(row[0]) if row else None
        return None

    def _read_linked(self, content: str) -> bytes | None:
        with suppress(OSError, zlib.error):
            return zlib.decompress(Path(self._loose_path(content)).read_bytes()).partition(b"\0")[2]
        import pygit2

        with suppress(KeyError, OSError, ValueError, pygit2.GitError):
            return self._linked_packs.read(content)[1] if self._linked_packs is not None else None
        return None

    def read(self, content: str) -> bytes | None:
        """Return the bytes, or None if they are missing or damaged."""
        for read_from in (self._read_copy, self._read_linked):
            data = read_from(content)
            if data is not None and content_id(data) == content:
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
        """Return the linked packs and the linked loose objects that the repository no longer has."""
        packs = [pack for pack in self._folder("pack").glob("*.pack") if pack.stat().st_nlink == 1]
        folders = [self._folder(path.name) for path in self._borrowed.glob("??")]
        loose = [path for folder in folders for path in folder.glob("*") if path.stat().st_nlink == 1]
        return packs, loose

    def return_unshared(self, needed: set[str]) -> None:
        """Drop links to objects that Git has since repacked, which now cost disk of their own."""
        packs, loose = self._unshared()
        if not packs and not loose:
            return
        self.start_borrowing()
        current = self._folder("current")
        self._link_staying_packs(current, leaving=packs)
        self._copy_what_would_be_lost(needed, staying=current, leaving=loose)
        self.close_linked_packs()
        platforms.remove_tree(current)
        indexes = [pack.with_suffix(".idx") for pack in packs]
        for path in (*indexes, *packs, *loose):
            platforms.unlink(path)

    def _link_staying_packs(self, folder: Path, *, leaving: list[Path]) -> None:
        """Fill a folder with the other packs, so that they alone can be asked what they hold."""
        with suppress(FileNotFoundError):
            platforms.remove_tree(folder)
        files.make_directory(folder / "pack")
        for path in self._folder("pack").glob("*"):
            if path.with_suffix(".pack") not in leaving:
                os.link(path, folder / "pack" / path.name)

    def _copy_what_would_be_lost(self, needed: set[str], *, staying: Path, leaving: list[Path]) -> None:
        """Commit a copy of all that is needed, unless a staying pack or loose object has it."""
        import pygit2

        # No variable may hold these packs open. See `close_linked_packs`.
        in_staying_packs = set(filter(pygit2.OdbBackendPack(str(staying)).exists, needed))
        leaving_contents = {path.parent.name + path.name for path in leaving}
        for content in needed - self.sizes().keys() - in_staying_packs:
            stays_loose = os.path.exists(self._loose_path(content)) and content not in leaving_contents
            if stays_loose:
                continue
            if (data := self.read(content)) is not None:
                self.keep(data)
        self._database.commit()
