"""What `node_modules` and a Python venv hold, without walking them."""

import csv
import email
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from dsh_git import files, platforms


@dataclass
class InstalledPackage:
    """One package. Its `paths` are relative to the dependency directory."""

    version: str
    paths: list[str]


@dataclass
class Inventory:
    """What a dependency directory holds.

    `containers` are the directories that installers add entries to, and `entries` are those entries.
    """

    containers: list[str] = field(default_factory=list)
    entries: list[str] = field(default_factory=list)
    packages: dict[str, InstalledPackage] = field(default_factory=dict)


def _names(directory: Path) -> list[str]:
    """Return a directory's entries. A link, or a directory that cannot be read, has none."""
    try:
        return [] if platforms.is_link(directory) else sorted(os.listdir(directory))
    except OSError:
        return []


def _is_venv(root: Path) -> bool:
    return (root / "pyvenv.cfg").exists()


def _containers(root: Path) -> list[str]:
    """Return the directories that installers add entries to. The first, "", is the root itself."""
    if _is_venv(root):
        patterns = ("bin", "Scripts", "[Ll]ib", "lib/py*", "lib/py*/site-packages", "Lib/site-packages")
        inner = [path.relative_to(root).as_posix() for pattern in patterns for path in root.glob(pattern)]
    else:
        inner = [name for name in _names(root) if name.startswith("@") or name in (".bin", ".pnpm")]
    folders = {name for name in inner if (root / name).is_dir() and not platforms.is_link(root / name)}
    return ["", *sorted(folders)]


def inventory(root: Path) -> Inventory:
    """Return what a dependency directory holds.

    Installers add and rename entries, which shows in the containers' own times. So those key the cache.
    """
    try:
        statuses = (os.lstat(root / name) for name in _containers(root))
        # On Windows, ctime is the time of creation.
        stamps = tuple((status.st_ctime_ns, status.st_mtime_ns) for status in statuses)
        return _inventory(root, stamps)
    except FileNotFoundError:
        return Inventory()


@lru_cache(maxsize=256)
def _inventory(root: Path, _stamps: tuple[tuple[int, int], ...]) -> Inventory:
    found = Inventory(_containers(root))
    listed = (
        f"{container}/{name}".lstrip("/")
        for container in found.containers
        for name in _names(root / container)
    )
    found.entries = [path for path in listed if path not in found.containers]
    if _is_venv(root):
        _add_python_packages(found)
    else:
        _add_node_packages(root, found)
    return found


def _add_node_packages(root: Path, found: Inventory) -> None:
    for entry in found.entries:
        if not entry.startswith("."):
            try:
                version = str(json.loads((root / entry / "package.json").read_bytes())["version"])
            except (OSError, ValueError, KeyError, TypeError):
                version = ""
            found.packages[entry] = InstalledPackage(version, [entry])
    for entry in found.entries:
        if stored := re.fullmatch(r"\.pnpm/(.[^@]*)@([^_(]*).*", entry):
            name = stored[1].replace("+", "/")
            package = found.packages.setdefault(name, InstalledPackage(version=stored[2], paths=[]))
            package.paths.append(entry)
        elif entry.startswith(".bin/") and (root / entry).is_symlink():
            target = re.match(r"\.\./((?:@[^/]+/)?[^/]+)", os.readlink(root / entry))
            if target and target[1] in found.packages:
                found.packages[target[1]].paths.append(entry)


def _add_python_packages(found: Inventory) -> None:
    for entry in found.entries:
        if described := re.fullmatch(r"(.*)/([^/-]+)-([^/]+)\.dist-info", entry):
            found.packages[_python_name(described[2])] = InstalledPackage(described[3], [entry])


def _files_of(root: Path, package: InstalledPackage) -> list[str]:
    """Return a package's paths, with every file that a Python package's RECORD lists."""
    try:
        with open(root / package.paths[0] / "RECORD", newline="", encoding="utf-8", errors="replace") as file:
            recorded = [row[0] for row in csv.reader(file) if row]
    except (OSError, csv.Error):
        return package.paths
    site = package.paths[0].rpartition("/")[0]
    paths = (
        os.path.normpath(f"{site}/{path}").replace(os.sep, "/")
        for path in recorded
        if not os.path.isabs(path)
    )
    return [*package.paths, *(path for path in paths if not path.startswith(".."))]


def new_paths(root: Path, old: Inventory, new: Inventory) -> dict[str, str]:
    """Return each path that came with a new package, and that package's name if it has one."""
    owned = {name: _files_of(root, package) for name, package in new.packages.items()}
    of_old_packages = (path for name in old.packages for path in owned.get(name, ()))
    protected = {part for path in of_old_packages for part in (path, *files.parents(path))}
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


def needed_by_the_rest(root: Path, leaving: set[str]) -> dict[str, str]:
    """Return those of `leaving` that a remaining package needs, directly or not, each with one that does."""
    installed = inventory(root).packages
    requirements = _python_requirements if _is_venv(root) else _node_requirements
    users: dict[str, str] = {}
    waiting = [(name, "") for name in sorted(installed.keys() - leaving)]
    visited = set()
    while waiting:
        user, its_extra = waiting.pop()
        if (user, its_extra) in visited or user not in installed:
            continue
        visited.add((user, its_extra))
        for path in installed[user].paths:
            for name, extras in requirements(root / path, its_extra):
                waiting += [(name, extra) for extra in ("", *extras)]
                if name in leaving and name in installed and name != user:
                    users.setdefault(name, user)
    return users


def _python_requirements(folder: Path, extra: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each package that this one requires, with the extras that are asked of it.

    A marker other than an extra's is taken to hold.
    """
    with suppress(OSError):
        headers = email.message_from_string((folder / "METADATA").read_text("utf-8", "replace"))
        for line in headers.get_all("Requires-Dist", ()):
            only_for = re.findall(r"""extra\s*==\s*['"]([^'"]+)""", line)
            applies = not only_for or extra in only_for
            required = re.match(r"\s*([\w.-]+)\s*(?:\[([^]]*)\])?", line)
            if required and applies:
                yield _python_name(required[1]), re.findall(r"[\w.-]+", required[2] or "")


def _python_name(name: str) -> str:
    """Return a package's name in the one spelling that Python's installers compare."""
    return re.sub(r"[-_.]+", "-", name).lower()


def _node_requirements(folder: Path, _extra: str) -> Iterator[tuple[str, list[str]]]:
    """Return what a package requires, and what those inside it do, which look further up too."""
    inner = [*folder.glob("node_modules/[!.@]*"), *folder.glob("node_modules/@*/*")]
    inner = [path for path in inner if not platforms.is_link(path)]
    bundled = {path.relative_to(folder / "node_modules").as_posix() for path in inner}
    names = [name for path in inner for name, _ in _node_requirements(path, "")]
    with suppress(OSError, ValueError, TypeError, AttributeError):
        manifest = json.loads((folder / "package.json").read_bytes())
        names += [
            name
            for kind in ("dependencies", "peerDependencies", "optionalDependencies")
            for name in manifest.get(kind, ())
        ]
    return ((name, []) for name in names if name not in bundled)
