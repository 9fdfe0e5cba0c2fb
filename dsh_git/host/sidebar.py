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
from dsh_git.host import companion, running, store
from dsh_git.jsontext import Object, dig
from dsh_git.session import Session

_EMPTY = {
    "unit": {"name": "workspace", "version": 2},
    "global": {"initialized": False, "workspaceIds": [], "archivedSessionIds": []},
    "tables": {"workspaces": {}},
}


def _registry_path(home: Path) -> Path:
    return home / "storages" / "workspace.json"


def _read(home: Path) -> Object:
    path = _registry_path(home)
    try:
        registry: Object = json.loads(path.read_bytes() if path.exists() else json.dumps(_EMPTY))
        if dig(registry, "unit", "version") != 2 or not isinstance(
            dig(registry, "tables", "workspaces"), dict
        ):
            raise ValueError
        registry["global"].setdefault("archivedSessionIds", [])
    except (ValueError, KeyError, AttributeError):
        raise DshGitError(f"{path} is damaged, or in a format that this dsh-git does not know") from None
    return registry


def archived(home: Path) -> set[str]:
    try:
        return set(_read(home)["global"]["archivedSessionIds"])
    except DshGitError:
        return set()  # Listing sessions must not depend on it.


def _change(home: Path, request: Object, edit: Callable[[Object], object]) -> None:
    answers = running.ask(home, request)
    if any(answer.get("done") for answer in answers):
        return
    if failure := next((answer["error"] for answer in answers if answer.get("error")), None):
        raise DshGitError(f"DSH could not update its sidebar: {failure}")
    if not _registry_path(home).exists() and request["op"] != "archive":
        return  # The host groups every session by its directory when it first starts.
    if running.has_web_host(home):
        raise DshGitError(
            "a running DSH without the dsh-git plugin holds the sidebar",
            hint="run `git dsh install`, or stop that DSH",
        )
    with files.locked(companion.folder(home) / "sidebar.lock"):
        edit(registry := _read(home))
        files.make_directory(_registry_path(home).parent)
        files.write(_registry_path(home), [json.dumps(registry, indent=2).encode(), b"\n"])


def _drop(holder: Object, key: str, session_id: str) -> None:
    if key in holder:
        holder[key] = [other for other in holder[key] if other != session_id]


def set_archived(home: Path, session_id: str, *, archive: bool) -> None:
    def edit(registry: Object) -> None:
        _drop(registry["global"], "archivedSessionIds", session_id)
        if archive:
            _drop(registry["global"], "pinnedSessionIds", session_id)
            registry["global"]["archivedSessionIds"].append(session_id)

    _change(home, {"op": "archive" if archive else "unarchive", "session": session_id}, edit)


def announce(home: Path, session_id: str, cwd: str, title: str) -> None:
    """Put a session that has appeared on disk into its workspace."""

    def edit(registry: Object) -> None:
        workspaces = registry["tables"]["workspaces"]
        # A repeated path or id would stop the registry.
        if not registry["global"]["initialized"] or any(
            session_id in one["sessionIds"] for one in workspaces.values()
        ):
            return
        path, now = str(Path(cwd).resolve()), time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
        workspace = next((one for one in workspaces.values() if one["path"] == path), None)
        if workspace is None:
            workspace = {"path": path, "title": Path(path).name, "sessionIds": [], "createdAt": now}
            workspaces[key := str(uuid.uuid4())] = workspace
            registry["global"]["workspaceIds"].insert(0, key)
        workspace.update(sessionIds=[session_id, *workspace["sessionIds"]], updatedAt=now)

    _change(home, {"op": "announce", "session": session_id, "title": title}, edit)


def withdraw(home: Path, session_id: str) -> None:
    """Leave no row for a session that is gone."""

    def edit(registry: Object) -> None:
        for workspace in registry["tables"]["workspaces"].values():
            _drop(workspace, "sessionIds", session_id)
        for key in ("archivedSessionIds", "pinnedSessionIds"):
            _drop(registry["global"], key, session_id)

    _change(home, {"op": "withdraw", "session": session_id}, edit)


def cache_file(home: Path, session_id: str) -> Path:
    """The host's cached projections of a session. They hold prompt text."""
    return home / "storages" / "session_projcache" / "sessions" / f"{store.escape(session_id)}.json"


def cache_title(home: Path, session: Session, title: str) -> None:
    """The sidebar takes titles from this cache alone. Its layout is known only for format 4."""
    if session.format == 4 and title and not session.header["isSeeded"]:
        identity = {
            "formatVersion": 4,
            "createdAt": session.header["createdAt"],
            "cwd": session.header["cwd"],
        }
        identity |= {"isSeeded": False, "inheritedEventCount": 0}
        rows = {"title": {"ver": 1, "seq": len(session.events) - 1, "val": title}}
        files.make_directory((path := cache_file(home, session.id)).parent)
        files.write(path, [jsontext.dump({"version": 7, "record": {"identity": identity, "rows": rows}})])
