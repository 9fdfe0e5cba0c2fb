"""Tracking the tool calls that the plugin reports."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dsh_git import rollback, track, trash
from dsh_git.config import TrackingSettings
from dsh_git.errors import DshGitError
from dsh_git.host import tools
from dsh_git.journal.resources import StartedProcess
from dsh_git.jsontext import Object
from dsh_git.project import Project
from dsh_git.store import Home
from dsh_git.system import processes
from dsh_git.track import BudgetError, Call, CallMonitor
from dsh_git.worker.projects import Projects

_RETRY_BUDGET_SECONDS = 300
_JOB_START_SECONDS = 2


class _Refusal(NamedTuple):
    """A scan that ran over a limit. It is not tried again at once, unless the limits change."""

    error: BudgetError
    time: float
    settings: TrackingSettings


class _Begun(NamedTuple):
    """A running call, in one of the worktrees that it is tracked in."""

    project: Project
    call: Call
    monitor: CallMonitor


class Calls:
    """The calls and jobs of one host. The methods that take a request answer the plugin's of that name."""

    def __init__(self) -> None:
        self._projects = Projects()
        self._running: dict[str, list[_Begun]] = {}
        self._unended: list[tuple[Project, Call]] = []
        self._with_jobs: dict[Path, tuple[Project, float]] = {}
        self._refusals: dict[Path, _Refusal] = {}

    def before(self, request: Object) -> Object:
        """Begin to track a call, in each worktree that it may write to."""
        self._abandon_unended()
        if not tools.can_write(request["tool"], request.get("args")):
            return {}
        failures: list[DshGitError] = []
        projects = self._projects.of_request(request, failures)
        if projects:
            call = _call_of(request)
            projects = self._with_other_worktrees(_concerned(projects, call), call, failures)
            self._begin(_key_of(request), call, projects)
            if _edits_one_of(projects, call):
                return {}
        if failures:
            raise failures[0]  # The plugin notes a gap. What was begun goes on until `after`.
        return {}

    def _begin(self, key: str, call: Call, projects: list[Project]) -> None:
        begun: list[_Begun] = []
        self._running[key] = begun
        for project in projects:
            self._repeat_recent_refusal(project)
            with self._within_budget(project):
                begun.append(_Begun(project, call, track.begin(project, call)))
        if call.script.text:
            for one in begun:
                one.monitor.watch(os.getppid(), lambda pid: processes.is_of_call(pid, call.agent, call.mark))

    def _repeat_recent_refusal(self, project: Project) -> None:
        refusal = self._refusals.get(project.repo.root)
        if refusal is None:
            return
        is_recent = time.monotonic() - refusal.time < _RETRY_BUDGET_SECONDS
        if is_recent and refusal.settings == project.settings_in_force():
            raise refusal.error

    def _with_other_worktrees(
        self, projects: list[Project], call: Call, failures: list[DshGitError]
    ) -> list[Project]:
        by_root = {project.repo.root: project for project in projects}
        for project in projects:
            for other in track.others_to_track(project, call):
                if checked := self._projects.usable_around(other.repo.root, failures):
                    by_root.setdefault(checked.repo.root, checked)
        return [project for project in by_root.values() if project.settings_in_force().tracking]

    def after(self, request: Object) -> Object:
        """Record what a call has changed."""
        begun = self._running.pop(_key_of(request), [])
        if begun and request.get("succeeded") and tools.starts_job(request.get("args")):
            _wait_for_job(begun[0].call)
        for project, call, monitor in begun:
            monitor.stop()
            monitor.output = request.get("output") or ""
            self._unended.append((project, call))
        try:
            for one in begun:
                with self._within_budget(one.project):
                    self._finish(one, request["environment"])
        finally:
            self._abandon_unended()
        return {}

    def _finish(self, begun: _Begun, host_environment: dict[str, str]) -> None:
        project, call, monitor = begun
        found = track.finish(project, replace(call, host_environment=host_environment), monitor)
        self._unended.remove((project, call))
        if any(isinstance(attribution.resource, StartedProcess) for attribution in found):
            self._with_jobs.setdefault(project.repo.root, (project, time.monotonic()))
        if project.repo.root.is_dir():
            trash.gc.keep_within_limit(project, call.session)

    @contextmanager
    def _within_budget(self, project: Project) -> Iterator[None]:
        """Remember a scan in the block that runs over a limit, and say so."""
        try:
            yield
        except BudgetError as error:
            self._refusals[project.repo.root] = _Refusal(error, time.monotonic(), project.settings_in_force())
            sys.stderr.write(f"dsh-git: not tracking: {error}\n")
            raise

    def _abandon_unended(self) -> None:
        """Give up the calls that we failed to finish. While we live, they would seem to be running."""
        while self._unended:
            track.abandon(*self._unended[-1])
            self._unended.pop()

    def step(self, request: Object) -> Object:
        """Return what the model is to be told of rollbacks. A subagent is told nothing."""
        if request.get("agent") != request.get("session"):
            return {}
        projects = self._projects.of_request(request, failures=[])  # A notice that is not taken waits.
        notices = [rollback.model_notices.take(project, request["session"]) for project in projects]
        return {"notice": "".join(notices)}

    def start(self, _request: Object) -> Object:
        """Finish the rollbacks that were interrupted."""
        for project in self._projects.resuming():
            for root in project.worktrees:
                with suppress(DshGitError, OSError):  # Its intent stays, and `status` shows it.
                    if worktree := self._projects.around(root):
                        rollback.resume_interrupted(worktree)
        return {}

    def watch_jobs(self, *, closing: bool = False) -> None:
        """Scan each worktree with a background job, if the job has ended or a scan is due."""
        self._abandon_unended()
        for root, (project, scanned) in list(self._with_jobs.items()):
            del self._with_jobs[root]
            # The job stays on record, so the next call's scan or a rollback's finds what it has changed.
            with suppress(DshGitError, OSError):
                is_due = closing or _is_scan_due(project, scanned)
                if track.watch_jobs(project, is_due=is_due):
                    last_scan = time.monotonic() if is_due else scanned
                    self._with_jobs[root] = (project, last_scan)


