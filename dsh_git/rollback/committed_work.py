"""The entries whose change is in a commit, which a removal leaves in place."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from dsh_git import files, git, line_ends
from dsh_git.git import Repository
from dsh_git.journal import Change, Entry, History
from dsh_git.journal.resources import Package
from dsh_git.journal.states import ABSENT, Copied, File
from dsh_git.rollback.disk import Disk

_MOST_BRANCHES = 20


def keys_among(entries: Sequence[Entry], history: History, disk: Disk) -> set[str]:
    """Return the keys of the entries whose change is in a commit, and of those that such work depends on."""
    chains: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.change:
            chains.setdefault(entry.path, []).append(entry)
    with_contents = [entry for entry in entries if entry.change and entry.change.contents]
    commits = _Commits(history, with_contents, disk)
    kept = {entry.key for chain in chains.values() for entry in commits.committed_part(chain)}
    kept_paths = {entry.path for entry in entries if entry.key in kept}
    kept_directories = {parent for path in kept_paths for parent in files.parents(path)}
    needs_packages = any(entry.key in kept and entry.resource.type == "configuration" for entry in entries)
    for entry in entries:
        is_needed_package = needs_packages and isinstance(entry.resource, Package)
        is_end_of_kept_move = not kept_paths.isdisjoint(entry.resource.other_ends)
        if is_end_of_kept_move or is_needed_package or entry.path in kept_directories:
            kept.add(entry.key)
    return kept


class _Commits:
    """Each path's contents in the commit that a change was made on, in HEAD, and on the recent branches."""

    def __init__(self, history: History, entries: list[Entry], disk: Disk) -> None:
        assert history.baseline is not None
        self._repo = history.project.repo
        self._disk = disk
        self._first_commit = history.baseline.head
        paths = {entry.path for entry in entries}
        self._tips = self._branch_tips(since=history.baseline.time) if paths else []
        at_tips = [f"{commit}:{path}" for commit in ("HEAD", *self._tips) for path in paths]
        at_bases = [f"{self._base(entry)}:{entry.path}" for entry in entries]
        self._texts = self._read(self._repo, [*at_tips, *at_bases])
        self._nested = self._read_nested(paths)
        self._executable: set[str] = set()
        if paths and self._repo.commit_id("HEAD"):
            self._executable = {file.path for file in self._repo.tree("HEAD") if file.mode == "100755"}

    @staticmethod
    def _read(repo: Repository, names: Iterable[str]) -> dict[str, bytes]:
        return {name: line_ends.to_lf(data) for name, data in repo.read_objects(names).items()}

    def _branch_tips(self, since: float) -> list[str]:
        """Return the tips of the newest branches, of those that have been committed to since then."""
        options = (
            f"--count={_MOST_BRANCHES}",
            "--sort=-committerdate",
            "--format=%(objectname) %(committerdate:unix)",
        )
        listing = self._repo.maybe("for-each-ref", *options, "refs/heads") or ""
        tips = []
        for row in map(str.split, listing.splitlines()):
            if len(row) != 2:
                continue
            commit, committed_at = row
            if int(committed_at) >= int(since) and commit != self._first_commit:
                tips.append(commit)
        return tips

    def _read_nested(self, paths: set[str]) -> set[str]:
        """Read the paths that lie in a nested repository from that one's HEAD, and return those paths."""
        by_root: dict[str, list[str]] = {}
        for path in paths:
            roots = [parent for parent in files.parents(path) if (self._repo.root / parent / ".git").exists()]
            if roots:
                by_root.setdefault(roots[-1], []).append(path)
        for root, group in by_root.items():
            names = {f"HEAD:{path.removeprefix(f'{root}/')}": path for path in group}
            found = self._read(git.find(self._repo.root / root) or self._repo, names)
            self._texts |= {f"HEAD:{names[name]}": data for name, data in found.items()}
        return {path for group in by_root.values() for path in group}

    def _base(self, entry: Entry) -> str | None:
        """Return the commit that an entry's change was made on."""
        return entry.head or self._first_commit

    def _base_text(self, entry: Entry) -> bytes | None:
        return self._texts.get(f"{self._base(entry)}:{entry.path}")

    def _sides(self, change: Change) -> list[bytes | None]:
        return [
            line_ends.to_lf(self._disk.data(change.path, side)) if isinstance(side, Copied) else None
            for side in change.sides
        ]

    def committed_part(self, chain: list[Entry]) -> list[Entry]:
        """Return the last of one path's entries whose change is in a commit, with those that led up to it."""
        candidates: list[Entry] = []
        for _, grouped in groupby(chain, self._base_text):
            group = list(grouped)
            # Going back to what was committed already discards work, and no commit holds that.
            discards = [index for index, entry in enumerate(group) if self._is_discard(entry)]
            start = discards[-1] + 1 if discards else 0
            candidates += group[start:]
        last = next((entry for entry in reversed(candidates) if self._is_committed(entry)), None)
        if last is None:
            return []
        up_to_last = candidates[: candidates.index(last) + 1]
        return up_to_last + [entry for entry in chain if entry.is_set_aside]

    def _is_discard(self, entry: Entry) -> bool:
        """Tell whether an entry only put back the version of the commit that it was made on."""
        change = entry.change
        if not change or not change.contents:
            return False
        if entry.path in self._nested or change.action == "mode changed":
            return False
        _, after = self._sides(change)
        return after == self._base_text(entry)

    def _is_committed(self, entry: Entry) -> bool:
        """Tell whether HEAD or a recent branch holds an entry's change."""
        change = entry.change
        if not change or not change.contents or entry.is_set_aside:
            return False
        base = self._base_text(entry)
        head = self._texts.get(f"HEAD:{entry.path}")
        if change.action == "mode changed":
            return head is not None and self._head_has_new_mode(change)
        before, after = self._sides(change)
        if after is not None and after != base and self._is_at_a_tip(entry.path, after):
            return True
        if head == base and entry.path not in self._nested:
            return False
        if head is None or after is None:
            return head is None and change.after == ABSENT
        if before is None or head == after:
            return True
        # If it cannot be told whether HEAD holds the change, say yes, so that the work stays.
        return head != before and self._disk.merge(after, head, before) != head

    def _head_has_new_mode(self, change: Change) -> bool:
        """Tell whether HEAD holds a file's change of mode. Git keeps only the executable bit."""
        assert isinstance(change.before, File) and isinstance(change.after, File)
        has_flipped = change.before.is_executable != change.after.is_executable
        return has_flipped and (change.path in self._executable) == change.after.is_executable

    def _is_at_a_tip(self, path: str, text: bytes) -> bool:
        return any(self._texts.get(f"{tip}:{path}") == text for tip in self._tips)
