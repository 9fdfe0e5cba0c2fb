"""What a session's model is to be told about a rollback, when the session goes on."""

from contextlib import suppress

from dsh_git.errors import DshGitError
from dsh_git.project import Project
from dsh_git.rollback.report import RollbackReport
from dsh_git.store import Trust, records

_PATHS_NAMED = 40
# The model takes a notice for the user's word, so one that we cannot vouch for is not passed on.
_UNSPECIFIC = "The user may have rolled back some of this session's changes. Read files again before use.\n"


def _waiting(project: Project, session_id: str) -> str:
    """Return the text that waits for the session's model, which is empty if there is none."""
    file = project.store.notice(session_id)
    if not file.exists():
        return ""
    with suppress(DshGitError):  # The model is still warned, in our fixed words.
        notice = file.read()
        if notice and file.trust(notice) is Trust.VOUCHED:
            return notice.text
    return _UNSPECIFIC


def leave(project: Project, report: RollbackReport, prefix: str = "") -> None:
    """Add a rollback or an undo to what the session's model is to be told, if the host has that session."""
    if not report.steps or report.kind in ("apply", "recover"):
        return
    if not project.host_logs.find(report.session):
        return
    paths = ", ".join(prefix + step.path for step in report.steps[:_PATHS_NAMED])
    more = ", and more" if len(report.steps) > _PATHS_NAMED else ""
    did = "undid an earlier rollback, bringing back" if report.kind == "undo" else "rolled back"
    text = f"The user {did} this session's changes to: {paths}{more}. "
    text += "Read those files again before you rely on them.\n"
    project.store.notice(report.session).write(records.Notice(_waiting(project, report.session) + text))


def take(project: Project, session_id: str) -> str:
    """Return what the session's model has not yet been told, and count it as told."""
    if text := _waiting(project, session_id):
        project.store.notice(session_id).remove()
    return text
