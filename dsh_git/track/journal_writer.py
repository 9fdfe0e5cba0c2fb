"""Turning verdicts on a scan's changes into lines of the sessions' journals."""

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import UNSET

from dsh_git.journal import Change, resources
from dsh_git.journal.resources import Resource
from dsh_git.messages import Reason
from dsh_git.store import records
from dsh_git.store.records import Activity, Doubt, SeenChange
from dsh_git.track import attribution, call_monitor, change_facts, claims
from dsh_git.track.call_monitor import CallMonitor
from dsh_git.track.evidence import Verdict
from dsh_git.track.workspace import Workspace


class Ending(NamedTuple):
    """The call that has just ended. With no monitor, a person claims everything for it."""

    activity: Activity
    monitor: CallMonitor | None
    time_ns: int


class Attribution(NamedTuple):
    """The verdict on one resource for one activity. `doubt` says why, if it is uncertain."""

    resource: Resource
    verdict: Verdict
    activity: Activity
    doubt: Doubt = "no-evidence"


def _may_be_copy(resource: Resource, activity: Activity) -> bool:
    """Tell whether a resource may hold a copy of one of the activity's sources."""
    copies = (claim for claim in activity.claims.writes if claim.is_copy)
    is_new = bool(resource.change and resource.change.action == "created")
    return is_new or any(claims.covers(claim, resource.path, "modified") for claim in copies)


def _interim_verdicts(activity: Activity, seen_changes: list[SeenChange]) -> list[Verdict]:
    """Weigh changes by an activity's records alone. A running call keeps the uncertain ones for its end."""
    evidence = [call_monitor.recorded_evidence(activity, seen_change) for seen_change in seen_changes]
    verdicts = attribution.verdicts(seen_changes, evidence)
    if activity.is_alive and not activity.is_job:
        for seen_change, verdict in zip(seen_changes, verdicts, strict=True):
            if verdict is Verdict.UNCERTAIN:
                activity.seen_changes.append(seen_change)
    return verdicts


