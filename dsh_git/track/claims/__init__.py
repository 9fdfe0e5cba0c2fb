"""Reading a shell command for what it will write. It is parsed, and never run."""

from dsh_git.track.claims.command_writes import ANY, CommandWrites, covers, existing, matches
from dsh_git.track.claims.reader import read
