"""Git: the `git` command for reading, and pygit2 for writing objects."""

from dsh_git.git import history, ignore, patches
from dsh_git.git.command import OFFLINE, GitError, attempt, complaint, environment, split_paths
from dsh_git.git.merging import Clash, is_binary, merge, merge_taking_theirs
from dsh_git.git.repository import FILE_MODES, Repository, TreeEntry, find, require, require_any_worktree
from dsh_git.git.writing import Writer, identity, move_ref, writer
