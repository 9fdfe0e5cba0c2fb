"""Our plugin in DSH's home, which all installed repositories share."""

import json
from pathlib import Path

from dsh_git import files, shipped
from dsh_git.errors import DshGitError
from dsh_git.host import patch_file
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.store import Home, records

_MANIFEST = {
    "name": "dsh-git",
    "version": "1.0.0",
    "type": "module",
    "exports": {".": "./plugin.mjs", "./client": "./client.js", "./package.json": "./package.json"},
    "dsh": {"client": {"platform": "web"}},
}


def _write_if_changed(path: Path, data: bytes) -> None:
    """Write a file only if it would change.

    A running host reloads the plugin whenever a file is written, which closes our views.
    """
    if not path.exists() or path.read_bytes() != data:
        files.write(path, [data])


def install(project: Project) -> None:
    """Write the plugin's files, register the repository, and only then have DSH mount the plugin."""
    home = project.home
    project.store.is_registered()  # If it was moved, its former places are noted.
    earlier = home.plugin_settings.read()
    patch = patch_file.path_in(home.dsh_home)
    made_patch_file = earlier.made_patch_file if earlier else not patch.exists()
    settings = records.PluginSettings(
        command=[*shipped.python_command(), "-m", "dsh_git.worker", str(home.dsh_home)],
        tools=json.loads(shipped.read("tools.json")),
        made_patch_file=made_patch_file,
    )
    home.plugin_settings.write(settings)
    # A manifest that names a missing client would stop the host.
    _write_if_changed(home.plugin_client, shipped.read("client.js").encode())
    _write_if_changed(home.plugin_manifest, json.dumps(_MANIFEST).encode())
    _write_if_changed(home.plugin, shipped.read("plugin.mjs").encode())
    project.store.register()
    patch_file.mount(home.dsh_home)


def uninstall(home: Home) -> None:
    """Unmount the plugin and remove its files. DSH's patch file goes too, if we made it and it is empty."""
    settings = home.plugin_settings.read()
    patch = patch_file.path_in(home.dsh_home)
    patch_file.unmount(home.dsh_home)
    if settings and settings.made_patch_file and patch.read_bytes() == b"[]\n":
        files.remove(patch)
    home.remove_plugin()


def problem(project: Project) -> Reason | None:
    """Return why the host would not track this repository as this release does, if it would not."""
    home = project.home
    if not project.store.is_registered():
        return Reason("plugin-not-installed")
    try:
        is_mounted = patch_file.is_mounted(home.dsh_home)
        settings = home.plugin_settings.read()
    except DshGitError as error:
        return error.reason
    if not is_mounted:
        return Reason("plugin-not-mounted", path=patch_file.path_in(home.dsh_home))
    if not (settings and home.plugin.exists() and home.plugin_manifest.exists()):
        return Reason("plugin-files-missing", path=home.folder)
    if not Path(settings.command[0]).exists():
        return Reason("plugin-python-gone", python=settings.command[0])
    return Reason("plugin-outdated") if is_outdated(home) else None


def is_outdated(home: Home) -> bool:
    """Tell whether another release of dsh-git wrote the plugin's files."""
    return any(
        not path.exists() or path.read_text(encoding="utf-8") != shipped.read(path.name)
        for path in (home.plugin, home.plugin_client)
    )
