"""Going back to the end of a turn: the later turns are rolled back, and a new session ends there."""

import re
import time
import uuid
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, count
from math import inf

from dsh_git import host, redaction, rollback, save
from dsh_git.errors import DshGitError, UsageError, changing
from dsh_git.eventlog import Log
from dsh_git.journal import Selection
from dsh_git.load import new_session
from dsh_git.messages import Reason, _
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.rollback import RollbackReport
from dsh_git.sessions import Catalog, Session
from dsh_git.store import Trust, records

_REWOUND_MARK = re.compile(r" ?(\(rewound to [^()]*\)|（回退到[^（）]*）)( \d+)?$")


@dataclass(frozen=True)
class RewindOptions:
    """What is asked of a rewind. All but `turn` and `keep_changes` are as in a rollback's request."""

    turn: int
    keep_changes: bool = False
    force: bool = False
    uncertain: rollback.Uncertain | None = None
    answers: dict[str, bool] = field(default_factory=dict)
    forced: Collection[str] = ()
    keep_mine: bool = False
    kept: Collection[str] = ()

    @property
    def may_leave_changes(self) -> bool:
        has_kept = bool(self.keep_mine or self.kept) or not all(self.answers.values())
        return has_kept or self.uncertain == "keep"


@dataclass
class Rewind:
    """A plan, and once it has an `id`, the session that it made. `next_prompt` is the first one dropped."""

    source: str
    title: str
    turn: int
    last_turn: int
    rollback: RollbackReport | None
    id: str | None = None
    notices: list[Reason] = field(default_factory=list)
    next_prompt: str = ""

    @property
    def is_possible(self) -> bool:
        """Tell whether all the files can be rolled back. `--force` accepts turns that were not tracked."""
        return self.rollback is None or self.rollback.is_complete


def _turns_run_by_each(session: Session, log: Log) -> list[tuple[Session, list[int]]]:
    """Return the session and those that it was copied from, nearest first, each with the turns it ran."""
    turns_from = save.originals.turns_from_each(session) | {session.id: inf}
    loaded = host.imported_logs.turns_loaded(log)
    waiting = [turn for turn in host.turn_cuts.turn_numbers(log) if turn > loaded]
    found = []
    for runner in reversed([session, *session.copied_from]):
        own = [turn for turn in waiting if turn <= turns_from.get(runner.id, 0)]
        waiting = waiting[len(own) :]
        found.append((runner, own))
    return found[::-1]


def _requests(session: Session, log: Log, options: RewindOptions) -> list[rollback.Request]:
    """Return a rollback for it, and for each session that ran dropped turns before it was copied."""
    if options.keep_changes:
        return []
    writing = {turn for turn in _writing_turns(session, log) if turn > options.turn}
    loaded = host.imported_logs.turns_loaded(log)
    if min(writing, default=inf) <= loaded and not options.force:
        raise DshGitError("rewind-past-load", turn=min(writing))
    requests = []
    for runner, own_turns in _turns_run_by_each(session, log):
        turns = tuple(turn for turn in own_turns if turn > options.turn)
        if runner.is_tracked and runner is session:
            requests.append(_request(session, Selection(since_turn=options.turn + 1), options))
        elif runner.is_tracked and turns:
            requests.append(_request(runner, Selection(turns), options))
        elif not writing.isdisjoint(turns) and not options.force:
            raise DshGitError("rewind-untracked", session=runner.id)
    return requests


def _request(session: Session, selection: Selection, options: RewindOptions) -> rollback.Request:
    return rollback.Request(
        kind="rollback",
        session=session,
        selection=selection,
        force=options.force,
        uncertain=options.uncertain,
        answers=options.answers,
        command="rewind",
        forced=options.forced,
        keep_mine=options.keep_mine,
        kept=options.kept,
    )


def _writing_turns(session: Session, log: Log) -> set[int]:
    """Return the turns with a call that may have changed a file."""
    loaded = host.imported_logs.turns_loaded(log)
    has_moved = host.logged_calls.MOVE in log.events.types
    turns = set()
    for item in host.dialogue.items(log):
        calls = (part for part in item.parts if isinstance(part, host.dialogue.CallPart))
        # A loaded turn's paths are another machine's, and after a move they start elsewhere.
        knows_paths = item.turn > loaded and not has_moved
        if item.turn not in turns and any(_may_write(session, call, knows_paths) for call in calls):
            turns.add(item.turn)
    return turns


