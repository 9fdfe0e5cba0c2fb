"""A session that works in more than one worktree of the repository."""

import pytest

from dsh_git import rollback
from dsh_git.journal import Selection
from dsh_git.project import Project
from dsh_git.sessions import Catalog
from tests.support.clones import Clone
from tests.support.crashes import interrupt, unfinished_rollback

LINE = "The agent wrote this line in the other worktree"


@pytest.fixture(params=["../wt", ".worktrees/wt"])
def other(request, repo):
    repo.commit({".gitignore": ".worktrees/\n", "a": "one\n\n\n\ntwo\n"})
    repo.git("worktree", "add", "-q", request.param)
    worktree = Clone.__new__(Clone)
    vars(worktree).update(vars(repo), root=(repo.root / request.param).resolve(), way=request.param)
    return worktree


def both(repo, other):
    return [clone.exists("a") and clone.read("a") for clone in (repo, other)]


@pytest.mark.parametrize(
    "script",
    ["cd {} && sed -i s/one/ONE/ a", "sed -i s/one/ONE/ {}/a", "git -C {} rm -q a", "echo x > {}/a"],
)
def test_a_change_there_is_listed_undone_and_brought_back_by_undo(repo, other, script):
    before = both(repo, other)
    repo.agent("fix", "sed -i s/two/TWO/ a")
    repo.agent("fix", script.format(other.way))
    after = both(repo, other)

    assert f"{other.way}/a" in repo.dsh("changes", "fix").out
    assert f"{other.way}/a" in repo.dsh("resources", "fix").out
    steps = repo.dsh("rollback", "fix", "--yes", "--json").json["steps"]
    assert ([step["path"] for step in steps], both(repo, other)) == (["a", f"{other.way}/a"], before)
    assert all(row["undone"] for row in repo.dsh("changes", "fix", "--json").json["changes"])

    repo.dsh("rollback", "--undo", "--yes")
    assert both(repo, other) == after


def test_a_persons_edit_there_stays_or_is_a_conflict_that_can_be_settled(repo, other):
    repo.agent("fix", f"cd {other.way} && sed -i s/one/ONE/ a && echo new > b")
    other.write({"a": "ONE\n\n\n\nmine\n", "b": "mine\n"})

    report = repo.dsh("rollback", "fix", "--yes", "--json", status=1).json

    assert [conflict["path"] for conflict in report["conflicts"]] == [f"{other.way}/b"]
    repo.dsh("rollback", "fix", "--yes", "--keep-mine")
    assert (other.read("a"), other.read("b")) == ("one\n\n\n\nmine\n", "mine\n")


def test_a_path_means_the_worktree_that_the_command_runs_in(repo, other):
    repo.agent("fix", f"sed -i s/one/ONE/ a {other.way}/a")

    other.dsh("rollback", "fix", "--yes", "--", "a")

    assert ("ONE" in repo.read("a"), "ONE" in other.read("a")) == (True, False)


def test_a_commit_there_is_linked_to_the_session(repo, other):
    log = repo.session()
    repo.agent(log.id, f"echo '{LINE}' >> {other.way}/a")
    other.commit()

    assert log.id in other.dsh("blame", "a:6", "--json").out


def test_a_purge_rolls_back_both_and_leaves_no_journal(repo, other):
    before = both(repo, other)
    repo.agent("fix", f"sed -i s/one/ONE/ a {other.way}/a")

    repo.dsh("purge", "fix", "--yes")

    assert both(repo, other) == before
    assert list((repo.root / ".git/dsh/journals").iterdir()) == []


def test_a_worktree_that_is_gone_is_named_and_stops_nothing(repo, other):
    repo.agent("fix", f"sed -i s/one/ONE/ a {other.way}/a")
    repo.git("worktree", "remove", "--force", other.way)

    assert "no longer exists" in repo.dsh("rollback", "fix", "--yes").out
    assert "ONE" not in repo.read("a")


def test_reading_another_worktree_starts_no_journal_there(repo, other):
    repo.agent("fix", f"cat {other.way}/a")

    assert len(list((repo.root / ".git/dsh/journals").iterdir())) == 1


@pytest.mark.parametrize(("work", "status"), [("echo x > new", 1), ("echo x >> README", 1), ("ls", 0)])
def test_a_change_in_a_worktree_that_the_same_call_made_is_a_gap(repo, work, status):
    repo.agent("fix", f"git worktree add -q ../wt && cd ../wt && {work}")

    repo.dsh("rollback", "fix", "--yes", status=status)


def test_a_path_that_the_plan_prints_can_be_given_and_its_rollback_undone_from_anywhere(repo, other):
    repo.agent("fix", f"sed -i s/one/ONE/ a {other.way}/a; echo x > b")
    repo.dsh("rollback", "fix", "--yes", "--", "b")
    assert repo.dsh("diff", "fix", "--", f"{other.way}/a").out.count(f"--- a/{other.way}/a") == 1

    repo.dsh("rollback", "fix", "--yes", "--", f"{other.way}/a")
    assert ["ONE" in text for text in both(repo, other)] == [True, False]

    repo.dsh("rollback", "--undo", "--yes")
    assert ["ONE" in text for text in both(repo, other)] == [True, True] and not repo.exists("b")


