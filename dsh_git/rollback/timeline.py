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
from dsh_git.rollback.reversal import Stretch


class _Event(NamedTuple):
    session: str
    entry: Entry
    change: Change
    marked_at: float | None

    @property
    def is_marked(self) -> bool:
        return self.marked_at is not None


def _run_of(events: Iterable[_Event]) -> list[Stretch]:
    listed = list(events)
    runs = reversal.joined(
        [event.change for event in listed], {event.change for event in listed if event.entry.is_set_aside}
    )
    return next(iter(runs.values()), [])


class Timeline:
    def __init__(self, history: History, disk: Disk) -> None:
        self._history, self._disk = history, disk
        self._undone_by_path: dict[str, set[tuple[str, str]]] = {}
        self.parked_work = ParkedWork(history.project.repo)

    @cached_property
    def _events(self) -> dict[str, list[_Event]]:
        """By path, oldest first. Only for the paths that this session touched, and their directories."""
        own, project = self._history, self._history.project
        histories = [own]
        for file in project.store.journals() if own.baseline else ():
            with suppress(
                DshGitError, OSError
            ):  # A damaged journal must not block another session's rollback.
                first = file.baseline()
                if own.baseline and first.session != own.session and first.worktree == own.baseline.worktree:
                    histories += (
                        [journal.private.read_file(project, file)]
                        if file.path.stat().st_mtime > own.baseline.time - 2
                        else []
                    )
        found: dict[str, list[_Event]] = {
            part: []
            for entry in (*own.entries, *own.disowned)
            for part in (*files.parents(entry.path), entry.path)
        }
        for history in histories:
            for entry in history.entries:
                if entry.change and entry.path in found and (entry.certain or history is own):
                    is_foreseen = self._disk.is_foreseen_undone(history.session, entry.key)
                    marked_at = math.inf if is_foreseen else history.marked.get(entry.key)
                    found[entry.path].append(_Event(history.session, entry, entry.change, marked_at))
        for events in found.values() if len(histories) > 1 else ():
            events.sort(key=lambda event: event.entry.time)
        return found

    def undone(self) -> set[str]:
        """The keys of the entries that were rolled back, and that the worktree does not show again."""
        history = self._history
        paths = {entry.path for entry in history.entries if entry.key in history.marked and entry.change}
        return {key for path in paths for session, key in self._undone_at(path) if session == history.session}

    def returned(self, paths: Iterable[str]) -> set[tuple[str, str]]:
        """The entries, with their sessions, that set work aside which has been back in the worktree since."""
        found = set()
        for path in paths:
            events = self._events.get(path, [])
            for index, event in enumerate(events):
                if event.entry.is_set_aside and self._has_returned(event, events[index + 1 :]):
                    found.add((event.session, event.entry.key))
        return found

    def _has_returned(self, event: _Event, later: list[_Event]) -> bool:
        parking = event.entry.parked_in
        if event.is_marked or (parking and self.parked_work.has_been_back(parking)):
            return True
        since = [*(other.change.before for other in later), self._disk.read(event.change.path)[0]]
        return any(self._holds_work(event.change, state) for state in since)

    def _holds_work(self, setting_aside: Change, state: State) -> bool:
        earlier = reversal.undo(self._disk, setting_aside, state)
        # A file that was put away whole is back, however it has been edited since.
        return earlier == state or (earlier is None and setting_aside.after == ABSENT)

    def _standing(self, path: str) -> list[_Event]:
        returned = self.returned([path])
        return [event for event in self._events[path] if (event.session, event.entry.key) not in returned]

    def _undone_at(self, path: str) -> set[tuple[str, str]]:
        if path not in self._undone_by_path:
            events = self._standing(path)
            marked = [event for event in events if event.is_marked]
            shown = set()
            with suppress(DshGitError):  # Without a lost copy, the mark is all there is to go by.
                shown = self._shown_again(events) if marked else set()
            self._undone_by_path[path] = {(event.session, event.entry.key) for event in marked} - shown
        return self._undone_by_path[path]

    def _shown_again(self, events: list[_Event]) -> set[tuple[str, str]]:
        """Going back from the present: the marked changes that there is still something to undo of."""
        state, shown = (
            self._disk.read(events[0].change.path, as_package=events[-1].change.is_of_package)[0],
            set(),
        )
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
                if earlier not in (None, state) and (state != ABSENT or self._is_deleted_in_git(event.entry)):
                    state = earlier or state
                    shown.add((event.session, event.entry.key))
        return shown

    def _is_deleted_in_git(self, entry: Entry) -> bool:
        """A file that came back and is gone again was removed by someone, unless a checkout did it."""
        then, now = f"{entry.head}:{entry.path}", f"HEAD:{entry.path}"
        return self._history.project.repo.blob_ids([then, now]).keys() == {then}

    def built_upon(self, path: str, wanted: set[str]) -> Reason | None:
        """A later change that stays, if undoing it afterwards would give another tree than in order."""
        session = self._history.session
        if all(event.session == session and event.entry.key in wanted for event in self._events[path]):
            return None
        events = [
            event
            for event in self._standing(path)
            if (event.session, event.entry.key) not in self._undone_at(path)
        ]
        is_chosen = [event.session == session and event.entry.key in wanted for event in events]
        since = list(dropwhile(lambda pair: not pair[1], zip(events, is_chosen, strict=True)))
        chosen = [event for event, is_wanted in since if is_wanted]
        later = [event for event, is_wanted in since if not is_wanted and event.entry.certain]
        events = [event for event, is_wanted in since if is_wanted or event.entry.certain]
        if not later or all(
            isinstance(side, Directory) or side == ABSENT for event in events for side in event.change.sides
        ):
            return None
        if any(isinstance(side, Uncovered) for event in events for side in event.change.sides):
            return None
        present = self._disk.read(path, as_package=chosen[-1].change.is_of_package)[0]
        in_order = reversal.undo_all(self._disk, _run_of(events), present)
        target = reversal.undo_all(self._disk, _run_of(chosen), present)
        if in_order is None:
            # A later change that hides a conflict, by removing the file for instance, would bring it back.
            lenient = [Stretch(event.change, event.entry.is_set_aside or event in later) for event in events]
            if target is None or reversal.undo_all(self._disk, lenient, present) is not None:
                return None
        elif target is not None and reversal.undo_all(self._disk, _run_of(later), target) in (in_order, None):
            return None
        if later[0].session == session:
            return Reason("later-turn-built-on-it", turn=later[0].entry.turn, session=session)
        return Reason("later-session-built-on-it", session=later[0].session)

    def undone_before(self, entries: Sequence[Entry]) -> list[Change]:
        """Earlier changes at their paths that were undone since, and must not return with an old copy."""
        first = {entry.path: entry.time for entry in reversed(entries) if entry.change}
        earlier = (
            event
            for path, time in first.items()
            for event in self._events[path]
            if event.entry.time < time < (event.marked_at or 0)
        )
        return [
            event.change
            for event in earlier
            if event.change.contents
            and not event.entry.is_set_aside
            and not any(map(why_uncovered, event.change.sides))
            and (event.session, event.entry.key) in self._undone_at(event.change.path)
        ]

    def leftover_directories(self, paths: Iterable[str]) -> list[Change]:
        """Above these paths: those that an earlier rollback would have removed, had they been empty."""
        above = sorted({parent for path in paths for parent in files.parents(path)})
        last_events = (self._events[parent][-1] for parent in above if self._events.get(parent))
        return [
            event.change
            for event in last_events
            if event.is_marked and event.change.before == ABSENT and isinstance(event.change.after, Directory)
        ]


def undone(history: History) -> set[str]:
    """The keys of the entries that count as rolled back now."""
    if history.parts:
        return {part.place + key for part in history.parts for key in undone(part)}
    if history.is_shared:
        return _undone_in_this_clone(history)
    if not history.marked:
        return set()
    with suppress(DshGitError), track.open_workspace(history.project) as workspace:
        return Timeline(history, Disk(workspace)).undone()
    return set(history.marked)  # Its worktree is gone, so the marks are all there is to go by.


def _undone_in_this_clone(shared: History) -> set[str]:
    """A teammate's journal takes no marks, so the intents of this worktree's rollbacks tell."""
    keys: set[str] = set()
    for intent in intents.standing_rollbacks(shared.project, shared.session):
        worktree = journal.Worktree(
            shared.project.repo.root, shared.project.settings_in_force().max_file_size
        )
        for step in intent.steps:
            if worktree.read(step.path)[0] != step.before:
                keys.update(intent.record.entries.get(step.path, ()))
    return keys
