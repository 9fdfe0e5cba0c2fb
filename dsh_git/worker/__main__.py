import os
import sys

from dsh_git import git

os.environ["DSH_HOME"] = sys.argv[1]
os.environ.pop("DSH_SESSION_ID", None)
os.environ.update(git.OFFLINE)
if "--pages" in sys.argv[2:]:
    from dsh_git.worker.pages import serve
else:
    from dsh_git.worker.server import serve
serve()
