"""Whose a change is. Time alone is no evidence: people keep working while an agent's tests run."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from dsh_git.store.records import Reach, Rival, Role


class Verdict(IntEnum):
    SOMEONE_ELSE = auto()
    UNCERTAIN = auto()
    SESSION = auto()


class Timing(Enum):
    """What the call's processes were doing when the file was written."""

    QUIET = auto()  # They wrote nothing at all.
    NO_FILES = auto()  # They wrote only to pipes and terminals.
    MIXED = auto()  # It was written more than once, at a quiet moment and at a busy one.
    BUSY = auto()
    RARELY_BUSY = auto()  # And they seldom wrote, other than when files of the worktree changed.
    UNTOLD = auto()  # This system does not count, or it is a change that writes no bytes.


@dataclass(frozen=True)
class Evidence:
    """About one change and one call that was running."""

    roles: frozenset[Role]  # How the command's claims cover it.
    reach: Reach  # What else the command may write.
    timing: Timing = Timing.UNTOLD
    has_ended_well: bool = True  # Otherwise the call may have been over by then, or is a background job.
    rival: Rival = "none"  # Whether another session's call could have made it, or claims it.
    is_contested: bool = False  # Someone else has been changing that file.
    is_layout_only: bool = False
    adds_words_only: bool = False  # Whole lines, with words that the file did not have. No fixer does that.
    is_gits_version: bool = False
    is_artifact: bool = False
    is_mentioned: bool = False  # By an unknown program's arguments, source or output.
    is_in_burst: bool = False  # With several other files, in a folder that is new.
    is_short: bool = False
    is_timeless: bool = False  # A removal, a move or an ignored folder: no moment of writing is known.
    is_nearly_claimed: bool = False  # The command removes other files, or writes one of that name elsewhere.

    @property
    def was_writing(self) -> bool:
        return self.timing in (Timing.BUSY, Timing.RARELY_BUSY)

    @property
    def is_undisputed(self) -> bool:
        return not self.is_contested and self.rival == "none"

    @property
    def is_plausible(self) -> bool:
        # Adding to a page that is not on the disk yet is not counted as a file's write.
        is_untold = self.timing is Timing.UNTOLD or (self.timing is Timing.NO_FILES and self.is_short)
        return self.was_writing or (is_untold and self.is_undisputed)

    @property
    def is_rewritten(self) -> bool:
        """By a program that may write any such file."""
        is_covered = "rewrites" in self.roles or ("fixes" in self.roles and not self.adds_words_only)
        return (
            is_covered
            and self.is_plausible
            and not self.is_contested
            and (self.is_short or not self.is_timeless)
        )


_Rule = Callable[[Evidence], bool]

# Any one of these makes a change the call's.
PROOFS: dict[str, _Rule] = {
    "the command names it": lambda facts: "names" in facts.roles,
    "a package manager's file": lambda facts: (
        "manages" in facts.roles and facts.timing is not Timing.NO_FILES
    ),
    "a formatter's change": lambda facts: "formats" in facts.roles and facts.is_layout_only,
    "Git's own version": lambda facts: "restores" in facts.roles and facts.is_gits_version,
    "a cache or a build's product": lambda facts: (
        facts.is_artifact and facts.reach != "nothing" and facts.rival == "none"
    ),
    "a rewriter's change": lambda facts: facts.is_rewritten,
}
# These count only for a program that we do not know, and so never for a test run or a build.
SIGNS: dict[str, _Rule] = {
    "it mentions the path": lambda facts: facts.is_mentioned and facts.is_plausible,
    "it filled a new folder": lambda facts: facts.is_in_burst and facts.was_writing,
    "it wrote just then": lambda facts: facts.timing is Timing.RARELY_BUSY and not facts.is_contested,
    "it was too short for a person": lambda facts: (
        facts.is_short and facts.is_plausible and facts.is_undisputed
    ),
}


def weigh(facts: Evidence) -> Verdict:
    if facts.timing is Timing.MIXED:
        return Verdict.UNCERTAIN
    if not facts.roles and facts.reach == "nothing":
        may_be_misread = facts.was_writing or (facts.is_nearly_claimed and facts.timing is not Timing.QUIET)
        return Verdict.UNCERTAIN if may_be_misread and facts.rival != "claims" else Verdict.SOMEONE_ELSE
    if facts.timing is Timing.QUIET:
        # The call may have written it earlier, and someone else last.
        may_be_both = facts.roles - {"restores", "formats"} or facts.is_layout_only or facts.is_gits_version
        return Verdict.UNCERTAIN if facts.roles and may_be_both else Verdict.SOMEONE_ELSE
    if facts.rival == "claims":
        return Verdict.UNCERTAIN if facts.roles else Verdict.SOMEONE_ELSE
    rules = PROOFS | SIGNS if facts.reach == "anything" else PROOFS
    is_shown = facts.has_ended_well and any(rule(facts) for rule in rules.values())
    return Verdict.SESSION if is_shown else Verdict.UNCERTAIN
