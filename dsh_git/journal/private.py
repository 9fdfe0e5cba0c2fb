"""Reading the journals that this machine has recorded."""

import heapq
from contextlib import suppress
from dataclasses import replace

from dsh_git.journal import resources
from dsh_git.journal.history import Baseline, Entry, Gap, HeadMove, History
from dsh_git.journal.states import Change, UncoveredReason
from dsh_git.project import Project
from dsh_git.store import JournalFile, records

_HIDING_GAPS = (
    "store-lost-during-call",
    "wrote-in-other-worktree",
    "worktree-removed",
    "too-many-ignored-files",
)


def read(project: Project, session_id: str) -> History | None:
    """Read a session's journals, with the gaps that the plugin noted while the worker was down.

    Returns that of this worktree, or else of the first that still exists. The others are `elsewhere`.
    """
    files = project.store.journals_of(session_id)
    if not files[0].exists():
        return None
    histories = [read_file(project, file) for file in files]
    histories[0].gaps += [gap for gap in plugin_gaps(project) if gap.session == session_id]
    if len(histories) == 1:
        return histories[0]
    for further in histories[1:]:
        further.is_main = False
    present = [history for history in histories if history.has_worktree] or histories
    chosen = next((history for history in present if history.any_project().repo == project.repo), present[0])
    for history in histories:
        if history is not chosen:
            chosen.add_worktree(history)
    for other in chosen.elsewhere:
        other.last_turn = chosen.last_turn
    return chosen


def plugin_gaps(project: Project) -> list[Gap]:
    return [Gap(gap.session, gap.turn, gap.tool, gap.reason, gap.cwd) for gap in project.home.gaps()]


def read_file(project: Project, file: JournalFile) -> History:
    history, verdicts = History(file.baseline().session, project, None), list[records.VerdictLine]()
    for number, line in file.lines():
        try:
            _fold(history, number, line)
        except ValueError:
            raise file.damaged(number) from None
        verdicts += [line] if isinstance(line, records.VerdictLine) else []
    if verdicts:
        _settle(history, verdicts)
    return history


def _fold(history: History, number: int, line: records.JournalLine) -> None:
    match line:
        case records.BaselineLine() if number == 1:
            uncovered = {path: UncoveredReason(why) for path, why in line.uncovered.items()}
            history.baseline = Baseline(
                line.worktree, line.time, line.head, line.files, uncovered, line.version > 1, line.mark or ""
            )
            history.first_commit = line.head
        case records.CallLine():
            history.last_turn = max(history.last_turn, line.turn)
            history.turns.add(line.turn)
            history.entries += (
                _entry(f"{number}.{index}", line, record) for index, record in enumerate(line.resources)
            )
        case records.RollbackLine():
            history.marked |= dict.fromkeys(line.undone, line.time)
            for key in line.redone:
                history.marked.pop(key, None)
        case records.GapLine():
            hides = line.reason.code in _HIDING_GAPS
            history.gaps.append(Gap(history.session, line.turn, line.tool, line.reason, "", line.time, hides))
        case records.HeadLine():
            history.head_moves.append(HeadMove(line.turn, line.start, line.end))


def _entry(key: str, line: records.CallLine, record: records.ResourceRecord) -> Entry:
    return Entry(
        *(key, line.turn, line.call, line.tool, line.time, line.certain, _resource(record)),
        command=line.command,
        head=line.head,
        sources=line.sources,
        doubt=line.doubt,
        is_set_aside=line.is_set_aside,
        is_guess=line.is_guess,
        parked_in=line.parked_in or None,
    )


def _settle(history: History, verdicts: list[records.VerdictLine]) -> None:
    """Only a person can take away a change that is certain."""
    at = {(entry.time, entry.path): entry for entry in history.entries}
    disowned: set[tuple[float, str]] = set()
    withdrawn = {line.withdraws for line in verdicts}
    for line in (line for line in verdicts if line.time not in withdrawn):
        for place in at.keys() & line.kept:
            at[place] = replace(at[place], is_kept=True)
        guessed = set(line.guessed)
        for place in at.keys() & line.own:
            at[place] = replace(
                at[place], certain=True, is_confirmed=line.by_person, is_guess=place in guessed
            )
            disowned.discard(place)
        for place in at.keys() & line.others:
            if line.by_person or not at[place].certain:
                at[place] = replace(at[place], certain=False)
                disowned.add(place)
    settled = {entry.key: entry for entry in at.values()}
    history.disowned = [at[place] for place in disowned]
    history.entries = [
        settled.get(entry.key, entry) for entry in history.entries if (entry.time, entry.path) not in disowned
    ]


def salvage(file: JournalFile) -> list[Change]:
    """Every change in a journal, whoever made it, as far as its lines can be read."""
    changes = []
    for _, line in file.lines(skip_damaged=True):
        with suppress(ValueError):
            found = line.resources if isinstance(line, records.CallLine) else ()
            changes += [Change.from_record(record.change) for record in found if record.change]
    return changes


def in_order(entries: list[Entry]) -> list[Entry]:
    """Return them as their journal has them. Those of another worktree's are put in by their time."""
    own = [entry for entry in entries if not entry.key.startswith("@")]
    own.sort(key=lambda entry: [*map(int, entry.key.split("."))])
    others = sorted((entry for entry in entries if entry.key.startswith("@")), key=lambda entry: entry.time)
    return list(heapq.merge(own, others, key=lambda entry: entry.time))


def _resource(record: records.ResourceRecord) -> resources.Resource:
    change = Change.from_record(record.change) if record.change else None
    return resources.restore(record.type, record.name, record.action, record.owner, change, record.details)
