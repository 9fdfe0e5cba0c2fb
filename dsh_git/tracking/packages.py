"""What `node_modules` and a Python venv hold, without walking them."""

import csv
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Package:
    version: str
    # Relative to the dependency directory.
    paths: list[str]


@dataclass
class Inventory:
    """`containers` are the directories that installers add entries to, and `entries` are those entries."""

    containers: list[str] = field(default_factory=list)
    entries: list[str] = field(default_factory=list)
    packages: dict[str, Package] = field(default_factory=dict)


def _names(directory: Path) -> list[str]:
    try:
        return [] if directory.is_symlink() else sorted(os.listdir(directory))
    except OSError:
        return []


def _is_venv(root: Path) -> bool:
    return (root / "pyvenv.cfg").exists()


def containers(root: Path) -> list[str]:
    if not _is_venv(root):
        inner = [name for name in _names(root) if name.startswith("@") or name in (".bin", ".pnpm")]
    else:
        patterns = ("bin", "Scripts", "[Ll]ib", "lib/py*", "lib/py*/site-packages", "Lib/site-packages")
        inner = [path.relative_to(root).as_posix() for pattern in patterns for path in root.glob(pattern)]
    return [
        "",
        *sorted({name for name in inner if (root / name).is_dir() and not (root / name).is_symlink()}),
    ]


def inventory(root: Path) -> Inventory:
    found = Inventory(containers(root))
    listed = (
        f"{container}/{name}".lstrip("/")
        for container in found.containers
        for name in _names(root / container)
    )
    found.entries = [path for path in listed if path not in found.containers]
    (_add_python_packages if _is_venv(root) else _add_node_packages)(root, found)
    return found


def _add_node_packages(root: Path, found: Inventory) -> None:
    for entry in found.entries:
        if not entry.startswith("."):
            try:
                version = str(json.loads((root / entry / "package.json").read_bytes())["version"])
            except (OSError, ValueError, KeyError, TypeError):
                version = ""
            found.packages[entry] = Package(version, [entry])
    for entry in found.entries:
        if stored := re.fullmatch(r"\.pnpm/(.[^@]*)@([^_(]*).*", entry):
            found.packages.setdefault(stored[1].replace("+", "/"), Package(stored[2], [])).paths.append(entry)
        elif entry.startswith(".bin/") and (root / entry).is_symlink():
            target = re.match(r"\.\./((?:@[^/]+/)?[^/]+)", os.readlink(root / entry))
            if target and target[1] in found.packages:
                found.packages[target[1]].paths.append(entry)


def _add_python_packages(root: Path, found: Inventory) -> None:
    for entry in found.entries:
        if described := re.fullmatch(r"(.*)/([^/-]+)-([^/]+)\.dist-info", entry):
            found.packages[described[2].lower().replace("_", "-")] = Package(described[3], [entry])


def files_of(root: Path, package: Package) -> list[str]:
    """A package's paths, with every file that a Python package's RECORD lists."""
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
