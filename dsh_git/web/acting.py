"""The forms that change something. What is destructive shows its plan first, and is held to it."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote_to_bytes

from flask import Blueprint, abort, g, render_template, request

from dsh_git import lifecycle, outcomes, review, rollback, sessions, sharing
from dsh_git.errors import UsageError
from dsh_git.journal import Selection
from dsh_git.outcomes import Outcome
from dsh_git.sessions import Scope, Session

Result = TypeVar("Result")

forms = Blueprint("acting", __name__)


def _save(session: Session) -> sharing.Saved:
    return sharing.save(session, sharing.SaveOptions(), shown=request.form.get("shown"))


# For each button: which sessions it takes, and what it does to one.
_ACTIONS: dict[str, tuple[Scope, Callable[[Session], object]]] = {
    "save": (Scope.STORED, _save),
    "load": (Scope.EXPORTED, partial(sharing.load, options=sharing.LoadOptions())),
    "archive": (Scope.LOCAL, partial(lifecycle.set_archived, archive=True, dry_run=False)),
    "unarchive": (Scope.LOCAL, partial(lifecycle.set_archived, archive=False, dry_run=False)),
    "restore": (Scope.LOCAL, partial(lifecycle.restore, dry_run=False)),
}


def _for_ticked(scope: Scope, work: Callable[[Session], Result]) -> list[Outcome[Result]]:
    if not (names := request.form.getlist("export" if scope is Scope.EXPORTED else "session")):
        raise UsageError("nothing-ticked")
    return outcomes.each(names, lambda name: work(sessions.resolve(g.catalog, name, scope)))


def _paths() -> list[str]:
    return [os.fsdecode(unquote_to_bytes(path)) for path in request.form.getlist("path")]


@forms.post("/act")
def act() -> str:
    if (action := request.form["action"]) in ("delete", "purge"):
        return _remove(action)
    return render_template(
        "results.html", action=action, outcomes=_for_ticked(*(_ACTIONS.get(action) or abort(400)))
    )


def _remove(action: str) -> str:
    mode = request.form.get("changes", "uncommitted")
    options = lifecycle.RemovalOptions(
        purge=action == "purge", keep_changes=mode == "keep", committed=mode == "all"
    )
    if "plan" not in request.form:
        ticked = _for_ticked(Scope.LOCAL, lambda session: session)
        plans = lifecycle.preview_removals([outcome.result for outcome in ticked if outcome.result], options)
        unknown = [outcome for outcome in ticked if outcome.error]
        return render_template("removal.html", action=action, mode=mode, outcomes=[*unknown, *plans])
    shown = dict(zip(request.form.getlist("session"), request.form.getlist("plan"), strict=False))
    done = _for_ticked(
        Scope.LOCAL,
        lambda session: lifecycle.remove(session, options, expected=shown.get(session.id) or "none"),
    )
    return render_template("results.html", action=action, outcomes=done)


@forms.post("/rollback")
def roll_back() -> str:
    if (kind := request.form["kind"]) in ("continue", "abort"):
        return render_template("plan.html", report=rollback.settle(g.project, abort=kind == "abort"))
    session = sessions.resolve(g.catalog, request.form["session"])
    selection = Selection(tuple(request.form.getlist("turn", type=int)), None, tuple(_paths()))
    wanted = rollback.Request(
        "undo" if kind == "undo" else "rollback",
        session,
        selection,
        "force" in request.form,
        uncertain=_uncertain(),
    )
    if "plan" in request.form:
        report = rollback.run(g.project, wanted, expected=request.form["plan"])
    else:
        report = rollback.preview(g.project, wanted)
    return render_template("plan.html", report=report, wanted=wanted)


def _uncertain() -> rollback.Uncertain | None:
    choices: dict[str, rollback.Uncertain] = {"undo": "undo", "keep": "keep"}
    return choices.get(request.form.get("uncertain", ""))


@forms.post("/open")
def open_paths() -> str:
    session = sessions.resolve(g.catalog, request.form["session"])
    opened = review.opening.open_paths(
        session, [*map(Path, _paths())], request.form.get("app") or None, dry_run=False
    )
    return render_template("opened.html", opened=opened, session=session.id)
