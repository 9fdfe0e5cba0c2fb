"""Which session wrote each line of a file: by its journal, or else by the edits in its conversation."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from dsh_git import links
from dsh_git.errors import DshGitError
from dsh_git.journal import FilePatch
from dsh_git.links import Authorship, FileText, LineAuthor
from dsh_git.review import log_edits, transcripts
from dsh_git.review.reading_cache import remembered
from dsh_git.sessions import Catalog


class Writers:
    """The authors of lines. It reads each session's edits at most once."""

    def __init__(self, catalog: Catalog) -> None:
        self.authorship = Authorship(catalog)
        self._catalog = catalog
        self._edits = cache(self._read_edits)

    def _read_edits(self, key: str) -> list[tuple[int, FilePatch]]:
        session = self._catalog.session_with_key(key)

        def read() -> list[tuple[int, FilePatch]]:
            return list(log_edits.by_turn(transcripts.newest_redacted(session)))

        with suppress(DshGitError):  # Its lines are then shown as having no known writer.
            return remembered(session, "edits", list[tuple[int, FilePatch]], read)
        return []

    def edits_without_patch(self, key: str, path: str) -> list[tuple[int, FilePatch]]:
        """Return a session's edit calls at a path, by turn, where this clone has no patch for them."""
        work = self.authorship.works.get(key)
        if work and not any(entry.path == path and entry.withheld for entry in work.history.entries):
            return []
        return [(turn, edit) for turn, edit in self._edits(key) if edit.path == path]

    def of_lines(
        self, path: str, version: FileText, commit: str | None, time: float, named: Iterable[str]
    ) -> dict[int, LineAuthor]:
        """Return by line number who wrote a version. `named` has the sessions that its commit names."""
        found: dict[int, LineAuthor] = {}
        for key in named:
            for turn, edit in self.edits_without_patch(key, path):
                writer = LineAuthor(time=0, turn=turn, session=key)
                for number in _lines_added(os.fsencode(edit.patch), version):
                    found[number] = max(writer, found.get(number, writer))
        return found | self.authorship.of_lines(path, version, commit, time)


def _lines_added(patch: bytes, version: FileText) -> set[int]:
    """Return the numbers of the lines that a patch added, in this version of its file.

    An edit call shows little of what stood around a line, so one that stands just once is enough.
    """
    found = set()
    for edit in links.edits_in(patch):
        for line in edit.added:
            same = version.indexes_of_text(line.text)
            indexes = same if len(same) == 1 else version.find(line)
            found |= {version.numbers[index] for index in indexes}
    return found
