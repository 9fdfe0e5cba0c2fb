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
LONGEST_FILE_NAME = 255


def default_home() -> Path:
    home = os.environ.get("DSH_HOME", "").strip() or "~/.dsh"
    return Path(os.path.abspath(os.path.expanduser(home)))


def escape(text: str) -> str:
    """Spell a text as the host does in a file's name: each unsafe UTF-16 unit as `~` and four digits."""

    def units(match: re.Match[str]) -> str:
        digits = match[0].encode("utf-16-be", "surrogatepass").hex().upper()
        return "".join(f"~{digits[start : start + 4]}" for start in range(0, len(digits), 4))

    if text in (".", ".."):
        return "~002E" * len(text)
    return re.sub(r"[^A-Za-z0-9._-]+", units, text)


def project_name(cwd: str) -> str:
    """Return the name of the folder in which the host files the sessions of a directory."""
    name = escape(re.sub(r"[/\\:]+", "-", cwd)).lstrip("-") or "root"
    return f"--{name[:251]}--"


def log_format(path: Path) -> int:
    """Return the format that a file's name states, or -1 if that is no log's name."""
    match = _LOG_NAME.fullmatch(path.name)
    return int(match[1] or 0) if match else -1


def _log_name(version: int, *, compressed: bool) -> str:
    name = f"session.v{version}.jsonl" if version else "session.jsonl"
    return f"{name}.zstd" if compressed else name


def _newest_log(folder: Path) -> Path | None:
    """Return a folder's log. After a migration the old file stays, and the highest format counts."""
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
        """Return the id of the log that delegated to this one.

        A user's fork has a parent too, but stands alone.
        """
        return str(self.header.get("parentSession")) if self.header.get("origin") == "subagent" else None

    @property
    def folder(self) -> str:
        """Return its folder, relative to the store's root."""
        return f"{self.path.parent.parent.name}/{self.path.parent.name}"

    def copied_from(self) -> list[str]:
        """Return the session that it was rewound or forked from, and as far as it knows the earlier ones."""
        if origin := self.origin():
            rewound_from = [origin.rewound_from] if origin.rewound_from else []
            return [*rewound_from, *origin.earlier]
        forked_from = self.header.get("parentSession")
        return [str(forked_from)] if forked_from and not self.parent else []

    def origin(self) -> Origin | None:
        return self._origin

    @cached_property
    def _origin(self) -> Origin | None:
        return origin_beside(self.path)

    def is_filed_under(self, root: Path) -> bool:
        """Tell whether its project folder's lossy name could stand for a directory at or below `root`."""
        return self.folder.startswith(project_name(str(root)).removesuffix("-"))

    def is_locked(self) -> bool:
        """Tell whether a host has it loaded. Hosts lock sessions from format 3 on."""
        return platforms.is_held_by_host(self.path.parent / "session.lock")

    def may_be_loaded_without_lock(self) -> bool:
        """Tell whether a host that takes no lock may have it loaded. A recent write is the only sign."""
        return log_format(self.path) < 3 and time.time() - self.modified < RECENT_SECONDS


def _inspect(path: Path) -> StoredLog:
    """Read a log's header. Damage is recorded, not raised, so that one bad log hides no other."""
    header: Object = {}
    modified = 0.0
    size = 0
    problem = None
    try:
        status = path.stat()
        modified = status.st_mtime
        size = status.st_size
        header = logs.read_header(path)
        formats.check_header(header)
    except (DshGitError, OSError) as error:
        problem = explain(error).reason
    return StoredLog(path, header, modified=modified, size=size, problem=problem)


