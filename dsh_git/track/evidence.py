"""Whose a change is: the session's by proof or by one guess, someone else's by proof, or else uncertain."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from dsh_git.store.records import Reach, Rival, Role


class Verdict(IntEnum):
    """Whose a change is, in the order of how surely it is the session's."""

    SOMEONE_ELSE = auto()
    UNCERTAIN = auto()
    GUESSED = auto()
    PROVED = auto()

    @property
    def is_sessions(self) -> bool:
        return self >= Verdict.GUESSED


class Timing(Enum):
    """What the call's processes were doing when the file was written."""

    QUIET = auto()  # They wrote nothing at all.
    NO_FILES = auto()  # They wrote to pipes, or added to a page that was not on the disk yet.
    MIXED = auto()  # It was written more than once, at a quiet moment and at a busy one.
    BUSY = auto()
    UNTOLD = auto()  # The change writes no bytes, as a removal, so it has no moment.
    UNSEEN = auto()  # This system does not count writes, or the processes were out of sight.


@dataclass(frozen=True)
class Evidence:
    """What is known about one change and one call that was running."""

    roles: frozenset[Role]  # How the programs that we know cover it.
    reach: Reach  # What else the call may write.
    timing: Timing = Timing.UNSEEN
    has_ended_well: bool = True  # Otherwise the call may have been over by then, or is a background job.
    is_edit_tool: bool = False
    runs_checks: bool = False  # A test run, a build or a server is part of the call.
    rival: Rival = "none"  # Whether another session's call could have made it, or claims it.
    is_contested: bool = False  # Someone else has changed this worktree lately.
    is_removal: bool = False
    is_source_edit: bool = False  # Of a source file that Git tracks.
    is_layout_only: bool = False
    is_gits_version: bool = False
    is_artifact: bool = False
    is_mentioned: bool = False  # By an unknown program's arguments, source or output.
    is_in_burst: bool = False  # With several other files, in a folder that is new.
    is_short: bool = False  # The call had under a second in which it can have written this.
    is_nearly_claimed: bool = False  # The command writes a file of that name elsewhere.


def weigh(facts: Evidence) -> Verdict:
    """Return whose a change is, as far as one call's evidence tells."""
    if _is_someone_elses(facts):
        return Verdict.SOMEONE_ELSE
    is_disputed = facts.timing in (Timing.QUIET, Timing.MIXED) or facts.rival == "claims"
    if is_disputed or not facts.has_ended_well:
        return Verdict.UNCERTAIN
    if _is_proved(facts):
        return Verdict.PROVED
    return Verdict.GUESSED if _may_be_guessed(facts) else Verdict.UNCERTAIN


def _is_someone_elses(facts: Evidence) -> bool:
    if facts.roles or facts.timing is Timing.MIXED:
        return False
    if facts.is_edit_tool or facts.rival == "claims":
        return True
    # A quiet moment clears no unknown program, which may have left our sight or written earlier.
    if facts.is_removal or facts.reach == "anything":
        return False
    if facts.timing is Timing.QUIET:
        return True
    if facts.reach == "nothing":
        return facts.timing is not Timing.BUSY and not facts.is_nearly_claimed
    return facts.timing is Timing.UNSEEN and facts.is_source_edit


def _is_proved(facts: Evidence) -> bool:
    """Tell whether a program that we know accounts for the change."""
    is_named = "names" in facts.roles
    is_managed = "manages" in facts.roles and facts.timing is not Timing.NO_FILES
    is_formatted = "formats" in facts.roles and facts.is_layout_only
    is_restored = "restores" in facts.roles and facts.is_gits_version
    is_own_artifact = facts.is_artifact and facts.reach != "nothing" and facts.rival == "none"
    return any((is_named, is_managed, is_formatted, is_restored, is_own_artifact))


def _may_be_guessed(facts: Evidence) -> bool:
    """Tell whether an unknown program is the only suspect, and some sign points to it.

    A program that rewrites files counts as an unknown one, for the files that it may touch.
    """
    has_suspect = facts.reach == "anything" or not facts.roles.isdisjoint(("formats", "fixes", "rewrites"))
    is_alone = not facts.runs_checks and not facts.is_contested and facts.rival == "none"
    is_pointed_at = (facts.is_mentioned or facts.is_in_burst) and facts.timing is not Timing.NO_FILES
    return has_suspect and is_alone and (facts.is_short or is_pointed_at)
