"""The commands of the attribution benchmark, and the files that they need beside each project's own."""

SPLITTER = """\
import ast, pathlib
source = pathlib.Path("toolz") / ("dict" + "toolz.py")
for node in ast.parse(source.read_text(encoding="utf-8")).body:
    if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
        page = pathlib.Path("reference", node.name).with_suffix(".md")
        page.parent.mkdir(exist_ok=True)
        page.write_text(f"# {node.name}\\n\\n{ast.get_docstring(node)}\\n")
"""
LICENSER = """\
import pathlib, sys
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*.py")):
    path.write_text("# SPDX-License-Identifier: BSD-3-Clause\\n" + path.read_text(encoding="utf-8"))
"""
INDEXER = """\
import hashlib, json, pathlib, time
digests = {}
for path in sorted(pathlib.Path("toolz/curried").glob("*.py")):
    time.sleep(0.5)
    digests[path.name] = hashlib.sha256(path.name.encode()).hexdigest()
target = pathlib.Path("toolz", "manifest").with_suffix(".json")
target.write_text(json.dumps(digests))
print("Saved", len(digests), "entries")
"""
SNAPSHOT_TEST = """\
import toolz
def test_groups(snapshot):
    assert toolz.groupby(len, ["a", "bb"]) == snapshot
"""
PYTHON_TASKS = """\
fmt:
\tblack -q toolz/curried toolz/recipes.py
reference:
\t@python tools/split.py
test:
\tpython -m pytest -q toolz/tests/test_recipes.py
release-notes:
\tgit log --format=%s > NOTES.txt
clean-examples:
\trm -rf examples
"""
FIXTURES = """\
const fs = require('fs'), path = require('path'), parse = require('../index')
const folder = path.join(__dirname, '..', 'test', 'fixtures')
fs.mkdirSync(folder, { recursive: true })
for (const flag of ['a', 'b', 'c', 'd']) {
  fs.writeFileSync(path.join(folder, `${flag}.json`), JSON.stringify(parse([`-${flag}`])))
}
"""
RENAMER = """\
const fs = require('fs')
for (const name of fs.readdirSync('example')) fs.renameSync(`example/${name}`, `example/${name}.txt`)
"""
JEST_TESTS = """\
const parse = require('../index')
test('file', () => { expect(parse(['-x', '3'])).toMatchSnapshot() })
"""
JEST_INLINE = """\
const parse = require('../index')
test('inline', () => { expect(parse(['-y'])._).toMatchInlineSnapshot(`1`) })
"""
STAMPER = """\
#!/bin/sh
name=$(basename "$(ls xx*.h | head -1)" .h)
echo "#define BUILD 7" > "${name}_build.h"
"""

EXTRA_FILES = {
    "python": {
        "tools/split.py": SPLITTER,
        "tools/license.py": LICENSER,
        "tools/index.py": INDEXER,
        "checks/test_snapshot.py": SNAPSHOT_TEST,
        "Makefile": PYTHON_TASKS,
        ".bumpversion.cfg": "[bumpversion]\ncurrent_version = 1.0.0\n[bumpversion:file:VERSION]\n",
        "VERSION": "1.0.0\n",
        "template/cookiecutter.json": '{"name": "plugin"}',
        "template/{{cookiecutter.name}}/__init__.py": "",
        "template/{{cookiecutter.name}}/core.py": "NAME = '{{cookiecutter.name}}'\n",
        "template/{{cookiecutter.name}}/README": "{{cookiecutter.name}}\n",
    },
    "node": {
        "scripts/fixtures.js": FIXTURES,
        "scripts/rename.js": RENAMER,
        "spec/file.test.js": JEST_TESTS,
        "spec/inline.test.js": JEST_INLINE,
        "src/main.ts": "export const twice = (n: number) => 2 * n\n",
    },
    "c": {"stamp.sh": STAMPER},
}
PACKAGE_SCRIPTS = {
    "test": "tape test/bool.js",
    "bundle": "esbuild index.js --bundle --minify --outfile=browser/minimist.min.js",
    "fixtures": "node scripts/fixtures.js",
    "format": "prettier --write example index.js",
    "types": "tsc --declaration --emitDeclarationOnly --types node --outDir types src/main.ts || true",
    "clean": "rm -rf example",
}

