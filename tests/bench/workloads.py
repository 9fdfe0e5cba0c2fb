"""Sessions and repositories of the sizes that the benchmark needs."""

import json
import random
import sysconfig
from pathlib import Path

from tests.bench import real_text
from tests.support.logs import Log, pieces
from tests.support.secrets import token

_JAVASCRIPT = (
    (
        real_text.CODE,
        5,
        "npm:mongodb@6.8.0 npm:next-auth@4.24.7 npm:parse-server@7.2.0 npm:typeorm@0.3.20 npm:npm@10.8.2",
    ),
    (
        real_text.KINDS["Minified bundles"][0],
        3,
        "npm:swagger-ui-dist@5.17.14 npm:firebase@10.12.4 npm:parse@5.3.0",
    ),
    (
        real_text.KINDS["Translations"][0],
        2,
        "npm:@okta/okta-signin-widget@7.20.1 npm:generator-jhipster@8.6.0",
    ),
)


def javascript(folder):
    """Ten megabytes from packages that are full of words for secrets: code, bundles and translations."""
    return [
        text
        for pattern, megabytes, sources in _JAVASCRIPT
        for source in sources.split()
        for _name, text in real_text.texts_of(
            real_text.fetched(folder, source), pattern, megabytes * 1_000_000 // len(sources.split())
        )
    ]


def reading(cwd, texts, megabytes):
    """A session that reads these files."""
    log, room = Log(cwd, "A long read").user("Read them"), int(megabytes * 1e6)
    for number, text in enumerate(texts):
        if room > 0:
            log.tool("read", {"file_path": f"src/file{number}"}, text[:room])
            room -= len(text.encode())
    return log


def python():
    root = Path(sysconfig.get_path("stdlib"))
    paths = [
        path
        for path in sorted(root.rglob("*.py"))
        if not {"test", "tests", "site-packages", "idle_test"} & {*path.parts}
    ]
    return [path.read_text(errors="replace") for path in paths]


def _source_lines():
    return [line for text in python() for line in text.splitlines()]


def session(cwd, megabytes):
    """About 4,200 events a megabyte, as in format 0: streamed replies, and tools that read and write code.

    No two tool results are equal, so scanning each distinct text once gains nothing on them.
    """
    generator, lines = random.Random(1), _source_lines()
    words = [word for word in " ".join(lines[:60_000]).split() if word.isalpha()]
    log = Log(cwd, "A large session", version=0, id=f"session-{megabytes}").user(f"Deploy with {token()}")

    def code(count):
        start = generator.randrange(len(lines) - count)
        return "\n".join(
            f"{start + number}: {line}" for number, line in enumerate(lines[start : start + count])
        )

    size = 0
    while size < megabytes * 1e6:
        first = len(log.events)
        log.user(" ".join(generator.choices(words, k=20)))
        log.assistant(pieces(" ".join(generator.choices(words, k=60))))
        log.tool("read", {"file_path": f"src/file{first}.py"}, code(75))
        log.tool("write", {"file_path": f"src/file{first}.py", "content": code(20)}, "Updated")
        size += len(json.dumps(log.events[first:], separators=(",", ":")))
    return log


def fill(clone, count):
    """Source files of about 3 KB, ten to a directory, committed and packed."""
    generator, lines = random.Random(2), _source_lines()
    for number in range(count):
        start = generator.randrange(len(lines) - 80)
        clone.write(
            {
                f"d{number // 1000}/e{number // 10 % 100}/f{number}.py": "\n".join(
                    [f"# {number}", *lines[start : start + 80]]
                )
            }
        )
    clone.sh("git -c gc.auto=0 add -A; git -c gc.auto=0 commit -qm Fill; git -c pack.window=0 gc -q")


def team(clone, count):
    """So many teammates' sessions, each in a fetched ref with a journal, and in one commit's trailer."""

    def data(text):
        return f"data {len(text.encode())}\n{text}\n"

    def commit(ref, message, files):
        entries = "".join(f"M 100644 inline {name}\n{data(text)}" for name, text in files.items())
        return f"commit {ref}\ncommitter Ann <ann@example.com> 1800000000 +0000\n{data(message)}{entries}"

    stream = []
    for number in range(count):
        log = Log(title=f"Task {number}").user("Fix it").assistant(["Done. " * 500])
        path, line = f"d{number // 100}/f{number}.py", f"answer = compute_the_answer_for({number})\n"
        change = {
            "turn": 1,
            "tool": "write",
            "time": 1799999000,
            "certain": True,
            "type": "file",
            "name": path,
        }
        change |= {
            "action": "created",
            "owner": "session",
            "details": {},
            "before": "absent",
            "after": "file",
        }
        change |= {"patch": f"@@ -0,0 +1 @@\n+{line}", "blobs": ["", "1" * 40]}
        journal = json.dumps({"version": 1, "session": log.id, "changes": [change]})
        files = {
            f"session-task-{number}.json": json.dumps({"dshGit": {"version": 1}} | log.export()),
            "journal.json": journal,
        }
        stream.append(commit(f"refs/dsh/remotes/origin/sessions/{log.id}", "Save", files))
        stream.append(commit("refs/heads/team", f"Task {number}\n\nDsh-Session: {log.id}", {path: line}))
    clone.run("git", "fast-import", "--quiet", stdin="".join(stream).encode())
    clone.sh("git switch -q team; git pack-refs --all")
