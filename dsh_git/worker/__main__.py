import os
import sys

from dsh_git import git

os.environ["DSH_HOME"] = sys.argv[1]
os.environ.pop("DSH_SESSION_ID", None)
serves_pages = "--pages" in sys.argv[2:]
git.command.stay_offline(but_for_remotes=serves_pages)
if serves_pages:
    from dsh_git.worker.pages import serve
else:
    from dsh_git.worker.server import serve
serve()
