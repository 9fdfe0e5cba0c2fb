"""A redacted session in pages, for a reader. It is read once, and later pages cost nothing."""

import math
import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from threading import Lock
from typing import NamedTuple

from dsh_git import journal, save
from dsh_git.errors import DshGitError
from dsh_git.exports import Export
from dsh_git.host.conversation import Message
from dsh_git.review import briefs, outlines, transcripts
from dsh_git.review.outlines import Outline, TurnChange
from dsh_git.review.transcripts import Overview
from dsh_git.save import Saved
from dsh_git.sessions import Session

_PAGE_MESSAGES = 80
_PAGE_CHANGES = 200
_PAGE_CHARACTERS = 150_000
_SESSIONS_KEPT = 4
_AROUND = 60  # Characters on each side of a match.
Page = list[Message]


class PageMatch(NamedTuple):
    """A match: in one log's page, the message at `position`. `log` is 0 for the conversation."""

    log: int
    page: int
    position: int
    turn: int
    snippet: str


@dataclass
class PagedSession:
    """A redacted session, cut into pages as they are asked for.

    For a preview, `save` says what the save would do, and `journal_text` is the journal that it shares.
    """

    overview: Overview
    outline: Outline
    export: Export
    save: Saved | None = None
    journal_text: bytes = b""

    @property
    def has_journal(self) -> bool:
        return any(not changes[-1].is_partial for changes in self.outline.changes.values())

    @cached_property
    def logs(self) -> list[list[Page]]:
        """Return the pages of the conversation and of each subagent."""
        conversation, *subagents = (transcript.messages for transcript in self.overview.transcript or ())
        return [[*_pages(messages)] for messages in (self._with_every_turn(conversation), *subagents)]

    @cached_property
    def brief(self) -> list[Page]:
        messages = briefs.brief_messages((self.overview.transcript or [])[0].messages)
        return [*_pages(self._with_every_turn(messages))]

    def _with_every_turn(self, messages: list[Message]) -> list[Message]:
        """Add a blank message for each turn in which nothing was said, but files were changed."""
        silent = self.outline.changes.keys() - {message.turn for message in messages}
        blanks = [Message(turn, "", "") for turn in silent]
        return sorted([*messages, *blanks], key=lambda message: message.turn) if silent else messages

    @cached_property
    def changes(self) -> list[list[TurnChange]]:
        pages: list[list[TurnChange]] = [[]]
        size = 0
        for change in chain.from_iterable(self.outline.changes.values()):
            if len(pages[-1]) >= _PAGE_CHANGES or size > _PAGE_CHARACTERS:
                pages.append([])
                size = 0
            pages[-1].append(change)
            size += len(change.patch)
        return pages

    def _raw_chunks(self) -> Iterator[bytes]:
        yield from self.export.chunks()
        yield self.journal_text

    @cached_property
    def raw_page_count(self) -> int:
        return math.ceil(sum(map(len, self._raw_chunks())) / _PAGE_CHARACTERS)

    def raw_page(self, number: int) -> str:
        """Return a page of the bytes themselves. A character belongs to the page on which it starts."""
        to_skip = number * _PAGE_CHARACTERS
        data = b""
        for chunk in self._raw_chunks():
            data += chunk[to_skip:]
            to_skip = max(0, to_skip - len(chunk))
            if len(data) > _PAGE_CHARACTERS + 3:  # The last character may have three more bytes.
                break
        first = _character_start(data, 0)
        end = _character_start(data, _PAGE_CHARACTERS)
        return data[first:end].decode(errors="replace")

    def find(self, words: str, most: int) -> list[PageMatch]:
        """Return the first messages that hold these words, in any letter case."""
        return [*islice(self._matches(pattern_for(words)), most)]

    def _matches(self, pattern: re.Pattern[str]) -> Iterator[PageMatch]:
        for log, pages in enumerate(self.logs):
            for number, page in enumerate(pages):
                for position, message in enumerate(page):
                    if found := pattern.search(message.text):
                        around = message.text[max(0, found.start() - _AROUND) : found.end() + _AROUND]
                        yield PageMatch(log, number, position, message.turn, " ".join(around.split()))


