"""Finding sessions by what was said, run or changed in them."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from dsh_git import (
    exports,
    files,
    host,
    journal,
    progress,
    redaction,
    refs,
    save,
    store,
    track,
)
from dsh_git.errors import DshGitError, UsageError
from dsh_git.exports import Export
from dsh_git.project import Project
from dsh_git.review import log_edits, search_index
from dsh_git.review.search_index import Index, IndexedSession, SearchHit, Turn
from dsh_git.sessions import Catalog, Session, export_folder

_EVERYTHING = "everything"  # The source whose stamp stands for all the others'.


@dataclass(frozen=True)
class Query:
    """All the words must stand in one turn, or in its session's title. `since` is in seconds."""

    words: Sequence[str]
    author: str = ""
    since: float = 0
    file: str = ""
    shared_only: bool = False
    most: int = 20


class _Wanted(NamedTuple):
    """What the index should hold: a session's export if it `is_shared`, and else its logs."""

    name: str
    stamp: str
    session: Session
    is_shared: bool


def search(project: Project, query: Query, *, rebuild: bool = False) -> list[SearchHit]:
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
    return search_index.Filters(query.author, query.since, query.file, query.shared_only)


def count_unopened(project: Project) -> int:
    """The sealed exports that this person cannot open, and so cannot search."""
    return sum(summary.sealed for summary in Catalog(project).summaries.values())


def _search(project: Project, query: Query, words: list[str], *, afresh: bool) -> list[SearchHit]:
    if afresh:
        files.remove(project.store.caches.search_index)
    with search_index.opened(project.store.caches.search_index) as index:
        _update(index, project)
        found = index.matches(words, _filters_of(query)) if words else ()
        return [*islice(found, query.most)]


def _key_stamp() -> str:
    """It decides which sealed exports can be read."""
    return str((key := store.key_path()).exists() and key.stat().st_mtime_ns)


def _overall_stamp(project: Project) -> str:
    """It takes no file's contents, so a search in an index that is up to date reads no session."""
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


def _update(index: Index, project: Project) -> None:
    stamps, overall = index.stamps(), _overall_stamp(project)
    if stamps.pop(_EVERYTHING, None) == overall:
        return
    wanted = {
        source.name: source._replace(stamp=f"{source.stamp} {_earlier_turns(source.session)}")
        for source in _sources(Catalog(project))
    }
    for name in stamps.keys() - wanted.keys():
        index.remove(name)
    stale = [source for source in wanted.values() if stamps.get(source.name) != source.stamp]
    for done, (name, stamp, session, is_shared) in enumerate(stale):
        progress.report("indexing", done=done, total=len(stale))
        try:
            export = (_read_export if is_shared else _read_logs)(session)
        except (DshGitError, OSError) as error:  # It is damaged, or sealed for others. `list` says which.
            index.remove(name)
            overall = "" if isinstance(error, OSError) else overall  # The next search tries again.
            continue
        author = exports.Summary.of(export.head).saved_by
        index.put(
            IndexedSession(name, stamp, export.id, export.title, author, is_shared),
            _turns(session, export, is_shared=is_shared),
        )
    index.put(IndexedSession(_EVERYTHING, overall, "", "", "", False), [])


def _sources(catalog: Catalog) -> Iterator[_Wanted]:
    rules, repo = catalog.project.rules_stamp, catalog.project.repo
    tips = {key: ref.newest(repo) for key, ref in catalog.session_refs.items()}
    # A retraction changes what its continuations may show, too.
    rules += files.name_for(
        " ".join(sorted(str(tip.retraction) for tip in tips.values() if tip and tip.retraction))
    )
    for session_id, stored in catalog.newest_exports.items():
        tip = tips.get(refs.key_for(session_id))
        if not (tip and tip.retraction and not tip.export):
            yield _Wanted(
                f"export:{session_id}",
                f"{rules} {stored.version} {tip and tip.commit} {stored.is_sealed and _key_stamp()}",
                catalog.session(session_id),
                is_shared=True,
            )
    for session in catalog.own.values():
        tip = tips.get(session.ref_key)
        if not (tip and tip.retraction) and not (session.origin and session.is_untouched_copy):
            logs = [(log.size, log.modified) for log in session.logs]
            yield _Wanted(
                f"log:{session.id}", f"{rules} {logs} {tip and tip.commit}", session, is_shared=False
            )


