"""Putting the page together: its routes, language, repository and error pages."""

from pathlib import Path
from typing import Any

from flask import Flask, abort, g, render_template, request
from werkzeug.exceptions import HTTPException

from dsh_git import files
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError, explain
from dsh_git.host import companion
from dsh_git.web import acting, reading, security, templating

_REFUSALS = {
    401: "Open the address that git dsh web printed. It carries the token for this run.",
    403: "This request did not come from this page, so it was refused.",
    413: "That is too much at once. Select fewer items.",
}


def _language() -> str:
    spoken = (tag.lower().partition("-")[0] for tag, _ in request.accept_languages)
    return next((language for language in spoken if language in templating.LANGUAGES), "en")


def create(first: Project, token: str) -> Flask:
    app = Flask(__name__)
    templating.configure(app.jinja_env)
    security.protect(app, token)

    @app.before_request
    def choose_repository() -> None:
        if request.endpoint == "static":
            return
        roots: list[Path] = [first.repo.root, *companion.registered_roots(first.home)]
        g.repositories = {files.name_for(str(root))[:10]: root for root in roots}
        g.repository = request.args.get("repo") or next(iter(g.repositories))
        g.project = Project.at(g.repositories.get(g.repository) or abort(404))

    @app.url_defaults
    def stay_in_repository(endpoint: str, values: dict[str, Any]) -> None:
        if endpoint != "static" and request.args.get("repo") in g.get("repositories", ()):
            values.setdefault("repo", g.repository)

    @app.context_processor
    def speak() -> dict[str, object]:
        return {
            "_": templating.translator(_language()),
            "language": "zh-Hans" if _language() == "zh" else "en",
        }

    @app.errorhandler(Exception)
    def show_error(error: Exception) -> tuple[str, int]:
        if isinstance(error, HTTPException):
            status = error.code or 500
            failure = DshGitError(_REFUSALS.get(status, error.name))
        else:
            status, failure = 409 if isinstance(error, DshGitError) else 500, explain(error)
        return render_template("error.html", error=failure, is_admitted=status not in (401, 403)), status

    app.register_blueprint(reading.pages)
    app.register_blueprint(acting.forms)
    return app
