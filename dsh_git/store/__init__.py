"""Every private path, the records that they hold, and which of those are trusted."""

from dsh_git.store import records, repositories
from dsh_git.store.contents import Contents, content_id
from dsh_git.store.database import Database
from dsh_git.store.home import SILENCE, Home
from dsh_git.store.journal_file import VERSION as JOURNAL_VERSION
from dsh_git.store.journal_file import JournalFile
from dsh_git.store.keys import key_path, read_key, write_key
from dsh_git.store.private import PrivateStore
from dsh_git.store.sizes import disk_use
from dsh_git.store.trust import Trust, VouchedFile, unless_sandboxed
