"""The exports in many blobs, without a process for each, and without reading any a second time."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from dsh_git import limits
from dsh_git.errors import DshGitError
from dsh_git.exports import Summary
from dsh_git.git import Repository, TreeEntry
from dsh_git.project import Project
from dsh_git.recordfile import RecordFile
from dsh_git.sessions.stored_exports import StoredExport

_READ_WHOLE = 256 * limits.KIB  # Reading so much costs less than a process that reads only the start.
_AT_ONCE = 200


@dataclass
class _Known:
    """Each blob's size and summary, as the `code` with this stamp read them."""

    code: str
    blobs: dict[str, tuple[int, Summary]]


def exports_in(project: Project, entries: Iterable[TreeEntry]) -> dict[TreeEntry, StoredExport]:
    repo, file, known = (
        project.repo,
        RecordFile(project.store.caches.blob_summaries, _Known),
        _Known(project.code_stamp, {}),
    )
    if wanted := dict.fromkeys(entries):
        with suppress(DshGitError, OSError):
            known = kept if (kept := file.read()) and kept.code == known.code else known
    found = dict(_read(repo, [entry for entry in wanted if entry.blob not in known.blobs]))
    if fresh := {
        entry.blob: (stored.size, stored.summary) for entry, stored in found.items() if stored.summary
    }:
        with suppress(DshGitError, OSError):
            file.write(_Known(known.code, known.blobs | fresh))
    for entry in wanted.keys() - found.keys():
        size, summary = known.blobs[entry.blob]
        found[entry] = StoredExport(
            entry.path, partial(repo.open_blob, entry.blob), size, None, entry.blob, summary
        )
    return {entry: found[entry] for entry in wanted}


def _read(repo: Repository, entries: list[TreeEntry]) -> Iterator[tuple[TreeEntry, StoredExport]]:
    sizes = repo.blob_sizes(entry.blob for entry in entries)
    for start in range(0, len(entries), _AT_ONCE):
        some = entries[start : start + _AT_ONCE]
        texts = repo.read_objects(entry.blob for entry in some if 0 < sizes.get(entry.blob, 0) <= _READ_WHOLE)
        for entry in some:
            yield entry, StoredExport.in_blob(repo, entry, sizes.get(entry.blob, 0), texts.get(entry.blob))
