"""Making a session's redacted export in memory."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from dsh_git import exports, git, host, redaction
from dsh_git.errors import InvalidDataError
from dsh_git.eventlog import Log
from dsh_git.exports import Export, Scrubbed
from dsh_git.jsontext import Object
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.sessions import Session
from dsh_git.sharing import ancestry, copies, earlier_saves, edits, withholding
from dsh_git.sharing.earlier_saves import Hidden, pairs
from dsh_git.sharing.private_paths import PrivatePaths
from dsh_git.store.records import LastSave


@dataclass(frozen=True)
class Draft:
    """`private_files` and `instructions` name what was withheld. `lengths` is as in `LastSave`."""

    export: Export
    scrubbed: Scrubbed
    notices: list[Reason]
    private_files: list[str]
    instructions: list[str]
    lengths: dict[str, int]
    is_after_retraction: bool
    has_edits: bool
    dropped_from_title: set[str]


@dataclass(frozen=True)
class Wishes:
    """`saver` is the session that asked for the save, when a model did."""

    attachments: bool = False
    private_files: bool = False
    saver: str = ""
    afresh: bool = False


def _hidden_elsewhere(
    session: Session, own: Log, sources: list[Log], earlier: Callable[[], Export | None]
) -> Hidden:
    """By the save of an original, or by its own last one if the host has since migrated its log."""
    compared = [*copies.saves_of_originals(session, own, sources)]
    if len(host.LogStore.logs_oldest_first(session.logs[0].path.parent)) > 1 and (export := earlier()):
        compared += copies.before_migration(session, export)
    return Hidden().learn_values(compared, session.project.rules).learn_notes(compared)


def _withhold(
    session: Session, export: Export, last: LastSave, directory: str, loaded_at: int
) -> tuple[host.instructions.Withheld, withholding.Withheld]:
    paths = PrivatePaths(session.project, session.logs[0].cwd, last.private_files)
    personal = host.instructions.withhold(export.logs, directory, paths.tracked)
    return personal, withholding.withhold(export.logs, paths, since=loaded_at)


def draft(session: Session, wishes: Wishes, last: LastSave, edited: Export | None) -> Draft:
    """What the last save hid stays hidden, and so does what the author removed from an `edited` export."""
    project, notices, provenance = session.project, list[Reason](), _provenance(session)
    originals, sources = _read_logs(session, notices), copies.logs_of_originals(session)
    # Reading it takes long, and most saves turn out not to need it.
    earlier = cache(
        lambda: None if wishes.afresh else edited or edits.last_written(session, session.ref, last)
    )
    hidden = _hidden_elsewhere(session, originals[0], sources, earlier)
    hidden.values |= Hidden().learn_values(pairs(edited, originals) if edited else (), project.rules).values
    export = Export({}, edits.applied(originals, edited, last) if edited else originals)
    withdrawn = ancestry.withdraw(export.logs, provenance["continues"] or "", session.catalog)
    ancestry.withdraw_from_copy(export.logs, session, withdrawn)
    notices += [Reason("ancestor-retracted", session=ancestor) for ancestor in withdrawn.sessions]
    rules = replace(project.rules, known=project.rules.known | withdrawn.values | hidden.values)
    personal, private = host.instructions.Withheld(), withholding.Withheld()
    if not wishes.private_files:
        personal, private = _withhold(
            session, export, last, provenance["directory"] or ".", _loaded_at(originals[0])
        )
        if (last.private_files or not last.written) and (before := earlier()):
            hidden.learn_notes(pairs(before, export.logs))
        private.names |= earlier_saves.put_back(hidden.notes, export)
    earlier_saves.put_back(hidden.words, export)
    left_out = {"instructions": len(personal.names), "privateFiles": len(private.names)}
    left_out |= _omit_unscannable(export, project, keep_images=wishes.attachments)
    left_out["subagents"] = len(session.logs) - len(export.logs)
    details = _details(session, provenance, left_out)
    if cut := len(originals[0].events) - len(export.conversation.events):
        details["cutByHand"] = cut
    export.head = _head(export, edited, wishes.saver or _saver(project)) | {"dshGit": details}
    withheld = [*private.events, {"type": "", "seq": 0, "data": personal.texts}]
    quiet = exports.Quiet(project.rules_stamp, last.sought, frozenset(last.quiet))
    sources += originals if edited else ()
    scrubbed = exports.scrub(export, rules, originals=sources, withheld=withheld, quiet=quiet)
    if (edited or not edits.only_grew(export, last)) and (before := earlier()):
        earlier_saves.keep_hidden(before, export, rules, scrubbed)
    if edited:
        counts = edited.head.get("dshGit", {})
        details |= {name: counts[name] for name in ("redactions", "leftOut") if name in counts}
    exports.note_redactions(export, scrubbed)
    names = redaction.mask([sorted(private.names), sorted(personal.names)], rules)
    return Draft(
        export,
        scrubbed,
        notices,
        names[0],
        names[1],
        {log.id: len(log.events) for log in originals},
        bool(withdrawn.sessions),
        edited is not None,
        _title_words(host.conversation.title(originals[0].events)) - _title_words(export.title)
        if edited
        else set(),
    )


def _title_words(title: str) -> set[str]:
    return {*exports.naming.slug(title).split("-")} - {""}


def _omit_unscannable(export: Export, project: Project, *, keep_images: bool) -> dict[str, int]:
    def is_kept(name: str) -> bool:
        if keep_images and (data := host.images.read(project.home.dsh_home, name)):
            export.attachments[name] = data
        return name in export.attachments

    return {
        "images": len({name for log in export.logs for name in host.images.omit(log, is_kept)}),
        "uploads": len({name for log in export.logs for name in host.images.omit_uploads(log)}),
        "providerData": sum(host.streams.drop_bulky_opaque_data(log.events) for log in export.logs),
    }


def _details(session: Session, provenance: dict[str, str | None], left_out: dict[str, int]) -> Object:
    details: Object = {"version": exports.DETAILS_VERSION, **provenance, "leftOut": left_out}
    details["author"] = git.identity(session.project.repo).name
    if provenance["continues"] and (origin := _loaded_from(session)) and origin.turns is not None:
        details["inheritedTurns"] = origin.turns
    return details


def _saver(project: Project) -> str:
    return os.environ.get("DSH_SESSION_ID") or git.identity(project.repo).name


def _head(export: Export, edited: Export | None, saver: str) -> Object:
    events = export.conversation.events
    title = host.conversation.title(events)
    keeps_title = edited and title == host.conversation.title(edited.conversation.events)
    return {
        "format": exports.FORMAT,
        "savedAt": int(time.time() * 1000),
        "savedBy": saver,
        "title": edited.title if edited and keeps_title else title,
        "stats": host.conversation.statistics(events),
        "eventCount": len(events),
    }


def _loaded_at(conversation: Log) -> int:
    return max((load["time"] for load in host.importing.loads(conversation)), default=0)


def _read_logs(session: Session, notices: list[Reason]) -> list[Log]:
    if not (logs := copies.read_logs(session, notices))[0].events:
        raise InvalidDataError("session-empty").within(session.logs[0].path)
    return logs


def _loaded_from(session: Session) -> host.Origin | None:
    """The host gives a fork no note of ours, so its original's counts."""
    return next((one.origin for one in (session, *copies.originals(session)) if one.origin), None)


def _provenance(session: Session) -> dict[str, str | None]:
    repo, cwd = session.project.repo, session.logs[0].cwd
    worktree = session.project.worktree_holding(cwd)
    checkout = git.find(worktree) if worktree and worktree != repo.root and worktree.is_dir() else None
    return {
        "baseCommit": (checkout or repo).commit_id("HEAD"),
        "directory": Path(cwd).resolve().relative_to(worktree).as_posix() if worktree else ".",
        "continues": (origin.session or None) if (origin := _loaded_from(session)) else None,
    }
