"""What cannot be read, or asked, is named. It never passes for "nothing there"."""

import pytest

from tests.support.clones import Clone
from tests.support.commands import roll_back
from tests.support.logs import Log


@pytest.fixture
def log(repo):
    """A session whose first turn was tracked, and whose second wrote a file untracked."""
    repo.commit()
    log = Log(repo.root).user("One").user("Two")
    log.tool("write", {"file_path": "late", "content": "x"}, "Written")
    log.events[-2]["time"] = log.header["createdAt"]
    log.store(repo.home, compressed=False)
    repo.agent(log.id, writes={"early": "x"})
    repo.write({"late": "x"})
    return log


@pytest.mark.parametrize(
    "damage",
    [lambda line: line[:-9], lambda line: b"\0" * len(line), lambda line: line.replace(b"turn", b"x")],
)
def test_a_damaged_line_of_the_log_hides_no_untracked_turn(repo, log, damage):
    path = log.store(repo.home, compressed=False)
    lines = path.read_bytes().split(b"\n")
    path.write_bytes(b"\n".join(damage(line) if b"tool/call" in line else line for line in lines))

    report = roll_back(repo, log.id, status=1)

    assert [gap["turn"] for gap in report["gaps"]] == [2]
    assert repo.exists("late") and not repo.exists("early")


def test_a_lost_line_of_the_log_hides_no_untracked_turn(repo, log):
    log.store(repo.home, compressed=False, rows=[row for row in log.events if row["type"] != "tool/call"])

    assert [gap["turn"] for gap in roll_back(repo, log.id, status=1)["gaps"]] == [2]


def test_a_log_of_a_newer_format_is_no_damage(repo):
    log = Log(repo.root, version=99).user("One")
    log.store(repo.home)
    repo.agent(log.id, writes={"early": "x"})

    assert roll_back(repo, log.id)["gaps"] == []


def test_a_log_that_was_mended_leaves_no_gap_behind(repo):
    log = Log(repo.root).user("One").user("Two")
    log.store(repo.home, rows=log.events[:1] + log.events[2:])
    repo.agent(log.id, writes={"early": "x"})
    repo.dsh("delete", log.id, "--yes", "--keep-changes")
    repo.dsh("restore", log.id)
    log.store(repo.home)

    assert roll_back(repo, log.id)["gaps"] == []


@pytest.mark.parametrize(("turn", "gaps"), [(1, []), (2, [2])])
def test_a_subagents_write_counts_for_the_turn_in_which_it_was_made(repo, turn, gaps):
    log = Log(repo.root).user("One").user("Two")
    starts = [event for event in log.events if event["type"] == "turn/start"]
    for number, start in enumerate(starts):
        start["time"] = log.header["createdAt"] + 1000 * (number + 1)
    log.store(repo.home)
    subagent = log.child().user("Write it").tool("write", {"file_path": "late", "content": "x"}, "Written")
    subagent.events[-2]["time"] = starts[turn - 1]["time"] + 500
    subagent.store(repo.home)
    repo.agent(log.id, writes={"early": "x"})

    assert [gap["turn"] for gap in roll_back(repo, log.id, status=len(gaps))["gaps"]] == gaps


def test_a_session_whose_worktree_is_gone_can_be_purged(repo):
    repo.git("worktree", "add", "-q", "../second")
    second = Clone(repo.root.parent / "second")
    log = second.session()
    second.agent(log.id, writes={"early": "x"})
    repo.git("worktree", "remove", "--force", "../second")

    repo.dsh("purge", log.id, "--yes", "--keep-changes")


def test_a_call_that_was_cut_off_is_no_damage(repo, log):
    log.events[-2]["data"]["arguments"] = '{"file_path": "la'
    log.events[-1] |= {"sourceEventSeqs": [log.events[-2]["seq"]]}
    log.events[-1]["data"]["message"]["isError"] = True
    log.store(repo.home, compressed=False)

    assert roll_back(repo, log.id)["gaps"] == []


@pytest.mark.parametrize("again", ["delete", "purge", "rollback"])
def test_an_untracked_turn_is_still_known_once_the_log_has_left_the_host(repo, log, again):
    repo.dsh("delete", log.id, "--yes", status=1)

    repo.dsh(again, log.id, "--yes", status=1)

    repo.dsh("purge", log.id, "--yes", "--force")


def test_an_untracked_turn_is_named_once_after_a_restore(repo, log):
    repo.dsh("delete", log.id, "--yes", "--keep-changes")
    repo.dsh("restore", log.id)

    assert [gap["turn"] for gap in roll_back(repo, log.id, status=1)["gaps"]] == [2]


@pytest.mark.parametrize("command", ["log", "blame early", "blame early:1", "show HEAD~..HEAD", "commit"])
def test_a_journal_that_is_passed_over_is_named(repo, log, command):
    repo.dsh("save", log.id)
    if command != "commit":
        repo.commit()
    (journal,) = (repo.root / ".git/dsh/journals").iterdir()
    journal.write_bytes(journal.read_bytes().replace(b"early", b"other"))

    result = repo.sh("git add -A; git commit -m Work") if command == "commit" else repo.dsh(*command.split())

    assert result.err.count(journal.name) == 1


@pytest.fixture
def backup(author):
    author.git("init", "-q", "--bare", "../backup.git")
    author.git("remote", "add", "backup", "../backup.git")
    author.dsh("install", "--no-host")
    return author.root.parent / "backup.git"


def take_origin_down(author):
    (author.root.parent / "origin.git").rename(author.root.parent / "moved.git")


@pytest.mark.parametrize("is_pushed_from_here", [True, False])
def test_an_export_goes_nowhere_else_while_a_retraction_cannot_be_ruled_out(
    author, backup, is_pushed_from_here
):
    author.git("push", "backup", "main")
    author.dsh("save", author.session("regrettable words").id)
    if is_pushed_from_here:
        author.dsh("push")
    author.commit()
    take_origin_down(author)

    stopped = author.run("git", "push", "backup", "main", status=1)

    assert "regrettable" not in author.objects(backup)
    assert "dsh.remote" in stopped.err
    author.git("config", "dsh.remote", "backup")
    author.git("push", "backup", "main")


def test_a_remote_that_does_not_exist_cannot_rule_a_retraction_out(author, backup):
    author.dsh("save", author.session("regrettable words").id)
    author.commit()
    author.git("config", "dsh.remote", "bakcup")

    assert "bakcup" in author.run("git", "push", "backup", "main", status=1).err
