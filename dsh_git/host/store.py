"""The host's session store: `$DSH_HOME/sessions/<project>/<id>/session[.vN].jsonl[.zstd]`."""

import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from dsh_git import files, platforms
from dsh_git.errors import DshGitError, explain
from dsh_git.eventlog import Log
from dsh_git.host import format_clues, formats, logs
from dsh_git.jsontext import Object
from dsh_git.messages import Reason
from dsh_git.recordfile import RecordFile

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


def log_format(path: Path) -> int:
    match = _LOG_NAME.fullmatch(path.name)
    return int(match[1] or 0) if match else -1


def _newest_log(folder: Path) -> Path | None:
    """After a migration the old file stays, and the highest format counts."""
    return next(reversed(LogStore.logs_oldest_first(folder)), None)


class Origin(msgspec.Struct):
    """The export that a session was loaded from, and how many events and turns it began with.

    A session that was rewound from another at `time` has that one's export, if any. `earlier` names what
    that one was copied from, which may be deleted before this one is saved. `rules` and `recipients` are
    what the export was saved under, since it too may be gone by then.
    """

    session: str
    events: int
    rewound_from: str = ""
    time: int = 0
    turns: int | None = None
    earlier: list[str] = []
    rules: list[tuple[str, str]] = []
    recipients: list[tuple[str, str]] = []
    turns_from_earlier: dict[str, int] = {}


def origin_beside(log: Path) -> Origin | None:
    return RecordFile(log.parent / _ORIGIN_NOTE, Origin).read()


@dataclass(frozen=True)
class StoredLog:
    """A log in the host's store, of which only the header has been read."""

    path: Path
    header: Object
    modified: float
    size: int
    problem: Reason | None = None

    @property
    def id(self) -> str:
        return str(self.header.get("id") or self.path.parent.name)

    @property
    def cwd(self) -> str:
        return str(self.header.get("cwd") or "")

    @property
    def parent(self) -> str | None:
        """The log that delegated to this one. A user's fork has a parent too, but stands alone."""
        return str(self.header.get("parentSession")) if self.header.get("origin") == "subagent" else None

    @property
    def folder(self) -> str:
        """Its folder, relative to the store's root."""
        return f"{self.path.parent.parent.name}/{self.path.parent.name}"

    def copied_from(self) -> list[str]:
        """The session that this one was rewound or forked from, and as far as it knows those before that."""
        if origin := self.origin():
            return [*filter(None, [origin.rewound_from]), *origin.earlier]
        return [str(parent)] if (parent := self.header.get("parentSession")) and not self.parent else []

    def origin(self) -> Origin | None:
        return origin_beside(self.path)

    def is_filed_under(self, root: Path) -> bool:
        """Whether the lossy name of its project folder could stand for a directory at or below `root`."""
        return self.folder.startswith(project_name(str(root)).removesuffix("-"))

    def is_locked(self) -> bool:
        """Whether a host has it loaded. Hosts lock sessions from format 3 on."""
        return platforms.is_held_by_host(self.path.parent / "session.lock")

    def may_be_loaded_without_lock(self) -> bool:
        """Where no lock can be probed, a recent write is the only sign of a running host."""
        return log_format(self.path) < 3 and time.time() - self.modified < RECENT_SECONDS


def _inspect(path: Path) -> StoredLog:
    """Read a log's header. Damage is recorded, not raised, so that one bad log hides no other."""
    header: Object = {}
    modified, size, problem = 0.0, 0, None
    try:
        status = path.stat()
        modified, size = status.st_mtime, status.st_size
        header = logs.read_header(path)
        formats.check_header(header)
    except (DshGitError, OSError) as error:
        problem = explain(error).reason
    return StoredLog(path, header, modified, size, problem)


