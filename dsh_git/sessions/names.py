"""From what a person or a model typed to one session."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from typing import NamedTuple

from dsh_git import exports, host
from dsh_git.errors import DshGitError
from dsh_git.git import history
from dsh_git.sessions.catalog import Catalog
from dsh_git.sessions.session import Session
from dsh_git.sessions.stored_exports import StoredExport
from dsh_git.terminal import short

_CHOICES_SHOWN = 10


class NoMatchError(DshGitError):
    """A name stands for no session that the command can work on."""


class Scope(Enum):
    """The sessions that a command can work on. An export and a copy loaded from it have the same title."""

    ANY = "any"
    EXPORTED = "exported"
    READABLE = "readable"  # With an export, or with logs.
    SHARED = "shared"  # With an export, or with a ref that has none any more.
    STORED = "stored"  # With logs in the host's store.
    LOCAL = "local"  # This repository's own, tracked here, or in its trash.

    def admits(self, session: Session) -> bool:
        """Tell whether a session is in this scope."""
        match self:
            case Scope.EXPORTED:
                return session.export is not None
            case Scope.READABLE:
                return session.export is not None or bool(session.logs)
            case Scope.SHARED:
                if not session.id:
                    return False
                return session.export is not None or session.ref_key in session.catalog.session_refs
            case Scope.STORED:
                return bool(session.logs)
            case Scope.LOCAL:
                return session.is_tracked or session.is_own or session.removal is not None
        return bool(session.id)


class _Candidate(NamedTuple):
    """A session, with the titles and file names that may stand for it."""

    session: Session
    titles: list[str]
    files: list[str]


def resolve(catalog: Catalog, name: str, scope: Scope = Scope.ANY) -> Session:
    """Return the one session that a name stands for, or raise.

    A name is an id, a unique part of one, words of a title, or an export's file name or path.
    An exact match wins over a part, and a session in `scope` over any other.
    """
    session = _find(catalog, name, scope)
    if session is None and scope in (Scope.EXPORTED, Scope.READABLE):
        catalog.add_exports_of(_commits_of_other_branches(catalog))
        session = _find(catalog, name, scope)
    if session is None:
        raise NoMatchError(_NO_MATCH.get(scope, "no-session-matches"), name=name)
    if not scope.admits(session):
        if not session.id:
            raise NoMatchError("export-unreadable", session=name)
        raise NoMatchError(_OUT_OF_SCOPE[scope], session=session.id)
    return session


def _find(catalog: Catalog, name: str, scope: Scope) -> Session | None:
    session = _by_id(catalog, name) or _by_file(catalog, name)
    if session is None and name.strip():
        candidates = list(_candidates(catalog, scope))
        admitted = [candidate for candidate in candidates if scope.admits(candidate.session)]
        return _pick(name, admitted, scope) or _pick(name, candidates, scope)
    return session


def _commits_of_other_branches(catalog: Catalog) -> list[str]:
    repo = catalog.project.repo
    revisions = ["--branches", "--remotes"]
    if repo.commit_id("HEAD"):
        revisions += ["--not", "HEAD"]
    return history.commits(repo, revisions, [exports.file_names.FOLDER])


_NO_MATCH = {
    Scope.EXPORTED: "no-export-matches",
    Scope.SHARED: "no-shared-session-matches",
    Scope.LOCAL: "no-local-session-matches",
}
_OUT_OF_SCOPE = {
    Scope.EXPORTED: "session-not-saved",
    Scope.READABLE: "session-not-in-host",
    Scope.SHARED: "session-not-saved",
    Scope.STORED: "session-not-in-host",
    Scope.LOCAL: "session-not-local",
}


def _by_id(catalog: Catalog, name: str) -> Session | None:
    """Return the session that has this whole id, or that has a subagent with it.

    The cheapest places come first.
    """
    session = catalog.session(name)
    if name and _is_on_record(session):
        return session
    for session_id, logs in catalog.host_logs.items():
        if any(log.id == name for log in logs):
            return catalog.session(session_id)
    for removal in catalog.removals.values():
        if name in removal.folders:
            return catalog.session(removal.session)
    for file in catalog.project.store.intents():  # A rollback can be undone after its journal is gone.
        with suppress(DshGitError):  # A damaged record cannot be undone, and `status` names it.
            intent = file.read()
            if intent and intent.session == name:
                return session
    return None


def _is_on_record(session: Session) -> bool:
    """Tell whether it has a journal, a removal, an export, or a ref whose key is its id."""
    if session.is_tracked or session.removal or session.export:
        return True
    return session.id in session.catalog.session_refs


def _by_file(catalog: Catalog, name: str) -> Session | None:
    """Return the session of the export that has this path or file name."""
    if not name.lower().endswith(".json"):
        return None
    if catalog.cwd and os.path.lexists(catalog.cwd / name):
        return catalog.session_in(StoredExport.in_file(catalog.cwd / name))
    folder, _, file = name.replace(os.sep, "/").rpartition("/")
    is_in_folder = folder.rpartition("/")[2] in ("", exports.file_names.FOLDER)
    for stored in catalog.exports:
        if is_in_folder and stored.name == file:
            return catalog.session_in(stored)
    return None


def _candidates(catalog: Catalog, scope: Scope) -> Iterator[_Candidate]:
    """Yield every session that a part of an id, a title or a file name may stand for."""
    purged = {
        session_id
        for session_id, removal in catalog.removals.items()
        if removal.state == "complete" and removal.purge
    }
    ids = dict.fromkeys([*catalog.own, *catalog.tracked_ids, *catalog.removals, *catalog.newest_exports])
    keys = {catalog.session(session_id).ref_key for session_id in ids}
    keys_without_id = [key for key in catalog.session_refs if key not in keys]
    for session in map(catalog.session, [*ids, *keys_without_id]):
        is_gone = session.id in purged and (scope is Scope.LOCAL or not session.export)
        if not is_gone:
            yield _candidate_for(session, scope)
    for stored in catalog.exports:
        if stored is not catalog.newest_exports.get(stored.id):  # A second file, or an unreadable one.
            yield _Candidate(catalog.session_in(stored), titles=[], files=[stored.name])


def _candidate_for(session: Session, scope: Scope) -> _Candidate:
    export = session.export
    export_titles = [session.catalog.caption(export).title] if export else []
    titles = [session.title, *export_titles]
    # A thread's title stands for its newest session.
    if scope in (Scope.STORED, Scope.READABLE) and session.rewound_from:
        titles += [original.title for original in session.copied_from]
    if scope is Scope.ANY and _is_copy_without_journal(session):
        titles = []
    return _Candidate(session, titles=titles, files=[export.name] if export else [])


def _is_copy_without_journal(session: Session) -> bool:
    """Tell whether it was loaded from an export that is here, and has no journal of its own.

    The title that both have then stands for the export, whose journal it is that a command wants.
    """
    if not session.is_own or session.is_tracked:
        return False
    origin = session.origin
    return origin is not None and origin.session in session.catalog.newest_exports


def _pick(name: str, candidates: list[_Candidate], scope: Scope) -> Session | None:
    """Return the session that a name fits best. Raise if several fit it equally well."""
    wanted = name.removeprefix(f"{exports.file_names.FOLDER}/").casefold()
    words = wanted.split()
    if not words:
        return None

    def names(candidate: _Candidate) -> list[str]:
        return [candidate.session.id, *candidate.titles, *candidate.files]

    def is_exact(candidate: _Candidate) -> bool:
        return name in names(candidate)

    def is_exact_but_for_case(candidate: _Candidate) -> bool:
        return wanted in map(str.casefold, names(candidate))

    def has_it_as_part(candidate: _Candidate) -> bool:
        return any(wanted in text.casefold() for text in names(candidate))

    def has_its_words(candidate: _Candidate) -> bool:
        return any(all(_has_word(title, word) for word in words) for title in candidate.titles)

    for fits in (is_exact, is_exact_but_for_case, has_it_as_part, has_its_words):
        found = _each_once([candidate.session for candidate in candidates if fits(candidate)])
        if len(found) > 1 and scope in (Scope.EXPORTED, Scope.READABLE, Scope.STORED):
            found = _newest_of_threads(found, scope) or found
        if len(found) > 1:
            code = "ambiguous-export" if scope is Scope.EXPORTED else "ambiguous-session"
            raise DshGitError(code, name=name, count=len(found), choices=_choices(found))
        if found:
            return found[0]
    return None


def _each_once(matches: list[Session]) -> list[Session]:
    """Return one match for each session. Of two files of one session, the first is the newer, and stays."""
    by_id = {session.id or session: session for session in reversed(matches)}
    return list(reversed(by_id.values()))


def _newest_of_threads(found: list[Session], scope: Scope) -> list[Session]:
    """Return the sessions that no other of these has replaced.

    A thread's title stands for its newest session, which may be a copy that is not saved yet.
    """
    found_ids = {session.id for session in found}
    current = [session for session in found if not _is_left_behind(session, found_ids)]
    current_ids = {session.id for session in current}

    def is_mere_copy(session: Session) -> bool:
        is_untouched = session.link.is_copy if scope is Scope.EXPORTED else session.is_untouched_copy
        return is_untouched and not current_ids.isdisjoint(_earlier_ids(session))

    worked_on = [session for session in current if not is_mere_copy(session)]
    continued = {earlier for session in worked_on for earlier in _earlier_ids(session)}
    origins = (session.origin for session in worked_on)
    turns_inherited = {origin.session: origin.turns or 0 for origin in origins if origin}

    def is_replaced(session: Session) -> bool:
        saved = session.catalog.summaries.get(session.id)
        own = session.log_summary
        if not saved or session.id not in continued:
            return False
        has_unsaved_turns = own is not None and own.turns > saved.turns
        if has_unsaved_turns and scope is not Scope.EXPORTED:
            return False
        return session.link.is_superseded or 0 < saved.turns <= turns_inherited.get(session.id, 0)

    return [session for session in worked_on if not is_replaced(session)]


def _is_left_behind(session: Session, among: set[str]) -> bool:
    """Tell whether it was rewound to one of these sessions, and has not gone on since."""
    copies = [copy for copy in session.rewound_copies if copy.id in among]
    rewound_at = max((copy.origin.time for copy in copies if copy.origin), default=0)
    if not rewound_at:
        return False
    if not session.logs:
        return True
    starts = host.logs.read(session.logs[0].path).events.select("turn/start")
    return all(start["time"] <= rewound_at for start in starts)


def _earlier_ids(session: Session) -> set[str]:
    """Return the id of the session that it continues, of the one that that continues, and so on."""
    found = set[str]()
    earlier = session.link.continues
    while earlier and earlier not in found:
        found.add(earlier)
        earlier = session.catalog.session(earlier).link.continues
    return found


def _has_word(title: str, word: str) -> bool:
    """Tell whether a title has a word: as a whole word, in scripts that have spaces between them."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", title.casefold()))


def _choices(sessions: list[Session]) -> str:
    """Return the lines that list the first of these sessions, for a person to choose from."""

    def name(session: Session) -> str:
        if session.id:
            return session.id
        return session.export.label if session.export else ""

    def author(session: Session) -> str:
        summary = session.catalog.summaries.get(session.id)
        return f"({summary.saved_by})" if summary and summary.saved_by else ""

    return "".join(
        f"\n  {short(name(session))}  {session.title} {author(session)}".rstrip()
        for session in sessions[:_CHOICES_SHOWN]
    )
