"""Ways in which a person's work can pass through a session's hands."""

import os

import pytest

from dsh_git import rollback
from dsh_git.project import Project
from dsh_git.rollback import Request
from dsh_git.sessions import Catalog
from dsh_git.worker.calls import Calls
from tests.support.commands import roll_back
from tests.support.packages import node_package
from tests.support.programs import require

LINES = "".join(f"{number}\n" for number in range(1, 21))


@pytest.fixture
def forked(repo):
    """The branch `other` has a teammate's change to line 3."""
    repo.commit({"a": LINES})
    repo.sh("git switch -qc other; sed -i s/^3$/theirs/ a; git commit -qam Theirs; git switch -q main")
    return repo


@pytest.mark.parametrize(
    ("script", "survivor"),
    [
        ("mv build/deep/p p", "p"),
        ("mv build out; touch out/new", "out/deep/p"),
        ("mv ../outside here", "here"),
        ("mv big moved; echo x >> moved", "moved"),
        ("gzip big", "big.gz"),
        ("tar cf build.tar build; rm -r build", "build.tar"),
        ("mv app web", "web/node_modules/left-pad/index.js"),
    ],
)
def test_what_a_session_moved_out_of_an_uncovered_place_is_never_removed(repo, script, survivor):
    repo.commit({".gitignore": "build/\n", ".dsh-git.yaml": "max_file_size: 1 KiB\n"})
    repo.write(
        {"build/deep/p": "x", "../outside": "x", "big": "x" * 5000, "app/node_modules/left-pad/index.js": ""}
    )
    repo.agent("fix", script)

    roll_back(repo, "fix", status=None)

    assert repo.exists(survivor)


def test_a_covered_file_that_was_moved_and_edited_or_copied_with_its_time_is_the_sessions(repo):
    repo.write({"a": "x", "../old": "x"})
    os.utime(repo.root / "../old", (1, 1))
    before = repo.tree()
    repo.agent("fix", "mv a b; echo more >> b; cp -p ../old copy")

    roll_back(repo, "fix")

    assert repo.tree() == before


@pytest.mark.parametrize("drop", ["git reset -q --hard HEAD~", "git switch -qc away HEAD~"])
def test_uncommitted_work_that_a_session_committed_and_then_dropped_comes_back(forked, drop):
    forked.write({"a": LINES + "mine\n", "new": "mine"})
    before = forked.tree()
    forked.agent("fix", "git add -A; git commit -qm wip")
    forked.agent("fix", drop)

    roll_back(forked, "fix")

    assert forked.tree() == before


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_an_aborted_merge_or_rebase_is_not_brought_back(forked, operation):
    forked.commit({"a": LINES.replace("\n3\n", "\nmine\n")})
    forked.agent("fix", f"! git {operation} other")
    forked.agent("fix", f"git {operation} --abort")

    assert roll_back(forked, "fix")["steps"] == []


@pytest.mark.parametrize(
    "script", ["echo agent >> a; git commit -qam x; git rebase -q other", "git stash -q; git merge -q other"]
)
def test_a_teammates_lines_stay(forked, script):
    mine = "mine\n" * ("stash" in script)
    forked.write({"a": LINES + mine})
    forked.agent("fix", script)

    roll_back(forked, "fix")

    assert forked.read("a") == LINES.replace("\n3\n", "\ntheirs\n") + mine


def test_a_first_pull_and_a_popped_stash_are_not_the_sessions(repo):
    repo.sh("git clone -q . ../upstream; rm -rf .git README; git init -q")
    repo.agent("fix", "git pull -q ../upstream main")
    repo.sh("echo wip > wip; echo wip > README; git stash -qu")
    repo.agent("fix", "git stash pop -q")

    report = roll_back(repo, "fix")

    assert (report["steps"], report["uncertain"]) == ([], [])


@pytest.mark.parametrize("script", ["mv nested renamed", "git worktree add -q inner"])
def test_files_are_never_parted_from_their_git(repo, script):
    repo.sh("git clone -q . nested")
    repo.agent("fix", script)

    assert roll_back(repo, "fix", status=1)["steps"] == []


