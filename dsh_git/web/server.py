"""Listening on loopback."""

import logging
import secrets
import threading
import webbrowser
from dataclasses import dataclass
from typing import Any

import waitress.server

from dsh_git import redaction
from dsh_git.errors import DshGitError
from dsh_git.messages import quote
from dsh_git.project import Project
from dsh_git.web import app, security


@dataclass(frozen=True)
class Listening:
    url: str
    single_use_url: str
    server: Any

    def run(self, *, open_browser: bool) -> None:
        redaction.warm_up()
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(self.single_use_url,), daemon=True).start()
        self.server.run()


def listen(project: Project, port: int) -> Listening:
    token, ticket = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
    logging.getLogger("waitress").setLevel(logging.CRITICAL)  # Its tracebacks could quote a session.
    try:
        server: Any = waitress.server.create_server(
            app.create_alone(project, token, ticket),
            host="127.0.0.1",
            port=port,
            max_request_body_size=security.REQUEST_BYTES,
            threads=6,
        )
    except OSError as error:
        raise DshGitError("cannot-listen", port=port, complaint=quote(error.strerror or "")) from None
    address = f"http://127.0.0.1:{server.effective_port}/?token="
    return Listening(address + token, address + ticket, server)
