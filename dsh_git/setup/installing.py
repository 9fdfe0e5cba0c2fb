"""Setting a repository up, and putting back what was there."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from dsh_git import config, files, host, refs, shipped, store, track
from dsh_git.errors import DshGitError, changing
from dsh_git.exports import naming
from dsh_git.git import Repository
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.setup import hooks, plugin
from dsh_git.store import records
from dsh_git.system import processes

_ATTRIBUTE = f"{naming.FOLDER}/*.json diff=dsh-git merge=dsh-git\n".encode()
_OUR_ATTRIBUTES = re.compile(rb"(?m)^\.dsh-sessions/\*\.json diff=dsh-git.*\n")


@dataclass(frozen=True)
class Installed:
    hooks: list[hooks.HookHealth]
    remote: str | None
    host: str | None
    tracking: bool
    automatic: bool
    notices: list[Reason]


def install(project: Project, *, with_host: bool, dry_run: bool, automatic: bool | None = None) -> Installed:
    """With no `automatic`, that setting stays as it is."""
    if automatic is not None and processes.agent_in(os.environ):
        raise DshGitError("auto-set-by-session")
    repo, remote = project.repo, refs.find_remote(project.repo)
    # A policy or a patch file that we cannot read stops us before any change.
    is_tracking = config.read_policy(project.repo.root).requested.tracking
    if with_host:
        host.patch_file.is_mounted(project.home.dsh_home)
    is_home_unused = not project.host_logs.root.is_dir() and project.host_logs.host_format() is None
    notices = [Reason("no-host-found", home=project.home.dsh_home)] if with_host and is_home_unused else []
    unmended = []
    if not dry_run:
        with changing(Reason("install-incomplete")):
            project.store.installation.write(records.Installation())
            hooks.install(project)
            _remove_refspecs(repo)
            if remote:
                repo.git(
                    "config",
                    "--local",
                    "--add",
                    f"remote.{remote.name}.fetch",
                    refs.fetch_refspec(remote.name),
                )
            _install_drivers(repo)
            if with_host:
                plugin.install(project)
                unmended = host.mending.mend_store(project.host_logs)
            if automatic is not None:
                project.store.set_automatic(is_on=automatic)
            track.accept_policy(project)
            store.repositories.remember(repo.root)
    return Installed(
        hooks=[] if dry_run else hooks.health(project),
        remote=remote.name if remote else None,
        host=str(project.home.dsh_home) if with_host else None,
        tracking=is_tracking,
        automatic=project.store.is_automatic() if automatic is None else automatic,
        notices=notices + [Reason("log-not-mended", session=log.id) for log in unmended],
    )


def uninstall(project: Project, *, dry_run: bool) -> bool:
    """Data stays. Returns whether the plugin went too, which it does with the last repository."""
    repo, home = project.repo, project.home
    if track.is_inside_call(project):
        raise DshGitError("uninstall-by-session")
    is_last = all(root in project.worktrees for root in home.registered_roots())
    takes_plugin = is_last and host.patch_file.is_mounted(home.dsh_home)
    if not dry_run:
        with changing(Reason("uninstall-incomplete")):
            hooks.uninstall(project)
            _remove_refspecs(repo)
            _uninstall_drivers(repo)
            project.store.set_automatic(is_on=False)
            project.store.registration.remove()
            project.store.installation.remove()
            store.repositories.forget(repo.root)
            if takes_plugin:
                plugin.uninstall(home)
    return takes_plugin


def installed_roots(home: store.Home) -> list[Path]:
    roots = {*home.registered_roots(), *store.repositories.roots()}
    return sorted(root for root in roots if (root / ".git").exists())


def _remove_refspecs(repo: Repository) -> None:
    for name in repo.text("remote").splitlines():
        repo.maybe("config", "--local", "--unset-all", f"remote.{name}.fetch", r"^\+refs/dsh/sessions/\*:")


def _attributes_path(repo: Repository) -> Path:
    return repo.common_dir / "info" / "attributes"


def _install_drivers(repo: Repository) -> None:
    command = shlex.join([*shipped.python_command(), "-m", "dsh_git", "hook"])
    # If dsh-git is ever gone, `git diff` must still work.
    repo.git(
        "config", "--local", "diff.dsh-git.textconv", f'f() {{ {command} textconv "$1" || cat "$1"; }}; f'
    )
    repo.git("config", "--local", "diff.dsh-git.binary", "true")  # Or `git grep` would print whole events.
    repo.git("config", "--local", "merge.dsh-git.name", "dsh-git: the longer of two versions of a session")
    merge = (
        f"{command.replace('%', '%%')} merge %O %A %B || git merge-file -L ours -L base -L theirs %A %O %B"
    )
    repo.git("config", "--local", "merge.dsh-git.driver", merge)
    path = _attributes_path(repo)
    if _ATTRIBUTE not in (existing := path.read_bytes() if path.exists() else b""):
        files.make_directory(path.parent, 0o755)
        files.write(path, [_ATTRIBUTE, _OUR_ATTRIBUTES.sub(b"", existing)], 0o644)


def _uninstall_drivers(repo: Repository) -> None:
    for section in ("diff.dsh-git", "merge.dsh-git"):
        repo.maybe("config", "--local", "--remove-section", section)
    if (path := _attributes_path(repo)).exists():
        if rest := _OUR_ATTRIBUTES.sub(b"", path.read_bytes()):
            files.write(path, [rest], 0o644)
        else:
            files.remove(path)
