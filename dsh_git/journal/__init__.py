"""What a session did: one history type for private and shared journals, its resources and file states."""

from dsh_git.journal import private, resources, shared, shared_builder, states
from dsh_git.journal.diffs import FilePatch, diff, hunks_by_entry, shared_patches
from dsh_git.journal.history import Entry, Gap, History, PushedLines
from dsh_git.journal.history_lookup import UntrackedError, find_history, history_of, is_of_original
from dsh_git.journal.selection import Selection, paths_within
from dsh_git.journal.states import Change, State
from dsh_git.journal.table_rows import ChangeRow, Effect, change_rows, effect
from dsh_git.journal.worktree import Worktree, package_part