SCRIPT = "Scripts that compute their paths"
SCAFFOLD = "Scaffolders"
SNAPSHOT = "Snapshot updaters"
TASK = "`make` and `npm run`"
CHAIN = "Chains"
COMMANDS = [
    (SCRIPT, "python", "python tools/split.py"),
    (SCRIPT, "python", "python tools/license.py toolz/sandbox"),
    (SCRIPT, "python", "python tools/index.py"),
    (SCRIPT, "python", "bump2version --allow-dirty minor"),
    (
        SCRIPT,
        "python",
        "pyupgrade --py311-plus --exit-zero-even-if-changed toolz/functoolz.py toolz/_sig*.py",
    ),
    (SCRIPT, "python", "python -m zipapp toolz -m utils:raises -o toolz.pyz"),
    (SCRIPT, "node", "node scripts/fixtures.js"),
    (SCRIPT, "node", "node scripts/rename.js"),
    (SCRIPT, "c", "sh stamp.sh"),
    (SCRIPT, "c", 'for h in xxh3*.h; do cp "$h" "old_${h%.h}.txt"; done'),
    (SCAFFOLD, "python", "django-admin startproject shop"),
    (SCAFFOLD, "python", "django-admin startapp polls"),
    (SCAFFOLD, "python", "alembic init migrations"),
    (SCAFFOLD, "python", "sphinx-quickstart -q -p toolz -a team manual"),
    (SCAFFOLD, "python", "sphinx-apidoc -q -o api toolz toolz/tests"),
    (SCAFFOLD, "python", "cookiecutter --no-input template"),
    (SCAFFOLD, "node", "mkdir packages && cd packages && npm init -y"),
    (SCAFFOLD, "c", "cargo new --vcs none --offline bindings"),
    (SNAPSHOT, "python", "python -m pytest -q checks --snapshot-update"),
    (SNAPSHOT, "node", "jest --rootDir spec --config '{}' -u file"),
    (SNAPSHOT, "node", "jest --rootDir spec --config '{\"prettierPath\":null}' -u inline"),
    (SNAPSHOT, "node", "jest --rootDir spec --config '{}' --ci=false file"),
    (TASK, "python", "make fmt"),
    (TASK, "python", "make reference"),
    (TASK, "python", "make release-notes"),
    (TASK, "python", "make fmt test"),
    (TASK, "c", "make xxhash.o CFLAGS=-O0"),
    (TASK, "node", "npm run bundle"),
    (TASK, "node", "npm run fixtures"),
    (TASK, "node", "npm run format"),
    (TASK, "node", "npm run types"),
    (TASK, "node", "npm run clean"),
    (CHAIN, "python", "python tools/split.py && python -m pytest -q toolz/tests/test_utils.py"),
    (
        CHAIN,
        "python",
        "isort -q toolz/curried && black -q toolz/curried && python -m pytest -q toolz/tests/test_curried.py",
    ),
    (CHAIN, "python", "mkdir legacy && git mv toolz/compatibility.py legacy/ && python -c 'import toolz'"),
    (CHAIN, "python", "cp setup.cfg setup.cfg.bak && sed -i s/flake8/ruff/ setup.cfg && make test"),
    (CHAIN, "node", "npm version --no-git-tag-version patch && npm test"),
    (CHAIN, "node", "npm run fixtures && npm test && tar czf fixtures.tgz test/fixtures"),
    (CHAIN, "node", "rm -r example && npm run bundle && wc -c browser/*"),
    (CHAIN, "c", "sh stamp.sh && cc -O0 -c xxhash.c && ar rcs libhash.a xxhash.o"),
]