def test_an_undo_takes_both_from_either_worktree_and_can_be_forced_after_a_conflict(repo, other):
    repo.agent("fix", f"echo new > n; echo new > {other.way}/n")
    repo.dsh("rollback", "fix", "--yes")
    repo.write({"n": "mine\n"})

    other.dsh("rollback", "--undo", "--yes", status=1)
    other.dsh("rollback", "--undo", "--yes", "--force")

    assert (repo.read("n"), other.read("n")) == ("new\n", "new\n")


def test_a_ticked_turn_and_a_ticked_file_take_no_other_turn_there(repo, other, monkeypatch):
    repo.agent("fix", f"sed -i s/one/ONE/ a {other.way}/a")
    repo.agent("fix", "echo x > b")
    monkeypatch.setenv("DSH_HOME", str(repo.home))
    project = Project.at(repo.root)
    ticked = Selection(turns=(2,), paths=("a",), is_union=True)

    plan = rollback.RollbackPlan(
        project, rollback.Request("rollback", Catalog(project).session("fix"), ticked)
    )

    assert [step.path for step in plan.preview.steps] == ["a", "b"]


@pytest.mark.parametrize("command", ["rollback", "purge"])
def test_a_copy_comes_back_in_its_own_worktree(repo, other, command):
    repo.agent("fix", f"sed -i s/one/ONE/ {other.way}/a")
    repo.dsh(command, "fix", "--yes")

    repo.dsh("recover", "a", "--yes", status=3)
    repo.dsh("recover", f"{other.way}/a", "--yes")

    assert ["ONE" in text for text in both(repo, other)] == [False, True]


@pytest.mark.parametrize("removal", ["git worktree remove --force {}", "rm -rf {}"])
def test_a_persons_work_in_a_worktree_that_the_session_removes_is_kept(repo, other, removal):
    other.write({"notes": "precious\n"})

    assert "warning" not in repo.agent("fix", removal.format(other.way)).err
    assert "wt.removed" in repo.dsh("rollback", "fix", "--yes", status=1).out
    repo.dsh("rollback", "fix", "--yes", "--", "wt.removed/notes", status=None)

    assert repo.read("wt.removed/notes") == "precious\n"


def test_a_new_worktree_in_the_same_place_is_another(repo, other):
    repo.agent("fix", f"rm {other.way}/a")
    repo.sh(f"git worktree remove --force {other.way}; git worktree add -q {other.way} -b mine")
    other.sh("rm a")

    repo.dsh("rollback", "fix", "--yes")

    assert not other.exists("a")


def test_a_worktree_that_was_moved_by_hand_keeps_its_journal_until_it_is_repaired(repo, other):
    repo.agent("fix", f"sed -i s/one/ONE/ {other.way}/a")
    repo.sh(f"mv {other.way} ../moved")

    assert "git worktree repair" in repo.dsh("purge", "fix", "--yes", status=1).out
    repo.git("worktree", "repair", "../moved")
    repo.dsh("purge", "fix", "--yes")

    assert "ONE" not in repo.read("../moved/a")


def test_the_other_journals_outlive_the_worktree_where_the_session_began(repo, other):
    other.agent("fix", f"echo x > b; sed -i s/one/ONE/ {repo.root.as_posix()}/a")
    repo.git("worktree", "remove", "--force", other.way)

    repo.dsh("resources", "fix")
    repo.dsh("rollback", "fix", "--yes")

    assert "ONE" not in repo.read("a")


@pytest.mark.parametrize("then", ["true", "git worktree remove {}"])
def test_work_that_was_merged_from_there_is_undone_here(repo, other, then):
    before = repo.read("a")
    repo.agent(
        "fix", f"cd {other.way}; sed -i s/one/ONE/ a; mkdir d; echo x > d/n; git add -A; git commit -qm x"
    )
    repo.sh(f"git merge -q wt; {then.format(other.way)}")

    repo.dsh("rollback", "fix", "--yes")

    assert repo.read("a") == before and not repo.exists("d")
    assert repo.dsh("rollback", "fix", "--yes", "--json").json["steps"] == []


def test_a_script_is_followed_into_a_worktree_that_the_session_has_used(repo, other):
    repo.agent("fix", f"echo x > {other.way}/first")
    repo.write({"../f.sh": f"echo y > {other.way}/second\n"})
    repo.agent("fix", "sh ../f.sh")

    repo.dsh("rollback", "fix", "--yes")

    assert not other.exists("second")


def test_a_stash_made_there_is_no_change_here(repo, other):
    repo.agent("fix", f"cd {other.way}; echo x >> a; git stash -q")

    assert "a" not in [row["name"] for row in repo.dsh("changes", "fix", "--json").json["changes"]]


def test_a_rollback_that_is_killed_in_one_worktree_is_not_finished_until_both_are(repo, other):
    before = both(repo, other)
    repo.agent("fix", f"sed -i s/one/ONE/ a {other.way}/a")
    interrupt(repo, "rollback", "fix", "-y", leaving=lambda: unfinished_rollback(repo))

    assert other.dsh("status", "--json").json["unfinished_rollback"] == "fix"
    other.dsh("rollback", "--continue", status=1)
    repo.dsh("rollback", "fix", "--yes")

    assert both(repo, other) == before
