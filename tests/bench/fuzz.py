"""Fuzzes one of our readers: python -m tests.bench.fuzz export|log|journal|redactor [libFuzzer options]

It needs atheris. Any exception but our own errors is a finding, and needs a test of its own.
"""

import io
import json
import random
import sys
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["dsh_git"]):
    from dsh_git.compression import zstd
    from dsh_git.errors import DshGitError
    from dsh_git.exports import export_scrub, reader
    from dsh_git.exports.document import Export
    from dsh_git.git import patches
    from dsh_git.host import images, imported_logs, logs, store
    from dsh_git.journal import private, shared
    from dsh_git.redaction.redactor import Rules, mask
    from dsh_git.review import transcripts
    from dsh_git.store import JournalFile

from tests.redaction.samples import CASES, PIECES
from tests.support import shapes
from tests.support.logs import Log
from tests.support.secrets import token

FOLDER = Path(tempfile.mkdtemp())
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2**70,
    1.5,
    "",
    "..",
    "\ud800",
    "\0",
    "x" * 300,
    [],
    {},
    [[]],
    [None],
    [{}],
    {"type": "image"},
]


def export(data):
    with suppress(DshGitError):
        reader.read_summary(io.BytesIO(data))
    if isinstance(document := reader.read(io.BytesIO(data)), Export):
        export_scrub.note_redactions(document, export_scrub.scrub(document, Rules(with_providers=False)))
        transcripts.describe(document, "", transcript=True)
        reader.read(io.BytesIO(b"".join(document.chunks())))
        imported_logs.adopt(document.logs, FOLDER, document.detail("directory"))
        images.omit(document.conversation, lambda _: False)


def log(data):
    for name, content in (
        ("session.jsonl.zstd", data),
        ("session.jsonl.zstd", zstd.compress(data)),
        ("session.jsonl", data),
    ):
        (path := FOLDER / name).write_bytes(content)
        store.LogStore.log_in(path.parent)
        for read in (logs.outline, logs.read):
            with suppress(DshGitError):
                read(path)


def journal(data):
    (path := FOLDER / "journal").write_bytes(
        b"".join(b"%08x %b\n" % (zlib.crc32(line), line) for line in data.split(b"\n"))
    )
    with suppress(DshGitError):
        private.read_file(None, JournalFile(path)).contents()
    for entry in shared.entries(shared.parse(data)):
        patches.apply(entry.patch or b"", b"a\nb\n", context=1)


def redactor(data):
    """A NUL byte parts two texts. Nothing may be raised, but for encodings past their limit."""
    with suppress(DshGitError):
        mask(data.decode(errors="replace").split("\0"), Rules(with_providers=False))


def seeds(target):
    if target is redactor:
        chance = random.Random(0)
        steps = (shapes.fill(case["steps"], shapes.make(case.get("shape", ""), chance)) for case in CASES)
        texts = ["\0".join(step if isinstance(step, str) else step[-1] for step in case) for case in steps]
        return [text.encode(errors="replace") for text in (*texts, *PIECES)]
    one = (
        Log(version=0)
        .user(f"password: {token()} %41\\n")
        .assistant(["a", "b"])
        .tool("read", {"a": 1}, "x", meta={"lines": [{}, {}]})
    )
    one.add("goal/change", {"goal": {"id": "g", "revision": 1}, "updatedAt": 1}).add(
        "subagent/catalog", {"childId": "c"}
    )
    one.add(
        "agent/inbox/spliced",
        {"target": "next-turn", "start": 0, "inserted": [{"type": "image", "attachment": {}}]},
    )
    one.add("working-directory/change", {"cwd": "/work/app/a"}, sourceEventSeqs=[[0, 1]])
    if target is export:
        child = one.child().user("x")
        details = {"version": 1, "directory": ".", "redactions": {"a": 1}}
        return [
            [one.export(dshGit=details, children=[{"session": child.header, "events": child.events}])],
            [Log().assistant(["a", token()]).export()],
        ]
    if target is log:
        packed = {"turn": 1, "step": 1, "index": 0, "dt": [1], "texts": ["a", "b"]}
        return [
            [
                {"type": "session", **one.header},
                *one.events,
                {"type": "text-chunks", "seq0": len(one.events), "time0": 1, "data": packed},
            ]
        ]
    call = {"turn": 1, "call": "c", "tool": "t", "time": 1.0, "certain": True}
    about = {"type": "file", "name": "a", "action": "x", "owner": "x", "details": {}}
    change = {"path": "a", "before": ["absent", 0, "", 0], "after": ["file", 420, "ab", 1]}
    baseline = {
        "type": "baseline",
        "version": 1,
        "session": "s",
        "worktree": "",
        "time": 1.0,
        "files": 1,
        "uncovered": {},
        "head": None,
    }
    row = {
        "before": "file",
        "after": "file",
        "patch": "@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline\n",
        "blobs": ["", ""],
    }
    lines = [
        baseline,
        {"type": "call", **call, "resources": [{**about, "change": change}]},
        {"type": "rollback", "undone": ["2.0"], "redone": []},
    ]
    return [lines, [{"version": 1, "changes": [call | about | row]}]]


def mutate(data, max_size, seed):
    """Byte mutations seldom leave valid JSON, so half the time a value is swapped for an odd one instead."""
    generator = random.Random(seed)
    with suppress(ValueError, RecursionError, IndexError):
        rows = [json.loads(line) for line in data.split(b"\n") if line]
        slots, waiting = [], list(rows)
        for value in waiting:
            if isinstance(value, dict | list):
                keys = list(value) if isinstance(value, dict) else range(len(value))
                slots += [(value, key) for key in keys]
                waiting += [value[key] for key in keys]
        if generator.random() < 0.5:
            container, key = generator.choice(slots)
            container[key] = generator.choice(ODD_VALUES)
            if generator.random() < 0.2:
                del container[key]
            return _lines(rows)[:max_size]
    return atheris.Mutate(data, max_size)


def _lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


if __name__ == "__main__":
    target = {"export": export, "log": log, "journal": journal, "redactor": redactor}[sys.argv[1]]
    (corpus := FOLDER / "corpus").mkdir()
    for number, rows in enumerate(seeds(target)):
        (corpus / str(number)).write_bytes(rows if target is redactor else _lines(rows))

    def run(data):
        with suppress(DshGitError):
            target(data)

    options = ["-max_total_time=600", "-timeout=10", f"-artifact_prefix={FOLDER}/", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], str(corpus), *options], run, custom_mutator=mutate)
    atheris.Fuzz()
