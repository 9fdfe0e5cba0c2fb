"""Runs `git dsh` in a process of its own, forked from a warm one, and can break it at a durable write."""

import json
import multiprocessing.connection
import os
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from tests.support import faults

_CAN_FORK = sys.platform != "win32"
if _CAN_FORK:
    _FORKS = multiprocessing.get_context("forkserver")
    _FORKS.set_forkserver_preload(["tests.support.preload"])
# Starting a process polls all the others, and of two threads that read one exit status, one gets 255.
_REAPING = threading.Lock()
KILLED = -faults.KILL if _CAN_FORK else faults.KILL
# The shell command by which a tracked turn kills `git dsh track`. Windows' shells know no parent there.
_KILL_ANCESTOR = (
    "import os, psutil; above = psutil.Process().parents(); "
    f"os.kill(next(one.pid for one in above if 'track' in one.cmdline()), {int(faults.KILL)})"
)
KILL_TRACK = "kill -9 $PPID" if _CAN_FORK else f'python -c "{_KILL_ANCESTOR}"'


@dataclass
class Result:
    status: int
    out: str
    err: str
    broke_at: str | None = None

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)


def first_break(log):
    """The point at which a fault first struck, if it did."""
    return log.read_text(encoding="utf-8").partition("\n")[0] if log.exists() else None


def _child(args, cwd, env, folder, fault):
    from dsh_git.cli.main import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(Path(folder, name), os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["git-dsh", *args]
    if fault:
        faults.break_at(*fault, Path(folder, "broken"))
    main()


def run_dsh(args, cwd, env, fault=None):
    result = (_run_forked if _CAN_FORK else _run_afresh)(args, cwd, env, fault)
    assert "Traceback" not in result.err and "internal error" not in result.err, result.err
    return result


def decoded(output):
    return output.decode(errors="surrogateescape").replace(os.linesep, "\n")


def _run_afresh(args, cwd, env, fault):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "broken")
        start = [faults.__file__, *fault, log] if fault else ["-m", "dsh_git"]
        words = [sys.executable, "-P", *map(str, [*start, *args])]
        done = subprocess.run(words, cwd=cwd, env=env, input=b"", capture_output=True, timeout=300)
        return Result(done.returncode, decoded(done.stdout), decoded(done.stderr), first_break(log))


def _run_forked(args, cwd, env, fault):
    with tempfile.TemporaryDirectory() as folder:
        process = _FORKS.Process(target=_child, args=([*map(str, args)], cwd, env, folder, fault))
        with _REAPING:
            process.start()
        multiprocessing.connection.wait([process.sentinel], 300)
        with _REAPING:
            if process.exitcode is None:
                process.kill()
            process.join()
        out, err = (Path(folder, name).read_bytes().decode(errors="replace") for name in ("out", "err"))
        broke_at = first_break(Path(folder, "broken"))
    return Result(process.exitcode, out, err, broke_at)