def _is_scan_due(project: Project, last_scan: float) -> bool:
    return 0 < project.settings_in_force().scan_interval <= time.monotonic() - last_scan


def _key_of(request: Object) -> str:
    return f"{request['agent']} {request['call']}"


def _call_of(request: Object) -> Call:
    tool = request["tool"]
    arguments = request.get("args")
    cwd = _directory_of(request)
    named = tools.named_path(tool, arguments)
    return Call(
        session=_session_of(request),
        agent=request["agent"],
        id=request["call"],
        turn=request.get("turn") or 0,
        tool=tool,
        cwd=cwd,
        path=cwd / named if named else None,
        script=tools.shell_script(tool, arguments),
        host_environment=request["environment"],
    )


def _concerned(projects: list[Project], call: Call) -> list[Project]:
    """Return the projects that a call may write to. Of several repositories, an edit concerns only one."""
    repositories = {project.repo.common_dir for project in projects}
    if not call.path or len(repositories) <= 1:
        return projects
    path = Path(os.path.realpath(call.path))
    holding = [project for project in projects if path.is_relative_to(project.repo.root)]
    return holding[-1:] or [project for project in projects if track.others_named_by(project, call)]


def _edits_one_of(projects: list[Project], call: Call) -> bool:
    """Tell whether a call writes only one file, which is in one of these projects."""
    if not call.path:
        return False
    path = Path(os.path.realpath(call.path))
    return any(path.is_relative_to(project.repo.root) for project in projects)


def _directory_of(request: Object) -> Path:
    """Return the directory in which a call runs. A shell that lives on may have changed its own."""
    arguments = request.get("args")
    if tools.may_keep_directory(request["tool"], arguments):
        if directory := processes.shell_directory(os.getppid(), request["agent"]):
            return directory
    return Path(os.path.realpath(Path(request["cwd"], tools.working_directory(arguments))))


def _wait_for_job(call: Call) -> None:
    """Wait until a job's process exists, since in the sandbox it is announced before that.

    One that is never seen has ended.
    """
    deadline = time.monotonic() + _JOB_START_SECONDS
    while time.monotonic() < deadline and not processes.carrying(call.mark):
        time.sleep(0.02)


def _session_of(request: Object) -> str:
    """Return the id of the conversation that a call belongs to.

    The plugin names the furthest ancestor that the host has loaded, which may be a subagent itself.
    """
    session_id = str(request["session"])
    logs = Home().host_logs()
    while session_id != request["agent"]:
        log = logs.find(session_id)
        if not log or not log.parent:
            break
        session_id = log.parent
    return session_id
