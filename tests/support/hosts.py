"""Drives a real DSH host, which reaches nothing but the scripted model."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.systems import HOME_VARIABLES, IS_WINDOWS, SYSTEM_VARIABLES

_PACKAGES = "Lib/site-packages" if IS_WINDOWS else "lib/*/site-packages"
_FORMATS = {"0.1.2rc1": 0, "0.1.5rc1": 3, "0.2.1rc2": 4}


@dataclass(frozen=True)
class Release:
    version: str
    program: Path

    @property
    def format(self):
        return _FORMATS[self.version]


def releases():
    """The host in this environment, and one for each venv that DSH_GIT_TEST_HOSTS lists."""
    found = {}
    for venv in filter(None, [sys.prefix, *os.environ.get("DSH_GIT_TEST_HOSTS", "").split(os.pathsep)]):
        (record,) = Path(venv).glob(f"{_PACKAGES}/deepseek_harness_runtime_bin-*.dist-info")
        programs = record.parent.glob("deepseek_harness_runtime/runtime/deepseek-harness-sdk-runtime-*")
        version = record.stem.partition("-")[2]
        found[version] = Release(version, min(programs, key=lambda path: len(path.name)))
    return [found[version] for version in sorted(found)]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class HostError(Exception):
    pass


class Host:
    def __init__(self, release, clone, model, *arguments, mode="danger-full-access", cwd=""):
        clone.home.mkdir(exist_ok=True)
        self.cwd = str(clone.root / cwd)
        passed_on = ("PATH", "DSH_HOME", "KF_RULE_CACHE_DIR", *HOME_VARIABLES, *SYSTEM_VARIABLES)
        environment = {name: clone.env[name] for name in passed_on if name in clone.env} | {
            "TMPDIR": str(clone.user_home),
            "DSH_PERMISSION_MODE": mode,
            "DEEPSEEK_BASE_URL": model.url,
            "DEEPSEEK_API_KEY": "unused",
            "DSH_TELEMETRY_DISABLED": "1",
            "DSH_TELEMETRY_MODE": "DISABLED",
            "DSH_TELEMETRY_OTLP_URL": model.url,
        }
        self._errors = clone.user_home / "host-errors.txt"
        with open(self._errors, "wb") as errors:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(
                [release.program, "--profile", *arguments],
                cwd=self.cwd,
                env=environment,
                stdin=pipe,
                stdout=pipe,
                stderr=errors,
            )
        self._lines, self.received, self._serial = queue.SimpleQueue(), [], 0
        threading.Thread(target=self._listen, daemon=True).start()

    def decide(self):
        """The answer to a request for approval."""
        return {"outcome": "cancelled"}

    def _listen(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(None)

    def _write(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def wait_for(self, matches, start=0):
        """The index of the first message from `start` on that matches."""
        while True:
            while start >= len(self.received):
                if (line := self._lines.get(timeout=180)) is None:
                    raise HostError(self._errors.read_text(encoding="utf-8"))
                self.received.append(message := json.loads(line))
                if message.get("method") == "session/request_permission":
                    self._write(id=message["id"], result={"outcome": self.decide()})
            if matches(self.received[start]):
                return start
            start += 1

    def send(self, method, **params):
        self._serial += 1
        self._write(id=self._serial, method=method, params=params)
        return self._serial

    def answer(self, serial):
        message = self.received[self.wait_for(lambda one: one.get("id") == serial and "method" not in one)]
        if "error" in message:
            raise HostError(json.dumps(message["error"]))
        return message["result"]

    def call(self, method, **params):
        return self.answer(self.send(method, **params))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(15)
        finally:
            self.process.kill()
            self.process.stdin.close()


class Sdk(Host):
    """Makes sessions under ids of our choosing, and takes images."""

    def __init__(self, release, clone, model, profile="sdk", **options):
        super().__init__(release, clone, model, profile, **options)
        name = "deepseek-flash" if release.format else "deepseek-v4-flash"
        self.call("initialize", cwd=self.cwd, provider="deepseek-official", model=name)

    def prompt(self, session, text, *blocks):
        start = len(self.received)
        sent = self.call(
            "session/prompt", sessionId=session, contentBlocks=[{"type": "text", "text": text}, *blocks]
        )
        taken = self.wait_for(lambda one: sent["messageId"] in json.dumps(one.get("params")), start)
        self.wait_for(lambda one: one.get("params") == {"sessionId": session, "status": "idle"}, taken)

    def __exit__(self, *_):
        try:
            self.call("shutdown")
        finally:
            super().__exit__()


class Acp(Host):
    """Lists, resumes and cancels sessions."""

    def __init__(self, release, clone, model, **options):
        super().__init__(release, clone, model, "acp", **options)
        self.call("initialize", protocolVersion=1, clientCapabilities={})

    def sessions(self):
        return [row["sessionId"] for row in self.call("session/list")["sessions"]]

    def new(self):
        return self.call("session/new", cwd=self.cwd, mcpServers=[])["sessionId"]

    def resume(self, session):
        self.call("session/resume", sessionId=session, cwd=self.cwd, mcpServers=[])

    def start_prompt(self, session, text):
        return self.send("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}])

    def prompt(self, session, text):
        return self.answer(self.start_prompt(session, text))

    def cancel(self, session):
        self._write(method="session/cancel", params={"sessionId": session})


def add_plugin(repo, source):
    """Another plugin in the same host."""
    repo.write(
        {
            repo.home / "other/plugin.mjs": source,
            repo.home / "other/package.json": '{"name": "other", "version": "1.0.0"}',
        }
    )
    with open(repo.home / "cordis.patch.yml", "a") as file:
        file.write("- insert:\n    - {id: other, name: ./other/plugin.mjs}\n")
