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
    resource: Resource
    verdict: Verdict
    activity: Activity
    doubt: Doubt = "no-evidence"


def _may_be_copy(resource: Resource, activity: Activity) -> bool:
    copies = (claim for claim in activity.claims.writes if claim.is_copy)
    is_new = bool(resource.change and resource.change.action == "created")
    return is_new or any(claims.covers(claim, resource.path, "modified") for claim in copies)


class JournalWriter:
    """Collects lines, which `flush` commits together with the scan that they tell of."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._unwritten: list[records.PendingLine] = []
        self.head = workspace.database.git_state().head

    def append(self, session_id: str, line: records.JournalLine) -> None:
        self._unwritten.append(records.PendingLine(session_id, line))

    def flush(self) -> None:
        lines, self._unwritten = self._unwritten, []
        self._workspace.project.store.record(self._workspace.database, lines)

    def write(
        self, findings: Sequence[Attribution], when: float, *, parked_in: records.Parking | None = None
    ) -> None:
        lines: dict[Hashable, records.CallLine] = {}
        for resource, verdict, activity, doubt in findings:
            if verdict is Verdict.SOMEONE_ELSE:
                continue
            call = (activity.turn, activity.call, activity.tool, verdict.is_sessions)
            sources = activity.sources if activity.sources and _may_be_copy(resource, activity) else []
            if (key := (id(activity), verdict, doubt, bool(sources))) not in lines:
                lines[key] = records.CallLine(
                    *call, [], activity.command, self.head, sources, doubt, bool(parked_in), time=when
                )
                lines[key].parked_in = parked_in or UNSET
                lines[key].is_guess = verdict is Verdict.GUESSED
                self.append(activity.session, lines[key])
            lines[key].resources.append(resource.to_record())

    def keep_discarded(self, lost: list[Change], activity: Activity, reason: Reason) -> None:
        """Work that only Git held, so no rollback brings it back unasked. The journal keeps a copy."""
        found, now = resources.from_changes(lost), time.time()
        self.write([Attribution(resource, Verdict.UNCERTAIN, activity, "stash") for resource in found], now)
        self.append(activity.session, records.VerdictLine([], [(now, resource.path) for resource in found]))
        self.note_gap(activity, reason)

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

        A call that is still running gets it as uncertain, and keeps the seen_change until it ends.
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
                verdicts = attribution.verdicts(
                    own, [call_monitor.recorded_evidence(activity, seen_change) for seen_change in own]
                )
                if activity.is_alive and not activity.is_job:
                    activity.seen_changes += [
                        seen_change
                        for seen_change, verdict in zip(own, verdicts, strict=True)
                        if verdict is Verdict.UNCERTAIN
                    ]
            for resource, seen_change, verdict in zip(found, own, verdicts, strict=True):
                if (key := (activity.session, resource.path)) not in best or verdict > best[key].verdict:
                    best[key] = Attribution(
                        resource, verdict, activity, attribution.why_uncertain(activity, seen_change)
                    )
        # What is plainly one session's is no other's.
        owned = {finding.resource.path for finding in best.values() if finding.verdict.is_sessions}
        findings = [
            finding
            for (_, path), finding in best.items()
            if finding.verdict > (Verdict.UNCERTAIN if path in owned else Verdict.SOMEONE_ELSE)
        ]
        self.write(findings, now)
        written = {finding.resource.path for finding in findings}
        for activity in activities:
            activity.seen_changes = [
                seen_change
                for seen_change in activity.seen_changes
                if seen_change.time != now or seen_change.change.path not in owned
            ]
        change_facts.note_others_edits(
            self._workspace, [resource.path for resource in found if resource.path not in written], now
        )
        return findings

    def _final_verdicts(self, ending: Ending, latest: list[SeenChange]) -> list[Verdict]:
        """Weigh the last scan's changes. The call's earlier ones are settled in passing."""
        if ending.monitor is None:
            return [Verdict.UNCERTAIN if seen_change.doubt else Verdict.PROVED for seen_change in latest]
        earlier = ending.activity.seen_changes
        everything = [*earlier, *latest]
        verdicts = attribution.verdicts(
            everything, ending.monitor.evidence(ending.activity, everything, ending.time_ns)
        )
        line, cleared = records.VerdictLine([], []), dict[str, list[tuple[float, str]]]()
        for seen_change, verdict in zip(earlier, verdicts, strict=False):
            if verdict is Verdict.GUESSED:
                line.guessed.append((seen_change.time, seen_change.change.path))
            if verdict.is_sessions:
                line.own.append((seen_change.time, seen_change.change.path))
                for session in seen_change.rival_sessions:
                    cleared.setdefault(session, []).append(line.own[-1])
            elif verdict is Verdict.SOMEONE_ELSE and not seen_change.has_siblings:
                line.others.append((seen_change.time, seen_change.change.path))
        if line.own or line.others:
            self.append(ending.activity.session, line)
        for session, places in cleared.items():
            self.append(session, records.VerdictLine([], places))
        return verdicts[len(earlier) :]

    def attribute_packages(
        self, found: list[Resource], activities: Sequence[Activity], ending: Ending
    ) -> list[Attribution]:
        """An installation stands or falls as a whole."""
        activity, now = ending.activity, time.time()
        is_only_cache = all(
            change_facts.is_cache(resource.path)
            for resource in found
            if resource.change and resource.change.is_of_package
        )
        seen = attribution.as_seen_by(
            activity,
            [
                SeenChange(now, resource.change.to_record(), is_artifact=is_only_cache)
                for resource in found
                if resource.change
            ],
            activities,
        )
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
