"""The turns that may have changed files, by a session's logs, and that its journal lacks."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from dsh_git import host, journal, track
from dsh_git.errors import DshGitError, explain
from dsh_git.host.logged_calls import LoggedCall
from dsh_git.journal import Gap, History, Selection
from dsh_git.messages import Reason
from dsh_git.sessions import Session
from dsh_git.store import records


def gaps(session: Session, history: History, selection: Selection) -> list[Gap]:
    """Return a gap for each such turn. Once the logs have left the host, the session's removal has them."""
    if not history.is_main:
        return []
    if session.logs:
        return list(_shown_by_logs(session, history, selection))
    noted = session.removal.untracked_turns if session.removal else []
    return [Gap(session.id, line.turn, line.tool, line.reason, time=line.time) for line in noted]


def to_note(session: Session) -> list[records.GapLine]:
    """Return what a removal must note of them, before it takes the logs out of the host."""
    if not session.is_tracked:
        return []
    try:
        history = journal.private.read_file(session.project, session.project.store.journals.main(session.id))
    except DshGitError:
        return []  # No rollback of a damaged journal succeeds.
    if not history.has_worktree:
        return []
    found = _shown_by_logs(session, history, Selection())
    return [records.GapLine(gap.turn or 0, gap.tool, gap.reason, time=gap.time) for gap in found]


def _shown_by_logs(session: Session, history: History, selection: Selection) -> Iterator[Gap]:
    """Yield a gap for each turn in which a log has a call that could write here, and the journal has none.

    If a log cannot be read, the first selected turn that the journal lacks stands for all that it may hide.
    """
    baseline = history.baseline
    root = history.project.repo.root
    if baseline is None:
        return
    accounted_for = set(history.turns)
    try:
        for logged in host.logged_calls.made_here(session.logs):
            # A journal of version 1 has nothing for a tracked turn that changed nothing.
            absence_tells = baseline.notes_every_turn or logged.time < baseline.time - 60
            if logged.turn not in accounted_for and absence_tells and _could_write(logged, root):
                accounted_for.add(logged.turn)
                reason = Reason("turn-not-tracked")
                yield Gap(session.id, logged.turn, logged.call.tool, reason, time=logged.time)
    except (DshGitError, OSError) as error:
        turn = _first_selected_turn(selection, outside=accounted_for)
        if turn is not None:
            reason = Reason("turns-not-checked", why=explain(error).reason)
            yield Gap(session.id, turn, "?", reason, time=session.logs[0].modified)


def _first_selected_turn(selection: Selection, *, outside: set[int]) -> int | None:
    turns = sorted(selection.turns) or count(selection.since_turn or 1)
    return next((turn for turn in turns if turn not in outside and selection.has_turn(turn)), None)


def _could_write(logged: LoggedCall, root: Path) -> bool:
    """Tell whether a call in the log could have changed the worktree at `root`."""
    _, tool, arguments = logged.call
    if not host.tools.can_write(tool, arguments):
        return False
    cwd = Path(logged.cwd, host.tools.working_directory(arguments))
    if named := host.tools.named_path(tool, arguments):
        return Path(os.path.realpath(cwd / named)).is_relative_to(root) or not cwd.exists()
    claims = track.claims.read(host.tools.shell_script(tool, arguments), cwd, root).claims
    return bool(claims.writes) or claims.installs or claims.reach == "anything"
