"""What a plan or a result adds up to, for the bar that stays in view."""

from collections import Counter
from dataclasses import dataclass

from dsh_git.web.actions import ActionRow
from dsh_git.web.asks import Ask


@dataclass(frozen=True)
class Tally:
    """The counts of a plan or a result.

    `active` items do something. `doubted` are the uncertain changes that the person has included.
    """

    active: int
    failed: int
    unfinished: int
    steps: Counter[str]
    conflicts: int
    uncertain: int
    overwritten: int
    doubted: int

    @classmethod
    def of(cls, items: list[ActionRow], ask: Ask) -> "Tally":
        reports = [item.report for item in items if item.report]
        steps = Counter[str](step.action for report in reports for step in report.steps)
        stops = Counter(stop=sum(len(report.processes) for report in reports))
        answers = [ask.answers(item.name) for item in items if item.report]
        return cls(
            active=sum(not (item.error or item.is_idle) for item in items),
            failed=sum(item.error is not None for item in items),
            unfinished=sum(item.is_unfinished for item in items),
            steps=steps + stops,
            conflicts=sum(len(report.conflicts) for report in reports),
            uncertain=sum(len(report.questions) for report in reports),
            overwritten=sum(len(report.overwritten) for report in reports),
            doubted=sum(is_included for by_path in answers for is_included in by_path.values()),
        )
