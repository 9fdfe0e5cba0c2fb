"""The only code that knows DSH: its log formats, session store, sidebar, tools and patch file."""

from dsh_git.host import (
    calls,
    conversation,
    credentials,
    cutting,
    dialogue,
    event_types,
    formats,
    hidden_turns,
    images,
    importing,
    inbox,
    leftovers,
    logs,
    mending,
    notes,
    open_turns,
    patch_file,
    rebuilding,
    sample,
    sources,
    store,
    streams,
    texts,
    tools,
    whereabouts,
)
from dsh_git.host.sidebar import Sidebar
from dsh_git.host.store import RECENT_SECONDS, LogStore, Origin, StoredLog, default_home, log_format
