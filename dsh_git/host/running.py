"""Reaching hosts that are running now.

A web host's API needs a token that only its browser has. So each worker watches a folder of its own,
and passes the requests that it finds there on to its plugin.
"""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from dsh_git import files
from dsh_git.host import companion
from dsh_git.jsontext import Object

_ANSWER_SECONDS = 20


def mailbox(home: Path, pid: int) -> Path:
    return companion.folder(home) / "workers" / str(pid)


def _live_mailboxes(home: Path) -> list[Path]:
    boxes = list(companion.folder(home).glob("workers/*/alive.lock"))
    if not boxes:
        return []
    from filelock import FileLock, Timeout

    live = []
    for lock in boxes:
        try:
            with FileLock(lock, timeout=0):
                shutil.rmtree(lock.parent, ignore_errors=True)
        except Timeout:
            live.append(lock.parent)
    return live


def worker_count(home: Path) -> int:
    return len(_live_mailboxes(home))


def ask(home: Path, request: Object) -> list[Object]:
    """One answer from each running host. An answer with `error` means that it failed or kept silent."""
    answers = []
    for box in _live_mailboxes(home):
        question = box / f"{os.urandom(8).hex()}.request"
        files.write_record(question, request)
        deadline = time.monotonic() + _ANSWER_SECONDS
        while (answer := files.read_record(question.with_suffix(".answer"))) is None:
            if time.monotonic() > deadline or not box.exists():
                answer = {"error": "the running DSH did not answer"}
                break
            time.sleep(0.02)
        for leftover in (question, question.with_suffix(".answer")):
            leftover.unlink(missing_ok=True)
        answers.append(answer)
    return answers


def has_web_host(home: Path) -> bool:
    """Whether a web host runs on this home, as far as its command line and environment show."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            words = process.cmdline()
            programs = [os.path.basename(word) for word in words[:2]]
            is_host = any(name == "dsh" or name.startswith("deepseek-harness") for name in programs)
            if is_host and programs[0] != "git" and {"web", "--profile=web"}.intersection(words):
                environment = process.environ()
                theirs = environment.get("DSH_HOME", "").strip() or os.path.join(
                    environment.get("HOME", ""), ".dsh"
                )
                if Path(theirs).resolve() == home.resolve():
                    return True
    return False
