"""Whose a change is, while a person keeps working."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_git.shell import Script
from dsh_git.store.records import Reach, Role
from dsh_git.track import claims
from dsh_git.track.evidence import Evidence, Timing, Verdict, weigh
from tests.support.commands import roll_back
from tests.support.hosts import wait_until
from tests.support.secrets import recoverable, token

ROOT = Path("/no/such/project")
SIGNS = ("is_layout_only", "is_gits_version", "is_artifact", "is_mentioned", "is_in_burst", "is_short")
evidence = st.builds(
    Evidence,
    roles=st.frozensets(st.sampled_from(get_args(Role))),
    reach=st.sampled_from(get_args(Reach)),
    timing=st.sampled_from(Timing),
    rival=st.sampled_from(["none", "possible", "claims"]),
    **dict.fromkeys(
        ("has_ended_well", "is_contested", "runs_checks", "is_removal", "is_source_edit", *SIGNS),
        st.booleans(),
    ),
)


@given(evidence)
def test_a_change_at_a_quiet_moment_or_after_a_kill_is_never_the_sessions(facts):
    assert not weigh(replace(facts, timing=Timing.QUIET)).is_sessions
    assert not weigh(replace(facts, has_ended_well=False)).is_sessions


@given(evidence)
def test_a_test_run_or_a_build_owns_nothing_but_artifacts(facts):
    assert not weigh(replace(facts, roles=frozenset(), reach="artifacts", is_artifact=False)).is_sessions


@given(evidence)
def test_a_path_that_the_command_names_is_never_given_away(facts):
    assert weigh(replace(facts, roles=facts.roles | {"names"})) is not Verdict.SOMEONE_ELSE


@given(evidence)
def test_an_unknown_program_is_never_cleared_and_no_removal_is_given_away(facts):
    alone = replace(facts, rival="none")

    assert weigh(replace(alone, reach="anything")) is not Verdict.SOMEONE_ELSE
    assert weigh(replace(alone, is_removal=True)) is not Verdict.SOMEONE_ELSE


@given(evidence)
def test_nothing_is_guessed_beside_a_test_run_or_a_person(facts):
    assert weigh(replace(facts, runs_checks=True)) is not Verdict.GUESSED
    assert weigh(replace(facts, is_contested=True)) is not Verdict.GUESSED


def test_time_alone_is_no_evidence():
    for reach, timing in itertools.product(get_args(Reach), Timing):
        assert not weigh(Evidence(frozenset(), reach, timing)).is_sessions


@pytest.mark.parametrize(
    ("command", "written", "spared"),
    [
        ("sed -i s/a/b/ src/*.py", "src/x.py", "src/deep/x.py"),
        ("sed -i -e s/a/b/ -e s/c/d/ one", "one", "s/c/d"),
        ("sed -i s/^a$/b/ one", "one", "two"),
        ("cat notes > copy 2>&1", "copy", "notes"),
        ("cd src && echo x >> 'a b'", "src/a b", "a b"),
        ("(cd src; ls); echo x > a", "a", "src/a"),
        ("for f in a b; do echo x > $f.txt; done", "b.txt", "c.txt"),
        ("cat > a <<'END'\necho x > b\nEND", "a", "b"),
        ('for f in a b; do cp "$f" "$f.bak"; done', "a.bak", "b"),
        ("echo 'x > b' | tee a", "a", "b"),
        ("sudo timeout 5 cp a b", "b", "a"),
        ("bash -c 'echo x > {a,b}.md'", "b.md", "c.md"),
        ("find src -name '*.py' -exec sed -i s/a/b/ {} +", "src/deep/x.py", "src/x.md"),
        ("uv run black .", "src/x.py", "README.md"),
        ("npm install left-pad", "package.json", "index.js"),
        ("pip install x > log", "log", "x.py"),
        ("npm ci", "package-lock.json", "package.json"),
        ("pytest tests/test_a.py > log", "log", "tests/test_a.py"),
        ("ruff format --check . > log", "log", "x.py"),
    ],
)
def test_a_command_claims_what_it_writes_and_not_what_it_reads(command, written, spared):
    claimed = claims.read(Script(command), ROOT, ROOT).claims.writes

    assert [
        any(claims.covers(claim, path, "modified") for claim in claimed) for path in (written, spared)
    ] == [True, False]


PIECES = "git sed -i find -exec xargs tar cp mv npm run make sh -c".split()
PIECES += "cd -C -o a/b * {a,b} $x ' \" ( ) ; && | > << \\ \0 \udcff ~ . .. é".split()


@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from([" ", ""]))
def test_any_text_can_be_read_as_a_command(pieces, between):
    claimed = claims.read(Script(between.join(pieces)), ROOT, ROOT).claims

    assert not any(claim.pattern.startswith(("/", "../")) for claim in claimed.writes)


def test_a_hand_edit_during_a_call_stays_even_after_purge_and_gc(repo):
    repo.commit({"a": "one\n", "b": "one\n"})
    with repo.during("fix", "sed -i s/one/agent/ a"):
        repo.write({"b": "mine\n", "notes.md": "mine\n"})

    repo.dsh("purge", "fix", "--yes")
    repo.dsh("gc", "--prune=now", "--yes")

    assert [repo.read(name) for name in ("a", "b", "notes.md")] == ["one\n", "mine\n", "mine\n"]


def test_a_hand_edit_to_the_very_file_that_a_call_wrote_is_asked_about(repo):
    repo.commit({"a": "one\n"})
    with repo.during("fix", "sed -i s/one/agent/ a"):
        repo.write({"a": "agent\nmine\n"})

    assert roll_back(repo, "fix", status=1)["uncertain"] == ["a"]
    assert repo.read("a") == "agent\nmine\n"


def test_a_test_run_owns_its_caches_and_not_the_files_that_it_names(repo):
    repo.commit({"test_app.py": "def test_app():\n    assert 1\n"})
    with repo.during("fix", "python -m pytest -v -p no:xdist"):
        repo.write({"test_app.py": "mine\n"})

    roll_back(repo, "fix")

    assert repo.git("status", "--short", "--ignored") == " M test_app.py"


@pytest.mark.parametrize(
    "program",
    [
        "import time; time.sleep(1.2); open('ma' + 'de', 'w').write('x'); print('wrote', 'ma' + 'de')",
        "import time; time.sleep(1.2); open('made', 'w').write('x')",
        "import time; time.sleep(1.2); open('ma' + 'de', 'w').write('x' * 50_000); time.sleep(0.2)",
    ],
    ids=["output", "source", "moment"],
)
def test_a_slow_scripts_own_file_is_undone_without_a_question(repo, program):
    repo.commit({"generate.py": program})
    repo.agent("fix", "python generate.py")

    assert [(step["path"], step["command"]) for step in roll_back(repo, "fix")["steps"]] == [
        ("made", "python generate.py")
    ]


def test_a_formatter_owns_only_changes_of_layout(repo):
    repo.commit({"a.py": "x=1\n", "b.py": "y = 1\n"})
    with repo.during("fix", "ruff format -q --no-cache ."):
        repo.write({"b.py": "y = 1\nmine = 2\n"})

    report = roll_back(repo, "fix", status=1)

    assert report["uncertain"] == ["b.py"]
    assert (repo.read("a.py"), repo.read("b.py")) == ("x=1\n", "y = 1\nmine = 2\n")


def test_overlapping_calls_each_keep_what_they_name(repo):
    with repo.during("one", "echo x > first", "echo x > last"):
        repo.agent("two", "echo x > theirs")

    assert [step["path"] for step in roll_back(repo, "one")["steps"]] == ["first", "last"]
    assert [step["path"] for step in roll_back(repo, "two")["steps"]] == ["theirs"]


def test_a_command_is_recorded_without_its_secrets(repo):
    repo.agent("fix", f"echo {(secret := token())} > /dev/null; touch a")

    journals = "".join(
        path.read_text(encoding="utf-8") for path in (repo.root / ".git/dsh/journals").iterdir()
    )

    assert "touch a" in journals and not recoverable(secret, journals)


def test_a_job_that_outlives_track_can_still_print(repo):
    repo.agent("fix", "(until [ -e ../go ]; do sleep 0.02; done; echo late; touch ../printed) &")
    repo.sh("touch ../go; for n in $(seq 500); do [ -e ../printed ] && exit; sleep 0.02; done; false")


@pytest.mark.parametrize(
    "script",
    [
        'names="k other"; rm -f $names',
        "if [ -d build ]; then cd build; fi; rm k",
        "git -c alias.sweep='clean -f' sweep",
        "mkdir -p ../sub; cd ../sub; echo ../app/k | xargs rm",
        "python -c \"import os; os.system('git stash -qu; git stash drop -q')\"",
        "python -c \"import os; os.system('git stash -qu')\"",
        "rm k; npm test || true",
    ],
)
def test_a_removal_by_a_command_that_is_hard_to_read_is_undone_or_asked_about(repo, script):
    repo.commit({"package.json": '{"scripts": null}'})
    repo.write({"k": "precious"})
    repo.agent("fix", script)

    repo.dsh("rollback", "fix", "--yes", "--uncertain", "undo")

    assert repo.read("k") == "precious"


def test_a_persons_moves_and_ignored_folders_during_a_sweeping_command_stay(repo):
    repo.commit({".gitignore": "data/\n", "notes": "mine", "a.orig": "x"})
    with repo.during(
        "fix", "find . -name '*.orig' -delete; git merge -q HEAD; sleep 1; python -m compileall -q ."
    ):
        repo.sh("mv notes moved; mkdir data; echo mine > data/survey")

    assert [step["path"] for step in roll_back(repo, "fix", status=1)["steps"]] == ["a.orig"]


@pytest.mark.parametrize(
    ("later", "save", "path"),
    [
        ("sed -i s/^one$/agent/ a", "cp a ../t; echo mine >> ../t; mv ../t a", "a"),
        ("sed -i s/x/y/ *.py", "echo mine > new.py", "new.py"),
        ("python -c \"t = open('a').read(); open('a', 'w').write(t + 'x')\"", "echo mine >> a", "a"),
        ("echo more >> todo", "echo mine > todo", "todo"),
    ],
)
def test_a_save_that_the_call_writes_over_afterwards_is_asked_about(repo, later, save, path):
    repo.commit({"a": "one\n"})
    with repo.during("fix", after=later):
        repo.sh(save)

    assert roll_back(repo, "fix", status=1)["uncertain"] == [path] and "mine" in repo.read(path)


def test_what_a_job_wrote_before_it_ended_is_asked_about(repo):
    repo.agent("fix", "(until [ -e ../go ]; do sleep 0.02; done; echo x > late) > /dev/null 2>&1 &")
    repo.write({"../go": ""})

    wait_until(lambda: repo.dsh("rollback", "fix", "-n", "--json", status=None).json["uncertain"] == ["late"])


def test_a_formatter_that_is_given_a_file_yet_to_be_made_claims_no_other():
    writes = claims.read(Script("black new.py"), ROOT, ROOT).claims.writes

    assert [claim.pattern for claim in writes] == ["new.py"]
