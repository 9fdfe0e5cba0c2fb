"""The only code that knows DSH: its log formats, session store, sidebar, tools and patch file."""

from dsh_git.host import (
    calls,
    conversation,
    credentials,
    dialogue,
    event_types,
    format_clues,
    formats,
    hidden_turns,
    images,
    imported_logs,
    inbox,
    leftovers,
    logged_calls,
    logs,
    notes,
    notice_repair,
    open_turns,
    patch_file,
    rebuilt_logs,
    sample,
    sources,
    store,
    streams,
    texts,
    tools,
    turn_cuts,
)
from dsh_git.host.sidebar import Sidebar
from dsh_git.host.store import RECENT_SECONDS, LogStore, Origin, StoredLog, default_home, log_format
