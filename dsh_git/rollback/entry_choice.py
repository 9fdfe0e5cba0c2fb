"""Which of a session's entries a rollback undoes, and the plan that does it."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace

from dsh_git import files, journal, track
from dsh_git.errors import UsageError
from dsh_git.journal import Entry, History
from dsh_git.journal.resources import Package
from dsh_git.messages import Reason
from dsh_git.rollback import committed_work, exempt_packages, file_steps, uncertainty
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.file_steps import FileSteps
from dsh_git.rollback.request import Request
from dsh_git.rollback.timeline import Timeline


@dataclass
class EntryChoice:
    """The entries that a rollback is to undo, and what has become of the uncertain ones.

    Those are `confirmed` or `declined` by a person's answer, or else are still `open`.
    """

    wanted: list[Entry] = field(default_factory=list)
    confirmed: list[Entry] = field(default_factory=list)
    declined: list[Entry] = field(default_factory=list)
    open: list[Entry] = field(default_factory=list)
    notes: list[Reason] = field(default_factory=list)


def choose(request: Request, history: History, timeline: Timeline, disk: Disk) -> EntryChoice:
    """Choose the entries to undo, and those to ask about."""
    entries = uncertainty.reassessed(_selected(request, history, timeline), history, disk)
    choice = EntryChoice()
    if request.keep_committed and history.baseline:
        kept = committed_work.keys_among(entries, history, disk)
        if paths := {entry.path for entry in entries if entry.key in kept}:
            choice.notes.append(Reason("committed-changes-stay", count=len(paths)))
        entries = [entry for entry in entries if entry.key not in kept]
    entries = _doubt_what_came_back(entries, history, disk)
    entries = uncertainty.with_lost_stashes(entries, history, timeline.parked_work)
    _sort_by_answer(entries, request, choice)
    if choice.confirmed:
        confirmed_paths = sorted({entry.path for entry in choice.confirmed})
        choice.notes.append(Reason("uncertain-included", paths=", ".join(confirmed_paths)))
    needed, notes = exempt_packages.needed(choice.wanted, disk.root)
    choice.wanted = [entry for entry in choice.wanted if entry.key not in needed]
    choice.notes += notes
    return choice


def _doubt_what_came_back(entries: list[Entry], history: History, disk: Disk) -> list[Entry]:
    """Doubt each change that is back after a rollback, unless it is committed: it may have been retyped."""
    back = [
        entry for entry in entries if entry.key in history.marked and entry.change and entry.change.contents
    ]
    if not back:
        return entries
    retyped = {entry.key for entry in back} - committed_work.keys_among(back, history, disk)
    return [
        replace(entry, certain=False, doubt="came-back") if entry.key in retyped else entry
        for entry in entries
    ]


def _sort_by_answer(entries: list[Entry], request: Request, choice: EntryChoice) -> None:
    """Put each entry into those lists of `choice` where its certainty or a person's answer places it."""
    answers = _answers(request, [entry for entry in entries if not entry.certain])
    for entry in entries:
        if entry.certain:
            choice.wanted.append(entry)
        elif answers.get(entry.path):
            choice.wanted.append(entry)
            choice.confirmed.append(entry)
        elif entry.path in answers:
            choice.declined.append(entry)
        elif entry.path and not track.is_cache(entry.path):
            choice.open.append(entry)


def _selected(request: Request, history: History, timeline: Timeline) -> list[Entry]:
    """Return the entries that the request selects, without those that have been settled."""
    selection = request.selection
    turn = max([*selection.turns, selection.since_turn or 0])
    # A rewind's later turns may have written nothing.
    if turn > history.last_turn and request.command != "rewind":
        raise UsageError("no-such-turn", session=history.session, turn=turn, last=history.last_turn)
    named = [entry for entry in history.disowned if selection.names(entry)]
    selected = selection.choose(journal.private.in_order([*history.entries, *named]))
    if selection.paths and not selected:
        raise UsageError("nothing-at-paths", session=history.session, paths=", ".join(selection.paths))
    settled: set[str] = set()
    if not history.is_shared:
        settled |= timeline.undone()
        settled |= exempt_packages.reinstalled(history.entries)
    returned = timeline.returned({entry.path for entry in selected if entry.is_set_aside})
    settled |= {key for session, key in returned if session == history.session}
    settled |= {entry.key for entry in selected if entry.is_kept and not selection.names(entry)}
    return [entry for entry in selected if entry.key not in settled and entry.time >= request.not_before]


