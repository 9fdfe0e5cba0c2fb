"""Whose changes a rollback undoes, for real commands on real projects, while a person saves files.

    python -m tests.bench.attribution [FOLDER]

It downloads three projects and their tools into FOLDER. Each command runs alone, to show which changes
are its own, and then tracked, while a person saves other files about eight times a second.
"""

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

from tests.support.clones import Clone

GENERATOR = """\
import pathlib, sys, time
time.sleep(1.5)
for path in sorted(pathlib.Path("toolz").glob("*.py")):
    target = pathlib.Path(sys.argv[1], path.stem + ".rst")
    target.parent.mkdir(exist_ok=True)
    target.write_text(f".. automodule:: toolz.{path.stem}\\n")
    if len(sys.argv) > 2:
        print("wrote", target)
"""
CODEMOD = """\
import pathlib, time
time.sleep(1.2)
for path in pathlib.Path("toolz").glob("*toolz.py"):
    path.write_text(path.read_text().replace("See Also", "See also"))
"""
BUNDLER = """\
const fs = require('fs')
setTimeout(() => fs.writeFileSync('bundle.js', fs.readFileSync('index.js')), 1200)
"""

TEST, FORMAT, PACKAGE, SCRIPT, SHELL, GIT = (
    "Tests and builds",
    "Formatters and fixers",
    "Package managers",
    "Scripts and generators",
    "Shell commands",
    "Git",
)
COMMANDS = [
    (TEST, "python", "python -m pytest -q"),
    (TEST, "python", "pytest -v toolz/tests/test_itertoolz.py"),
    (TEST, "python", "pytest -q --junitxml=junit.xml"),
    (TEST, "python", "pytest -q --doctest-modules toolz 2>&1 | tail -5"),
    (TEST, "python", "python -m compileall -q toolz"),
    (TEST, "python", "black --check ."),
    (TEST, "python", "ruff check ."),
    (TEST, "python", "python -m build --no-isolation --wheel"),
    (TEST, "node", "npm run tests-only"),
    (TEST, "node", "prettier --check ."),
    (TEST, "node", "tsc --allowJs --declaration --outDir dist index.js"),
    (TEST, "c", "make -j2 CFLAGS=-O0"),
    (TEST, "c", "make libxxhash.a CFLAGS=-O1"),
    (TEST, "c", "gcc -O2 -c xxhash.c"),
    (FORMAT, "python", "black toolz/sandbox toolz/itertoolz.py"),
    (FORMAT, "python", "black -q ."),
    (FORMAT, "python", "ruff format"),
    (FORMAT, "python", "ruff check --select I,UP --fix ."),
    (FORMAT, "python", "isort toolz"),
    (FORMAT, "node", "prettier --write ."),
    (FORMAT, "node", "prettier --write 'test/*.js' --log-level silent"),
    (FORMAT, "node", "eslint --no-eslintrc --rule 'quotes: [2, double]' --fix index.js example"),
    (PACKAGE, "node", "npm install --no-audit left-pad"),
    (PACKAGE, "node", "npm install --no-audit -D chalk@4"),
    (PACKAGE, "node", "npm pkg set description=shorter"),
    (PACKAGE, "node", "npm pack"),
    (PACKAGE, "python", "python -m venv .venv"),
    (PACKAGE, "python", "python -m venv .venv && .venv/bin/pip install -q requests"),
    (PACKAGE, "python", "pip freeze > requirements.txt"),
    (SCRIPT, "python", "python generate.py api -v"),
    (SCRIPT, "python", "python generate.py api"),
    (SCRIPT, "python", "python generate.py ."),
    (SCRIPT, "python", "python codemod.py"),
    (SCRIPT, "python", "python -c \"open('setup.cfg', 'a').write('# x')\""),
    (
        SCRIPT,
        "python",
        "python - <<'END'\nimport time\ntime.sleep(1.5)\nopen('toolz/new.py', 'w').write('x')\nEND",
    ),
    (SCRIPT, "python", "python -m pydoc -w toolz.recipes"),
    (SCRIPT, "node", "node bundle-it.js"),
    (SCRIPT, "node", "tsc --init"),
    (SHELL, "python", "sed -i s/seq/items/g toolz/recipes.py; sleep 2"),
    (SHELL, "python", "sed -i s/frequencies/tally/ toolz/*.py && pytest -q"),
    (SHELL, "python", "grep -rl unzip toolz --include=*.py | xargs sed -i s/unzip/split/g"),
    (SHELL, "python", "find toolz/curried -name '*.py' -exec sed -i '1i # curried' {} +"),
    (SHELL, "python", "mv toolz/sandbox toolz/lab; cp README.rst README.txt; sleep 1"),
    (SHELL, "node", "rm -r example; tar czf tests.tgz test; sleep 1"),
    (SHELL, "node", 'for file in test/n*.js; do cp "$file" "$file.orig"; done'),
    (GIT, "python", "git mv toolz/recipes.py toolz/cookbook.py"),
    (GIT, "python", "git checkout other -- toolz/utils.py"),
    (GIT, "python", "git cherry-pick other"),
    (GIT, "python", "git diff main other | git apply"),
    (GIT, "python", "git revert --no-edit HEAD"),
]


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
        npm install --silent --prefix tools prettier@3 typescript@5 eslint@8 tape@5 nyc@15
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
    clone.write(
        {"generate.py": GENERATOR, "codemod.py": CODEMOD}
        if project == "python"
        else {"bundle-it.js": BUNDLER}
    )
    clone.commit({".gitignore": "__pycache__/\nnode_modules/\n.venv/\n"})
    if project == "node":  # Its own development tools are in the shared folder.
        clone.sh("npm pkg delete devDependencies scripts.prepack scripts.prepare; git commit -qam Trim")
    if project == "python":
        clone.sh(
            "git switch -qc other; echo '# other' >> toolz/utils.py; git commit -qam Other; git switch -"
        )
        clone.commit({"CHANGES": "Nothing yet\n"})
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
    own_undone: int = 0
    saves: int = 0
    saves_undone: int = 0
    saves_asked: int = 0

    def add(self, other):
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def row(self, title):
        share = f"{self.own_undone} of {self.own} ({self.own_undone / max(1, self.own):.0%})"
        cells = (title, self.commands, share, self.saves, self.saves_asked, self.saves_undone)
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


