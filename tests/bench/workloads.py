"""Sessions and repositories of the sizes that the benchmark needs."""

import json
import random
import sysconfig
from pathlib import Path

from tests.support.logs import Log, pieces
from tests.support.secrets import token


def _source_lines():
    root = Path(sysconfig.get_path("stdlib"))
    paths = [
        path
        for path in sorted(root.rglob("*.py"))
        if not {"test", "tests", "site-packages", "idle_test"} & {*path.parts}
    ]
    return [line for path in paths for line in path.read_text(errors="replace").splitlines()]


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
