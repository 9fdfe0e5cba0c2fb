"""Which sessions a save takes when it names none."""

from dsh_git import limits
from dsh_git.errors import DshGitError
from dsh_git.project import Project
from dsh_git.sessions import Catalog, Session

_LARGEST_HEADER = 16 * limits.KIB


def require_host_store(project: Project) -> None:
    if not project.host_logs.root.is_dir():
        raise DshGitError("no-host-store", path=project.host_logs.root)


def choose_sessions(catalog: Catalog, *, everything: bool) -> list[Session]:
    """For a save that names none: this worktree's newest session, or all that may be shared."""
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
    if started and not worked_on and not everything:
        raise DshGitError("only-untouched-copies")
    return (worked_on if started else found)[: None if everything else 1]


def _ran_in_this_worktree(session: Session) -> bool:
    return session.project.worktree_holding(session.logs[0].cwd) == session.project.repo.root


def _is_started(session: Session) -> bool:
    """DSH makes a log as soon as a new chat is opened. A large one need not be read."""
    if session.logs[0].size > _LARGEST_HEADER:
        return True
    return bool(session.log_summary and (session.log_summary.events or session.log_summary.problem))
