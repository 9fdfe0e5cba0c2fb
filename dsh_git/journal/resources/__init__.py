"""The types of thing that a call can do.

Each module here holds all of one type: its fields, how it is found, listed and shared, and what a rollback
does about it. To add a type, write such a module and list its class below.
"""

from dsh_git import recordfile
from dsh_git.journal.resources.base import Aftermath, CallFacts, Resource
from dsh_git.journal.resources.downloads import Download
from dsh_git.journal.resources.packages import Package
from dsh_git.journal.resources.paths import PathResource, from_changes
from dsh_git.journal.resources.processes import StartedProcess
from dsh_git.journal.resources.variables import Variable, VariableChange
from dsh_git.journal.states import Change
from dsh_git.jsontext import Object

# A running call keeps its memos in this order, so a new type goes at the end.
TYPES: tuple[type[Resource], ...] = (Package, Variable, StartedProcess, PathResource, Download)


def restore(
    kind: str, name: str, action: str, owner: str, change: Change | None, details: Object
) -> Resource:
    """Make a resource from its stored fields, or raise ValueError.

    A type from a later release is only listed.
    """
    cls = next((cls for cls in TYPES if kind in cls.KINDS), Resource)
    return cls(kind, name, action, owner, change, recordfile.decode(details, cls.Details))
