"""The forms that change something. What is destructive shows its plan first, and is held to it."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import unquote_to_bytes

from flask import Blueprint, abort, g, render_template, request

from dsh_git.actions import batch, lifecycle, load, opening, rollback, save
from dsh_git.actions.batch import Outcome
from dsh_git.actions.planning import Request
from dsh_git.actions.project import Project
from dsh_git.errors import UsageError
from dsh_git.rollback.selection import Selection

forms = Blueprint("acting", __name__)


def _ticked(name: str) -> list[str]:
    if not (values := request.form.getlist(name)):
        raise UsageError("Tick at least one row first.")
    return values


def _paths() -> list[str]:
    return [os.fsdecode(unquote_to_bytes(path)) for path in request.form.getlist("path")]


@forms.post("/act")
def act() -> str:
    project: Project = g.project
    actions: dict[str, Callable[[], Sequence[Outcome[object]]]] = {
        "save": lambda: save.save(project, _ticked("session"), save.Options()),
        "load": lambda: load.load_named(project, _ticked("export"), load.Options(), None).outcomes,
        "archive": lambda: _each(partial(lifecycle.set_archived, project, archive=True, dry_run=False)),
        "unarchive": lambda: _each(partial(lifecycle.set_archived, project, archive=False, dry_run=False)),
        "restore": lambda: _each(partial(lifecycle.restore, project, dry_run=False)),
    }
    action = request.form["action"]
    if action in ("delete", "purge"):
        return _remove(project, action)
    return render_template("results.html", action=action, outcomes=(actions.get(action) or abort(400))())


def _each(work: Callable[[str], lifecycle.Tidied]) -> list[Outcome[lifecycle.Tidied]]:
    return batch.each(_ticked("session"), work)


def _remove(project: Project, action: str) -> str:
    mode = request.form.get("changes", "uncommitted")
    options = lifecycle.Options(purge=action == "purge", keep_changes=mode == "keep", committed=mode == "all")
    if "plan" not in request.form:
        plans = lifecycle.preview_removals(project, _ticked("session"), options)
        return render_template("removal.html", action=action, mode=mode, outcomes=plans)
    shown = dict(zip(_ticked("session"), request.form.getlist("plan"), strict=False))
    outcomes = _each(
        lambda session: lifecycle.remove(project, session, options, expected=shown.get(session) or "none")
    )
    return render_template("results.html", action=action, outcomes=outcomes)


@forms.post("/rollback")
def roll_back() -> str:
    project: Project = g.project
    kind, session = request.form["kind"], request.form["session"]
    if kind in ("continue", "abort"):
        return render_template("plan.html", report=rollback.settle(project, abort=kind == "abort"))
    selection = Selection(tuple(request.form.getlist("turn", type=int)), None, tuple(_paths()))
    wanted = Request("undo" if kind == "undo" else "rollback", session, selection, "force" in request.form)
    if "plan" in request.form:
        report = rollback.run(project, wanted, expected=request.form["plan"])
    else:
        report = rollback.preview(project, wanted)
    return render_template("plan.html", report=report, wanted=wanted)


@forms.post("/open")
def open_paths() -> str:
    paths, app = [Path(path) for path in _paths()], request.form.get("app") or None
    opened = opening.open_paths(g.project, request.form["session"], paths, app, dry_run=False)
    return render_template("opened.html", opened=opened, session=request.form["session"])
