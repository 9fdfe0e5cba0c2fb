"""Keeping what was read from a session, redacted, so that the next command need not read it again."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from dsh_git import recordfile
from dsh_git.errors import DshGitError
from dsh_git.jsontext import Json
from dsh_git.recordfile import RecordFile
from dsh_git.sessions import Session

Kept = TypeVar("Kept")


@dataclass
class _Entry:
    stamp: str
    value: Json


def remembered(
    session: Session, what: str, kind: type[Kept], read: Callable[[], Kept], *facts: object
) -> Kept:
    """Return what `read` gave, until the session, any save, the rules or these facts change."""
    project = session.project
    tips = [(ref.local, ref.remote, ref.fork) for ref in session.catalog.session_refs.values()]
    commits = [save.commit for saves in tips for save in saves if save]
    stamp = project.store.fingerprint(repr((project.rules_stamp, session.version, commits, facts)))
    file = RecordFile(project.store.caches.reading(f"{what} {session.id}"), _Entry)
    with suppress(DshGitError, OSError, ValueError):  # What is damaged is read again.
        entry = file.read()
        if entry and entry.stamp == stamp:
            return recordfile.decode(entry.value, kind)
    value = read()
    is_sealed = project.policy.seal or (session.export and session.export.is_sealed)
    if not is_sealed:
        with suppress(DshGitError, OSError):  # At worst the next command reads it again.
            file.write(_Entry(stamp, recordfile.encode(value)))
    return value
