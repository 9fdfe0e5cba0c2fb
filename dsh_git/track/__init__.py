"""Scanning the worktree around each call, and writing each change to the right session's journal."""

from dsh_git.track import claims, signatures
from dsh_git.track.call import Call
from dsh_git.track.call_monitor import CallMonitor
from dsh_git.track.call_tracking import (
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
from dsh_git.track.change_facts import is_cache
from dsh_git.track.recorder import Recorder
from dsh_git.track.snapshot import BudgetError
from dsh_git.track.track_command import TrackedTurn, track
from dsh_git.track.workspace import Workspace, open_workspace
from dsh_git.track.worktrees import others_named_by, others_to_track
