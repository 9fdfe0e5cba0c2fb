"""A session with its subagents, export and ref, and the one way from a name to a session."""

from dsh_git.sessions.blob_summaries import exports_in
from dsh_git.sessions.catalog import Catalog
from dsh_git.sessions.list_rows import (
    VIEWS,
    ExportRow,
    SessionRow,
    export_rows,
    is_named_by,
    is_new,
    session_rows,
    thread_rows,
)
from dsh_git.sessions.names import NoMatchError, Scope, resolve
from dsh_git.sessions.session import Session
from dsh_git.sessions.stored_exports import Opener, StoredExport, export_folder, open_export_file
from dsh_git.sessions.threads import ThreadPosition
from dsh_git.sessions.titles import of_exports as captions
