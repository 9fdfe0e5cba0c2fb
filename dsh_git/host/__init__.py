"""The only code that knows DSH: its log formats, session store, sidebar, tools and patch file."""

from dsh_git.host import (
    calls,
    conversation,
    credentials,
    formats,
    hollowing,
    images,
    importing,
    instructions,
    leftovers,
    logs,
    patch_file,
    sample,
    streams,
    tools,
)
from dsh_git.host.sidebar import Sidebar
from dsh_git.host.store import RECENT_SECONDS, LogStore, Origin, StoredLog, default_home
