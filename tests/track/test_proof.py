"""A change is the session's by proof or by the one guess, and is otherwise asked about."""

import time

import pytest

from dsh_git.track import formatter_changes
from tests.support.commands import roll_back
from tests.support.hosts import wait_until
from tests.support.programs import require

TESTS = "python -m unittest -q 2> /dev/null || true"


def paths(rows):
    return [row["path"] for row in rows]


def test_a_merge_owns_nothing_that_is_saved_while_the_tests_after_it_run(repo):
    repo.commit({"a": "one\n"})
    repo.sh("git switch -qc other; echo theirs > b; git add b; git commit -qm B; git switch -q main")
    with repo.during("fix", f"git merge -q other; {TESTS}"):
        repo.write({"a": "mine\n", "notes.md": "mine\n"})

    roll_back(repo, "fix")

    assert [repo.read(name) for name in ("a", "notes.md")] == ["mine\n", "mine\n"]


@pytest.mark.parametrize(
    ("before", "after", "is_layout"),
    [
        ("if n < 100: go()", "if n <= 1000: go()", False),
        ("x = a + b", "x = a - b", False),
        ("x = a - b", "x = b - a", False),
        ("x = 10", "x = 100", False),
        ("name = 'Ann'", "name = 'ann'", False),
        ("f()\ng()\n", "g()\nf()\n", False),
        ("x = [a]", "x = a", False),
        ("import os\n", "import os\nimport re\n", False),
        ("x=f('a',b)", 'x = f(\n    "a",\n    b,\n)\n', True),
        ("y = a + \\\n  b", "y = (\n    a + b\n)", True),
        ("const f = x => x", "const f = (x) => x;", True),
        (
            "import re, os\nfrom a import c\nfrom a import b\nx",
            "import os\nimport re\n\nfrom a import (\n b,\n c)\nx",
            True,
        ),
    ],
)
def test_layout_is_spacing_quotes_commas_wrapping_brackets_and_the_order_of_imports(before, after, is_layout):
    assert formatter_changes.is_all_that_differs(before.encode(), after.encode()) == is_layout


def test_a_test_run_owns_no_file_for_its_folders_name_and_no_removal(repo):
    repo.commit({"old.jar": "x"})
    with repo.during("fix", TESTS):
        repo.sh("rm old.jar; mkdir build; touch build/Dockerfile")

    report = roll_back(repo, "fix", status=1)

    assert report["steps"] == [] and "old.jar" in report["uncertain"]


@pytest.mark.parametrize(
    "script", ["tar czf old.tgz --remove-files docs", "zip -qrm old.zip docs || rm -r docs"]
)
def test_what_an_archiver_took_away_comes_back(repo, script):
    repo.commit({"docs/a": "one\n", "docs/deep/b": "two\n"})
    before = repo.tree()
    repo.agent("fix", script)

    roll_back(repo, "fix")

    assert repo.tree() == before


def test_a_quiet_moment_does_not_clear_a_program_that_may_have_written_earlier(repo):
    repo.commit({"a": "one\n", "mod.py": "open(chr(97), 'a').write('agent')"})
    with repo.during("fix", f"python mod.py; {TESTS}"):
        repo.sh("echo mine >> a")

    assert roll_back(repo, "fix", status=1)["uncertain"] == ["a"]


def test_the_guess_is_marked_and_is_not_made_while_someone_else_is_at_work(repo):
    program = "python -S -c \"open(chr(%d), 'w').write('x')\""
    repo.agent("fix", f"echo x > named; {program % 97}")
    repo.write({"notes.md": "mine"})
    repo.agent("fix", program % 98)

    report = roll_back(repo, "fix", "-n", status=1)

    assert [(step["path"], step["is_guess"]) for step in report["steps"]] == [("a", True), ("named", False)]
    assert report["uncertain"] == ["b"]
    assert "a  (turn 1, by a guess: " in repo.dsh("rollback", "fix", "-n", status=1).out


def test_no_guess_is_made_in_a_call_that_also_runs_tests(repo):
    repo.agent("fix", f"python -S -c \"open('made', 'w').write('x')\"; {TESTS}")

    assert roll_back(repo, "fix", status=1)["uncertain"] == ["made"]


def test_one_programs_mention_proves_nothing_of_anothers(repo):
    repo.commit({"a": "one\n"})
    repo.agent("fix", 'test -e a; python -S -c "import os, time; time.sleep(1.1); os.remove(chr(97))"')

    assert roll_back(repo, "fix", status=1)["uncertain"] == ["a"]


def test_a_scaffolders_empty_files_need_no_question(repo):
    program = (
        "import os, time; time.sleep(1.1); os.mkdir('p' + 'kg'); [open(f'p{107:c}g/{n}', 'w') for n in 'xyz']"
    )
    repo.agent("fix", f'python -S -c "{program}"')

    roll_back(repo, "fix")

    assert not repo.exists("pkg")


@pytest.mark.parametrize(
    "script", ["rm data/out/results.csv", "rm data/out/*.csv", "echo x > data/out/results.csv", "rm -r data"]
)
def test_a_file_that_a_command_names_in_an_ignored_folder_comes_back_or_is_reported(repo, script):
    repo.commit({".gitignore": "data/\n"})
    repo.write({"data/out/results.csv": "precious"})
    repo.agent("fix", script)

    status = repo.dsh("rollback", "fix", "--yes", status=None).status

    assert status == (script == "rm -r data")
    assert status or repo.read("data/out/results.csv") == "precious"


