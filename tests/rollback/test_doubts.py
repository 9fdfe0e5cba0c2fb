"""What is asked about, what stays because something needs it, and the way back."""

import pytest

from tests.support.commands import roll_back
from tests.support.logs import Log
from tests.support.packages import node_package, wheel
from tests.support.programs import require
from tests.support.running import KILL_TRACK, KILLED


@pytest.fixture
def killed(repo):
    """A call that removed `notes` and wrote `made` was killed. Then the person wrote `mine`."""
    repo.write({"notes": "precious\n"})
    repo.dsh("install", "--no-host")
    repo.dsh(
        "track", "fix", "--", "sh", "-c", f"rm notes; echo x > made; python -c 0; {KILL_TRACK}", status=KILLED
    )
    repo.write({"mine": "mine\n"})
    return repo


def test_a_terminal_shows_each_uncertain_change_with_its_call_and_asks(killed):
    done = killed.on_terminal("rollback", "fix", typed="f\ny\nn\ny\ny\n")

    assert done.status == 0 and "-precious" in done.out and "rm notes; echo x > made" in done.out
    assert [killed.exists(name) for name in ("made", "mine", "notes")] == [False, True, True]
    assert roll_back(killed, "fix")["uncertain"] == []


def test_a_skipped_question_stays_open_and_a_wrong_answer_can_be_taken_back(killed):
    assert killed.on_terminal("rollback", "fix", typed="f\nn\ns\ns\n").status == 1
    assert roll_back(killed, "fix", status=1)["uncertain"] == ["mine", "notes"]

    roll_back(killed, "fix", "--", "made")

    assert not killed.exists("made")


@pytest.mark.parametrize("command", ["delete", "purge"])
def test_a_removal_does_not_finish_while_a_change_is_in_doubt_and_force_is_no_answer(killed, command):
    done = killed.dsh(command, "fix", "--yes", "--force", status=1)

    assert "Not finished" in done.out and "--uncertain" in done.err and killed.exists("mine")
    assert "uncertain: notes" in killed.dsh("status").out
    roll_back(killed, "fix", "--", "notes")
    killed.dsh(command, "fix", "--yes", "--uncertain", "keep")
    assert killed.read("notes") == "precious\n" and killed.exists("mine")


def test_a_purge_asks_too_and_keeps_a_copy_even_of_what_was_answered_wrongly(killed):
    assert killed.on_terminal("purge", "fix", typed="N\ny\n").status == 0

    killed.dsh("recover", "notes", "--yes")

    assert killed.read("notes") == "precious\n"


def test_a_removal_that_either_of_two_calls_could_have_made_keeps_the_journal(repo):
    repo.write({"notes": "precious"})
    with repo.during("other", after="rm -f notes"):
        repo.agent("fix", "rm notes")

    repo.dsh("purge", "fix", "--yes", status=1)

    roll_back(repo, "fix", "--", "notes")
    assert repo.read("notes") == "precious"


@pytest.mark.parametrize(
    ("turns", "copy"),
    [
        (["cp -r data fixtures && rm -r data"], "fixtures/set"),
        (["cp -r data fixtures", "rm -r data"], "fixtures/set"),
        (["mv ../d.csv README"], "README"),
        (["cat ../d.csv > README; rm ../d.csv"], "README"),
        (["python -c \"import os; os.replace('../d.csv', 'README')\""], "README"),
        (
            ["python -c \"import shutil; shutil.copytree('data', 'fixtures'); shutil.rmtree('data')\""],
            "fixtures/set",
        ),
        (["python -c \"import shutil; shutil.copytree('data', 'fx')\"", "rm -r data"], "fx/set"),
        (["mv data out"], "out/set"),
    ],
)
def test_the_only_copy_of_something_uncovered_is_never_removed_without_a_question(repo, turns, copy):
    repo.commit({".gitignore": "data/\nout/\n"})
    repo.write({"data/set": "precious", "../d.csv": "precious"})
    for script in turns:
        repo.agent("fix", script)

    assert roll_back(repo, "fix", "--force", status=1)["questions"][0]["why_code"] == "doubt-only-copy"
    assert repo.read(copy) == "precious"