class JournalWriter:
    """A collector of lines, which `flush` commits together with the scan that they tell of."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._unwritten: list[records.PendingLine] = []
        self.head = workspace.database.git_state().head

    def append(self, session_id: str, line: records.JournalLine) -> None:
        self._unwritten.append(records.PendingLine(session_id, line))

    def flush(self) -> None:
        lines = self._unwritten
        self._unwritten = []
        self._workspace.project.store.record(self._workspace.database, lines)

    def write(
        self, findings: Sequence[Attribution], when: float, *, parked_in: records.Parking | None = None
    ) -> None:
        """Add the resources that may be a session's to its journal. Those that are alike share a line."""
        lines: dict[Hashable, records.CallLine] = {}
        for resource, verdict, activity, doubt in findings:
            if verdict is Verdict.SOMEONE_ELSE:
                continue
            sources = activity.sources if activity.sources and _may_be_copy(resource, activity) else []
            key = (id(activity), verdict, doubt, bool(sources))
            if key not in lines:
                lines[key] = records.CallLine(
                    turn=activity.turn,
                    call=activity.call,
                    tool=activity.tool,
                    certain=verdict.is_sessions,
                    resources=[],
                    command=activity.command,
                    head=self.head,
                    sources=sources,
                    doubt=doubt,
                    is_set_aside=bool(parked_in),
                    is_guess=verdict is Verdict.GUESSED,
                    parked_in=parked_in or UNSET,
                    time=when,
                )
                self.append(activity.session, lines[key])
            lines[key].resources.append(resource.to_record())

    def keep_discarded(self, lost: list[Change], activity: Activity, reason: Reason) -> None:
        """Keep a copy of discarded work. Only Git held it, so no rollback brings it back unasked."""
        found = resources.from_changes(lost)
        now = time.time()
        self.write([Attribution(resource, Verdict.UNCERTAIN, activity, "stash") for resource in found], now)
        change_names = [(now, resource.path) for resource in found]
        self.append(activity.session, records.VerdictLine(own=[], others=change_names))
        self.note_gap(activity, reason)

    def note_start(self, activity: Activity) -> None:
        """Record that a call is tracked, so that a rollback can tell which of a log's calls were not."""
        line = records.CallLine(
            turn=activity.turn,
            call=activity.call,
            tool=activity.tool,
            certain=True,
            resources=[],
            is_start=True,
        )
        self.append(activity.session, line)

    def note_gap(self, activity: Activity, reason: Reason) -> None:
        self.append(activity.session, records.GapLine(activity.turn, activity.tool, reason))

    def attribute(
        self,
        found: list[Resource],
        activities: Sequence[Activity],
        doubts: Mapping[str, Doubt],
        ending: Ending | None,
    ) -> list[Attribution]:
        """Write each change to the journal of every session that may have made it, once for each.

        A call that is still running gets it as uncertain, and keeps the change to weigh it again at its end.
        """
        now = time.time()
        seen = change_facts.of(self._workspace, found, activities, now)
        for seen_change in seen:
            seen_change.doubt = doubts.get(seen_change.change.path)
        best: dict[tuple[str, str], Attribution] = {}
        for activity in activities:
            own = attribution.as_seen_by(activity, seen, activities)
            if ending and activity is ending.activity:
                verdicts = self._final_verdicts(ending, own)
            else:
                verdicts = _interim_verdicts(activity, own)
            for resource, seen_change, verdict in zip(found, own, verdicts, strict=True):
                key = (activity.session, resource.path)
                if key not in best or verdict > best[key].verdict:
                    doubt = attribution.why_uncertain(activity, seen_change)
                    best[key] = Attribution(resource, verdict, activity, doubt)
        # What is plainly one session's is no other's.
        owned = {finding.resource.path for finding in best.values() if finding.verdict.is_sessions}
        findings = []
        for (_, path), finding in best.items():
            is_undecided = finding.verdict is Verdict.UNCERTAIN and path not in owned
            if finding.verdict.is_sessions or is_undecided:
                findings.append(finding)
        self.write(findings, now)
        for activity in activities:
            activity.seen_changes = [
                seen_change
                for seen_change in activity.seen_changes
                if seen_change.time != now or seen_change.change.path not in owned
            ]
        written = {finding.resource.path for finding in findings}
        by_others = [resource.path for resource in found if resource.path not in written]
        change_facts.note_others_edits(self._workspace, by_others, now)
        return findings

    def _final_verdicts(self, ending: Ending, latest: list[SeenChange]) -> list[Verdict]:
        """Weigh the last scan's changes. The call's earlier ones are settled in passing."""
        if ending.monitor is None:
            return [Verdict.UNCERTAIN if seen_change.doubt else Verdict.PROVED for seen_change in latest]
        earlier = ending.activity.seen_changes
        everything = [*earlier, *latest]
        evidence = ending.monitor.evidence(ending.activity, everything, ending.time_ns)
        verdicts = attribution.verdicts(everything, evidence)
        self._settle(ending.activity.session, earlier, verdicts[: len(earlier)])
        return verdicts[len(earlier) :]

    def _settle(self, session_id: str, earlier: list[SeenChange], verdicts: list[Verdict]) -> None:
        """Write whose some uncertain changes turned out to be, and clear the rivals of the session's own."""
        line = records.VerdictLine(own=[], others=[])
        cleared: dict[str, list[tuple[float, str]]] = {}
        for seen_change, verdict in zip(earlier, verdicts, strict=True):
            change_name = (seen_change.time, seen_change.change.path)
            if verdict is Verdict.GUESSED:
                line.guessed.append(change_name)
            if verdict.is_sessions:
                line.own.append(change_name)
                for rival in seen_change.rival_sessions:
                    cleared.setdefault(rival, []).append(change_name)
            elif verdict is Verdict.SOMEONE_ELSE and not seen_change.has_siblings:
                line.others.append(change_name)
        if line.own or line.others:
            self.append(session_id, line)
        for rival, change_names in cleared.items():
            self.append(rival, records.VerdictLine(own=[], others=change_names))

    def attribute_packages(
        self, found: list[Resource], activities: Sequence[Activity], ending: Ending
    ) -> list[Attribution]:
        """Write what a call did apart from changing covered files. An installation has one verdict in all."""
        activity = ending.activity
        now = time.time()
        is_only_cache = all(
            change_facts.is_cache(resource.path)
            for resource in found
            if resource.change and resource.change.is_of_package
        )
        changes = [
            SeenChange(time=now, change=resource.change.to_record(), is_artifact=is_only_cache)
            for resource in found
            if resource.change
        ]
        seen = attribution.as_seen_by(activity, changes, activities)
        verdict = Verdict.PROVED
        if seen and ending.monitor:
            evidence = ending.monitor.evidence(activity, seen, ending.time_ns)
            # Any command mentions a name such as `python`, which a venv holds too.
            evidence = [replace(facts, is_mentioned=False) for facts in evidence]
            if activity.claims.installs or ending.monitor.says_install():
                evidence = [replace(facts, roles=facts.roles | {"manages"}) for facts in evidence]
            verdict = max(attribution.verdicts(seen, evidence))
        if any(other.claims.installs and other.session != activity.session for other in activities):
            verdict = min(verdict, Verdict.UNCERTAIN)
        findings = [
            Attribution(resource, verdict if resource.change else Verdict.PROVED, activity)
            for resource in found
        ]
        self.write(findings, now)
        return [finding for finding in findings if finding.verdict is not Verdict.SOMEONE_ELSE]
