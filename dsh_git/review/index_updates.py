"""Bringing the search index up to date. Only the sessions whose stamps have changed are read."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from dsh_git import exports, files, git, progress, refs, save, store
from dsh_git.errors import DshGitError
from dsh_git.exports import Export
from dsh_git.project import Project
from dsh_git.review import indexed_turns
from dsh_git.review.search_index import Index, IndexedSession
from dsh_git.sessions import Catalog, Session, export_folder

_EVERYTHING = "everything"  # The source whose stamp stands for all the others'.


class _Source(NamedTuple):
    """What the index should hold: a session's export if it `is_shared`, and else its logs."""

    name: str
    stamp: str
    session: Session
    is_shared: bool


@git.remembering_answers()  # Each session's save would ask the same about the repository.
def update(index: Index, project: Project) -> None:
    stamps = index.stamps()
    overall = _overall_stamp(project)
    if stamps.pop(_EVERYTHING, None) == overall:
        return
    wanted = {
        source.name: source._replace(stamp=f"{source.stamp} {indexed_turns.earlier_turns(source.session)}")
        for source in _sources(Catalog(project))
    }
    for name in stamps.keys() - wanted.keys():
        index.remove(name)
    stale = [source for source in wanted.values() if stamps.get(source.name) != source.stamp]
    if stale:
        # This raises if the policy cannot be read. Below, every source would then pass for damaged.
        project.rules  # noqa: B018
    for done, source in enumerate(stale):
        progress.report("indexing", done=done, total=len(stale))
        try:
            export = _read_export(source.session) if source.is_shared else _read_logs(source.session)
        except DshGitError:  # It is damaged, or sealed for others. `list` says which.
            index.remove(source.name)
        except OSError:
            index.remove(source.name)
            overall = ""  # The next search tries again.
        else:
            _put(index, source, export)
    index.put(IndexedSession(_EVERYTHING, overall, session="", title="", author="", is_shared=False), [])


def _put(index: Index, source: _Source, export: Export) -> None:
    indexed = IndexedSession(
        name=source.name,
        stamp=source.stamp,
        session=export.id,
        title=export.title,
        author=exports.Summary.of(export.head).saved_by,
        is_shared=source.is_shared,
    )
    index.put(indexed, indexed_turns.turns_of(source.session, export, is_shared=source.is_shared))


def _key_stamp() -> str:
    """Return what changes with this person's key, which decides which sealed exports can be read."""
    key = store.key_path()
    return str(key.exists() and key.stat().st_mtime_ns)


def _overall_stamp(project: Project) -> str:
    """Return what changes with any source.

    It takes no file's contents, so a search in an index that is up to date reads no session.
    """
    folders = [export_folder(project.repo), *project.host_logs.root.glob("*/*")]
    stamps = [
        project.rules_stamp,
        project.repo.text("for-each-ref", refs.NAMESPACE),
        _key_stamp(),
    ]
    for folder in folders:
        with suppress(OSError):
            statuses = ((entry.path, entry.stat(follow_symlinks=False)) for entry in os.scandir(folder))
            stamps += sorted(f"{path} {status.st_size} {status.st_mtime_ns}" for path, status in statuses)
    return files.name_for("\n".join(stamps))


def _sources(catalog: Catalog) -> Iterator[_Source]:
    rules = catalog.project.rules_stamp
    tips = {key: ref.in_force(catalog.project.repo) for key, ref in catalog.session_refs.items()}
    # A retraction changes what its continuations may show, too.
    retractions = sorted(str(tip.retraction) for tip in tips.values() if tip and tip.retraction)
    rules += files.name_for(" ".join(retractions))
    for session_id, stored in catalog.newest_exports.items():
        tip = tips.get(refs.key_for(session_id))
        if not (tip and tip.is_tombstone):
            stamp = f"{rules} {stored.version} {tip and tip.commit} {stored.is_sealed and _key_stamp()}"
            yield _Source(f"export:{session_id}", stamp, catalog.session(session_id), is_shared=True)
    for session in catalog.own.values():
        tip = tips.get(session.ref_key)
        if tip and tip.retraction:
            continue
        if session.origin and session.is_untouched_copy:
            continue
        logs = [(log.size, log.modified) for log in session.logs]
        stamp = f"{rules} {logs} {tip and tip.commit}"
        yield _Source(f"log:{session.id}", stamp, session, is_shared=False)


def _read_export(session: Session) -> Export:
    """Return its export, redacted. After a retraction, its own or an original's, as a push would send it."""
    repo = session.project.repo
    tips = (ref.in_force(repo) for ref in session.catalog.session_refs.values())
    if any(tip and tip.retraction for tip in tips):
        return save.plan_save(session, save.SaveOptions(with_journal=False, adds_events=False)).export
    assert session.export is not None
    export = session.export.read()
    exports.scrub(export, session.project.rules)
    return export


def _read_logs(session: Session) -> Export:
    return save.plan_save(session, save.SaveOptions(with_journal=False)).export
