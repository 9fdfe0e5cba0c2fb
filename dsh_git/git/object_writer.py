"""Writing objects and refs durably, without touching the index or a branch.

pygit2 does it where it can. It cannot open SHA-256 or reftable repositories, so those get plumbing.
"""

import io
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from dsh_git.errors import DshGitError
from dsh_git.git import command
from dsh_git.git.repository import Repository

_FSYNC = {"core.fsync": "all"}


@dataclass(frozen=True)
class Identity:
    name: str
    email: str


def identity(repo: Repository) -> Identity:
    """Return the user's Git identity, or a fixed one of ours. It is never guessed from the machine's name."""
    ident = repo.maybe("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT") or ""
    name, _, rest = ident.partition(" <")
    email = rest.partition(">")[0]
    return Identity(name, email) if name and email else Identity("dsh-git", "dsh-git@localhost")


class ObjectWriter(Protocol):
    def blob(self, data: bytes) -> str: ...

    def blob_from_file(self, path: Path) -> str: ...

    def commit(self, parent: str | None, files: Mapping[str, str], message: str) -> str:
        """Commit these blobs by name. No ref moves."""


class _Library:
    def __init__(self, repo: Repository) -> None:
        import pygit2

        pygit2.settings.enable_fsync_gitdir(True)
        self._library = pygit2.Repository(str(repo.common_dir))
        author = identity(repo)
        self._signature = pygit2.Signature(author.name, author.email)

    def blob(self, data: bytes) -> str:
        return str(self._library.create_blob(data))

    def blob_from_file(self, path: Path) -> str:
        with io.FileIO(path) as file:  # create_blob_fromdisk would convert line ends.
            return str(self._library.create_blob_fromiobase(file))

    def commit(self, parent: str | None, files: Mapping[str, str], message: str) -> str:
        import pygit2

        tree = self._library.TreeBuilder()
        for name, blob in files.items():
            tree.insert(name, pygit2.Oid(hex=blob), pygit2.enums.FileMode.BLOB)
        parents = [pygit2.Oid(hex=parent)] if parent else []
        who = self._signature
        return str(self._library.create_commit(None, who, who, message, tree.write(), parents))


class _Plumbing:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        author = identity(repo)
        self._env = command.settings(_FSYNC)
        for role in ("AUTHOR", "COMMITTER"):
            self._env |= {f"GIT_{role}_NAME": author.name, f"GIT_{role}_EMAIL": author.email}

    def _git(self, *args: str, stdin: bytes = b"") -> str:
        return self._repo.git(*args, stdin=stdin, env=self._env).decode().strip()

    def blob(self, data: bytes) -> str:
        return self._git("hash-object", "-w", "--stdin", stdin=data)

    def blob_from_file(self, path: Path) -> str:
        return self._git("hash-object", "-w", "--no-filters", "--", str(path))

    def commit(self, parent: str | None, files: Mapping[str, str], message: str) -> str:
        rows = "".join(f"100644 blob {blob}\t{name}\0" for name, blob in files.items())
        tree = self._git("mktree", "-z", stdin=os.fsencode(rows))
        parents = ["-p", parent] if parent else []
        return self._git("commit-tree", "--no-gpg-sign", *parents, tree, stdin=message.encode())


def writer(repo: Repository) -> ObjectWriter:
    """Return a writer that uses pygit2 where that can open the repository, and otherwise `git`."""
    if repo.object_format != "sha1" or repo.config("core.repositoryFormatVersion") != "0":
        return _Plumbing(repo)  # Version 1 means extensions, and libgit2 knows only some.
    import pygit2

    try:
        return _Library(repo)
    except pygit2.GitError:  # It knows only some of the ways in which safe.directory admits a repository.
        return _Plumbing(repo)


def _no_config_hooks(repo: Repository) -> dict[str, str]:
    """Return the settings that turn off the hooks that the config names.

    Git has those from 2.54 on, and core.hooksPath does not turn them off.
    """
    keys = repo.maybe("config", "-z", "--name-only", "--get-regexp", r"^hook\..*\.event$") or ""
    # Later releases take the event's name too, which also covers a hook that is added just now.
    names = ["hook.reference-transaction", *(key.removesuffix(".event") for key in keys.split("\0") if key)]
    return {f"{name}.enabled": "false" for name in names}


def move_ref(repo: Repository, ref: str, new: str | None, old: str | None) -> None:
    """Move a ref, only if it is still at `old`. None stands for a ref that does not exist."""
    change = (ref, new) if new else ("-d", ref)
    env = command.settings(_FSYNC | _no_config_hooks(repo))
    result = command.attempt(repo.root, "update-ref", *change, old or "", env=env)
    if result.returncode:
        raise DshGitError("ref-moved", ref=ref, complaint=command.complaint(result))
