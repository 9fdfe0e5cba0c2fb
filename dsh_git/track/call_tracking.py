"""The start and end of a tracked call, and what is looked at between calls."""

import os

from dsh_git import config
from dsh_git.errors import DshGitError
from dsh_git.journal import Gap
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.store import records
from dsh_git.system import processes
from dsh_git.track.call import Call
from dsh_git.track.call_monitor import CallMonitor
from dsh_git.track.journal_writer import Attribution
from dsh_git.track.recorder import Recorder
from dsh_git.track.workspace import open_workspace


def is_inside_call(project: Project) -> bool:
    """Tell whether this very command was started by one of the repository's tracked calls."""
    if not processes.agent_in(os.environ) or not project.store.has_database():
        return False
    with project.store.database() as database:
        return any(activity.is_alive for activity in database.activities().values())


def accept_policy(project: Project) -> None:
    """Put the policy file's tracking settings in force as they stand, if a person asks."""
    if is_inside_call(project):
        return
    requested = config.read_policy(project.repo.root).requested
    project.store.keep_settings(records.SettingsRecord(requested, requested))
    if project.store.has_database():
        with project.store.database() as database:
            database.drop_signatures()  # What is covered may have changed.


def require_trackable(project: Project) -> None:
    if not project.store.is_installed():
        raise DshGitError("tracking-not-installed")
    if not project.settings_in_force().tracking:
        raise DshGitError("tracking-turned-off")


def begin(project: Project, call: Call) -> CallMonitor:
    """Record a call's start, and return the monitor that `finish` needs.

    The caller may set that to watch, and give it the output.
    """
    monitor = CallMonitor(call.script, call.cwd, project.repo.root)
    require_trackable(project)
    with open_workspace(project) as workspace:
        Recorder(workspace).begin(call, monitor)
    return monitor


def finish(project: Project, call: Call, monitor: CallMonitor) -> list[Attribution]:
    """Record what a call did, and return it."""
    monitor.stop()
    if not project.repo.root.is_dir():  # The call has moved or removed this worktree.
        return []
    with open_workspace(project, after_call=True) as workspace:
        return Recorder(workspace).finish(call, monitor)


def abandon(project: Project, call: Call) -> None:
    """Keep a call whose end could not be recorded from claiming any more changes."""
    with open_workspace(project, after_call=True) as workspace:
        Recorder(workspace).abandon(call)


def unended_calls(project: Project) -> list[Gap]:
    """Return the calls that were killed since the last scan, which will record them as gaps."""
    if not project.store.has_database():
        return []
    with project.store.database() as database:
        calls = [activity for activity in database.activities().values() if not activity.is_job]
    return [
        Gap(call.session, call.turn, call.tool, Reason("call-unended")) for call in calls if not call.is_alive
    ]


def watch_jobs(project: Project, *, is_due: bool) -> bool:
    """Scan if a background job has ended, or if a periodic scan is due. Tell whether any still runs."""
    with open_workspace(project) as workspace:
        alive = [job.is_alive for job in workspace.database.activities().values() if job.is_job]
        if alive and (is_due or not all(alive)):
            Recorder(workspace).observe()
    return any(alive)


def observe_running_calls(project: Project) -> list[str]:
    """Record what the running calls have changed so far, in every worktree, and return their ids."""
    found = []
    for worktree in project.every_worktree():
        with open_workspace(worktree) as workspace:
            activities = workspace.database.activities().values()
            calls = [call.call for call in activities if call.is_alive and not call.is_job]
            if calls:
                Recorder(workspace).observe()
        found += calls
    return found


def catch_up(project: Project, session_id: str) -> None:
    """Record what an unfinished call or job of the session changed. A later hand edit is nobody's."""
    with open_workspace(project) as workspace:
        if any(activity.session == session_id for activity in workspace.database.activities().values()):
            Recorder(workspace).observe()
