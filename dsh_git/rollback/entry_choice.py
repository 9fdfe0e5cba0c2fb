"""Which of a session's entries a rollback undoes, and the plan that does it."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace

from dsh_git import files, journal, track
from dsh_git.errors import UsageError
from dsh_git.journal import Entry, History
from dsh_git.journal.resources import Package
from dsh_git.messages import Reason
from dsh_git.rollback import exempt_entries, file_steps, uncertainty
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.file_steps import FileSteps
from dsh_git.rollback.request import Request
from dsh_git.rollback.timeline import Timeline


@dataclass
class EntryChoice:
    """The uncertain entries are `confirmed` or `declined` by a person's answer, or else are still `open`."""

    wanted: list[Entry] = field(default_factory=list)
    confirmed: list[Entry] = field(default_factory=list)
    declined: list[Entry] = field(default_factory=list)
    open: list[Entry] = field(default_factory=list)
    notes: list[Reason] = field(default_factory=list)


def choose(request: Request, history: History, timeline: Timeline, disk: Disk) -> EntryChoice:
    entries = uncertainty.reassessed(_selected(request, history, timeline), history, disk)
    choice = EntryChoice()
    if request.keep_committed and history.baseline:
        kept = exempt_entries.committed(entries, history, disk)
        if paths := {entry.path for entry in entries if entry.key in kept}:
            choice.notes.append(Reason("committed-changes-stay", count=len(paths)))
        entries = [entry for entry in entries if entry.key not in kept]
    if again := [
        entry for entry in entries if entry.key in history.marked and entry.change and entry.change.contents
    ]:
        retyped = {entry.key for entry in again} - exempt_entries.committed(again, history, disk)
        entries = [
            replace(entry, certain=False, doubt="came-back") if entry.key in retyped else entry
            for entry in entries
        ]
    entries = uncertainty.with_lost_stashes(entries, history, timeline.parked_work)
    answers = _answers(request, [entry for entry in entries if not entry.certain])
    for entry in entries:
        if entry.certain or answers.get(entry.path):
            choice.wanted.append(entry)
        if not entry.certain and entry.path in answers:
            (choice.confirmed if answers[entry.path] else choice.declined).append(entry)
        elif not entry.certain and entry.path and not track.is_cache(entry.path):
            choice.open.append(entry)
    if choice.confirmed:
        choice.notes.append(
            Reason("uncertain-included", paths=", ".join(sorted({entry.path for entry in choice.confirmed})))
        )
    needed, notes = exempt_entries.needed(choice.wanted, disk.root)
    choice.wanted, choice.notes = (
        [entry for entry in choice.wanted if entry.key not in needed],
        choice.notes + notes,
    )
    return choice


def _selected(request: Request, history: History, timeline: Timeline) -> list[Entry]:
    selection = request.selection
    # A rewind's later turns may have written nothing.
    if (
        turn := max([*selection.turns, selection.since_turn or 0])
    ) > history.last_turn and request.command != "rewind":
        raise UsageError("no-such-turn", session=history.session, turn=turn, last=history.last_turn)
    named = [entry for entry in history.disowned if selection.names(entry)]
    selected = selection.choose(journal.private.in_order([*history.entries, *named]))
    if selection.paths and not selected:
        raise UsageError("nothing-at-paths", session=history.session, paths=", ".join(selection.paths))
    settled = set() if history.is_shared else timeline.undone() | exempt_entries.reinstalled(history.entries)
    returned = timeline.returned({entry.path for entry in selected if entry.is_set_aside})
    settled |= {key for session, key in returned if session == history.session}
    settled |= {entry.key for entry in selected if entry.is_kept and not selection.names(entry)}
    return [entry for entry in selected if entry.key not in settled and entry.time >= request.not_before]


def _answers(request: Request, uncertain: Sequence[Entry]) -> dict[str, bool]:
    """Whether to undo each path. A move's ends go together, and a directory goes with what it holds."""
    paths = {entry.path for entry in uncertain}
    answers = dict.fromkeys(paths, request.uncertain == "undo") if request.uncertain else {}
    answers |= request.answers
    if request.paths_answer:
        answers |= dict.fromkeys(paths.intersection(request.selection.paths), True)
    for entry in uncertain:
        if (end := next((end for end in entry.resource.other_ends if end in answers), None)) is not None:
            answers.setdefault(entry.path, answers[end])
    for path in sorted(answers, key=lambda path: not answers[path]):
        for parent in paths.intersection(files.parents(path)):
            answers.setdefault(parent, answers[path])
    return answers


def plan_of(choice: EntryChoice, timeline: Timeline, disk: Disk, *, forced: Container[str]) -> FileSteps:
    """Packages stay while a conflict keeps the session's edit to a manifest, which may list them."""
    made = _plan_entries(choice.wanted, timeline, disk, forced=forced)
    others = [entry for entry in choice.wanted if not isinstance(entry.resource, Package)]
    if len(others) < len(choice.wanted) and any(
        entry.resource.type == "configuration" and entry.path in made.conflicts for entry in others
    ):
        choice.wanted, made = others, _plan_entries(others, timeline, disk, forced=forced)
        choice.notes.append(Reason("packages-stay"))
    _drop_moot_questions(choice, made, timeline, disk)
    return made


def _plan_entries(
    entries: list[Entry], timeline: Timeline, disk: Disk, *, forced: Container[str]
) -> FileSteps:
    changes, keys = [entry.change for entry in entries if entry.change], {entry.key for entry in entries}
    paths = {change.path for change in changes}
    reasons = ((path, timeline.built_upon(path, keys)) for path in paths if path not in forced)
    directories = [change for change in timeline.leftover_directories(paths) if change.path not in paths]
    own = set(changes)
    undone = [change for change in timeline.undone_before(entries) if change not in own]
    return file_steps.make(
        directories + undone + changes,
        disk,
        moves={entry.path: source for entry in entries if (source := entry.resource.moved_from)},
        soft={entry.change for entry in entries if entry.change and entry.is_set_aside} | {*undone},
        blocked={path: reason for path, reason in reasons if reason},
        forced=forced,
    )


def _drop_moot_questions(choice: EntryChoice, made: FileSteps, timeline: Timeline, disk: Disk) -> None:
    """Where either answer would give the same, as for a file that is gone again."""
    if not choice.open:
        return
    paths = {entry.path for entry in choice.open}
    both = journal.private.in_order([*choice.wanted, *choice.open])
    other = _plan_entries(both, timeline, disk, forced=())
    matters = {
        path
        for path in paths
        if other.steps.get(path) != made.steps.get(path)
        or (path in other.conflicts) != (path in made.conflicts)
    }
    choice.open = [entry for entry in choice.open if entry.path in matters]
