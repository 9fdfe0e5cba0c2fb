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
_BLOBS_AT_ONCE = 200


@dataclass
class _SummaryCache:
    """Each blob's size and summary, as the `code` with this stamp read them."""

    code: str
    blobs: dict[str, tuple[int, Summary]]


def exports_in(project: Project, entries: Iterable[TreeEntry]) -> dict[TreeEntry, StoredExport]:
    """Return the export in each entry's blob. Only those that the cache lacks are read."""
    repo = project.repo
    cache_file = RecordFile(project.store.caches.blob_summaries, _SummaryCache)
    cache = _SummaryCache(code=project.code_stamp, blobs={})
    wanted = dict.fromkeys(entries)
    if wanted:
        with suppress(DshGitError, OSError):  # Without the cache, each blob is read.
            kept = cache_file.read()
            if kept and kept.code == cache.code:
                cache = kept

    uncached = [entry for entry in wanted if entry.blob not in cache.blobs]
    found = dict(_read_blobs(repo, uncached))
    fresh = {entry.blob: (stored.size, stored.summary) for entry, stored in found.items() if stored.summary}
    if fresh:
        with suppress(DshGitError, OSError):  # The next command then reads them again.
            cache_file.write(_SummaryCache(code=cache.code, blobs=cache.blobs | fresh))

    for entry in wanted.keys() - found.keys():
        size, summary = cache.blobs[entry.blob]
        found[entry] = StoredExport(
            name=entry.path,
            open=partial(repo.open_blob, entry.blob),
            size=size,
            blob=entry.blob,
            summary=summary,
        )
    return {entry: found[entry] for entry in wanted}


def _read_blobs(repo: Repository, entries: list[TreeEntry]) -> Iterator[tuple[TreeEntry, StoredExport]]:
    """Yield each entry with its export. Small blobs are fetched whole, in batches."""
    sizes = repo.blob_sizes(entry.blob for entry in entries)
    for start in range(0, len(entries), _BLOBS_AT_ONCE):
        batch = entries[start : start + _BLOBS_AT_ONCE]
        small_blobs = (entry.blob for entry in batch if 0 < sizes.get(entry.blob, 0) <= _READ_WHOLE)
        contents = repo.read_objects(small_blobs)
        for entry in batch:
            size = sizes.get(entry.blob, 0)
            yield entry, StoredExport.in_blob(repo, entry, size=size, data=contents.get(entry.blob))