def _may_write(session: Session, call: host.dialogue.CallPart, knows_paths: bool) -> bool:
    if call.tool.startswith("subagent"):
        return True
    arguments = host.calls.parse_arguments(call.arguments)
    if not knows_paths:
        return host.tools.can_write(call.tool, arguments)
    return rollback.untracked_turns.could_change_worktree(
        call.tool, arguments, session.logs[0].cwd, session.project.worktrees
    )


def _work_out(session: Session, log: Log, options: RewindOptions) -> tuple[Rewind, list[RollbackReport]]:
    """Return the rewind, and each of its rollbacks as it will be once the earlier ones have run."""
    numbers = host.turn_cuts.turn_numbers(log)
    stored = session.logs[0]
    if not numbers or options.turn not in (0, *numbers):
        raise UsageError(
            "turn-not-there", session=session.id, turn=options.turn, last=max(numbers, default=0)
        )
    if options.turn == numbers[-1]:
        raise UsageError("rewind-to-last-turn", turn=options.turn)
    is_live = stored.is_locked() or stored.may_be_loaded_without_lock()
    if not options.keep_changes and is_live and host.turn_cuts.is_mid_turn(log):
        raise DshGitError("turn-running", session=session.id)
    forecast = rollback.Forecast()
    requests = _requests(session, log, options)
    reports = [rollback.RollbackPlan(session.project, request, forecast).preview for request in requests]
    rewind = Rewind(
        source=session.id,
        title=session.title,
        turn=options.turn,
        last_turn=numbers[-1],
        rollback=rollback.join_reports(reports) if reports else None,
        notices=_already_shared(session, options.turn),
    )
    return rewind, reports


def _sources_of_turns_after(session: Session, turn: int) -> list[Session]:
    """Return the session, and those that it was copied from with any turn after this one."""
    turns_from = save.originals.turns_from_each(session)
    return [source for source in (session, *session.copied_from) if turn < turns_from.get(source.id, inf)]


def _already_shared(session: Session, turn: int) -> list[Reason]:
    """Name the sessions in whose refs the remote has turns that a rewind to this one drops."""
    sources = _sources_of_turns_after(session, turn)
    return [Reason("dropped-turns-shared", session=one.id) for one in sources if one.shared_turns > turn]


def _fingerprint(rewind: Rewind) -> str:
    return f"{rewind.last_turn} {rewind.rollback and rewind.rollback.id}"


class RewindPlan(Plan[Rewind]):
    """Rewinding a session. It changes nothing unless all the files can be rolled back."""

    def __init__(self, session: Session, options: RewindOptions) -> None:
        self._session = session
        self._options = options

    def _foresee(self) -> Rewind:
        log = host.logs.read(self._session.logs[0].path)
        rewind, _reports = _work_out(self._session, log, self._options)
        return rewind

    @property
    def fingerprint(self) -> str:
        return _fingerprint(self.preview)

    @property
    def is_idle(self) -> bool:
        return not self.preview.is_possible

    def run(self, shown: str | None = None) -> Rewind:
        return _rewind(self._session, self._options, shown)


def _rewind(session: Session, options: RewindOptions, shown: str | None) -> Rewind:
    """Write the record, roll back, make the new session, and then remove the record."""
    project = session.project
    file = project.store.rewind(session.id)
    with project.store.locked("removal"):
        logs = save.read_logs(session.logs, [])
        requests = _requests(session, logs[0], options)
        if file.exists():
            for request in requests:
                rollback.finish_for(request.worktree(project), request.session_id or "")
        planned, reports = _work_out(session, logs[0], options)
        if shown not in (None, _fingerprint(planned)):
            raise DshGitError("stale-plan", session=session.id)
        if not planned.is_possible:
            return planned
        record = _record_for(session, options, begun=file.read())
        file.write(record)
        with changing(Reason("rewind-incomplete", command=record.command)):
            done = [
                rollback.RollbackPlan(project, request).run(report.id)
                for request, report in zip(requests, reports, strict=True)
            ]
            planned.rollback = rollback.join_reports(done) if done else None
            if planned.is_possible:
                planned.next_prompt = _prompt_after(logs[0], options.turn, project)
                planned.notices += _publish(session, logs, record)
                planned.id = record.new_session
            file.remove()
    return planned


