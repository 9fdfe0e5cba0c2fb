"""When a call's processes wrote.

Without privileges, Linux does not say which process changed a file. It does count what each process has
written, so sampling those counts gives the moments in which a file's change can have been the call's.
Elsewhere nothing is known.
"""

import bisect
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dsh_git import platforms

_INTERVAL_SECONDS = 0.01
_RETRIES = 3
_LONGEST_WRITE_NS = 200_000_000
# A file's time comes from a clock that ticks only every few milliseconds.
_TICK_NS = 11_000_000
# These count no bytes on the way to a disk, so any write may have been a file's.
_DISKLESS = ("tmpfs", "ramfs", "zfs", "9p", "virtiofs", "nfs", "cifs", "fuse")


class Moment(NamedTuple):
    """An interval in which something was written: to a file, or else only to a pipe or a terminal."""

    start_ns: int
    end_ns: int
    to_file: bool


@dataclass
class Writes:
    """The moments in which a call wrote.

    `changed` has, for each watched path, every time of change that it was seen to have.
    """

    start_ns: int
    end_ns: int = 0
    moments: list[Moment] = field(default_factory=list)
    changed: dict[str, set[int]] = field(default_factory=dict)

    def at(self, time_ns: int) -> list[Moment]:
        """Return the moments in which a file that bears this time can have been written."""
        first = bisect.bisect_left(self.moments, time_ns, key=lambda moment: moment.end_ns)
        last = bisect.bisect_right(self.moments, time_ns + _TICK_NS, key=lambda moment: moment.start_ns)
        return self.moments[first:last]

    @property
    def busy_ns(self) -> int:
        """Return for how long, in all, files were being written."""
        return sum(moment.end_ns - moment.start_ns for moment in self.moments if moment.to_file)

    def was_quiet_at(self, time_ns: int) -> bool:
        """Tell whether the call was being watched at this time, and wrote nothing."""
        return self.start_ns <= time_ns <= self.end_ns and not self.at(time_ns)


class _Counts(NamedTuple):
    """How many bytes were `written` in all, and how many were `dirtied`: bound for a disk."""

    written: int
    dirtied: int


def _counts_file_writes(root: Path) -> bool:
    return not platforms.file_system_of(root).startswith(_DISKLESS)


class WriteWatch:
    """A thread that samples a call's processes.

    Those are the descendants of `ancestor`, itself included, that `is_calls` accepts, and theirs.
    """

    def __init__(
        self, root: Path, ancestor: int, is_calls: Callable[[int], bool], paths: Sequence[str]
    ) -> None:
        self._root = root
        self._ancestor = ancestor
        self._is_calls = is_calls
        self._is_write_pending = False
        self._members: dict[int, tuple[int, int]] = {}
        self._writes = Writes(start_ns=time.time_ns(), changed={path: set() for path in paths})
        self._has_seen_any = False
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        with suppress(OSError, ValueError, IndexError):  # This system cannot tell, and `stop` says so.
            platforms.require_write_counts(ancestor)
            self._counts_files = _counts_file_writes(root)
            self._sample()
            # Those that are there already are other calls', and this call's may be too brief to be seen.
            self._has_seen_any = ancestor in self._members
            self._thread.start()

    def stop(self) -> Writes | None:
        """Return what was seen, or None if this system cannot tell or no process of the call was seen."""
        if self._thread.ident is None:
            return None
        self._stopping.set()
        self._thread.join()
        return self._writes if self._has_seen_any else None

    def _run(self) -> None:
        """Sample until stopped, and note each interval in which the counts moved."""
        last = self._totals()
        last_ns = self._writes.start_ns
        is_stopping = False
        retries = 0
        while not is_stopping:
            is_stopping = self._stopping.wait(_INTERVAL_SECONDS)
            started_ns = time.time_ns()
            is_complete = self._sample()
            self._look_at_paths()
            totals = self._totals()
            # A count that falls or cannot be read hides what was written, or is on its way to a parent.
            is_hidden = not is_complete or totals.written < last.written
            if is_hidden and retries < _RETRIES and not is_stopping:
                retries += 1
                continue
            if is_hidden:
                self._note(last_ns, has_written=True, has_dirtied=True)
            elif totals != last:
                has_written = totals.written != last.written
                has_dirtied = totals.dirtied != last.dirtied or not self._counts_files
                self._note(last_ns, has_written=has_written, has_dirtied=has_dirtied)
            last = totals
            last_ns = started_ns
            retries = 0
        self._writes.end_ns = last_ns

    def _note(self, start_ns: int, *, has_written: bool, has_dirtied: bool) -> None:
        """Add the moment that ends now.

        A write dirties a page and is then counted. A read may dirty one too, for the time of access.
        """
        moments = self._writes.moments
        now = time.time_ns()
        if has_written and self._is_write_pending and now - moments[-1].end_ns < _LONGEST_WRITE_NS:
            start_ns = moments.pop().start_ns  # The write was waiting for the disk while we sampled.
            has_dirtied = True
        moments.append(Moment(start_ns, now, to_file=has_written and has_dirtied))
        self._is_write_pending = has_dirtied and not has_written

    def _totals(self) -> _Counts:
        counts = self._members.values()
        return _Counts(
            written=sum(written for written, _ in counts), dirtied=sum(dirtied for _, dirtied in counts)
        )

    def _sample(self) -> bool:
        """Read every member's counts, and tell whether all could be read."""
        earlier = self._members
        self._members = {}
        is_complete = True
        waiting = [(self._ancestor, False), *((pid, True) for pid in earlier)]
        visited = set()
        while waiting:
            pid, has_member_above = waiting.pop()
            if pid in visited:
                continue
            visited.add(pid)
            is_member = has_member_above or pid in earlier or self._is_calls(pid)
            waiting += [(child, is_member) for child in platforms.children(pid)]
            try:
                if is_member:
                    self._members[pid] = platforms.write_counts(pid)
                    self._has_seen_any |= pid not in earlier and not has_member_above
            except PermissionError:
                self._members[pid] = earlier.get(pid, (0, 0))
                is_complete = False
            except OSError:
                is_complete &= pid in earlier  # It has ended, and its parent has its counts.
        return is_complete

    def _look_at_paths(self) -> None:
        """Note the time of change that each watched file has now, unless it is empty."""
        for path, times in self._writes.changed.items():
            with suppress(OSError):
                status = os.lstat(f"{self._root}/{path}")
                if status.st_size:
                    times.add(status.st_mtime_ns)
