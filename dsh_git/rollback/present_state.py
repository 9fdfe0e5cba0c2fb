"""How a session's changes stand now, by file and by turn, after whatever was rolled back."""

from contextlib import suppress
from dataclasses import dataclass, field

from dsh_git import journal
from dsh_git.errors import DshGitError
from dsh_git.journal import Effect, History
from dsh_git.messages import Reason
from dsh_git.rollback import intents, timeline
from dsh_git.rollback.plan import RollbackPlan
from dsh_git.rollback.request import Request
from dsh_git.sessions import Session


@dataclass
class TurnOrPath:
    """A turn, or a path. It links to `others`: the turn's paths, or the path's turns."""

    others: dict[str | int, None] = field(default_factory=dict)
    changes: int = 0
    undone: int = 0


@dataclass(frozen=True)
class PresentState:
    """How a session's changes stand now.

    `conflicts` are those that a rollback would meet, and `overwritten` those that one has forced.
    """

    effect: Effect
    turns: dict[int, TurnOrPath]
    paths: dict[str, TurnOrPath]
    conflicts: dict[str, Reason]
    overwritten: set[str]
    can_undo: bool


def effect(history: History) -> Effect:
    """Return a session's net effect in all of its worktrees that still exist."""
    whole = _effect_in_worktree(history)
    for other in history.elsewhere:
        if other.has_worktree:
            whole.resources.extend(_effect_in_worktree(other).resources)
    return whole


def _effect_in_worktree(history: History) -> Effect:
    rollbacks = intents.standing_rollbacks(history.project, history.session)
    left = {step.path: step.after for intent in rollbacks for step in intent.steps}
    return journal.effect(history, timeline.undone(history), left)


def standing(session: Session) -> PresentState:
    """Return how a session's changes stand now."""
    request = Request("rollback", session)
    history = request.history
    assert history is not None
    whole = history.joined()
    undone = timeline.undone(whole)
    turns: dict[int, TurnOrPath] = {}
    paths: dict[str, TurnOrPath] = {}
    for entry in whole.entries:
        if entry.is_set_aside:
            continue
        turn = turns.setdefault(entry.turn, TurnOrPath())
        if entry.resource.IS_IN_FILES:
            name = entry.prefix + entry.resource.name
            path = paths.setdefault(name, TurnOrPath())
            turn.others[name] = None
            path.others[entry.turn] = None
            for part in (turn, path):
                part.changes += 1
                if entry.key in undone:
                    part.undone += 1
    conflicts = {}
    with suppress(DshGitError):  # As while a call is running. The plan itself then says why.
        report = RollbackPlan(session.project, request).preview
        conflicts = {clash.path: clash.reason for clash in report.conflicts}
    rollbacks = intents.standing_rollbacks(history.project, history.session)
    return PresentState(
        effect=effect(history),
        turns=dict(sorted(turns.items())),
        paths=paths,
        conflicts=conflicts,
        overwritten={path for intent in rollbacks for path in intent.record.overwritten or ()},
        can_undo=intents.can_undo(history.project, history.session),
    )
