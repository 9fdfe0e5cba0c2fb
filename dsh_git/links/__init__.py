"""Which session and turn wrote a line or a commit. It goes by content, so no order of steps matters.

`log`, `blame`, trailers, `check --range` and automatic sharing all use this one judgement.
"""

from dsh_git.links.authorship import Authorship, LineAuthor
from dsh_git.links.commits import (
    LARGEST_FILE,
    TRAILER,
    commit_time,
    differences,
    named_by,
    staged_sessions,
    trailers_in,
    turns_by_commit,
)
from dsh_git.links.edits import Difference, edits_in
from dsh_git.links.lines import FileText
from dsh_git.links.remote_work import RemoteWork, TurnsOnRemote
from dsh_git.links.work import Work
