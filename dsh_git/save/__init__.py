"""Saving a session. A save adds to the last one, and can only hide more.

`planner.py` has the steps. docs/architecture.md follows them through the other files.
"""

from dsh_git.save import exposure, keys, merge_driver, originals, sealed_saves, shared_journal
from dsh_git.save.default_sessions import choose_sessions, require_host_store
from dsh_git.save.execution import note_save, write_save
from dsh_git.save.file_versions import has_unseen_version
from dsh_git.save.host_logs import read_logs
from dsh_git.save.last_save import (
    LastSave,
    find_last_save,
    is_file_deleted,
    turns_last_saved,
)
from dsh_git.save.next_save import NextSave, commit_message
from dsh_git.save.options import SaveOptions
from dsh_git.save.plan import SavePlan, plan_addition
from dsh_git.save.planner import plan_save
from dsh_git.save.private_mark import MarkedPrivate, PrivateMarkPlan
from dsh_git.save.protection import note_protection, protected_project
from dsh_git.save.report import Saved, describe, safe_name, size_of
from dsh_git.save.tombstone import retraction_mark
