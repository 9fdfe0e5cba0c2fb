"""Tracking tool calls, from the host's plugin or from `git dsh track`."""

import os
import shlex
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dsh_git import limits
from dsh_git.actions import changes, gc, trash
from dsh_git.actions.project import Project
from dsh_git.config import POLICY_FILE
from dsh_git.errors import DshGitError, explain
from dsh_git.redaction.redactor import mask
from dsh_git.tracking import database, processes, workspace
from dsh_git.tracking.journal import Entry, Journal, Resource
from dsh_git.tracking.recorder import UNENDED, Call, Recorder, running
from dsh_git.tracking.snapshot import BudgetError


@dataclass(frozen=True)
class Tracked:
    session: str
    turn: int
    took_baseline: bool
    changes: list[changes.Row]
    status: int = 0
    warning: str = ""


def recorder_for(project: Project, opened: workspace.Workspace) -> Recorder:
    return Recorder(opened, lambda text: str(mask(text, project.rules)))


@contextmanager
def recording(project: Project) -> Iterator[Recorder]:
    with workspace.opened(project.repo, project.policy) as opened:
        yield recorder_for(project, opened)


def require_trackable(project: Project, session: str) -> None:
    if not project.is_installed():
        raise DshGitError(
            "tracking is not turned on in this repository", hint="run `git dsh install --no-host`"
        )
    if not project.policy.tracking:
        raise DshGitError(f"tracking is turned off in {POLICY_FILE}")
    if (removal := trash.removal_of(project, session)) and removal.purge:
        raise DshGitError(f"{session} was purged", hint="choose another name")
    journal = Journal.of(project.repo.private_dir, session)
    if journal.exists() and journal.baseline()["worktree"] != project.repo.worktree_name:
        raise DshGitError(f"{session} is tracked in another worktree of this repository")


def begin(project: Project, call: Call) -> None:
    require_trackable(project, call.session)
    with recording(project) as recorder:
        recorder.begin(call)


def finish(project: Project, call: Call) -> list[Resource]:
    with recording(project) as recorder:
        return recorder.finish(call)


def abandon(project: Project, call: Call) -> None:
    with recording(project) as recorder:
        recorder.abandon(call)


def unended_calls(project: Project) -> list[dict[str, object]]:
    """Calls that were killed since the last scan, which will record them as gaps."""
    if not database.path_in(project.repo.private_dir).exists():
        return []
    with workspace.opened(project.repo, project.policy) as opened:
        dead = [one for one in running(opened).values() if not one.is_alive and not one.is_job]
    return [{"session": one.session, "turn": one.turn, "tool": one.tool, "reason": UNENDED} for one in dead]


def enforce_budget(project: Project, session: str) -> None:
    limit = project.policy.max_store_size
    if database.path_in(project.repo.private_dir).stat().st_size > limit:
        if gc.collect(project, dry_run=False, spare=session).after > limit:
            raise BudgetError(
                f"the private store is over {limits.describe(limit)} (max_store_size), "
                "and all of it is in use",
                hint=f"purge finished sessions, or raise the limit in {POLICY_FILE}",
            )


def watch_jobs(project: Project, *, is_due: bool) -> bool:
    """Scan if a background job has ended, or if a periodic scan is due. Returns whether any still runs."""
    with workspace.opened(project.repo, project.policy) as opened:
        alive = [job.is_alive for job in running(opened).values() if job.is_job]
        if alive and (is_due or not all(alive)):
            recorder_for(project, opened).observe()
    return any(alive)


def take_last_diff(project: Project, session: str) -> None:
    """Record what an unfinished call or job of the session changed. A later hand edit is nobody's."""
    with workspace.opened(project.repo, project.policy) as opened:
        if any(activity.session == session for activity in running(opened).values()):
            recorder_for(project, opened).observe()


def track(
    project: Project, session: str, command: Sequence[str], cwd: Path, *, output: int | None = None
) -> Tracked:
    """Run a command as one turn. With none, take the baseline or claim what changed since the last scan."""
    require_trackable(project, session)
    journal = Journal.of(project.repo.private_dir, session)
    is_first = not journal.exists()
    turn = 1 if is_first else journal.read().last_turn + 1
    is_script = (
        len(command) > 2 and Path(command[0]).name in ("sh", "bash", "zsh") and command[1].endswith("c")
    )
    text = command[2] if is_script else shlex.join(command)
    call = Call(
        session, session, f"track-{os.urandom(4).hex()}", turn, "track", cwd, None, text, dict(os.environ)
    )
    status, warning, found = 0, "", list[Resource]()
    if not command:
        with recording(project) as recorder:
            found = [] if recorder.take_baseline(session) else recorder.claim(call)
    else:
        with recording(project) as recorder:
            recorder.begin(call)
            journal.append_call(
                turn, call.id, call.tool, [], certain=True
            )  # A turn counts even if it changes nothing.
        status = _run(
            command, {"DSH_SESSION_ID": session, processes.WORKTREE: str(project.repo.root)}, output
        )
        try:
            found = finish(project, call)
            enforce_budget(project, session)
        except (DshGitError, OSError) as error:
            warning = explain(error).message
    seen: set[tuple[str, str]] = set()
    entries = [
        Entry("", turn, call.id, call.tool, 0, True, one)
        for one in found
        if changes.is_worth_listing(one, seen)
    ]
    return Tracked(session, turn, is_first, [*map(changes.row_of, entries)], status, warning)


def _run(command: Sequence[str], variables: dict[str, str], output: int | None) -> int:
    """The exit status, as a shell would report it."""
    try:
        process = subprocess.Popen(command, env={**os.environ, **variables}, stdout=output)
    except OSError as error:
        os.write(2, f"git dsh track: cannot run the command: {error.strerror}\n".encode())
        return 127 if isinstance(error, FileNotFoundError) else 126
    # We outlive an interrupted command, to record what it did.
    previous = (
        signal.signal(signal.SIGINT, signal.SIG_IGN),
        signal.signal(signal.SIGTERM, lambda *_: process.terminate()),
    )
    try:
        status = process.wait()
    finally:
        signal.signal(signal.SIGINT, previous[0])
        signal.signal(signal.SIGTERM, previous[1])
    return status if status >= 0 else 128 - status
