"""Which journal speaks for a session."""

from dsh_git.errors import DshGitError
from dsh_git.journal import private, shared
from dsh_git.journal.history import History
from dsh_git.messages import Reason
from dsh_git.sessions import Session


class UntrackedError(DshGitError):
    """No journal speaks for the session."""


def find_history(session: Session) -> History | None:
    """Read this machine's own journal, or else the one in the session's ref."""
    return private.read(session.project, session.id) or shared.read(session.project, session.id, session.ref)


def is_of_original(history: History, session: Session) -> bool:
    """Tell whether `history_of` has given a loaded copy the history of its export."""
    return history.session not in (session.id, session.ref_key)


def history_of(session: Session) -> History:
    """Return the history that `find_history` finds, or raise and say why there is none.

    A loaded copy that has changed nothing has its export's history.
    """
    project = session.project
    if history := find_history(session):
        return history
    origin = session.origin
    if origin and not origin.rewound_from:
        source = session.catalog.session(origin.session)
        if history := shared.read(project, source.id, source.ref):
            return history
    gaps = [gap for gap in private.plugin_gaps(project) if gap.session == session.id]
    if gaps:
        raise UntrackedError("untracked-after-gap", session=session.id, why=gaps[-1].reason)
    if not session.logs:
        advice = Reason("fetch-the-journal")
    elif project.store.is_installed():
        advice = Reason("wrote-nothing")
    else:
        advice = Reason("install-to-track")
    raise UntrackedError("session-untracked", session=session.id).with_hint(advice)