def test_a_copy_whose_original_is_still_there_is_removed(repo):
    repo.commit({".gitignore": "data/\n"})
    repo.write({"data/set": "precious"})
    repo.agent("fix", "cp -r data fixtures")

    roll_back(repo, "fix")

    assert not repo.exists("fixtures")


def test_a_new_ignored_directory_is_removed_and_can_come_back(repo):
    before = repo.tree()
    repo.agent("fix", "mkdir -p out/deep; echo x > out/deep/p; echo out/ > .gitignore")
    after = repo.tree()

    roll_back(repo, "fix")
    assert repo.tree() == before
    roll_back(repo, "--undo")

    assert repo.tree() == after


def test_a_new_ignored_directory_that_someone_has_used_since_is_asked_about(repo):
    repo.agent("fix", "mkdir out; echo x > out/p; echo out/ > .gitignore")
    repo.write({"out/mine": "x"})

    assert roll_back(repo, "fix", status=1)["uncertain"] == ["out"] and repo.exists("out/mine")


@pytest.mark.parametrize("venv_by", ["person", "agent"])
@pytest.mark.slow
def test_a_python_package_that_a_remaining_one_needs_stays(repo, tmp_path, venv_by):
    install = f".venv/bin/pip install -q --no-index --disable-pip-version-check -f {tmp_path}"
    wheel(tmp_path, "deep_one", "deep")
    wheel(tmp_path, "base", "base", requires=["Deep.One>=1", "spare; extra == 'test'"])
    wheel(tmp_path, "spare", "spare")
    wheel(tmp_path, "mine", "mine", requires=["base"])
    repo.sh("python -m venv .venv") if venv_by == "person" else repo.agent("fix", "python -m venv .venv")
    repo.agent("fix", f"{install} base spare")
    repo.sh(f"{install} mine")

    notes = roll_back(repo, "fix")["notes"]

    assert {"base stays, because mine needs it", "deep-one stays, because base needs it"} <= set(notes)
    repo.sh(".venv/bin/python -c 'import mine.mine, base.base, deep.deep_one'")
    repo.sh("! .venv/bin/python -c 'import spare'")


def test_a_package_that_came_with_an_upgrade_stays_with_it(repo, tmp_path):
    install = f"{require('npm')} install --offline --silent --no-audit --no-fund --no-save"
    repo.sh(f"{install} {node_package(tmp_path, 'app-lib', '1.0.0')}")
    newer = node_package(tmp_path, "app-lib", "2.0.0", dependencies={"helper": "1"})
    helper, spare = (node_package(tmp_path, name, "1.0.0") for name in ("helper", "spare"))
    repo.agent("fix", f"{install} {newer} {helper} {spare}")

    assert "helper stays, because app-lib needs it" in roll_back(repo, "fix")["notes"]
    assert repo.exists("node_modules/helper") and not repo.exists("node_modules/spare")


def test_recover_lists_every_copy_and_brings_back_the_newest_or_a_chosen_one(repo):
    for text in ("first", "second"):
        repo.agent(text, f"mkdir d; printf {text} > d/new")
        roll_back(repo, text)
    rows = repo.dsh("recover", "--json").json["copies"]
    assert [(row["command"], row["session"], row["path"]) for row in rows] == [
        ("rollback", name, "d/new") for name in ("second", "first")
    ]

    repo.dsh("recover", "d/new", status=3)
    repo.dsh("recover", "d", "--yes")
    assert repo.read("d/new") == "second"
    repo.write({"d/new": "mine"})
    repo.dsh("recover", "new", "--from", rows[1]["id"], "--yes", cwd="d")
    assert repo.read("d/new") == "first"
    roll_back(repo, "--undo")

    assert repo.read("d/new") == "mine"
    assert "no copy of README" in repo.dsh("recover", "README", "--yes", status=3).err