class LogStore:
    def __init__(self, home: Path, report: format_clues.HostReport | None = None) -> None:
        self.home = home
        self._report = report

    @cached_property
    def root(self) -> Path:
        return format_clues.sessions_root(self.home, self._report)

    def _paths(self) -> Iterator[Path]:
        for folder in self.root.glob("*/*"):
            with suppress(PermissionError):
                if path := _newest_log(folder):
                    yield path

    def by_session(self) -> dict[str, list[StoredLog]]:
        """Return, by session id, its conversation's log and then its subagents' at any depth."""
        found = [_inspect(path) for path in self._paths()]
        present = {log.id for log in found}
        children: dict[str | None, list[StoredLog]] = {}
        for log in sorted(found, key=lambda log: (str(log.header.get("createdAt")), log.id)):
            parent = log.parent if log.parent in present else None
            children.setdefault(parent, []).append(log)
        sessions = {conversation.id: [conversation] for conversation in children.pop(None, [])}
        for members in sessions.values():
            for log in members:  # The list grows, so that the subagents' own subagents are reached.
                members.extend(children.pop(log.id, []))
        return sessions

    def find(self, log_id: str) -> StoredLog | None:
        name = escape(log_id)
        if not 0 < len(name) <= LONGEST_FILE_NAME:
            return None
        for project in self.root.glob("*"):
            if log := self.log_in(project / name):
                return log
        return None

    @staticmethod
    def log_in(folder: Path) -> StoredLog | None:
        path = _newest_log(folder)
        return _inspect(path) if path else None

    @staticmethod
    def logs_oldest_first(folder: Path) -> list[Path]:
        """Return a folder's generations of one log. While the newest is there, the host sees no other."""
        try:
            names = [name for name in os.listdir(folder) if _LOG_NAME.fullmatch(name)]
        except (NotADirectoryError, FileNotFoundError):
            return []
        return sorted((folder / name for name in names), key=log_format)

    def host_format(self) -> int | None:
        """Return the format of the host that ran last.

        A log that we loaded proves nothing, until it is migrated.
        """
        clues = list(format_clues.format_by_release(self.home))
        if self._report:
            clues.append(format_clues.Clue(self._report.time, log_format(Path(self._report.log_name))))
        for path in self._paths():
            was_loaded = (path.parent / _ORIGIN_NOTE).exists()
            is_hosts_own = not was_loaded or len(self.logs_oldest_first(path.parent)) > 1
            if is_hosts_own:
                with suppress(OSError):
                    clues.append(format_clues.Clue(path.stat().st_mtime, log_format(path)))
        usable = [clue for clue in clues if clue.format >= 0]
        return max(usable).format if usable else None

    def _is_compressed(self) -> bool:
        """Tell whether the host compresses its logs. One in the other encoding stops it from starting."""
        for path in self._paths():
            return path.suffix == ".zstd"
        return not self._report or self._report.log_name.endswith(".zstd")

    def publish(self, new_logs: Sequence[Log], origin: Origin | None) -> None:
        """Add a session. Its conversation appears last, so it is never seen without its subagents."""
        compressed = self._is_compressed()
        folders = [self.root / project_name(log.header["cwd"]) / escape(log.id) for log in new_logs]
        try:
            for log, folder in zip(new_logs, folders, strict=True):
                files.make_directory(folder)
                if origin:
                    RecordFile(folder / _ORIGIN_NOTE, Origin).write(origin)
                files.write(folder / "import.tmp", logs.encode(log, compressed=compressed))
            for log, folder in reversed(list(zip(new_logs, folders, strict=True))):
                files.rename(folder / "import.tmp", folder / _log_name(log.format, compressed=compressed))
        except BaseException:
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
                with suppress(OSError):
                    folder.parent.rmdir()
            raise


def is_log_file(path: Path) -> bool:
    """Tell whether a file is a log, by its suffix: a download may have changed the host's name for it."""
    return path.suffix in (".jsonl", ".zstd") and path.is_file()


def subagents_beside(path: Path, log_id: str) -> list[Path]:
    """Return the logs of a session's subagents, where its file stands in a store or in a download."""
    folders = [*path.parent.glob("subagents/*")]
    if path.parent.name == escape(log_id):
        folders += path.parent.parent.iterdir()
    found = [log for log in map(LogStore.log_in, folders) if log and log.parent]
    members = [log_id]
    for member in members:  # The list grows, so that the subagents' own subagents are reached.
        members += [log.id for log in found if log.parent == member and log.id not in members]
    paths = {log.id: log.path for log in found}
    return [paths[member] for member in members[1:]]
