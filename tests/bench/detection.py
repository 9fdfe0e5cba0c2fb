"""Measures redaction: python -m tests.bench.detection [--seed N] [--verbose]

Kingfisher's CLI and detect-secrets are compared if they are on PATH. They do not redact, so what they
report is replaced in the raw file, in such a way that the file stays valid wherever that is possible.
"""

import argparse
import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path

from tests.bench import corpus, scoring
from tests.support.logs import Log

_DETECT_SECRETS = """
import json, sys
from detect_secrets import SecretsCollection
from detect_secrets.settings import default_settings, get_settings
with default_settings():
    get_settings().disable_filters("detect_secrets.filters.common.is_ignored_due_to_verification_policies")
    found = SecretsCollection()
    found.scan_file(sys.argv[1])
print(json.dumps([secret.secret_value for _, secret in found]))
"""


def _run(*words, cwd=None):
    return subprocess.run(words, cwd=cwd, capture_output=True, text=True).stdout


def _replace(path, values):
    text = path.read_text(encoding="utf-8")
    for value in sorted(filter(None, values), key=len, reverse=True):
        replaced = text.replace(value, "REDACTED")
        try:
            json.loads(replaced)
            text = replaced
        except ValueError:
            # Try again without the escapes at its ends, as a careful person would.
            text = text.replace(max(value.split("\\"), key=len).lstrip("n").strip('"') or value, "REDACTED")
    path.write_text(text)


def ours(path):
    _run(sys.executable, "-m", "dsh_git", "redact", path.name, cwd=path.parent)


def kingfisher(path):
    options = ("--no-validate", "--no-update-check", "--no-dedup", "--format", "jsonl")
    rows = [
        json.loads(line)
        for line in _run("kingfisher", "scan", path, *options).splitlines()
        if line.startswith("{")
    ]
    _replace(path, [row["finding"]["snippet"] for row in rows if "finding" in row])


def detect_secrets(path):
    """Through its library, with verification off as under --no-verify: its CLI prints only hashes."""
    python = Path(shutil.which("detect-secrets")).with_name("python")
    _replace(path, json.loads(_run(python, "-c", _DETECT_SECRETS, path)))


def one_event_a_line(log):
    head = json.dumps({**log.export(), "events": []})[:-2]
    return head + "\n" + ",\n".join(map(json.dumps, log.events)) + "\n]}\n"


def measure(redact, seed, folder, verbose):
    totals = Counter()
    for case in corpus.cases(seed):
        (path := folder / "export.json").write_text(one_event_a_line(case.log))
        redact(path)
        counts, leaked, altered = scoring.score(case, path.read_text(encoding="utf-8"))
        totals += counts
        for miss in (*leaked, *altered) if verbose else ():
            print("  ", miss)
    removed, altered = 1 - totals["leaked"] / totals["secrets"], totals["altered"] / totals["look_alikes"]
    print(
        f"{redact.__name__}: removed {removed:.1%} of {totals['secrets']} secrets "
        f"({len(corpus.KINDS)} kinds, {len(corpus.SETTINGS)} settings), ",
        end="",
    )
    print(
        f"altered {altered:.1%} of {totals['look_alikes']} look-alikes, "
        f"damaged {totals['damaged']} of {totals['files']} files"
    )


def false_findings(folder, verbose, megabytes=20):
    """Half from the standard library and half from installed packages, leaving out their tests."""
    for name in ("stdlib", "purelib"):
        root = Path(sysconfig.get_path(name))
        skipped = {"test", "tests", "idle_test", "site-packages", "dsh_git"}
        paths = [path for path in sorted(root.rglob("*.py")) if not skipped & {*path.relative_to(root).parts}]
        corpus.Maker(0).shuffle(paths)
        log, size = Log(), 0
        while paths and size < megabytes * 500_000:
            text = (source := paths.pop()).read_text(errors="replace")
            log.tool("read", {"file_path": str(source)}, text)
            size += len(text)
        (path := folder / "code.json").write_text(one_event_a_line(log))
        ours(path)
        export = json.loads(path.read_text(encoding="utf-8"))
        found = sum(export.get("dshGit", {}).get("redactions", {}).values())
        print(f"{name}: {found} false findings in {size / 1e6:.1f} MB")
        for before, after in zip(log.events, export["events"], strict=True) if verbose else ():
            lines = ("\n".join(scoring.strings(event)).splitlines() for event in (before, after))
            for old, _ in [pair for pair in zip(*lines, strict=False) if pair[0] != pair[1]][:3]:
                print("  ", old.strip()[:150])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="list each miss of ours")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(ours, options.seed, Path(folder), options.verbose)
        for peer, program in ((kingfisher, "kingfisher"), (detect_secrets, "detect-secrets")):
            if shutil.which(program):
                measure(peer, options.seed, Path(folder), verbose=False)
        false_findings(Path(folder), options.verbose)


if __name__ == "__main__":
    main()