@pytest.mark.parametrize("deed", ["rm -r data", "mv data ../away", "truncate -s +1 big", "rm big"])
def test_destroying_what_is_not_covered_is_no_success_until_it_is_accepted(repo, deed):
    repo.commit({".gitignore": "data/\nbig\n", ".dsh-git.yaml": "version: 1\nmax_file_size: 1KB\n"})
    repo.write({"data/set": "precious\n", "big": "x" * 5000})
    repo.agent("fix", deed)

    done = repo.dsh("rollback", "fix", "--yes", status=1)

    assert "cannot be restored" in done.out and "--force" in done.err
    assert "Not finished" in repo.dsh("purge", "fix", "--yes", status=1).out
    repo.dsh("purge", "fix", "--yes", "--force")


def test_a_cache_or_a_folder_that_is_back_is_no_loss(repo):
    repo.commit({".gitignore": "data/\n__pycache__/\n"})
    repo.write({"data/set": "precious\n", "__pycache__/a.pyc": "x"})
    repo.agent("fix", "rm -r data __pycache__")
    repo.write({"data/set": "from a backup\n"})

    assert roll_back(repo, "fix")["not_undone"] == []


def test_the_sessions_file_that_a_person_has_moved_is_named(repo):
    repo.commit({"licence": "the same\n"})
    repo.agent("fix", writes={"draft.py": "by the agent\n", "copy": "the same\n"})
    repo.sh("mkdir src; mv draft.py src/final.py; rm copy")

    report = roll_back(repo, "fix", status=1)

    assert report["not_undone"] == ["draft.py"] and "src/final.py" in report["left_alone"]["draft.py"]
    assert repo.read("src/final.py") == "by the agent\n"
    repo.sh("rm src/final.py")
    roll_back(repo, "fix")


@pytest.mark.parametrize("move", ["mv src lib", "git mv src lib", "mv src lib; mkdir src"])
def test_the_sessions_file_is_named_when_a_person_has_moved_its_folder(repo, move):
    repo.commit({"src/app.py": "old\n"})
    repo.write({"older/draft.py": "by the agent\n"})
    repo.agent("fix", writes={"src/draft.py": "by the agent\n"})
    repo.sh(move)

    report = roll_back(repo, "fix", status=1)

    assert report["not_undone"] == ["src/draft.py"] and "lib/draft.py" in report["left_alone"]["src/draft.py"]


def test_work_that_only_the_index_held_is_kept_when_a_call_discards_it(repo):
    repo.commit({"a": "committed\n", "b": "committed\n"})
    repo.sh("echo staged > a; echo both > b; git add a b; echo later > a")
    repo.agent("fix", "git reset -q --hard; git gc -q --prune=now")

    notes = repo.dsh("rollback", "fix", "--yes").out

    assert "staged version of a " in notes and "version of b " not in notes and repo.read("a") == "later\n"
    repo.dsh("purge", "fix", "--yes")
    repo.dsh("recover", "a.staged", "--yes")
    assert repo.read("a.staged") == "staged\n"


def test_a_save_into_a_new_ignored_folder_during_the_call_that_made_it_is_asked_about(repo):
    repo.commit({".gitignore": "out/\n"})
    with repo.during("fix", "mkdir out; echo built > out/app"):
        repo.write({"out/notes": "mine\n"})

    assert roll_back(repo, "fix", status=1)["uncertain"] == ["out"]
    assert repo.read("out/notes") == "mine\n"


def test_a_damaged_log_is_no_proof_that_every_turn_was_tracked(repo):
    log = Log(repo.root).user("First").user("Second").tool("write", {"file_path": "untracked"}, "Done")
    path = log.store(repo.home)
    repo.agent(log.id, writes={"tracked": "x"})
    path.write_bytes(path.read_bytes() + b"not zstd")

    roll_back(repo, log.id, "--turn", "1")
    (gap,) = roll_back(repo, log.id, status=1)["gaps"]

    assert gap["turn"] == 2 and "damaged" in gap["reason"] and not repo.exists("tracked")
    assert "Not finished" in repo.dsh("delete", log.id, "--yes", status=1).out
    repo.dsh("delete", log.id, "--yes", "--force")
