"""Setting a repository and the host up, and putting back what was there."""

import json
import shlex
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_git import files, shipped
from dsh_git.actions.project import Project
from dsh_git.exports import naming
from dsh_git.gates import hooks
from dsh_git.host import companion, patch_file
from dsh_git.refs import remote, sessions

_ATTRIBUTE = f"{naming.FOLDER}/*.json diff=dsh-git\n".encode()
_PLUGIN_FILES = ("plugin.mjs", "plugin.json", "package.json")
_PLUGIN_TIMES = {"silenceMs": 15_000, "toolSilenceMs": 120_000, "restMs": 60_000}


@dataclass(frozen=True)
class Installed:
    hooks: list[hooks.Health]
    remote: str | None
    host: str | None
    tracking: bool


def install(project: Project, *, with_host: bool, dry_run: bool) -> Installed:
    repo, source = project.repo, remote.find(project.repo)
    tracking = project.policy.tracking
    if with_host:
        patch_file.is_mounted(project.home)  # A patch file that we cannot read stops us before any change.
    if not dry_run:
        files.write_record(project.installation_path, {})
        hooks.install(repo)
        _remove_refspecs(project)
        if source:
            repo.git(
                "config",
                "--local",
                "--add",
                f"remote.{source.name}.fetch",
                sessions.fetch_refspec(source.name),
            )
        _install_textconv(project)
        if with_host:
            _install_plugin(project)
    health = [] if dry_run else [hooks.health(repo, hook) for hook in hooks.HOOKS]
    return Installed(
        health, source.name if source else None, str(project.home) if with_host else None, tracking
    )


def uninstall(project: Project, *, dry_run: bool) -> bool:
    """Data stays. Returns whether the plugin went too, which it does with the last repository."""
    repo, home = project.repo, project.home
    others = [root for root in companion.registered_roots(home) if root not in project.worktrees]
    takes_plugin = not others and patch_file.is_mounted(home)
    if dry_run:
        return takes_plugin
    hooks.uninstall(repo)
    _remove_refspecs(project)
    repo.maybe("config", "--local", "--remove-section", "diff.dsh-git")
    if (attributes := _attributes_path(project)).exists():
        if rest := attributes.read_bytes().replace(_ATTRIBUTE, b""):
            files.write(attributes, [rest], 0o644)
        else:
            files.remove(attributes)
    companion.unregister(home, repo.common_dir)
    files.remove(project.installation_path)
    if takes_plugin:
        _uninstall_plugin(home)
    return takes_plugin


def _remove_refspecs(project: Project) -> None:
    for name in project.repo.text("remote").splitlines():
        project.repo.maybe(
            "config", "--local", "--unset-all", f"remote.{name}.fetch", r"^\+refs/dsh/sessions/\*:"
        )


def _attributes_path(project: Project) -> Path:
    return project.repo.common_dir / "info" / "attributes"


def _install_textconv(project: Project) -> None:
    command = shlex.join([*shipped.python_command(), "-m", "dsh_git", "hook", "textconv"])
    # If dsh-git is ever gone, `git diff` must still work.
    project.repo.git(
        "config", "--local", "diff.dsh-git.textconv", f'f() {{ {command} "$1" || cat "$1"; }}; f'
    )
    path = _attributes_path(project)
    if _ATTRIBUTE not in (existing := path.read_bytes() if path.exists() else b""):
        files.make_directory(path.parent, 0o755)
        files.write(path, [_ATTRIBUTE, existing], 0o644)


def _install_plugin(project: Project) -> None:
    home, folder = project.home, companion.folder(project.home)
    command = [*shipped.python_command(), "-m", "dsh_git.worker", str(home)]
    earlier = files.read_record(folder / "plugin.json")
    made_patch_file = earlier["madePatchFile"] if earlier else not patch_file.path_in(home).exists()
    settings = {
        "command": command,
        "tools": json.loads(shipped.read("tools.json")),
        "madePatchFile": made_patch_file,
    }
    files.write_record(folder / "plugin.json", settings | _PLUGIN_TIMES)
    files.write(folder / "package.json", [b'{"name": "dsh-git", "version": "1.0.0", "type": "module"}\n'])
    files.write(folder / "plugin.mjs", [shipped.read("plugin.mjs").encode()])
    companion.register(home, project.repo.common_dir, project.repo.root)
    patch_file.mount(home)


def _uninstall_plugin(home: Path) -> None:
    folder, patch = companion.folder(home), patch_file.path_in(home)
    settings = files.read_record(folder / "plugin.json") or {}
    patch_file.unmount(home)
    if settings.get("madePatchFile") and patch.read_bytes() == b"[]\n":
        files.remove(patch)
    for name in _PLUGIN_FILES:
        files.remove(folder / name)
    shutil.rmtree(folder / "repositories", ignore_errors=True)
    with suppress(OSError):
        folder.rmdir()


def plugin_problem(project: Project) -> str:
    """Why the host would not track this repository, or nothing if it would."""
    folder = companion.folder(project.home)
    if not companion.is_registered(project.home, project.repo.common_dir):
        return "not installed for this repository"
    if not patch_file.is_mounted(project.home):
        return f"no longer mounted in {patch_file.path_in(project.home)}"
    if not all((folder / name).exists() for name in _PLUGIN_FILES):
        return f"its files are missing from {folder}"
    python = (files.read_record(folder / "plugin.json") or {})["command"][0]
    if not Path(python).exists():
        return f"its Python, {python}, is gone"
    is_current = (folder / "plugin.mjs").read_text(encoding="utf-8") == shipped.read("plugin.mjs")
    return "" if is_current else "from another release of dsh-git"
