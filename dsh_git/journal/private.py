"""Reading the journals that this machine has recorded."""

import heapq
from contextlib import suppress
from dataclasses import replace

from dsh_git.journal import resources
from dsh_git.journal.history import Baseline, Entry, Gap, HeadMove, History
from dsh_git.journal.states import Change, UncoveredReason
from dsh_git.project import Project
from dsh_git.store import JournalFile, records

# After these, a change in the worktree may be missing from the journal.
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
    files = project.store.journals.of(session_id)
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
    """Return the calls, of any repository, that the plugin could not have tracked."""
    return [
        Gap(session=gap.session, turn=gap.turn, tool=gap.tool, reason=gap.reason, cwd=gap.cwd)
        for gap in project.home.gaps()
    ]


def read_file(project: Project, file: JournalFile) -> History:
    """Read one journal, which speaks of one worktree."""
    history = History(file.baseline().session, project, baseline=None)
    verdicts = []
    for number, line in file.lines():
        try:
            _add_line(history, number, line)
        except ValueError:
            raise file.damaged(number) from None
        if isinstance(line, records.VerdictLine):
            verdicts.append(line)
    if verdicts:
        _apply_verdicts(history, verdicts)
    return history


def _add_line(history: History, number: int, line: records.JournalLine) -> None:
    match line:
        case records.BaselineLine() if number == 1:
            history.baseline = _baseline(line)
            history.first_commit = line.head
        case records.CallLine():
            history.last_turn = max(history.last_turn, line.turn)
            history.turns.add(line.turn)
            if line.is_start and line.tool != "track":  # `git dsh track` is no call of the host's.
                history.started_calls[line.turn, line.call] += 1
            history.entries += (
                _entry(f"{number}.{index}", line, record) for index, record in enumerate(line.resources)
            )
        case records.RollbackLine():
            history.marked |= dict.fromkeys(line.undone, line.time)
            for key in line.redone:
                history.marked.pop(key, None)
        case records.GapLine():
            history.gaps.append(_gap(history.session, line))
        case records.HeadLine():
            history.head_moves.append(HeadMove(line.turn, line.start, line.end))


def _baseline(line: records.BaselineLine) -> Baseline:
    return Baseline(
        worktree=line.worktree,
        time=line.time,
        head=line.head,
        file_count=line.files,
        uncovered={path: UncoveredReason(why) for path, why in line.uncovered.items()},
        notes_every_turn=line.version > 1,
        mark=line.mark or "",
    )


def _gap(session_id: str, line: records.GapLine) -> Gap:
    return Gap(
        session=session_id,
        turn=line.turn,
        tool=line.tool,
        reason=line.reason,
        time=line.time,
        hides_changes=line.reason.code in _HIDING_GAPS,
    )


def _entry(key: str, line: records.CallLine, record: records.ResourceRecord) -> Entry:
    return Entry(
        key=key,
        turn=line.turn,
        call=line.call,
        tool=line.tool,
        time=line.time,
        certain=line.certain,
        resource=_resource(record),
        command=line.command,
        head=line.head,
        sources=line.sources,
        doubt=line.doubt,
        is_set_aside=line.is_set_aside,
        is_guess=line.is_guess,
        parked_in=line.parked_in or None,
    )


def _apply_verdicts(history: History, verdicts: list[records.VerdictLine]) -> None:
    """Confirm or disown the entries that the verdicts name, each by its time and path.

    Only a person can take away a change that is certain.
    """
    by_name = {(entry.time, entry.path): entry for entry in history.entries}
    disowned: set[tuple[float, str]] = set()
    withdrawn = {line.withdraws for line in verdicts}
    for line in verdicts:
        if line.time in withdrawn:
            continue
        for name in by_name.keys() & line.kept:
            by_name[name] = replace(by_name[name], is_kept=True)
        guessed = set(line.guessed)
        for name in by_name.keys() & line.own:
            by_name[name] = replace(
                by_name[name], certain=True, is_confirmed=line.by_person, is_guess=name in guessed
            )
            disowned.discard(name)
        for name in by_name.keys() & line.others:
            if line.by_person or not by_name[name].certain:
                by_name[name] = replace(by_name[name], certain=False)
                disowned.add(name)
    settled = {entry.key: entry for entry in by_name.values()}
    history.disowned = [by_name[name] for name in disowned]
    history.entries = [
        settled.get(entry.key, entry) for entry in history.entries if (entry.time, entry.path) not in disowned
    ]


def salvage(file: JournalFile) -> list[Change]:
    """Return every change in a journal, whoever made it, as far as its lines can be read."""
    changes = []
    for _, line in file.lines(skip_damaged=True):
        if isinstance(line, records.CallLine):
            with suppress(ValueError):
                changes += [Change.from_record(record.change) for record in line.resources if record.change]
    return changes


def in_order(entries: list[Entry]) -> list[Entry]:
    """Return them as their journal has them. Those of another worktree's are put in by their time."""
    own = [entry for entry in entries if not entry.key.startswith("@")]
    own.sort(key=lambda entry: [*map(int, entry.key.split("."))])
    others = sorted((entry for entry in entries if entry.key.startswith("@")), key=lambda entry: entry.time)
    return list(heapq.merge(own, others, key=lambda entry: entry.time))


def _resource(record: records.ResourceRecord) -> resources.Resource:
    change = Change.from_record(record.change) if record.change else None
    return resources.restore(
        kind=record.type,
        name=record.name,
        action=record.action,
        owner=record.owner,
        change=change,
        details=record.details,
    )
