"""Reading logs for a redactor, a stretch at a time: on two cores, and without what is known to be clean."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from dsh_git import jsontext, progress, second_process
from dsh_git.compression import zstd
from dsh_git.config import TeamRule
from dsh_git.eventlog import EventLog
from dsh_git.host import streams
from dsh_git.jsontext import Object
from dsh_git.redaction import Corpus, Reading, Redactor, Rules


@dataclass(frozen=True)
class CleanStretches:
    """The `stretches` in which a scan found nothing, neither by a rule nor among the values that it `sought`.

    They are digests, which `rules` goes into. It stands for all that could make a rule find something else.
    """

    rules: str = ""
    sought: str = ""
    stretches: frozenset[str] = frozenset()

    def digest(self, data: bytes) -> str:
        return hashlib.sha256(self.rules.encode() + data).hexdigest()[:24] if self.rules else ""


class _Task(NamedTuple):
    number: int
    frame: bytes
    with_rules: bool


class _Reader:
    """A reader of stretches, in either process. It passes over the texts that it has met before."""

    def __init__(self, team_rules: Sequence[TeamRule]) -> None:
        self._team_rules = team_rules
        self._corpus = Corpus(team_rules)
        self._number = 0

    def __call__(self, task: _Task) -> tuple[int, Reading]:
        if task.number < self._number:  # A text is scanned where it first stands, whoever has met it since.
            self._corpus = Corpus(self._team_rules)
        self._number = task.number
        for group in streams.replies(jsontext.parse_lines(zstd.decompress(task.frame))):
            self._add(streams.folded(group) if len(group) > 1 else group)
        return task.number, self._corpus.reading(with_rules=task.with_rules)

    def _add(self, group: list[Object]) -> None:
        for block in streams.blocks(group):
            block.join()
        for event in group:
            self._corpus.add(event)
            if event["type"] == "tool/result":
                if view := streams.file_view(event):
                    self._corpus.add(view)


class Scan:
    """One pass over some logs. A stretch is a log's batch, and its number counts from 1 through them all."""

    def __init__(
        self, redactor: Redactor, rules: Rules, logs: Sequence[EventLog], earlier: CleanStretches
    ) -> None:
        self.redactor = redactor
        self._rules = rules
        self._earlier = earlier
        numbers = count(1)
        self._logs = [{next(numbers): frame for frame in log.frames()} for log in logs]
        self._frames = {number: frame for frames in self._logs for number, frame in frames.items()}
        self._digests = {number: earlier.digest(frame) for number, frame in self._frames.items()}
        self._readings: dict[int, Reading] = {}
        self._sought = ""

    def read(self) -> None:
        """Give the logs to the redactor. This must be the last of all that it is given to read."""
        known = self._earlier.stretches
        self._read(
            [number for number, digest in self._digests.items() if digest not in known], with_rules=True
        )
        if self._sought != self._earlier.sought:  # A new secret may stand, unnamed, in an earlier turn.
            self._read(sorted(self._frames.keys() - self._readings.keys()), with_rules=False)

    def _read(self, numbers: list[int], *, with_rules: bool) -> None:
        tasks = [_Task(number, self._frames[number], with_rules) for number in numbers]
        readings = second_process.shared_out(_Reader(self._rules.policy.rules), tasks)
        for done, (number, reading) in enumerate(readings):
            self.redactor.take(reading, number, with_providers=with_rules)
            self._readings[number] = reading
            if done % 8 == 7:
                progress.report("scanning-events", percent=100 * done // len(tasks))
        if self._earlier.rules and (numbers or not self._sought):
            self._sought = self._earlier.digest(repr(self.redactor.sought()).encode())

    def to_rewrite(self, position: int) -> Iterator[Object]:
        """Yield the events of one log's stretches that the redactor, once it has settled, may change."""
        for number, frame in self._logs[position].items():
            if number in self._readings and self.redactor.may_change(self._readings[number]):
                yield from jsontext.parse_lines(zstd.decompress(frame))

    def clean_stretches(self) -> CleanStretches:
        """Return the stretches that the next scan may skip."""
        unclean = {
            self._digests[number]
            for number, reading in self._readings.items()
            if not self.redactor.is_quiet(reading)
        }
        clean = frozenset(self._digests.values()) - unclean
        return CleanStretches(rules=self._earlier.rules, sought=self._sought, stretches=clean)
