"""Validating and scanning exports wherever they are, redacting them, and the gates that Git runs."""

from dsh_git.gate import sizes
from dsh_git.gate.check import (
    CheckReport,
    check_paths,
    check_range,
    check_refs,
    check_saves,
    check_staged,
    check_worktree,
    rules_at,
)
from dsh_git.gate.checked_files import CheckedFile, blob_sources
from dsh_git.gate.clean_cache import CleanCache
from dsh_git.gate.file_check import Problem, examine
from dsh_git.gate.hook_checks import RefUpdate, before_commit, before_push, before_receive, indexes_of_commit
from dsh_git.gate.push_target import PushTarget
from dsh_git.gate.redact_plan import Redacted, RedactPlan, export_to_write, plan_redactions
