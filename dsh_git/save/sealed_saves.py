"""Judging the saves that are sealed for others alone. We cannot open them, so the floor speaks for them."""

from dsh_git.errors import InvalidDataError
from dsh_git.save.last_save import LastSave
from dsh_git.save.next_save import NextSave
from dsh_git.save.options import SaveOptions
from dsh_git.save.planner import plan_save
from dsh_git.save.record import HEADER
from dsh_git.sessions import Session


def unfit_blobs(plan: NextSave) -> list[str]:
    """Return the versions, sealed for others alone, that show what the plan or a save since has hidden."""
    note = plan.last.note
    if plan.last.is_sealed_for_others and _hides_more_of_saved_events(plan):
        return list(dict.fromkeys([*note.unfit, *note.seen, note.blob]))
    return note.unfit


def _hides_more_of_saved_events(plan: NextSave) -> bool:
    """Tell from the floor alone whether the plan hides something that the last save showed."""
    floor = plan.last.floor
    if not floor.turns:  # With nothing to compare, only what is asked for now is surely more.
        return plan.options.hides_more
    return _hides_more_texts(plan) or _hides_more_turns(plan) or _has_new_marks(plan)


def _hides_more_texts(plan: NextSave) -> bool:
    """Tell whether a saved event has a text that the floor lacks. A migration gives old texts new places."""
    old = plan.last.floor.record
    new = plan.record_for_floor
    old_places = [*old.taken_out, *old.values]
    lengths = plan.last.note.lengths
    places = []
    for place in {*new.taken_out, *new.values}.difference(old_places):
        if isinstance(place.event, int) and place.event < lengths.get(place.log, HEADER):
            places.append(place)
    if not places:
        return False
    old_texts = set(plan.sources.read(old_places, saved=[]).values())
    texts = plan.sources.read(places, saved=[])
    return any(texts.get(place) not in old_texts for place in places)


def _hides_more_turns(plan: NextSave) -> bool:
    floor = plan.last.floor
    old = floor.record.turns.get(plan.session.id, [])
    new = plan.record_for_floor.turns.get(plan.session.id, [])
    return any(turn <= floor.turns for turn, _ in set(new).difference(old))


def _has_new_marks(plan: NextSave) -> bool:
    """Tell whether a saved event now has the note of a new private file, or a new rule's placeholder."""
    floor = plan.last.floor
    files = set(plan.draft.withheld.files).difference(floor.private_files)
    rules = {(rule.kind, rule.pattern) for rule in plan.session.project.policy.rules}
    marks = [*files, *(f"[REDACTED:{kind}:" for kind, _ in rules.difference(floor.record.rules))]
    if not marks:
        return False
    lengths = plan.last.note.lengths
    return any(
        seq < lengths.get(log.id, 0) for log in plan.export.logs for seq in log.events.seqs_with(*marks)
    )


def unfit_today(session: Session, last: LastSave) -> list[str]:
    """Return the versions that show what a save of the same turns would hide today.

    An original may have hidden more since, or a later turn may have given a secret away.
    """
    if not (last.is_sealed_for_others and session.logs and last.floor.turns):
        return last.note.unfit
    options = SaveOptions(
        private_files=last.floor.record.has_private_files, with_journal=False, last_turn=last.floor.turns
    )
    return unfit_blobs(plan_save(session, options, last))


def require_fit(session: Session, last: LastSave, unfit: list[str]) -> None:
    """Refuse an unpushed save that is out of date, if we cannot open it to bring it up to date."""
    if not last.is_sealed_for_others or not last.ref.is_waiting(session.project.repo):
        return
    assert last.tip and last.tip.export
    policy = session.project.policy
    has_other_readers = policy.seal and {*policy.recipients} != {*last.recipients}
    if has_other_readers or last.tip.export.blob in unfit or last.ref.has_diverged(session.project.repo):
        raise InvalidDataError("sealed-save-behind", session=session.id)
