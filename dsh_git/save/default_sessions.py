"""Which sessions a save takes when it names none."""

from dsh_git import limits
from dsh_git.errors import DshGitError
from dsh_git.project import Project
from dsh_git.sessions import Catalog, Session

_LARGEST_BLANK_LOG = 16 * limits.KIB


def require_host_store(project: Project) -> None:
    if not project.host_logs.root.is_dir():
        raise DshGitError("no-host-store", path=project.host_logs.root)


def choose_sessions(catalog: Catalog, *, everything: bool) -> list[Session]:
    """Choose for a save that names none: this worktree's newest session, or all that may be shared."""
    found = list(catalog.own.values())
    if everything:
        found = [session for session in found if not (session.is_retracted or session.is_private)]
    elif not found:
        raise DshGitError(
            "no-sessions-here", store=catalog.project.host_logs.root, root=catalog.project.repo.root
        )
    else:
        found = [session for session in found if _ran_in_this_worktree(session)] or found
    started = [session for session in found if _is_started(session)]
    worked_on = [session for session in started if not session.is_untouched_copy]
    if everything:
        return worked_on
    if not worked_on:
        raise DshGitError("only-untouched-copies" if started else "session-empty")
    return worked_on[:1]


def _ran_in_this_worktree(session: Session) -> bool:
    return session.project.worktree_holding(session.logs[0].cwd) == session.project.repo.root


def _is_started(session: Session) -> bool:
    """Tell whether it has a turn. DSH makes a log as soon as a chat is opened. A large one is not read."""
    if session.logs[0].size > _LARGEST_BLANK_LOG:
        return True
    return bool(session.log_summary and (session.log_summary.turns or session.log_summary.problem))
