"""This repository's sessions in the host's store."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from dsh_git import files
from dsh_git.actions import batch, catalog, trash
from dsh_git.actions.clean_cache import rules_stamp
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError, explain
from dsh_git.host import logs, sidebar, store
from dsh_git.host.store import StoredSession
from dsh_git.jsontext import Object
from dsh_git.redaction.redactor import Redactor
from dsh_git.tracking.journal import Journal

Family = list[StoredSession]
VIEWS = ("active", "archived", "trash")


@dataclass(frozen=True)
class Row:
    """`saved` is no, yes, or outdated when the session has grown since."""

    id: str
    title: str
    view: str
    modified: float
    size: int = 0
    events: int = 0
    subagents: int = 0
    preset: str = ""
    live: bool = False
    tracked: bool = False
    saved: str = "no"
    problem: str = ""


def families(project: Project) -> list[Family]:
    """Newest first."""
    is_ours = cache(lambda cwd: project.worktree_holding(cwd) is not None)
    prefixes = tuple(store.project_name(str(root)).removesuffix("-") for root in project.worktrees)

    def belongs(root: StoredSession) -> bool:
        # With no readable header, the folder's lossy name is all there is.
        return is_ours(root.cwd) if root.header else root.log.parent.parent.name.startswith(prefixes)

    ours = [family for family in store.families(project.store.sessions()).values() if belongs(family[0])]
    return sorted(ours, key=lambda family: family[0].modified, reverse=True)


def glances(project: Project, roots: list[StoredSession]) -> dict[str, Object]:
    """Each session's redacted title, number of events and problem. Only changed logs are read."""
    if not roots:
        return {}
    path, stamp = project.repo.private_dir / "titles.json", rules_stamp(project)
    try:
        record = files.read_record(path) or {}
    except DshGitError:
        record = {}
    cached: dict[str, Object] = record["sessions"] if record.get("rules") == stamp else {}
    stale = [root for root in roots if cached.get(root.id, {}).get("stamp") != [root.size, root.modified]]
    if stale:
        redactor = Redactor(project.rules)
        fresh = {root.id: _glance(root, redactor) for root in stale}
        redactor.settle()
        for one in fresh.values():
            redactor.rewrite(one)
        cached |= fresh
        with suppress(OSError):
            files.write_record(path, {"rules": stamp, "sessions": cached})
    return cached


def _glance(root: StoredSession, redactor: Redactor) -> Object:
    found: Object = {"stamp": [root.size, root.modified], "title": "", "events": 0, "problem": root.problem}
    try:
        if not root.problem:
            glance = logs.glance(root.log)
            found |= {"title": glance.title, "events": glance.events}
            redactor.read([glance.title, glance.evidence])
    except (DshGitError, OSError) as error:
        found["problem"] = explain(error).message
    return found


def forget_titles(project: Project) -> None:
    files.remove(path := project.repo.private_dir / "titles.json")
    files.remove_leftovers(path)


def rows(project: Project) -> list[Row]:
    found = families(project)
    about = glances(project, [family[0] for family in found])
    archived = sidebar.archived(project.home)
    saved = {shared.id: shared.summary.events for shared in catalog.everything(project) if shared.summary}
    listed = []
    for root, *subagents in found:
        glance = about[root.id]
        is_current = saved.get(root.id, 0) >= glance["events"]
        listed.append(
            Row(
                id=root.id,
                title=glance["title"],
                view="archived" if root.id in archived else "active",
                modified=root.modified,
                size=sum(member.size for member in (root, *subagents)),
                events=glance["events"],
                subagents=len(subagents),
                preset=str(root.header.get("agentPreset", "")),
                live=root.is_locked(),
                tracked=Journal.of(project.repo.private_dir, root.id).exists(),
                saved="no" if root.id not in saved else "yes" if is_current else "outdated",
                problem=glance["problem"] and f"{root.log}: {glance['problem']}",
            )
        )
    present = {row.id for row in listed}
    for removal in trash.removals(project):
        if removal.is_in_trash and removal.session not in present:
            tracked = Journal.of(project.repo.private_dir, removal.session).exists()
            state = "yes" if removal.session in saved else "no"
            listed.append(
                Row(removal.session, removal.title, "trash", removal.time, tracked=tracked, saved=state)
            )
    return listed


def require_store(project: Project) -> None:
    if not project.store.root.is_dir():
        raise DshGitError(
            f"there is no DSH session store at {project.store.root}",
            hint="run a session in DSH first, or set DSH_HOME to where DSH keeps its data",
        )


def find(project: Project, query: str) -> Family:
    """A subagent's id stands for its conversation."""
    require_store(project)
    ours = families(project)
    if exact := [family for family in ours if any(member.id == query for member in family)]:
        return exact[0]
    about = glances(project, [family[0] for family in ours])
    names = {shared.id: shared.name for shared in catalog.in_files(project)}
    return batch.pick(
        os.path.basename(query) if query.endswith(".json") else query,
        ours,
        lambda family: (family[0].id, about[family[0].id]["title"], names.get(family[0].id, "")),
        what="session",
        listing="sessions",
    )


def find_anywhere(project: Project, session_id: str) -> Family | None:
    """By its whole id, even if it ran in another directory."""
    everyone = store.families(project.store.sessions()).values()
    return next((family for family in everyone if any(member.id == session_id for member in family)), None)
