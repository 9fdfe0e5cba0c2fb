"""The installs that a rollback passes over."""

from collections.abc import Sequence
from pathlib import Path

from dsh_git.journal import Entry
from dsh_git.journal.resources import Package
from dsh_git.messages import Reason
from dsh_git.system import packages


def reinstalled(entries: Sequence[Entry]) -> set[str]:
    """Return the keys of installs that only put back a package which the session had removed."""
    removed: set[tuple[str, str]] = set()
    own: set[tuple[str, str]] = set()
    keys = set()
    for entry in entries:
        resource = entry.resource
        if not isinstance(resource, Package):
            continue
        directory = resource.details.directory
        package = (directory, resource.name)
        if resource.action == "removed" and package not in own:
            removed |= {package, (directory, directory)}  # What has no package's name bears the directory's.
        elif resource.action == "installed" and package in removed:
            keys.add(entry.key)
        elif resource.action == "installed":
            own.add(package)
    return keys


def needed(entries: Sequence[Entry], root: Path) -> tuple[set[str], list[Reason]]:
    """Return the keys of installs that a remaining package depends on, and why each stays."""
    by_directory: dict[str, list[Entry]] = {}
    for entry in entries:
        if isinstance(entry.resource, Package) and entry.change:
            by_directory.setdefault(entry.resource.details.directory, []).append(entry)
    keys: set[str] = set()
    notes = []
    for directory, installs in by_directory.items():
        leaving = {entry.resource.name for entry in installs}
        users = packages.needed_by_the_rest(root / directory, leaving)
        notes += [Reason("package-needed", name=name, user=user) for name, user in sorted(users.items())]
        # A venv's own files, which bear its name, are needed by whatever is left in it.
        is_new_venv = any(entry.path == f"{directory}/pyvenv.cfg" for entry in installs)
        if is_new_venv:
            if rest := packages.inventory(root / directory).packages.keys() - leaving:
                notes.append(Reason("package-needed", name=directory, user=min(rest)))
                users |= dict.fromkeys((directory, "pip", "setuptools"), "")
        keys |= {entry.key for entry in installs if entry.resource.name in users}
    return keys, notes
