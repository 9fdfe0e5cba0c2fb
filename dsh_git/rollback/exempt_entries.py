"""The entries that a rollback passes over: some packages, and committed work."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from dsh_git import files, git, line_ends
from dsh_git.git import Repository
from dsh_git.journal import Change, Entry, History
from dsh_git.journal.resources import Package
from dsh_git.journal.states import ABSENT, Copied, File
from dsh_git.messages import Reason
from dsh_git.rollback.disk import Disk
from dsh_git.system import packages

_MOST_BRANCHES = 20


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


def needed(entries: Sequence[Entry], root: Path) -> tuple[set[str], list[Reason]]:
    """The keys of installs that a remaining package depends on, and why each stays."""
    by_directory: dict[str, list[Entry]] = {}
    for entry in entries:
        if isinstance(entry.resource, Package) and entry.change:
            by_directory.setdefault(entry.resource.details.directory, []).append(entry)
    keys, notes = set[str](), []
    for directory, installs in by_directory.items():
        leaving = {entry.resource.name for entry in installs}
        users = packages.needed_by_the_rest(root / directory, leaving)
        notes += [Reason("package-needed", name=name, user=user) for name, user in sorted(users.items())]
        # A venv's own files, which bear its name, are needed by whatever is left in it.
        is_new_venv = any(entry.path == f"{directory}/pyvenv.cfg" for entry in installs)
        if is_new_venv and (rest := packages.inventory(root / directory).packages.keys() - leaving):
            notes.append(Reason("package-needed", name=directory, user=min(rest)))
            users |= dict.fromkeys((directory, "pip", "setuptools"), "")
        keys |= {entry.key for entry in installs if entry.resource.name in users}
    return keys, notes


def committed(entries: Sequence[Entry], history: History, disk: Disk) -> set[str]:
    """The keys of those entries whose change is in a commit, and of those that such work depends on."""
    chains: dict[str, list[Entry]] = {}
    for entry in (entry for entry in entries if entry.change):
        chains.setdefault(entry.path, []).append(entry)
    commits = _Commits(history, [entry for entry in entries if entry.change and entry.change.contents], disk)
    kept = {entry.key for chain in chains.values() for entry in commits.committed_part(chain)}
    kept_paths = {entry.path for entry in entries if entry.key in kept}
    kept_directories = {parent for path in kept_paths for parent in files.parents(path)}
    needs_packages = any(entry.key in kept and entry.resource.type == "configuration" for entry in entries)
    for entry in entries:
        is_needed_package = needs_packages and isinstance(entry.resource, Package)
        if kept_paths & entry.resource.other_ends or is_needed_package or entry.path in kept_directories:
            kept.add(entry.key)
    return kept


class _Commits:
    """Each path's contents in the commit that a change was made on, in HEAD, and on the recent branches."""

    def __init__(self, history: History, entries: list[Entry], disk: Disk) -> None:
        assert history.baseline is not None
        self._repo, self._disk, self._first = history.project.repo, disk, history.baseline.head
        paths = {entry.path for entry in entries}
        self._tips = self._branches(history.baseline.time) if paths else []
        names = [f"{commit}:{path}" for commit in ("HEAD", *self._tips) for path in paths]
        self._texts = self._read(
            self._repo, [*names, *(f"{self._base(entry)}:{entry.path}" for entry in entries)]
        )
        self._nested = self._read_nested(paths)
        has_head = bool(paths) and self._repo.commit_id("HEAD")
        self._executable = (
            {file.path for file in self._repo.tree("HEAD") if file.mode == "100755"} if has_head else set()
        )

    @staticmethod
    def _read(repo: Repository, names: Iterable[str]) -> dict[str, bytes]:
        return {name: line_ends.to_lf(data) for name, data in repo.read_objects(names).items()}

    def _branches(self, since: float) -> list[str]:
        options = (
            f"--count={_MOST_BRANCHES}",
            "--sort=-committerdate",
            "--format=%(objectname) %(committerdate:unix)",
        )
        rows = map(str.split, (self._repo.maybe("for-each-ref", *options, "refs/heads") or "").splitlines())
        return [
            row[0] for row in rows if len(row) == 2 and int(row[1]) >= int(since) and row[0] != self._first
        ]

    def _read_nested(self, paths: set[str]) -> set[str]:
        """A path in a nested repository goes by that one's HEAD. Returns those paths."""
        by_root: dict[str, list[str]] = {}
        for path in paths:
            if nested := [
                parent for parent in files.parents(path) if (self._repo.root / parent / ".git").exists()
            ]:
                by_root.setdefault(nested[-1], []).append(path)
        for root, group in by_root.items():
            names = {f"HEAD:{path.removeprefix(f'{root}/')}": path for path in group}
            found = self._read(git.find(self._repo.root / root) or self._repo, names)
            self._texts |= {f"HEAD:{names[name]}": data for name, data in found.items()}
        return {path for group in by_root.values() for path in group}

    def _base(self, entry: Entry) -> str | None:
        return entry.head or self._first

    def _base_text(self, entry: Entry) -> bytes | None:
        return self._texts.get(f"{self._base(entry)}:{entry.path}")

    def _sides(self, change: Change) -> list[bytes | None]:
        return [
            line_ends.to_lf(self._disk.data(change.path, side)) if isinstance(side, Copied) else None
            for side in change.sides
        ]

    def committed_part(self, chain: list[Entry]) -> list[Entry]:
        """Of one path's entries: the last whose change is in a commit, with those that led up to it."""
        candidates: list[Entry] = []
        for _, grouped in groupby(chain, self._base_text):
            group = list(grouped)
            # Going back to what was committed already discards work, and no commit holds that.
            discards = [index for index, entry in enumerate(group) if self._is_discard(entry)]
            candidates += group[discards[-1] + 1 :] if discards else group
        last = next((entry for entry in reversed(candidates) if self._is_committed(entry)), None)
        if last is None:
            return []
        return candidates[: candidates.index(last) + 1] + [entry for entry in chain if entry.is_set_aside]

    def _is_discard(self, entry: Entry) -> bool:
        change = entry.change
        if not change or entry.path in self._nested or change.action == "mode changed" or not change.contents:
            return False
        return self._sides(change)[1] == self._base_text(entry)

    def _is_committed(self, entry: Entry) -> bool:
        if not (change := entry.change) or not change.contents or entry.is_set_aside:
            return False
        base, head = self._base_text(entry), self._texts.get(f"HEAD:{entry.path}")
        if (
            change.action == "mode changed"
            and isinstance(change.before, File)
            and isinstance(change.after, File)
        ):
            return (
                head is not None
                and (entry.path in self._executable)
                == change.after.is_executable
                != change.before.is_executable
            )
        before, after = self._sides(change)
        if (
            after is not None
            and after != base
            and any(self._texts.get(f"{tip}:{entry.path}") == after for tip in self._tips)
        ):
            return True
        if head == base and entry.path not in self._nested:
            return False
        if head is None or after is None:
            return head is None and change.after == ABSENT
        # If it cannot be told whether HEAD holds the change, say yes, so that the work stays.
        return (
            before is None
            or head == after
            or (head != before and self._disk.merge(after, head, before) != head)
        )
