"""Files, directories and configuration: whatever a scan of the worktree shows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from dsh_git.journal.resources.base import Owner, Resource
from dsh_git.journal.states import ABSENT, Absent, Change, Copied, Directory, LargeFile, State, Uncovered

_CONFIGURATION = """
    .env .env.* *.env package.json package-lock.json pnpm-lock.yaml yarn.lock tsconfig*.json .npmrc
    pyproject.toml setup.cfg requirements*.txt uv.lock poetry.lock tox.ini Cargo.toml Cargo.lock go.mod
    go.sum pom.xml build.gradle* Gemfile Dockerfile docker-compose.y*ml compose.y*ml Makefile .gitignore
    .gitattributes .editorconfig .eslintrc* .prettierrc* *.config.js *.config.ts .dsh-git.yaml
    .pre-commit-config.yaml .gitlab-ci.yml
""".split()


@dataclass(frozen=True)
class PathResource(Resource):
    """A change at one path. A move is a deletion and a creation that name each other."""

    class Details(Resource.Details, frozen=True, rename={"source": "from", "target": "to"}):
        source: str | None = None
        target: str | None = None

    KINDS = ("file", "directory", "configuration")
    SHARED_DETAILS = ("from", "to")
    IS_IN_FILES = True

    details: Details

    @property
    def moved_from(self) -> str | None:
        return self.details.source

    @property
    def other_ends(self) -> set[str]:
        return {end for end in (self.details.source, self.details.target) if end is not None}

    def is_listed(self, listed: set[Hashable]) -> bool:
        return self.details.target is None or self.action != "deleted"  # A move is listed at its new place.

    def label(self) -> str:
        if self.moved_from:
            return f"{self.moved_from} -> {self.name}"
        return f"{self.name}/" if self.type == "directory" else self.name

    def net_effect_since(self, first: Resource) -> Resource:
        return net_change(first, self)


def net_change(first: Resource, last: Resource) -> Resource:
    """Return one resource for all that happened at a path."""
    if not first.change or not last.change:
        return last
    change = Change(first.change.path, first.change.before, last.change.after)
    if change.before == ABSENT and change.after != ABSENT:
        return replace(first, change=change)
    if change.before == change.after or change.action == last.action:
        return replace(last, change=change)
    return replace(last, change=change, action=change.action, owner=_owner(change, "file"))


def from_changes(changes: Sequence[Change]) -> list[Resource]:
    """Return one resource for each changed path."""
    moves = _moves(changes)
    resources: list[Resource] = []
    for change in changes:
        kind = _kind(change)
        details = moves.get(change.path, PathResource.Details())
        action: str = change.action
        if details.source and change.before == ABSENT:
            is_beside = details.source.rpartition("/")[0] == change.path.rpartition("/")[0]
            action = "renamed" if is_beside else "moved"
        resources.append(PathResource(kind, change.path, action, _owner(change, kind), change, details))
    return resources


def _likeness(state: State) -> Hashable:
    """Return what a move keeps of a file. Empty files are all alike, so they have nothing."""
    if isinstance(state, Copied) and state.size:
        return type(state), state.content
    return state if isinstance(state, LargeFile) else None


def _moves(changes: Sequence[Change]) -> dict[str, PathResource.Details]:
    """Pair each file that vanished with a like one that appeared, and return both ends by path."""
    vanished: dict[Hashable, list[str]] = {}
    for change in changes:
        if change.after != ABSENT:
            continue
        if likeness := _likeness(change.before):
            vanished.setdefault(likeness, []).append(change.path)
    moves = {}
    for change in changes:
        if sources := vanished.get(_likeness(change.after)):
            source = sources.pop(0)
            moves[change.path] = PathResource.Details(source=source)
            moves[source] = PathResource.Details(target=change.path)
    return moves


def _is_directory(state: State) -> bool:
    return isinstance(state, Directory) or (isinstance(state, Uncovered) and state.is_directory)


def _kind(change: Change) -> str:
    if all(isinstance(side, Directory | Absent | Uncovered) for side in change.sides):
        return "directory" if any(map(_is_directory, change.sides)) else "file"
    name = change.path.rpartition("/")[2]
    return "configuration" if any(fnmatchcase(name, pattern) for pattern in _CONFIGURATION) else "file"


def _owner(change: Change, kind: str) -> Owner:
    if change.before == ABSENT:
        return "session_created"
    if change.after == ABSENT:
        return "session_deleted"
    return "session_configured" if kind == "configuration" else "session_modified"
