"""The host's sidebar: workspaces, the archive flag, and cached titles.

A running host overwrites outside edits to its registry, so it is asked to make the change. The file
is edited only when no host has it open.
"""

import json
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from dsh_git import files, jsontext
from dsh_git.errors import DshGitError
from dsh_git.eventlog import Log
from dsh_git.host import store, web_process
from dsh_git.jsontext import Object, dig
from dsh_git.messages import Reason

_EMPTY = {
    "unit": {"name": "workspace", "version": 2},
    "global": {"initialized": False, "workspaceIds": [], "archivedSessionIds": []},
    "tables": {"workspaces": {}},
}


class Sidebar:
    def __init__(self, home: Path, ask_hosts: Callable[[Object], list[Object]], lock: Path) -> None:
        self._home = home
        self._ask_hosts = ask_hosts
        self._lock = lock
        self._path = home / "storages" / "workspace.json"

    def _read(self) -> Object:
        try:
            text = self._path.read_bytes() if self._path.exists() else json.dumps(_EMPTY)
            registry: Object = json.loads(text)
            workspaces = dig(registry, "tables", "workspaces")
            if dig(registry, "unit", "version") != 2 or not isinstance(workspaces, dict):
                raise ValueError
            registry["global"].setdefault("archivedSessionIds", [])
        except (ValueError, KeyError, AttributeError):
            raise DshGitError("damaged-sidebar", path=self._path) from None
        return registry

    def _change(self, request: Object, edit: Callable[[Object], object]) -> None:
        """Send the running hosts a request, or else apply `edit` to the file, if no host has that open."""
        answers = self._ask_hosts(request)
        if any(answer.get("done") for answer in answers):
            return
        if failure := next((answer["error"] for answer in answers if answer.get("error")), None):
            raise DshGitError("sidebar-refused", complaint=Reason.from_record(failure))
        if not self._path.exists() and request["op"] != "archive":
            return  # The host groups every session by its directory when it first starts.
        if web_process.is_running(self._home):
            raise DshGitError("sidebar-held")
        with files.locked(self._lock):
            registry = self._read()
            edit(registry)
            files.make_directory(self._path.parent)
            files.write(self._path, [json.dumps(registry, indent=2).encode(), b"\n"])

    def archived(self) -> set[str]:
        try:
            return set(self._read()["global"]["archivedSessionIds"])
        except DshGitError:
            return set()  # Listing sessions must not depend on it. A change to the file reports the damage.

    def set_archived(self, session_id: str, *, archive: bool) -> None:
        def edit(registry: Object) -> None:
            _drop(registry["global"], "archivedSessionIds", session_id)
            if archive:
                _drop(registry["global"], "pinnedSessionIds", session_id)
                registry["global"]["archivedSessionIds"].append(session_id)

        self._change({"op": "archive" if archive else "unarchive", "session": session_id}, edit)

    def announce(self, session_id: str, cwd: str, title: str) -> None:
        """Put a session that has appeared on disk into its workspace."""

        def edit(registry: Object) -> None:
            workspaces = registry["tables"]["workspaces"]
            # A repeated path or id would stop the registry.
            is_listed = any(session_id in workspace["sessionIds"] for workspace in workspaces.values())
            if is_listed or not registry["global"]["initialized"]:
                return
            path = str(Path(cwd).resolve())
            now = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
            workspace = next((row for row in workspaces.values() if row["path"] == path), None)
            if workspace is None:
                workspace = {"path": path, "title": Path(path).name, "sessionIds": [], "createdAt": now}
                key = str(uuid.uuid4())
                workspaces[key] = workspace
                registry["global"]["workspaceIds"].insert(0, key)
            workspace.update(sessionIds=[session_id, *workspace["sessionIds"]], updatedAt=now)

        self._change({"op": "announce", "session": session_id, "title": title}, edit)

    def withdraw(self, session_id: str) -> None:
        """Leave no row for a session that is gone."""

        def edit(registry: Object) -> None:
            for workspace in registry["tables"]["workspaces"].values():
                _drop(workspace, "sessionIds", session_id)
            for key in ("archivedSessionIds", "pinnedSessionIds"):
                _drop(registry["global"], key, session_id)

        self._change({"op": "withdraw", "session": session_id}, edit)

    def _cache_file(self, log_id: str) -> Path:
        return self._home / "storages" / "session_projcache" / "sessions" / f"{store.escape(log_id)}.json"

    def cache_title(self, log: Log, title: str) -> None:
        """Put a title into the host's cache, from which alone the sidebar takes titles.

        The cache's layout is known only for format 4.
        """
        if log.format != 4 or not title or log.header["isSeeded"]:
            return
        identity = {
            "formatVersion": 4,
            "createdAt": log.header["createdAt"],
            "cwd": log.header["cwd"],
            "isSeeded": False,
            "inheritedEventCount": 0,
        }
        rows = {"title": {"ver": 1, "seq": len(log.events) - 1, "val": title}}
        path = self._cache_file(log.id)
        files.make_directory(path.parent)
        files.write(path, [jsontext.dump({"version": 7, "record": {"identity": identity, "rows": rows}})])

    def drop_cache(self, log_id: str) -> None:
        """Remove the host's cache of a log, which holds prompt text."""
        path = self._cache_file(log_id)
        if len(path.name) <= store.LONGEST_FILE_NAME:
            files.remove(path)


def _drop(holder: Object, key: str, session_id: str) -> None:
    if key in holder:
        holder[key] = [other for other in holder[key] if other != session_id]
