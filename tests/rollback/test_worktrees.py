"""A session that works in more than one worktree of the repository."""

import pytest

from tests.support.clones import Clone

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
