"""What sessions did to files, in a form that can be recognised in commits."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from dsh_git import journal, rollback, store
from dsh_git.errors import DshGitError
from dsh_git.journal import Entry, History, states
from dsh_git.links.edits import Difference, Edit, edits_in
from dsh_git.links.lines import FileText

# An agent's commit comes before the end of its call, which dates the entry.
LONGEST_CALL_SECONDS = 24 * 3600
_EMPTY = store.content_id(b"")


class Link(IntEnum):
    """How surely a commit holds a session's change.

    A weak link rests on stock lines, or on a removed or empty file. Anyone might have made that change.
    """

    WEAK = 1
    STRONG = 2


@dataclass(frozen=True, eq=False)
class Trace:
    """One entry's change. With no `edits`, as in a binary file, it is known by the file's whole contents."""

    entry: Entry
    edits: list[Edit]

    @cached_property
    def _content_id(self) -> str | None:
        """Return the id of what it left: empty for no file, and None if that tells nothing."""
        assert self.entry.change is not None
        before, after = self.entry.change.sides
        if after == states.ABSENT:
            return "" if isinstance(before, states.Copied) else None
        content = states.content_of(after)
        is_new = content != states.content_of(before)
        return content if content and is_new else None

    @property
    def is_telling(self) -> bool:
        return any(edit.is_telling for edit in self.edits)

    def link_to(self, difference: Difference) -> Link | None:
        """Return how surely a commit's change of the file holds this one, or None if it does not."""
        made = [edit for edit in self.edits if edit.is_made_by(difference)]
        if any(edit.is_telling for edit in made):
            return Link.STRONG
        if difference.is_renamed and self.entry.resource.moved_from:
            return Link.STRONG
        has_changed = difference.before.content_id != difference.after.content_id
        if has_changed and difference.after.content_id == self._content_id:
            return Link.STRONG if difference.after.data and not self.edits else Link.WEAK
        return Link.WEAK if made else None

    @property
    def parts(self) -> set[object]:
        """Return all that a version could show of it."""
        if self.edits:
            return {(edit, line) for edit in self.edits for line in edit.marks}
        return set() if self._content_id is None else {self}

    def parts_shown_by(self, version: FileText) -> set[object]:
        """Return what a version has of it: each edit's marks, or itself if it is known by whole contents."""
        if self.edits:
            return {(edit, line) for edit in self.edits for line in edit.shown_by(version)}
        return {self} if version.content_id == self._content_id else set()

    def is_reworked_in(self, version: FileText, others: list[FileText]) -> bool:
        """Tell whether a version has, beyond the others, something much like an edit that they all lack."""
        lacking = [edit for edit in self.edits if edit.is_telling and not any(map(edit.shown_by, others))]
        if not lacking:
            return False
        new_lines = (line for line in version.lines if not any(other.has_text(line.text) for other in others))
        new_text = b"".join(line.text for line in new_lines)
        return any(edit.resembles(new_text) for edit in lacking)

    def indexes_in(self, version: FileText) -> set[int]:
        """Return which of a version's lines it added."""
        added = (line for edit in self.edits for line in edit.added)
        return {index for line in added for index in version.find(line)}


