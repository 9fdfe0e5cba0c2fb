"""Writing each change to the journal of the session that made it.

Every session shares one snapshot of the worktree. Whenever a call starts or ends, the snapshot is
brought up to date, Git's part is taken out of what changed, and the rest is weighed against whatever
was running meanwhile.
"""

import glob
import os
import time
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from dsh_git import files, platforms, redaction
from dsh_git.journal import Change, resources, states
from dsh_git.journal.resources import CallFacts, StartedProcess
from dsh_git.journal.states import ABSENT, UncoveredReason
from dsh_git.messages import Reason
from dsh_git.store import JOURNAL_VERSION, records
from dsh_git.store.records import Activity, Claim, Claims, Doubt
from dsh_git.track import call_start, change_facts, claims, coverage, git_state, staged_work, worktrees
from dsh_git.track.call import Call
from dsh_git.track.call_monitor import CallMonitor
from dsh_git.track.evidence import Verdict
from dsh_git.track.git_changes import GitChanges, Remainder
from dsh_git.track.git_moves import GitMoves
from dsh_git.track.journal_writer import Attribution, Ending, JournalWriter
from dsh_git.track.workspace import Workspace


class Recorder:
    """The recorder of calls' starts and ends, and of scans between them, in one open workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._project = workspace.project
        self._repo = workspace.project.repo
        self._database = workspace.database
        self._snapshot = workspace.snapshot
        self._journals = JournalWriter(workspace)
        # Recording can end an activity, which is all that shows who changed the policy file meanwhile.
        self._project.store.keep_settings(workspace.reviewed_settings)

    def take_baseline(self, session_id: str) -> bool:
        """Start a session's journal, unless it has one. Tell whether it was started."""
        mark = self._project.store.worktree_marks.mark_this_one()
        journal = self._project.store.journals.here(session_id)
        if journal.exists():
            return False
        self.observe()
        self._database.commit()
        uncovered = {path: why.value for path, why in self._snapshot.uncovered().items()}
        baseline = records.BaselineLine(
            version=JOURNAL_VERSION,
            session=session_id,
            worktree=self._repo.worktree_name,
            head=self._database.git_state().head,
            files=self._snapshot.file_count,
            uncovered=uncovered,
            mark=mark or UNSET,
        )
        journal.start(baseline)
        return True

    def begin(self, call: Call, monitor: CallMonitor) -> None:
        """Bring the snapshot up to date, and record that a call is running."""
        is_scanned = self.take_baseline(call.session)
        activity = call.as_activity()
        if call.path:
            self._begin_named(activity, self._named_paths(call, call.path))
        else:
            if not is_scanned:
                self.observe()
            self._begin_anywhere(activity, call, monitor)
        self._journals.note_start(activity)
        self._journals.flush()
        activity.started_ns = time.time_ns()
        self._database.set_activity(call.key(), activity)

    def _begin_named(self, activity: Activity, paths: list[str]) -> None:
        """Note the states of the paths that an edit tool will write."""
        self.observe_paths(paths)
        activity.named = {path: states.to_record(self._snapshot.capture(path)) for path in paths}
        writes = [Claim(pattern=glob.escape(path), role="names", effects=[*claims.ANY]) for path in paths]
        activity.claims = Claims(writes=writes, reach="nothing")

    def _begin_anywhere(self, activity: Activity, call: Call, monitor: CallMonitor) -> None:
        """Note what a call that may write anywhere claims, and copy what it may destroy beyond the scans."""
        facts = self._facts(call)
        activity.memos = [kind.note_start(facts) for kind in resources.TYPES]
        activity.claims = monitor.command.claims
        activity.command = call_start.summary(self._project, call.script.text)
        skipped = self._snapshot.uncovered()
        activity.sources = call_start.uncovered_sources(self._workspace, monitor, skipped)
        if not call_start.cover_ignored_files(self._workspace, activity.claims, skipped):
            reason = Reason("too-many-ignored-files", count=call_start.MOST_IGNORED_FILES)
            self._journals.note_gap(activity, reason)
        activity.at_risk = worktrees.keep_work_at_risk(self._workspace, call)
        if activity.claims.restores:
            activity.staged = staged_work.keep(self._workspace)

    def finish(self, call: Call, monitor: CallMonitor) -> list[Attribution]:
        """Record what a call did, and return it."""
        activities = self._database.activities()
        ended_ns = monitor.stop()
        activity = activities.get(call.key())
        found: list[Attribution] = []
        if activity is None or not self._project.store.journals.here(call.session).exists():
            self.take_baseline(call.session)
            self._journals.note_gap(call.as_activity(), Reason("store-lost-during-call"))
        elif activity.named is None:
            found = self._finish_anywhere(call, activities, Ending(activity, monitor, ended_ns))
        else:
            found = self._finish_named(activity)
        self._database.set_activity(call.key(), None)
        self._journals.flush()
        return found

    def abandon(self, call: Call) -> None:
        """Keep a call whose end could not be recorded from claiming any more changes."""
        if activity := self._database.activities().get(call.key()):
            self._database.set_activity(call.key(), replace(activity, processes=[]))

    def claim(self, call: Call) -> list[Attribution]:
        """Give a session whatever changed since the last scan."""
        running = self._database.activities()
        activity = call.as_activity()
        ending = Ending(activity, monitor=None, time_ns=time.time_ns())
        found = self._scan(running | {call.key(): activity}, call, ending)
        self._database.set_activity(call.key(), None)
        self._journals.flush()
        return found

    def _finish_named(self, activity: Activity) -> list[Attribution]:
        """Record what an edit tool did to the paths that it named."""
        earlier = {path: states.from_record(state) for path, state in (activity.named or {}).items()}
        self._snapshot.refresh(earlier)
        changes = [Change(path, state, self._snapshot.capture(path)) for path, state in earlier.items()]
        for change in changes:
            if not self._snapshot.reaches(change.path):  # In an ignored directory, it stays covered.
                self._database.set_named_path(change.path, states.to_record(change.after))
        unsettled = self._database.git_state().unsettled
        made = [change for change in changes if change.before != change.after]
        found = []
        for resource in resources.from_changes(made):
            verdict = Verdict.UNCERTAIN if resource.path in unsettled else Verdict.PROVED
            found.append(Attribution(resource, verdict, activity, doubt="unsettled"))
        self._journals.write(found, time.time())
        return found

    def _finish_anywhere(
        self, call: Call, activities: dict[str, Activity], ending: Ending
    ) -> list[Attribution]:
        """Record what a scan finds, the work that the call discarded, and what else it left behind."""
        scanned = self._scan(activities, call, ending)
        facts = self._facts(call)
        for path, change in staged_work.discarded(self._workspace, ending.activity.staged).items():
            reason = Reason("staged-discarded", path=path, copy=change.path)
            self._journals.keep_discarded([change], ending.activity, reason)
        for name, lost in worktrees.work_removed(self._workspace, ending.activity.at_risk).items():
            reason = Reason("worktree-removed", worktree=name, copy=worktrees.folder_for_copies(name))
            self._journals.keep_discarded(lost, ending.activity, reason)
        for root in worktrees.changed_before_covered(self._project, call):
            reason = Reason("wrote-in-other-worktree", path=self._mask(str(root)))
            self._journals.note_gap(ending.activity, reason)
        memos = zip(resources.TYPES, ending.activity.memos or (), strict=False)
        others = [resource for kind, memo in memos for resource in kind.find(facts, memo)]
        if started := [other.process for other in others if isinstance(other, StartedProcess)]:
            job = replace(ending.activity, processes=started, is_job=True, memos=None, seen_changes=[])
            self._database.set_activity(call.key("job"), job)
        return scanned + self._journals.attribute_packages(others, [*activities.values()], ending)

    def observe_paths(self, paths: list[str]) -> None:
        """Look at these paths alone, and attribute what changed."""
        self._attribute(self._snapshot.refresh(paths), self._database.activities(), {})
        self._journals.flush()

    def observe(self) -> None:
        """Scan, and attribute what changed."""
        self._scan(self._database.activities())
        self._journals.flush()

    def _scan(
        self, activities: dict[str, Activity], call: Call | None = None, ending: Ending | None = None
    ) -> list[Attribution]:
        """Scan, take out Git's part, and attribute the rest. Return what goes to the call's session."""
        now = time.time_ns()
        changes = self._snapshot.scan(self._database.last_scan_ns()) + self._named_changes()
        old = self._database.git_state()
        new = git_state.read(self._repo)
        doubts: dict[str, Doubt] = dict.fromkeys((*old.unsettled, *new.unsettled), "unsettled")
        new.own_base = old.own_base if new.head == old.head else None
        rest = Remainder(changes=changes)
        if activities:
            moves = self._git_moves(old, new, activities)
            rest = GitChanges(self._workspace, moves.moves).remainder(changes, but=doubts)
            new.own_base = moves.own_base
            self._journals.head = moves.base
            if moves.has_dropped_stash and rest.unapplied:
                doubts |= {change.path: "stash" for change in rest.unapplied}
                activity = ending.activity if ending else next(iter(activities.values()))
                reason = Reason("stash-dropped", stash=str(old.stash)[:12])
                self._journals.keep_discarded(rest.unapplied, activity, reason)
        if new.head and new.head != old.head:
            self._note_new_head(old.head, new.head, activities)
        self._database.set_scanned(now, new)
        found = self._attribute(rest.changes, activities, doubts, call, ending)
        for parking, parked in rest.set_aside.items():
            self._note_set_aside(parked, parking, [*activities.values()])
        if rest.afterwards:
            found += self._attribute(rest.afterwards, activities, doubts, call, ending)
        self._drop_ended(activities)
        return found

    def _git_moves(
        self, old: records.GitState, new: records.GitState, activities: dict[str, Activity]
    ) -> GitMoves:
        commands = [activity.claims for activity in activities.values()]
        return GitMoves(
            self._repo,
            old,
            new,
            may_commit=any(command.commits or command.reach == "anything" for command in commands),
            applies_stash=any(command.applies_stash for command in commands),
        )

    def _note_new_head(self, old: str | None, new: str, activities: dict[str, Activity]) -> None:
        """Write HEAD's move to the journal of each session that is running, once."""
        turns = {activity.session: activity.turn for activity in activities.values()}
        for session_id, turn in turns.items():
            self._journals.append(session_id, records.HeadLine(turn=turn, start=old or "nothing", end=new))

    def _drop_ended(self, activities: dict[str, Activity]) -> None:
        """Forget the activities whose processes are gone. A call among them leaves a gap."""
        for key, activity in activities.items():
            if not activity.is_alive:
                self._database.set_activity(key, None)
                if not activity.is_job:
                    self._journals.note_gap(activity, Reason("call-unended"))

    def _note_set_aside(
        self, changes: list[Change], parking: records.Parking, activities: list[Activity]
    ) -> None:
        """Record the work that Git put away, for the call that most surely ran it.

        Where no call can have run Git, a person put the work away, and it waits for them.
        """
        findings = []
        for activity in activities:
            if activity.claims.restores or activity.claims.reach == "anything":
                is_certain = activity.claims.restores and activity.is_alive and not activity.is_job
                findings.append((Verdict.PROVED if is_certain else Verdict.UNCERTAIN, activity))
        if findings:
            verdict, activity = max(findings, key=lambda finding: finding[0])
            found = [Attribution(resource, verdict, activity) for resource in resources.from_changes(changes)]
            self._journals.write(found, time.time(), parked_in=parking)

    def _named_changes(self) -> list[Change]:
        """Return the changes at the paths that calls have named where no scan goes."""
        changes = []
        for path, record in self._database.named_paths().items():
            is_behind_link = any(
                platforms.is_link(self._repo.root / parent) for parent in files.parents(path)
            )
            if is_behind_link or self._snapshot.reaches(path):
                self._database.set_named_path(path, None)
                continue
            change = Change(path, states.from_record(record), self._snapshot.capture(path))
            if change.before != change.after:
                changes.append(change)
            if change.after == ABSENT:
                self._database.set_named_path(path, None)
            elif change.before != change.after:
                self._database.set_named_path(path, states.to_record(change.after))
        return changes

    def _attribute(
        self,
        changes: list[Change],
        activities: dict[str, Activity],
        doubts: dict[str, Doubt],
        call: Call | None = None,
        ending: Ending | None = None,
    ) -> list[Attribution]:
        """Weigh changes against the running activities, and return what goes to the call's session."""
        if not activities:
            if changes:
                paths = [change.path for change in changes]
                change_facts.note_others_edits(self._workspace, paths, time.time())
            return []
        everyone = [*activities.values()]
        being_edited = {path for activity in everyone if activity.is_alive for path in activity.named or ()}
        is_known = all(activity.claims.reach != "anything" for activity in everyone)
        doubts = doubts | change_facts.risky(changes, self._snapshot.moved_in, is_command_known=is_known)
        found = resources.from_changes(
            [change for change in changes if change.path not in being_edited and _is_recorded(change)]
        )
        if call and found:
            facts = self._facts(call)
            for kind in resources.TYPES:
                found = kind.recognise(found, facts)
        findings = self._journals.attribute(found, everyone, doubts, ending)
        lost_histories = [
            change.path
            for change in changes
            if change.after == ABSENT and coverage.is_nested_git(change.path)
        ]
        for key, activity in activities.items():
            if activity.seen_changes:
                self._database.set_activity(key, activity)
            if activity.named is None:
                for path in lost_histories:
                    self._journals.note_gap(activity, Reason("nested-history-lost", path=path))
        if call is None:
            return []
        return [finding for finding in findings if finding.activity.session == call.session]

    def _named_paths(self, call: Call, named: Path) -> list[str]:
        """Return the file that an edit tool will write, and any directory that it will have to create."""
        if worktrees.others_named_by(self._project, call):
            return []  # That worktree's own journal has it.
        root = self._repo.root
        paths: list[str] = []
        # If it is a symlink, the tool may replace the link or write to its target.
        for spelling in {Path(os.path.realpath(named.parent), named.name), Path(os.path.realpath(named))}:
            path = spelling.relative_to(root).as_posix() if spelling.is_relative_to(root) else ""
            if not path or files.escape_reason(path):
                reason = Reason("wrote-outside", path=self._mask(str(spelling)))
                self._journals.note_gap(call.as_activity(), reason)
            elif not any(map(coverage.is_nobodys, path.split("/"))):
                paths += [parent for parent in files.parents(path) if not os.path.lexists(root / parent)]
                paths.append(path)
        return paths

    def _mask(self, text: str) -> str:
        return str(redaction.mask(text, self._project.rules_for_names))

    def _facts(self, call: Call) -> CallFacts:
        directories = [
            path
            for path, why in self._snapshot.uncovered().items()
            if why is UncoveredReason.DEPENDENCY_DIRECTORY
        ]
        return CallFacts(
            root=self._repo.root,
            cwd=call.cwd,
            agent=call.agent,
            mark=call.mark,
            script=call.script,
            dependency_directories=directories,
            mask=self._mask,
            fingerprint=self._project.store.fingerprint,
            host_environment=call.host_environment,
        )


def _is_recorded(change: Change) -> bool:
    """Tell whether a change is recorded as it is.

    A new dependency directory is recorded as its packages, and a .git is nobody's.
    """
    is_new_dependencies = (
        change.before == ABSENT and states.why_uncovered(change.after) is UncoveredReason.DEPENDENCY_DIRECTORY
    )
    return not is_new_dependencies and not coverage.is_nested_git(change.path)