def _read_export(session: Session) -> Export:
    """After a retraction, its own or an original's, an export is read as a push would send it."""
    repo = session.project.repo
    tips = (ref.newest(repo) for ref in session.catalog.session_refs.values())
    if any(tip and tip.retraction for tip in tips):
        return save.plan_save(session, save.SaveOptions(with_journal=False, adds_events=False)).export
    assert session.export is not None
    exports.scrub(export := session.export.read(), session.project.rules)
    return export


def _read_logs(session: Session) -> Export:
    return save.plan_save(session, save.SaveOptions(with_journal=False)).export


def _changed_paths(session: Session, export: Export, *, is_shared: bool) -> dict[int, set[str]]:
    found: dict[int, set[str]] = {}
    for turn, edit in log_edits.by_turn(export):
        found.setdefault(turn, set()).add(edit.path)
    with suppress(DshGitError):
        ref, project = session.catalog.session_refs.get(session.ref_key), session.project
        history = (
            (own := journal.private.read(project, session.id)) and own.joined()
            if not is_shared
            else ref and journal.shared.read(project, session.id, ref)
        )
        entries = (
            [entry for entry in history.entries if entry.certain and entry.change and entry.change.contents]
            if history
            else []
        )
        paths = redaction.mask([entry.path for entry in entries], project.rules) if entries else []
        for entry, path in zip(entries, paths, strict=True):
            found.setdefault(entry.turn, set()).update([] if track.is_cache(path) else [path])
    return found


def _earlier_turns(session: Session) -> int:
    """Those of the export that it continues, under which they are found with their own author."""
    earlier = session.catalog.summaries.get(session.link.continues)
    return earlier.turns if earlier and not session.catalog.session(earlier.id).is_retracted else 0


def _said_by_subagents(export: Export) -> dict[int, list[str]]:
    """Return their words by the turn of the conversation in which they said them."""
    found: dict[int, list[str]] = {}
    turn_at = host.dialogue.turn_at(export.conversation)
    for log in export.subagents:
        first = host.conversation.inherited_events(log)
        for item in host.dialogue.items(log):
            if item.role == "assistant" and item.seq >= first and item.text:
                found.setdefault(turn_at(item.time), []).append(item.text)
    return found


def _turns(session: Session, export: Export, *, is_shared: bool) -> list[Turn]:
    said: dict[int, dict[str, list[str]]] = {}
    times, paths = dict[int, float](), _changed_paths(session, export, is_shared=is_shared)
    for item in host.dialogue.items(export.conversation):
        times.setdefault(item.turn, item.time / 1000)
        texts = said.setdefault(item.turn, {"user": [], "assistant": [], "commands": []})
        texts.get(item.role, []).append(item.text)
        for call in (part for part in item.parts if isinstance(part, host.dialogue.CallPart)):
            arguments = host.calls.parse_arguments(call.arguments)
            texts["commands"] += [
                arguments[key] for key in ("command", "prompt") if isinstance(arguments.get(key), str)
            ]
    delegated = _said_by_subagents(export)
    turns, inherited = [], min(exports.Summary.of(export.head).inherited_turns or 0, _earlier_turns(session))
    for turn, texts in (item for item in said.items() if not 0 < item[0] <= inherited):
        prompt, answer, commands = ("\n".join(texts[kind]) for kind in ("user", "assistant", "commands"))
        changed = sorted(paths.get(turn, ()))
        turns.append(
            Turn(turn, times[turn], prompt, answer, commands, changed, "\n".join(delegated.get(turn, ())))
        )
    return turns
