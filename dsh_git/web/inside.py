"""The addresses that DSH's own entries and buttons lead to."""

from flask import Blueprint, abort, current_app, g, redirect, request, url_for
from werkzeug.wrappers import Response

from dsh_git.web import tool_results
from dsh_git.web.asks import Ask

pages = Blueprint("inside", __name__)

_PLANS = ("rewind", "delete", "private")


@pages.get("/plan")
def show_plan() -> Response:
    """Lead to an action's plan. Nothing changes until that page's own form is sent."""
    if request.args.get("action") not in _PLANS:
        abort(400)
    jobs = current_app.extensions["jobs"]
    fields = {name: request.args.getlist(name)[:1] for name in ("action", "session", "turn")}
    fields["after"] = [str(jobs.finished)]
    key = jobs.begin(Ask(fields=fields, choices={}), g.repository)
    return redirect(url_for("actions.show", key=key), 303)


@pages.post("/result/<tool>")
def describe_result(tool: str) -> dict[str, object]:
    """Put the result of one of our tools, which is the request's body, into words."""
    description = tool_results.describe(tool, request.get_data(as_text=True))
    return vars(description)
