"""A request that concerns several worktrees: one request for each, and one report of all.

In that report, and in a person's answers, another worktree's path starts with the way there: `../wt/app.py`.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from dsh_git import journal, plans
from dsh_git.errors import DshGitError
from dsh_git.journal import History, Selection
from dsh_git.messages import Reason
from dsh_git.project import Project
from dsh_git.rollback import backups, intents
from dsh_git.rollback.report import RollbackReport
from dsh_git.rollback.request import Request, WorktreeRequest
from dsh_git.sessions import Catalog


def split(project: Project, request: Request) -> list[Request]:
    """Return a request for each worktree, or the request itself if only its own worktree is concerned."""
    if request.kind == "undo":
        requests = _undos(project, request)
    elif request.kind == "recover":
        requests = _recoveries(project, request)
    else:
        requests = _rollbacks(request)
    group = os.urandom(6).hex()
    grouped = []
    for one in requests:
        assert one.part is not None
        part = replace(one.part, group=group, asker=project, is_last=one is requests[-1])
        grouped.append(replace(one, part=part))
    return grouped or [request]


def _for_part(request: Request, part: WorktreeRequest, prefixes: list[str], selection: Selection) -> Request:
    """Return a request's share for one worktree, with its paths spelled as they are there."""
    answered = journal.paths_within(part.prefix, prefixes, request.answers)
    return replace(
        request,
        part=part,
        selection=selection,
        answers={path: request.answers[part.prefix + path] for path in answered},
        forced=journal.paths_within(part.prefix, prefixes, request.forced),
        kept=journal.paths_within(part.prefix, prefixes, request.kept),
    )


def _rollbacks(request: Request) -> list[Request]:
    """Return one for each worktree with something selected, if the session has worked in several."""
    history = request.history
    if not history or not history.elsewhere or not history.has_worktree:
        return []
    present = [one for one in (history, *history.elsewhere) if one.has_worktree]
    prefixes = [one.prefix for one in present]
    requests = []
    for one in present:
        if selection := request.selection.within(one.prefix, prefixes):
            part = WorktreeRequest(one.project, one.prefix, history=one)
            requests.append(_for_part(request, part, prefixes, selection))
    return requests


def _undos(project: Project, request: Request) -> list[Request]:
    """Return one for each intent that still stands of the last command, if that made a group of them."""
    worktrees = project.every_worktree()
    session_id = request.session_id
    if len(worktrees) == 1:
        return []
    newest = [(one, intents.last_undoable(one, session_id)) for one in worktrees]
    if not any(intent and intent.record.group for _, intent in newest):
        return []
    groups_here = intents.groups(project)

    def concerns_this_worktree(intent: intents.Intent) -> bool:
        return intent.record.group in groups_here or intent.record.asked_in == project.repo.worktree_name

    candidates = [
        intent
        for one, intent in newest
        if intent and (session_id or one is project or concerns_this_worktree(intent))
    ]
    last = max(candidates, key=lambda intent: intent.record.time, default=None)
    if last is None:
        return []
    if request.source not in (None, last.record.group or last.number):
        raise DshGitError("undo-is-for-another", session=last.session)
    whole = replace(request, session=Catalog(project).session(last.session))
    prefixes = [project.way_to(one) for one in worktrees]
    requests = []
    for one, prefix in zip(worktrees, prefixes, strict=True):
        for intent in intents.standing_with(one, last):
            part_request = _for_part(whole, WorktreeRequest(one, prefix), prefixes, request.selection)
            requests.append(replace(part_request, source=intent.number))
    return requests


def _recoveries(project: Project, request: Request) -> list[Request]:
    """Return one for each worktree that has a chosen copy, unless all of those are this worktree's."""
    chosen = backups.choose(project, request.selection.paths, request.source)
    prefixes = {row.prefix for row, _ in chosen}
    if prefixes <= {""}:
        return []
    worktrees = [one for one in project.every_worktree() if project.way_to(one) in prefixes]
    return [replace(request, part=WorktreeRequest(one, project.way_to(one))) for one in worktrees]


def note_missing(request: Request, report: RollbackReport) -> None:
    """Name the other worktrees that the session changed, and that cannot be reached."""
    if request.kind != "rollback" or request.history is None:
        return
    for other in request.history.elsewhere:
        if not other.has_worktree and other.contents():
            _note_missing(other, report, is_accepted=request.force)


def _note_missing(history: History, report: RollbackReport, *, is_accepted: bool) -> None:
    assert history.baseline is not None
    name = history.baseline.worktree
    if history.is_worktree_registered and not is_accepted:
        report.left_alone[history.prefix] = Reason("worktree-misplaced", worktree=name)
        report.not_undone.append(history.prefix)
    else:
        report.notes.append(Reason("worktree-gone", session=history.session, worktree=name))


def join_reports(reports: list[RollbackReport], prefixes: Sequence[str] = ()) -> RollbackReport:
    """Return the first report, with what the others add."""
    first, *others = reports
    whole = RollbackReport(first.session, first.kind, first.id, reverses=first.reverses)
    whole.commits_since = first.commits_since
    for report, prefix in zip_longest(reports, prefixes):
        whole.add(report, prefix or "")
    if others:
        whole.id = plans.digest(*(report.id for report in reports))
    return whole