def _answers(request: Request, uncertain: Sequence[Entry]) -> dict[str, bool]:
    """Return, for each path that has an answer, whether to undo it.

    A move's ends go together, and a directory goes with what it holds.
    """
    paths = {entry.path for entry in uncertain}
    answers = dict.fromkeys(paths, request.uncertain == "undo") if request.uncertain else {}
    answers |= request.answers
    if request.paths_answer:
        answers |= dict.fromkeys(paths.intersection(request.selection.paths), True)
    for entry in uncertain:
        for end in entry.resource.other_ends:
            if end in answers:
                answers.setdefault(entry.path, answers[end])
    yes_first = sorted(answers, key=lambda path: not answers[path])
    for path in yes_first:
        for parent in paths.intersection(files.parents(path)):
            answers.setdefault(parent, answers[path])
    return answers


def plan_of(choice: EntryChoice, timeline: Timeline, disk: Disk, *, forced: Container[str]) -> FileSteps:
    """Plan to undo the wanted entries, and take out of `choice` what turns out not to matter or to stay.

    Packages stay while a conflict keeps the session's edit to a manifest, which may list them.
    """
    made = _plan_entries(choice.wanted, timeline, disk, forced=forced)
    others = [entry for entry in choice.wanted if not isinstance(entry.resource, Package)]
    has_packages = len(others) < len(choice.wanted)
    if has_packages and _has_conflict_in_manifest(others, made):
        made = _plan_entries(others, timeline, disk, forced=forced)
        choice.wanted = others
        choice.notes.append(Reason("packages-stay"))
    _drop_moot_questions(choice, made, timeline, disk)
    return made


def _has_conflict_in_manifest(entries: list[Entry], made: FileSteps) -> bool:
    return any(entry.resource.type == "configuration" and entry.path in made.conflicts for entry in entries)


def _plan_entries(
    entries: list[Entry], timeline: Timeline, disk: Disk, *, forced: Container[str]
) -> FileSteps:
    changes = [entry.change for entry in entries if entry.change]
    keys = {entry.key for entry in entries}
    paths = {change.path for change in changes}
    directories = [change for change in timeline.leftover_directories(paths) if change.path not in paths]
    own = set(changes)
    undone = [change for change in timeline.undone_before(entries) if change not in own]
    moves = {}
    for entry in entries:
        if source := entry.resource.moved_from:
            moves[entry.path] = source
    set_aside = {entry.change for entry in entries if entry.change and entry.is_set_aside}
    blocked = {}
    for path in paths:
        if path in forced:
            continue
        if reason := timeline.built_upon(path, keys):
            blocked[path] = reason
    return file_steps.make(
        directories + undone + changes,
        disk,
        moves=moves,
        soft=set_aside.union(undone),
        blocked=blocked,
        forced=forced,
    )


def _drop_moot_questions(choice: EntryChoice, made: FileSteps, timeline: Timeline, disk: Disk) -> None:
    """Drop the questions to which either answer would give the same, as for a file that is gone again."""
    if not choice.open:
        return
    both = journal.private.in_order([*choice.wanted, *choice.open])
    if_yes = _plan_entries(both, timeline, disk, forced=())

    def matters(path: str) -> bool:
        has_other_step = if_yes.steps.get(path) != made.steps.get(path)
        return has_other_step or (path in if_yes.conflicts) != (path in made.conflicts)

    choice.open = [entry for entry in choice.open if matters(entry.path)]
