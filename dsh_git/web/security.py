"""Who may ask, and what a page may do. Any site that the user visits can send requests to loopback."""

import hmac
import secrets

from flask import Flask, abort, redirect, request
from werkzeug.wrappers import Response

REQUEST_BYTES = 8 * 1024 * 1024
BATCH = 20_000

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _matches(given: str | None, expected: str) -> bool:
    """Tell whether a secret was given, in a time that does not show how much of it was right."""
    return hmac.compare_digest((given or "").encode(errors="replace"), expected.encode())


def require_token(app: Flask, token: str, ticket: str) -> None:
    """Admit only a browser that has brought the token or the ticket.

    The ticket admits once. It is for a browser's command line, which other users can read.
    """
    unused = {ticket}

    def spend_ticket(given: str | None) -> bool:
        """Use the ticket up, if this is it. Tell whether it was still good."""
        if not _matches(given, ticket) or not unused:
            return False
        return bool(unused.pop())

    @app.before_request
    def admit() -> Response | None:
        port = request.environ["SERVER_PORT"]
        # A rebound DNS name reaches us with the attacker's own Host.
        if request.headers.get("Host") not in (f"127.0.0.1:{port}", f"localhost:{port}"):
            abort(403)
        own_origin = f"http://{request.host}"
        if request.headers.get("Origin", own_origin) != own_origin:
            abort(403)
        cookie = f"dsh-git-{port}"  # Cookies are shared between ports.
        given = request.args.get("token") if request.method == "GET" else None
        if _matches(given, token) or spend_ticket(given):
            response = redirect("/")
            response.set_cookie(cookie, token, httponly=True, samesite="Strict")
            return response
        if not _matches(request.cookies.get(cookie), token):
            abort(401)
        return None


def protect(app: Flask, *, may_be_framed: bool) -> None:
    """Let only our own forms change anything, and only our own scripts run."""
    app.config["MAX_CONTENT_LENGTH"] = REQUEST_BYTES
    app.config["MAX_FORM_MEMORY_SIZE"] = REQUEST_BYTES
    csrf = secrets.token_urlsafe(32)
    app.jinja_env.globals["csrf"] = csrf
    ancestors = "'self'" if may_be_framed else "'none'"

    @app.before_request
    def check_form() -> None:
        # `describe_result` only puts the text that it is sent into words.
        if request.method != "POST" or request.endpoint == "inside.describe_result":
            return
        if not _matches(request.form.get("csrf"), csrf):
            abort(403)
        if any(len(values) > BATCH for values in request.form.listvalues()):
            abort(413)

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers["Content-Security-Policy"] += f"; frame-ancestors {ancestors}"
        return response
