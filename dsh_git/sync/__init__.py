"""Moving session refs to and from the remote: push, fetch and retract, and the checks of a plain push."""

from dsh_git.sync.fetch import Fetched, fetch_sessions
from dsh_git.sync.plain_push import problems_of_history, problems_of_plain_push
from dsh_git.sync.push import Pushed, is_journal_behind, paths_behind, push_sessions
from dsh_git.sync.retract import Retraction, plan_retraction, retract_session
