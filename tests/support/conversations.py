"""Conversations that several tests have with a real host."""

import base64
import re
import struct
import zlib

from tests.support.hosts import Acp, Sdk
from tests.support.logs import Log, read_log, stored_logs
from tests.support.model import Reply, bash, call

SESSION = "session-aaaaaaaa-1111-4111-8111-000000000001"


def png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 32, 32, 8, 2, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"IDAT", zlib.compress((b"\0" + b"\xff\0\0" * 32) * 32))
        + chunk(b"IEND", b"")
    )


def work(release, clone, model):
    """Parallel calls, reasoning, a failed call, a subagent, a cut-off turn and an image."""
    reads = [("read", {"file_path": "README"}), ("read", {"file_path": "absent"})]
    model.script = {
        "FIRST": [
            Reply("Looking.", reads, "Two at once."),
            call("subagent", description="Ask", prompt="CHILD look", run_in_background=False),
            Reply("Answered."),
        ],
        "CHILD": [Reply("The child's report.")],
        "SECOND": [Reply("This is cut off", cut_off=True)],
        "THIRD": [Reply("Third answer.")],
    }
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png()).decode()}
    with Sdk(release, clone, model) as host:
        host.prompt(SESSION, "FIRST")
        host.prompt(SESSION, "SECOND")
        host.prompt(SESSION, "THIRD", *([image] if release.format else []))


def resume_twice(release, clone, model, session, **options):
    for prompt in ("FOURTH", "FIFTH"):
        with Acp(release, clone, model, **options) as host:
            host.resume(session)
            host.prompt(session, prompt)


def assert_in_order_and_paired(model, words):
    history = model.last_history
    assert re.search(".*".join(map(re.escape, words)), history), history
    asked = re.findall(r'"id": "(call_\d+)"', history)
    assert asked == re.findall(r'"tool_(?:use|call)_id": "(call_\d+)"', history)


def load(clone, *arguments):
    return clone.dsh("load", *arguments, "--json").json["results"][0]


def compacted(release, repo, model):
    """Three turns. A summary then replaces the first two, and a fourth turn follows."""
    model.script = {"OLD": [bash("echo old output")], "LAST": [bash("touch made")]}
    with Acp(release, repo, model) as host:
        session = host.new()
        for prompt in ("OLD one", "ALSO old", "KEPT"):
            host.prompt(session, prompt)
    log = Log(title=None)
    header, log.events = read_log(stored_logs(repo.home)[session])
    log.header = {key: value for key, value in header.items() if key != "type"}
    rows, log.events = log.events, [None] * (max(row.get("seq", 0) for row in log.events) + 1)
    end = [row["seq"] for row in rows if row["type"] == "turn/end"][1]
    hidden = [
        row["seq"]
        for row in rows
        if "surfaceOp" in row and row["seq"] < end and row["type"] != "system/message"
    ]
    keys = ("startSeq", "endSeq") if release.format else ("start", "end")
    source = {"kind": "plugin:test"} if release.format == 4 else {"kind": "plugin", "plugin": "test"}
    summary = {"role": "user", "id": "s", "source": source, "content": [{"type": "text", "text": "SUMMARY"}]}
    operation = {"op": "replace", keys[0]: hidden[0], keys[1]: hidden[-1]}
    log.add("user/message", summary, surfaceOp=operation, sourceEventSeqs=hidden)
    log.store(repo.home, rows=[*rows, log.events[-1]])
    with Acp(release, repo, model) as host:
        host.resume(session)
        host.prompt(session, "LAST")
    assert "OLD" not in model.last_history
    return session
