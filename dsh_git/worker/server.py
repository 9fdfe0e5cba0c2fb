"""The worker's loops: the plugin's requests, and those that the command line leaves in our mailbox."""

import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from dsh_git import files, host, load, progress, recordfile, setup, track, trash
from dsh_git.errors import DshGitError, explain
from dsh_git.journal.resources import Variable, VariableChange
from dsh_git.jsontext import Object
from dsh_git.messages import Reason
from dsh_git.store import Home
from dsh_git.worker import commands, model_tools
from dsh_git.worker.calls import Calls
from dsh_git.worker.channel import Channel
from dsh_git.worker.projects import Projects

_MAILBOX_SECONDS = 0.1
_JOB_SECONDS = 1
_LOCK_SECONDS = 4  # A tool call waits with us, and the lock's holder may be suspended.
_PASSED_ON = ("announce", "archive", "unarchive", "withdraw", "release")

_Handler = Callable[[Object], Object]


def _note_store(request: Object) -> Object:
    """Keep where the host would put a log, which tells its format and its sessions root."""
    log = Path(request["log"])
    report = host.format_clues.HostReport(str(log.parents[2]), log.name, time.time())
    Home().host_report.write(report)
    return {}


# These may take seconds, and must not hold up tracking.
_BESIDE_TRACKING: dict[str, _Handler] = {
    "tool": model_tools.run,
    "command": commands.run,
    "store": _note_store,
}


def _answer(handler: _Handler, request: Object) -> Object:
    """Return a handler's answer.

    A failure has `error` for the model, and `reason` for the plugin to keep with a gap.
    """
    try:
        return handler(request)
    except Exception as error:
        reason = explain(error).reason_and_hint
        return {"error": reason.english, "reason": reason.to_record()}


def _in_background(work: Callable[..., object], *args: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread


def serve() -> None:
    """Answer the plugin until it closes the line."""
    channel = Channel()
    to_track = queue.SimpleQueue[Object | None]()
    if Home().plugin.exists() and setup.plugin.is_outdated(Home()):
        sys.stderr.write(f"dsh-git: plugin: {Reason('plugin-outdated')}\n")
    track.signatures.start_helper()
    progress.listeners.append(channel.still_working)
    with Home().mailbox() as answer_waiting:
        tracker = _in_background(_track, channel, to_track)
        _in_background(_watch_mailbox, channel, answer_waiting)
        for request in channel.requests():
            if handler := _BESIDE_TRACKING.get(request["op"]):
                _in_background(_reply, channel, handler, request)
            else:
                to_track.put(request)
        to_track.put(None)
        tracker.join()


def _reply(channel: Channel, handler: _Handler, request: Object) -> None:
    with suppress(BrokenPipeError):
        channel.send({"id": request["id"], **_answer(handler, request)})


def _track(channel: Channel, requests: "queue.SimpleQueue[Object | None]") -> None:
    """Answer one request at a time, in the order in which the host made them. None ends it."""
    files.lock_seconds.set(_LOCK_SECONDS)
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
        _reply(channel, handlers[request["op"]], request)
        if request["op"] == "start":
            _in_background(_resume_removals)


def _resume_removals() -> None:
    for project in Projects().resuming():
        with suppress(DshGitError, OSError):  # What is unfinished stays on record, and `status` shows it.
            trash.resume_interrupted(project)
            load.resume_rewinds(project)


def _watch_mailbox(channel: Channel, answer_waiting: Callable[[_Handler], None]) -> None:
    def handle(request: Object) -> Object:
        if request["op"] in _PASSED_ON:
            return channel.ask(request)
        return _restore_environment(channel, request)

    while True:
        time.sleep(_MAILBOX_SECONDS)
        answer_waiting(partial(_answer, handle))


def _restore_environment(channel: Channel, request: Object) -> Object:
    """Put back those of the host's variables that may be restored, and return their names."""
    changes: list[VariableChange] = recordfile.decode(request["variables"], list[VariableChange])
    present = channel.ask({"op": "environment"})["variables"]
    values = Variable.restorable(changes, present)
    channel.ask({"op": "set-environment", "variables": values})
    return {"restored": list(values)}
