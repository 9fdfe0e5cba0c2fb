"""Reading a shell command for what it will write. It is parsed, and never run."""

from dsh_git.tracking.reading.claims import ANY, Reading, covers, existing, matches
from dsh_git.tracking.reading.reader import read
