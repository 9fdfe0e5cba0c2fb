"""The one reader of shell commands, for Bash and PowerShell, and what programs read, write and print.

A command is only ever parsed, and never run. Tracking, withholding and redaction all ask here.
"""

from dsh_git.shell import programs
from dsh_git.shell.arguments import HERE, Arguments
from dsh_git.shell.commands import Command, Script, pipelines, read, unwrap
from dsh_git.shell.words import UNKNOWN, Word
