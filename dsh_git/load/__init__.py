"""Making a new DSH session from an export."""

from dsh_git.load.new_session import (
    AT_ONCE,
    Loaded,
    LoadOptions,
    in_hosts_format,
    load_export,
    load_new,
    publish,
    resolve_or_fetch,
)
from dsh_git.load.rewind import Rewind, RewindOptions, plan_rewind, resume_rewinds, rewind