def measure(folder, project, command, environment, seed):
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        twin, clone = (checkout(folder, project, Path(scratch, name), environment) for name in "ab")
        before, clock, chance = clone.tree(), Path(scratch, "clock"), random.Random(seed)
        twin.run("bash", "-c", command, status=None)
        own = changed(before, twin.tree())
        files = sorted(
            path for path in before.keys() - own if path.endswith((".py", ".js", ".c", ".h", ".md", ".rst"))
        )
        chance.shuffle(files)
        clone.dsh("install", "--no-host")
        clone.dsh("track", "bench")
        timed = f"date +%s%N > {clock}\n{command}\ndate +%s%N >> {clock}"
        words = ["git", "dsh", "track", "bench", "--", "bash", "-c", timed]
        with subprocess.Popen(
            words, cwd=clone.root, env=clone.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            saves = save_while(process, clone, files, chance)
        start, end = map(int, clock.read_text().split())
        # A tool that read a file before the save and wrote it afterwards has lost that save by itself.
        saves = {
            name: save
            for name, save in saves.items()
            if clone.exists(name) and save[1] in (clone.root / name).read_bytes()
        }
        report = clone.dsh("rollback", "bench", "--yes", "--json", status=None).json
        after = clone.tree()
    lost = [name for name, (_, line) in saves.items() if line not in (after.get(name, ("", b""))[1] or b"")]
    left = own & changed(before, after)
    during = sum(start <= when <= end or name in lost for name, (when, _) in saves.items())
    print(f"{command[:60]!r}: left {sorted(left)[:4]}, undid {lost}", file=sys.stderr)
    return Score(
        1, len(own), len(own - left), during, len(lost), len(saves.keys() & set(report["uncertain"]))
    )


def main():
    (folder := Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp()).resolve()).mkdir(exist_ok=True)
    environment, scores, total = prepare(folder), defaultdict(Score), Score()
    for seed, (kind, project, command) in enumerate(COMMANDS):
        score = measure(folder, project, command, environment, seed)
        scores[kind].add(score)
        total.add(score)
    print("| Kind | Commands | Own changes undone unasked | Saves | Saves asked about | Saves undone |")
    print(
        "|---|---|---|---|---|---|",
        *(score.row(kind) for kind, score in scores.items()),
        total.row("All"),
        sep="\n",
    )


if __name__ == "__main__":
    main()
