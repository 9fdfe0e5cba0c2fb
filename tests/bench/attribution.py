"""Whose changes a rollback undoes, for real commands on real projects, while a person saves files.

    python -m tests.bench.attribution [FOLDER]

It downloads three projects and their tools into FOLDER. Each command runs untracked, to show which changes
are its own. It then runs tracked: alone, and while a person saves other files about eight times a second.
Both are repeated with the sampling of `/proc` turned off, as on macOS and Windows.
"""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tests.bench.attribution_commands import COMMANDS, EXTRA_FILES, PACKAGE_SCRIPTS
from tests.support.clones import Clone

EDITED_ENDINGS = (".py", ".js", ".c", ".h", ".md", ".rst")
HEADINGS = """\
| Kind | Alone: changes undone unasked | Alone: commands with no question | Saves | Asked about | Undone \
| Changes left with exit 0 |
|---|---|---|---|---|---|---|"""
# The product as it runs where the system does not count a process's writes.
WITHOUT_SAMPLING = """
from dsh_git import platforms
from dsh_git.cli.main import main
def unavailable(pid):
    raise OSError
platforms.require_write_counts = unavailable
main()
"""


def prepare(folder):
    """Returns the environment in which the tools are found."""
    tools = folder / "tools"
    path = os.pathsep.join(
        map(str, (tools / "bin", tools / "node_modules/.bin", Path(sys.executable).parent))
    )
    environment = {
        **os.environ,
        "PATH": f"{path}{os.pathsep}{os.environ['PATH']}",
        "NODE_PATH": str(tools / "node_modules"),
    }
    if (folder / "c").exists():
        return environment
    script = f"""
        {sys.executable} -m venv tools; pip install -q black isort pytest ruff build setuptools wheel
        pip install -q alembic bump2version cookiecutter django pyupgrade sphinx syrupy
        npm install --silent --prefix tools prettier@3 typescript@5 eslint@8 tape@5 jest@29 esbuild
        pip download -q --no-deps --no-binary toolz,xxhash toolz==0.12.1 xxhash==3.5.0
        npm pack --silent minimist@1.2.8
        for archive in *.tar.gz *.tgz; do tar xzf $archive; done
        mv toolz-0.12.1 python; mv package node; mv xxhash-3.5.0/deps/xxhash c"""
    subprocess.run(["sh", "-ec", script], cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return environment


def checkout(folder, project, place, environment):
    clone = Clone(shutil.copytree(folder / project, place / "project"))
    clone.env = environment | {
        "DSH_HOME": str(clone.home),
        "GIT_CONFIG_GLOBAL": str(clone.user_home / ".gitconfig"),
    }
    clone.git("init", "-q")
    clone.write(EXTRA_FILES[project])
    if project == "node":  # Its own development tools are in the shared folder.
        manifest = json.loads(clone.read("package.json"))
        del manifest["devDependencies"]
        clone.write({"package.json": json.dumps(manifest | {"scripts": PACKAGE_SCRIPTS}, indent=2)})
    clone.commit({".gitignore": "__pycache__/\nnode_modules/\n.venv/\n"})
    return clone


def changed(before, after):
    """A package counts as one change, and so does a new directory of caches."""
    paths = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
    inner = ("node_modules/", ".venv/", "__pycache__/", "_cache/")
    return {path for path in paths if not any(part in path.rpartition("/")[0] for part in inner)}


@dataclass
class Score:
    commands: int = 0
    own: int = 0
    undone_alone: int = 0
    commands_without_question: int = 0
    saves: int = 0
    saves_asked: int = 0
    saves_undone: int = 0
    left_with_success: int = 0

    def add(self, other):
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def row(self, title):
        share = f"{self.undone_alone} of {self.own} ({self.undone_alone / max(1, self.own):.0%})"
        unasked = f"{self.commands_without_question} of {self.commands}"
        cells = (
            title,
            share,
            unasked,
            self.saves,
            self.saves_asked,
            self.saves_undone,
            self.left_with_success,
        )
        return f"| {' | '.join(map(str, cells))} |"


def save_while(process, clone, files, chance):
    """Saves old files and new, in place or by a rename. Returns each with its time and its line."""
    saves = {}
    while process.poll() is None:
        name = files.pop() if files and chance.random() < 0.6 else f"note{len(saves)}.txt"
        path, comment = clone.root / name, "//" if name.endswith((".js", ".c", ".h")) else "#"
        line = f"\n{comment} by hand {len(saves)}\n".encode()
        old, target = (
            path.read_bytes() if path.exists() else b"",
            chance.choice([path, clone.root.parent / "saving"]),
        )
        target.write_bytes(old + line)
        target.replace(path)
        saves[name] = time.time_ns(), line.strip()
        time.sleep(chance.uniform(0.05, 0.2))
    return saves


def own_changes(folder, project, command, environment):
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        twin = checkout(folder, project, Path(scratch), environment)
        before = twin.tree()
        twin.run("bash", "-c", command)
        return changed(before, twin.tree())


def measure(clone, command, own, *, is_sampled, person_seed=None):
    """Run a command tracked and roll it back. With a seed, a person saves files meanwhile."""
    before = clone.tree()
    clock = clone.root.parent / "clock"
    clone.dsh("install", "--no-host")
    clone.dsh("track", "bench")
    program = ["git", "dsh"] if is_sampled else [sys.executable, "-I", "-c", WITHOUT_SAMPLING]
    # Lines of `date` would count as programs of the call, so the clock is the shell's own.
    timed = f"echo $EPOCHREALTIME > {clock}\n{command}\necho $EPOCHREALTIME >> {clock}"
    words = [*program, "track", "bench", "--", "bash", "-c", timed]
    silent = subprocess.DEVNULL
    saves = {}
    with subprocess.Popen(words, cwd=clone.root, env=clone.env, stdout=silent, stderr=silent) as process:
        if person_seed is not None:
            chance = random.Random(person_seed)
            files = sorted(path for path in before.keys() - own if path.endswith(EDITED_ENDINGS))
            chance.shuffle(files)
            saves = save_while(process, clone, files, chance)
    start, end = (float(moment) * 1e9 for moment in clock.read_text(encoding="utf-8").split())
    # A tool that read a file before the save and wrote it afterwards has lost that save by itself.
    saves = {
        name: save
        for name, save in saves.items()
        if clone.exists(name) and save[1] in (clone.root / name).read_bytes()
    }
    result = clone.dsh("rollback", "bench", "--yes", "--json", status=None)
    after = clone.tree()
    lost = [name for name, (_, line) in saves.items() if line not in (after.get(name, ("", b""))[1] or b"")]
    left = own & changed(before, after)
    setting = f"{'sampled' if is_sampled else 'unsampled'}, {'alone' if person_seed is None else 'shared'}"
    print(
        f"{command[:50]!r} {setting}: exit {result.status}, left {sorted(left)[:4]}, undid {lost}",
        file=sys.stderr,
    )
    score = Score(left_with_success=len(left) if result.status == 0 else 0)
    if person_seed is None:
        score.commands = 1
        score.own = len(own)
        score.undone_alone = len(own - left)
        score.commands_without_question = int(result.status == 0)
    score.saves = sum(start <= when <= end or name in lost for name, (when, _) in saves.items())
    score.saves_asked = len(saves.keys() & set(result.json["uncertain"]))
    score.saves_undone = len(lost)
    return score


def main():
    folder = Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp()).resolve()
    folder.mkdir(exist_ok=True)
    environment = prepare(folder)
    scores = defaultdict(Score)
    for seed, (kind, project, command) in enumerate(COMMANDS):
        own = own_changes(folder, project, command, environment)
        for is_sampled, person_seed in itertools.product((True, False), (None, seed)):
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                clone = checkout(folder, project, Path(scratch), environment)
                score = measure(clone, command, own, is_sampled=is_sampled, person_seed=person_seed)
            scores[is_sampled, kind].add(score)
            scores[is_sampled, "All"].add(score)
    for is_sampled in (True, False):
        print(f"\nSampling {'on' if is_sampled else 'off'}\n\n{HEADINGS}")
        for kind in (*dict.fromkeys(kind for kind, _, _ in COMMANDS), "All"):
            print(scores[is_sampled, kind].row(kind))


if __name__ == "__main__":
    main()
