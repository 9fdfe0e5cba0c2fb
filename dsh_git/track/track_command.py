"""Running any command as one tracked turn, for agents and scripts other than DSH."""

import errno
import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dsh_git import journal, platforms
from dsh_git.errors import DshGitError, explain
from dsh_git.journal import ChangeRow, Entry
from dsh_git.messages import Reason, quote
from dsh_git.project import Project
from dsh_git.shell import Script, programs
from dsh_git.system import echo, processes
from dsh_git.track import call_tracking, worktrees
from dsh_git.track.call import Call
from dsh_git.track.journal_writer import Attribution
from dsh_git.track.recorder import Recorder
from dsh_git.track.workspace import open_workspace


@dataclass
class TrackedTurn:
    """The result of `git dsh track`.

    `status` is the command's, as a shell would report it. `warning` says why tracking failed.
    """

    session: str
    turn: int
    took_baseline: bool
    changes: list[ChangeRow] = field(default_factory=list)
    status: int = 0
    warning: Reason | None = None
    launch_failure: Reason | None = None


def track(
    project: Project, session_id: str, command: Sequence[str], cwd: Path, *, output: int | None = None
) -> TrackedTurn:
    """Run a command as a session's next turn.

    With no command, take the baseline, or else claim what has changed since the last scan.
    """
    call_tracking.require_trackable(project)
    history = journal.private.read(project, session_id)
    turn = history.last_turn + 1 if history else 1
    result = TrackedTurn(session=session_id, turn=turn, took_baseline=history is None)
    call = Call(
        session=session_id,
        agent=session_id,
        id=f"track-{os.urandom(4).hex()}",
        turn=turn,
        tool="track",
        cwd=cwd,
        script=_script(command),
        host_environment=dict(os.environ),
    )
    found: list[Attribution] = []
    if command:
        found = _run_tracked(project, call, command, output, result)
    else:
        with open_workspace(project) as workspace:
            recorder = Recorder(workspace)
            if not recorder.take_baseline(session_id):
                found = recorder.claim(call)
    result.changes = journal.change_rows(
        Entry(
            key="",
            turn=call.turn,
            call=call.id,
            tool=call.tool,
            time=0,
            certain=finding.verdict.is_sessions,
            resource=finding.resource,
        )
        for finding in found
    )
    return result


def _script(command: Sequence[str]) -> Script:
    """Return the script that `sh -c` is given, or else the command as a line of shell."""
    is_shell = len(command) > 2 and Path(command[0]).name in programs.SHELLS and command[1].endswith("c")
    return Script(command[2] if is_shell else shlex.join(command))


def _run_tracked(
    project: Project, call: Call, command: Sequence[str], output: int | None, result: TrackedTurn
) -> list[Attribution]:
    """Run the command between two scans of each worktree, and put its status and failures in `result`."""
    projects = [project, *worktrees.others_to_track(project, call)]
    monitors = [call_tracking.begin(one, call) for one in projects]
    own_pid = os.getpid()
    variables = {
        processes.SESSION: call.session,
        processes.CALL: call.mark,
        processes.WORKTREE: str(project.repo.root),
    }
    for monitor in monitors:
        monitor.watch(own_pid, lambda pid: pid == own_pid)
    try:
        with echo.overheard(1 if output is None else output) as (descriptor, heard):
            process = _start(command, variables, descriptor)
            result.status = _wait(process)
        for monitor in monitors:
            monitor.stop()
            monitor.output = heard.decode(errors="replace")
    except OSError as error:
        result.status = 127 if isinstance(error, FileNotFoundError) else 126
        result.launch_failure = Reason("command-not-run", complaint=quote(error.strerror or ""))
    found = []
    for one, monitor in zip(projects, monitors, strict=True):
        try:
            found += call_tracking.finish(one, call, monitor)
        except (DshGitError, OSError) as error:
            # The status stays the command's. The next scan records the unended call as a gap.
            result.warning = explain(error).reason
    return found


def _start(command: Sequence[str], variables: dict[str, str], output: int) -> subprocess.Popen[bytes]:
    """Start the command. As in a shell, a name that is nowhere on PATH is not found."""
    try:
        return subprocess.Popen(platforms.command_line(command), env=os.environ | variables, stdout=output)
    except PermissionError as error:
        # The search also ends this way if one folder on PATH is closed to the user, as after `su`.
        was_searched_for = not os.path.dirname(command[0])
        if was_searched_for and shutil.which(command[0], mode=os.F_OK) is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from error
        raise


def _wait(process: subprocess.Popen[bytes]) -> int:
    """Return a process's status as a shell would. We outlive an interrupted one, to record what it did."""
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    on_terminate = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    try:
        status = process.wait()
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        signal.signal(signal.SIGTERM, on_terminate)
    return status if status >= 0 else 128 - status
