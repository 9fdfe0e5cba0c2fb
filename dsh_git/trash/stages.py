"""The stages of a removal and a restore, as tables.

Each stage is written before its step, and each step can be repeated. So a removal that was killed
anywhere is finished by the next one.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from dsh_git.store import records
from dsh_git.trash import steps
from dsh_git.trash.steps import RemovalRun


class Stage(Enum):
    """How far a removal or a restore has come."""

    ACTIVE = auto()
    REQUESTED = auto()
    ROLLING_BACK = auto()
    ROLLED_BACK = auto()
    NOT_ROLLED_BACK = auto()
    SET_ASIDE = auto()
    COMPLETE = auto()
    AWAITING_RETRY = auto()
    RESTORING = auto()

    @staticmethod
    def of(removal: records.Removal) -> "Stage":
        stage = next(stage for stage, state in _STATES.items() if state == removal.state)
        if stage is Stage.NOT_ROLLED_BACK and removal.logs != "in_store":
            return Stage.AWAITING_RETRY
        return stage

    @property
    def state(self) -> records.RemovalState:
        return _STATES[self]

    @property
    def is_interrupted(self) -> bool:
        """Tell whether a record that is found at this stage was left there by a kill."""
        return self in TRANSITIONS


# What is stored and shown for each. Two share a state, and differ in where the logs are.
_STATES: dict[Stage, records.RemovalState] = {
    Stage.ACTIVE: "active",
    Stage.REQUESTED: "delete_requested",
    Stage.ROLLING_BACK: "rolling_back",
    Stage.ROLLED_BACK: "rollback_verified",
    Stage.NOT_ROLLED_BACK: "rollback_failed",
    Stage.SET_ASIDE: "session_deleted",
    Stage.COMPLETE: "complete",
    Stage.AWAITING_RETRY: "rollback_failed",
    Stage.RESTORING: "restoring",
}


class Transition(NamedTuple):
    """The way on from one stage.

    After `step` comes `then`, or `after_failed_rollback` if there is one and the rollback did fail.
    """

    step: Callable[[RemovalRun], None] | None
    then: Stage
    after_failed_rollback: Stage | None = None


TRANSITIONS = {
    Stage.REQUESTED: Transition(None, Stage.ROLLING_BACK),
    Stage.ROLLING_BACK: Transition(steps.roll_back, Stage.ROLLED_BACK, Stage.NOT_ROLLED_BACK),
    Stage.ROLLED_BACK: Transition(steps.set_logs_aside, Stage.SET_ASIDE),
    Stage.NOT_ROLLED_BACK: Transition(steps.set_logs_aside, Stage.SET_ASIDE),
    Stage.SET_ASIDE: Transition(steps.clear_away, Stage.COMPLETE, Stage.AWAITING_RETRY),
    Stage.RESTORING: Transition(steps.bring_back, Stage.ACTIVE),
}

# Where `delete` and `purge` start, by the stage that they find. They refuse any other.
REMOVAL_STARTS = {
    Stage.ACTIVE: Stage.REQUESTED,
    Stage.REQUESTED: Stage.REQUESTED,
    Stage.ROLLING_BACK: Stage.ROLLING_BACK,
    Stage.ROLLED_BACK: Stage.ROLLED_BACK,
    Stage.NOT_ROLLED_BACK: Stage.NOT_ROLLED_BACK,
    Stage.SET_ASIDE: Stage.ROLLED_BACK,  # The session may have gone on since its logs were copied.
    Stage.COMPLETE: Stage.REQUESTED,
    Stage.AWAITING_RETRY: Stage.REQUESTED,
}


def advance(run: RemovalRun, stage: Stage) -> None:
    """Take every step from `stage`, which is on record already, to one where a removal rests."""
    while transition := TRANSITIONS.get(stage):
        if transition.step:
            transition.step(run)
        if run.has_failed and transition.after_failed_rollback:
            stage = transition.after_failed_rollback
        else:
            stage = transition.then
        run.enter(stage.state)
