"""Writing each change to the journal of the session that made it.

Every session shares one snapshot of the worktree. Whenever a call starts or ends, the snapshot is
brought up to date, and what changed goes to whoever was running meanwhile: to one session for
certain, to several as uncertain, or to nobody.
"""

import os
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsh_git import files, fingerprints
from dsh_git.tracking import (
    attribution,
    coverage,
    downloads,
    environment,
    git_state,
    head_moves,
    processes,
    resources,
)
from dsh_git.tracking.attribution import Activity
from dsh_git.tracking.dependencies import DependencyTracker
from dsh_git.tracking.git_state import GitState
from dsh_git.tracking.journal import Resource, state_from
from dsh_git.tracking.processes import Process
from dsh_git.tracking.resources import Observation, Tracker
from dsh_git.tracking.states import ABSENT, Change
from dsh_git.tracking.workspace import Workspace

UNENDED = "the call never reported its end"


@dataclass(frozen=True)
class Call:
    """One tool call. `session` owns the journal, and `agent` is that session or one of its subagents.

    A call with a `path` writes only there. Any other may write anywhere.
    """

    session: str
    agent: str
    id: str
    turn: int
    tool: str
    cwd: Path
    path: Path | None = None
    command: str = field(default="", repr=False)
    host_environment: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def key(self) -> str:
        return f"running:call:{files.name_for(f'{self.agent} {self.id}')}"

    def as_activity(self) -> Activity:
        return Activity(self.session, self.id, self.turn, self.tool, [vars(processes.current())])


def running(workspace: Workspace) -> dict[str, Activity]:
    found = {key: Activity(**fields) for key, fields in workspace.notes("running:").items()}
    for activity in found.values():
        activity.is_alive = any(Process(**process).find() for process in activity.processes)
    return found


