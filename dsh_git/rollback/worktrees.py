"""A rollback of a session that worked in several worktrees: one request for each, and one report of all.

In that report, and in a person's answers, another worktree's path starts with the way there: `../wt/app.py`.
"""

from collections.abc import Iterable
from dataclasses import replace

from dsh_git import plans
from dsh_git.journal import History
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.rollback import intents
from dsh_git.rollback.report import RollbackReport
from dsh_git.rollback.request import Request
from dsh_git.sessions import Catalog


def split(project: Project, request: Request) -> tuple[Request, list[Request]]:
    """Return the request for the main worktree, and those for the others."""
    if request.kind == "undo":
        return request, _undos_elsewhere(project, request)
    history = request.history
    if request.kind != "rollback" or not history or not history.elsewhere:
        return request, []
    present = [other for other in history.elsewhere if other.has_worktree]
    here = next((other.place for other in present if other.project.repo == project.repo), "")
    places = tuple(other.place for other in present)
    # The command line takes a path to be in the worktree that it runs in.
    paths = [
        path if path.startswith(places) or not request.paths_answer else here + path
        for path in request.selection.paths
    ]
    others = [_request_for(other, request, paths) for other in present]
    main_paths = tuple(path for path in paths if not path.startswith(places))
    if paths and not request.selection.is_union:
        others = [other for other in others if other.selection.paths]
        if not main_paths:
            return others[0], others[1:]
    return replace(request, selection=replace(request.selection, paths=main_paths)), others


def _request_for(part: History, request: Request, paths: list[str]) -> Request:
    def within(named: Iterable[str]) -> tuple[str, ...]:
        return tuple(path.removeprefix(part.place) for path in named if path.startswith(part.place))

    return replace(
        request,
        part=part,
        selection=replace(request.selection, paths=within(paths)),
        answers={path: request.answers[part.place + path] for path in within(request.answers)},
        forced=within(request.forced),
        kept=within(request.kept),
    )


def _undos_elsewhere(project: Project, request: Request) -> list[Request]:
    """Return an undo for each other worktree in which the last rollback still stands."""
    last = intents.last_undoable(request.worktree(project), request.session_id)
    if last is None or not last.record.elsewhere:
        return []
    whole = replace(request, session=Catalog(project).session(last.session))
    found = []
    for part in whole.history.elsewhere if whole.history else ():
        assert part.baseline is not None
        number = last.record.elsewhere.get(part.baseline.worktree)
        if not number or not part.has_worktree:
            continue
        file = part.project.store.intent(number)
        if file.exists() and intents.Intent.read(file).is_undoable:
            found.append(replace(_request_for(part, whole, []), source=number))
    return found


def gone(request: Request) -> list[Reason]:
    """Name the other worktrees that the session changed and that no longer exist."""
    history = request.history if request.kind == "rollback" else None
    return [
        Reason("worktree-gone", session=other.session, worktree=other.baseline.worktree)
        for other in (history.elsewhere if history else ())
        if other.baseline and not other.has_worktree and other.contents()
    ]


def join(reports: list[tuple[Request, RollbackReport]]) -> RollbackReport:
    """Return the first report, with what the others add."""
    whole, *others = (
        _placed(report, request.part.place if request.part else "") for request, report in reports
    )
    for other in others:
        for name in _LISTS:
            setattr(whole, name, getattr(whole, name) + getattr(other, name))
        for name in _BY_PATH:
            setattr(whole, name, getattr(whole, name) | getattr(other, name))
        whole.processes = whole.processes + [one for one in other.processes if one not in whole.processes]
        whole.id = plans.digest(whole.id, other.id)
        whole.ran |= other.ran
        whole.is_held_back |= other.is_held_back
    return whole


_PATHS = ("not_undone", "uncertain", "kept")
_WITH_PATHS = ("steps", "conflicts", "questions", "answered")
_BY_PATH = ("left_alone", "overwritten", "uncovered")
_LISTS = (*_PATHS, *_WITH_PATHS, "gaps", "notes")


def _placed(report: RollbackReport, place: str) -> RollbackReport:
    placed = replace(report)
    for name in _PATHS if place else ():
        setattr(placed, name, [place + path for path in getattr(report, name)])
    for name in _WITH_PATHS if place else ():
        setattr(placed, name, [replace(item, path=place + item.path) for item in getattr(report, name)])
    for name in _BY_PATH if place else ():
        setattr(placed, name, {place + path: value for path, value in getattr(report, name).items()})
    return placed
