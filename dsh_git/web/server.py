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
    """A server that has its port, and answers once it is run."""

    url: str
    single_use_url: str
    server: Any

    def run(self, *, open_browser: bool) -> None:
        redaction.warm_up()
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(self.single_use_url,), daemon=True).start()
        self.server.run()


def listen(project: Project, port: int) -> Listening:
    """Take a port on loopback for the page. With port 0, the system chooses one."""
    token = secrets.token_urlsafe(32)
    ticket = secrets.token_urlsafe(32)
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
    return Listening(url=address + token, single_use_url=address + ticket, server=server)
