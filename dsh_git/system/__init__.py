"""What this machine can tell: its processes, their writes and output, installed packages and files' ages."""

from dsh_git.system import birth, echo, packages, processes, writes
from dsh_git.system.processes import Process
