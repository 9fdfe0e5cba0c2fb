"""From a line to the session, turn and prompt that wrote it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from dsh_git import exports, journal, refs, sharing
from dsh_git.errors import DshGitError, UsageError
from dsh_git.exports import Export
from dsh_git.git import Repository
from dsh_git.host import conversation
from dsh_git.review import links
from dsh_git.sessions import Catalog, Session


@dataclass(frozen=True)
class Blame:
    """`session` is None when we do not know."""

    file: str
    line: int
    commit: str | None
    session: str | None = None
    title: str = ""
    turn: int | None = None
    prompt: str = ""


def blame(catalog: Catalog, path: str, line: int) -> Blame:
    commit, original_path, text = _git_blame(catalog.project.repo, path, line)
    candidates = (
        links.sessions_by_commit(catalog, [commit])[commit]
        if commit
        else [*catalog.tracked_ids, *catalog.session_refs]
    )
    writers = []
    for session_id in dict.fromkeys(candidates) if text.strip() else ():
        with suppress(DshGitError):
            writers += [
                (*when, session_id)
                for when in _when_written(catalog.session(session_id), original_path, text)
            ]
    if not writers:
        return Blame(path, line, commit)
    _, turn, session_id = max(writers)
    if (export := _redacted_export(catalog.session(session_id))) is None:
        return Blame(path, line, commit, session_id, turn=turn)
    messages = conversation.messages(export.conversation)
    prompt = next(
        (message.text for message in messages if message.role == "user" and message.turn == turn), ""
    )
    return Blame(path, line, commit, session_id, export.title, turn, prompt)


def _git_blame(repo: Repository, path: str, line: int) -> tuple[str | None, str, bytes]:
    """The line's commit, the path that it had there, and its text."""
    if not (file := repo.root / path).is_file():
        raise DshGitError("no-such-file", path=path)
    lines = file.read_bytes().removesuffix(b"\n").split(b"\n")
    if not 1 <= line <= len(lines):
        raise UsageError("no-such-line", path=path, count=len(lines))
    options = ("-c", "core.quotePath=false", "blame", "--porcelain", "--no-textconv", f"-L{line},{line}")
    rows = (repo.maybe(*options, "--", path) or "0").split("\n")
    commit = rows[0].partition(" ")[0]
    original = next((row.removeprefix("filename ") for row in rows if row.startswith("filename ")), path)
    return commit if commit.strip("0") else None, original, lines[line - 1].rstrip(b"\r")


def _when_written(session: Session, path: str, text: bytes) -> Iterator[tuple[float, int]]:
    """The time and turn of each call in which the session added this line."""
    if history := journal.find_history(session):
        yield from ((entry.time, entry.turn) for entry in journal.turns_that_added(history, path, text))
    # Without a patch, the edit tools' own arguments still tell.
    if not history or any(
        entry.path == path and entry.certain and entry.withheld for entry in history.entries
    ):
        if export := _redacted_export(session):
            turns = conversation.turns_that_typed(export.conversation.events, path, os.fsdecode(text))
            yield from ((0, turn) for turn in turns)


def _redacted_export(session: Session) -> Export | None:
    with suppress(DshGitError):
        for stored in session.catalog.exports:
            if refs.key_for(stored.id) == session.ref_key:
                exports.scrub(export := stored.read(), session.project.rules)
                return export
        if session.logs:
            return sharing.plan_save(session, sharing.SaveOptions(with_journal=False)).export
    return None
