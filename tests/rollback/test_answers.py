"""A question is cheap, and an answer is final until it is taken back."""

import pytest

from tests.support.commands import roll_back
from tests.support.crashes import interrupt, unfinished_rollback
from tests.support.working import Worked

UNEXPLAINED = "python -S -c \"[open(name, 'w').write('x') for name in 'abc']\"; python -m unittest -q || true"


@pytest.fixture
def clashing(repo):
    """The session wrote `a` and `made`, and the person then changed its line in `a`."""
    repo.commit({"a": "one\n"})
    session = Worked(repo)
    session.turn("Look")
    session.turn("Change it", "echo agent > a; echo x > made")
    repo.write({"a": "mine\n"})
    return session


@pytest.mark.parametrize(
    "command", [["rollback"], ["delete"], ["purge"], ["rewind", "--to-turn", "1"]], ids=str
)
def test_keeping_ones_own_version_settles_a_conflict(repo, clashing, command):
    repo.dsh(*command, clashing.id, "--yes", "--keep-mine")

    assert repo.read("a") == "mine\n" and not repo.exists("made")


def test_a_conflict_stays_settled_until_its_path_is_named_or_the_rollback_undone(repo, clashing):
    roll_back(repo, clashing.id, "--keep-mine")
    assert roll_back(repo, clashing.id)["conflicts"] == []
    assert roll_back(repo, clashing.id, "-n", "--", "a", status=1)["conflicts"]

    roll_back(repo, "--undo")

    assert roll_back(repo, clashing.id, "-n", status=1)["conflicts"]


def test_force_and_keep_mine_do_not_go_together(repo, clashing):
    repo.dsh("rollback", clashing.id, "--yes", "--force", "--keep-mine", status=2)

    assert repo.exists("made")


def test_one_answer_settles_all_that_one_call_changed_and_undo_takes_it_back(repo):
    repo.agent("fix", UNEXPLAINED)

    assert repo.on_terminal("rollback", "fix", typed="y\ny\n").status == 0
    assert not any(map(repo.exists, "abc"))

    roll_back(repo, "--undo")
    assert roll_back(repo, "fix", "-n", status=1)["uncertain"] == ["a", "b", "c"]


def test_after_any_chain_of_undos_what_is_rolled_back_is_what_the_worktree_shows(repo):
    repo.commit({"a": "one\n", "b": "precious\n"})
    repo.agent("fix", "echo agent > a; rm b")
    roll_back(repo, "fix")
    repo.write({"a": "mine\n"})
    roll_back(repo, "--undo", status=1)
    roll_back(repo, "--undo", "--force")
    roll_back(repo, "--undo")
    assert not repo.exists("b")

    roll_back(repo, "fix", status=None)

    assert repo.read("b") == "precious\n"


def test_finishing_a_rollback_that_had_a_conflict_is_no_success(repo, clashing):
    repo.agent(clashing.id, "touch b c d")
    interrupt(repo, "rollback", clashing.id, "--yes", leaving=lambda: unfinished_rollback(repo))

    assert "again" in repo.dsh("rollback", "--continue", status=1).text


def test_with_no_session_or_turn_a_terminal_offers_a_choice(repo, clashing):
    repo.write({"a": "agent\n"})
    assert repo.dsh("rewind", status=2).err

    done = repo.on_terminal("rewind", typed="1\n1\ny\n")

    assert done.status == 0 and "Fix the login" in done.out and "Change it" in done.out
    assert repo.read("a") == "one\n"


@pytest.mark.parametrize("command", ["rollback", "delete"])
def test_a_choice_that_is_not_on_the_list_changes_nothing(repo, clashing, command):
    assert repo.on_terminal(command, typed="7\n").status == 3 and repo.exists("made")
    assert repo.on_terminal(command, "--keep-mine", typed="1\ny\n").status == 0 and not repo.exists("made")


def test_a_change_made_with_crlf_applies_where_the_file_has_lf(author):
    author.commit({"a": "one\ntwo\n"})
    author.sh("git push -q; git config core.autocrlf true; rm a; git checkout -q a")
    session = Worked(author)
    session.turn("Change it", "sed -i s/one/agent/ a")
    author.dsh("push", "--save", session.id, "--yes")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")

    teammate.dsh("apply", session.id, "--yes")

    assert teammate.read("a") == "agent\ntwo\n"


def test_undo_takes_back_an_answer_that_changed_no_file_and_not_an_earlier_rollback(repo):
    repo.agent("earlier", "echo x > b")
    repo.agent("fix", "echo agent > README")
    roll_back(repo, "earlier")
    repo.write({"README": "mine\n"})
    roll_back(repo, "fix", "--keep-mine")

    roll_back(repo, "--undo")

    assert not repo.exists("b") and roll_back(repo, "fix", "-n", status=1)["conflicts"]


def test_a_teammate_sees_what_they_have_rolled_back(author):
    log = author.session()
    author.agent(log.id, writes={"README": "changed by the agent\n"})
    author.commit()
    author.git("push", "-q")
    author.dsh("push", "--save", log.id, "--yes")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")

    def marks():
        return [row["undone"] for row in teammate.dsh("changes", log.id, "--json").json["changes"]]

    teammate.dsh("rollback", log.id, "--yes")
    assert marks() == [True]
    teammate.git("checkout", "README")
    assert marks() == [False]
