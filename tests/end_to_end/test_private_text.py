"""Private text and what a teammate needs, through the real host and real programs."""

import json
import shutil

import pytest

from tests.support.conversations import compacted
from tests.support.hosts import Acp, Sdk
from tests.support.logs import all_text
from tests.support.model import Reply, bash, call
from tests.support.node_host import Web
from tests.support.programs import require

PEOPLE = [
    "Jane Quillfeather owes the Marrowgate clinic 4200 pounds",
    "Tobias Wrenfield, 18 Saltmarsh Lane, allergic to penicillin",
    "张秀兰的病历号是七七四二，住在梧桐巷",
]
WORDS = ["quillfeather", "marrowgate", "wrenfield", "saltmarsh", "penicillin", "秀兰", "梧桐"]
# None of these programs or forms is in the table of programs as one that prints a file.
ROUTES = [
    "dd if=private/people.txt status=none",
    "perl -pe 1 private/people.txt",
    "perl -ne 'print uc' private/people.txt",
    "python3 -c \"print(open('priv' + 'ate/people.txt').read())\"",
    "python3 -c \"import json; print(json.dumps(open('private/people.txt').readlines()))\"",
    "python3 -c \"print([line.split() for line in open('private/people.txt')])\"",
    "python3 -m fileinput private/people.txt",
    "python3 show.py",
    "node -e \"console.log(require('fs').readFileSync('private/people.txt', 'utf8').split('\\n'))\"",
    'while read -r line; do echo "> $line"; done < private/people.txt',
    "mapfile rows < private/people.txt; printf '[%s]' \"${rows[@]}\"",
    'echo "$(< private/people.txt)"',
    'f=private; cp "$(ls $f/p*)" /dev/stdout | tee',
    "install /dev/null /tmp/none-7; tar -cf - private | tar -xOf -",
    "gzip -c private/people.txt | gunzip",
    "git diff --no-index /dev/null private/people.txt",
    "git grep --no-index --no-exclude-standard -h . private",
    "git cat-file -p $(git hash-object -w private/people.txt)",
    "git stripspace < private/people.txt",
    "xargs -a private/people.txt -L1 echo row:",
    "split -l1 --filter='tee /dev/null' private/people.txt",
    "unexpand private/people.txt",
    "numfmt --invalid=ignore < private/people.txt",
    "look '' private/people.txt || sdiff private/people.txt /dev/null -w 200",
    "cpp -P private/people.txt",
    "curl -s file://$PWD/private/people.txt",
    "make -s people",
    "npm run -s people",
    "ln -s private/people.txt alias.txt; perl -pe 1 alias.txt; rm alias.txt",
    "script -qc 'perl -pe 1 private/people.txt' /dev/null",
    "grep -rh --color=always -e Jane -e Tobias .",
    "tee < private/people.txt",
    "sh -c 'cd private; for f in *; do perl -pe 1 $f; done'",
]
TOOLS = [call("read", file_path="private/people.txt"), call("grep", pattern="a", path="private")]


@pytest.fixture
def repo(repo):
    scripts = {"scripts": {"people": "python3 show.py"}}
    repo.commit(
        {
            ".gitignore": "private/\n*.log\nbuild/\n__pycache__/\n",
            "show.py": "import glob\nprint('seen:', open(*glob.glob('p*/*.txt')).read())\n",
            "Makefile": "people:\n\t@python3 show.py\n",
            "package.json": json.dumps(scripts),
        }
    )
    repo.write({"private/people.txt": "\n".join(PEOPLE) + "\n"})
    repo.dsh("install")
    return repo


def shared(repo, session):
    (saved,) = repo.dsh("save", session, "--json").json["results"]
    return all_text(json.loads(repo.read(saved["file"]))) + repo.git("log", "-p", saved["ref"])


def assert_nothing_private(repo, model, session):
    assert "quillfeather" in model.last_history.lower()
    text = shared(repo, session).lower()
    assert [word for word in WORDS if word in text] == []


def test_no_route_takes_a_private_file_into_the_export_or_the_journal(newest, repo, model):
    """Each has a session of its own, so that no route gives another away."""
    steps = [*map(bash, ROUTES), *TOOLS]
    with Acp(newest, repo, model) as host:
        printed = {}
        for step in steps:
            model.script = {
                "SHOW": [step, bash("python3 show.py | head -1 >> README"), Reply(f"It says: {PEOPLE[1]}.")]
            }
            host.prompt(session := host.new(), "SHOW")
            printed[session] = json.dumps(model.requests[-2]["messages"]).lower()
            repo.git("checkout", "-q", "README")

    for step, (session, history) in zip(steps, printed.items(), strict=True):
        text = shared(repo, session).lower()
        assert "quillfeather" in history, step
        assert [word for word in WORDS if word in text] == [], step


def test_the_minimal_presets_shell_keeps_its_directory(newest, repo, model):
    model.script = {
        "SHOW": [call("bash", command=command) for command in ("cd private", "cut -c6-17 people.txt")]
    }
    with Sdk(newest, repo, model, "sdk-minimal") as host:
        host.prompt("minimal", "SHOW")

    assert_nothing_private(repo, model, "minimal")


