"""What this machine can tell: its processes, installed packages, file birth times and shell commands."""

from dsh_git.system import birth, packages, processes, shell
from dsh_git.system.processes import Process
