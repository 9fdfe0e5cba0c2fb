"""Which sessions a push shares under `install --auto`, and up to which turn. Nothing here writes or sends."""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from dsh_git import journal, links, save, track
from dsh_git.exports import file_names
from dsh_git.git import history
from dsh_git.links import Authorship, RemoteWork, TurnsOnRemote, Work
from dsh_git.messages import Reason
from dsh_git.sessions import Catalog, Session, exports_in
from dsh_git.sync.outgoing import OutgoingPush


@dataclass
class TurnChoice:
    """What becomes of one session. `last_turn` is 0 if no turn goes. `held_back` says why any stay.

    With `sends_own_save`, the save that its author made goes as it is. One that is not `is_behind` these
    commits is only tried again, because an earlier push cut it short. It will be again if it
    `waits_for_change`.
    """

    session: Session
    is_behind: bool
    last_turn: int = 0
    sends_own_save: bool = False
    held_back: Reason | None = None
    waits_for_change: bool = False
    pushed_lines: list[journal.PushedLines] = field(default_factory=list)


class TurnChooser:
    """What one push means for each session, judged by the changes that the remote will then hold."""

    def __init__(self, catalog: Catalog, push: OutgoingPush) -> None:
        self._catalog = catalog
        self._push = push
        self._judged: dict[str, TurnsOnRemote] = {}
        project = catalog.project
        running_calls = track.observe_running_calls(project) if project.store.has_database() else []
        self._authorship = Authorship(catalog, private_only=True, running_calls=running_calls)
        versions = history.versions(project.repo, push.commits, *file_names.PATHSPECS)
        self._pushed_files = list(exports_in(project, (version.entry for version in versions)).values())

    @cached_property
    def _remote_work(self) -> RemoteWork:
        """Return what the remote will hold. It is asked only once a session has to be judged."""
        push = self._push
        return RemoteWork(push.repo, self._authorship, push.tips_afterwards, push.new_tips)

    def sessions_behind(self) -> list[Session]:
        """Return the sessions whose changes the commits hold, or the file of whose unpushed save."""
        repo = self._catalog.project.repo
        by_commit = links.turns_by_commit(repo, self._authorship, self._push.commits)
        ids = [self._authorship.works[key].history.session for keys in by_commit.values() for key in keys]
        with_file = map(self._catalog.session, dict.fromkeys(one.id for one in self._pushed_files if one.id))
        ids += [session.id for session in with_file if session.ref.is_waiting(repo)]
        return self.with_successors(ids)

    def with_successors(self, session_ids: list[str]) -> list[Session]:
        sessions = map(self._catalog.session, dict.fromkeys(session_ids))
        in_their_place = {one.id: one for session in sessions for one in self._with_successor(session)}
        return list(in_their_place.values())

    def _with_successor(self, session: Session) -> list[Session]:
        """Return a session, or the rewound copy that has gone on in its place.

        The original comes too if the remote holds the work of a dropped turn, and not that turn.
        """
        copies = [copy for copy in session.rewound_copies if not copy.is_untouched_copy]
        if not copies:
            return [session]
        last_held = max(self._turns_on_remote(session).held, default=0)
        has_dropped_work = last_held > max(session.turns_before_rewind, session.shared_turns)
        successors = self._with_successor(copies[0])
        return [session, *successors] if has_dropped_work else successors

    def _turns_on_remote(self, session: Session) -> TurnsOnRemote:
        turns_by_work: dict[Work, float] = {}
        family = save.originals.turns_from_each(session) | {session.id: inf}
        for session_id, last_turn in family.items():
            if work := self._authorship.works.get(self._catalog.session(session_id).ref_key):
                turns_by_work[work] = last_turn
        if session.id not in self._judged:
            self._judged[session.id] = self._remote_work.turns_of(turns_by_work)
        return self._judged[session.id]

    def choose(self, session: Session, *, is_behind: bool) -> TurnChoice | None:
        """Decide what goes of a session. Returns None for one that only seemed to be behind the commits."""
        choice = TurnChoice(session, is_behind)
        has_own_save = session.ref.is_waiting(session.project.repo)
        turns = self._turns_on_remote(session)
        if has_own_save and self._holds_file_of(session) and not session.is_private:
            choice.sends_own_save = True
        elif not turns.held:
            return None
        elif session.is_private or _was_taken_out(session):
            choice.held_back = Reason("stays-private")
        elif session.is_retracted:
            choice.held_back = Reason("stays-retracted")
        elif has_own_save and not _is_save_outgrown(session, turns):
            choice.held_back = Reason("stays-with-own-save", session=session.short_id)
        elif not session.logs:
            choice.held_back = Reason("stays-without-log", home=session.project.home.dsh_home)
        else:
            _choose_turns(choice, turns)
        return choice

    def _holds_file_of(self, session: Session) -> bool:
        """Tell whether the commits hold its file. An earlier one does not count: the save may have more."""
        saved_at = session.export.saved_at if session.export else None
        return any(stored.id == session.id and stored.saved_at == saved_at for stored in self._pushed_files)


def _was_taken_out(session: Session) -> bool:
    note = session.project.store.save_note(session.id).read()
    return bool(note and note.is_export_removed)


def _is_save_outgrown(session: Session, turns: TurnsOnRemote) -> bool:
    """Tell whether its waiting save was sent once before, and has no turn that this push holds back."""
    note = session.project.store.save_note(session.id).read()
    summary = session.catalog.summaries.get(session.id)
    if not (note and note.is_sent_without_file and summary):
        return False
    trial = TurnChoice(session, is_behind=True)
    _choose_turns(trial, turns)
    return trial.last_turn >= summary.turns


def _choose_turns(choice: TurnChoice, turns: TurnsOnRemote) -> None:
    """Set the last turn that goes, and why any later one stays."""
    session = choice.session
    last_held = max(turns.held)
    first_lacking = min(turns.lacking, default=inf)
    has_successor = any(not copy.is_untouched_copy for copy in session.rewound_copies)
    limit = 0 if has_successor else min(first_lacking - 1, session.turns_before_rewind)
    choice.last_turn = max((turn for turn in turns.held if turn <= limit), default=0)
    choice.pushed_lines = [pushed for pushed in turns.pushed_lines if pushed.turn <= choice.last_turn]
    if last_held > session.turns_before_rewind:
        choice.held_back = Reason(
            "stays-rewound", turn=int(session.turns_before_rewind), session=session.short_id
        )
    if first_lacking <= min(last_held, session.turns_before_rewind) and not has_successor:
        path = save.safe_name(session, turns.lacking[int(first_lacking)])
        choice.held_back = Reason(
            "stays-unpushed-change", turn=first_lacking, path=path, session=session.short_id
        )
        choice.waits_for_change = True
