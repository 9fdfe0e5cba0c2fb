"""Deciding whose each change is, and writing it to that session's journal.

Every session shares one snapshot of the worktree. Whenever a call starts or ends, the snapshot is
brought up to date, and what changed goes to whoever was running meanwhile: to one session for
certain, to several as uncertain, or to nobody.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from dsh_git import files, fingerprints
from dsh_git.jsontext import Json
from dsh_git.tracking import coverage, downloads, environment, head_moves, processes, resources
from dsh_git.tracking.dependencies import DependencyTracker
from dsh_git.tracking.journal import Resource, state_from
from dsh_git.tracking.processes import Process
from dsh_git.tracking.resources import Observation, Tracker
from dsh_git.tracking.states import ABSENT, Change, State
from dsh_git.tracking.workspace import Workspace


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


@dataclass
class Activity:
    """A call or a background job that is running. It lasts as long as one of its `processes`."""

    session: str
    call: str
    turn: int
    tool: str
    processes: list[Json]
    is_job: bool = False
    named: dict[str, Json] | None = None
    memos: Json = None

    def is_alive(self) -> bool:
        return any(Process(**process).find() for process in self.processes)


def running(workspace: Workspace) -> dict[str, Activity]:
    return {key: Activity(**fields) for key, fields in workspace.notes("running:").items()}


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
        uncovered = {path: reason(state) for path, state in self._snapshot.uncovered().items()}
        facts = {
            "head": self._repo.commit_id("HEAD"),
            "files": self._snapshot.file_count,
            "uncovered": uncovered,
        }
        journal.start(session, {"worktree": self._repo.worktree_name, **facts})
        return True

    def begin(self, call: Call) -> None:
        is_scanned = self.take_baseline(call.session)
        activity = Activity(call.session, call.id, call.turn, call.tool, [vars(processes.current())])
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
        if activity.named is not None:
            self._snapshot.refresh(activity.named)
            changes = [
                Change(path, state_from(state), self._snapshot.capture(path))
                for path, state in activity.named.items()
            ]
            found = resources.from_changes([change for change in changes if change.before != change.after])
            self._write(activity, found, certain=True)
        else:
            found = self._finish_unnamed(call, activity)
        self._workspace.note(call.key, None)
        return found

    def claim(self, call: Call) -> list[Resource]:
        """Give a session whatever changed since the last scan."""
        activity = Activity(call.session, call.id, call.turn, call.tool, [vars(processes.current())])
        self._workspace.note(call.key, vars(activity))
        found = self.observe()
        self._workspace.note(call.key, None)
        return found

    def _finish_unnamed(self, call: Call, activity: Activity) -> list[Resource]:
        found = self.observe(call)
        seen = self._observation(call)
        trackers = zip(self._trackers(), activity.memos, strict=True)
        others = [resource for tracker, memo in trackers for resource in tracker.after(seen, memo)]
        is_alone = all(
            other.session == call.session or other.named for other in running(self._workspace).values()
        )
        self._write(activity, [resource for resource in others if resource.change], certain=is_alone)
        self._write(activity, [resource for resource in others if not resource.change], certain=True)
        if started := [vars(processes.from_resource(one)) for one in others if one.type == "process"]:
            job = replace(activity, processes=started, is_job=True, memos=None)
            self._workspace.note(call.key.replace(":call:", ":job:"), vars(job))
        return found + others

    def observe_paths(self, paths: list[str]) -> None:
        self._attribute(self._snapshot.refresh(paths), running(self._workspace))

    def observe(self, finishing: Call | None = None) -> list[Resource]:
        """Scan, and attribute what changed."""
        activities = running(self._workspace)
        changes = self._snapshot.scan()
        head, old_head = self._repo.commit_id("HEAD"), self._workspace.notes("head").get("head")
        if head != old_head:
            self._workspace.note("head", head)
        if head and old_head and head != old_head and activities:
            changes = head_moves.without_gits_part(
                self._repo, self._workspace.contents, changes, old_head, head
            )
            for activity in {activity.session: activity for activity in activities.values()}.values():
                self._append(activity, "head", {"from": old_head, "to": head})
        found = self._attribute(changes, activities, finishing)
        for key, activity in activities.items():
            if not activity.is_alive():
                self._workspace.note(key, None)
                if not activity.is_job:
                    self._append(
                        activity, "gap", {"tool": activity.tool, "reason": "the call never reported its end"}
                    )
        return found

    def _attribute(
        self, changes: list[Change], activities: dict[str, Activity], finishing: Call | None = None
    ) -> list[Resource]:
        if not changes or not activities:
            return []
        named = {
            path for activity in activities.values() if activity.is_alive() for path in activity.named or ()
        }
        changes = self._without_moved_unknowns([change for change in changes if change.path not in named])
        suspects: dict[str, Activity] = {}
        # A session's most telling activity comes last, and speaks for it.
        for _, activity in sorted(activities.items(), key=lambda item: _rank(item[0], item[1], finishing)):
            if activity.named is None or not activity.is_alive():
                suspects[activity.session] = activity
        found = resources.from_changes(changes)
        if finishing:
            found = downloads.recognise(found, self._observation(finishing))
        merging = head_moves.being_merged(self._repo)
        for activity in suspects.values():
            mine = [one for one in found if activity.named is None or one.name in activity.named]
            is_certain = len(suspects) == 1 and not activity.is_job and activity.is_alive()
            self._write(activity, [one for one in mine if one.name not in merging], certain=is_certain)
            self._write(activity, [one for one in mine if one.name in merging], certain=False)
        return found

    def _without_moved_unknowns(self, changes: list[Change]) -> list[Change]:
        """An uncovered directory under a new name is still not the session's creation."""
        vanished = {
            change.before.size
            for change in changes
            if change.before.kind == "unknown" and change.after == ABSENT
        }
        moved = []
        for change in changes:
            if vanished and change.after.kind == "directory" and change.before == ABSENT:
                path = self._repo.root / change.path
                # A move leaves the modification time behind the change time; a reused inode does not.
                if (
                    path.exists()
                    and (status := path.lstat()).st_ino in vanished
                    and status.st_mtime_ns < status.st_ctime_ns
                ):
                    moved.append(change.path)
        kept = [
            change
            for change in changes
            if not files.is_within(change.path, moved) and not _is_dependencies(change)
        ]
        return kept + [
            Change(path, ABSENT, State("unknown", content="moved from an uncovered directory"))
            for path in moved
        ]

    def _write(self, activity: Activity, found: list[Resource], *, certain: bool) -> None:
        if found and (journal := self._workspace.journal(activity.session)).exists():
            # Contents must be durable before a record names them.
            self._workspace.database.commit()
            journal.append_call(activity.turn, activity.call, activity.tool, found, certain=certain)

    def _append(self, activity: Activity, record_type: str, record: dict[str, str]) -> None:
        if (journal := self._workspace.journal(activity.session)).exists():
            journal.append(record_type, {"turn": activity.turn, **record})

    def _named_paths(self, call: Call, named: Path) -> list[str]:
        """The file that an edit tool will write, and any directory that it will have to create."""
        paths: list[str] = []
        for spelling in dict.fromkeys(
            (Path(os.path.realpath(named.parent), named.name), Path(os.path.realpath(named)))
        ):
            path = (
                spelling.relative_to(self._repo.root).as_posix()
                if spelling.is_relative_to(self._repo.root)
                else ""
            )
            if not path or files.escape_reason(path):
                gap = {
                    "turn": call.turn,
                    "tool": call.tool,
                    "reason": f"{self._mask(str(spelling))} is outside the worktree",
                }
                self._workspace.journal(call.session).append("gap", gap)
            elif not any(map(coverage.is_nobodys, path.split("/"))):
                paths += [
                    parent for parent in files.parents(path) if not os.path.lexists(self._repo.root / parent)
                ]
                paths.append(path)
        return paths

    def _trackers(self) -> list[Tracker]:
        fingerprint = fingerprints.keyed(self._repo.private_dir)
        return [DependencyTracker(), environment.EnvironmentTracker(fingerprint), processes.ProcessTracker()]

    def _observation(self, call: Call) -> Observation:
        directories = [
            path
            for path, state in self._snapshot.uncovered().items()
            if state.content == coverage.DEPENDENCIES
        ]
        return Observation(
            self._repo.root,
            call.cwd,
            call.agent,
            call.command,
            directories,
            self._mask,
            call.host_environment,
        )


def _rank(key: str, activity: Activity, finishing: Call | None) -> tuple[bool, bool, bool]:
    return (
        activity.named is None,
        not activity.is_job and activity.is_alive(),
        bool(finishing and finishing.key == key),
    )


def _is_dependencies(change: Change) -> bool:
    """A new dependency directory is the dependency tracker's to record."""
    return change.before == ABSENT and change.after.content == coverage.DEPENDENCIES


def reason(state: State) -> str:
    """Why no copy of this is kept."""
    return "larger than max_file_size" if state.kind == "bulk" else state.content
