"""Packages that a call installed, upgraded or removed.

Only what is new can be rolled back. Whatever an existing package owns is reported and never touched.
"""

import os
import stat
import time
from collections.abc import Iterator
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from dsh_git import files
from dsh_git.jsontext import Json
from dsh_git.tracking import birth, packages, states
from dsh_git.tracking.journal import Resource
from dsh_git.tracking.packages import Inventory, Package
from dsh_git.tracking.resources import Observation
from dsh_git.tracking.states import ABSENT, Change, State


@lru_cache(maxsize=256)
def _cached_inventory(root: Path, _stamps: tuple[int, ...]) -> Json:
    return asdict(packages.inventory(root))


def _inventory(root: Path) -> Json:
    """Installers add and rename entries, which shows in the containers' own times."""
    try:
        return _cached_inventory(
            root, tuple(os.lstat(root / name).st_ctime_ns for name in packages.containers(root))
        )
    except FileNotFoundError:
        return asdict(Inventory())


def _revive(fields: Json) -> Inventory:
    found = {name: Package(**package) for name, package in fields["packages"].items()}
    return Inventory(fields["containers"], fields["entries"], found)


class DependencyTracker:
    def before(self, seen: Observation) -> Json:
        inventories = {name: _inventory(seen.root / name) for name in seen.dependency_directories}
        return {"time": time.time_ns(), "inventories": inventories}

    def after(self, seen: Observation, memo: Json) -> list[Resource]:
        resources: list[Resource] = []
        earlier = memo["inventories"]
        for directory in dict.fromkeys([*earlier, *seen.dependency_directories]):
            path = seen.root / directory
            old, new = earlier.get(directory, asdict(Inventory())), _inventory(path)
            was_moved_here = directory not in earlier and birth.predates(
                str(path), path.lstat(), memo["time"]
            )
            if old != new and not was_moved_here:
                resources += _compare(seen.root, directory, _revive(old), _revive(new))
        return resources


def _compare(root: Path, directory: str, old: Inventory, new: Inventory) -> Iterator[Resource]:
    for name, package in old.packages.items():
        now = new.packages.get(name)
        if not now or now.version != package.version:
            details = {"in": directory, "before": package.version, "version": now.version if now else None}
            action, owner = ("upgraded", "session_modified") if now else ("removed", "session_deleted")
            yield Resource("dependency", name, action, owner, details=details)
    installed = [name for name in new.packages if name not in old.packages]
    if not installed and old.containers:
        return  # What else appears there is a tool's cache.

    def created(name: str, path: str, state: State) -> Resource:
        details = {"in": directory, "version": new.packages[name].version} if name else {"in": directory}
        change = Change(f"{directory}/{path}".rstrip("/"), ABSENT, state)
        return Resource("dependency", name or directory, "installed", "session_installed", change, details)

    for container in new.containers:
        if container not in old.containers:
            yield created(
                "",
                container,
                State("directory", stat.S_IMODE(os.lstat(root / directory / container).st_mode)),
            )
    for path, name in _new_paths(root / directory, old, new).items():
        if os.path.lexists(root / directory / path):
            yield created(name, path, states.of_package(root / directory / path))


def _new_paths(root: Path, old: Inventory, new: Inventory) -> dict[str, str]:
    """Each path that came with a new package, and that package's name if it has one."""
    owned = {name: packages.files_of(root, package) for name, package in new.packages.items()}
    protected = {
        part for name in old.packages for path in owned.get(name, ()) for part in (path, *files.parents(path))
    }
    fresh = set(new.entries) - set(old.entries) - protected
    paths = dict.fromkeys(sorted(fresh), "")
    for name in new.packages.keys() - old.packages.keys():
        for path in owned[name]:
            parts = (*files.parents(path), path)
            if entry := next((part for part in parts if part in fresh), None):
                paths[entry] = name
            elif path not in protected and any(part in protected for part in parts if part in new.entries):
                paths[path] = name  # Its own file in a namespace that it shares.
    return paths
