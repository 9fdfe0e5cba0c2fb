"""Planning a rollback, an apply, an undo or a recovery, carrying it out, and settling an interrupted one."""

from dsh_git.rollback import backups, intents, model_notices, untracked_turns
from dsh_git.rollback.disk import Forecast
from dsh_git.rollback.operations import finish_for, resume_interrupted
from dsh_git.rollback.plan import RollbackPlan, SettlePlan
from dsh_git.rollback.present_state import effect, standing
from dsh_git.rollback.report import Question, RollbackReport
from dsh_git.rollback.request import Request, Uncertain
from dsh_git.rollback.timeline import undone
from dsh_git.rollback.worktrees import join_reports
