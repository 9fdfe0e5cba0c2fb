"""Making a new DSH session from an export."""

from dsh_git.load.new_session import (
    AT_ONCE,
    Loaded,
    LoadLogPlan,
    LoadOptions,
    LoadPlan,
    in_hosts_format,
    plan_new,
    publish,
    resolve_or_fetch,
)
from dsh_git.load.rewind import Rewind, RewindOptions, RewindPlan, resume_rewinds
