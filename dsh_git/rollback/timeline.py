"""Every session's changes to a path, in order, beside what the worktree shows of them."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import dropwhile, groupby
from typing import NamedTuple

from dsh_git import files, journal, track
from dsh_git.errors import DshGitError
from dsh_git.journal import Change, Entry, History, State
from dsh_git.journal.states import ABSENT, Directory, Uncovered, why_uncovered
from dsh_git.messages import Reason
from dsh_git.rollback import intents, reversal
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.parked_work import ParkedWork
from dsh_git.rollback.reversal import JoinedChange


class _Event(NamedTuple):
    """One session's change to a path. `marked_at` is when a rollback undid it."""

    session: str
    entry: Entry
    change: Change
    marked_at: float | None

    @property
    def is_marked(self) -> bool:
        return self.marked_at is not None

    @property
    def name(self) -> tuple[str, str]:
        """Return its session and its entry's key, which together are unique."""
        return self.session, self.entry.key


def _run_of(events: list[_Event]) -> list[JoinedChange]:
    """Return the joined changes of one path's events. What Git set aside is soft."""
    set_aside = {event.change for event in events if event.entry.is_set_aside}
    runs = reversal.joined([event.change for event in events], soft=set_aside)
    return next(iter(runs.values()), [])


def _can_be_built_upon(events: list[_Event]) -> bool:
    """Tell whether the order of these events can matter: they are covered, and not only of a directory."""
    sides = [side for event in events for side in event.change.sides]
    is_only_directory = all(isinstance(side, Directory) or side == ABSENT for side in sides)
    return not is_only_directory and not any(isinstance(side, Uncovered) for side in sides)