class Recorder:
    def __init__(self, workspace: Workspace, mask: Callable[[str], str]) -> None:
        self._workspace, self._mask = workspace, mask
        self._repo, self._snapshot = workspace.repo, workspace.snapshot

    def take_baseline(self, session: str) -> bool:
        """Start a session's journal, unless it has one."""
        if (journal := self._workspace.journal(session)).exists():
            return False
        self.observe()
        self._workspace.database.commit()
        uncovered = {path: state.why_uncovered for path, state in self._snapshot.uncovered().items()}
        facts = {
            "head": self._last_git_state().head,
            "files": self._snapshot.file_count,
            "uncovered": uncovered,
        }
        journal.start(session, {"worktree": self._repo.worktree_name, **facts})
        return True

    def begin(self, call: Call) -> None:
        is_scanned, activity = self.take_baseline(call.session), call.as_activity()
        if call.path:
            paths = self._named_paths(call, call.path)
            self.observe_paths(paths)
            activity.named = {path: self._snapshot.capture(path) for path in paths}
        else:
            if not is_scanned:
                self.observe()
            seen = self._observation(call)
            activity.memos = [tracker.before(seen) for tracker in self._trackers()]
        self._workspace.note(call.key, vars(activity))

    def finish(self, call: Call) -> list[Resource]:
        """Record what a call did, and return it."""
        if (activity := running(self._workspace).get(call.key)) is None:
            return []
        found = (
            self._finish_unnamed(call, activity) if activity.named is None else self._finish_named(activity)
        )
        self._workspace.note(call.key, None)
        return found

    def abandon(self, call: Call) -> None:
        """A call whose end could not be recorded must not go on claiming changes."""
        if activity := running(self._workspace).get(call.key):
            self._workspace.note(call.key, vars(replace(activity, processes=[])))

    def claim(self, call: Call) -> list[Resource]:
        """Give a session whatever changed since the last scan."""
        self._workspace.note(call.key, vars(call.as_activity()))
        found = self.observe()
        self._workspace.note(call.key, None)
        return found

    def _finish_named(self, activity: Activity) -> list[Resource]:
        earlier = {path: state_from(state) for path, state in (activity.named or {}).items()}
        self._snapshot.refresh(earlier)
        changes = [Change(path, state, self._snapshot.capture(path)) for path, state in earlier.items()]
        for change in changes:
            if not self._snapshot.reaches(change.path):  # In an ignored directory, it stays covered.
                self._workspace.note(f"named:{change.path}", change.after)
        found = resources.from_changes([change for change in changes if change.before != change.after])
        self._write(activity, found, doubtful=self._last_git_state().unsettled)
        return found

    def _finish_unnamed(self, call: Call, activity: Activity) -> list[Resource]:
        found = self.observe(call)
        seen = self._observation(call)
        trackers = zip(self._trackers(), activity.memos, strict=True)
        others = [resource for tracker, memo in trackers for resource in tracker.after(seen, memo)]
        is_alone = len(attribution.suspects(running(self._workspace).values(), call.id)) <= 1
        self._write(activity, others, doubtful=() if is_alone else {one.name for one in others if one.change})
        if started := [vars(processes.from_resource(one)) for one in others if one.type == "process"]:
            job = replace(activity, processes=started, is_job=True, memos=None)
            self._workspace.note(call.key.replace(":call:", ":job:"), vars(job))
        return found + others

    def observe_paths(self, paths: list[str]) -> None:
        self._attribute(self._snapshot.refresh(paths), running(self._workspace).values(), set())

    def observe(self, finishing: Call | None = None) -> list[Resource]:
        """Scan, and attribute what changed."""
        activities, now = running(self._workspace), time.time_ns()
        changes = (
            self._snapshot.scan(self._workspace.notes("scanned").get("scanned", 0)) + self._named_changes()
        )
        self._workspace.note("scanned", now)
        old, new = self._last_git_state(), git_state.read(self._repo)
        doubtful = git_state.doubtful_paths(self._repo, old, new) if activities else set()
        if new.head == old.head:
            new.own_base = old.own_base
        elif new.head and activities:
            moves = head_moves.HeadMoves(self._repo, self._workspace.contents, old, new.head)
            changes, new.own_base = moves.without_gits_part(changes, but=doubtful), moves.own_base
            for activity in {one.session: one for one in activities.values()}.values():
                self._append(activity, "head", {"from": old.head or "nothing", "to": new.head})
        self._workspace.note("git", vars(new))
        found = self._attribute(changes, activities.values(), doubtful, finishing)
        for key, activity in activities.items():
            if not activity.is_alive:
                self._workspace.note(key, None)
                if not activity.is_job:
                    self._note_gap(activity, UNENDED)
        return found

    def _last_git_state(self) -> GitState:
        return GitState(**self._workspace.notes("git").get("git", {}))

    def _named_changes(self) -> list[Change]:
        """At the paths that edit tools have named where no scan goes."""
        changes = []
        for key, earlier in self._workspace.notes("named:").items():
            path = key.removeprefix("named:")
            is_covered_anyway = self._snapshot.reaches(path) or any(
                os.path.islink(self._repo.root / one) for one in files.parents(path)
            )
            now = ABSENT if is_covered_anyway else self._snapshot.capture(path)
            if now != state_from(earlier) or now == ABSENT:
                self._workspace.note(key, None if now == ABSENT else now)
                changes += (
                    []
                    if is_covered_anyway or now == state_from(earlier)
                    else [Change(path, state_from(earlier), now)]
                )
        return changes

    def _attribute(
        self,
        changes: list[Change],
        activities: Collection[Activity],
        doubtful: set[str],
        finishing: Call | None = None,
    ) -> list[Resource]:
        if not changes or not activities:
            return []
        being_edited = {path for one in activities if one.is_alive for path in one.named or ()}
        doubtful = doubtful | attribution.doubtful_paths(changes)
        lost_histories = [
            one.path for one in changes if coverage.is_nested_git(one.path) and one.after == ABSENT
        ]
        found = resources.from_changes(
            [one for one in changes if one.path not in being_edited and _is_recorded(one)]
        )
        if finishing:
            found = downloads.recognise(found, self._observation(finishing))
        suspects = attribution.suspects(activities, finishing.id if finishing else None)
        for activity in suspects:
            mine = [one for one in found if activity.named is None or one.name in activity.named]
            is_certain = attribution.is_certain(activity, suspects)
            self._write(activity, mine, doubtful=doubtful if is_certain else {one.name for one in mine})
            for path in lost_histories:
                self._note_gap(activity, f"{path} was deleted or moved, and a .git is never restored")
        return found

    def _write(self, activity: Activity, found: list[Resource], *, doubtful: Collection[str]) -> None:
        if not found or not (journal := self._workspace.journal(activity.session)).exists():
            return
        self._workspace.database.commit()  # Contents must be durable before a record names them.
        for certain in (True, False):
            if some := [one for one in found if (one.name not in doubtful) == certain]:
                journal.append_call(activity.turn, activity.call, activity.tool, some, certain=certain)

    def _append(self, activity: Activity, record_type: str, record: dict[str, str]) -> None:
        if (journal := self._workspace.journal(activity.session)).exists():
            journal.append(record_type, {"turn": activity.turn, **record})

    def _note_gap(self, activity: Activity, reason: str) -> None:
        self._append(activity, "gap", {"tool": activity.tool, "reason": reason})

    def _named_paths(self, call: Call, named: Path) -> list[str]:
        """The file that an edit tool will write, and any directory that it will have to create."""
        root, paths = self._repo.root, list[str]()
        # If it is a symlink, the tool may replace the link or write to its target.
        for spelling in {Path(os.path.realpath(named.parent), named.name), Path(os.path.realpath(named))}:
            path = spelling.relative_to(root).as_posix() if spelling.is_relative_to(root) else ""
            if not path or files.escape_reason(path):
                self._note_gap(call.as_activity(), f"{self._mask(str(spelling))} is outside the worktree")
            elif not any(map(coverage.is_nobodys, path.split("/"))):
                paths += [*(one for one in files.parents(path) if not os.path.lexists(root / one)), path]
        return paths

    def _trackers(self) -> list[Tracker]:
        variables = environment.EnvironmentTracker(fingerprints.keyed(self._repo.private_dir))
        return [DependencyTracker(), variables, processes.ProcessTracker()]

    def _observation(self, call: Call) -> Observation:
        uncovered = self._snapshot.uncovered()
        directories = [path for path, state in uncovered.items() if state.content == coverage.DEPENDENCIES]
        return Observation(
            self._repo.root,
            call.cwd,
            call.agent,
            call.command,
            directories,
            self._mask,
            call.host_environment,
        )


def _is_recorded(change: Change) -> bool:
    """A new dependency directory is the dependency tracker's to record, and a .git is nobody's."""
    is_new_dependencies = change.before == ABSENT and change.after.content == coverage.DEPENDENCIES
    return not is_new_dependencies and not coverage.is_nested_git(change.path)
