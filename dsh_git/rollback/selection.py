"""Choosing which of a journal's entries to undo."""

from collections.abc import Sequence
from dataclasses import dataclass

from dsh_git import files
from dsh_git.git import repository
from dsh_git.git.repository import Repository
from dsh_git.rollback.disk import Disk
from dsh_git.tracking.journal import Entry
from dsh_git.tracking.states import ABSENT, Change


@dataclass(frozen=True)
class Selection:
    turns: tuple[int, ...] = ()
    since_turn: int | None = None
    paths: tuple[str, ...] = ()

    @property
    def is_everything(self) -> bool:
        return self == Selection()

    def has_turn(self, turn: int) -> bool:
        return (not self.turns or turn in self.turns) and turn >= (self.since_turn or 0)

    def choose(self, entries: Sequence[Entry]) -> list[Entry]:
        in_turns = [entry for entry in entries if self.has_turn(entry.turn)]
        if not self.paths:
            return in_turns
        paths = set(self.paths)
        # Half a move would lose the file or leave it twice.
        for entry in reversed(in_turns):
            if files.is_within(path_of(entry), paths):
                paths |= {
                    entry.resource.details[end] for end in ("from", "to") if end in entry.resource.details
                }
        above = {parent for path in paths for parent in files.parents(path)}
        return [
            entry
            for entry in in_turns
            if entry.resource.change
            and (files.is_within(path_of(entry), paths) or _is_parent_needed(entry, above))
        ]

    def names(self, entry: Entry) -> bool:
        """Whether the user asked for this very path, which an uncertain change needs."""
        return path_of(entry) in self.paths


def path_of(entry: Entry) -> str:
    return entry.resource.change.path if entry.resource.change else ""


def _is_parent_needed(entry: Entry, above: set[str]) -> bool:
    change = entry.resource.change
    return change is not None and change.path in above and change.action in ("created", "deleted")


def reinstalled(entries: Sequence[Entry]) -> set[str]:
    """The keys of installs that only put back a package which the session had removed."""
    removed: set[tuple[str, str]] = set()
    own: set[tuple[str, str]] = set()
    keys = set()
    for entry in (entry for entry in entries if entry.resource.type == "dependency"):
        directory = entry.resource.details["in"]
        package = (directory, entry.resource.name)
        if entry.resource.action == "removed" and package not in own:
            removed |= {package, (directory, directory)}  # What has no package's name bears the directory's.
        elif entry.resource.action == "installed" and package in removed:
            keys.add(entry.key)
        elif entry.resource.action == "installed":
            own.add(package)
    return keys


def committed(entries: Sequence[Entry], repo: Repository, disk: Disk, base: str | None) -> set[str]:
    """The keys of those entries whose work is in HEAD, and of those that such work depends on."""
    changes = {entry.key: entry.resource.change for entry in entries if entry.resource.change}
    paths = {change.path for change in changes.values() if change.before.is_stored or change.after.is_stored}
    heads, touched = _committed_versions(paths, repo, base)
    executable = {one.path for one in repo.tree("HEAD") if one.mode == "100755"} if heads and base else set()
    kept: set[str] = set()
    kept_paths: set[str] = set()
    for key, change in reversed(changes.items()):
        if change.action == "mode changed" and change.path in heads:
            is_committed = (
                (change.path in executable)
                == bool(change.after.mode & 0o100)
                != bool(change.before.mode & 0o100)
            )
        else:
            is_committed = change.path in touched and _is_in(heads.get(change.path), change, disk)
        if is_committed or change.path in kept_paths:
            kept.add(key)
            kept_paths.add(change.path)
    kept_directories = {parent for path in kept_paths for parent in files.parents(path)}
    needs_packages = any(entry.key in kept and entry.resource.type == "configuration" for entry in entries)
    for entry in entries:
        is_other_half = kept_paths.intersection(entry.resource.details.get(end) for end in ("from", "to"))
        is_package = needs_packages and entry.resource.type == "dependency"
        if is_other_half or is_package or path_of(entry) in kept_directories:
            kept.add(entry.key)
    return kept


def _committed_versions(
    paths: set[str], repo: Repository, base: str | None
) -> tuple[dict[str, bytes], set[str]]:
    """Each path's contents in HEAD of its own repository, and the paths committed to since `base`."""
    by_prefix: dict[str, list[str]] = {}
    for path in paths:
        nested = [one for one in files.parents(path) if (repo.root / one / ".git").exists()]
        by_prefix.setdefault(f"{nested[-1]}/" if nested else "", []).append(path)
    heads, touched = {}, set()
    for prefix, group in by_prefix.items():
        holder = (repository.find(repo.root / prefix) if prefix else repo) or repo
        now = holder.read_objects(f"HEAD:{path.removeprefix(prefix)}" for path in group)
        then = repo.read_objects(f"{base}:{path}" for path in group) if base and not prefix else {}
        for path in group:
            if (head := now.get(f"HEAD:{path.removeprefix(prefix)}")) is not None:
                heads[path] = head
            if head != then.get(f"{base}:{path}") or prefix:
                touched.add(path)
    return heads, touched


def _is_in(head: bytes | None, change: Change, disk: Disk) -> bool:
    """When in doubt it is: leaving work in place is the safe mistake."""
    if head is None:
        return change.after == ABSENT
    if change.after == ABSENT:
        return False
    if not (change.before.is_stored and change.after.is_stored):
        return True
    before, after, head = (
        data.replace(b"\r\n", b"\n")
        for data in (disk.data(change.path, change.before), disk.data(change.path, change.after), head)
    )
    return head == after or (head != before and disk.merge(after, head, before) != head)
