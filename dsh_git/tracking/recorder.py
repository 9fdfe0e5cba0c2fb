"""Writing each change to the journal of the session that made it.

Every session shares one snapshot of the worktree. Whenever a call starts or ends, the snapshot is
brought up to date, and what changed goes to whoever was running meanwhile: to one session for
certain, to several as uncertain, or to nobody.
"""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from dsh_git import files, redaction
from dsh_git.journal import Change, resources, states
from dsh_git.journal.resources import CallFacts, Resource, StartedProcess
from dsh_git.journal.states import ABSENT, Why
from dsh_git.messages import Reason
from dsh_git.store import records
from dsh_git.store.records import Activity
from dsh_git.system import processes
from dsh_git.tracking import attribution, coverage, git_state, head_moves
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

    def key(self, kind: str = "call") -> str:
        return f"{kind}:{files.name_for(f'{self.agent} {self.id}')}"

    def as_activity(self) -> Activity:
        return Activity(self.session, self.id, self.turn, self.tool, [processes.current()])


class Recorder:
    def __init__(self, workspace: Workspace) -> None:
        self._project, self._repo = workspace.project, workspace.project.repo
        self._database, self._snapshot = workspace.database, workspace.snapshot
        self._unwritten: list[records.PendingLine] = []
        # Recording can end an activity, which is all that shows who changed the policy file meanwhile.
        self._project.store.keep_settings(workspace.reviewed_settings)

    def take_baseline(self, session_id: str) -> bool:
        """Start a session's journal, unless it has one."""
        if (journal := self._project.store.journal(session_id)).exists():
            return False
        self.observe()
        self._database.commit()
        uncovered = {path: why.value for path, why in self._snapshot.uncovered().items()}
        facts = (self._repo.worktree_name, self._database.git_state().head, self._snapshot.file_count)
        journal.start(records.BaselineLine(1, session_id, *facts, uncovered))
        return True

    def begin(self, call: Call) -> None:
        is_scanned, activity = self.take_baseline(call.session), call.as_activity()
        if call.path:
            paths = self._named_paths(call, call.path)
            self.observe_paths(paths)
            activity.named = {path: states.to_record(self._snapshot.capture(path)) for path in paths}
        else:
            if not is_scanned:
                self.observe()
            facts = self._facts(call)
            activity.memos = [kind.note_start(facts) for kind in resources.TYPES]
        self._database.set_activity(call.key(), activity)

    def finish(self, call: Call) -> list[Resource]:
        """Record what a call did, and return it."""
        activity = self._database.activities().get(call.key())
        found: list[Resource] = []
        if activity is None or not self._project.store.journal(call.session).exists():
            self.take_baseline(call.session)
            self._note_gap(call.as_activity(), Reason("store-lost-during-call"))
        else:
            found = (
                self._finish_anywhere(call, activity)
                if activity.named is None
                else self._finish_named(activity)
            )
        self._database.set_activity(call.key(), None)
        self._flush()
        return found

    def abandon(self, call: Call) -> None:
        """A call whose end could not be recorded must not go on claiming changes."""
        if activity := self._database.activities().get(call.key()):
            self._database.set_activity(call.key(), replace(activity, processes=[]))

    def claim(self, call: Call) -> list[Resource]:
        """Give a session whatever changed since the last scan."""
        self._database.set_activity(call.key(), call.as_activity())
        found = self.observe()
        self._database.set_activity(call.key(), None)
        return found

    def _finish_named(self, activity: Activity) -> list[Resource]:
        earlier = {path: states.from_record(state) for path, state in (activity.named or {}).items()}
        self._snapshot.refresh(earlier)
        changes = [Change(path, state, self._snapshot.capture(path)) for path, state in earlier.items()]
        for change in changes:
            if not self._snapshot.reaches(change.path):  # In an ignored directory, it stays covered.
                self._database.set_named_path(change.path, states.to_record(change.after))
        found = resources.from_changes([change for change in changes if change.before != change.after])
        self._write(activity, found, doubtful=self._database.git_state().unsettled)
        return found

    def _finish_anywhere(self, call: Call, activity: Activity) -> list[Resource]:
        scanned, facts = self.observe(call), self._facts(call)
        memos = zip(resources.TYPES, activity.memos or (), strict=False)
        others = [resource for kind, memo in memos for resource in kind.find(facts, memo)]
        is_alone = len(attribution.suspects(self._database.activities().values(), call.id)) <= 1
        self._write(
            activity, others, doubtful=() if is_alone else {other.name for other in others if other.change}
        )
        if started := [other.process for other in others if isinstance(other, StartedProcess)]:
            self._database.set_activity(
                call.key("job"), replace(activity, processes=started, is_job=True, memos=None)
            )
        return scanned + others

    def observe_paths(self, paths: list[str]) -> None:
        self._attribute(self._snapshot.refresh(paths), self._database.activities().values(), set())
        self._flush()

    def observe(self, finishing: Call | None = None) -> list[Resource]:
        """Scan, and attribute what changed."""
        activities, now = self._database.activities(), time.time_ns()
        changes = self._snapshot.scan(self._database.last_scan_ns()) + self._named_changes()
        old, new = self._database.git_state(), git_state.read(self._repo)
        doubtful = git_state.doubtful_paths(self._repo, old, new) if activities else set()
        if new.head == old.head:
            new.own_base = old.own_base
        elif new.head and activities:
            moves = head_moves.HeadMoves(self._project, self._database.contents, old, new.head)
            changes, new.own_base = moves.without_gits_part(changes, but=doubtful), moves.own_base
            for activity in {activity.session: activity for activity in activities.values()}.values():
                self._append(activity, records.HeadLine(activity.turn, old.head or "nothing", new.head))
        self._database.set_scanned(now, new)
        found = self._attribute(changes, activities.values(), doubtful, finishing)
        for key, activity in activities.items():
            if not activity.is_alive:
                self._database.set_activity(key, None)
                if not activity.is_job:
                    self._note_gap(activity, Reason("call-unended"))
        self._flush()
        return found

    def _named_changes(self) -> list[Change]:
        """At the paths that edit tools have named where no scan goes."""
        changes = []
        for path, record in self._database.named_paths().items():
            is_behind_link = any(os.path.islink(self._repo.root / parent) for parent in files.parents(path))
            if is_behind_link or self._snapshot.reaches(path):
                self._database.set_named_path(path, None)
                continue
            change = Change(path, states.from_record(record), self._snapshot.capture(path))
            if change.before != change.after:
                changes.append(change)
            if change.before != change.after or change.after == ABSENT:
                self._database.set_named_path(
                    path, None if change.after == ABSENT else states.to_record(change.after)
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
        being_edited = {path for activity in activities if activity.is_alive for path in activity.named or ()}
        doubtful = doubtful | attribution.doubtful_paths(changes)
        found = resources.from_changes(
            [change for change in changes if change.path not in being_edited and _is_recorded(change)]
        )
        if finishing:
            facts = self._facts(finishing)
            for kind in resources.TYPES:
                found = kind.recognise(found, facts)
        suspects = attribution.suspects(activities, finishing.id if finishing else None)
        for activity in suspects:
            own = [
                resource for resource in found if activity.named is None or resource.name in activity.named
            ]
            is_certain = attribution.is_certain(activity, suspects)
            self._write(
                activity, own, doubtful=doubtful if is_certain else {resource.name for resource in own}
            )
            for change in changes:
                if change.after == ABSENT and coverage.is_nested_git(change.path):
                    self._note_gap(activity, Reason("nested-history-lost", path=change.path))
        return found

    def _write(self, activity: Activity, found: list[Resource], *, doubtful: Collection[str]) -> None:
        for certain in (True, False):
            if some := [
                resource.to_record() for resource in found if (resource.name not in doubtful) == certain
            ]:
                self._append(
                    activity, records.CallLine(activity.turn, activity.call, activity.tool, certain, some)
                )

    def _append(self, activity: Activity, line: records.JournalLine) -> None:
        self._unwritten.append(records.PendingLine(activity.session, line))

    def _flush(self) -> None:
        lines, self._unwritten = self._unwritten, []
        self._project.store.record(self._database, lines)

    def _note_gap(self, activity: Activity, reason: Reason) -> None:
        self._append(activity, records.GapLine(activity.turn, activity.tool, reason))

    def _named_paths(self, call: Call, named: Path) -> list[str]:
        """The file that an edit tool will write, and any directory that it will have to create."""
        root, paths = self._repo.root, list[str]()
        # If it is a symlink, the tool may replace the link or write to its target.
        for spelling in {Path(os.path.realpath(named.parent), named.name), Path(os.path.realpath(named))}:
            path = spelling.relative_to(root).as_posix() if spelling.is_relative_to(root) else ""
            if not path or files.escape_reason(path):
                self._note_gap(call.as_activity(), Reason("wrote-outside", path=self._mask(str(spelling))))
            elif not any(map(coverage.is_nobodys, path.split("/"))):
                paths += [
                    *(parent for parent in files.parents(path) if not os.path.lexists(root / parent)),
                    path,
                ]
        return paths

    def _mask(self, text: str) -> str:
        return str(redaction.mask(text, self._project.rules_for_names))

    def _facts(self, call: Call) -> CallFacts:
        directories = [
            path for path, why in self._snapshot.uncovered().items() if why is Why.DEPENDENCY_DIRECTORY
        ]
        return CallFacts(
            root=self._repo.root,
            cwd=call.cwd,
            agent=call.agent,
            command=call.command,
            dependency_directories=directories,
            mask=self._mask,
            fingerprint=self._project.store.fingerprint,
            host_environment=call.host_environment,
        )


def _is_recorded(change: Change) -> bool:
    """A new dependency directory is recorded as its packages, and a .git is nobody's."""
    is_new_dependencies = (
        change.before == ABSENT and states.why_uncovered(change.after) is Why.DEPENDENCY_DIRECTORY
    )
    return not is_new_dependencies and not coverage.is_nested_git(change.path)
