"""Running a plan so that a crash at any point can be finished or reversed.

The order of durable writes: copies of everything that will be replaced, the intent, the worktree,
the journal, and last the intent again.
"""

from dsh_git.errors import DshGitError, InterruptedWorkError, explain
from dsh_git.rollback import intent as intents
from dsh_git.rollback import steps
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.intent import Intent
from dsh_git.rollback.plan import Conflict
from dsh_git.tracking.workspace import Workspace

SETTLE_HINT = "finish it with `git dsh rollback --continue`, or reverse it with `git dsh rollback --abort`"


def require_settled(workspace: Workspace) -> None:
    if unfinished := intents.unfinished(workspace.repo):
        raise DshGitError(f"a rollback of {unfinished.session} was interrupted", hint=SETTLE_HINT)


def start(intent: Intent, workspace: Workspace, disk: Disk) -> list[Conflict]:
    for step in intent.steps:
        if step.before.is_stored:
            found, data = disk.read(step.path)
            if found != step.before:
                raise DshGitError(f"{step.path} changed after the rollback was planned", hint="run it again")
            workspace.contents.keep(data)
        if step.after.content in disk.computed:
            workspace.contents.keep(disk.computed[step.after.content])
    workspace.database.commit()
    try:
        intent.enter("running")
    except OSError:
        intent.path.unlink(missing_ok=True)
        raise
    return settle(intent, workspace, abort=False)


def settle(intent: Intent, workspace: Workspace, *, abort: bool) -> list[Conflict]:
    """Take an intent to its end, or back to its start."""
    try:
        return _settle(intent, workspace, abort=abort)
    except (OSError, DshGitError) as error:
        raise InterruptedWorkError(
            explain(error).message,
            changed="The rollback stopped part-way. Nothing is lost.",
            hint=SETTLE_HINT,
        ) from None


def _settle(intent: Intent, workspace: Workspace, *, abort: bool) -> list[Conflict]:
    if abort != (intent.phase == "aborting"):
        intent.enter("aborting" if abort else "running")
    wanted = [step.inverse() for step in intent.steps] if abort else intent.steps
    failures = steps.carry_out(wanted, Disk(workspace))
    # What we wrote is nobody's work, so the next scan must not find it new.
    workspace.snapshot.refresh(step.path for step in intent.steps)
    workspace.database.commit()
    failed = {failure.path for failure in failures}
    keys = [key for path, keys in intent.entries.items() if path not in failed for key in keys]
    if keys and (journal := workspace.journal(intent.session)).exists():
        is_redo = (intent.kind == "undo") != abort
        journal.append("rollback", {"undone": [] if is_redo else keys, "redone": keys if is_redo else []})
    if intent.reverses and (path := intent.path.with_stem(intent.reverses)).exists():
        intents.read(path).enter("done" if abort or failures else "undone")
    intent.enter("aborted" if abort else "done")
    return failures
