"""From the evidence about each change to a verdict for each session. Nothing here reads or writes."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from dsh_git import files
from dsh_git.journal import Change
from dsh_git.journal.states import Copied
from dsh_git.store.records import Activity, Doubt, Rival, SeenChange
from dsh_git.track import call_monitor
from dsh_git.track.evidence import Evidence, Verdict, weigh

_Indexes = dict[tuple[float, str], int]  # Of the seen changes, by their time and path.


def as_seen_by(
    activity: Activity, seen_changes: Sequence[SeenChange], everyone: Collection[Activity]
) -> list[SeenChange]:
    """Return the same changes, with what else was running beside this activity."""
    # An edit tool that is running records its own paths.
    others = [other for other in everyone if other is not activity and other.named is None]
    rivals = [other for other in others if other.session != activity.session]
    siblings = [other for other in others if other.session == activity.session]
    rival_sessions = sorted({rival.session for rival in rivals})
    return [
        replace(
            seen_change,
            rival=_strongest_rivalry(rivals, seen_change),
            rival_sessions=rival_sessions,
            has_siblings=any(_rivalry(sibling, seen_change) != "none" for sibling in siblings),
        )
        for seen_change in seen_changes
    ]


def _rivalry(other: Activity, seen_change: SeenChange) -> Rival:
    """Tell whether another activity claims a change, may have made it, or cannot have."""
    roles = call_monitor.roles_seen(other.claims, seen_change)
    if "names" in roles and other.is_alive and not other.is_job:
        return "claims"
    return "possible" if roles or other.claims.reach != "nothing" else "none"


def _strongest_rivalry(rivals: list[Activity], seen_change: SeenChange) -> Rival:
    kinds = {_rivalry(rival, seen_change) for rival in rivals}
    if "claims" in kinds:
        return "claims"
    return "possible" if "possible" in kinds else "none"


def verdicts(seen_changes: Sequence[SeenChange], evidence: Sequence[Evidence]) -> list[Verdict]:
    """Return each change's verdict. A move's two ends go together, and a directory with what it holds."""
    found = [weigh(facts) for facts in evidence]
    index_of = {
        (seen_change.time, seen_change.change.path): index for index, seen_change in enumerate(seen_changes)
    }
    _join_moves(found, seen_changes, index_of)
    _pass_to_directories(found, seen_changes, evidence, index_of)
    return [
        Verdict.UNCERTAIN if verdict.is_sessions and seen_change.doubt else verdict
        for verdict, seen_change in zip(found, seen_changes, strict=True)
    ]


def _join_moves(found: list[Verdict], seen_changes: Sequence[SeenChange], index_of: _Indexes) -> None:
    """Give both ends of a move one verdict, unless one is the session's and the other someone else's."""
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


def _pass_to_directories(
    found: list[Verdict], seen_changes: Sequence[SeenChange], evidence: Sequence[Evidence], index_of: _Indexes
) -> None:
    """Give each directory that the command does not name the strongest verdict of the changes in it."""
    strongest_inside: dict[int, Verdict] = {}
    contents_first = sorted(enumerate(seen_changes), key=lambda pair: pair[1].change.path, reverse=True)
    for index, seen_change in contents_first:
        sides = Change.from_record(seen_change.change).sides
        is_only_folder = not any(isinstance(side, Copied) for side in sides)
        if index in strongest_inside and is_only_folder and "names" not in evidence[index].roles:
            found[index] = strongest_inside[index]
        parents = files.parents(seen_change.change.path)
        above = index_of.get((seen_change.time, parents[-1])) if parents else None
        if above is not None:
            strongest_inside[above] = max(found[index], strongest_inside.get(above, Verdict.SOMEONE_ELSE))


def why_uncertain(activity: Activity, seen_change: SeenChange) -> Doubt:
    if seen_change.doubt:
        return seen_change.doubt
    if activity.is_job:
        return "job"
    if not activity.is_alive:
        return "killed"
    return "no-evidence" if seen_change.rival == "none" else "overlap"
