"""Marking a session as one that is never to be shared."""

from dataclasses import dataclass

from dsh_git.messages import Reason
from dsh_git.plans import Plan
from dsh_git.sessions import Session


@dataclass(frozen=True)
class MarkedPrivate:
    id: str
    title: str
    notices: list[Reason]


class PrivateMarkPlan(Plan[MarkedPrivate]):
    """Marking a session in DSH's home, where no sandboxed agent can write. It says what is saved already."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def _foresee(self) -> MarkedPrivate:
        session = self._session
        notices = []
        pushed = session.ref.remote
        if pushed and pushed.export:
            notices.append(Reason("private-but-shared", session=session.id))
        if file := session.export_file:
            notices.append(Reason("private-but-in-file", file=file.label))
        return MarkedPrivate(session.id, session.title, notices)

    def run(self, shown: str | None = None) -> MarkedPrivate:
        self._require_as_shown(shown, self._session.id)
        self._session.project.home.mark(self._session.id, is_private=True)
        return self.preview
