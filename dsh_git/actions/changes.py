"""What a session did: its journal, and its net effect by resource."""

from dataclasses import dataclass, field, replace

from dsh_git.actions.journals import Found
from dsh_git.jsontext import Object
from dsh_git.rollback.disk import Disk
from dsh_git.rollback.selection import Selection, path_of
from dsh_git.tracking import processes, resources, workspace
from dsh_git.tracking.journal import Entry, Resource
from dsh_git.tracking.states import ABSENT, Change, State


@dataclass(frozen=True)
class Row:
    turn: int
    call: str
    tool: str
    time: float
    type: str
    name: str
    action: str
    owner: str
    certain: bool = True
    undone: bool = False
    details: Object = field(default_factory=dict)
    # Only in the net effect: what is there now.
    present: str = ""


def row_of(entry: Entry, *, undone: bool = False) -> Row:
    one = entry.resource
    about = (one.type, one.name, one.action, one.owner, entry.certain, undone, one.details)
    return Row(entry.turn, entry.call, entry.tool, entry.time, *about)


def is_worth_listing(resource: Resource, seen: set[tuple[str, str]]) -> bool:
    """A move is listed once, at its new place, and a package once, however many paths it has."""
    if resource.type == "dependency" and resource.change:
        package = (resource.details["in"], resource.name)
        is_first = "version" in resource.details and package not in seen
        seen.add(package)
        return is_first
    return not ("to" in resource.details and resource.action == "deleted")


def journal_rows(found: Found, selection: Selection) -> list[Row]:
    seen: set[tuple[str, str]] = set()
    entries = (
        entry for entry in selection.choose(found.history.entries) if is_worth_listing(entry.resource, seen)
    )
    return [row_of(entry, undone=entry.key in found.history.undone) for entry in entries]


@dataclass(frozen=True)
class Effect:
    session: str
    shared: bool
    resources: list[Row]
    preexisting: int | None
    baseline_commit: str | None
    uncovered: dict[str, str]
    gaps: list[Object]


def uncovered(found: Found) -> dict[str, str]:
    listed: dict[str, str] = dict(found.history.baseline.get("uncovered", {}))
    for entry in found.history.entries:
        if (change := entry.resource.change) and not found.shared:
            if change.before.kind in ("unknown", "bulk") or change.after.kind == "unknown":
                listed[change.path] = (
                    change.after if change.after.kind == "unknown" else change.before
                ).why_uncovered
    return listed | {
        one.entry.resource.name: f"not shared: {one.withheld}" for one in found.shared or () if one.withheld
    }


def effect(found: Found) -> Effect:
    history, project = found.history, found.project
    chains: dict[tuple[str, str], list[Entry]] = {}
    for entry in history.entries:
        chains.setdefault(
            (path_of(entry), "") if entry.resource.change else (entry.resource.type, _identity(entry)), []
        ).append(entry)
    rows, seen, touched = [], set[tuple[str, str]](), 0
    with workspace.opened(project.repo, project.policy) as opened:
        disk = Disk(opened)
        for chain in chains.values():
            entry = replace(chain[-1], resource=_net(chain), certain=all(one.certain for one in chain))
            change = entry.resource.change
            touched += bool(change and change.before.kind in ("file", "link", "bulk"))
            is_net_nothing = (
                change and change.before == change.after and (not found.shared or change.after == ABSENT)
            )
            if not is_net_nothing and is_worth_listing(entry.resource, seen):
                undone = all(one.key in history.undone for one in chain)
                rows.append(replace(row_of(entry, undone=undone), present=_present(found, entry, disk)))
    preexisting = None if found.shared is not None else max(0, history.baseline["files"] - touched)
    rows.sort(key=lambda row: (row.type, row.name))
    return Effect(
        found.session,
        found.shared is not None,
        rows,
        preexisting,
        history.baseline.get("head"),
        uncovered(found),
        found.gaps,
    )


def _identity(entry: Entry) -> str:
    return f"{entry.resource.name} {[entry.resource.details.get(key) for key in ('pid', 'scope', 'in')]}"


def _net(chain: list[Entry]) -> Resource:
    first, last = chain[0].resource, chain[-1].resource
    if len(chain) == 1 or not first.change or not last.change:
        return replace(
            last,
            details=last.details | {key: first.details[key] for key in ("before",) if key in first.details},
        )
    change = Change(first.change.path, first.change.before, last.change.after)
    if change.before == ABSENT and change.after != ABSENT:
        return replace(first, change=change)
    action = change.action if change.before != change.after else last.action
    return replace(
        last,
        change=change,
        action=action,
        owner=last.owner if action == last.action else resources.owner(change),
    )


def _present(found: Found, entry: Entry, disk: Disk) -> str:
    resource = entry.resource
    if resource.type == "process" and not found.shared:
        return "running" if processes.from_resource(resource).find() else "exited"
    if resource.type == "environment":
        return "already gone" if resource.details.get("scope") == "shell" else "set while the host runs"
    if not resource.change:
        return "reported only"
    state = disk.read(resource.change.path, as_package=resource.change.is_of_package)[0]
    before, after = resource.change.before, resource.change.after
    if found.shared is not None:
        blobs = [one.blobs for one in found.shared if path_of(one.entry) == resource.change.path]
        before, after = before._replace(content=blobs[0][0]), after._replace(content=blobs[-1][1])
        state = State(state.kind, after.mode if state.kind == after.kind else before.mode, state.content)
        if state.kind == "file" and not before.content and not after.content:
            return "present"
    if state == after:
        return "as the session left it"
    if state == before:
        return "as before the session"
    return "deleted since" if state == ABSENT else "changed since"
