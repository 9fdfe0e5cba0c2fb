"""Setting a repository up, and putting back what was there."""

import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_git import config, files, host, refs, shipped, store, track
from dsh_git.errors import DshGitError, changing
from dsh_git.exports import file_names
from dsh_git.git import Repository
from dsh_git.messages import Reason
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.setup import hooks, plugin
from dsh_git.store import records
from dsh_git.system import processes

_ATTRIBUTE = f"{file_names.FOLDER}/*.json diff=dsh-git merge=dsh-git\n".encode()
_OUR_ATTRIBUTES = re.compile(rb"(?m)^\.dsh-sessions/\*\.json diff=dsh-git.*\n")


@dataclass(frozen=True)
class Installed:
    """What an install sets up. `host` is DSH's home, if the plugin goes there."""

    hooks: list[hooks.HookHealth]
    remote: str | None
    host: str | None
    tracking: bool
    automatic: bool
    notices: list[Reason]


class InstallPlan(Plan[Installed]):
    """Setting up a repository's hooks, refspec and drivers, and DSH's plugin `with_host`.

    With no `automatic`, that setting stays as it is.
    """

    def __init__(self, project: Project, *, with_host: bool, automatic: bool | None = None) -> None:
        self._project = project
        self._with_host = with_host
        self._automatic = automatic

    def _foresee(self) -> Installed:
        project = self._project
        if self._automatic is not None and processes.agent_in(os.environ):
            raise DshGitError("auto-set-by-session")
        # A policy or a patch file that we cannot read stops us before any change.
        is_tracking = config.read_policy(project.repo.root).requested.tracking
        notices = []
        if self._with_host:
            host.patch_file.is_mounted(project.home.dsh_home)
            if not project.host_logs.root.is_dir() and project.host_logs.host_format() is None:
                notices.append(Reason("no-host-found", home=project.home.dsh_home))
        remote = refs.find_remote(project.repo)
        return Installed(
            hooks=[],
            remote=remote.name if remote else None,
            host=str(project.home.dsh_home) if self._with_host else None,
            tracking=is_tracking,
            automatic=project.store.is_automatic() if self._automatic is None else self._automatic,
            notices=notices,
        )

    def run(self, shown: str | None = None) -> Installed:
        self._require_as_shown(shown)
        planned = self.preview
        project = self._project
        notices = list(planned.notices)
        with changing(Reason("install-incomplete")):
            project.store.installation.write(records.InstallRecord())
            hooks.install(project)
            _remove_refspecs(project.repo)
            if planned.remote:
                refspec = refs.fetch_refspec(planned.remote)
                project.repo.git("config", "--local", "--add", f"remote.{planned.remote}.fetch", refspec)
            _install_drivers(project.repo)
            if self._with_host:
                plugin.install(project)
                unmended = host.notice_repair.mend_store(project.host_logs)
                notices += [Reason("log-not-mended", session=log.id) for log in unmended]
            if self._automatic is not None:
                project.store.set_automatic(is_on=self._automatic)
            track.accept_policy(project)
            store.repositories.remember(project.repo.root)
        return replace(planned, hooks=hooks.health(project), notices=notices)


@dataclass(frozen=True)
class Uninstalled:
    """What an uninstall takes away. The plugin goes with the last repository."""

    plugin_removed: bool


class UninstallPlan(Plan[Uninstalled]):
    """Putting back what an install changed. Data stays."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def _foresee(self) -> Uninstalled:
        project = self._project
        if track.is_inside_call(project):
            raise DshGitError("uninstall-by-session")
        is_last = all(root in project.worktrees for root in project.home.registered_roots())
        return Uninstalled(plugin_removed=is_last and host.patch_file.is_mounted(project.home.dsh_home))

    def run(self, shown: str | None = None) -> Uninstalled:
        self._require_as_shown(shown)
        planned = self.preview
        project = self._project
        with changing(Reason("uninstall-incomplete")):
            hooks.uninstall(project)
            _remove_refspecs(project.repo)
            _uninstall_drivers(project.repo)
            project.store.set_automatic(is_on=False)
            project.store.registration.remove()
            project.store.installation.remove()
            store.repositories.forget(project.repo.root)
            if planned.plugin_removed:
                plugin.uninstall(project.home)
        return planned


def installed_roots(home: store.Home) -> list[Path]:
    """Return the repositories in which dsh-git is installed, and that still exist."""
    roots = {*home.registered_roots(), *store.repositories.roots()}
    return sorted(root for root in roots if (root / ".git").exists())


def _remove_refspecs(repo: Repository) -> None:
    for name in repo.text("remote").splitlines():
        repo.maybe("config", "--local", "--unset-all", f"remote.{name}.fetch", r"^\+refs/dsh/sessions/\*:")


def _attributes_path(repo: Repository) -> Path:
    return repo.common_dir / "info" / "attributes"


def _install_drivers(repo: Repository) -> None:
    """Have Git diff and merge exports through dsh-git."""
    command = shlex.join([*shipped.python_command(), "-m", "dsh_git", "hook"])
    # If dsh-git is ever gone, `git diff` must still work.
    textconv = f'f() {{ {command} textconv "$1" || git stripspace < "$1"; }}; f'
    repo.git("config", "--local", "diff.dsh-git.textconv", textconv)
    repo.git("config", "--local", "diff.dsh-git.binary", "true")  # Or `git grep` would print whole events.
    repo.git("config", "--local", "merge.dsh-git.name", "dsh-git: the longer of two versions of a session")
    escaped_command = command.replace("%", "%%")
    merge = f"{escaped_command} merge %O %A %B || git merge-file -L ours -L base -L theirs %A %O %B"
    repo.git("config", "--local", "merge.dsh-git.driver", merge)
    path = _attributes_path(repo)
    existing = path.read_bytes() if path.exists() else b""
    if _ATTRIBUTE not in existing:
        files.make_directory(path.parent, 0o755)
        files.write(path, [_ATTRIBUTE, _OUR_ATTRIBUTES.sub(b"", existing)], 0o644)


def _uninstall_drivers(repo: Repository) -> None:
    for section in ("diff.dsh-git", "merge.dsh-git"):
        repo.maybe("config", "--local", "--remove-section", section)
    path = _attributes_path(repo)
    if not path.exists():
        return
    other_attributes = _OUR_ATTRIBUTES.sub(b"", path.read_bytes())
    if other_attributes:
        files.write(path, [other_attributes], 0o644)
    else:
        files.remove(path)
