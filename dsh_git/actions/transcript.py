"""A redacted session in pages, for a reader. It is read once, and later pages cost nothing."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from threading import Lock

from dsh_git.actions import catalog, save, sessions, show
from dsh_git.actions.clean_cache import rules_stamp
from dsh_git.actions.project import Project
from dsh_git.actions.show import Shown
from dsh_git.exports.document import Export
from dsh_git.host.conversation import Message

_PAGE_MESSAGES = 80
_PAGE_CHARACTERS = 150_000
_KEPT = 4


@dataclass(frozen=True)
class Paged:
    """`threads` has the pages of the conversation and of each subagent. `export` is for its raw text."""

    about: Shown
    threads: list[list[list[Message]]]
    export: Export

    def raw_page(self, number: int) -> tuple[str, bool]:
        """Part of the file itself, and whether more follows."""
        start, text = number * _PAGE_CHARACTERS, b""
        for chunk in self.export.chunks():
            text, start = text + chunk[start:], max(0, start - len(chunk))
            if len(text) > _PAGE_CHARACTERS:
                break
        return text[:_PAGE_CHARACTERS].decode(errors="replace"), len(text) > _PAGE_CHARACTERS


_recent: OrderedDict[object, Paged] = OrderedDict()
_reading = Lock()


def _pages(messages: Iterable[Message]) -> Iterator[list[Message]]:
    page: list[Message] = []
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


def _cached(project: Project, source: object, read: Callable[[], tuple[Export, Shown]]) -> Paged:
    key = (project.repo.root, rules_stamp(project), source)
    with _reading:
        if key not in _recent:
            export, shown = read()
            threads = [list(_pages(thread.messages)) for thread in shown.transcript or ()]
            _recent[key] = Paged(shown, threads, export)
            if len(_recent) > _KEPT:
                _recent.popitem(last=False)
        _recent.move_to_end(key)
        return _recent[key]


def of_export(project: Project, query: str) -> Paged:
    shared = catalog.find(project, query)
    source = shared.blob or (shared.path, shared.size, shared.path and shared.path.stat().st_mtime_ns)
    return _cached(project, source, lambda: show.read_redacted(shared, project.rules, transcript=True))


def of_session(project: Project, query: str) -> Paged:
    """What a save would let leave the machine."""
    family = sessions.find(project, query)
    edits = [
        (one.size, one.path and one.path.stat().st_mtime_ns)
        for one in catalog.in_files(project)
        if one.id == family[0].id
    ]

    def read() -> tuple[Export, Shown]:
        export = save.preview_export(project, family)
        return export, show.describe(export, "", transcript=True)

    return _cached(project, (*((one.log, one.size, one.modified) for one in family), *edits), read)
