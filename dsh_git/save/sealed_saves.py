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
    lengths = plan.last.note.lengths
    old = floor.record
    new = plan.record_for_floor
    for place in {*new.taken_out, *new.values} - {*old.taken_out, *old.values}:
        if isinstance(place.event, int) and place.event < lengths.get(place.log, HEADER):
            return True
    conversation_id = plan.session.id
    new_turns = set(new.turns.get(conversation_id, [])) - set(old.turns.get(conversation_id, []))
    if any(turn <= floor.turns for turn, _ in new_turns):
        return True
    for name in set(plan.draft.withheld.files) - set(floor.private_files):
        for log in plan.export.logs:
            if any(seq < lengths.get(log.id, 0) for seq in log.events.seqs_with(name)):
                return True
    return False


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
