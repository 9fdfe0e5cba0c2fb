"""Paired runs, medians and peak memory."""

import statistics
import subprocess
import sys
import time
from functools import partial

from tests.support.clones import Clone

KINGFISHER = ("kingfisher", "scan", "--no-validate", "--no-update-check")
RUNS = 5
# A child's peak memory starts from its parent's, so a small process has to be the parent.
_LAUNCHER = """
import os, subprocess, sys
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(process.pid, 0)
print(usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


def timed(work, prepare=None):
    """A function that prepares, untimed, and returns the seconds that the work took."""

    def run():
        if prepare:
            prepare()
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return run


def paired(*contenders, runs=RUNS):
    """Each one's median. They take turns, after one round to warm the caches."""
    rounds = [[contender() for contender in contenders] for _ in range(runs + 1)][1:]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def peak_megabytes(clone, *words):
    done = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *words], cwd=clone.root, env=clone.env, capture_output=True
    )
    kilobytes, status = map(int, done.stdout.split())
    assert status in (0, 1), done.stderr
    return kilobytes / 1000


def report(work, peer, ours, theirs, limit, unit="s"):
    ratio = ours / theirs
    verdict = "None" if limit is None else f"{limit}, {'met' if ratio <= limit else 'missed'}"
    print(
        f"| {work} | {peer} | {ours:.3g} {unit} | {theirs:.3g} {unit} | {ratio:.2g} | {verdict} |",
        flush=True,
    )


def new_clone(folder, name):
    clone = Clone(folder / name / "app")
    clone.git("init", "-q")
    clone.commit({"README": "app\n"})
    return clone


def command(clone, *words, prepare=None):
    return timed(partial(clone.run, *words), prepare)
