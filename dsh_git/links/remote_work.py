"""How a session's turns stand to a remote: whose changes it holds, and whose exist only here."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from dsh_git import files, git, journal
from dsh_git.errors import DshGitError
from dsh_git.git import Repository, history
from dsh_git.links import commits
from dsh_git.links.edits import Difference
from dsh_git.links.lines import FileText
from dsh_git.links.work import LONGEST_CALL_SECONDS, Authorship, Link, Trace, Work

_BLOBS_AT_ONCE = 200
_MOST_DIGESTS = 2000  # Of one turn in one file.


@dataclass
class TurnsOnRemote:
    """`held` are the turns of which the remote has a change.

    `lacking` has, by turn, a tracked file whose change still exists here and that the remote does not have.
    """

    held: set[int] = field(default_factory=set)
    lacking: dict[int, str] = field(default_factory=dict)
    pushed_lines: list[journal.PushedLines] = field(default_factory=list)


@dataclass(frozen=True)
class _File:
    """One that a session changed: its versions `here` and `there`, and each commit there that changed it."""

    path: str
    here: list[FileText]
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
        self._changes: dict[str, list[history.BlobChange]] = {}  # By commit.
        self._new_files_since: dict[int, list[FileText]] = {}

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
                found.pushed_lines += _pushed_lines(file.path, traces, [one for one, _ in file.commits])
        found.held = _held_turns(links, turns_by_work)
        return found

    def _is_only_here(self, trace: Trace, file: _File, work: Work) -> bool:
        there = _parts(trace, file.there)
        if _parts(trace, file.here) - there or any(
            trace.is_reworked_in(one, file.there) for one in file.here
        ):
            return True
        # A person may have moved it, with its file or without.
        is_missing_there = trace.is_telling and not there and any(edit.added for edit in trace.edits)
        new_files = self._new_files(int(work.start) - LONGEST_CALL_SECONDS) if is_missing_there else []
        added = [edit for edit in trace.edits if edit.added and edit.is_telling]
        return any(edit.shown_by(version) for version in new_files for edit in added)

    def _files_of(self, work: Work) -> Iterator[_File]:
        since = int(work.start) - LONGEST_CALL_SECONDS
        names = {path: [path, *self._authorship.later_names_of(path)] for path in sorted(work.paths)}
        all_names = {name for own in names.values() for name in own}
        changes, times = self._changes_since(work, all_names, since)
        local = self._blobs_at(self._local_tips(since), all_names)
        pushed = self._blobs_at(self._pushed, all_names)
        blobs_by_path = {
            path: _Blobs(
                here={
                    blob for name in own for blob in local.get(name, set()) | self._staged.get(name, set())
                },
                pushed={blob for name in own for blob in pushed.get(name, ())},
                changes=[change for name in own for change in changes.get(name, [])],
            )
            for path, own in names.items()
        }
        for paths in _in_groups(blobs_by_path):
            wanted = (blob for path in paths for blob in blobs_by_path[path].all)
            versions = commits.read_versions(self._repo, wanted)
            for path in paths:
                blobs = blobs_by_path[path]
                in_worktrees = self._in_worktrees(names[path]) if blobs.here or blobs.changes else []
                differences = commits.differences_among(versions, blobs.changes)
                yield _File(
                    path,
                    here=[versions[blob] for blob in blobs.here - blobs.there if blob in versions]
                    + in_worktrees,
                    there=[versions[blob] for blob in blobs.there if blob in versions],
                    commits=[(difference, times[one.commit]) for one, difference in differences],
                )

    def _changes_since(
        self, work: Work, paths: set[str], since: int
    ) -> tuple[dict[str, list[history.BlobChange]], dict[str, float]]:
        stdin = "".join(f"{tip}\n" for tip in self._tips).encode()
        rows = self._repo.git("rev-list", "--timestamp", f"--max-age={since}", "--stdin", stdin=stdin)
        times = {commit: float(time) for time, commit in map(str.split, rows.decode().splitlines())}
        unread = [commit for commit in times if commit not in self._changes]
        self._changes |= {commit: [] for commit in unread}
        for change in history.changes(self._repo, unread) if unread else []:
            self._changes[change.commit].append(change)
        changes: dict[str, list[history.BlobChange]] = {}
        for change in (change for commit in times for change in self._changes[commit]):
            if not paths.isdisjoint((change.path, change.old_path)) and work.could_be_in(
                change.commit, times[change.commit]
            ):
                changes.setdefault(change.path, []).append(change)
                if change.old_path:
                    changes.setdefault(change.old_path, []).append(replace(change, after=""))
        return changes, times

    def _new_files(self, since: int) -> list[FileText]:
        """Return the tracked files here that the pushed commits have under no such name."""
        if since not in self._new_files_since:
            there = {entry.path for tip in self._pushed or self._tips[:1] for entry in self._repo.tree(tip)}
            staged = self._staged.keys() - there
            blobs = {blob for path in staged for blob in self._staged[path]}
            for tip in self._local_tips(since) - set(self._tips):
                blobs |= {entry.blob for entry in self._repo.tree(tip) if entry.path not in there}
            found = [*commits.read_versions(self._repo, blobs).values(), *self._in_worktrees(sorted(staged))]
            self._new_files_since[since] = found
        return self._new_files_since[since]

    def _local_tips(self, since: int) -> set[str]:
        """Return each branch, worktree's HEAD and stash that may have a change made since a time."""
        return {commit for commit, time in self._times_of_local_tips.items() if time >= since}

    @cached_property
    def _times_of_local_tips(self) -> dict[str, int]:
        repo = self._repo
        names = repo.text("for-each-ref", "--format=%(objectname)", "refs/heads").split()
        names += [f"{commit}{parent}" for commit in self._stashes() for parent in ("", "^2")]
        names += filter(None, (checkout.commit_id("HEAD") for checkout in self._checkouts))
        return {name: commits.commit_time(data) for name, data in repo.read_objects(names).items()}

    def _stashes(self) -> list[str]:
        return (self._repo.maybe("rev-list", "-g", "refs/stash", "--") or "").split()

    def _blobs_at(self, tips: Sequence[str] | set[str], paths: set[str]) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for name, blob in self._repo.blob_ids(f"{tip}:{path}" for tip in tips for path in paths).items():
            found.setdefault(name.partition(":")[2], set()).add(blob)
        return found

    @cached_property
    def _checkouts(self) -> list[Repository]:
        others = (git.find(root) for root in self._repo.worktrees()[1:] if root.is_dir())
        return [self._repo, *(checkout for checkout in others if checkout and not checkout.bare)]

    @cached_property
    def _staged(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for checkout in self._checkouts:
            for row in git.split_paths(checkout.git("ls-files", "-sz")):
                facts, _, path = row.partition("\t")
                found.setdefault(path, set()).add(facts.split()[1])
        return found

    def _in_worktrees(self, paths: list[str]) -> list[FileText]:
        versions = (_read(checkout.root / path) for checkout in self._checkouts for path in paths)
        return [version for version in versions if version]


def _held_turns(links: dict[int, Link], turns_by_work: Mapping[Work, float]) -> set[int]:
    """A weak link publishes no turn, and no session, whose real work is elsewhere or was thrown away."""
    strong = {turn for turn, link in links.items() if link is Link.STRONG}
    if strong == links.keys():
        return strong
    traces = (trace for work in turns_by_work for path in work.paths for trace in work.traces(path))
    telling = {trace.entry.turn for trace in traces if trace.is_telling}
    return strong | (links.keys() - telling) if strong or not telling else set()


def _read(path: Path) -> FileText | None:
    if not os.path.lexists(path):
        return FileText(None)
    if path.is_symlink():
        return FileText(os.fsencode(os.readlink(path)))
    with suppress(OSError, DshGitError), files.open_regular(path) as file:
        return FileText(file.read(commits.LARGEST_FILE))
    return None


def _parts(trace: Trace, versions: list[FileText]) -> set[object]:
    return {part for version in versions for part in trace.parts_shown_by(version)}


def _pushed_lines(path: str, traces: list[Trace], differences: list[Difference]) -> list[journal.PushedLines]:
    """Digest the lines that each entry wrote, as the remote's commits have them."""
    found = []
    for trace in traces:
        digests: list[int] = []
        for difference in differences if trace.entry.certain and not trace.entry.resource.moved_from else []:
            if trace.link_to(difference):
                for index in sorted(trace.indexes_in(difference.after)):
                    digests += difference.after.digests_at(index)[0]
        if digests:
            kept = list(dict.fromkeys(digests))[:_MOST_DIGESTS]
            found.append(journal.PushedLines(path, trace.entry.turn, int(trace.entry.time), kept))
    return found
