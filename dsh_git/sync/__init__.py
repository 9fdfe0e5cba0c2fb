"""Moving session refs to and from the remote, by a command or along with `git push`."""

from dsh_git.sync import automatic
from dsh_git.sync.fetch import Fetched, FetchPlan, fetch_if_possible, plan_fetch
from dsh_git.sync.outgoing import OutgoingPush
from dsh_git.sync.plain_push import problems_of_history, problems_of_plain_push
from dsh_git.sync.push import Pushed, PushPlan, SaveAndPushPlan, paths_behind
from dsh_git.sync.retract import Retraction, RetractPlan
