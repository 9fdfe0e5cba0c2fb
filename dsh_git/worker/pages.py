"""Serving the page to DSH, over the plugin's line.

The plugin starts a second worker for this. In the first, a slow page would hold up tracking.
"""

import base64
import threading
from pathlib import Path

from flask import Flask
from werkzeug.test import EnvironBuilder
from werkzeug.wrappers import Response

import dsh_git
from dsh_git import progress, redaction, web
from dsh_git.jsontext import Object
from dsh_git.worker.channel import Channel


def _installed_version() -> int | None:
    """Return a number that changes when the package is upgraded or removed."""
    try:
        return Path(dsh_git.__file__).stat().st_ctime_ns
    except OSError:
        return None


def _respond(app: Flask, request: Object) -> Response:
    try:
        environment = EnvironBuilder(
            request["url"],
            base_url=f"http://localhost{request['base']}",
            method=request["method"],
            headers=request["headers"],
            data=base64.b64decode(request["body"]),
        ).get_environ()
        return Response.from_app(app, environment, buffered=True)
    except Exception:  # The plugin would take silence for a hang, and end the other pages' work too.
        return Response(status=500)


def serve() -> None:
    """Answer each request on a thread of its own, until the plugin closes the line or we are upgraded."""
    channel = Channel()
    progress.listeners.append(channel.still_working)
    app = web.create_inside()
    version = _installed_version()
    redaction.warm_up()

    def answer(request: Object) -> None:
        response = _respond(app, request)
        body = base64.b64encode(response.get_data()).decode()
        headers = dict(response.headers)
        channel.send({"id": request["id"], "status": response.status_code, "headers": headers, "body": body})

    threads: list[threading.Thread] = []
    for request in channel.requests():
        if _installed_version() != version:
            break  # Old code must not meet new modules. The plugin starts another worker.
        threads = [thread for thread in threads if thread.is_alive()]
        threads.append(threading.Thread(target=answer, args=(request,)))
        threads[-1].start()
    for thread in threads:
        thread.join()
