"""Watching one call while it runs, and turning what was seen into evidence."""

import os
import re
import stat
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path

from dsh_git import files, limits, platforms
from dsh_git.journal import Change
from dsh_git.journal.states import ABSENT, IGNORED, Directory, File, LargeFile
from dsh_git.shell import Script
from dsh_git.store.records import Activity, Claims, Effect, Role, SeenChange
from dsh_git.system.writes import Writes, WriteWatch
from dsh_git.track import claims
from dsh_git.track.change_facts import is_cache
from dsh_git.track.evidence import Evidence, Timing

_SHORT_NS = 1_000_000_000
_BURST = 3
_TOGETHER_NS = 20_000_000
_MOST_WATCHED = 100
_MOST_ECHOED = 2000
_LONGEST_OUTPUT = 256 * limits.KIB
_PATH = re.compile(r"""[^\s'"`()\[\]{}<>,;=|]+""")
# A path with a line number is where something went wrong, not what was written.
_DIAGNOSTIC = re.compile(r"""File "[^"\n]*", line|[^\s:]+:\d+""")


def effect_of(change: Change) -> Effect:
    effects: dict[str, Effect] = {"created": "created", "deleted": "deleted", "mode changed": "mode"}
    return effects.get(change.action, "modified")


def roles_in(command: Claims, change: Change) -> frozenset[Role]:
    """Return the roles of a command's claims that cover a change."""
    covering = [claim for claim in command.writes if claims.matches(claim, change.path)]
    effects = {effect for claim in covering for effect in claim.effects}
    # It may have been removed and made anew. Something of another kind in its place must have been.
    is_remade = {"deleted", "created"} <= effects and isinstance(change.after, Directory | File)
    possible = {"deleted", "created", "modified"} if change.action == "replaced" else {effect_of(change)}
    roles = frozenset(claim.role for claim in covering if not possible.isdisjoint(claim.effects))
    if roles or not is_remade:
        return roles
    return frozenset(claim.role for claim in covering if "created" in claim.effects)


def roles_seen(command: Claims, seen_change: SeenChange) -> frozenset[Role]:
    """Return how a command covers a change, without a checkout that cannot have had a part in it."""
    roles = roles_in(command, Change.from_record(seen_change.change))
    return roles - {"restores"} if seen_change.is_beyond_git and not seen_change.doubt else roles


def recorded_evidence(activity: Activity, seen_change: SeenChange) -> Evidence:
    """Return the evidence that any process can tell, from the records alone."""
    command = activity.claims
    name = seen_change.change.path.rpartition("/")[2]
    return Evidence(
        roles=roles_seen(command, seen_change),
        reach=command.reach,
        # The end of a running call may tell more. A job's moments are never known.
        timing=Timing.UNSEEN if activity.is_job else Timing.UNTOLD,
        has_ended_well=False,
        is_edit_tool=activity.named is not None,
        runs_checks=command.checks,
        rival=seen_change.rival,
        is_contested=seen_change.is_contested,
        is_removal=seen_change.change.after.kind == "absent",
        is_source_edit=seen_change.is_source_edit,
        is_layout_only=seen_change.is_layout_only,
        is_gits_version=seen_change.is_gits_version,
        is_artifact=seen_change.is_artifact,
        is_nearly_claimed=any(claim.pattern.rpartition("/")[2] == name for claim in command.writes),
    )


def _in_bursts(changes: list[Change], moved: set[str]) -> list[bool]:
    """Tell of each change whether it is one of several files that fill a new folder."""
    made = [change for change in changes if change.before == ABSENT]
    folders = {change.path for change in made if isinstance(change.after, Directory)}
    tops = [next(filter(folders.__contains__, files.parents(change.path)), None) for change in changes]
    written = [change.path not in folders and change.path not in moved for change in changes]
    counts = Counter(compress(tops, written))
    return [
        top is not None and is_written and counts[top] >= _BURST
        for top, is_written in zip(tops, written, strict=True)
    ]


