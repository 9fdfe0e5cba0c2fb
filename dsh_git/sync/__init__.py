"""Moving session refs to and from the remote, by a command or along with `git push`."""

from dsh_git.sync import automatic
from dsh_git.sync.fetch import Fetched, fetch_if_possible, fetch_sessions
from dsh_git.sync.outgoing import Push
from dsh_git.sync.plain_push import problems_of_history, problems_of_plain_push
from dsh_git.sync.push import Pushed, paths_behind, push_sessions, save_and_push
from dsh_git.sync.retract import Retraction, plan_retraction, retract_session
