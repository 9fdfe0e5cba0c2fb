"""Work that was begun in this worktree, and waits for a person to settle it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from dsh_git import rollback
from dsh_git.errors import DshGitError
from dsh_git.sessions import Catalog
from dsh_git.store import records


@dataclass(frozen=True)
class Unfinished:
    """A command that has stopped part-way, with its session and its record."""

    command: Literal["rollback", "rewind", "delete", "purge", "restore"]
    session: str
    title: str
    removal: records.Removal | None = None
    rewind: records.RewindRecord | None = None


def unfinished(catalog: Catalog) -> list[Unfinished]:
    """List the work that waits. A rollback is first, since nothing else can go on before it is settled."""
    found = []
    if intent := rollback.intents.unfinished_anywhere(catalog.project):
        found.append(Unfinished("rollback", intent.session, catalog.session(intent.session).title))
    for file in catalog.project.store.rewinds():
        with suppress(DshGitError):  # `status` names a damaged record.
            if record := file.read():
                title = catalog.session(record.session).title
                found.append(Unfinished("rewind", record.session, title, rewind=record))
    for removal in catalog.removals.values():
        if removal.state != "complete":
            found.append(Unfinished(removal.command, removal.session, removal.title, removal=removal))
    return found