def test_a_file_that_was_moved_out_and_back_is_still_undone(repo):
    repo.commit({"a": "one\n"})
    for script in ("echo agent >> a", "mv a ../a", "mv ../a a"):
        repo.agent("fix", script)
        time.sleep(0.05)

    roll_back(repo, "fix")

    assert repo.read("a") == "one\n"


def test_a_pattern_over_links_that_lead_in_a_circle_is_read_at_once(repo):
    repo.sh("mkdir -p node_modules/a; for n in 1 2 3 4; do ln -s .. node_modules/a/$n; done")

    repo.agent("fix", "true || prettier --write **/*.js; echo x > made")

    assert paths(roll_back(repo, "fix")["steps"]) == ["made"]


def test_a_writer_that_forks_away_after_its_call_is_still_the_sessions_job(repo):
    wait = "until [ -e ../{} ]; do sleep 0.02; done"
    heir = f"{wait.format('go')}; echo x > late; touch ../done"
    repo.agent("fix", f"({wait.format('fork')}; setsid sh -c '{heir}' & touch ../forked) > /dev/null 2>&1 &")
    repo.sh(f"touch ../fork; {wait.format('forked')}; sleep 0.1")
    repo.agent("fix", "true")
    repo.sh(f"touch ../go; {wait.format('done')}; sleep 0.1")

    assert roll_back(repo, "fix", status=1)["uncertain"] == ["late"]


def test_a_persons_own_window_in_the_agents_tmux_stays(repo):
    tmux = f"{require('tmux')} -S ../tmux"
    repo.agent("fix", f"{tmux} new -d -s agent 'sleep 600'")
    with repo.during("fix"):
        repo.sh(f"{tmux} new -d -s mine 'sleep 601'")
    try:
        roll_back(repo, "fix")

        wait_until(lambda: repo.sh(f"{tmux} ls -F '#S'").out == "mine\n")
    finally:
        repo.sh(f"{tmux} kill-server", status=None)


def test_gc_during_a_call_keeps_what_only_the_index_held(repo):
    repo.sh("echo staged > README; git add README; echo later > README")
    with repo.during("fix", "git reset -q --hard"):
        repo.dsh("gc", "--prune=now", "--yes")

    repo.dsh("purge", "fix", "--yes")
    repo.dsh("recover", "README.staged", "--yes")

    assert repo.read("README.staged") == "staged\n"


def test_files_that_a_person_moves_into_a_new_folder_are_no_programs_burst(repo):
    repo.commit({"a.py": "a", "b.py": "b", "c.py": "c"})
    with repo.during("fix", "python -S -c 0; sleep 1"):
        repo.sh("mkdir pkg; mv a.py b.py c.py pkg")

    assert roll_back(repo, "fix", status=1)["steps"] == []


def test_a_jobs_child_is_stopped_though_it_has_dropped_its_environment(repo):
    repo.agent("fix", "(env -i PATH=$PATH sleep 600; true) > /dev/null 2>&1 & sleep 0.2")

    assert "sleep" in [process["name"] for process in roll_back(repo, "fix")["processes"]]


def test_a_merge_does_not_explain_the_removal_of_an_untracked_file(repo):
    repo.write({"scratch": "x"})
    with repo.during("fix", "git merge -q HEAD"):
        repo.sh("rm scratch")

    assert roll_back(repo, "fix", status=1)["uncertain"] == ["scratch"]


def test_writing_a_file_does_not_explain_a_persons_move_onto_it(repo):
    repo.commit({"a": "mine\n"})
    with repo.during("fix", "true || echo x > b"):
        repo.sh("mv a b")

    assert repo.dsh("rollback", "fix", "--yes", "--json", status=1).json["steps"] == []


def test_work_on_a_branch_that_came_back_is_not_raised_again_once_a_person_has_removed_it(repo):
    repo.write({"notes": "mine\n"})
    repo.agent("fix", "git switch -qc side; git add -A; git commit -qm Side; git switch -q -")
    repo.sh("git switch -q side; rm notes")

    repo.dsh("rollback", "fix", "--yes")

    assert not repo.exists("notes")


def test_work_from_a_stash_that_a_person_has_popped_and_removed_is_asked_about(repo):
    repo.write({"notes": "mine\n"})
    repo.agent("fix", "git stash -qu")
    repo.sh("git stash pop -q; rm notes")

    assert repo.dsh("rollback", "fix", "--yes", "--json", status=1).json["uncertain"] == ["notes"]
    assert not repo.exists("notes")


@pytest.mark.parametrize("script", ["Get-ChildItem sub | Remove-Item", "gci sub -Recurse -Filter *.txt | ri"])
def test_what_powershell_lists_and_removes_comes_back(repo, script):
    repo.commit({"sub/a.txt": "a\n", "sub/b.txt": "b\n"})
    before = repo.tree()
    repo.dsh("install", "--no-host")
    repo.dsh("track", "fix", "--", require("pwsh"), "-Command", script)
    assert not repo.exists("sub/a.txt")

    repo.dsh("rollback", "fix", "--yes")

    assert repo.tree() == before


def test_an_edit_after_a_stash_in_the_same_call_is_the_sessions(repo):
    repo.commit({"a": "one\n\n\n\ntwo\n"})
    repo.sh("sed -i s/two/mine/ a")
    repo.agent("fix", "git stash -q; sed -i s/one/ONE/ a; git commit -qam x")
    repo.git("stash", "pop", "-q")

    repo.dsh("rollback", "fix", "--yes")

    assert repo.read("a") == "one\n\n\n\nmine\n"
