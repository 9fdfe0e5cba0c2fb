"""The end of a session's life: archive, delete, restore and purge, and pruning the private store."""

from dsh_git.trash import gc
from dsh_git.trash.gc import PrunePlan
from dsh_git.trash.removals import (
    ArchivePlan,
    RemovalPlan,
    RestorePlan,
    plan_removals,
    require_not_purged,
    resume_interrupted,
    usually_keeps_changes,
)
from dsh_git.trash.steps import RemovalOptions, RemovalResult
from dsh_git.trash.unfinished import unfinished