def _character_start(utf8: bytes, offset: int) -> int:
    while offset < len(utf8) and utf8[offset] & 0xC0 == 0x80:
        offset += 1
    return offset


def pattern_for(words: str) -> re.Pattern[str]:
    return re.compile(r"\s+".join(map(re.escape, words.split())), re.IGNORECASE)


def page_of_turn(pages: Sequence[Sequence[Message | TurnChange]], turn: int) -> int:
    """Return the number of the page on which a turn starts, or else of the last."""
    for number, page in enumerate(pages):
        if page and page[-1].turn >= turn:
            return number
    return len(pages) - 1


def _pages(messages: Iterable[Message]) -> Iterator[Page]:
    page: Page = []
    size = 0
    for message in messages:
        for start in range(0, max(1, len(message.text)), _PAGE_CHARACTERS):
            part = replace(message, text=message.text[start : start + _PAGE_CHARACTERS])
            # A page ends between turns where it can.
            room = _PAGE_MESSAGES // 2 if page and page[-1].turn != part.turn else _PAGE_MESSAGES
            if page and (len(page) >= room or size + len(part.text) > _PAGE_CHARACTERS):
                yield page
                page = []
                size = 0
            page.append(part)
            size += len(part.text)
    yield page


_recent: OrderedDict[object, PagedSession] = OrderedDict()
_reading = Lock()


def _cached(session: Session, version: object, read: Callable[[], PagedSession]) -> PagedSession:
    """Return what `read` gave, while the session, the rules and `version` are the same."""
    project = session.project
    key = (project.repo.root, project.policy, project.rules_stamp, session.version, session.ref, version)
    with _reading:
        if key not in _recent:
            _recent[key] = read()
            if len(_recent) > _SESSIONS_KEPT:
                _recent.popitem(last=False)
        _recent.move_to_end(key)
        return _recent[key]


def forget() -> None:
    """Drop all that was read. A preview also depends on the worktree, which is too dear to check per page."""
    with _reading:
        _recent.clear()


def of_export(session: Session) -> PagedSession:
    """Return a session's export in pages."""

    def read() -> PagedSession:
        assert session.export is not None
        project = session.project
        export, overview = transcripts.read_redacted(session.export, project.rules, transcript=True)
        history = None
        with suppress(DshGitError):  # A transcript is worth reading without its journal.
            history = journal.shared.read(project, session.id, session.ref)
        outline = outlines.outline(export, history, project.rules, overview.inherited_turns or 0)
        return PagedSession(overview, outline, export)

    return _cached(session, "export", read)


def of_next_save(session: Session, options: save.SaveOptions, fingerprint: str | None = None) -> PagedSession:
    """Return what a save would let leave the machine.

    It is read afresh if it lacks a plan's `fingerprint`.
    """

    def read() -> PagedSession:
        plan = save.plan_save(session, options)
        overview = transcripts.describe(plan.export, "", transcript=True)
        inherited = (session.origin and session.origin.turns) or 0
        outline = outlines.outline(plan.export, plan.history(), session.project.rules, inherited)
        text = journal.shared.encode(plan.journal) if plan.journal else b""
        return PagedSession(overview, outline, plan.export, save=save.describe(plan), journal_text=text)

    journals = session.project.store.journals.of(session.id)
    paths = [*(file.path for file in journals), session.project.repo.git_dir / "index"]
    ignored = session.project.repo.git(
        "ls-files", "--others", "--ignored", "--directory", "--exclude-standard"
    )
    version = (options, ignored, *(path.exists() and path.stat().st_mtime_ns for path in paths))
    if fingerprint:
        kept = _cached(session, version, read).save
        if kept and kept.fingerprint != fingerprint:
            forget()
    return _cached(session, version, read)
