"""A redacted session in pages, for a reader. It is read once, and later pages cost nothing."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from threading import Lock

from dsh_git import sharing
from dsh_git.exports import Export
from dsh_git.host import conversation
from dsh_git.review import transcripts
from dsh_git.review.transcripts import Overview
from dsh_git.sessions import Session, StoredExport

_PAGE_MESSAGES = 80
_PAGE_CHARACTERS = 150_000
_KEPT = 4

Page = list[conversation.Message]


@dataclass(frozen=True)
class PagedSession:
    """`logs` has the pages of the conversation and of each subagent. `export` is for its raw text."""

    overview: Overview
    logs: list[list[Page]]
    export: Export

    def raw_page(self, number: int) -> tuple[str, bool]:
        """Part of the file itself, and whether more follows."""
        start, text = number * _PAGE_CHARACTERS, b""
        for chunk in self.export.chunks():
            text, start = text + chunk[start:], max(0, start - len(chunk))
            if len(text) > _PAGE_CHARACTERS:
                break
        return text[:_PAGE_CHARACTERS].decode(errors="replace"), len(text) > _PAGE_CHARACTERS


_recent: OrderedDict[object, PagedSession] = OrderedDict()
_reading = Lock()


def _pages(messages: Iterable[conversation.Message]) -> Iterator[Page]:
    page: Page = []
    size = 0
    for message in messages:
        for start in range(0, max(1, len(message.text)), _PAGE_CHARACTERS):
            part = replace(message, text=message.text[start : start + _PAGE_CHARACTERS])
            # A page ends between turns where it can.
            room = _PAGE_MESSAGES // 2 if page and page[-1].turn != part.turn else _PAGE_MESSAGES
            if page and (len(page) >= room or size + len(part.text) > _PAGE_CHARACTERS):
                yield page
                page, size = [], 0
            page.append(part)
            size += len(part.text)
    yield page


def _cached(session: Session, version: object, read: Callable[[], tuple[Export, Overview]]) -> PagedSession:
    project = session.project
    key = (project.repo.root, project.policy, project.rules_stamp, version)
    with _reading:
        if key not in _recent:
            export, overview = read()
            logs = [list(_pages(transcript.messages)) for transcript in overview.transcript or ()]
            _recent[key] = PagedSession(overview, logs, export)
            if len(_recent) > _KEPT:
                _recent.popitem(last=False)
        _recent.move_to_end(key)
        return _recent[key]


def _version(stored: StoredExport | None) -> object:
    return stored and (
        stored.blob or (stored.path, stored.size, stored.path and stored.path.stat().st_mtime_ns)
    )


def of_export(session: Session) -> PagedSession:
    stored = session.export
    assert stored is not None
    return _cached(
        session,
        _version(stored),
        lambda: transcripts.read_redacted(stored, session.project.rules, transcript=True),
    )


def of_next_save(session: Session) -> PagedSession:
    """What a save would let leave the machine."""

    def read() -> tuple[Export, Overview]:
        plan = sharing.plan_save(session, sharing.SaveOptions(with_journal=False))
        overview = transcripts.describe(plan.export, "", transcript=True)
        return plan.export, replace(overview, withheld=[*plan.private_files, *plan.instructions])

    logs = tuple((log.path, log.size, log.modified) for log in session.logs)
    return _cached(session, (logs, _version(session.export_file)), read)
