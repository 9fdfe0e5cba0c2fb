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
