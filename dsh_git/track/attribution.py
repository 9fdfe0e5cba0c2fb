"""From the evidence about each change to a verdict for each session. Nothing here reads or writes."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from dsh_git import files
from dsh_git.journal import Change
from dsh_git.journal.states import Copied
from dsh_git.store.records import Activity, Doubt, Rival, SeenChange
from dsh_git.track import call_monitor
from dsh_git.track.evidence import Evidence, Verdict, weigh


def as_seen_by(
    activity: Activity, seen_changes: Sequence[SeenChange], everyone: Collection[Activity]
) -> list[SeenChange]:
    """Return the same changes, with what else was running beside this activity."""
    # An edit tool that is running records its own paths.
    others = [other for other in everyone if other is not activity and other.named is None]

    def standing(other: Activity, seen_change: SeenChange) -> Rival:
        roles = call_monitor.roles_seen(other.claims, seen_change)
        if "names" in roles and other.is_alive and not other.is_job:
            return "claims"
        return "possible" if roles or other.claims.reach != "nothing" else "none"

    seen, sessions = [], sorted({other.session for other in others} - {activity.session})
    for seen_change in seen_changes:
        rivals = {standing(other, seen_change) for other in others if other.session != activity.session}
        rival: Rival = "claims" if "claims" in rivals else "possible" if "possible" in rivals else "none"
        siblings = (standing(other, seen_change) for other in others if other.session == activity.session)
        seen.append(
            replace(
                seen_change,
                rival=rival,
                rival_sessions=sessions,
                has_siblings=any(kind != "none" for kind in siblings),
            )
        )
    return seen


def verdicts(seen_changes: Sequence[SeenChange], evidence: Sequence[Evidence]) -> list[Verdict]:
    """The two ends of a move go together, and a directory goes with what it holds."""
    found = [weigh(facts) for facts in evidence]
    index_of = {
        (seen_change.time, seen_change.change.path): index for index, seen_change in enumerate(seen_changes)
    }
    for index, seen_change in enumerate(seen_changes):
        other = index_of.get((seen_change.time, seen_change.other_end or ""))
        if other is None:
            continue
        weaker, stronger = sorted((found[index], found[other]))
        if weaker is Verdict.UNCERTAIN and stronger is Verdict.PROVED:
            # Writing a file proves nothing of the removal of its like elsewhere.
            found[index] = found[other] = Verdict.UNCERTAIN
        elif weaker is not Verdict.SOMEONE_ELSE or stronger is Verdict.UNCERTAIN:
            found[index] = found[other] = stronger
    inside: dict[int, Verdict] = {}
    for index, seen_change in sorted(
        enumerate(seen_changes), key=lambda pair: pair[1].change.path, reverse=True
    ):
        is_only_folder = not any(
            isinstance(side, Copied) for side in Change.from_record(seen_change.change).sides
        )
        if index in inside and is_only_folder and "names" not in evidence[index].roles:
            found[index] = inside[index]
        for parent in files.parents(seen_change.change.path)[-1:]:
            if (above := index_of.get((seen_change.time, parent))) is not None:
                inside[above] = max(found[index], inside.get(above, Verdict.SOMEONE_ELSE))
    return [
        Verdict.UNCERTAIN if verdict.is_sessions and seen_change.doubt else verdict
        for verdict, seen_change in zip(found, seen_changes, strict=True)
    ]


def why_uncertain(activity: Activity, seen_change: SeenChange) -> Doubt:
    if seen_change.doubt:
        return seen_change.doubt
    if activity.is_job or not activity.is_alive:
        return "job" if activity.is_job else "killed"
    return "no-evidence" if seen_change.rival == "none" else "overlap"
