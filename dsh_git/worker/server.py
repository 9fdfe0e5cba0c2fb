"""The worker's loops: the plugin's requests, and those that the command line leaves in our mailbox."""

import os
import queue
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dsh_git import files, fingerprints, progress
from dsh_git.actions import lifecycle
from dsh_git.actions.project import Project
from dsh_git.errors import DshGitError, explain
from dsh_git.host import companion, running
from dsh_git.host.store import default_home
from dsh_git.jsontext import Object
from dsh_git.tracking import environment, signatures
from dsh_git.worker import model_tools
from dsh_git.worker.calls import Calls
from dsh_git.worker.channel import Channel

_MAILBOX_SECONDS = 0.1
_JOB_SECONDS = 1
_PASSED_ON = ("announce", "archive", "unarchive", "withdraw", "release")


def _answer(handler: Callable[[Object], Object], request: Object) -> Object:
    try:
        return handler(request)
    except Exception as error:
        failure = explain(error)
        return {"error": f"{failure.message} ({failure.hint})" if failure.hint else failure.message}


def _in_background(work: Callable[..., object], *args: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread


def serve() -> None:
    channel, tracking = Channel(), queue.SimpleQueue[Object | None]()
    signatures.start_helper()
    progress.listeners.append(channel.still_working)
    mailbox = running.mailbox(default_home(), os.getpid())
    with files.locked(mailbox / "alive.lock"):
        tracker = _in_background(_track, channel, tracking)
        _in_background(_watch_mailbox, channel, mailbox)
        for request in channel.requests():
            if request["op"] == "tool":  # It may take seconds, and must not hold up tracking.
                _in_background(
                    lambda one: channel.send({"id": one["id"], **_answer(model_tools.run, one)}), request
                )
            else:
                tracking.put(request)
        tracking.put(None)
        tracker.join()
    shutil.rmtree(mailbox, ignore_errors=True)


def _track(channel: Channel, requests: "queue.SimpleQueue[Object | None]") -> None:
    """One request at a time, in the order in which the host made them."""
    calls = Calls()
    handlers = {"start": calls.start, "before": calls.before, "after": calls.after, "step": calls.step}
    while True:
        try:
            request = requests.get(timeout=_JOB_SECONDS)
        except queue.Empty:
            with suppress(Exception):  # Nobody is waiting for an answer, and tracking must go on.
                calls.watch_jobs()
            continue
        if request is None:
            return calls.watch_jobs(closing=True)
        with suppress(BrokenPipeError):
            channel.send({"id": request["id"], **_answer(handlers[request["op"]], request)})
        if request["op"] == "start":
            _in_background(_resume_removals)


def _resume_removals() -> None:
    for root in companion.registered_roots(default_home()):
        with suppress(DshGitError, OSError):
            if (project := Project.at(root)).policy.resume_rollback:
                lifecycle.resume_interrupted(project)


def _watch_mailbox(channel: Channel, mailbox: Path) -> None:
    def handle(request: Object) -> Object:
        return channel.ask(request) if request["op"] in _PASSED_ON else _restore_environment(channel, request)

    while True:
        time.sleep(_MAILBOX_SECONDS)
        for path in mailbox.glob("*.request"):
            with suppress(DshGitError, OSError):
                request = files.read_record(path)
                path.unlink()
                files.write_record(path.with_suffix(".answer"), _answer(handle, request or {}))


def _restore_environment(channel: Channel, request: Object) -> Object:
    """A secret's value is known here by its fingerprint, and nowhere on disk."""

    def real(value: str | None) -> str | None:
        return environment.remembered.get(value, value) if value else value

    present = channel.ask({"op": "environment"})["variables"]
    restorable = {
        variable["name"]: real(variable["before"])
        for variable in request["variables"]
        if present.get(variable["name"]) == real(variable["after"])
        and not (real(variable["before"]) or "").startswith(fingerprints.PREFIX)
    }
    channel.ask({"op": "set-environment", "variables": restorable})
    return {"restored": list(restorable)}
