"""From what a person or a model typed to one session."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from typing import NamedTuple

from dsh_git import exports, host
from dsh_git.errors import DshGitError
from dsh_git.git import history
from dsh_git.sessions.catalog import Catalog, Session
from dsh_git.sessions.stored_exports import StoredExport
from dsh_git.terminal import short

_CHOICES_SHOWN = 10


class NoMatchError(DshGitError):
    pass


class Scope(Enum):
    """The sessions that a command can work on. An export and a copy loaded from it have the same title."""

    ANY = "any"
    EXPORTED = "exported"
    READABLE = "readable"  # With an export, or with logs.
    SHARED = "shared"  # With an export, or with a ref that has none any more.
    STORED = "stored"  # With logs in the host's store.
    LOCAL = "local"  # This repository's own, tracked here, or in its trash.

    def admits(self, session: Session) -> bool:
        match self:
            case Scope.EXPORTED:
                return session.export is not None
            case Scope.READABLE:
                return session.export is not None or bool(session.logs)
            case Scope.SHARED:
                return bool(session.id) and (
                    session.export is not None or session.ref_key in session.catalog.session_refs
                )
            case Scope.STORED:
                return bool(session.logs)
            case Scope.LOCAL:
                return session.is_tracked or session.is_own or session.removal is not None
        return bool(session.id)


class _Candidate(NamedTuple):
    session: Session
    titles: list[str]
    files: list[str]


def resolve(catalog: Catalog, name: str, scope: Scope = Scope.ANY) -> Session:
    """A name is an id, a unique part of one, words of a title, or an export's file name or path.

    An exact match wins over a part, and a session in `scope` over any other.
    """
    session = _find(catalog, name, scope)
    if session is None and scope in (Scope.EXPORTED, Scope.READABLE):
        catalog.add_exports_of(_commits_of_other_branches(catalog))
        session = _find(catalog, name, scope)
    if session is None:
        raise NoMatchError(_NO_MATCH.get(scope, "no-session-matches"), name=name)
    if not scope.admits(session):
        raise NoMatchError(
            _OUT_OF_SCOPE[scope] if session.id else "export-unreadable", session=session.id or name
        )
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
    here = ["--not", "HEAD"] if repo.commit_id("HEAD") else []
    return history.commits(repo, ["--branches", "--remotes", *here], [exports.file_names.FOLDER])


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
    """The cheapest places come first. A subagent's id stands for its session."""
    session = catalog.session(name)
    if name and (session.is_tracked or session.removal or session.export or name in catalog.session_refs):
        return session
    for session_id, logs in catalog.host_logs.items():
        if any(log.id == name for log in logs):
            return catalog.session(session_id)
    for removal in catalog.removals.values():
        if name in removal.folders:
            return catalog.session(removal.session)
    for file in catalog.project.store.intents():  # A rollback can be undone after its journal is gone.
        with suppress(DshGitError):
            if (intent := file.read()) and intent.session == name:
                return session
    return None


def _by_file(catalog: Catalog, name: str) -> Session | None:
    if not name.lower().endswith(".json"):
        return None
    if catalog.cwd and os.path.lexists(catalog.cwd / name):
        stored: StoredExport | None = StoredExport.in_file(catalog.cwd / name)
    else:
        folder, _, file = name.replace(os.sep, "/").rpartition("/")
        is_in_folder = folder.rpartition("/")[2] in ("", exports.file_names.FOLDER)
        stored = next((export for export in catalog.exports if is_in_folder and export.name == file), None)
    return catalog.session_in(stored) if stored else None


def _candidates(catalog: Catalog, scope: Scope) -> Iterator[_Candidate]:
    purged = {
        session_id
        for session_id, removal in catalog.removals.items()
        if removal.state == "complete" and removal.purge
    }
    ids = dict.fromkeys([*catalog.own, *catalog.tracked_ids, *catalog.removals, *catalog.newest_exports])
    keys = {catalog.session(session_id).ref_key for session_id in ids}
    for session in map(catalog.session, [*ids, *(key for key in catalog.session_refs if key not in keys)]):
        if session.id in purged and (scope is Scope.LOCAL or not session.export):
            continue
        caption = catalog.caption(session.export) if session.export else None
        titles = [session.title, *([caption.title] if caption else [])]
        if scope in (Scope.STORED, Scope.READABLE):  # A thread's title stands for its newest session.
            titles += [original.title for original in session.copied_from if session.rewound_from]
        files = [session.export.name] if session.export else []
        yield _Candidate(
            session, [] if scope is Scope.ANY and _is_copy_without_journal(session) else titles, files
        )
    for stored in catalog.exports:
        if stored is not catalog.newest_exports.get(stored.id):  # A second file, or an unreadable one.
            yield _Candidate(catalog.session_in(stored), [], [stored.name])


