"""The end of a session's life: archive, delete, restore and purge, and pruning the private store."""

from dsh_git.trash import gc
from dsh_git.trash.removals import (
    NO_ROLLBACK,
    preview_removals,
    remove,
    require_not_purged,
    restore,
    resume_interrupted,
    set_archived,
    usually_keeps_changes,
)
from dsh_git.trash.steps import LifecycleResult, RemovalOptions
from dsh_git.trash.unfinished import unfinished
