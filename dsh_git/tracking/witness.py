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

from dsh_git import files, limits
from dsh_git.journal import Change
from dsh_git.journal.states import ABSENT, IGNORED, Directory, File, LargeFile
from dsh_git.shell import Script
from dsh_git.store.records import Activity, Claims, Effect, Role, Sighting
from dsh_git.system.writes import Writes, WriteWatch
from dsh_git.tracking import reading
from dsh_git.tracking.evidence import Evidence, Timing
from dsh_git.tracking.sightings import is_cache

_SHORT_NS = 1_000_000_000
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


def roles_seen(command: Claims, sighting: Sighting) -> frozenset[Role]:
    """Return how a command covers a change, without a checkout that cannot have had a part in it."""
    roles = roles_in(command, Change.from_record(sighting.change))
    return roles - {"restores"} if sighting.is_beyond_git and not sighting.doubt else roles


def recorded_evidence(activity: Activity, sighting: Sighting) -> Evidence:
    """What any process can tell, from the records alone."""
    command = activity.claims
    name = sighting.change.path.rpartition("/")[2]
    return Evidence(
        roles=roles_seen(command, sighting),
        reach=command.reach,
        # The end of a running call may tell more. A job's moments are never known.
        timing=Timing.UNSEEN if activity.is_job else Timing.UNTOLD,
        has_ended_well=False,
        is_edit_tool=activity.named is not None,
        runs_checks=command.checks,
        rival=sighting.rival,
        is_contested=sighting.is_contested,
        is_removal=sighting.change.after.kind == "absent",
        is_source_edit=sighting.is_source_edit,
        is_layout_only=sighting.is_layout_only,
        is_gits_version=sighting.is_gits_version,
        is_artifact=sighting.is_artifact,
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
        paths = [path for pattern in named for path in reading.existing(pattern, self._root) or [pattern]]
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
        mentioned = self._mentioned(activity)
        echoed = self._echoed_claims()
        bursts = _in_bursts(
            changes, moved={sighting.change.path for sighting in sightings if sighting.other_end}
        )
        is_person_seen = Timing.QUIET in timings or Timing.MIXED in timings
        is_short = ended_ns - activity.started_ns < _SHORT_NS
        wrote_briefly = self._writes is not None and self._writes.busy_ns < _SHORT_NS
        found = []
        for sighting, change, timing, is_in_burst in zip(sightings, changes, timings, bursts, strict=True):
            known = recorded_evidence(activity, sighting)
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
        if writes is None:
            return Timing.UNSEEN
        if not has_bytes or sighting.other_end or sighting.doubt:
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
                claims = reading.read(Script(line), self._cwd, self._root).claims
                echoed.writes += claims.writes
                echoed.checks |= claims.checks
        return echoed
