"""The speed and memory benchmark: python -m tests.bench [PART...]

It needs `kingfisher` (from kingfisher-bin) on PATH, and prints the rows of docs/performance.md. The parts are
daily, panel, exports, text, refs, memory, commits, browsing, search and tracking. BENCH_PACKAGES
names a folder that keeps the downloaded packages.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from functools import partial
from pathlib import Path

from dsh_git.store import disk_use
from tests.bench import growth, workloads
from tests.bench.daily import daily, panel
from tests.bench.measuring import KINGFISHER, command, new_clone, paired, peak_megabytes, report, timed
from tests.support.clones import Clone
from tests.support.logs import Log


def with_export(folder, name, megabytes):
    clone = new_clone(folder, name)
    log = workloads.session(clone.root, megabytes)
    log.store(clone.home)
    clone.run("git-dsh", "save")
    return clone, log


def beside_kingfisher(clone, what, limit):
    peer = timed(partial(clone.run, *KINGFISHER, *clone.exports(), status=None))
    report(f"`check`, {what}", "Kingfisher's CLI", *paired(command(clone, "git-dsh", "check"), peer), limit)


def saves(clone, log):
    """A first save, and one after one more turn."""
    forget = partial(
        clone.sh,
        f"rm -rf .git/dsh/saved .dsh-sessions $DSH_HOME/dsh-git; "
        f"git update-ref -d refs/dsh/sessions/{log.id}; git prune",
    )
    return (
        command(clone, "git-dsh", "save", prepare=forget),
        command(clone, "git-dsh", "save", prepare=lambda: log.user("One more turn").store(clone.home)),
    )


def text(folder):
    packages = Path(os.environ.get("BENCH_PACKAGES", folder))
    for name, texts, limit in (
        ("Python", workloads.python(), 2),
        ("JavaScript", workloads.javascript(packages), 3),
    ):
        clone = new_clone(folder, name)
        (log := workloads.reading(clone.root, texts, 10)).store(clone.home)
        clone.run("git-dsh", "save")
        beside_kingfisher(clone, f"10 MB of real {name}", limit)
        first, again = paired(*saves(clone, log))
        report(f"`save` again, 10 MB of real {name}", "The first save", again, first, None)

    def check(name, texts):
        clone.write({name: workloads.reading(clone.root, texts, 1).text()})
        return timed(partial(clone.run, "git-dsh", "check", name, status=None))

    worst = max(growth.UNITS, key=lambda unit: growth.seconds(unit, 10**6))
    times = paired(
        check("hostile.json", [growth.repeated(worst, 10**6)]),
        check("plain.json", workloads.python()),
        runs=3,
    )
    report(f"`check`, the most hostile megabyte (`{worst[:20]!r}`)", "An ordinary one", *times, 10)


def refs(folder):
    clones = {count: new_clone(folder, f"refs-{count}") for count in (200, 1000, 2000, 10_000)}
    for count, clone in clones.items():
        workloads.team(clone, count)
    for name, many, few, limit in (
        *((name, 2000, 200, 4) for name in ("log", "list", "status")),
        ("log", 10_000, 1000, 12),
    ):
        runs = (timed(partial(clones[count].run, "git-dsh", name, status=None)) for count in (many, few))
        report(f"`{name}`, {many:,} refs, second run", f"{few:,} refs", *paired(*runs), limit)


def exports(folder):
    for megabytes, limit in ((100, 4), (10, 1.5)):
        clone, log = with_export(folder, f"exports-{megabytes}", megabytes)
        (path,) = clone.exports()
        beside_kingfisher(clone, f"{megabytes} MB ({len(log.events):,} events)", limit)
    check = command(clone, "git-dsh", "check")
    times = paired(*saves(clone, log), check)
    report("`save`, 10 MB", "Our `check`", times[0], times[2], 2)
    report("`save` again after one more turn, 10 MB", "The first save", times[1], times[0], 0.4)
    parse = command(clone, sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1], 'rb'))", path)
    plain, rebuilt = (command(clone, "git-dsh", "load", path, "--format", version) for version in "04")
    times = paired(plain, rebuilt, parse)
    report("`load`, 10 MB", "`json.load`", times[0], times[2], 3)
    report("`load`, rebuilt for another host", "A plain `load`", times[1], times[0], 2)

    small, _ = with_export(folder, "exports-small", 0.01)
    for one in (clone, small):
        (original,) = one.exports()
        for number in range(199):
            os.link(original, original.with_name(f"copy-{number}.json"))
    report(
        "`list`, 200 exports of 10 MB",
        "200 of 10 KB",
        *paired(*(command(one, "git-dsh", "list") for one in (clone, small))),
        1.5,
    )


def private(folder):
    clones = []
    for name, megabytes in (("ignored", 1000), ("none", 0)):
        clone, _ = with_export(folder, name, 5)
        clone.write({".git/info/exclude": "data/\n"})
        rows = "".join(
            f"{number},customer {number},{number * 7919} Harbour Road\n" for number in range(25_000)
        )
        for number in range(megabytes):  # From a few rows to 4 MB, and 1 MB on average.
            size = [4_000, 100_000, 1_000_000, 2_900_000][number % 4]
            clone.write({f"data/{number % 20}/table{number}.csv": (rows * 3)[:size]})
        clones.append(clone)

    def first_save(clone):
        forget = "rm -rf .dsh-sessions .git/dsh .git/refs/dsh $DSH_HOME/dsh-git"
        return command(clone, "git-dsh", "save", prepare=lambda: clone.sh(forget))

    report(
        "A first save of 5 MB, with 1 GB of ignored files",
        "With none",
        *paired(*map(first_save, clones)),
        1.5,
    )


def memory(folder):
    clone, log = with_export(folder, "memory", 100)
    clone.sh("rm -r .git/dsh/saved .dsh-sessions")
    peaks = {"save": [peak_megabytes(clone, "git-dsh", "save")]}
    for text in (log.text(), log.text().replace('},{"type"', '},\n{"type"')):
        clone.write({"big.json": text})
        for name in ("check", "load", "redact"):
            peaks.setdefault(name, []).append(peak_megabytes(clone, "git-dsh", name, "big.json"))
    for name, found in peaks.items():
        report(f"`{name}`, 100 MB: peak memory", "The limit", max(found), 300, 1, "MB")


def commits(folder):
    hooked, plain = (new_clone(folder, name) for name in ("hooked", "plain"))
    for clone in (hooked, plain):
        for number in range(500):
            clone.session(id=f"session-{number:08}")
        clone.run("git-dsh", "save", "--all")
        clone.commit()
    # A saved change that awaits its trailer puts the commit-msg hook to work.
    hooked.agent("session-00000000", writes={"pending": "x"})
    hooked.run("git-dsh", "save", "session-00000000")
    serial = itertools.count()

    def commit(clone):
        return command(
            clone,
            "git",
            "commit",
            "-qm",
            "x",
            prepare=lambda: clone.sh(f"echo {next(serial)} > README; git add README"),
        )

    ours, bare, python = paired(
        commit(hooked), commit(plain), command(plain, sys.executable, "-c", "pass"), runs=21
    )
    report(
        "A commit with no export, 500 sessions stored",
        "No hooks, plus a Python start",
        ours,
        bare + python,
        2,
    )

    automatic = new_clone(folder, "automatic")
    automatic.run("git-dsh", "install", "--no-host", "--auto")
    log = automatic.session()

    def work():
        automatic.agent(log.id, f"echo 'agent_line = {next(serial)}' >> README; git add README")

    ours, bare, python = paired(
        command(automatic, "git", "commit", "-qm", "x", prepare=work),
        commit(plain),
        command(plain, sys.executable, "-c", "pass"),
        runs=21,
    )
    report(
        "A commit of a session's change under `--auto`",
        "No hooks, plus a Python start",
        ours,
        bare + python,
        2,
    )

    clone, log = with_export(folder, "commit", 10)
    clone.run("git-dsh", "install", "--no-host")

    def grow():
        log.user("More").store(clone.home)
        clone.sh("git dsh save; git add -A")

    times = paired(
        command(clone, "git", "commit", "-qm", "x", prepare=grow), command(clone, "git-dsh", "check")
    )
    report("A commit of the export just saved", "Our `check`", *times, 0.4)


def browsing(folder):
    many, few = (new_clone(folder, name) for name in ("many", "few"))
    for clone, count in ((many, 2000), (few, 20)):
        for number in range(count):
            clone.session(title=f"Task {number}")
    times = paired(*(command(clone, "git-dsh", "sessions") for clone in (many, few)))
    report("`sessions`, 2,000 stored, titles cached", "20 stored", *times, None)

    logs = [workloads.session(few.root, megabytes) for megabytes in (50, 0.5)]
    for log in logs:
        log.store(few.home)
    words = ["git-dsh", "web", "--no-open"]
    with subprocess.Popen(words, cwd=few.root, env=few.env, stdout=subprocess.PIPE, text=True) as server:
        browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        home = browser.open(server.stdout.readline()).url
        times = paired(*(timed(partial(browser.open, f"{home}transcript?session={log.id}")) for log in logs))
        server.terminate()
    report("A page of a 50 MB transcript, after its first read", "Of 0.5 MB", *times, None)


class Worker:
    """The real worker, asked as the plugin asks it."""

    def __init__(self, clone):
        clone.run("git-dsh", "install")
        words = [sys.executable, "-I", "-m", "dsh_git.worker", clone.home]
        self.process = subprocess.Popen(words, env=clone.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.clone = clone

    def ask(self, op, tool, **arguments):
        about = {
            "session": "s",
            "agent": "s",
            "call": "c",
            "turn": 1,
            "home": str(self.clone.root),
            "cwd": str(self.clone.root),
        }
        request = {"id": 1, "op": op, "tool": tool, "args": arguments, "environment": self.clone.env, **about}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        while not (reply := json.loads(self.process.stdout.readline())):
            pass
        assert "error" not in reply, reply

    def call(self, tool, change=None, **arguments):
        """The seconds that tracking adds to one call."""
        before = timed(partial(self.ask, "before", tool, **arguments))()
        return before + timed(partial(self.ask, "after", tool, **arguments), change)()


def search(folder):
    clone, empty = new_clone(folder, "search"), new_clone(folder, "search-empty")
    for number in range(1000):
        log = Log(clone.root, f"Session {number}")
        for turn in range(5):
            log.user(f"Why does the cache miss in case {turn}?").assistant([f"A herd of {number}. " * 20])
        log.store(clone.home)
    clone.dsh("search", "--rebuild")
    pair = command(clone, "git-dsh", "search", "cache", "herd"), command(empty, "git-dsh", "list")
    report("`search`, 1,000 indexed sessions", "`list`, empty", *paired(*pair), 3)


def tracking(folder):
    for count, scan_limit in ((8_000, 0.75), (100_000, 0.9), (1_000, None)):
        clone = new_clone(folder, f"tracking-{count}")
        workloads.fill(clone, count)
        shadow_dir = clone.root.parent / "shadow.git"
        shadow = partial(
            clone.sh, "git add -A && git write-tree", env={"GIT_DIR": str(shadow_dir), "GIT_WORK_TREE": "."}
        )
        worker = Worker(clone)

        def change(clone=clone):
            clone.write({"d0/e0/f0.py": str(time.time())})

        def start_afresh(clone=clone):
            clone.sh("cd .git/dsh; rm -rf store.db borrowed journals")

        new_shadow = partial(clone.sh, f"rm -rf {shadow_dir}; git init -q --bare {shadow_dir}")
        first = paired(
            command(clone, "git-dsh", "track", "s", prepare=start_afresh), timed(shadow, new_shadow), runs=1
        )
        if count == 100_000:
            report("The first baseline, 100,000 files", "Shadow Git", *first, 0.25)
            sizes = (
                disk_use(clone.root / ".git/dsh"),
                int(clone.run("du", "-sk", shadow_dir).out.split()[0]) * 1024,
            )
            report("The same, on disk", "Shadow Git", *(size / 1e6 for size in sizes), 0.1, "MB")
        if scan_limit:
            tools = [
                partial(worker.call, "bash", change, command="x"),
                partial(worker.call, "write", change, file_path="d0/e0/f0.py"),
            ]
            shell, write, read, peer = paired(
                *tools, partial(worker.call, "read"), timed(shadow, change), runs=11
            )
            report(
                f"One scan around a shell call, {count:,} files", "Shadow Git", shell / 2, peer, scan_limit
            )
            report(f"Tracking `write`, {count:,} files", "Shadow Git", write, peer, 0.1)
            report(f"Tracking `read`, {count:,} files", "Shadow Git", read, peer, None)
        worker.process.stdin.close()
        worker.process.wait()

    def roll_back(count):
        clone = Clone(folder / f"tracking-{count}" / "app")
        edit = partial(clone.agent, "ten", "for file in d0/e1/*; do echo edited >> $file; done")
        return command(clone, "git-dsh", "rollback", "ten", "--yes", prepare=edit)

    report(
        "Rolling back 10 files among 100,000",
        "Among 1,000",
        *paired(roll_back(100_000), roll_back(1_000)),
        1.5,
    )


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (daily, panel, exports, text, refs, private, memory, commits, browsing, search, tracking)
    }
    if not shutil.which("kingfisher") and {"daily", "exports", "text"} & set(sys.argv[1:] or parts):
        sys.exit("kingfisher is not on PATH: pip install kingfisher-bin")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed copy is compiled.
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["KF_RULE_CACHE_DIR"] = f"{scratch}/rules"
        print("| Work | Beside | Ours | Theirs | Ratio | Target |\n|---|---|---|---|---|---|")
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
