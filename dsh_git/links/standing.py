"""How a session's turns stand to a remote: whose changes it holds, and whose exist only here."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from dsh_git import files, git, journal
from dsh_git.errors import DshGitError
from dsh_git.git import Repository, history
from dsh_git.links import commits
from dsh_git.links.edits import Difference
from dsh_git.links.lines import Version
from dsh_git.links.work import LONGEST_CALL_SECONDS, Link, Trace, Work

_MOST_DIGESTS = 2000  # Of one turn in one file.


@dataclass
class Standing:
    """`held` are the turns of which the remote has a change.

    `lacking` has, by turn, a tracked file whose change still exists here and that the remote does not have.
    """

    held: set[int] = field(default_factory=set)
    lacking: dict[int, str] = field(default_factory=dict)
    pushed_lines: list[journal.PushedLines] = field(default_factory=list)


class RemoteWork:
    """What a remote holds once it has these `tips`. `pushed` are those of them that are on their way."""

    def __init__(self, repo: Repository, tips: Sequence[str], pushed: Sequence[str]) -> None:
        self._repo = repo
        self._tips = tips
        self._pushed = pushed

    def standing_of(self, turns_by_work: Mapping[Work, float]) -> Standing:
        """Judge each work up to a turn. A copy has its first turns from its original's."""
        standing = Standing()
        links: dict[int, Link] = {}
        is_telling = False
        for work, last_turn in turns_by_work.items():
            for path, here, there, changes in self._files_of(work):
                traces = [trace for trace in work.traces(path) if trace.entry.turn <= last_turn]
                is_telling |= any(trace.is_telling for trace in traces)
                for difference, time in changes:
                    for turn, link in work.links_to(path, difference, time).items():
                        if turn <= last_turn:
                            links[turn] = max(link, links.get(turn, link))
                for trace in traces:
                    if _parts(trace, here) - _parts(trace, there):
                        standing.lacking.setdefault(trace.entry.turn, path)
                standing.pushed_lines += _pushed_lines(
                    path, traces, [difference for difference, _ in changes]
                )
        if Link.STRONG in links.values() or not (is_telling or self._has_telling_work(turns_by_work, links)):
            standing.held = set(links)
        return standing

    @staticmethod
    def _has_telling_work(turns_by_work: Mapping[Work, float], links: dict[int, Link]) -> bool:
        """Weak links alone do not publish a session whose real work is elsewhere, or thrown away."""
        traces = (
            trace for work in turns_by_work if links for path in work.paths for trace in work.traces(path)
        )
        return any(trace.is_telling for trace in traces)

    def _files_of(
        self, work: Work
    ) -> Iterator[tuple[str, list[Version], list[Version], list[tuple[Difference, float]]]]:
        """Yield each path that Git tracks, its versions here and there, and the remote's changes of it."""
        since = int(work.start) - LONGEST_CALL_SECONDS
        changes, times = self._changes_since(work, since)
        local = self._blobs_at(self._local_tips(since), work.paths)
        pushed = self._blobs_at(self._pushed, work.paths)
        for path in sorted(work.paths):
            blobs_here = local.get(path, set()) | self._staged.get(path, set())
            if not (blobs_here or path in changes):
                continue
            blobs_there = pushed.get(path, set()) | {change.after for change in changes.get(path, [])}
            versions = commits.read_versions(self._repo, blobs_here | blobs_there)
            here = [versions[blob] for blob in blobs_here - blobs_there if blob in versions]
            there = [versions[blob] for blob in blobs_there if blob in versions]
            differences = commits.differences(self._repo, changes.get(path, []))
            timed = [(difference, times[change.commit]) for change, difference in differences]
            yield path, here + self._in_worktrees(path), there, list(timed)

    def _changes_since(
        self, work: Work, since: int
    ) -> tuple[dict[str, list[history.Change]], dict[str, float]]:
        stdin = "".join(f"{tip}\n" for tip in self._tips).encode()
        rows = self._repo.git(
            "rev-list", "--timestamp", "--no-merges", f"--max-age={since}", "--stdin", stdin=stdin
        )
        times = {commit: float(time) for time, commit in map(str.split, rows.decode().splitlines())}
        paths = work.paths
        changes: dict[str, list[history.Change]] = {}
        for change in history.changes(self._repo, list(times)):
            if change.path in paths and work.could_be_in(change.commit, times[change.commit]):
                changes.setdefault(change.path, []).append(change)
        return changes, times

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

    def _in_worktrees(self, path: str) -> list[Version]:
        versions = (_read(checkout.root / path) for checkout in self._checkouts)
        return [version for version in versions if version]


def _read(path: Path) -> Version | None:
    if not os.path.lexists(path):
        return Version(None)
    if path.is_symlink():
        return Version(os.fsencode(os.readlink(path)))
    with suppress(OSError, DshGitError), files.open_regular(path) as file:
        return Version(file.read(commits.LARGEST_FILE))
    return None


def _parts(trace: Trace, versions: list[Version]) -> set[object]:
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
