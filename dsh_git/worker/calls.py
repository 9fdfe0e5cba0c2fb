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


class Calls:
    def __init__(self) -> None:
        self._projects = Projects()
        self._running: dict[str, list[tuple[Project, Call, CallMonitor]]] = {}
        self._unended: list[tuple[Project, Call]] = []
        self._with_jobs: dict[Path, tuple[Project, float]] = {}
        self._refusals: dict[Path, _Refusal] = {}

    def before(self, request: Object) -> Object:
        self._abandon_unended()
        tool, arguments = request["tool"], request.get("args")
        if not tools.can_write(tool, arguments) or not (projects := self._projects.of_request(request)):
            return {}
        cwd = _directory_of(request)
        path = cwd / named if (named := tools.named_path(tool, arguments)) else None
        if path and len({project.repo.common_dir for project in projects}) > 1:
            projects = [
                project
                for project in projects
                if Path(os.path.realpath(path)).is_relative_to(project.repo.root)
            ][-1:]
        call = Call(
            session=_session_of(request),
            agent=request["agent"],
            id=request["call"],
            turn=request.get("turn") or 0,
            tool=tool,
            cwd=cwd,
            path=path,
            script=tools.shell_script(tool, arguments),
            host_environment=request["environment"],
        )
        projects = self._with_other_worktrees(projects, call)
        begun = self._running[f"{request['agent']} {request['call']}"] = []
        for project in projects:
            refusal = self._refusals.get(project.repo.root)
            if (
                refusal
                and time.monotonic() - refusal.time < _RETRY_BUDGET_SECONDS
                and refusal.settings == project.settings_in_force()
            ):
                raise refusal.error
            with self._within_budget(project):
                begun.append((project, call, track.begin(project, call)))
        for _, _, monitor in begun if call.script.text else ():
            monitor.watch(os.getppid(), lambda pid: processes.is_of_call(pid, call.agent, call.mark))
        return {}

    def _with_other_worktrees(self, projects: list[Project], call: Call) -> list[Project]:
        by_root = {project.repo.root: project for project in projects}
        for project in projects:
            for other in track.others_to_track(project, call):
                if checked := self._projects.around(other.repo.root):
                    by_root.setdefault(checked.repo.root, checked)
        return [project for project in by_root.values() if project.settings_in_force().tracking]

    def after(self, request: Object) -> Object:
        begun = self._running.pop(f"{request['agent']} {request['call']}", [])
        if begun and request.get("succeeded") and tools.starts_job(request.get("args")):
            _wait_for_job(begun[0][1])
        for project, call, monitor in begun:
            monitor.stop()
            monitor.output = request.get("output") or ""
            self._unended.append((project, call))
        try:
            for project, call, monitor in begun:
                with self._within_budget(project):
                    found = track.finish(
                        project, replace(call, host_environment=request["environment"]), monitor
                    )
                    self._unended.remove((project, call))
                    if any(isinstance(finding.resource, StartedProcess) for finding in found):
                        self._with_jobs.setdefault(project.repo.root, (project, time.monotonic()))
                    if project.repo.root.is_dir():
                        trash.gc.keep_within_limit(project, call.session)
        finally:
            self._abandon_unended()
        return {}

    @contextmanager
    def _within_budget(self, project: Project) -> Iterator[None]:
        try:
            yield
        except BudgetError as error:
            self._refusals[project.repo.root] = _Refusal(error, time.monotonic(), project.settings_in_force())
            sys.stderr.write(f"dsh-git: not tracking: {error}\n")
            raise

    def _abandon_unended(self) -> None:
        """While we live, a call that we failed to finish would look as if it were still running."""
        while self._unended:
            track.abandon(*self._unended[-1])
            self._unended.pop()

    def step(self, request: Object) -> Object:
        if request.get("agent") != request.get("session"):
            return {}
        projects = self._projects.of_request(request)
        return {
            "notice": "".join(
                rollback.model_notices.take(project, request["session"]) for project in projects
            )
        }

    def start(self, _request: Object) -> Object:
        for project in self._projects.resuming():
            for root in project.worktrees:
                with suppress(DshGitError, OSError):
                    if worktree := self._projects.around(root):
                        rollback.resume_interrupted(worktree)
        return {}

    def watch_jobs(self, *, closing: bool = False) -> None:
        self._abandon_unended()
        for root, (project, scanned) in list(self._with_jobs.items()):
            del self._with_jobs[root]
            with suppress(DshGitError, OSError):
                is_due = (
                    closing or 0 < project.settings_in_force().scan_interval <= time.monotonic() - scanned
                )
                if track.watch_jobs(project, is_due=is_due):
                    self._with_jobs[root] = project, time.monotonic() if is_due else scanned


def _directory_of(request: Object) -> Path:
    arguments = request.get("args")
    if tools.may_keep_directory(request["tool"], arguments):
        if directory := processes.shell_directory(os.getppid(), request["agent"]):
            return directory
    return Path(os.path.realpath(Path(request["cwd"], tools.working_directory(arguments))))


def _wait_for_job(call: Call) -> None:
    """In the sandbox a job is announced before its process exists. One that is never seen has ended."""
    deadline = time.monotonic() + _JOB_START_SECONDS
    while time.monotonic() < deadline and not processes.carrying(call.mark):
        time.sleep(0.02)


def _session_of(request: Object) -> str:
    """The plugin names the furthest ancestor that the host has loaded, which may be a subagent itself."""
    session_id, logs = str(request["session"]), Home().host_logs()
    while session_id != request["agent"] and (log := logs.find(session_id)) and log.parent:
        session_id = log.parent
    return session_id
