"""Running a plan so that a crash at any point can be finished or reversed.

The order of durable writes: copies of everything that will be replaced, the intent, the worktree,
the journal, and last the intent again.
"""

from dsh_git.errors import DshGitError, changing
from dsh_git.journal import states
from dsh_git.journal.states import Copied
from dsh_git.messages import Reason
from dsh_git.rollback import worktree_writes
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.file_steps import Conflict
from dsh_git.rollback.intents import Intent
from dsh_git.store import records
from dsh_git.track import Workspace


def start(intent: Intent, workspace: Workspace, disk: Disk) -> list[Conflict]:
    """Keep the copies, write the intent and carry it out. Return the steps that failed."""
    worktree_writes.require_closed((step.path for step in intent.steps), disk)
    for step in intent.steps:
        if isinstance(step.before, Copied):
            found, data = disk.read(step.path)
            if found != step.before:
                raise DshGitError("path-changed-since-plan", path=step.path)
            workspace.database.contents.keep(data)
        content = states.content_of(step.after)
        if content in disk.computed:
            workspace.database.contents.keep(disk.computed[content])
    workspace.database.commit()
    try:
        intent.enter("running")
    except OSError:
        intent.file.path.unlink(missing_ok=True)
        raise
    return settle(intent, workspace, abort=False)


def settle(intent: Intent, workspace: Workspace, *, abort: bool) -> list[Conflict]:
    """Take an intent to its end, or back to its start."""
    record = intent.record
    store = workspace.project.store
    with changing(Reason("rollback-stopped")):
        was_aborting = record.phase == "aborting"
        if abort != was_aborting:
            intent.enter("aborting" if abort else "running")
        steps = [step.inverse() for step in intent.steps] if abort else intent.steps
        failures = worktree_writes.carry_out(steps, Disk(workspace))
        # What we wrote is nobody's work, so the next scan must not find it new.
        workspace.snapshot.refresh(step.path for step in intent.steps)
        workspace.database.commit()
        _mark_in_journal(record, workspace, failures, abort=abort)
        if record.reverses:
            earlier = store.intent(record.reverses)
            if earlier.exists():
                Intent.read(earlier).enter("done" if abort or failures else "undone")
        intent.enter("aborted" if abort else "done")
    return failures


def _mark_in_journal(
    record: records.IntentRecord, workspace: Workspace, failures: list[Conflict], *, abort: bool
) -> None:
    """Note which of the session's entries are now undone, or are back."""
    failed = {failure.path for failure in failures}
    keys = [key for path, keys in record.entries.items() if path not in failed for key in keys]
    if not keys:
        return
    journal = workspace.project.store.journals.here(record.session)
    if not journal.exists():
        return
    is_undo = record.kind == "undo"
    brings_back = is_undo != abort  # So does an aborted rollback, and an aborted undo does not.
    if brings_back:
        journal.append(records.RollbackLine(undone=[], redone=keys))
    else:
        journal.append(records.RollbackLine(undone=keys, redone=[]))