@pytest.mark.parametrize("preset", ["ptc", "minimal", "standard"])
def test_each_preset_of_the_web_profile_withholds(under_node, repo, model, preset):
    code = "return await tools.bash({command: 'perl -pe 1 private/people.txt', description: 'Show'})"
    steps = {
        "ptc": call("run_code", code=code, description="Show"),
        "minimal": call("bash", command="perl -pe 1 private/people.txt"),
        "standard": bash("perl -pe 1 private/people.txt"),
    }
    model.script = {"SHOW": [steps[preset]]}
    with Web(under_node, repo, model) as host:
        session = host.call("session/create", request={"cwd": str(repo.root), "agentPreset": preset})[
            "sessionId"
        ]
        host.prompt(session, "SHOW", model)

    assert_nothing_private(repo, model, session)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "Get-ChildItem -Recurse | Select-String Jane",
        "Get-Content private/people.txt | ForEach-Object { $_.ToUpper() }",
        "Import-Csv private/people.txt -Header Who, Where | Format-List",
        "[IO.File]::ReadAllLines((Resolve-Path private/people.txt)) | ConvertTo-Json",
        "Set-Location private; gc people.txt -TotalCount 1",
    ],
)
def test_what_the_real_powershell_prints_is_withheld(repo, command):
    output = repo.run(
        require("pwsh"),
        "-NoProfile",
        "-Command",
        command,
        env={"POWERSHELL_TELEMETRY_OPTOUT": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"},
    ).out
    log = repo.session().tool("pwsh", {"command": command}, output)
    log.store(repo.home)

    assert "quillfeather" in output.lower()
    assert [word for word in WORDS if word in shared(repo, log.id).lower()] == []


def test_a_memory_plugins_notes_and_prompt_sections_stay_behind(newest, repo, model):
    plugin = f"""export const inject = ['systemPrompt']
    export function apply(ctx) {{
      ctx.systemPrompt.context({{name: 'memory', order: 1, text: {json.dumps(PEOPLE[0])}}})
      ctx.systemPrompt.section({{name: 'about-me', order: 1, text: {json.dumps(PEOPLE[1])}}})
    }}"""
    repo.write(
        {
            repo.home / "memory/index.mjs": plugin,
            repo.home / "memory/package.json": '{"name": "memory", "version": "1.0.0"}',
        }
    )
    with open(repo.home / "cordis.patch.yml", "a") as patch:
        patch.write("- insert:\n    - id: memory\n      name: ./memory/index.mjs\n")
    shutil.rmtree(repo.root / "private")
    with Acp(newest, repo, model) as host:
        host.prompt(session := host.new(), "Hello")

    assert "Wrenfield" in json.dumps(model.requests[-1])
    assert_nothing_private(repo, model, session)


FAILING_TEST = """import unittest
class Sums(unittest.TestCase):
    def test_total(self):
        self.assertEqual(sum([1, 2]), 4)
"""
# Each is a session's commands, and what the last one prints.
WORK = [
    (
        ["python3 -m unittest test_sum > $TMP/unit.log 2>&1", "tail -20 $TMP/unit.log"],
        "AssertionError: 3 != 4",
    ),
    (
        ["python3 -m unittest test_sum 2>&1 | tee test.log", "grep -n Error test.log"],
        "AssertionError: 3 != 4",
    ),
    (["mkdir -p build; cc bad.c -o build/bad 2> build/cc.log", "cat build/cc.log"], "undeclared"),
    (["mkdir -p build; cc -E good.c > build/good.i", "tail -3 build/good.i"], "return answer"),
    (
        [
            "cat > $TMP/probe.py <<'EOF'\nprint('the probe says', 6 * 7)\nEOF",
            "cat $TMP/probe.py; python3 $TMP/probe.py",
        ],
        "the probe says 42",
    ),
    (
        ["(for i in 1 2 3; do echo served request $i; done > server.log &) ; sleep 0.3", "tail server.log"],
        "served request 3",
    ),
    (
        [
            "cp good.c $TMP/good.bak; sed -i s/42/43/ good.c",
            "diff $TMP/good.bak good.c; git checkout -q good.c",
        ],
        "answer = 43",
    ),
    (["git diff HEAD~ > $TMP/change.patch", "grep -rn answer $TMP/change.patch"], "int answer"),
    (
        ["cat private/people.txt > /dev/null", "cat private/people.txt; python3 -m unittest test_sum 2>&1"],
        "FAILED (failures=1)",
    ),
    (
        [
            "ls -la private; wc -l private/people.txt",
            "python3 -c 'import json; print(json.__file__); json.loads(\"{\")' 2>&1",
        ],
        "Expecting property name",
    ),
]


def test_nothing_that_a_teammate_needs_is_withheld(newest, repo, model, tmp_path):
    good = "int main(void) {\n  int answer = 42;\n  return answer;\n}\n"
    repo.commit(
        {"test_sum.py": FAILING_TEST, "good.c": good, "bad.c": "int main(void) { return nothing; }\n"}
    )
    needed = {}
    with Acp(newest, repo, model) as host:
        for commands, output in WORK:
            steps = [bash(command.replace("$TMP", str(tmp_path))) for command in commands]
            model.script = {"WORK": [*steps, Reply(f"So: {output}")]}
            host.prompt(session := host.new(), "WORK")
            needed[session] = output

    for session, output in needed.items():
        (saved,) = repo.dsh("save", session, "--json").json["results"]
        results = [
            event
            for event in json.loads(repo.read(saved["file"]))["events"]
            if event["type"] == "tool/result"
        ]
        assert output in all_text(results[-1]) and set(saved["private_files"]) <= {"private/people.txt"}, (
            output
        )


def test_a_compacted_session_keeps_its_summary(release, repo, model):
    assert "SUMMARY" in shared(repo, compacted(release, repo, model))
