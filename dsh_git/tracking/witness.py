"""Watching one call while it runs, and turning what was seen into evidence."""

import bisect
import glob
import os
import re
import stat
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dsh_git import files, limits
from dsh_git.journal import Change
from dsh_git.journal.states import ABSENT, IGNORED, Absent, Directory, File, LargeFile, Uncovered
from dsh_git.shell import Script
from dsh_git.store.records import Activity, Claims, Effect, Role, Sighting
from dsh_git.system.writes import Writes, WriteWatch
from dsh_git.tracking import reading
from dsh_git.tracking.evidence import Evidence, Timing
from dsh_git.tracking.sightings import is_cache

_SHORT_NS = 1_000_000_000
_RARE = 0.25  # The largest share of a call's time in which it may have been writing files.
_BURST = 3
_TOGETHER_NS = 20_000_000
_MOST_WATCHED = 100
_LONGEST_OUTPUT = 256 * limits.KIB
_PATH = re.compile(r"""[^\s'"`()\[\]{}<>,;=|]+""")
# A path with a line number is where something went wrong, not what was written.
_DIAGNOSTIC = re.compile(r"""File "[^"\n]*", line|[^\s:]+:\d+""")


def effect_of(change: Change) -> Effect:
    effects: dict[str, Effect] = {"created": "created", "deleted": "deleted", "mode changed": "mode"}
    return effects.get(change.action, "modified")


def roles_in(command: Claims, change: Change) -> frozenset[Role]:
    covering = [claim for claim in command.writes if reading.matches(claim, change.path)]
    effects = {effect for claim in covering for effect in claim.effects}
    # It may have been removed and made anew. Something of another kind in its place must have been.
    is_remade = {"deleted", "created"} <= effects and isinstance(change.after, Directory | File)
    possible = {"deleted", "created", "modified"} if change.action == "replaced" else {effect_of(change)}
    roles = frozenset(claim.role for claim in covering if not possible.isdisjoint(claim.effects))
    return roles or frozenset(claim.role for claim in covering if is_remade and "created" in claim.effects)


def _is_nearly_claimed(command: Claims, change: Change) -> bool:
    name, is_removal = change.path.rpartition("/")[2], change.after == ABSENT
    return any(
        claim.pattern.rpartition("/")[2] == name or (is_removal and claim.effects == ["deleted"])
        for claim in command.writes
    )


def recorded_evidence(activity: Activity, sighting: Sighting) -> Evidence:
    """What any process can tell, from the records alone."""
    command, change = activity.claims, Change.from_record(sighting.change)
    return Evidence(
        roles=roles_in(command, change),
        is_timeless=isinstance(change.after, Absent | Uncovered) or sighting.other_end is not None,
        is_nearly_claimed=_is_nearly_claimed(command, change),
        reach="artifacts" if command.only_checks and command.reach == "anything" else command.reach,
        has_ended_well=False,
        rival=sighting.rival,
        is_contested=sighting.is_contested,
        is_layout_only=sighting.is_layout_only,
        adds_words_only=sighting.adds_words_only,
        is_gits_version=sighting.is_gits_version,
        is_artifact=sighting.is_artifact,
    )


def _likeness(sighting: Sighting) -> tuple[str, str, str]:
    change = sighting.change
    return change.before.kind, change.after.kind, os.path.splitext(change.path)[1]


def _has_company(sighting: Sighting, written: list[int]) -> bool:
    """Whether a like file was written within a few milliseconds, faster than a person saves."""
    first, last = (
        bisect.bisect(written, sighting.modified_ns + step) for step in (-_TOGETHER_NS, _TOGETHER_NS)
    )
    return last - first > 1


