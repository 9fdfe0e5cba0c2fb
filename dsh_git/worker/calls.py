"""Tracking the tool calls that the plugin reports."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dsh_git.actions import model_notices, rollback, track
from dsh_git.actions.project import Project
from dsh_git.config import POLICY_FILE
from dsh_git.errors import DshGitError
from dsh_git.git import repository
from dsh_git.host import companion, tools
from dsh_git.host.store import Store, default_home
from dsh_git.jsontext import Object
from dsh_git.tracking.recorder import Call
from dsh_git.tracking.snapshot import BudgetError

_RETRY_BUDGET_SECONDS = 300


class Calls:
    def __init__(self) -> None:
        self._home = default_home()
        self._projects: dict[Path, tuple[object, Project]] = {}
        self._running: dict[str, list[tuple[Project, Call]]] = {}
        self._unended: list[tuple[Project, Call]] = []
        self._with_jobs: dict[Path, tuple[Project, float]] = {}
        self._over_budget: dict[Path, tuple[float, BudgetError]] = {}

    def _project_at(self, directory: Path) -> Project | None:
        """The repository around a directory, if `git dsh install` was run there.

        The list of those is in the host's home, because an agent can write anything into `.git`.
        """
        root = next(
            (path for path in (directory, *directory.parents) if os.path.lexists(path / ".git")), None
        )
        if root is None:
            return None
        stamp = [os.stat(path).st_mtime_ns for path in (root / POLICY_FILE, root / ".env") if path.exists()]
        if root not in self._projects or self._projects[root][0] != stamp:
            with suppress(DshGitError):
                if (repo := repository.find(root)) and repo.root == root:
                    self._projects[root] = stamp, Project(repo)
                    self._over_budget.pop(root, None)
        project = self._projects[root][1] if root in self._projects else None
        if (
            project
            and companion.is_registered(self._home, project.repo.common_dir)
            and project.is_installed()
        ):
            return project
        return self._project_at(root.parent) if root != root.parent else None

    def _projects_for(self, request: Object) -> list[Project]:
        """The session's own repository, or if it has none, those inside its directory."""
        directories = [Path(os.path.realpath(request[key])) for key in ("home", "cwd") if request.get(key)]
        found = [self._project_at(directory) for directory in directories]
        if directories and not found[0]:
            inside = (
                root for root in companion.registered_roots(self._home) if root.is_relative_to(directories[0])
            )
            found += map(self._project_at, inside)
        return list(
            {project.repo.root: project for project in found if project and project.policy.tracking}.values()
        )

    def _conversation(self, request: Object) -> str:
        """The plugin names the furthest ancestor that the host has loaded."""
        session = str(request["session"])
        while session != request["agent"] and (stored := Store(self._home).find(session)) and stored.parent:
            session = stored.parent
        return session

    def before(self, request: Object) -> Object:
        self._abandon_unended()
        tool, arguments = request["tool"], request.get("args")
        if not tools.can_write(tool, arguments) or not (projects := self._projects_for(request)):
            return {}
        cwd = Path(os.path.realpath(Path(request["cwd"], tools.working_directory(arguments))))
        path = cwd / os.path.expanduser(named) if (named := tools.named_path(tool, arguments)) else None
        if path and len(projects) > 1:
            projects = [
                one for one in projects if Path(os.path.realpath(path)).is_relative_to(one.repo.root)
            ][-1:]
        command = tools.shell_command(tool, arguments)
        call = Call(
            self._conversation(request),
            request["agent"],
            request["call"],
            request.get("turn") or 0,
            tool,
            cwd,
            path,
            command,
            request["environment"],
        )
        begun = self._running[f"{request['agent']} {request['call']}"] = []
        for project in projects:
            self._begin(project, call)
            begun.append((project, call))
        return {}

    def _begin(self, project: Project, call: Call) -> None:
        since, refusal = self._over_budget.get(project.repo.root, (0.0, None))
        if refusal and time.monotonic() - since < _RETRY_BUDGET_SECONDS:
            raise refusal
        try:
            track.begin(project, call)
        except BudgetError as error:
            self._refuse(project, error)

    def _refuse(self, project: Project, error: BudgetError) -> None:
        self._over_budget[project.repo.root] = time.monotonic(), error
        sys.stderr.write(f"dsh-git: not tracking: {error.message}\n")
        raise error

    def after(self, request: Object) -> Object:
        begun = self._running.pop(f"{request['agent']} {request['call']}", [])
        self._unended += begun
        try:
            for project, call in begun:
                self._finish(project, call, request["environment"])
        finally:
            self._abandon_unended()
        return {}

    def _finish(self, project: Project, call: Call, environment: dict[str, str]) -> None:
        try:
            found = track.finish(project, replace(call, host_environment=environment))
            self._unended.remove((project, call))
            if any(resource.type == "process" for resource in found):
                self._with_jobs.setdefault(project.repo.root, (project, time.monotonic()))
            track.enforce_budget(project, call.session)
        except BudgetError as error:
            self._refuse(project, error)

    def _abandon_unended(self) -> None:
        """While we live, a call that we failed to finish would look as if it were still running."""
        while self._unended:
            track.abandon(*self._unended[-1])
            self._unended.pop()

    def step(self, request: Object) -> Object:
        if request.get("agent") != request.get("session"):
            return {}
        notices = (model_notices.take(project, request["session"]) for project in self._projects_for(request))
        return {"notice": "".join(notices)}

    def start(self, _request: Object) -> Object:
        for root in companion.registered_roots(self._home):
            with suppress(DshGitError, OSError):
                if (project := self._project_at(root)) and project.policy.resume_rollback:
                    for worktree in filter(None, map(self._project_at, project.worktrees)):
                        rollback.resume_interrupted(worktree)
        return {}

    def watch_jobs(self, *, closing: bool = False) -> None:
        self._abandon_unended()
        for root, (project, scanned) in list(self._with_jobs.items()):
            interval = project.policy.scan_interval
            is_due = closing or 0 < interval <= time.monotonic() - scanned
            del self._with_jobs[root]
            with suppress(DshGitError, OSError):
                if track.watch_jobs(project, is_due=is_due):
                    self._with_jobs[root] = project, time.monotonic() if is_due else scanned