class Work:
    """What one session did to files. Changes of the `running_calls` count, though they are not settled."""

    def __init__(self, history: History, running_calls: Iterable[str] = ()) -> None:
        self.history = history
        self._running_calls = set(running_calls)
        self._traces: dict[str, list[Trace]] = {}
        self._entries: dict[str, list[Entry]] = {}
        for entry in history.entries:
            if entry.change and entry.resource.IS_IN_FILES and not entry.is_set_aside:
                self._entries.setdefault(entry.path, []).append(entry)
        self._pushed_lines: dict[str, list[journal.PushedLines]] = {}
        for pushed in history.pushed_lines:
            self._pushed_lines.setdefault(pushed.path, []).append(pushed)

    @property
    def paths(self) -> set[str]:
        return self._entries.keys() | self._pushed_lines.keys()

    @cached_property
    def start(self) -> float:
        times = [entry.time for entry in self.history.entries]
        return min([*times, *(pushed.time for pushed in self.history.pushed_lines)], default=0)

    def new_files(self) -> dict[str, str]:
        """Return the id of what it last left in each file that it made. Empty files are all alike."""
        found = {}
        for path, entries in self._entries.items():
            first = entries[0].change
            last = entries[-1].change
            assert first and last
            content = states.content_of(last.after)
            if first.before == states.ABSENT and content and content != _EMPTY:
                found[path] = content
        return found

    def traces(self, path: str) -> list[Trace]:
        """Return its changes at a path, oldest first, with those that may be someone else's."""
        if path not in self._traces:
            entries = self._entries.get(path, [])
            patches = journal.hunks_by_entry(self.history, entries) if entries else ()
            self._traces[path] = [Trace(entry, _edits_of(entry, patch)) for entry, patch in patches]
        return self._traces[path]

    def own_traces(self, path: str, time: float) -> list[Trace]:
        """Return those that are surely its own, and had not been rolled back by a time."""
        return [trace for trace in self.traces(path) if self._is_own(trace.entry, time)]

    def _is_own(self, entry: Entry, time: float) -> bool:
        rolled_back_at = self.history.marked.get(entry.key)
        is_in_force = rolled_back_at is None or time < rolled_back_at or entry.key not in self._undone
        # A change in an unfinished merge is in doubt only because undoing it is not safe.
        is_its_own = entry.certain or entry.doubt == "unsettled" or entry.call in self._running_calls
        return is_in_force and is_its_own

    @cached_property
    def _undone(self) -> set[str]:
        try:
            return rollback.undone(self.history)
        except DshGitError:
            # Its worktree is gone, so nothing has come back. If something has, that only loses a link.
            return set(self.history.marked)

    def could_be_in(self, commit: str | None, time: float) -> bool:
        """Tell whether a commit is late enough to hold any of it."""
        if commit is None or time > self.start + 1:
            return True
        base = self.history.first_commit
        is_during_first_call = time > self.start - LONGEST_CALL_SECONDS
        if not is_during_first_call:
            return False
        was_there_before = base and self.history.any_project().repo.is_ancestor(commit, base)
        return not was_there_before

    def links_to(self, path: str, difference: Difference, time: float) -> dict[int, Link]:
        """Return the turns whose changes at a path a commit holds."""
        traces = self.own_traces(path, time)
        found: dict[int, Link] = {}
        for trace in traces:
            if link := trace.link_to(difference):
                found[trace.entry.turn] = max(link, found.get(trace.entry.turn, link))
        if set(found.values()) == {Link.WEAK} and not _has_any_telling_edit(difference.after, traces):
            found.clear()
        for pushed in self._pushed_lines.get(path, []):
            added = (difference.after.lines[index] for index in _indexes_of(pushed, difference.after))
            if any(line.is_telling and difference.gain_of(line.text) > 0 for line in added):
                found[pushed.turn] = Link.STRONG
        return found

    def turns_by_line(self, path: str, version: FileText, time: float) -> dict[int, tuple[float, int]]:
        """Return, by line number, when and in which turn it last wrote that line of a version."""
        written = [
            (trace.entry.time, trace.entry.turn, trace.indexes_in(version))
            for trace in self.own_traces(path, time)
            if not trace.entry.resource.moved_from
        ]
        pushed_lines = self._pushed_lines.get(path, [])
        written += [(pushed.time, pushed.turn, _indexes_of(pushed, version)) for pushed in pushed_lines]
        has_telling_line = any(
            version.lines[index].is_telling for *_, indexes in written for index in indexes
        )
        if not has_telling_line and not _has_any_telling_edit(version, self.own_traces(path, time)):
            return {}
        return {
            version.numbers[index]: (when, turn)
            for when, turn, indexes in sorted(written, key=lambda one: one[:2])
            for index in indexes
        }


def _edits_of(entry: Entry, patch: bytes) -> list[Edit]:
    is_removed = entry.change is not None and entry.change.after == states.ABSENT
    return [] if is_removed else edits_in(patch)


def _has_any_telling_edit(version: FileText, traces: list[Trace]) -> bool:
    """Tell whether stock lines stand beside the session's other work in that file, if it did any."""
    telling = [edit for trace in traces for edit in trace.edits if edit.is_telling]
    return not telling or version.data is None or any(edit.shown_by(version) for edit in telling)


def _indexes_of(pushed: journal.PushedLines, version: FileText) -> set[int]:
    return {index for digest in pushed.digests for index in version.indexes_by_digest.get(digest, [])}
