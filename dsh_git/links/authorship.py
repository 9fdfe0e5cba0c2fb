"""Which of all the sessions wrote a commit's change, or a line of a file."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from dsh_git import journal, refs
from dsh_git.errors import DshGitError
from dsh_git.git import history as git_history
from dsh_git.journal import History
from dsh_git.links.edits import Difference
from dsh_git.links.lines import FileText
from dsh_git.links.work import LONGEST_CALL_SECONDS, Work
from dsh_git.sessions import Catalog


class LineAuthor(NamedTuple):
    time: float
    turn: int
    session: str


def _shared_histories(catalog: Catalog) -> dict[str, History]:
    """Return the journals that came with saves, by ref key."""
    project = catalog.project
    tips = {}
    for key, ref in catalog.session_refs.items():
        if tip := ref.to_read(project.repo):
            tips[key] = tip
    return journal.shared.read_all(project, tips, on_damage=catalog.pass_over)


class Authorship:
    """The work of every session that this clone has a journal of, by ref key.

    The catalog is told of each journal that cannot be read.
    """

    def __init__(
        self, catalog: Catalog, *, private_only: bool = False, running_calls: Iterable[str] = ()
    ) -> None:
        project = catalog.project
        histories = {} if private_only else _shared_histories(catalog)
        for file in project.store.journals.all():
            try:
                session_id = file.baseline().session
                if file != project.store.journals.main(session_id):
                    continue
                if history := journal.private.read(project, session_id):
                    histories[refs.key_for(session_id)] = history.joined()
            except DshGitError as error:
                catalog.pass_over(error)
        self._repo = project.repo
        self.works = {key: Work(history, running_calls) for key, history in histories.items()}
        self.keys_by_path: dict[str, list[str]] = {}
        for key, work in self.works.items():
            for path in work.paths:
                self.keys_by_path.setdefault(path, []).append(key)

    @cached_property
    def _old_names(self) -> dict[str, list[str]]:
        """Return, for each file that has been renamed since the first session, what a session called it."""
        start = min((work.start for work in self.works.values() if work.paths), default=None)
        if not start:
            return {}
        found: dict[str, list[str]] = {}
        for change in reversed(git_history.new_names_since(self._repo, start - LONGEST_CALL_SECONDS)):
            if change.old_path:
                names = [change.old_path, *found.get(change.old_path, [])]
            else:
                names = self._names_before_first_commit(change)
            if known := [name for name in names if name in self.keys_by_path]:
                found.setdefault(change.path, []).extend(known)
        return found

    def _names_before_first_commit(self, added: git_history.BlobChange) -> list[str]:
        """Return where a session made a file with these very contents, if that file is gone."""
        paths = self._new_files_by_content.get(added.after, [])
        if added.path in paths:
            return []
        return [path for path in paths if not os.path.lexists(self._repo.root / path)]

    @cached_property
    def _new_files_by_content(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for work in self.works.values():
            for path, content in work.new_files().items():
                found.setdefault(content, []).append(path)
        return found

    def names_of(self, path: str) -> list[str]:
        """Return the names under which sessions have changed this file."""
        names = dict.fromkeys([path, *self._old_names.get(path, [])])
        return [name for name in names if name in self.keys_by_path]

    def later_names_of(self, path: str) -> list[str]:
        return [name for name, old_names in self._old_names.items() if path in old_names]

    def _candidates(self, path: str, commit: str | None, time: float) -> Iterator[tuple[str, str]]:
        """Yield each session that changed this file early enough for a commit, with its name for the file."""
        for name in self.names_of(path):
            for key in self.keys_by_path[name]:
                if self.works[key].could_be_in(commit, time):
                    yield key, name

    def may_be_in(self, path: str, commit: str, time: float) -> bool:
        return any(self._candidates(path, commit, time))

    def of_change(
        self, path: str, difference: Difference, commit: str | None, time: float
    ) -> dict[str, set[int]]:
        """Return the sessions whose work at this path a commit holds, each with those turns."""
        found: dict[str, set[int]] = {}
        for key, name in self._candidates(path, commit, time):
            if turns := self.works[key].links_to(name, difference, time):
                found.setdefault(key, set()).update(turns)
        return found

    def of_lines(
        self, path: str, version: FileText, commit: str | None, time: float
    ) -> dict[int, LineAuthor]:
        """Return who last wrote each line of a version, by number, where that is known."""
        found: dict[int, LineAuthor] = {}
        for key, name in self._candidates(path, commit, time):
            for number, (when, turn) in self.works[key].turns_by_line(name, version, time).items():
                writer = LineAuthor(time=when, turn=turn, session=key)
                found[number] = max(writer, found.get(number, writer))
        return found
