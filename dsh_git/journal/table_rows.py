"""A history as rows: call by call, or its net effect by resource."""

from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from dsh_git.journal import states
from dsh_git.journal.history import Entry, Gap, History
from dsh_git.journal.states import ABSENT, Bulk, Change, Copied, File, State
from dsh_git.journal.worktree import Worktree
from dsh_git.jsontext import Object
from dsh_git.messages import Reason


@dataclass(frozen=True)
class ChangeRow:
    """One entry, or one resource's net effect, as it is listed.

    `label` and `remarks` put `name` and `details` into words. Only a net effect has `present`.
    """

    turn: int
    call: str
    tool: str
    time: float
    type: str
    name: str
    action: str
    owner: str
    certain: bool
    undone: bool
    details: Object
    label: str
    remarks: list[Reason]
    command: str
    present: Reason | None = None

    @classmethod
    def of(cls, entry: Entry, *, undone: bool) -> "ChangeRow":
        resource = entry.resource
        remarks = resource.remarks()
        if entry.is_set_aside:
            remarks = [*remarks, Reason("set-aside")]
        return cls(
            turn=entry.turn,
            call=entry.call,
            tool=entry.tool,
            time=entry.time,
            type=resource.type,
            name=entry.prefix + resource.name,
            action=resource.action,
            owner=resource.owner,
            certain=entry.certain,
            undone=undone,
            details=resource.detail_fields(),
            label=entry.prefix + resource.label(),
            remarks=remarks,
            command=entry.command,
        )


def change_rows(entries: Iterable[Entry], undone: Container[str] = ()) -> list[ChangeRow]:
    listed: set[Hashable] = set()
    return [
        ChangeRow.of(entry, undone=entry.key in undone)
        for entry in entries
        if entry.resource.is_listed(listed)
    ]


@dataclass(frozen=True)
class Effect:
    """A session's net effect. `preexisting` counts the files of the baseline that it left alone."""

    session: str
    shared: bool
    resources: list[ChangeRow]
    preexisting: int | None
    baseline_commit: str | None
    uncovered: dict[str, Reason]
    gaps: list[Gap]


def effect(history: History, undone: Container[str], left_by_rollbacks: Mapping[str, State]) -> Effect:
    """Return one row for each resource: all that the session did to it, and how it stands now."""
    chains: dict[Hashable, list[Entry]] = {}
    for entry in history.entries:
        if not entry.is_set_aside:
            chains.setdefault(entry.resource.identity, []).append(entry)
    worktree = Worktree(history.project.repo.root, history.project.settings_in_force().max_file_size)
    rows = []
    listed: set[Hashable] = set()
    touched = 0
    for chain in chains.values():
        net = chain[0].resource
        if len(chain) > 1:
            net = chain[-1].resource.net_effect_since(net)
        if net.change and isinstance(net.change.before, Copied | Bulk):
            touched += 1
        if (net.change and _is_nothing(net.change)) or not net.is_listed(listed):
            continue
        if not history.is_main and not net.change:  # The main journal has the processes and variables too.
            continue
        is_certain = all(link.certain for link in chain)
        entry = replace(chain[-1], resource=net, certain=is_certain, prefix=history.prefix)
        row = ChangeRow.of(entry, undone=all(link.key in undone for link in chain))
        left = left_by_rollbacks.get(net.path)
        present = _present(net.change, left, worktree, history) if net.change else net.present()
        rows.append(replace(row, present=present))
    baseline = history.baseline
    return Effect(
        session=history.session,
        shared=history.is_shared,
        resources=sorted(rows, key=lambda row: (row.type, row.name)),
        preexisting=max(0, baseline.file_count - touched) if baseline else None,
        baseline_commit=baseline.head if baseline else None,
        uncovered=history.uncovered(),
        gaps=history.gaps,
    )


def _is_withheld(state: State) -> bool:
    return isinstance(state, Copied) and not state.content


def _is_nothing(change: Change) -> bool:
    return change.before == change.after and not _is_withheld(change.after)


def _present(change: Change, left: State | None, worktree: Worktree, history: History) -> Reason:
    """Say how a changed path stands now. `left` is what a rollback left there, if one did."""
    is_shared = history.is_shared
    now = worktree.read(change.path, as_package=change.is_of_package)[0]

    def is_now(side: State) -> bool:
        if not is_shared:
            return side == now
        # A shared journal knows no size or whole mode.
        if isinstance(side, File) and isinstance(now, File):
            return side.content == now.content and side.is_executable == now.is_executable
        return type(side) is type(now) and states.content_of(side) == states.content_of(now)

    if isinstance(now, File) and any(map(_is_withheld, change.sides)):
        return Reason("present")
    if is_now(change.after):
        return Reason("as-session-left-it")
    if is_now(change.before):
        return Reason("as-before-session")
    if now == left:
        return Reason("as-rollback-left-it")
    return Reason("deleted-since" if now == ABSENT else "changed-since")
