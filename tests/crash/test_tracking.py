"""A tracked turn is killed, or runs out of disk, at each durable write in turn."""

import pytest

from tests.support.crashes import crashes
from tests.support.faults import FSYNC, NO_SPACE, SQLITE_COMMIT, after

TURN = ["sh", "-c", "echo changed > draft; echo new > made"]


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("is_first_turn", [True, False], ids=["first-turn", "later-turn"])
def test_a_broken_turn_never_ran_or_can_still_be_rolled_back(repo, fault, is_first_turn):
    repo.dsh("install", "--no-host")
    repo.write({"draft": "the only copy\n"})
    before = repo.tree()
    if not is_first_turn:
        repo.agent("fix", writes={"README": "earlier\n"})
    reached, has_run, lost = set(), set(), []

    for result in crashes(repo, "track", "fix", "--", *TURN, fault=fault):
        reached.add(result.broke_at)
        has_run.add(repo.exists("made"))
        if fault == "full":
            assert NO_SPACE in result.err or "disk is full" in result.err
            assert result.status != 3 or not repo.exists("made")
        assert repo.dsh("status", "--json").json["damaged"] == []

        repo.agent("fix", writes={"later": "x"})
        rollback = repo.dsh("rollback", "fix", "--yes", "--uncertain", "undo", status=None)

        if repo.tree() != before:
            lost.append(f"{result.broke_at}: {rollback.text}")
    assert has_run == {False, True}
    assert reached >= {FSYNC, SQLITE_COMMIT, *([after(SQLITE_COMMIT)] if fault == "kill" else [])}
    assert lost == []
