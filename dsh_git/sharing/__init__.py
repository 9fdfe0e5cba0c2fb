"""Letting a session leave and arrive: save, push, retract, fetch and load, and the keys that seal it."""

from dsh_git.sharing import copies, keys, merging, protection
from dsh_git.sharing.edits import is_taken_out, take_out
from dsh_git.sharing.loading import (
    AT_ONCE,
    Loaded,
    LoadOptions,
    in_hosts_format,
    load,
    load_new,
    publish,
    resolve_or_fetch,
)
from dsh_git.sharing.plans import SaveOptions, SavePlan, plan_save, withdraw_retracted
from dsh_git.sharing.retracting import Retraction, plan_retraction, retract
from dsh_git.sharing.saving import Saved, choose_sessions, describe, require_host_store, save
from dsh_git.sharing.sync import (
    Pushed,
    edited_since_pushed,
    fetch,
    is_journal_behind,
    paths_behind,
    problems_of_plain_push,
    problems_of_retracted_text,
    push,
)
