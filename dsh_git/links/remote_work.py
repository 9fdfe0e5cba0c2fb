"""How a session's turns stand to a remote: whose changes it holds, and whose exist only here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dsh_git import journal
from dsh_git.git import Repository, history
from dsh_git.links import commits
from dsh_git.links.authorship import Authorship
from dsh_git.links.edits import Difference
from dsh_git.links.lines import FileText
from dsh_git.links.local_versions import LocalVersions, Versions
from dsh_git.links.work import LONGEST_CALL_SECONDS, Link, Trace, Work

_BLOBS_AT_ONCE = 200
_MOST_DIGESTS = 2000  # Of one turn in one file.


@dataclass
class TurnsOnRemote:
    """How a session's turns stand to a remote. `held` are those of which the remote has a change.

    `lacking` has, by turn, a tracked file whose change still exists here and that the remote does not have.
    """

    held: set[int] = field(default_factory=set)
    lacking: dict[int, str] = field(default_factory=dict)
    pushed_lines: list[journal.PushedLines] = field(default_factory=list)


@dataclass(frozen=True)
class _File:
    """A file that a session changed: its versions `here` and `there`, and each commit there to change it."""

    path: str
    here: Versions
    there: list[FileText]
    commits: list[tuple[Difference, float]]


@dataclass(frozen=True)
class _Blobs:
    """One file's versions: in this clone, at the pushed tips, and in the remote's commits."""

    here: set[str]
    pushed: set[str]
    changes: list[history.BlobChange]

    @property
    def there(self) -> set[str]:
        return self.pushed | {change.after for change in self.changes}

    @property
    def all(self) -> set[str]:
        return self.here | self.there | {change.before for change in self.changes}


def _in_groups(blobs_by_path: Mapping[str, _Blobs]) -> Iterator[list[str]]:
    """Yield the paths whose versions are read together, since a process for each would take longer."""
    group: list[str] = []
    count = 0
    for path, blobs in blobs_by_path.items():
        group.append(path)
        count += len(blobs.all)
        if count >= _BLOBS_AT_ONCE:
            yield group
            group = []
            count = 0
    if group:
        yield group


class RemoteWork:
    """What a remote holds once it has these `tips`. `pushed` are those of them that are on their way."""

    def __init__(
        self, repo: Repository, authorship: Authorship, tips: Sequence[str], pushed: Sequence[str]
    ) -> None:
        self._repo = repo
        self._authorship = authorship
        self._tips = tips
        self._pushed = pushed
        self._local = LocalVersions(repo)
        self._changes: dict[str, list[history.BlobChange]] = {}  # By commit.
        self._new_files_since: dict[int, Versions] = {}

    def turns_of(self, turns_by_work: Mapping[Work, float]) -> TurnsOnRemote:
        """Judge each work up to a turn. A copy has its first turns from its original's."""
        found = TurnsOnRemote()
        links: dict[int, Link] = {}
        for work, last_turn in turns_by_work.items():
            for file in self._files_of(work):
                traces = [trace for trace in work.traces(file.path) if trace.entry.turn <= last_turn]
                for difference, time in file.commits:
                    for turn, link in work.links_to(file.path, difference, time).items():
                        if turn <= last_turn:
                            links[turn] = max(link, links.get(turn, link))
                for trace in traces:
                    if self._is_only_here(trace, file, work):
                        found.lacking.setdefault(trace.entry.turn, file.path)
                differences = [difference for difference, _ in file.commits]
                found.pushed_lines += _pushed_lines(file.path, traces, differences)
        found.held = _held_turns(links, turns_by_work)
        return found

    def _is_only_here(self, trace: Trace, file: _File, work: Work) -> bool:
        """Tell whether this clone still has some of a change that the remote lacks.

        A file that is unreadable or too large counts as having it, since a turn that has left stays out.
        """
        parts_there = _parts(trace, file.there)
        parts_here = trace.parts if file.here.has_unreadable else _parts(trace, file.here.texts)
        if parts_here - parts_there:
            return True
        if any(trace.is_reworked_in(version, file.there) for version in file.here.texts):
            return True
        is_missing_there = trace.is_telling and not parts_there and any(edit.added for edit in trace.edits)
        if not is_missing_there:
            return False
        # A person may have moved it, with its file or without.
        new_files = self._new_files(int(work.start) - LONGEST_CALL_SECONDS)
        if new_files.has_unreadable:
            return True
        added = [edit for edit in trace.edits if edit.added and edit.is_telling]
        return any(edit.shown_by(version) for version in new_files.texts for edit in added)

    def _files_of(self, work: Work) -> Iterator[_File]:
        """Yield each file that a work changed, with its versions under that name and under later ones."""
        since = int(work.start) - LONGEST_CALL_SECONDS
        names = {path: [path, *self._authorship.later_names_of(path)] for path in sorted(work.paths)}
        all_names = {name for own in names.values() for name in own}
        changes, times = self._changes_since(work, all_names, since)
        local = self._blobs_at(self._local.tips(since), all_names)
        pushed = self._blobs_at(self._pushed, all_names)
        blobs_by_path = {}
        for path, own_names in names.items():
            blobs_by_path[path] = _Blobs(
                here=_blobs_named(own_names, local) | _blobs_named(own_names, self._local.staged),
                pushed=_blobs_named(own_names, pushed),
                changes=[change for name in own_names for change in changes.get(name, [])],
            )
        for paths in _in_groups(blobs_by_path):
            wanted = (blob for path in paths for blob in blobs_by_path[path].all)
            versions = commits.read_versions(self._repo, wanted)
            for path in paths:
                blobs = blobs_by_path[path]
                is_tracked = blobs.here or blobs.changes
                here = self._local.in_worktrees(names[path]) if is_tracked else Versions()
                only_here = blobs.here - blobs.there
                here.texts += [versions[blob] for blob in only_here if blob in versions]
                here.has_unreadable |= not only_here <= versions.keys()
                differences = commits.differences_among(versions, blobs.changes)
                yield _File(
                    path,
                    here=here,
                    there=[versions[blob] for blob in blobs.there if blob in versions],
                    commits=[(difference, times[change.commit]) for change, difference in differences],
                )

    def _changes_since(
        self, work: Work, paths: set[str], since: int
    ) -> tuple[dict[str, list[history.BlobChange]], dict[str, float]]:
        """Return the remote's changes to these paths that may hold a work, and the times of its commits."""
        stdin = "".join(f"{tip}\n" for tip in self._tips).encode()
        rows = self._repo.git("rev-list", "--timestamp", f"--max-age={since}", "--stdin", stdin=stdin)
        times = {commit: float(time) for time, commit in map(str.split, rows.decode().splitlines())}
        self._read_changes([commit for commit in times if commit not in self._changes])
        changes: dict[str, list[history.BlobChange]] = {}
        for commit, time in times.items():
            for change in self._changes[commit]:
                is_at_paths = change.path in paths or change.old_path in paths
                if not is_at_paths or not work.could_be_in(commit, time):
                    continue
                changes.setdefault(change.path, []).append(change)
                if change.old_path:
                    changes.setdefault(change.old_path, []).append(replace(change, after=""))
        return changes, times

    def _read_changes(self, commit_ids: list[str]) -> None:
        if not commit_ids:
            return
        self._changes |= {commit: [] for commit in commit_ids}
        for change in history.changes(self._repo, commit_ids):
            self._changes[change.commit].append(change)

    def _new_files(self, since: int) -> Versions:
        """Return the tracked files here that the pushed commits have under no such name."""
        if since not in self._new_files_since:
            self._new_files_since[since] = self._read_new_files(since)
        return self._new_files_since[since]

    def _read_new_files(self, since: int) -> Versions:
        tips_there = self._pushed or self._tips[:1]
        paths_there = {entry.path for tip in tips_there for entry in self._repo.tree(tip)}
        staged_paths = sorted(self._local.staged.keys() - paths_there)
        blobs = _blobs_named(staged_paths, self._local.staged)
        for tip in self._local.tips(since) - set(self._tips):
            blobs |= {entry.blob for entry in self._repo.tree(tip) if entry.path not in paths_there}
        found = self._local.in_worktrees(staged_paths)
        found.texts += commits.read_versions(self._repo, blobs).values()
        return found

    def _blobs_at(self, tips: Sequence[str] | set[str], paths: set[str]) -> dict[str, set[str]]:
        """Return the blobs that these commits have at each of these paths."""
        found: dict[str, set[str]] = {}
        for name, blob in self._repo.blob_ids(f"{tip}:{path}" for tip in tips for path in paths).items():
            found.setdefault(name.partition(":")[2], set()).add(blob)
        return found


