"""Our folder in DSH's home: the plugin, the installed repositories, and the running workers' mailboxes."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from dsh_git import files, host, recordfile
from dsh_git.errors import DshGitError
from dsh_git.jsontext import Object
from dsh_git.messages import Reason
from dsh_git.recordfile import RecordFile
from dsh_git.store.records import FloorRecord, Marks, PluginGap, PluginSettings, Registration, SeenEvents

_ANSWER_SECONDS = 20
SILENCE = {"error": Reason("host-did-not-answer").to_record()}


class Home:
    """The paths and records in `$DSH_HOME/dsh-git/`, which a sandboxed agent cannot write."""

    def __init__(self) -> None:
        self.dsh_home = host.default_home()
        self.folder = self.dsh_home / "dsh-git"
        self.plugin = self.folder / "plugin.mjs"
        self.plugin_client = self.folder / "client.js"
        self.plugin_manifest = self.folder / "package.json"
        self.plugin_settings = RecordFile(self.folder / "plugin.json", PluginSettings)
        self.host_report = RecordFile(self.folder / "host.json", host.format_clues.HostReport)
        self.sidebar = host.Sidebar(self.dsh_home, self.ask_hosts, self.folder / "sidebar.lock")

    def host_logs(self) -> host.LogStore:
        # Without a report, the logs are looked for as before any host has started. The next one writes it.
        with suppress(DshGitError, OSError):
            return host.LogStore(self.dsh_home, self.host_report.read())
        return host.LogStore(self.dsh_home)

    def remove_plugin(self) -> None:
        for path in (self.plugin, self.plugin_manifest, self.plugin_settings.path, self.host_report.path):
            files.remove(path)
        # This goes last, since the host does not start if the manifest names it in vain.
        files.remove(self.plugin_client)
        shutil.rmtree(self.folder / "repositories", ignore_errors=True)
        with suppress(OSError):
            self.folder.rmdir()

    def registration(self, common_dir: Path) -> RecordFile[Registration]:
        """Return a repository's registration. The worker tracks it only if that exists."""
        name = files.name_for(str(common_dir))
        return RecordFile(self.folder / "repositories" / f"{name}.json", Registration)

    def guarded_folder(self, common_dir: Path) -> Path:
        """Return the folder for what an agent must not be able to change about one repository."""
        return self.folder / "repositories" / files.name_for(str(common_dir))

    def registrations(self) -> Iterator[tuple[RecordFile[Registration], Registration]]:
        for path in sorted(self.folder.glob("repositories/*.json")):
            file = RecordFile(path, Registration)
            if record := file.read():
                yield file, record

    @staticmethod
    def is_still_in_place(record: Registration) -> bool:
        """Tell whether a repository is still where it was registered."""
        try:
            git_dir = Path(record.root, ".git")
            return git_dir.is_file() or git_dir.stat().st_ino == record.inode
        except OSError:
            return False

    def registered_roots(self) -> list[Path]:
        roots = (Path(record.root) for _, record in self.registrations())
        return sorted(root for root in roots if root.is_dir())

    def _seen_file(self, session_id: str) -> RecordFile[SeenEvents]:
        return RecordFile(self.folder / "seen" / f"{files.name_for(session_id)}.json", SeenEvents)

    def events_seen(self, session_id: str) -> int | None:
        with suppress(DshGitError):  # At worst its export looks new again.
            if record := self._seen_file(session_id).read():
                return record.events
        return None

    def mark_seen(self, session_id: str, events: int) -> None:
        most = max(events, self.events_seen(session_id) or 0)
        self._seen_file(session_id).write(SeenEvents(most))

    def _marks_file(self, session_id: str) -> RecordFile[Marks]:
        return RecordFile(self.folder / "marks" / f"{files.name_for(session_id)}.json", Marks)

    def marks(self, session_id: str) -> Marks:
        return self._marks_file(session_id).read() or Marks()

    def mark(self, session_id: str, **fields: bool | int | str) -> None:
        """Change these fields of a session's marks, and keep the others."""
        changed = msgspec.structs.replace(self.marks(session_id), **fields)
        self._marks_file(session_id).write(changed)

    def floor(self, session_id: str) -> RecordFile[FloorRecord]:
        return RecordFile(self.folder / "hidden" / f"{files.name_for(session_id)}.json", FloorRecord)

    def gaps(self) -> list[PluginGap]:
        """Return the calls that the plugin could not have tracked, of those tools that can write."""
        found: list[PluginGap] = []
        with suppress(FileNotFoundError), open(self.folder / "gaps.jsonl", "rb") as file:
            for line in file:
                with suppress(ValueError):
                    found.append(recordfile.decode(json.loads(line), PluginGap))
        return [gap for gap in found if host.tools.can_write(gap.tool)]

    # A web host's API needs a token that only its browser has. So each worker watches a mailbox, and
    # passes the requests that it finds there on to its plugin.

    def live_mailboxes(self) -> list[Path]:
        """Return the running workers' mailboxes, and remove those of workers that have died."""
        live = []
        for lock in self.folder.glob("workers/*/alive.lock"):
            if files.is_locked(lock):
                live.append(lock.parent)
            else:
                shutil.rmtree(lock.parent, ignore_errors=True)
        return live

    def ask_hosts(self, request: Object) -> list[Object]:
        """Return one answer from each running host. One with `error` means that it failed or kept silent."""
        return [_ask(mailbox, request) for mailbox in self.live_mailboxes()]

    @contextmanager
    def mailbox(self) -> Iterator[Callable[[Callable[[Object], Object]], None]]:
        """Open this process's mailbox. Yields a function that answers the requests waiting in it."""
        folder = self.folder / "workers" / str(os.getpid())

        def answer_waiting(answer: Callable[[Object], Object]) -> None:
            for path in folder.glob("*.request"):
                with suppress(DshGitError, OSError):  # Whoever asked takes the silence for a failure.
                    request = RecordFile(path, dict).read()
                    path.unlink()
                    RecordFile(path.with_suffix(".answer"), dict).write(answer(request or {}))

        with files.locked(folder / "alive.lock"):
            yield answer_waiting
        shutil.rmtree(folder, ignore_errors=True)


def _ask(mailbox: Path, request: Object) -> Object:
    question = RecordFile(mailbox / f"{os.urandom(8).hex()}.request", dict)
    reply = RecordFile(question.path.with_suffix(".answer"), dict)
    question.write(request)
    deadline = time.monotonic() + _ANSWER_SECONDS
    answer = reply.read()
    while answer is None and time.monotonic() < deadline and mailbox.exists():
        time.sleep(0.02)
        answer = reply.read()
    for leftover in (question.path, reply.path):
        leftover.unlink(missing_ok=True)
    return dict(SILENCE) if answer is None else answer
