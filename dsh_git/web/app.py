"""Putting the page together: its routes, language, repository and error pages."""

from typing import Any

from flask import Flask, g, render_template, request
from werkzeug.exceptions import HTTPException

from dsh_git import files, messages, setup
from dsh_git.errors import DshGitError, explain
from dsh_git.project import Project
from dsh_git.sessions import Catalog
from dsh_git.web import acting, advice, jobs, reading, security, templating, transcripts, wording


def _choose_language() -> None:
    accepted = (tag.lower().partition("-")[0] for tag, _quality in request.accept_languages)
    messages.speak(next((language for language in accepted if language in messages.LANGUAGES), "en"))


def _refusal(error: HTTPException) -> DshGitError:
    known = {
        401: DshGitError("open-printed-address"),
        403: DshGitError("foreign-request"),
        413: DshGitError("request-too-large"),
    }
    return known.get(error.code or 0) or DshGitError("request-refused", status=messages.quote(error.name))


def create(first: Project, token: str, ticket: str) -> Flask:
    app = Flask(__name__)
    templating.configure(app.jinja_env)
    app.jinja_env.globals |= {"advice": advice.about, "words": wording.of, "jobs": (begun := jobs.Jobs())}
    app.extensions["jobs"] = begun
    app.before_request(_choose_language)
    security.protect(app, token, ticket)

    @app.before_request
    def choose_repository() -> None:
        if request.endpoint == "static":
            return
        roots = [first.repo.root, *setup.installed_roots(first.home)]
        g.repositories = {files.name_for(str(root))[:10]: root for root in roots}
        g.repository = request.args.get("repo") or next(iter(g.repositories))
        if not (root := g.repositories.get(g.repository)) or not (root / ".git").exists():
            g.repositories.pop(g.repository, None)
            raise DshGitError("repository-gone")
        g.project = Project.at(root)
        g.catalog = Catalog(g.project)

    @app.url_defaults
    def stay_in_repository(endpoint: str, values: dict[str, Any]) -> None:
        if endpoint != "static" and request.args.get("repo") in g.get("repositories", ()):
            values.setdefault("repo", g.repository)

    @app.errorhandler(Exception)
    def show_error(error: Exception) -> tuple[str, int]:
        if isinstance(error, HTTPException):
            status, failure = error.code or 500, _refusal(error)
        else:
            status, failure = 409 if isinstance(error, DshGitError) else 500, explain(error)
        return render_template("error.html", error=failure, is_admitted=status not in (401, 403)), status

    for blueprint in (reading.pages, transcripts.pages, acting.forms):
        app.register_blueprint(blueprint)
    return app