def _blobs_named(paths: list[str], blobs_by_path: Mapping[str, set[str]]) -> set[str]:
    return {blob for path in paths for blob in blobs_by_path.get(path, ())}


def _held_turns(links: dict[int, Link], turns_by_work: Mapping[Work, float]) -> set[int]:
    """Return the turns of which the remote counts as having a change.

    A weak link publishes no turn, and no session, whose real work is elsewhere or was thrown away.
    """
    strong = {turn for turn, link in links.items() if link is Link.STRONG}
    if strong == links.keys():
        return strong
    telling: set[int] = set()
    for work in turns_by_work:
        for path in work.paths:
            telling.update(trace.entry.turn for trace in work.traces(path) if trace.is_telling)
    if telling and not strong:
        return set()
    return strong | (links.keys() - telling)


def _parts(trace: Trace, versions: list[FileText]) -> set[object]:
    """Return the parts of a change that any of these versions has."""
    return {part for version in versions for part in trace.parts_shown_by(version)}


def _pushed_lines(path: str, traces: list[Trace], differences: list[Difference]) -> list[journal.PushedLines]:
    """Digest the lines that each entry wrote, as the remote's commits have them."""
    found = []
    for trace in traces:
        entry = trace.entry
        if not entry.certain or entry.resource.moved_from:
            continue
        digests: list[int] = []
        for difference in differences:
            if trace.link_to(difference):
                for index in sorted(trace.indexes_in(difference.after)):
                    digests += difference.after.digests_at(index)[0]
        if digests:
            kept = list(dict.fromkeys(digests))[:_MOST_DIGESTS]
            found.append(journal.PushedLines(path=path, turn=entry.turn, time=int(entry.time), digests=kept))
    return found
