"""Packages that a call installed, upgraded or removed.

Only what is new can be rolled back. Whatever an existing package owns is reported and never touched.
"""

import os
import stat
import time
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec
from msgspec import UNSET, UnsetType

from dsh_git import recordfile
from dsh_git.journal.resources.base import Aftermath, CallFacts, Resource
from dsh_git.journal.resources.paths import net_change
from dsh_git.journal.states import ABSENT, Change, Directory, State
from dsh_git.journal.worktree import package_part
from dsh_git.jsontext import Json
from dsh_git.messages import Reason
from dsh_git.system import birth, packages


class _Memo(msgspec.Struct):
    """When a call began, and what each dependency directory then held."""

    time: int
    inventories: dict[str, packages.Inventory]


@dataclass(frozen=True)
class Package(Resource):
    """A package that a call installed, upgraded or removed.

    A new package has one resource for each of its paths. A path that no package owns has no version.
    """

    class Details(Resource.Details, frozen=True, rename={"directory": "in"}):
        directory: str = ""
        before: str | None = None
        version: str | UnsetType | None = UNSET

    KINDS = ("dependency",)
    SHARED_DETAILS = ("version", "in")

    details: Details

    @classmethod
    def note_start(cls, call: CallFacts) -> Json:
        inventories = {name: packages.inventory(call.root / name) for name in call.dependency_directories}
        return recordfile.encode(_Memo(time.time_ns(), inventories))

    @classmethod
    def find(cls, call: CallFacts, memo: Json) -> Sequence[Resource]:
        start: _Memo = recordfile.decode(memo, _Memo)
        found: list[Resource] = []
        for directory in dict.fromkeys([*start.inventories, *call.dependency_directories]):
            path = call.root / directory
            old = start.inventories.get(directory, packages.Inventory())
            new = packages.inventory(path)
            has_appeared = directory not in start.inventories
            was_moved_here = has_appeared and birth.predates(str(path), path.lstat(), start.time)
            if old != new and not was_moved_here:
                found += [*cls._altered(directory, old, new), *cls._installed(call, directory, old, new)]
        return found

    @classmethod
    def _altered(cls, directory: str, old: packages.Inventory, new: packages.Inventory) -> Iterator[Resource]:
        """Yield the packages that were there before, and are gone or have another version."""
        for name, package in old.packages.items():
            now = new.packages.get(name)
            if not now:
                details = cls.Details(directory, before=package.version, version=None)
                yield cls("dependency", name, "removed", "session_deleted", None, details)
            elif now.version != package.version:
                details = cls.Details(directory, before=package.version, version=now.version)
                yield cls("dependency", name, "upgraded", "session_modified", None, details)

    @classmethod
    def _installed(
        cls, call: CallFacts, directory: str, old: packages.Inventory, new: packages.Inventory
    ) -> Iterator[Resource]:
        """Yield one resource for each path that came with the new packages."""
        if old.containers and new.packages.keys() <= old.packages.keys():
            return  # What else appears there is a tool's cache.
        root = call.root / directory

        def created(name: str, path: str, state: State) -> Resource:
            details = cls.Details(directory, version=new.packages[name].version if name else UNSET)
            change = Change(f"{directory}/{path}".rstrip("/"), ABSENT, state)
            return cls("dependency", name or directory, "installed", "session_installed", change, details)

        for container in new.containers:
            if container not in old.containers:
                mode = stat.S_IMODE(os.lstat(root / container).st_mode)
                yield created("", container, Directory(mode))
        for path, name in packages.new_paths(root, old, new).items():
            if os.path.lexists(root / path):
                yield created(name, path, package_part(root / path))

    @property
    def identity(self) -> Hashable:
        return self.path or (self.type, self.name, self.details.directory)

    def is_listed(self, listed: set[Hashable]) -> bool:
        """Tell whether it gets a row. A package is listed once, however many paths it has."""
        if not self.change:
            return True
        key = (self.details.directory, self.name)
        is_first = key not in listed
        listed.add(key)
        return is_first and self.details.version is not UNSET

    def label(self) -> str:
        versions = (self.details.before, self.details.version)
        known = [version for version in versions if version and isinstance(version, str)]
        return f"{self.name} {' -> '.join(known)}"

    def net_effect_since(self, first: Resource) -> Resource:
        if isinstance(first, Package) and first.details.before is not None:
            return replace(self, details=msgspec.structs.replace(self.details, before=first.details.before))
        return net_change(first, self)

    def undo(self, aftermath: Aftermath) -> None:
        code = "package-upgraded" if self.action == "upgraded" else "package-removed"
        aftermath.notes.append(Reason(code, name=self.name, version=self.details.before))