def _is_copy_without_journal(session: Session) -> bool:
    """Then the title that both have stands for the export, whose journal it is that a command wants."""
    origin = session.origin if session.is_own and not session.is_tracked else None
    return origin is not None and origin.session in session.catalog.newest_exports


def _pick(name: str, candidates: list[_Candidate], scope: Scope) -> Session | None:
    wanted = name.removeprefix(f"{exports.file_names.FOLDER}/").casefold()
    words = wanted.split()

    def names(candidate: _Candidate) -> list[str]:
        return [candidate.session.id, *candidate.titles, *candidate.files]

    tests: list[Callable[[_Candidate], bool]] = [
        lambda candidate: name in names(candidate),
        lambda candidate: wanted in map(str.casefold, names(candidate)),
        lambda candidate: any(wanted in text.casefold() for text in names(candidate)),
        lambda candidate: any(all(_has_word(title, word) for word in words) for title in candidate.titles),
    ]
    for test in tests if words else ():
        # Two files of one session are one match, and the first is the newer.
        matches = [candidate.session for candidate in candidates if test(candidate)]
        found = list({session.id or session: session for session in reversed(matches)}.values())[::-1]
        if len(found) > 1 and scope in (Scope.EXPORTED, Scope.READABLE, Scope.STORED):
            found = _newest_of_threads(found, scope) or found
        if len(found) > 1:
            code = "ambiguous-export" if scope is Scope.EXPORTED else "ambiguous-session"
            raise DshGitError(code, name=name, count=len(found), choices=_choices(found))
        if found:
            return found[0]
    return None


def _newest_of_threads(found: list[Session], scope: Scope) -> list[Session]:
    """A thread's title stands for its newest session, which may be a copy that is not saved yet."""
    ids = {session.id for session in found}
    found = [session for session in found if not _is_left_behind(session, ids)]
    ids = {session.id for session in found}

    def is_copy(session: Session) -> bool:
        is_untouched = session.link.is_copy if scope is Scope.EXPORTED else session.is_untouched_copy
        return is_untouched and not ids.isdisjoint(_earlier(session))

    worked_on = [session for session in found if not is_copy(session)]
    continued = {earlier for session in worked_on for earlier in _earlier(session)}
    inherited = {origin.session: origin.turns or 0 for one in worked_on if (origin := one.origin)}

    def is_passed(session: Session) -> bool:
        saved, own = session.catalog.summaries.get(session.id), session.log_summary
        if (
            not saved
            or session.id not in continued
            or (scope is not Scope.EXPORTED and own and own.turns > saved.turns)
        ):
            return False
        return session.link.is_superseded or 0 < saved.turns <= inherited.get(session.id, 0)

    return [session for session in worked_on if not is_passed(session)]


def _is_left_behind(session: Session, among: set[str]) -> bool:
    """Tell whether it was rewound to one of these sessions, and has not gone on since."""
    copies = [copy for copy in session.rewound_copies if copy.id in among]
    rewound_at = max((copy.origin.time for copy in copies if copy.origin), default=0)
    if not rewound_at or not session.logs:
        return bool(rewound_at)
    starts = host.logs.read(session.logs[0].path).events.select("turn/start")
    return all(start["time"] <= rewound_at for start in starts)


def _earlier(session: Session) -> set[str]:
    found = set[str]()
    while (earlier := session.link.continues) and earlier not in found:
        found.add(earlier)
        session = session.catalog.session(earlier)
    return found


def _has_word(title: str, word: str) -> bool:
    """As a whole word, in scripts that have spaces between them."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", title.casefold()))


def _choices(sessions: list[Session]) -> str:
    def name(session: Session) -> str:
        return session.id or (session.export.label if session.export else "")

    def author(session: Session) -> str:
        summary = session.catalog.summaries.get(session.id)
        return f"({summary.saved_by})" if summary and summary.saved_by else ""

    return "".join(
        f"\n  {short(name(session))}  {session.title} {author(session)}".rstrip()
        for session in sessions[:_CHOICES_SHOWN]
    )