def test_what_a_forced_undo_overwrote_comes_back(repo):
    repo.agent("fix", writes={"new": "agent"})
    roll_back(repo, "fix")
    repo.write({"new": "mine"})

    roll_back(repo, "--undo", "--force")
    assert repo.read("new") == "agent"
    roll_back(repo, "--undo")

    assert repo.read("new") == "mine"


def test_naming_a_directory_does_not_name_the_uncertain_changes_in_it(repo):
    repo.agent("fix", "mkdir src; python -c 'import time; time.sleep(600)' > /dev/null 2>&1 &")
    repo.write({"src/mine": "x"})
    repo.agent("fix", "true")

    assert roll_back(repo, "fix", "--", "src", status=1)["uncertain"] == ["src/mine"]
    assert "may be someone else's" in roll_back(repo, "fix", "--uncertain", "undo")["notes"][0]


def test_a_session_of_the_same_name_in_another_repository_keeps_its_processes(repo):
    repo.sh("git init -q ../other; cd ../other; git dsh install --no-host")
    repo.agent("fix", "cd ../other; git dsh track fix -- sh -c 'sleep 600 > /dev/null 2>&1 &'")

    assert roll_back(repo, "fix")["processes"] == []
    assert roll_back(repo, "fix", cwd="../other")["processes"]


def test_packages_stay_while_their_manifest_does(repo, tmp_path):
    install = f"{require('npm')} install --offline --silent --no-audit --no-fund"
    repo.commit({"package.json": "{}\n"})
    for step, name in ((lambda script: repo.agent("fix", script), "theirs"), (repo.sh, "mine")):
        step(f"{install} {node_package(tmp_path, name, '1.0.0')}")

    roll_back(repo, "fix", status=1)

    assert repo.exists("node_modules/theirs")


def test_an_agent_cannot_block_its_rollback_by_breaking_the_policy(repo):
    repo.agent("fix", writes={".dsh-git.yaml": "bogus: 1"})

    roll_back(repo, "fix")

    assert not repo.exists(".dsh-git.yaml")


def test_a_case_only_rename_is_undone_where_case_is_folded(repo, monkeypatch):
    repo.write({"A.txt": "x"})
    repo.agent("fix", "mv A.txt a.txt")
    # As on such a file system: both spellings open, and only one is listed.
    repo.sh("ln a.txt A.txt; touch .GIT")
    monkeypatch.setattr("dsh_git.journal.worktree._names_in", lambda *_: {"a.txt"})

    project = Project.at(repo.root)
    steps = rollback.RollbackPlan(project, Request("rollback", Catalog(project).session("fix"))).preview.steps

    assert [(step.path, step.action) for step in steps] == [("A.txt", "restore"), ("a.txt", "remove")]


@pytest.fixture
def call(repo, monkeypatch):
    """Makes one tool call through a worker that lives on."""
    repo.dsh("install")
    monkeypatch.setenv("DSH_HOME", str(repo.home))
    calls = Calls()

    def make(tool, script, **arguments):
        request = {
            "session": "s",
            "agent": "s",
            "call": script,
            "tool": tool,
            "args": arguments,
            "environment": {},
        }
        calls.before(request := request | {"home": str(repo.root), "cwd": str(repo.root)})
        repo.sh(script)
        calls.after(request)

    return make


def test_a_call_whose_end_failed_does_not_claim_later_hand_edits(repo, call, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("dsh_git.track.finish", lambda *_: 1 / 0)
        call("bash", "true")
    repo.write({"mine": "x"})
    call("bash", "touch agents")

    assert [step["path"] for step in roll_back(repo, "s", status=1)["steps"]] == ["agents"]


def test_a_path_that_an_edit_tool_named_stays_covered_in_an_ignored_directory(repo, call):
    repo.commit({".gitignore": "out/\n", "out/old": ""})
    call("write", "echo x > out/new", file_path="out/new")
    call("bash", "echo more >> out/new")

    roll_back(repo, "s")

    assert not repo.exists("out/new")
