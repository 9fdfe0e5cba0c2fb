"""The turns that may have changed files, by a session's logs, and that its journal lacks."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from dsh_git import host, journal, track
from dsh_git.errors import DshGitError, explain
from dsh_git.eventlog import Log
from dsh_git.host.logged_calls import LoggedCall
from dsh_git.journal import Gap, History, Selection
from dsh_git.jsontext import Object
from dsh_git.messages import Reason
from dsh_git.sessions import Session
from dsh_git.store import records

_NOT_CHECKED = "turns-not-checked"


def gaps(session: Session, history: History, selection: Selection) -> list[Gap]:
    """Return a gap for each such turn. Once the logs have left the host, the session's removal has them."""
    if history.prefix:  # The first worktree's plan speaks for all.
        return []
    if session.removal and not session.logs:
        noted = session.removal.untracked_turns
        found = [Gap(session.id, line.turn, line.tool, line.reason, time=line.time) for line in noted]
    else:
        found = _read_from_host(session, history)
    return [
        _as_selected(gap, history, selection) if gap.reason.code == _NOT_CHECKED else gap for gap in found
    ]


def notes(session: Session, history: History) -> list[Reason]:
    """Say so if the host ran a session whose log is not here, since only the journal then speaks for it."""
    if history.prefix or session.logs or session.removal or not history.started_calls:
        return []
    return [Reason("journal-alone", home=session.project.home.dsh_home)]


def to_note(session: Session) -> list[records.GapLine]:
    """Return what a removal must note of them, before it takes the logs out of the host."""
    try:
        history = journal.private.read(session.project, session.id)
    except DshGitError:
        return []  # No rollback of a damaged journal succeeds.
    found = _read_from_host(session, history) if history else []
    return [records.GapLine(gap.turn or 0, gap.tool, gap.reason, time=gap.time) for gap in found]


def in_logs(session: Session, history: History, conversation: Log, subagents: Iterable[Log]) -> Iterator[Gap]:
    """Yield a gap for each turn in which a log has a call that could write here, and that was not tracked."""
    inherited = session.origin.events if session.origin else 0
    tracked = _TrackedCalls(history)
    reported = set()
    for logged in host.logged_calls.made_here(conversation, subagents, inherited):
        if not host.tools.can_write(logged.call.tool, logged.call.arguments) or tracked.accounts_for(logged):
            continue
        if logged.turn not in reported and _may_have_written(logged, session.project.worktrees):
            reported.add(logged.turn)
            yield Gap(session.id, logged.turn, logged.call.tool, Reason("turn-not-tracked"), time=logged.time)


def has_any(session: Session) -> bool:
    """Tell whether a session that has no journal of its own may have changed a file."""
    return bool(_read_from_host(session, History(session.id, session.project, baseline=None)))


def _read_from_host(session: Session, history: History) -> list[Gap]:
    """Return the gaps that the host's logs show. One more stands for all that a damaged log may hide."""
    if not session.logs:
        return []
    found: list[Gap] = []
    has_other_turns = True
    try:
        logs = (host.logs.read(stored.path, of_any_format=True) for stored in session.logs)
        conversation = next(logs)
        has_other_turns = not history.turns.issuperset(host.turn_cuts.turn_numbers(conversation))
        for gap in in_logs(session, history, conversation, logs):
            found.append(gap)
    except (DshGitError, OSError) as error:
        if has_other_turns:
            turn = next(turn for turn in count(1) if turn not in history.turns)
            reason = Reason(_NOT_CHECKED, why=explain(error).reason)
            found.append(Gap(session.id, turn, "", reason, time=session.logs[0].modified))
    return found


def _as_selected(gap: Gap, history: History, selection: Selection) -> Gap:
    """Move a gap that may be in any turn to the first selected one that the journal lacks."""
    turns = sorted(selection.turns) or count(selection.since_turn or 1)
    return replace(gap, turn=next((turn for turn in turns if turn not in history.turns), gap.turn))


class _TrackedCalls:
    """A journal's calls, to tick a log's off against. They are counted, since a model may repeat an id."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._left = history.started_calls.copy()
        self._listed_turns = {turn for turn, _ in history.started_calls}

    def accounts_for(self, logged: LoggedCall) -> bool:
        """Tell whether a call was tracked, or was most likely refused before it reached us.

        Ask once for each call, since that uses up its line.
        """
        history = self._history
        baseline = history.baseline
        if baseline is None:  # A shared journal names its own gaps.
            return logged.turn <= history.last_turn
        if self._tick_off(logged):
            return True
        if logged.turn in self._listed_turns:
            return not logged.has_surely_run
        if logged.turn in history.turns:
            return True
        if self._listed_turns and logged.time > baseline.time and not logged.has_surely_run:
            return True
        # A journal of version 1 has nothing for a tracked turn that changed nothing.
        return not baseline.notes_every_turn and logged.time >= baseline.time - 60

    def _tick_off(self, logged: LoggedCall) -> bool:
        """Use up the journal's line for a call. A subagent's may begin only in its parent's next turn."""
        turns = [logged.turn, logged.turn + 1] if logged.is_by_subagent else [logged.turn]
        for turn in turns:
            if self._left[turn, logged.call.id]:
                self._left[turn, logged.call.id] -= 1
                return True
        return False


def _may_have_written(logged: LoggedCall, roots: Sequence[Path]) -> bool:
    """Tell whether a call may have changed a worktree. A command or a program can write, and then fail."""
    _, tool, arguments = logged.call
    if not could_change_worktree(tool, arguments, logged.cwd, roots):
        return False
    runs_code = bool(host.tools.script_argument(tool)) or tool == "run_code"
    return logged.may_have_run if runs_code else not logged.has_failed


def could_change_worktree(tool: str, arguments: Object, cwd: str, roots: Collection[Path]) -> bool:
    """Tell whether a call that nobody watched could have changed a worktree at one of these roots."""
    if not host.tools.can_write(tool, arguments):
        return False
    directory = Path(cwd, host.tools.working_directory(arguments))
    if not directory.exists():  # The repository may have been there, before a move.
        roots = [Path(directory.anchor)]
    if named := host.tools.named_path(tool, arguments):
        path = Path(os.path.realpath(directory / named))
        return any(map(path.is_relative_to, roots))
    script = host.tools.shell_script(tool, arguments)
    for root in roots:
        claims = track.claims.read(script, directory, root).claims
        if claims.writes or claims.installs or claims.reach != "nothing":
            return True
    return False