class Timeline:
    """What all sessions have done at the paths of one history, and which of it still stands."""

    def __init__(self, history: History, disk: Disk) -> None:
        self._history = history
        self._disk = disk
        self._undone_by_path: dict[str, set[tuple[str, str]]] = {}
        self.parked_work = ParkedWork(history.project.repo)

    def _other_histories(self) -> list[History]:
        """Read the journals of the other sessions that have worked in this worktree since the baseline."""
        own = self._history
        project = own.project
        if own.baseline is None:
            return []
        histories = []
        for file in project.store.journals.all():
            # A damaged journal must not block this rollback. Its changes then count as someone else's work.
            with suppress(DshGitError, OSError):
                first = file.baseline()
                is_neighbour = first.session != own.session and first.worktree == own.baseline.worktree
                if is_neighbour and file.path.stat().st_mtime > own.baseline.time - 2:
                    histories.append(journal.private.read_file(project, file))
        return histories

    @cached_property
    def _events(self) -> dict[str, list[_Event]]:
        """Return the events, oldest first, of each path that this session touched and of its directories."""
        own = self._history
        others = self._other_histories()
        found: dict[str, list[_Event]] = {
            part: []
            for entry in (*own.entries, *own.disowned)
            for part in (*files.parents(entry.path), entry.path)
        }
        for history in (own, *others):
            for entry in history.entries:
                counts = entry.certain or history is own
                if counts and entry.change and entry.path in found:
                    is_foreseen = self._disk.is_foreseen_undone(history.session, entry.key)
                    marked_at = math.inf if is_foreseen else history.marked.get(entry.key)
                    found[entry.path].append(_Event(history.session, entry, entry.change, marked_at))
        if others:
            for events in found.values():
                events.sort(key=lambda event: event.entry.time)
        return found

    def undone(self) -> set[str]:
        """Return the keys of the entries that were rolled back, and that the worktree does not show again."""
        history = self._history
        paths = {entry.path for entry in history.entries if entry.key in history.marked and entry.change}
        return {key for path in paths for session, key in self._undone_at(path) if session == history.session}

    def returned(self, paths: Iterable[str]) -> set[tuple[str, str]]:
        """Return the entries that set work aside which has been back since, each by session and key."""
        found = set()
        for path in paths:
            events = self._events.get(path, [])
            for index, event in enumerate(events):
                if event.entry.is_set_aside and self._has_returned(event, events[index + 1 :]):
                    found.add(event.name)
        return found

    def _has_returned(self, event: _Event, later: list[_Event]) -> bool:
        parking = event.entry.parked_in
        if event.is_marked or (parking and self.parked_work.has_been_back(parking)):
            return True
        since = [*(other.change.before for other in later), self._disk.read(event.change.path)[0]]
        return any(self._holds_work(event.change, state) for state in since)

    def _holds_work(self, setting_aside: Change, state: State) -> bool:
        """Tell whether a state has the work that this change took out of the worktree."""
        earlier = reversal.undo(self._disk, setting_aside, state)
        # A file that was put away whole is back, however it has been edited since.
        return earlier == state or (earlier is None and setting_aside.after == ABSENT)

    def _events_in_force(self, path: str) -> list[_Event]:
        """Return a path's events, without those that set work aside which is back."""
        returned = self.returned([path])
        return [event for event in self._events[path] if event.name not in returned]

    def _undone_at(self, path: str) -> set[tuple[str, str]]:
        """Return the names of a path's events that were rolled back, and that it does not show again."""
        if path not in self._undone_by_path:
            events = self._events_in_force(path)
            undone = {event.name for event in events if event.is_marked}
            if undone:
                with suppress(DshGitError):  # Where a copy is lost, the mark is all there is to go by.
                    undone -= self._shown_again(events)
            self._undone_by_path[path] = undone
        return self._undone_by_path[path]

    def _shown_again(self, events: list[_Event]) -> set[tuple[str, str]]:
        """Go back from the present, and return the marked events that there is still something to undo of."""
        state = self._disk.read(events[0].change.path, as_package=events[-1].change.is_of_package)[0]
        shown = set()
        # A group is a row of unmarked events, or of one session's marked ones.
        groups = [
            list(group) for _, group in groupby(events, lambda event: event.is_marked and event.session)
        ]
        for group in reversed(groups):
            # Together first, since changes that cancel out each look as if they were there.
            together = reversal.undo_all(self._disk, _run_of(group), state)
            if not group[0].is_marked or together == state:
                state = together or state
                continue
            for event in reversed(group):
                earlier = reversal.undo(self._disk, event.change, state)
                if earlier is None or earlier == state:
                    continue
                if state != ABSENT or self._is_deleted_in_git(event.entry):
                    state = earlier
                    shown.add(event.name)
        return shown

    def _is_deleted_in_git(self, entry: Entry) -> bool:
        """Tell whether HEAD lacks a file that the entry's commit had.

        A file that came back and is gone again was removed by someone, unless a checkout did it.
        """
        then = f"{entry.head}:{entry.path}"
        now = f"HEAD:{entry.path}"
        return self._history.project.repo.blob_ids([then, now]).keys() == {then}

    def built_upon(self, path: str, wanted: set[str]) -> Reason | None:
        """Return why the `wanted` entries cannot be undone at a path before a later change that stays.

        That is so if undoing the later one afterwards would give another tree than undoing all in order.
        """
        session = self._history.session

        def is_chosen(event: _Event) -> bool:
            return event.session == session and event.entry.key in wanted

        if all(map(is_chosen, self._events[path])):
            return None
        standing = [event for event in self._events_in_force(path) if event.name not in self._undone_at(path)]
        since_first_chosen = dropwhile(lambda event: not is_chosen(event), standing)
        events = [event for event in since_first_chosen if is_chosen(event) or event.entry.certain]
        chosen = [event for event in events if is_chosen(event)]
        later = [event for event in events if not is_chosen(event)]
        if not later or not _can_be_built_upon(events):
            return None
        if not self._order_matters(events, chosen=chosen, later=later):
            return None
        if later[0].session == session:
            return Reason("later-turn-built-on-it", turn=later[0].entry.turn, session=session)
        return Reason("later-session-built-on-it", session=later[0].session)

    def _order_matters(self, events: list[_Event], *, chosen: list[_Event], later: list[_Event]) -> bool:
        """Tell whether undoing the `chosen` events first gives another state than undoing all in order."""
        disk = self._disk
        last = chosen[-1].change
        present = disk.read(last.path, as_package=last.is_of_package)[0]
        in_order = reversal.undo_all(disk, _run_of(events), present)
        without_chosen = reversal.undo_all(disk, _run_of(chosen), present)
        if in_order is None:
            if without_chosen is None:
                return False
            # A later change that hides a conflict, by removing the file for instance, would bring it back.
            lenient = [
                JoinedChange(event.change, event.entry.is_set_aside or event in later) for event in events
            ]
            return reversal.undo_all(disk, lenient, present) is None
        if without_chosen is None:
            return True
        out_of_order = reversal.undo_all(disk, _run_of(later), without_chosen)
        return out_of_order is not None and out_of_order != in_order

    def undone_before(self, entries: Sequence[Entry]) -> list[Change]:
        """Return the earlier changes at these entries' paths that were undone after them.

        Those must not return with an old copy.
        """
        first_times = {entry.path: entry.time for entry in reversed(entries) if entry.change}
        changes = []
        for path, time in first_times.items():
            for event in self._events[path]:
                was_undone_later = event.entry.time < time < (event.marked_at or 0)
                if not was_undone_later or event.entry.is_set_aside:
                    continue
                has_copies = event.change.contents and not any(map(why_uncovered, event.change.sides))
                if has_copies and event.name in self._undone_at(path):
                    changes.append(event.change)
        return changes

    def leftover_directories(self, paths: Iterable[str]) -> list[Change]:
        """Return the directories above these paths that an earlier rollback left, as they were not empty."""
        above = sorted({parent for path in paths for parent in files.parents(path)})
        last_events = (self._events[parent][-1] for parent in above if self._events.get(parent))
        return [
            event.change
            for event in last_events
            if event.is_marked and event.change.before == ABSENT and isinstance(event.change.after, Directory)
        ]


def undone(history: History) -> set[str]:
    """Return the keys of the entries that count as rolled back now."""
    if history.parts:
        return {part.prefix + key for part in history.parts for key in undone(part)}
    if history.is_shared:
        return _undone_in_this_clone(history)
    if not history.marked:
        return set()
    with suppress(DshGitError), track.open_workspace(history.project) as workspace:
        return Timeline(history, Disk(workspace)).undone()
    return set(history.marked)  # Its worktree is gone, so the marks are all there is to go by.


def _undone_in_this_clone(shared: History) -> set[str]:
    """Return the keys of a teammate's entries that are rolled back here.

    Their journal takes no marks, so the intents of this worktree's rollbacks tell.
    """
    project = shared.project
    keys: set[str] = set()
    for intent in intents.standing_rollbacks(project, shared.session):
        worktree = journal.Worktree(project.repo.root, project.settings_in_force().max_file_size)
        for step in intent.steps:
            if worktree.read(step.path)[0] != step.before:
                keys.update(intent.record.entries.get(step.path, ()))
    return keys
