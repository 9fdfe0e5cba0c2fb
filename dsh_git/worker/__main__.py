import os
import sys

from dsh_git import git
from dsh_git.worker.server import serve

os.environ["DSH_HOME"] = sys.argv[1]
os.environ.pop("DSH_SESSION_ID", None)
os.environ.update(git.OFFLINE)
serve()