def _record_for(
    session: Session, options: RewindOptions, begun: records.RewindRecord | None
) -> records.RewindRecord:
    """Return the record to write. A rewind that is run again keeps the id of its new session."""
    record = begun
    if not record or (record.turn, record.keep_changes) != (options.turn, options.keep_changes):
        record = records.RewindRecord(
            session=session.id,
            turn=options.turn,
            keep_changes=options.keep_changes,
            new_session=f"session-{uuid.uuid4()}",
            force=options.force,
        )
    record.may_leave_changes = options.may_leave_changes
    return record


def _prompt_after(log: Log, turn: int, project: Project) -> str:
    """Return the first prompt that a rewind drops, redacted. The others may tell what is secret in it."""
    prompts = [item for item in host.dialogue.items(log) if item.role == "user" and item.text]
    first = next((item.text for item in prompts if item.turn > turn), "")
    return str(redaction.mask([first, [item.text for item in prompts]], project.rules_for_names)[0])


def _title_of_copy(session: Session, log: Log, turn: int) -> str:
    """Say what the copy is, in a title that no other session here has. It quotes no dropped prompt."""
    if turn == 0:
        title = _("Rewound to the start")
    else:
        kept = "" if host.turn_cuts.is_titled_after(log, turn) else session.title
        if session.rewound_from:
            kept = _REWOUND_MARK.sub("", kept)
        title = _("{title} (rewound to turn {turn})", title=kept, turn=turn).strip()
    taken = {other.title for other in session.catalog.own.values()}
    candidates = chain([title], (f"{title} {number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _publish(session: Session, whole: list[Log], record: records.RewindRecord) -> list[Reason]:
    """Make the new session, unless an earlier run has. Returns what to say of it."""
    project = session.project
    if project.host_logs.find(record.new_session):
        return []
    title = _title_of_copy(session, whole[0], record.turn)
    logs, notices = new_session.in_hosts_format(project, host.turn_cuts.up_to_turn(whole, record.turn, title))
    host.imported_logs.carry_permissions(whole, logs)
    origin = _origin_of_copy(session, logs[0])
    for source in _sources_of_turns_after(session, record.turn):
        turns_kept = int(min(record.turn, source.turns_before_rewind))
        project.home.mark(source.id, turns_before_rewind=turns_kept)
    keeps_changes = record.keep_changes or record.force or record.may_leave_changes
    host.imported_logs.branch(logs, record.new_session, record.turn, keeps_changes=keeps_changes)
    return notices + new_session.publish(project, logs, origin, title)


def _origin_of_copy(session: Session, conversation: Log) -> host.Origin:
    """Return the note of where a rewound copy came from. It takes over what its session was loaded from."""
    turns = conversation.events.types.count("turn/start")
    turns_from = save.originals.turns_from_each(session)
    earlier = [original.id for original in session.copied_from]
    origin = host.Origin(
        session="",
        events=len(conversation.events),
        rewound_from=session.id,
        time=int(time.time() * 1000),
        turns=turns,
        earlier=earlier,
        turns_from_earlier={name: int(min(turns, turns_from[name])) for name in earlier},
    )
    if loaded_from := session.origin:
        origin.session = loaded_from.session
        origin.rules = loaded_from.rules
        origin.recipients = loaded_from.recipients
    return origin


def resume_rewinds(project: Project) -> None:
    """Make the new session of each rewind that our own command began, and whose rollback is through."""
    for file in project.store.rewinds():
        # After a failure the record stays, for the next start or for the command that is run again.
        with suppress(DshGitError, OSError), project.store.locked("removal"):
            record = file.read()
            if not record or file.trust(record) is not Trust.VOUCHED:
                continue
            session = Catalog(project).session(record.session)
            options = RewindOptions(turn=record.turn, keep_changes=record.keep_changes, force=record.force)
            report = RewindPlan(session, options).preview.rollback
            if not report or (report.is_complete and not report.has_work):
                _publish(session, save.read_logs(session.logs, []), record)
                file.remove()
