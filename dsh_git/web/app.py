"""Putting the page together: its routes, language, repository and error pages."""

import mimetypes

from flask import Flask, render_template, request
from werkzeug.exceptions import HTTPException

from dsh_git import messages
from dsh_git.errors import DshGitError, explain
from dsh_git.project import Project
from dsh_git.web import (
    action_labels,
    action_routes,
    advice,
    inside,
    jobs,
    repositories,
    security,
    template_environment,
    transcripts,
    view_routes,
)

# On Windows, Python takes these from the registry, where any installer may have changed them.
# A browser refuses a script or a style sheet of another type.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def _choose_language() -> None:
    accepted = (tag.lower().partition("-")[0] for tag, _quality in request.accept_languages)
    spoken = (language for language in accepted if language in messages.LANGUAGES)
    messages.speak(next(spoken, "en"))


def _refusal(error: HTTPException) -> DshGitError:
    """Return our own error for a request that was refused."""
    known = {
        401: DshGitError("open-printed-address"),
        403: DshGitError("foreign-request"),
        413: DshGitError("request-too-large"),
    }
    return known.get(error.code or 0) or DshGitError("request-refused", status=messages.quote(error.name))


def _show_error(error: Exception) -> tuple[str, int]:
    """Return the page for any failure, with its HTTP status."""
    if isinstance(error, HTTPException):
        status = error.code or 500
        failure = _refusal(error)
    else:
        status = 409 if isinstance(error, DshGitError) else 500
        failure = explain(error)
    return render_template("error.html", error=failure, is_admitted=status not in (401, 403)), status


def create_alone(first: Project, token: str, ticket: str) -> Flask:
    """Return the page that `git dsh web` serves."""
    app = _create(is_inside=False)
    security.require_token(app, token, ticket)
    security.protect(app, may_be_framed=False)
    repositories.choose(app, first)
    return app


def create_inside() -> Flask:
    """Return the page that DSH shows in frames. DSH's own sign-in has admitted each request."""
    app = _create(is_inside=True)
    security.protect(app, may_be_framed=True)
    repositories.choose(app, None)
    app.register_blueprint(inside.pages)
    return app


def _create(*, is_inside: bool) -> Flask:
    for suffix, media_type in _STATIC_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app = Flask(__name__)
    template_environment.configure(app.jinja_env)
    app.extensions["jobs"] = jobs.Jobs()
    app.jinja_env.globals |= {
        "advice": advice.about,
        "words": action_labels.of,
        "jobs": app.extensions["jobs"],
        "is_inside": is_inside,
    }
    app.config["IS_INSIDE"] = is_inside
    app.before_request(_choose_language)
    app.register_error_handler(Exception, _show_error)
    for blueprint in (view_routes.pages, transcripts.pages, action_routes.forms):
        app.register_blueprint(blueprint)
    return app
