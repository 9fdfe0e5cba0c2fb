"""The entries that a rollback passes over: packages that were only put back, and committed work."""

from collections.abc import Sequence

from dsh_git import files, git
from dsh_git.git import Repository
from dsh_git.journal import Change, Entry
from dsh_git.journal.resources import Package
from dsh_git.journal.states import ABSENT, Copied, File
from dsh_git.rollback.disk import Disk


def reinstalled(entries: Sequence[Entry]) -> set[str]:
    """The keys of installs that only put back a package which the session had removed."""
    removed: set[tuple[str, str]] = set()
    own: set[tuple[str, str]] = set()
    keys = set()
    for entry in entries:
        if not isinstance(resource := entry.resource, Package):
            continue
        package = (directory := resource.details.directory, resource.name)
        if resource.action == "removed" and package not in own:
            removed |= {package, (directory, directory)}  # What has no package's name bears the directory's.
        elif resource.action == "installed" and package in removed:
            keys.add(entry.key)
        elif resource.action == "installed":
            own.add(package)
    return keys


def committed(entries: Sequence[Entry], repo: Repository, disk: Disk, base: str | None) -> set[str]:
    """The keys of those entries whose work is in HEAD, and of those that such work depends on."""
    changes = {entry.key: entry.change for entry in entries if entry.change}
    heads, touched = _committed_versions(
        {change.path for change in changes.values() if change.contents}, repo, base
    )
    executable = (
        {file.path for file in repo.tree("HEAD") if file.mode == "100755"} if heads and base else set()
    )
    kept: set[str] = set()
    kept_paths: set[str] = set()
    for key, change in reversed(changes.items()):
        match change:
            case Change(path, File() as before, File() as after) if (
                before.content == after.content and path in heads
            ):
                is_committed = (path in executable) == after.is_executable != before.is_executable
            case _:
                is_committed = change.path in touched and _is_in(heads.get(change.path), change, disk)
        if is_committed or change.path in kept_paths:
            kept.add(key)
            kept_paths.add(change.path)
    kept_directories = {parent for path in kept_paths for parent in files.parents(path)}
    needs_packages = any(entry.key in kept and entry.resource.type == "configuration" for entry in entries)
    for entry in entries:
        is_needed_package = needs_packages and isinstance(entry.resource, Package)
        if kept_paths & entry.resource.other_ends or is_needed_package or entry.path in kept_directories:
            kept.add(entry.key)
    return kept


def _committed_versions(
    paths: set[str], repo: Repository, base: str | None
) -> tuple[dict[str, bytes], set[str]]:
    """Each path's contents in HEAD of its own repository, and the paths committed to since `base`."""
    by_prefix: dict[str, list[str]] = {}
    for path in paths:
        nested = [parent for parent in files.parents(path) if (repo.root / parent / ".git").exists()]
        by_prefix.setdefault(f"{nested[-1]}/" if nested else "", []).append(path)
    heads, touched = {}, set()
    for prefix, group in by_prefix.items():
        holder = (git.find(repo.root / prefix) if prefix else repo) or repo
        now = holder.read_objects(f"HEAD:{path.removeprefix(prefix)}" for path in group)
        then = repo.read_objects(f"{base}:{path}" for path in group) if base and not prefix else {}
        for path in group:
            if (head := now.get(f"HEAD:{path.removeprefix(prefix)}")) is not None:
                heads[path] = head
            if head != then.get(f"{base}:{path}") or prefix:
                touched.add(path)
    return heads, touched


def _is_in(head: bytes | None, change: Change, disk: Disk) -> bool:
    """Whether HEAD's version holds this change. If that cannot be told, say yes, so that the work stays."""
    if head is None or change.after == ABSENT:
        return head is None and change.after == ABSENT
    if not (isinstance(change.before, Copied) and isinstance(change.after, Copied)):
        return True
    texts = (disk.data(change.path, change.before), disk.data(change.path, change.after), head)
    before, after, head = (data.replace(b"\r\n", b"\n") for data in texts)
    return head == after or (head != before and disk.merge(after, head, before) != head)
