"""What this machine can tell: its processes, installed packages, writes and shell commands."""

from dsh_git.system import birth, echo, packages, processes, writes
from dsh_git.system.processes import Process
