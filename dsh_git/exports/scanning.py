"""Reading logs for a redactor, a stretch at a time: on two cores, and without what is known to be quiet."""

import hashlib
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dsh_git import helper, jsontext, progress
from dsh_git.config import TeamRule
from dsh_git.eventlog import EventLog
from dsh_git.host import streams
from dsh_git.jsontext import Object
from dsh_git.redaction import Corpus, Reading, Redactor, Rules


@dataclass(frozen=True)
class Quiet:
    """The `stretches` in which a scan found nothing, neither by a rule nor among the values that it `sought`.

    They are digests, which `rules` goes into. It stands for all that could make a rule find something else.
    """

    rules: str = ""
    sought: str = ""
    stretches: frozenset[str] = frozenset()

    def digest(self, data: bytes) -> str:
        return hashlib.sha256(self.rules.encode() + data).hexdigest()[:24] if self.rules else ""


class _Task(NamedTuple):
    place: int
    lines: bytes
    with_rules: bool


class _Reader:
    def __init__(self, team_rules: Sequence[TeamRule]) -> None:
        self._team_rules, self._corpus, self._place = team_rules, Corpus(team_rules), 0

    def __call__(self, task: _Task) -> tuple[int, Reading]:
        if task.place < self._place:  # A text is scanned where it first stands, whoever has met it since.
            self._corpus = Corpus(self._team_rules)
        self._place = task.place
        for group in streams.replies(jsontext.parse_lines(task.lines)):
            self._add(streams.folded(group) if len(group) > 1 else group)
        return task.place, self._corpus.reading(with_rules=task.with_rules)

    def _add(self, group: list[Object]) -> None:
        for block in streams.blocks(group):
            block.join()
        for event in group:
            self._corpus.add(event)
            if event["type"] == "tool/result" and (view := streams.file_view(event)):
                self._corpus.add(view)


@dataclass
class Scan:
    """A stretch's place counts from 1, through all the logs."""

    redactor: Redactor
    rules: Rules
    logs: Sequence[EventLog]
    earlier: Quiet = field(default_factory=Quiet)
    _readings: dict[int, Reading] = field(default_factory=dict)
    _digests: dict[int, str] = field(default_factory=dict)
    _places: dict[int, range] = field(default_factory=dict)
    _sought: str = ""

    def read(self) -> None:
        """The last of all that the redactor is given to read."""
        self._read(self.earlier.stretches, with_rules=True)
        self._sought = self._digest_of_sought()
        if self._sought != self.earlier.sought and len(self._readings) < len(self._digests):
            self._read(frozenset(), with_rules=False)  # A new secret may stand, unnamed, in an earlier turn.
            self._sought = self._digest_of_sought()

    def _digest_of_sought(self) -> str:
        return self.earlier.digest(repr(self.redactor.sought()).encode()) if self.earlier.rules else ""

    def _tasks(self, skipped: Container[str], *, with_rules: bool) -> Iterator[_Task]:
        place = 0
        for position, log in enumerate(self.logs):
            first = place + 1
            for place, lines in enumerate(streams.stretches(log), start=first):
                self._digests[place] = self.earlier.digest(lines)
                if place not in self._readings and self._digests[place] not in skipped:
                    yield _Task(place, lines, with_rules)
            self._places[position] = range(first, place + 1)

    def _read(self, skipped: frozenset[str], *, with_rules: bool) -> None:
        total = sum(len(log.frames()) for log in self.logs)
        tasks, reader = self._tasks(skipped, with_rules=with_rules), _Reader(self.rules.policy.rules)
        for place, reading in helper.shared_out(reader, tasks, total - len(skipped) - len(self._readings)):
            self.redactor.take(reading, place, with_providers=with_rules)
            self._readings[place] = reading
            if len(self._readings) % 8 == 0:
                progress.report("scanning-events", percent=min(99, 100 * place // total))

    def to_rewrite(self, position: int) -> Iterator[Object]:
        """Once the redactor has settled: the events of those stretches of one log that it may change."""
        places = self._places[position]
        wanted = [
            place
            for place in places
            if place in self._readings and self.redactor.may_change(self._readings[place])
        ]
        for place, lines in zip(places, streams.stretches(self.logs[position]), strict=True):
            if not wanted:
                return
            if place == wanted[0]:
                wanted.pop(0)
                yield from jsontext.parse_lines(lines)

    def quiet(self) -> Quiet:
        loud = {
            self._digests[place] for place, part in self._readings.items() if not self.redactor.is_quiet(part)
        }
        return Quiet(self.earlier.rules, self._sought, frozenset(self._digests.values()) - loud)
