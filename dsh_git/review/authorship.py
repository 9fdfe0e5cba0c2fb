"""Which session wrote a line, or a commit's change. It goes by content, so no order of steps matters."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from dsh_git import git, journal, refs, rollback
from dsh_git.errors import DshGitError
from dsh_git.journal import Entry, History, states
from dsh_git.sessions import Catalog

# An agent's commit comes before the end of its call, which dates the entry.
_LONGEST_CALL_SECONDS = 24 * 3600
# Anyone might type a shorter line, such as `return None`.
_DISTINCTIVE_BYTES = 32


class Line(NamedTuple):
    """One that a patch adds or removes, with the nearest lines of text around it. Indentation is left out."""

    sign: bytes
    text: bytes
    above: bytes
    below: bytes

    @property
    def has_words(self) -> bool:
        return bool(re.search(rb"[\w\x80-\xff]", self.text))


class Writer(NamedTuple):
    time: float
    turn: int
    session: str


def _in_context(rows: list[tuple[bytes, bytes]], sign: bytes) -> Iterator[Line]:
    side = [(mark, text) for mark, text in rows if mark in (b" ", sign) and text]
    texts = [b"", *(text for _, text in side), b""]
    return (
        Line(sign, text, texts[at], texts[at + 2]) for at, (mark, text) in enumerate(side) if mark == sign
    )


def lines_of(patch: bytes) -> list[Line]:
    """A line that only moved or was indented anew is no change."""
    found: list[Line] = []
    for hunk in re.split(rb"(?m)^@@.*\n", patch):
        rows = [(row[:1], row[1:].strip()) for row in hunk.split(b"\n")]
        added, removed = ([*_in_context(rows, sign)] for sign in (b"+", b"-"))
        both = Counter(line.text for line in added) & Counter(line.text for line in removed)
        found += [line for line in (*added, *removed) if line.text not in both]
    return found


def line_at(text: bytes, number: int) -> Line:
    lines = [line.strip() for line in text.split(b"\n")]
    above, below = (next(filter(None, part), b"") for part in (lines[: number - 1][::-1], lines[number:]))
    return Line(b"+", lines[number - 1], above, below)


@dataclass
class _Work:
    """What one session did at one path, less what it took out again itself."""

    history: History
    entries: list[Entry] = field(default_factory=list)

    @cached_property
    def lines(self) -> dict[tuple[bytes, bytes], list[tuple[Line, Entry]]]:
        found: dict[tuple[bytes, bytes], list[tuple[Line, Entry]]] = {}
        for entry, patch in journal.hunks_by_entry(self.history, self.entries):
            for line in lines_of(patch):
                found.setdefault((line.sign, line.text), []).append((line, entry))
        return found

    def writer_of(self, line: Line, counts: Counter[bytes]) -> Entry | None:
        """`counts` are of the file's lines. One that is short or recurs is told by its neighbours."""
        for own, entry in reversed(self.lines.get((line.sign, line.text), [])):
            shared = [
                one for one, other in ((own.above, line.above), (own.below, line.below)) if one == other
            ]
            is_alone = counts[line.text] <= 1 and line.has_words
            was_taken_out = any(
                later.time > entry.time
                for _, later in self.lines.get((b"-" if line.sign == b"+" else b"+", line.text), [])
            )
            is_distinctive = len(line.text) >= _DISTINCTIVE_BYTES and not was_taken_out
            if len(shared) == 2 or (is_alone and (any(shared) or is_distinctive)):
                return entry
        return None

    def is_mostly_in(self, counts: Counter[bytes]) -> bool:
        """Whether a file with these lines still has half of what the session added."""
        added = {text for sign, text in self.lines if sign == b"+" and (b"-", text) not in self.lines}
        return 2 * sum(text in counts for text in added) >= len(added)


class Authorship:
    """With `in_progress`, changes count that the calls still running may have made."""

    def __init__(
        self, catalog: Catalog, *, private_only: bool = False, in_progress: Iterable[str] = ()
    ) -> None:
        self._repo, self._in_progress = catalog.project.repo, set(in_progress)
        self.histories: dict[str, History] = {}
        if not private_only:
            tips = {key: tip for key, ref in catalog.session_refs.items() if (tip := ref.newest(self._repo))}
            self.histories = journal.shared.read_all(catalog.project, tips)
        for file in catalog.project.store.journals():
            with suppress(DshGitError):
                history = journal.private.read_file(catalog.project, file)
                self.histories[refs.key_for(history.session)] = history
        self.work: dict[str, dict[str, _Work]] = {}
        for key, history in self.histories.items():
            for entry in self._own_entries(history):
                self.work.setdefault(entry.path, {}).setdefault(key, _Work(history)).entries.append(entry)

    def _own_entries(self, history: History) -> Iterator[Entry]:
        """One that was rolled back counts too, since a commit from before that still holds it."""
        for entry in history.entries:
            is_own = entry.certain or entry.call in self._in_progress
            if is_own and entry.change and entry.resource.IS_IN_FILES and not entry.is_set_aside:
                yield entry

    def _could_hold(self, work: _Work, commit: str | None, time: float) -> bool:
        if commit is None:
            return True
        first, base = work.entries[0].time, work.history.first_commit
        if time > first + 1:
            return True
        return time > first - _LONGEST_CALL_SECONDS and not (base and self._repo.is_ancestor(commit, base))

    def _is_standing(self, work: _Work, entry: Entry, time: float) -> bool:
        """Whether it had not been rolled back by then, or has come back since."""
        marked = work.history.marked.get(entry.key)
        return marked is None or time < marked or entry.key not in rollback.undone(work.history)

    def of_line(self, path: str, text: bytes, number: int, commit: str | None, time: float) -> Writer | None:
        line, counts = line_at(text, number), Counter(map(bytes.strip, text.split(b"\n")))
        writers = (
            Writer(entry.time, entry.turn, key)
            for key, work in self.work.get(path, {}).items()
            if (entry := work.writer_of(line, counts)) and not entry.resource.moved_from
            if self._is_standing(work, entry, time) and self._could_hold(work, commit, time)
        )
        return max(writers, default=None)

    def of_change(self, path: str, before: bytes, after: bytes, commit: str | None, time: float) -> list[str]:
        """The sessions whose work at this path the change holds. Lone braces count only by themselves."""
        is_text = not git.is_binary(before) and not git.is_binary(after)
        lines = lines_of(git.patches.between(before, after)) if is_text else []
        telling = [line for line in lines if line.has_words] or lines
        counts = {
            sign: Counter(map(bytes.strip, side.split(b"\n")))
            for sign, side in ((b"-", before), (b"+", after))
        }
        content, found = states.content_of(states.holding(after, states.File(0, "", 0))), []
        for key, work in self.work.get(path, {}).items():
            exact = (
                entry
                for entry in work.entries
                if entry.change and states.content_of(entry.change.after) == content
            )
            # A commit that is being made may publish the session, so a line of discarded work is not enough.
            is_kept = commit is not None or work.is_mostly_in(counts[b"+"])
            written = (work.writer_of(line, counts[line.sign]) for line in telling if is_kept)
            entries = (entry for group in (exact, written) for entry in group if entry)
            if any(self._is_standing(work, entry, time) for entry in entries) and self._could_hold(
                work, commit, time
            ):
                found.append(key)
        return found
