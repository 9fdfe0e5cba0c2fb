"""Git: the `git` command for reading, and pygit2 for writing objects."""

from dsh_git.git import history, ignore, patches
from dsh_git.git.command import (
    OFFLINE,
    GitError,
    attempt,
    complaint,
    environment,
    remembering_answers,
    split_paths,
)
from dsh_git.git.object_writer import ObjectWriter, identity, move_ref, writer
from dsh_git.git.repository import (
    FILE_MODES,
    Repository,
    TreeEntry,
    find,
    git_dir_of,
    require,
    require_any_worktree,
)
from dsh_git.git.three_way import Clash, is_binary, merge, merge_taking_theirs
