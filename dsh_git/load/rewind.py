"""Going back to the end of a turn: the later turns are rolled back, and a new session ends there."""

import time
import uuid
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

from dsh_git import host, rollback, save
from dsh_git.errors import DshGitError, UsageError, changing
from dsh_git.eventlog import Log
from dsh_git.journal import Selection
from dsh_git.load import new_session
from dsh_git.messages import Reason
from dsh_git.plans import Plan
from dsh_git.project import Project
from dsh_git.rollback import RollbackReport
from dsh_git.sessions import Catalog, Session
from dsh_git.store import Trust, records


@dataclass(frozen=True)
class RewindOptions:
    """All but `turn` and `keep_changes` are as in a rollback's request."""

    turn: int
    keep_changes: bool = False
    force: bool = False
    uncertain: rollback.Uncertain | None = None
    answers: dict[str, bool] = field(default_factory=dict)
    forced: Collection[str] = ()
    keep_mine: bool = False
    kept: Collection[str] = ()


@dataclass
class Rewind:
    """A plan, and once it has an `id`, the session that it made."""

    source: str
    title: str
    turn: int
    last_turn: int
    rollback: RollbackReport | None
    id: str | None = None
    notices: list[Reason] = field(default_factory=list)

    @property
    def is_possible(self) -> bool:
        """Whether all the files can be rolled back. `--force` accepts turns that were not tracked."""
        return self.rollback is None or self.rollback.is_complete


def _request(session: Session, log: Log, options: RewindOptions) -> rollback.Request | None:
    if options.keep_changes:
        return None
    writing = {turn for turn in _writing_turns(log) if turn > options.turn}
    inherited = (session.origin and session.origin.turns) or 0
    if session.origin and not options.force and (first := min(writing, default=inherited + 1)) <= inherited:
        if earlier := session.origin.rewound_from:
            raise DshGitError("rewind-past-rewind", turn=first, session=session.id, earlier=earlier)
        raise DshGitError("rewind-past-load", turn=first)
    if not session.is_tracked:
        if writing:
            raise DshGitError("rewind-untracked", session=session.id)
        return None
    later = Selection(since_turn=options.turn + 1)
    return rollback.Request(
        "rollback",
        session,
        later,
        options.force,
        uncertain=options.uncertain,
        answers=options.answers,
        command="rewind",
        forced=options.forced,
        keep_mine=options.keep_mine,
        kept=options.kept,
    )


def _writing_turns(log: Log) -> set[int]:
    return {
        item.turn
        for item in host.dialogue.items(log)
        for part in item.parts
        if isinstance(part, host.dialogue.Call)
        and (host.tools.can_write(part.tool) or part.tool.startswith("subagent"))
    }


def _accepting_gaps(report: RollbackReport, options: RewindOptions) -> RollbackReport:
    return (
        replace(report, gaps=[replace(gap, hides_changes=False) for gap in report.gaps])
        if options.force
        else report
    )


def _foresee(session: Session, log: Log, options: RewindOptions) -> Rewind:
    numbers, stored = host.cutting.turn_numbers(log), session.logs[0]
    if options.turn not in numbers:
        raise UsageError(
            "turn-not-there", session=session.id, turn=options.turn, last=max(numbers, default=0)
        )
    if options.turn == numbers[-1]:
        raise UsageError("rewind-to-last-turn", turn=options.turn)
    is_live = stored.is_locked() or stored.may_be_loaded_without_lock()
    if not options.keep_changes and is_live and host.cutting.is_mid_turn(log):
        raise DshGitError("turn-running", session=session.id)
    request = _request(session, log, options)
    report = None
    if request:
        report = _accepting_gaps(rollback.RollbackPlan(session.project, request).preview, options)
    return Rewind(session.id, session.title, options.turn, numbers[-1], report)


def _fingerprint(rewind: Rewind) -> str:
    return f"{rewind.last_turn} {rewind.rollback and rewind.rollback.id}"


class RewindPlan(Plan[Rewind]):
    """Running it changes nothing unless all the files can be rolled back."""

    def __init__(self, session: Session, options: RewindOptions) -> None:
        self._session = session
        self._options = options

    def _foresee(self) -> Rewind:
        return _foresee(self._session, host.logs.read(self._session.logs[0].path), self._options)

    @property
    def fingerprint(self) -> str:
        return _fingerprint(self.preview)

    @property
    def is_idle(self) -> bool:
        return not self.preview.is_possible

    def run(self, shown: str | None = None) -> Rewind:
        return _rewind(self._session, self._options, shown)


def _rewind(session: Session, options: RewindOptions, shown: str | None) -> Rewind:
    project = session.project
    file = project.store.rewind(session.id)
    with project.store.locked("removal"):
        logs = save.read_logs(session, [])
        if (request := _request(session, logs[0], options)) and file.exists():
            rollback.finish_for(request.worktree(project), session.id)
        planned = _foresee(session, logs[0], options)
        if not planned.is_possible:
            return planned
        if shown not in (None, _fingerprint(planned)):
            raise DshGitError("stale-plan", session=session.id)
        record = file.read()
        if not record or (record.turn, record.keep_changes) != (options.turn, options.keep_changes):
            file.write(
                record := records.Rewind(
                    session.id, options.turn, options.keep_changes, f"session-{uuid.uuid4()}", options.force
                )
            )
        with changing(Reason("rewind-incomplete", command=record.command)):
            if request and planned.rollback:
                done = rollback.RollbackPlan(project, request).run(planned.rollback.id)
                planned.rollback = _accepting_gaps(done, options)
            if planned.is_possible:
                planned.id, planned.notices = record.new_session, _publish(session, logs, record)
            file.remove()
    return planned


def _publish(session: Session, whole: list[Log], record: records.Rewind) -> list[Reason]:
    project = session.project
    if project.host_logs.find(record.new_session):
        return []
    logs, notices = new_session.in_hosts_format(project, host.cutting.up_to_turn(whole, record.turn))
    host.importing.carry_permissions(whole, logs)
    origin = host.Origin(
        session.origin.session if session.origin else "",
        len(logs[0].events),
        session.id,
        int(time.time() * 1000),
    )
    origin.earlier = [original.id for original in session.copied_from]
    if session.origin:
        origin.rules = session.origin.rules
        origin.recipients = session.origin.recipients
    origin.turns = logs[0].events.types.count("turn/start")
    project.home.mark(session.id, turns_before_rewind=int(min(record.turn, session.turns_before_rewind)))
    host.importing.branch(
        logs, record.new_session, record.turn, keeps_changes=record.keep_changes or record.force
    )
    return notices + new_session.publish(project, logs, origin, session.title)


def resume_rewinds(project: Project) -> None:
    """Make the new session of each rewind that our own command began, and whose rollback is through."""
    for file in project.store.rewinds():
        with suppress(DshGitError, OSError), project.store.locked("removal"):
            if not (record := file.read()) or file.trust(record) is not Trust.VOUCHED:
                continue
            session = Catalog(project).session(record.session)
            options = RewindOptions(record.turn, record.keep_changes, record.force)
            report = RewindPlan(session, options).preview.rollback
            if not report or (report.is_complete and not report.has_work):
                _publish(session, save.read_logs(session, []), record)
                file.remove()