class Witness:
    """Lives in the process that runs or reports the call. It may hold secrets, and is not stored."""

    def __init__(self, script: Script, cwd: Path, root: Path) -> None:
        self.reading = reading.read(script, cwd, root)
        self.output, self._ended_ns = "", 0
        self._cwd, self._root = cwd, root
        self._watch: WriteWatch | None = None
        self._writes: Writes | None = None

    def watch(self, ancestor: int, is_calls: Callable[[int], bool]) -> None:
        """Begin sampling. The files that the command names are watched too, for someone else's saves."""
        named = (claim.pattern for claim in self.reading.claims.writes if claim.role == "names")
        paths = [path for pattern in named for path in glob.glob(pattern, root_dir=self._root) or [pattern]]
        mentioned = (
            os.path.relpath(self._cwd / word, self._root)
            for word in sorted(self._words(""))
            if word.isprintable() and word
        )
        paths += [path for path in mentioned if os.path.isfile(self._root / path)]
        if not self.reading.delegates:
            self._watch = WriteWatch(self._root, ancestor, is_calls, paths[:_MOST_WATCHED])

    def stop(self) -> int:
        """Returns when the call ended, which is when this was first called."""
        self._ended_ns = self._ended_ns or time.time_ns()
        if self._watch:
            self._writes, self._watch = self._watch.stop(), None
        return self._ended_ns

    def evidence(self, activity: Activity, sightings: Sequence[Sighting], ended_ns: int) -> list[Evidence]:
        """For each sighting, once the call has ended."""
        changes = [Change.from_record(sighting.change) for sighting in sightings]
        timings = [
            self._timing(sighting, change) for sighting, change in zip(sightings, changes, strict=True)
        ]
        is_rare = self._wrote_rarely(sightings, timings)
        mentioned, echoed = self._mentioned(activity), self._echoed_claims()
        new_folders = {
            change.path
            for change in changes
            if change.before == ABSENT and isinstance(change.after, Directory)
        }
        tops = [
            next((parent for parent in files.parents(change.path) if parent in new_folders), None)
            for change in changes
        ]
        bursts = Counter(top for top, timing in zip(tops, timings, strict=True) if timing is Timing.BUSY)
        # While a person is seen to be saving, one existing file at a lucky moment proves too little.
        is_person_active = Timing.QUIET in timings or Timing.MIXED in timings
        written = defaultdict(list)
        for sighting in sorted(sightings, key=lambda sighting: sighting.modified_ns):
            written[_likeness(sighting)].append(sighting.modified_ns)
        found = []
        for sighting, change, timing, top in zip(sightings, changes, timings, tops, strict=True):
            known = recorded_evidence(activity, sighting)
            is_lucky = is_person_active and not _has_company(sighting, written[_likeness(sighting)])
            facts = replace(
                known,
                roles=known.roles | roles_in(echoed, change),
                timing=Timing.RARELY_BUSY if timing is Timing.BUSY and is_rare and not is_lucky else timing,
                has_ended_well=True,
                is_mentioned=not mentioned.isdisjoint(self._spellings(change.path)),
                is_in_burst=top is not None and bursts[top] >= _BURST,
                is_short=ended_ns - activity.started_ns < _SHORT_NS and not is_lucky,
            )
            found.append(facts)
        return found

    def mentioned_among(self, paths: Iterable[str]) -> list[Path]:
        """Those that a program which we do not know may have been given."""
        words = {part for word in self._words("") for part in (word, *files.parents(word))}
        return [self._root / path for path in paths if words and not words.isdisjoint(self._spellings(path))]

    def _words(self, output: str) -> set[str]:
        texts = (*self.reading.mentions, output)
        return {word.rstrip(".:/").removeprefix("./") for text in texts for word in _PATH.findall(text)}

    def says_install(self) -> bool:
        """Whether a program that we do not know speaks of installing, in its text or its output."""
        texts = (*self.reading.mentions, self.output[-_LONGEST_OUTPUT:])
        return self.reading.claims.reach == "anything" and any("install" in text.lower() for text in texts)

    def _timing(self, sighting: Sighting, change: Change) -> Timing:
        writes, after = self._writes, change.after
        if writes and change.sides == (ABSENT, IGNORED) and not is_cache(change.path):
            return Timing.MIXED if self._holds_others_file(change.path, writes) else Timing.UNTOLD
        has_bytes = isinstance(after, File | LargeFile) and after.size > 0 and change.action != "mode changed"
        if writes is None or not has_bytes or sighting.other_end or sighting.doubt:
            return Timing.UNTOLD
        if any(map(writes.was_quiet_at, times := writes.changed.get(change.path, set()))):
            was_busy = any(
                moment.to_file for time_ns in (*times, sighting.modified_ns) for moment in writes.at(time_ns)
            )
            return Timing.MIXED if was_busy else Timing.QUIET
        # A copy or an archive's file can bear an old time of writing.
        is_own_time = writes.start_ns - _TOGETHER_NS <= sighting.modified_ns <= writes.end_ns
        moments = writes.at(sighting.modified_ns if is_own_time else sighting.changed_ns)
        if any(moment.to_file for moment in moments):
            return Timing.BUSY
        if moments:
            return Timing.NO_FILES
        return Timing.QUIET if is_own_time and not writes.at(sighting.changed_ns) else Timing.UNTOLD

    def _holds_others_file(self, folder: str, writes: Writes) -> bool:
        """Whether a file in it was written at a moment when the call wrote nothing."""
        paths = (Path(place, name) for place, _, names in os.walk(self._root / folder) for name in names)
        for path in paths:
            with suppress(OSError):
                status = path.lstat()
                is_written = stat.S_ISREG(status.st_mode) and status.st_size and status.st_nlink == 1
                if is_written and all(map(writes.was_quiet_at, (status.st_mtime_ns, status.st_ctime_ns))):
                    return True
        return False

    def _wrote_rarely(self, sightings: Sequence[Sighting], timings: Sequence[Timing]) -> bool:
        """Whether the call seldom wrote files, and mostly at moments when one in the worktree changed."""
        if (writes := self._writes) is None or Timing.BUSY not in timings:
            return False
        busy = [moment for moment in writes.moments if moment.to_file]
        if sum(moment.end_ns - moment.start_ns for moment in busy) > _RARE * (
            writes.end_ns - writes.start_ns
        ):
            return False
        explained = {moment for sighting in sightings for moment in writes.at(sighting.modified_ns)}
        return 2 * len(explained.intersection(busy)) >= len(busy)

    def _mentioned(self, activity: Activity) -> set[str]:
        output = (
            _DIAGNOSTIC.sub("", self.output[-_LONGEST_OUTPUT:]) if self.reading.output_names_writes else ""
        )
        # A script is named in order to run it, and a person may well be editing it.
        scripts = {spelling for script in activity.claims.scripts for spelling in self._spellings(script)}
        return self._words(output) - scripts

    def _spellings(self, path: str) -> set[str]:
        return {
            path,
            str(self._root / path),
            os.path.relpath(self._root / path, self._cwd),
            path.rpartition("/")[2],
        }

    def _echoed_claims(self) -> Claims:
        """`make` prints each command that it runs, and those say what they write."""
        echoed = Claims()
        for line in (
            self.output[-_LONGEST_OUTPUT:].splitlines()[:2000] if self.reading.echoes_commands else ()
        ):
            if re.match(r"[\w./+-]+ ", line):
                echoed.writes += reading.read(Script(line), self._cwd, self._root).claims.writes
        return echoed