class CallMonitor:
    """The watcher of one call, in the process that runs or reports it.

    It may hold secrets, and is not stored.
    """

    def __init__(self, script: Script, cwd: Path, root: Path) -> None:
        self.command = claims.read(script, cwd, root)
        self.output = ""
        self._ended_ns = 0
        self._cwd = cwd
        self._root = root
        self._watch: WriteWatch | None = None
        self._writes: Writes | None = None

    def watch(self, ancestor: int, is_calls: Callable[[int], bool]) -> None:
        """Begin sampling. The files that the command names are watched too, for someone else's saves."""
        named = (claim.pattern for claim in self.command.claims.writes if claim.role == "names")
        paths = [path for pattern in named for path in claims.existing(pattern, self._root) or [pattern]]
        mentioned = (
            platforms.relative(self._cwd / word, self._root)
            for word in sorted(self._words(""))
            if word.isprintable() and word
        )
        inside = (path for path in mentioned if not files.escape_reason(path))
        paths += [path for path in inside if os.path.isfile(self._root / path)]
        if not self.command.delegates:
            self._watch = WriteWatch(self._root, ancestor, is_calls, paths[:_MOST_WATCHED])

    def stop(self) -> int:
        """End the sampling, and return when the call ended, which is when this was first called."""
        self._ended_ns = self._ended_ns or time.time_ns()
        if self._watch:
            self._writes = self._watch.stop()
            self._watch = None
        return self._ended_ns

    def evidence(
        self, activity: Activity, seen_changes: Sequence[SeenChange], ended_ns: int
    ) -> list[Evidence]:
        """Return the evidence about each change, once the call has ended."""
        changes = [Change.from_record(seen_change.change) for seen_change in seen_changes]
        timings = [
            self._timing(seen_change, change)
            for seen_change, change in zip(seen_changes, changes, strict=True)
        ]
        mentioned = self._mentioned(activity)
        echoed = self._echoed_claims()
        moved = {seen_change.change.path for seen_change in seen_changes if seen_change.other_end}
        bursts = _in_bursts(changes, moved)
        is_person_seen = Timing.QUIET in timings or Timing.MIXED in timings
        is_short = ended_ns - activity.started_ns < _SHORT_NS
        wrote_briefly = self._writes is not None and self._writes.busy_ns < _SHORT_NS
        found = []
        for seen_change, change, timing, is_in_burst in zip(
            seen_changes, changes, timings, bursts, strict=True
        ):
            known = recorded_evidence(activity, seen_change)
            facts = replace(
                known,
                roles=known.roles | roles_in(echoed, change),
                timing=timing,
                has_ended_well=True,
                runs_checks=known.runs_checks or echoed.checks,
                is_contested=known.is_contested or is_person_seen,
                is_mentioned=not mentioned.isdisjoint(self._spellings(change.path)),
                is_in_burst=is_in_burst,
                is_short=is_short or (wrote_briefly and timing is Timing.BUSY),
            )
            found.append(facts)
        return found

    def mentioned_among(self, paths: Iterable[str]) -> list[Path]:
        """Return the paths that a program which we do not know may have been given."""
        words = {part for word in self._words("") for part in (word, *files.parents(word))}
        if not words:
            return []
        return [self._root / path for path in paths if not words.isdisjoint(self._spellings(path))]

    def _words(self, output: str) -> set[str]:
        """Return what may be paths in the texts of the unknown programs, and in this output."""
        texts = (*self.command.mentions, output)
        return {word.rstrip(".:/").removeprefix("./") for text in texts for word in _PATH.findall(text)}

    def says_install(self) -> bool:
        """Tell whether a program that we do not know speaks of installing, in its text or its output."""
        texts = (*self.command.mentions, self.output[-_LONGEST_OUTPUT:])
        return self.command.claims.reach == "anything" and any("install" in text.lower() for text in texts)

    def _timing(self, seen_change: SeenChange, change: Change) -> Timing:
        """Tell what the call's processes were doing when a change was written."""
        writes = self._writes
        if writes is None:
            return Timing.UNSEEN
        if change.sides == (ABSENT, IGNORED) and not is_cache(change.path):
            return Timing.MIXED if self._holds_others_file(change.path, writes) else Timing.UNTOLD
        after = change.after
        has_bytes = isinstance(after, File | LargeFile) and after.size > 0 and change.action != "mode changed"
        if not has_bytes or seen_change.other_end or seen_change.doubt:
            return Timing.UNTOLD
        times = writes.changed.get(change.path, set())
        if any(map(writes.was_quiet_at, times)):
            was_busy = any(
                moment.to_file
                for time_ns in (*times, seen_change.modified_ns)
                for moment in writes.at(time_ns)
            )
            return Timing.MIXED if was_busy else Timing.QUIET
        # A copy or an archive's file can bear an old time of writing.
        is_own_time = writes.start_ns - _TOGETHER_NS <= seen_change.modified_ns <= writes.end_ns
        moments = writes.at(seen_change.modified_ns if is_own_time else seen_change.changed_ns)
        if any(moment.to_file for moment in moments):
            return Timing.BUSY
        if moments:
            return Timing.NO_FILES
        return Timing.QUIET if is_own_time and not writes.at(seen_change.changed_ns) else Timing.UNTOLD

    def _holds_others_file(self, folder: str, writes: Writes) -> bool:
        """Tell whether a file in a folder was written at a moment when the call wrote nothing."""
        paths = (
            Path(place, name) for place, _, names in platforms.walk(self._root / folder) for name in names
        )
        for path in paths:
            with suppress(OSError):
                status = path.lstat()
                is_written = stat.S_ISREG(status.st_mode) and status.st_size and status.st_nlink == 1
                if is_written and all(map(writes.was_quiet_at, (status.st_mtime_ns, status.st_ctime_ns))):
                    return True
        return False

    def _mentioned(self, activity: Activity) -> set[str]:
        """Return the words of the command and its output that may name a file which it wrote."""
        output = ""
        if self.command.output_names_writes:
            output = _DIAGNOSTIC.sub("", self.output[-_LONGEST_OUTPUT:])
        # A script is named in order to run it, and a person may well be editing it.
        scripts = {spelling for script in activity.claims.scripts for spelling in self._spellings(script)}
        return self._words(output) - scripts

    def _spellings(self, path: str) -> set[str]:
        """Return the ways in which a command or its output may name a path of the worktree."""
        return {
            path,
            str(self._root / path),
            platforms.relative(self._root / path, self._cwd),
            path.rpartition("/")[2],
        }

    def _echoed_claims(self) -> Claims:
        """Return the claims of the commands in the output. `make` prints each one that it runs."""
        echoed = Claims()
        if not self.command.echoes_commands:
            return echoed
        for line in self.output[-_LONGEST_OUTPUT:].splitlines()[:_MOST_ECHOED]:
            if re.match(r"[\w./+-]+ ", line):
                of_line = claims.read(Script(line), self._cwd, self._root).claims
                echoed.writes += of_line.writes
                echoed.checks |= of_line.checks
        return echoed
