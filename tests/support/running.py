"""Runs `git dsh` in a process of its own, forked from a warm one, and can break it at a durable write."""

import errno
import itertools
import json
import multiprocessing
import os
import signal
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preload"])
KILLED = -signal.SIGKILL


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)


def _break_at(fault, count):
    """`kill` dies at the count-th durable write. `full` fails that one and every later one."""
    calls = itertools.count(1)

    def wrap(real):
        def broken(*args, **kwargs):
            if next(calls) >= count:
                if fault == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*args, **kwargs)

        return broken

    for name in ("fsync", "replace"):
        setattr(os, name, wrap(getattr(os, name)))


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
        _break_at(*fault)
    main()


def run_dsh(args, cwd, env, fault=None):
    with tempfile.TemporaryDirectory() as folder:
        process = _FORKS.Process(target=_child, args=([*map(str, args)], cwd, env, folder, fault))
        process.start()
        process.join(300)
        process.kill()
        out, err = (Path(folder, name).read_bytes().decode(errors="replace") for name in ("out", "err"))
    assert "Traceback" not in err and "internal error" not in err, err
    return Result(process.exitcode, out, err)
