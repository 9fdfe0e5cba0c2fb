"""A session's logs in the host's store. They hold all that its saves have hidden."""

from dsh_git import host
from dsh_git.errors import DshGitError, InvalidDataError
from dsh_git.eventlog import Log
from dsh_git.host import StoredLog
from dsh_git.messages import Reason
from dsh_git.sessions import Session


def read_logs(stored: list[StoredLog], notices: list[Reason]) -> list[Log]:
    """Read the conversation and its subagents. A session goes on without a subagent's damaged log."""
    logs = [host.logs.read(stored[0].path)]
    for subagent in stored[1:]:
        try:
            if any(log.id == subagent.parent for log in logs):
                logs.append(host.logs.read(subagent.path))
        except DshGitError as error:
            notices.append(Reason("subagent-left-out", why=error.reason))
    return logs


class HostLogs:
    """A session's logs, read once. Nothing may change them.

    `current` is empty for a session that is not on this machine.
    """

    def __init__(self, stored: list[StoredLog]) -> None:
        self.notices: list[Reason] = []
        self.current = read_logs(stored, self.notices) if stored else []
        self._folders = {log.id: log.path.parent for log in stored}
        self._by_format: dict[tuple[str, int], Log | None] = {
            (log.id, log.format): log for log in self.current
        }

    @classmethod
    def of_relative(cls, session: Session) -> "HostLogs":
        """Read those of an original or a copy, which still tell what to hide after it has been deleted."""
        return cls(session.logs or session.logs_in_trash())

    def in_format(self, log_id: str, log_format: int) -> Log | None:
        """Return a log as it is or was in one format. When the host migrates one, the old file stays."""
        if (log_id, log_format) not in self._by_format:
            self._by_format[log_id, log_format] = self._read_older(log_id, log_format)
        return self._by_format[log_id, log_format]

    def _read_older(self, log_id: str, log_format: int) -> Log | None:
        folder = self._folders.get(log_id)
        if not folder:
            return None
        for path in host.LogStore.logs_oldest_first(folder):
            if host.log_format(path) == log_format:
                try:
                    return host.logs.read(path)
                except InvalidDataError:
                    return None  # The present log is then compared turn by turn.
        return None

    def as_saved_in(self, saved: list[Log]) -> list[Log]:
        """Return the logs, each in the format that a save has it in, where that is still possible."""
        formats = {log.id: log.format for log in saved}
        return [self.in_format(log.id, formats.get(log.id, log.format)) or log for log in self.current]
