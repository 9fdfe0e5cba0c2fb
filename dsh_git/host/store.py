"""The host's session store: `$DSH_HOME/sessions/<project>/<id>/session[.vN].jsonl[.zstd]`."""

import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_git import files
from dsh_git.errors import DshGitError, explain
from dsh_git.host import formats, logs
from dsh_git.jsontext import Object
from dsh_git.session import Session

_LOG_NAME = re.compile(r"session(?:\.v([1-9]\d{0,8}))?\.jsonl(\.zstd)?")
_ORIGIN_NOTE = "dsh-git.json"  # The host ignores other files in a session's folder.
RECENT_SECONDS = 120


def default_home() -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("DSH_HOME", "").strip() or "~/.dsh")))


def escape(text: str) -> str:
    def units(match: re.Match[str]) -> str:
        digits = match[0].encode("utf-16-be", "surrogatepass").hex().upper()
        return "".join(f"~{digits[start : start + 4]}" for start in range(0, len(digits), 4))

    return "~002E" * len(text) if text in (".", "..") else re.sub(r"[^A-Za-z0-9._-]+", units, text)


def project_name(cwd: str) -> str:
    name = escape(re.sub(r"[/\\:]+", "-", cwd)).lstrip("-") or "root"
    return f"--{name[:251]}--"


def log_format(log: Path) -> int:
    match = _LOG_NAME.fullmatch(log.name)
    return int(match[1] or 0) if match else -1


def newest_log(folder: Path) -> Path | None:
    """After a migration the old file stays, and the highest format counts."""
    try:
        names = [name for name in os.listdir(folder) if _LOG_NAME.fullmatch(name)]
    except (NotADirectoryError, FileNotFoundError):
        return None
    return max((folder / name for name in names), key=log_format, default=None)


@dataclass(frozen=True)
class StoredSession:
    log: Path
    header: Object
    modified: float
    size: int
    problem: str = ""

    @property
    def id(self) -> str:
        return str(self.header.get("id") or self.log.parent.name)

    @property
    def cwd(self) -> str:
        return str(self.header.get("cwd") or "")

    @property
    def parent(self) -> str | None:
        """The session that delegated to this one. A user's fork has a parent too, but stands alone."""
        return str(self.header.get("parentSession")) if self.header.get("origin") == "subagent" else None

    def origin(self) -> Object | None:
        """Which export this session was loaded from, if any."""
        return files.read_record(self.log.parent / _ORIGIN_NOTE)

    def is_locked(self) -> bool:
        """Whether a host has it loaded. Hosts lock sessions from format 3 on."""
        if os.name == "nt":
            return False
        import fcntl

        try:
            with open(self.log.parent / "session.lock", "rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def may_be_loaded_without_lock(self) -> bool:
        """Where no lock can be probed, a recent write is the only sign of a running host."""
        has_lock = log_format(self.log) >= 3 and os.name != "nt"
        return not has_lock and time.time() - self.modified < RECENT_SECONDS


def inspect(log: Path) -> StoredSession:
    """Read a log's header. Damage is recorded, not raised, so that one bad log hides no other."""
    header: Object = {}
    modified, size, problem = 0.0, 0, ""
    try:
        status = log.stat()
        modified, size = status.st_mtime, status.st_size
        header = logs.read_header(log)
        formats.check_header(header)
    except (DshGitError, OSError) as error:
        problem = explain(error).message
    return StoredSession(log, header, modified, size, problem)


def families(sessions: Sequence[StoredSession]) -> dict[str, list[StoredSession]]:
    """Each conversation's id, with its own log first and then its subagents at any depth."""
    present = {session.id for session in sessions}
    children: dict[str | None, list[StoredSession]] = {}
    for session in sorted(sessions, key=lambda session: (str(session.header.get("createdAt")), session.id)):
        children.setdefault(session.parent if session.parent in present else None, []).append(session)
    grouped = {}
    for root in children.pop(None, []):
        family = grouped[root.id] = [root]
        for member in family:
            family.extend(children.pop(member.id, []))
    return grouped


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.root = home / "sessions"

    def _logs(self) -> Iterator[Path]:
        for folder in self.root.glob("*/*"):
            with suppress(PermissionError):
                if log := newest_log(folder):
                    yield log

    def sessions(self) -> list[StoredSession]:
        return [inspect(log) for log in self._logs()]

    def find(self, session_id: str) -> StoredSession | None:
        name = escape(session_id)
        if not 0 < len(name) <= 255:
            return None
        found = (newest_log(project / name) for project in self.root.glob("*"))
        return next((inspect(log) for log in found if log), None)

    def host_format(self) -> int | None:
        """The newest format that the host itself has written here. Logs that we loaded prove nothing."""
        own = (log for log in self._logs() if not (log.parent / _ORIGIN_NOTE).exists())
        return max(map(log_format, own), default=None)

    def is_compressed(self) -> bool:
        """A log in the other encoding stops the host from starting."""
        return next((log.suffix == ".zstd" for log in self._logs()), True)

    def folder_for(self, header: Object) -> Path:
        return self.root / project_name(header["cwd"]) / escape(header["id"])

    def publish(self, family: Sequence[Session], origin: Object | None) -> None:
        """Add new sessions. The conversation appears last, so it is never seen without its subagents."""
        compressed = self.is_compressed()
        folders = [self.folder_for(session.header) for session in family]
        try:
            for session, folder in zip(family, folders, strict=True):
                files.make_directory(folder)
                if origin:
                    files.write_record(folder / _ORIGIN_NOTE, origin)
                files.write(folder / "import.tmp", logs.encode(session, compressed=compressed))
            for session, folder in reversed(list(zip(family, folders, strict=True))):
                name = f"session.v{session.format}.jsonl" if session.format else "session.jsonl"
                files.rename(folder / "import.tmp", folder / (f"{name}.zstd" if compressed else name))
        except BaseException:
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
                with suppress(OSError):
                    folder.parent.rmdir()
            raise
