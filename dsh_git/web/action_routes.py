"""The way of every action: ask, see the plan, confirm it once, and be sent on to the result."""

from flask import Blueprint, abort, current_app, g, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from dsh_git import review
from dsh_git.web import actions
from dsh_git.web.actions import ActionRow
from dsh_git.web.asks import Ask
from dsh_git.web.jobs import Job, Jobs
from dsh_git.web.tallies import Tally

forms = Blueprint("actions", __name__)


def _jobs() -> Jobs:
    jobs: Jobs = current_app.extensions["jobs"]
    return jobs


def _run(key: str, job: Job, shown: list[ActionRow]) -> None:
    """Run a job as it was shown, and forget the transcripts that it may have outdated."""
    _jobs().run(key, job, shown, g.catalog)
    review.pages.forget()


@forms.post("/ask")
def begin() -> Response:
    """Make a job of what a button asked for, and lead to it. One that needs no plan runs at once."""
    ask = Ask.of(request.form)
    if ask.one("action") not in actions.ACTIONS:
        abort(400)
    previewed = actions.for_ask(ask, g.catalog).previewed()
    key = _jobs().begin(ask, g.repository)
    job = _jobs().get(key, g.repository)
    with job.lock:
        if job.results is not None:
            return redirect(url_for(".show", key=key, repeated=1), 303)
        job.choose(ask.choices)
        if previewed:
            _run(key, job, previewed)
    return redirect(url_for(".show", key=key), 303)


@forms.get("/job/<key>")
def show(key: str) -> str:
    """Show a job's plan as things stand now, or its result once it has run."""
    job = _jobs().get(key, g.repository)
    with job.lock:
        if job.results is None:
            digest, items = job.plan(g.catalog)
        else:
            digest = ""
            items = job.results
        action = actions.for_ask(job.ask, g.catalog)
        tally = Tally.of(items, job.ask)
        return render_template(
            "job.html", ask=job.ask, action=action, items=items, digest=digest, tally=tally
        )


@forms.post("/job/<key>")
def confirm(key: str) -> Response:
    """Run the plan that the form names, or lead to a new one if the choices have changed."""
    job = _jobs().get(key, g.repository)
    with job.lock:
        if job.results is not None:
            return redirect(url_for(".show", key=key, repeated=1), 303)
        job.choose(Ask.of(request.form).choices)
        shown = job.shown(request.form.get("plan", ""))
        if shown is None or "update" in request.form:
            return redirect(url_for(".show", key=key, updated=1), 303)
        _run(key, job, shown)
    return redirect(url_for(".show", key=key), 303)
