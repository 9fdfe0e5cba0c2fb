"""What every type of resource has, and what it may override."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from msgspec import Struct

from dsh_git import recordfile, store
from dsh_git.journal.states import Change
from dsh_git.jsontext import Json, Object
from dsh_git.messages import Reason
from dsh_git.shell import Script
from dsh_git.system import Process

if TYPE_CHECKING:
    from dsh_git.journal.resources.variables import VariableChange

Owner = Literal[
    "session_created", "session_modified", "session_deleted", "session_installed", "session_configured"
]


@dataclass(frozen=True)
class CallFacts:
    """What is known of a call that can write anywhere. `mask` makes a text safe to record."""

    root: Path
    cwd: Path
    agent: str
    mark: str
    script: Script
    dependency_directories: Sequence[str]
    mask: Callable[[str], str]
    fingerprint: Callable[[str], str]
    host_environment: dict[str, str] = field(repr=False)


@dataclass
class Aftermath:
    """What a rollback has to do and to say, apart from changing paths."""

    processes: list[Process] = field(default_factory=list)
    agents: set[str] = field(default_factory=set)
    variables: "dict[str, VariableChange]" = field(default_factory=dict)
    notes: list[Reason] = field(default_factory=list)


@dataclass(frozen=True)
class Resource:
    """One thing that a call did. Only those that stand at a path have a `change`."""

    class Details(Struct, frozen=True, omit_defaults=True):
        """The fields that only one type has. Each needs a default, since a shared journal has just some."""

    KINDS: ClassVar[tuple[str, ...]] = ()  # The values of `type` that this class stands for.
    SHARED_DETAILS: ClassVar[tuple[str, ...]] = ()
    IS_IN_FILES: ClassVar[bool] = False  # Whether its change is a file's, with contents that can be shared.

    type: str
    name: str
    action: str
    owner: str
    change: Change | None
    details: Details

    # Finding it

    @classmethod
    def note_start(cls, call: CallFacts) -> Json:
        """Return a memo for `find`. It is stored while the call runs, so it may hold no secret."""
        return None

    @classmethod
    def find(cls, call: CallFacts, memo: Json) -> "Sequence[Resource]":
        """Return what a call has done that a scan of the files does not show."""
        return []

    @classmethod
    def recognise(cls, scanned: "list[Resource]", call: CallFacts) -> "list[Resource]":
        """Return the resources from a scan, with those that belong to this type turned into it."""
        return scanned

    # Storing it

    def detail_fields(self) -> Object:
        return dict(recordfile.encode(self.details))

    def to_record(self) -> store.records.ResourceRecord:
        change = self.change.to_record() if self.change else None
        return store.records.ResourceRecord(
            type=self.type,
            name=self.name,
            action=self.action,
            owner=self.owner,
            change=change,
            details=self.detail_fields(),
        )

    # Listing it

    @property
    def path(self) -> str:
        return self.change.path if self.change else ""

    @property
    def moved_from(self) -> str | None:
        return None

    @property
    def other_ends(self) -> set[str]:
        """Return the other paths of the moves that it is part of."""
        return set()

    @property
    def identity(self) -> Hashable:
        """Return a value that is the same for every entry about one thing."""
        return self.path or (self.type, self.name)

    def is_listed(self, listed: set[Hashable]) -> bool:
        """Tell whether it gets a row. `listed` lets a type note what already has one."""
        return True

    def label(self) -> str:
        return self.name

    def remarks(self) -> list[Reason]:
        return []

    def net_effect_since(self, first: "Resource") -> "Resource":
        """Return the net effect of the entries about one thing, from `first` to this one."""
        return self

    def present(self) -> Reason:
        """Say what has become of one that has no path."""
        return Reason("reported-only")

    # Undoing it

    def undo(self, aftermath: Aftermath) -> None:
        """Add what a rollback does about one that has no path."""
