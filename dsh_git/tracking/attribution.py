"""From the evidence about each change to a verdict for each session. Nothing here reads or writes."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from dsh_git import files
from dsh_git.journal import Change
from dsh_git.journal.states import Copied
from dsh_git.store.records import Activity, Doubt, Rival, Sighting
from dsh_git.tracking import witness
from dsh_git.tracking.evidence import Evidence, Verdict, weigh


def as_seen_by(
    activity: Activity, sightings: Sequence[Sighting], everyone: Collection[Activity]
) -> list[Sighting]:
    """The same sightings, with what else was running beside this activity."""
    # An edit tool that is running records its own paths.
    others = [other for other in everyone if other is not activity and other.named is None]

    def standing(other: Activity, sighting: Sighting) -> Rival:
        roles = witness.roles_seen(other.claims, sighting)
        if "names" in roles and other.is_alive and not other.is_job:
            return "claims"
        return "possible" if roles or other.claims.reach != "nothing" else "none"

    seen, sessions = [], sorted({other.session for other in others} - {activity.session})
    for sighting in sightings:
        rivals = {standing(other, sighting) for other in others if other.session != activity.session}
        rival: Rival = "claims" if "claims" in rivals else "possible" if "possible" in rivals else "none"
        siblings = (standing(other, sighting) for other in others if other.session == activity.session)
        seen.append(
            replace(
                sighting,
                rival=rival,
                rival_sessions=sessions,
                has_siblings=any(kind != "none" for kind in siblings),
            )
        )
    return seen


def verdicts(sightings: Sequence[Sighting], evidence: Sequence[Evidence]) -> list[Verdict]:
    """The two ends of a move go together, and a directory goes with what it holds."""
    found = [weigh(facts) for facts in evidence]
    index_of = {(sighting.time, sighting.change.path): index for index, sighting in enumerate(sightings)}
    for index, sighting in enumerate(sightings):
        other = index_of.get((sighting.time, sighting.other_end or ""))
        if other is None:
            continue
        weaker, stronger = sorted((found[index], found[other]))
        if weaker is not Verdict.SOMEONE_ELSE or stronger is Verdict.UNCERTAIN:
            found[index] = found[other] = stronger
    inside: dict[int, Verdict] = {}
    for index, sighting in sorted(enumerate(sightings), key=lambda pair: pair[1].change.path, reverse=True):
        is_only_folder = not any(
            isinstance(side, Copied) for side in Change.from_record(sighting.change).sides
        )
        if index in inside and is_only_folder and "names" not in evidence[index].roles:
            found[index] = inside[index]
        for parent in files.parents(sighting.change.path)[-1:]:
            if (above := index_of.get((sighting.time, parent))) is not None:
                inside[above] = max(found[index], inside.get(above, Verdict.SOMEONE_ELSE))
    return [
        Verdict.UNCERTAIN if verdict.is_sessions and sighting.doubt else verdict
        for verdict, sighting in zip(found, sightings, strict=True)
    ]


def why_uncertain(activity: Activity, sighting: Sighting) -> Doubt:
    if sighting.doubt:
        return sighting.doubt
    if activity.is_job or not activity.is_alive:
        return "job" if activity.is_job else "killed"
    return "no-evidence" if sighting.rival == "none" else "overlap"
