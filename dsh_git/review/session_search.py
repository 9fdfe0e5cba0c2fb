"""Finding sessions by what was said, run or changed in them."""

import re
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from dsh_git import files
from dsh_git.errors import UsageError
from dsh_git.project import Project
from dsh_git.review import index_updates, search_index
from dsh_git.review.search_index import SearchHit
from dsh_git.sessions import Catalog


@dataclass(frozen=True)
class Query:
    """A search. All the words must stand in one turn, or in its session's title. `since` is in seconds."""

    words: Sequence[str]
    author: str = ""
    since: float = 0
    file: str = ""
    shared_only: bool = False
    most: int = 20


def search(project: Project, query: Query, *, rebuild: bool = False) -> list[SearchHit]:
    """Bring the index up to date, and return the best hits. A damaged index is made afresh."""
    words = _words_of(query)
    if not words and not rebuild:
        raise UsageError("search-needs-words")
    with project.store.locked("search"):
        try:
            return _search(project, query, words, afresh=rebuild)
        except sqlite3.DatabaseError:
            return _search(project, query, words, afresh=True)


def matching_sessions(project: Project, query: Query) -> set[str]:
    """Return every session that a search has just matched, however few hits it gave."""
    words = _words_of(query)
    with project.store.locked("search"), search_index.opened(project.store.caches.search_index) as index:
        return index.sessions(words, _filters_of(query)) if words else set()


def _words_of(query: Query) -> list[str]:
    return [word for text in query.words for word in text.split() if re.search(r"[^\W_]", word)]


def _filters_of(query: Query) -> search_index.Filters:
    return search_index.Filters(
        author=query.author, since=query.since, file=query.file, shared_only=query.shared_only
    )


def count_unopened(project: Project) -> int:
    """Count the sealed exports that this person cannot open, and so cannot search."""
    return sum(summary.sealed for summary in Catalog(project).summaries.values())


def _search(project: Project, query: Query, words: list[str], *, afresh: bool) -> list[SearchHit]:
    if afresh:
        files.remove(project.store.caches.search_index)
    with search_index.opened(project.store.caches.search_index) as index:
        index_updates.update(index, project)
        if not words:
            return []
        return list(islice(index.matches(words, _filters_of(query)), query.most))
