"""Scanning the worktree around each call, and writing each change to the right session's journal."""

from dsh_git.tracking import reading, signatures
from dsh_git.tracking.calls import (
    abandon,
    accept_policy,
    begin,
    catch_up,
    finish,
    is_inside_call,
    observe_running_calls,
    require_trackable,
    unended_calls,
    watch_jobs,
)
from dsh_git.tracking.commands import TrackedTurn, track
from dsh_git.tracking.recorder import Call, Recorder
from dsh_git.tracking.sightings import is_cache
from dsh_git.tracking.snapshot import BudgetError
from dsh_git.tracking.witness import Witness
from dsh_git.tracking.workspace import Workspace, open_workspace
