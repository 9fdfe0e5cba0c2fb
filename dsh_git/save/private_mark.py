"""Marking a session as one that is never to be shared."""

from dataclasses import dataclass

from dsh_git.messages import Reason
from dsh_git.sessions import Session


@dataclass(frozen=True)
class MarkedPrivate:
    id: str
    title: str
    notices: list[Reason]


def mark_private(session: Session, *, dry_run: bool) -> MarkedPrivate:
    """Mark it in DSH's home, where no sandboxed agent can write, and say what has been saved already."""
    if not dry_run:
        session.project.home.mark(session.id, is_private=True)
    notices = []
    if (pushed := session.ref.remote) and pushed.export:
        notices.append(Reason("private-but-shared", session=session.id))
    if file := session.export_file:
        notices.append(Reason("private-but-in-file", file=file.label))
    return MarkedPrivate(session.id, session.title, notices)