class LogStore:
    def __init__(self, home: Path, report: format_clues.HostReport | None = None) -> None:
        self.home, self._report = home, report

    @cached_property
    def root(self) -> Path:
        return format_clues.sessions_root(self.home, self._report)

    def _paths(self) -> Iterator[Path]:
        for folder in self.root.glob("*/*"):
            with suppress(PermissionError):
                if path := _newest_log(folder):
                    yield path

    def by_session(self) -> dict[str, list[StoredLog]]:
        """Each session's id, with its conversation's log and then its subagents' at any depth."""
        found = [_inspect(path) for path in self._paths()]
        present = {log.id for log in found}
        children: dict[str | None, list[StoredLog]] = {}
        for log in sorted(found, key=lambda log: (str(log.header.get("createdAt")), log.id)):
            children.setdefault(log.parent if log.parent in present else None, []).append(log)
        sessions = {conversation.id: [conversation] for conversation in children.pop(None, [])}
        for members in sessions.values():
            for log in members:
                members.extend(children.pop(log.id, []))
        return sessions

    def find(self, log_id: str) -> StoredLog | None:
        name = escape(log_id)
        projects = self.root.glob("*") if 0 < len(name) <= 255 else ()
        return next(filter(None, (self.log_in(project / name) for project in projects)), None)

    @staticmethod
    def log_in(folder: Path) -> StoredLog | None:
        return _inspect(path) if (path := _newest_log(folder)) else None

    @staticmethod
    def logs_oldest_first(folder: Path) -> list[Path]:
        """A folder's generations of one log. While the newest is there, the host sees no older one."""
        try:
            names = [name for name in os.listdir(folder) if _LOG_NAME.fullmatch(name)]
        except (NotADirectoryError, FileNotFoundError):
            return []
        return sorted((folder / name for name in names), key=log_format)

    def host_format(self) -> int | None:
        """The format of the host that ran last. A log that we loaded proves nothing, until it is migrated."""
        clues = list(format_clues.format_by_release(self.home))
        if self._report:
            clues.append(format_clues.Clue(self._report.time, log_format(Path(self._report.log_name))))
        for path in self._paths():
            if not (path.parent / _ORIGIN_NOTE).exists() or len(self.logs_oldest_first(path.parent)) > 1:
                with suppress(OSError):
                    clues.append(format_clues.Clue(path.stat().st_mtime, log_format(path)))
        return max((clue for clue in clues if clue.format >= 0), default=(0, None))[1]

    def publish(self, new_logs: Sequence[Log], origin: Origin | None) -> None:
        """Add a session. Its conversation appears last, so it is never seen without its subagents."""
        is_usual = not self._report or self._report.log_name.endswith(".zstd")
        # A log in the other encoding stops the host from starting.
        compressed = next((path.suffix == ".zstd" for path in self._paths()), is_usual)
        folders = [self.root / project_name(log.header["cwd"]) / escape(log.id) for log in new_logs]
        try:
            for log, folder in zip(new_logs, folders, strict=True):
                files.make_directory(folder)
                if origin:
                    RecordFile(folder / _ORIGIN_NOTE, Origin).write(origin)
                files.write(folder / "import.tmp", logs.encode(log, compressed=compressed))
            for log, folder in reversed(list(zip(new_logs, folders, strict=True))):
                name = f"session.v{log.format}.jsonl" if log.format else "session.jsonl"
                files.rename(folder / "import.tmp", folder / (f"{name}.zstd" if compressed else name))
        except BaseException:
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
                with suppress(OSError):
                    folder.parent.rmdir()
            raise


def is_log_file(path: Path) -> bool:
    """Tell by its name, which a download may have changed from the host's own."""
    return path.suffix in (".jsonl", ".zstd") and path.is_file()


def subagents_beside(path: Path, log_id: str) -> list[Path]:
    """Return the logs of a session's subagents, where its file stands in a store or in a download."""
    folders = [*path.parent.glob("subagents/*")]
    if path.parent.name == escape(log_id):
        folders += path.parent.parent.iterdir()
    found = [log for folder in folders if (log := LogStore.log_in(folder)) and log.parent]
    members = [log_id]
    for member in members:
        members += [log.id for log in found if log.parent == member and log.id not in members]
    paths = {log.id: log.path for log in found}
    return [paths[member] for member in members[1:]]
