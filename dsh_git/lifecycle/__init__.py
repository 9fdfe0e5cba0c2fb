"""The end of a session's life: archive, delete, restore and purge, and pruning the private store."""

from dsh_git.lifecycle import gc
from dsh_git.lifecycle.removals import (
    NO_ROLLBACK,
    preview_removals,
    remove,
    require_not_purged,
    restore,
    resume_interrupted,
    set_archived,
    usually_keeps_changes,
)
from dsh_git.lifecycle.rewinding import Rewind, RewindOptions, plan_rewind, resume_rewinds, rewind
from dsh_git.lifecycle.steps import LifecycleResult, RemovalOptions
from dsh_git.lifecycle.unfinished import unfinished
