"""Which sessions a session was copied from, as far as this clone can tell without reading whole exports."""

from collections.abc import Collection, Iterable

from dsh_git import refs
from dsh_git.refs import Remote
from dsh_git.sessions import Catalog, Session
from dsh_git.sync.fetch import catch_up


def parents_of(session: Session) -> list[str]:
    """Return the ids that its log, its origin or its export names as what it was copied from."""
    found = []
    if stored := session.conversation:
        found += stored.copied_from()
    if origin := session.origin:
        found.append(origin.session)
    summary = session.export.inner_summary() if session.export else None
    if summary:
        found += [summary.continues, *summary.originals]
    return [name for name in dict.fromkeys(found) if name]


def with_originals(catalog: Catalog, session_ids: Iterable[str]) -> list[str]:
    """Return the ref keys of these sessions, and of all that they were copied from."""
    ids = list(session_ids)
    for known in ids:
        ids += [parent for parent in parents_of(catalog.session(known)) if parent not in ids]
    return [catalog.session(name).ref_key for name in ids]


def catch_up_with(remote: Remote, catalog: Catalog, session_ids: Collection[str]) -> list[str]:
    """Fetch what the remote has of these sessions and their originals, since it may hide more.

    Returns the keys of those that have been retracted there, whose saves here are dropped.
    """
    before = _retractions(catalog)
    retracted = []
    asked: set[str] = set()
    # A save that arrives may name further originals.
    while keys := [key for key in with_originals(catalog, session_ids) if key not in asked]:
        retracted += catch_up(remote, keys)
        asked.update(keys)
        catalog.forget_exports()
    if _retractions(catalog) != before:
        catalog.project.store.caches.drop_texts()
    return retracted


def _retractions(catalog: Catalog) -> set[str]:
    tips = (ref.remote for ref in refs.read_all(catalog.project.repo).values())
    return {tip.retraction for tip in tips if tip and tip.retraction}
