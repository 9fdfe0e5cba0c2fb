"""The tracker interface, and the trackers for files, directories, configuration and downloads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Protocol

from dsh_git.jsontext import Json
from dsh_git.tracking.journal import Resource
from dsh_git.tracking.states import ABSENT, Change

_CONFIGURATION = [
    ".env",
    ".env.*",
    "*.env",
    "package.json",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "tsconfig*.json",
    ".npmrc",
    "pyproject.toml",
    "setup.cfg",
    "requirements*.txt",
    "uv.lock",
    "poetry.lock",
    "tox.ini",
    "Cargo.toml",
    "Cargo.lock",
    "go.mod",
    "go.sum",
    "pom.xml",
    "build.gradle*",
    "Gemfile",
    "Dockerfile",
    "docker-compose.y*ml",
    "compose.y*ml",
    "Makefile",
    ".gitignore",
    ".gitattributes",
    ".editorconfig",
    ".eslintrc*",
    ".prettierrc*",
    "*.config.js",
    "*.config.ts",
    ".dsh-git.yaml",
    ".pre-commit-config.yaml",
    ".gitlab-ci.yml",
]


@dataclass(frozen=True)
class Observation:
    """What a tracker is told about a call that can write anywhere."""

    root: Path
    cwd: Path
    agent: str
    command: str
    dependency_directories: Sequence[str]
    # Makes a text safe to record.
    mask: Callable[[str], str]
    host_environment: dict[str, str] = field(repr=False)


class Tracker(Protocol):
    """Finds one type of resource that a scan of the files does not show."""

    def before(self, seen: Observation) -> Json:
        """What `after` will need. It is stored while the call runs, so it may hold no secret."""

    def after(self, seen: Observation, memo: Json) -> list[Resource]: ...


def owner(change: Change) -> str:
    if change.before == ABSENT:
        return "session_created"
    return "session_deleted" if change.after == ABSENT else "session_modified"


def _type(change: Change) -> str:
    if {change.before.kind, change.after.kind} <= {"directory", "absent", "unknown"}:
        is_directory = any(state.mode or state.kind == "directory" for state in (change.before, change.after))
        return "directory" if is_directory else "file"
    name = change.path.rpartition("/")[2]
    return "configuration" if any(fnmatchcase(name, pattern) for pattern in _CONFIGURATION) else "file"


def from_changes(changes: Sequence[Change]) -> list[Resource]:
    """One resource for each changed path. A move is a deletion and a creation that name each other."""
    vanished: dict[tuple[str, str], list[str]] = {}
    for change in changes:
        if change.after == ABSENT and change.before.size and change.before.kind != "unknown":
            vanished.setdefault((change.before.kind, change.before.content), []).append(change.path)
    links: dict[str, dict[str, str]] = {}
    for change in changes:
        if sources := vanished.get((change.after.kind, change.after.content)):
            links[change.path] = {"from": (source := sources.pop(0))}
            links[source] = {"to": change.path}
    resources = []
    for change in changes:
        kind, link, action = _type(change), links.get(change.path, {}), change.action
        if "from" in link and change.before == ABSENT:
            action = (
                "renamed" if link["from"].rpartition("/")[0] == change.path.rpartition("/")[0] else "moved"
            )
        is_configured = kind == "configuration" and owner(change) == "session_modified"
        owned = "session_configured" if is_configured else owner(change)
        resources.append(Resource(kind, change.path, action, owned, change, link))
    return resources
