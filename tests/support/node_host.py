"""A host's JavaScript under plain Node, as npm would install it."""

import http.cookiejar
import json
import mmap
import os
import re
import shlex
import urllib.request
import uuid

import filelock

from tests.support.hosts import Host, HostError, Release, wait_until


def _section(data, name):
    """A name and then its bytes, each after its length."""
    start = data.find(len(name).to_bytes(8, "little") + name) + 8 + len(name)
    return start + 8, int.from_bytes(data[start : start + 8], "little")


def unpacked(release, folder):
    """A release whose program starts Node. All test processes share the folder."""
    with filelock.FileLock(f"{folder}.lock"):
        if not (starter := folder / "start").exists():
            with (
                open(release.program, "rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
            ):
                archive, (start, size) = (
                    _section(data, b"__pkg_archive__")[0],
                    _section(data, b"__pkg_manifest__"),
                )
                for name, (offset, length) in json.loads(data[start : start + size])["offsets"].items():
                    (path := folder / name.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(data[archive + offset : archive + offset + length])
                    path.chmod(0o755)
            packages = min(folder.glob("**/node_modules/@deepseek-ai"), key=lambda path: len(path.parts))
            # 0.2.1 holds this one only where its workspace controller cannot find it.
            if not (picker := packages / "dsh-host-directory-picker").exists():
                picker.symlink_to(next(packages.glob(f"**/{picker.name}")))
            entry = packages / "dsh/lib/bin.js"
            starter.write_text(
                f'#!/bin/sh\nexec {shlex.join([os.environ["DSH_GIT_TEST_NODE"], str(entry)])} "$@"\n',
                encoding="utf-8",
            )
            starter.chmod(0o755)
    return Release(release.version, starter)


class Web(Host):
    """Talks to the web profile as its page does."""

    def __init__(self, release, clone, model, **options):
        super().__init__(release, clone, model, "web", "--port", "0", "--no-open", **options)
        while not (
            address := re.search(rb"http://127\.0\.0\.1:\d+\S*", self._lines.get(timeout=120) or b"!")
        ):
            assert self.process.poll() is None, self._errors.read_text(encoding="utf-8")
        self._browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        )
        self.address = address[0].decode()
        self._browser.open(self.address).close()
        self.origin = re.match(r"http://[^/?]+", address[0].decode())[0]

    def call(self, method, **arguments):
        body = {
            "type": "client-request",
            "rpcId": str(uuid.uuid4()),
            "method": method,
            "payload": {"args": arguments},
        }
        headers = {"content-type": "application/json"}
        request = urllib.request.Request(f"{self.origin}/api/{method}", json.dumps(body).encode(), headers)
        with self._browser.open(request) as response:
            result = json.load(response)["result"]
        if not result["ok"]:
            raise HostError(result)
        return result["value"]

    def sessions(self):
        return {row["sessionId"]: row for row in self.call("session/list", _request={})["items"]}

    def prompt(self, session, text, model):
        content, asked = [{"type": "text", "text": text}], len(model.requests)
        request = {"requestId": str(uuid.uuid4()), "sessionId": session, "mode": "queue", "content": content}
        self.call("session/prompt", request=request)
        wait_until(lambda: len(model.requests) > asked and not self.sessions()[session]["running"])

    def command(self, session, line):
        return self.call("commands/execute", agentId=session, line=line, submittedAttachments=[])["result"]
