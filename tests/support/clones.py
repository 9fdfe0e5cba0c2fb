"""A person's clone, with their own home and DSH home."""

import json
import os
import shlex
import stat
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.support.hosts import wait_until
from tests.support.logs import Log, read_log, stored_logs
from tests.support.running import Result, decoded, run_dsh
from tests.support.systems import HOME_VARIABLES, open_terminal


class Clone:
    def __init__(self, root, person="author"):
        self.root = Path(root)
        self.user_home = self.root.parent / f"{person}-home"
        self.user_home.mkdir(parents=True, exist_ok=True)
        self.home = self.user_home / ".dsh"
        self.root.mkdir(parents=True, exist_ok=True)
        config = f"[user]\nname = {person}\nemail = {person}@example.com\n[init]\ndefaultBranch = main\n"
        (self.user_home / ".gitconfig").write_text(
            config + '[protocol "file"]\nallow = always\n', encoding="utf-8"
        )
        self.env = {**os.environ, "DSH_HOME": str(self.home)}
        self.env |= dict.fromkeys(HOME_VARIABLES, str(self.user_home))

    def run(self, *words, status=0, cwd="", stdin=b"", env=None):
        done = subprocess.run(
            [*map(str, words)],
            cwd=self.root / cwd,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
        )
        result = Result(done.returncode, decoded(done.stdout), decoded(done.stderr))
        assert status in (None, result.status), result.text
        return result

    def git(self, *args, **options):
        return self.run("git", *args, **options).out.rstrip("\n")

    def sh(self, script, **options):
        return self.run("sh", "-ec", script, **options)

    def dsh(self, *args, status=0, cwd="", env=None, fault=None):
        result = run_dsh(args, self.root / cwd, self.env | (env or {}), fault)
        assert status in (None, result.status), result.text
        return result

    def write(self, contents):
        for name, content in contents.items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def exists(self, name):
        return os.path.lexists(self.root / name)

    def commit(self, contents=None, message="Change", *options):
        self.write(contents or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message, *options)
        return self.git("rev-parse", "HEAD")

    def agent(self, session, script="", *, writes=None):
        """One tracked turn."""
        if not (self.root / self.git("rev-parse", "--git-common-dir") / "dsh" / "install.json").exists():
            self.dsh("install", "--no-host")
        lines = [
            f"printf %s {shlex.quote(text)} > {shlex.quote('./' + name)}"
            for name, text in (writes or {}).items()
        ]
        return self.dsh("track", session, "--", "sh", "-ec", "\n".join([*lines, script]))

    @contextmanager
    def during(self, session, before="", after=""):
        """A tracked turn that runs `before`, waits for the block to end, and then runs `after`."""
        self.dsh("install", "--no-host")
        gate = Path(tempfile.mkdtemp(dir=self.root.parent))
        spelled = shlex.quote(gate.as_posix())
        wait = f"echo > {spelled}/reached; until [ -e {spelled}/open ]; do sleep 0.02; done"
        with ThreadPoolExecutor() as pool:
            turn = pool.submit(self.agent, session, "\n".join([before, wait, after]))
            try:
                wait_until(lambda: (gate / "reached").exists() or turn.done())
                time.sleep(0.1)  # As a person would, clear of the moments in which the call writes.
                yield
                time.sleep(0.1)
            finally:
                (gate / "open").touch()
            turn.result()

    def on_terminal(self, *args, typed):
        """Run `git dsh` with a terminal for its input and its messages."""
        keyboard, terminal = open_terminal()
        os.write(keyboard, typed.encode())
        with open(keyboard, "rb", buffering=0) as screen, open(terminal) as device:
            words = ["git", "dsh", *args]
            done = subprocess.run(
                words, cwd=self.root, env=self.env, stdin=device, stderr=device, stdout=subprocess.PIPE
            )
            return Result(done.returncode, done.stdout.decode(), screen.read(1 << 16).decode())

    def age_store(self, days):
        """As if everything in the private store had been written that long ago."""
        for path in (self.root / ".git/dsh").rglob("*.json*"):
            os.utime(path, (then := path.stat().st_mtime - days * 86400, then))

    def session(self, prompt="Please fix it", title="Fix the login bug", **options):
        """A session in this person's DSH."""
        log = Log(self.root, title, **options).user(prompt).assistant(["Done", "."])
        log.store(self.home)
        return log

    def continues(self, source, prompt):
        """Load an export, and add a turn to the copy."""
        (loaded,) = self.dsh("load", source, "--json").json["results"]
        log = Log(title=None)
        header, log.events = read_log(path := stored_logs(self.home)[loaded["id"]])
        log.header = {key: value for key, value in header.items() if key != "type"}
        log.turn = sum(event["type"] == "turn/start" for event in log.events)
        assert log.user(prompt).store(self.home) == path
        return log

    def exports(self):
        return sorted(
            path for path in (self.root / ".dsh-sessions").glob("*") if path.name != ".gitattributes"
        )

    def export(self):
        (path,) = self.exports()
        return json.loads(path.read_bytes())

    def tree(self):
        """Every path outside .git, with its kind, mode and bytes."""
        found = {}
        for directory, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (Path(directory, name) for name in (*folders, *names)):
                mode = path.lstat().st_mode
                content = (
                    os.readlink(path)
                    if stat.S_ISLNK(mode)
                    else path.read_bytes()
                    if stat.S_ISREG(mode)
                    else None
                )
                found[str(path.relative_to(self.root))] = (oct(mode), content)
        return found

    def objects(self, repository=""):
        """The contents of every Git object, reachable or not."""
        return self.git("cat-file", "--batch-all-objects", "--batch", cwd=repository)

    def clone_as(self, person, *options, folder=None):
        other = Clone(self.root.parent / (folder or person), person)
        other.git(
            "clone",
            "-q",
            *options,
            f"file://{self.git('remote', 'get-url', 'origin').removeprefix('file://')}",
            ".",
        )
        return other
