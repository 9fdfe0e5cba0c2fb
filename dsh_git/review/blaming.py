"""From a line to the session, turn and prompt that wrote it."""

import codecs
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from dsh_git import links, refs
from dsh_git.errors import DshGitError, UsageError
from dsh_git.git import Repository
from dsh_git.host import conversation
from dsh_git.links import Authorship, FileText, Writer
from dsh_git.review import log_edits, transcripts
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


class _Origin(NamedTuple):
    """Where a line first stood: the commit if there is one, and the file as it was there."""

    commit: str | None
    time: float
    path: str
    text: bytes
    number: int


def blame(catalog: Catalog, path: str, line: int) -> Blame:
    origin, known = _git_blame(catalog.project.repo, path, line), Authorship(catalog)
    writer = known.of_lines(origin.path, FileText(origin.text), origin.commit, origin.time).get(origin.number)
    if (writer := writer or _by_conversation(catalog, known, origin)) is None:
        return Blame(path, line, origin.commit)
    with suppress(DshGitError):
        export = transcripts.newest_redacted(_session(catalog, writer.session))
        typed = (message for message in conversation.messages(export.conversation) if message.role == "user")
        prompt = next((message.text for message in typed if message.turn == writer.turn), "")
        return Blame(path, line, origin.commit, writer.session, export.title, writer.turn, prompt)
    return Blame(path, line, origin.commit, writer.session, turn=writer.turn)


def _session(catalog: Catalog, key: str) -> Session:
    ids = (*catalog.tracked_ids, *catalog.newest_exports)
    return catalog.session(next((name for name in ids if refs.key_for(name) == key), key))


def _git_blame(repo: Repository, path: str, line: int) -> _Origin:
    if not (file := repo.root / path).is_file():
        raise DshGitError("no-such-file", path=path)
    text = file.read_bytes()
    if not 1 <= line <= (count := len(text.removesuffix(b"\n").split(b"\n"))):
        raise UsageError("no-such-line", path=path, count=count)
    options = ("-c", "core.quotePath=false", "blame", "--porcelain", "--no-textconv", f"-L{line},{line}")
    rows = (repo.maybe(*options, "--", path) or "0 0").split("\n")
    commit, number = rows[0].split()[:2]
    original = next((row.removeprefix("filename ") for row in rows if row.startswith("filename ")), path)
    if original.startswith('"') and original != path:
        original = os.fsdecode(codecs.escape_decode(os.fsencode(original[1:-1]))[0])
    if not commit.strip("0") or len(objects := repo.read_objects([commit, f"{commit}:{original}"])) < 2:
        return _Origin(None, time.time(), path, text, line)
    return _Origin(
        commit, links.commit_time(objects[commit]), original, objects[f"{commit}:{original}"], int(number)
    )


def _by_conversation(catalog: Catalog, known: Authorship, origin: _Origin) -> Writer | None:
    """Where this clone has no patch of a session that the commit names, its edit calls still tell."""
    version = FileText(origin.text)
    writers = []
    for key in links.named_by(catalog.project, [origin.commit])[origin.commit] if origin.commit else ():
        work = known.works.get(key)
        if work and not any(entry.path == origin.path and entry.withheld for entry in work.history.entries):
            continue
        with suppress(DshGitError):
            for turn, edit in log_edits.by_turn(transcripts.newest_redacted(_session(catalog, key))):
                if edit.path == origin.path and _adds_line(os.fsencode(edit.patch), version, origin.number):
                    writers.append(Writer(0, turn, key))
    return max(writers, default=None)


def _adds_line(patch: bytes, version: FileText, number: int) -> bool:
    """An edit call shows little of what stood around a line, so one that stands just once is enough."""
    for line in (line for edit in links.edits_in(patch) for line in edit.added):
        alone = [index for index, other in enumerate(version.lines) if other.text == line.text]
        if number in [version.numbers[index] for index in (alone if len(alone) == 1 else version.find(line))]:
            return True
    return False
