"""Planning a rollback, an apply or an undo, carrying it out, and recovering from an interrupted one."""

from dsh_git.rollback import intents, notices
from dsh_git.rollback.disk import Forecast
from dsh_git.rollback.operations import finish_for, preview, recovery, resume_interrupted, run, settle
from dsh_git.rollback.planning import Request
from dsh_git.rollback.report import RollbackReport
