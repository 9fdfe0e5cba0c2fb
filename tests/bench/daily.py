"""A day's commands, on a session of real source files that the real host has made."""

import itertools
import json
import random
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

from tests.bench import workloads
from tests.bench.measuring import KINGFISHER, command, new_clone, paired, report, timed
from tests.support.hosts import Acp, releases
from tests.support.model import Model, Reply, call

TURNS = 20
MEGABYTES = 5
# The host logs what it reads twice: as the model's text, and as the lines for its own page.
_BYTES_A_TURN = MEGABYTES * 1_000_000 // TURNS // 3


class Day:
    """A repository under `install --auto`, and one session in which each turn reads and writes."""

    def __init__(self, clone, host, model):
        self.clone = clone
        self._host = host
        self._model = model
        sources = [text for text in workloads.python() if 5_000 < len(text) < 30_000]
        self._sources = iter(random.Random(1).sample(sources, len(sources)))
        self._numbers = itertools.count(1)
        self.session = host.new()

    def turn(self):
        number = next(self._numbers)
        steps = []
        size = 0
        while size < _BYTES_A_TURN:
            text = next(self._sources)
            name = f"lib/module_{number}_{len(steps)}.py"
            self.clone.write({name: text})
            steps.append(call("read", file_path=name))
            size += len(text)
        code = f"def step_{number}(values):\n    return sorted(values)[:{number}]\n"
        steps += [
            call("write", file_path=f"step_{number}.py", content=code),
            Reply(f"Step {number} is done."),
        ]
        self._model.script = {f"STEP{number}.": steps}
        self._host.prompt(self.session, f"STEP{number}. Read the next modules, and add a step.")


def _versions(day, folder):
    clone = day.clone
    folder.mkdir()
    start = clone.git("rev-parse", "HEAD")
    for number in range(TURNS):
        day.turn()
        clone.dsh("save", day.session)
        clone.commit()
        shutil.copy(clone.exports()[0], folder / f"version-{number}.json")
    size = clone.exports()[0].stat().st_size / 1e6
    every, last, peer = paired(
        command(clone, "git-dsh", "check", "--range", f"{start}..HEAD"),
        command(clone, "git-dsh", "check"),
        timed(partial(clone.run, *KINGFISHER, folder, status=None)),
    )
    report(f"`check` of twenty versions, up to {size:.1f} MB", "`check` of the last", every, last, 1.5)
    report("The same", "Kingfisher's CLI on those twenty", every, peer, 2.5)


def _commands_run_again(day):
    clone = day.clone
    commands = ["blame step_3.py", f"changes {day.session}", f"show {day.session} --brief", "log", "status"]
    listing, *times = paired(*(command(clone, "git-dsh", *words.split()) for words in ["list", *commands]))
    for words, seconds in zip(commands, times, strict=True):
        name = words.replace(f" {day.session}", "").removesuffix(" step_3.py")
        report(f"`{name}`, run again", "`list`", seconds, listing, 2)


def _commit_and_push(day, export):
    clone = day.clone
    clone.sh("git rm -qr .dsh-sessions; git commit -qm Refs; git push -q")

    def one_more_turn():
        day.turn()
        clone.git("add", "-A")

    ours = timed(partial(clone.sh, "git commit -qm Step; git push -q"), one_more_turn)
    peer = timed(partial(clone.run, *KINGFISHER, export, status=None))
    work = "Commit and push under `--auto`, after one more turn"
    report(work, "Kingfisher's CLI on that export", *paired(ours, peer), 2.5)


def _panel_of(folder, count, stack):
    """Return a function that opens the panel through the real worker, as the plugin does."""
    clone = new_clone(folder, f"panel-{count}")
    clone.dsh("install")
    for number in range(count):
        clone.session(title=f"Task {number}")
    words = [sys.executable, "-I", "-m", "dsh_git.worker", clone.home, "--pages"]
    pipe = subprocess.PIPE
    worker = stack.enter_context(subprocess.Popen(words, env=clone.env, stdin=pipe, stdout=pipe))
    request = {"id": 1, "method": "GET", "base": "/dsh-git", "headers": {}, "body": ""}

    def get(url):
        worker.stdin.write(json.dumps(request | {"url": url}).encode() + b"\n")
        worker.stdin.flush()
        while not (reply := json.loads(worker.stdout.readline())):
            pass
        if location := reply["headers"].get("Location"):
            get(location.removeprefix("/dsh-git"))
        assert location or reply["status"] == 200, reply

    return timed(partial(get, f"/?cwd={clone.root}"))


def panel(folder):
    with ExitStack() as stack:
        times = paired(*(_panel_of(folder, count, stack) for count in (300, 3)))
    report("The panel in DSH, opened again, with 300 sessions", "With 3", *times, 2)


def daily(folder):
    clone = new_clone(folder, "daily")
    clone.sh(
        "git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -qu origin main"
    )
    clone.dsh("install", "--auto")
    with Model() as model, Acp(releases()[-1], clone, model) as host:
        day = Day(clone, host, model)
        _versions(day, folder / "versions")
        _commands_run_again(day)
        _commit_and_push(day, folder / "versions" / f"version-{TURNS - 1}.json")
