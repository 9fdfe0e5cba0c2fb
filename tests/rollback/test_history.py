"""A plan comes from each path's whole history, and from what the worktree shows now."""

import itertools
import shutil

import pytest

from tests.support.clones import Clone
from tests.support.commands import roll_back
from tests.support.secrets import recoverable, token

LINES = "".join(f"{number}\n" for number in range(1, 41))


def edited(**changes):
    return "".join(f"{changes.get(f'n{number}', number)}\n" for number in range(1, 41))


@pytest.fixture
def lined(repo):
    repo.commit({"a": LINES})
    return repo


def test_tracking_and_rollback_go_on_after_a_history_rewrite(lined):
    lined.agent("fix", "echo x >> a; git commit -qam x")
    lined.agent(
        "fix", "git commit -q --amend -m y; git reflog expire --expire=now --all; git gc -q --prune=now"
    )
    done = lined.agent("fix", "echo x > later")

    roll_back(lined, "fix")

    assert "warning" not in done.err and lined.read("a") == LINES and not lined.exists("later")


def test_a_rollback_on_another_branch_undoes_nothing_and_so_marks_nothing(lined):
    lined.agent("fix", "git switch -qc feat; sed -i s/^3$/agent/ a; git commit -qam x")
    lined.git("switch", "-q", "main")
    assert roll_back(lined, "fix")["steps"] == []
    lined.git("switch", "-q", "feat")

    roll_back(lined, "fix")

    assert lined.read("a") == LINES


def test_a_change_that_git_brings_back_after_a_rollback_can_be_rolled_back_again(lined):
    lined.agent("fix", "sed -i s/^3$/agent/ a; git rm -q README; git commit -qam x")
    roll_back(lined, "fix")
    lined.sh("git reset -q --hard; rm README")
    assert "+agent" in lined.dsh("diff", "fix").out

    roll_back(lined, "fix")

    assert lined.read("a") == LINES and lined.exists("README")


EDIT = "sed -i s/^3$/agent/ a; echo x > new"
COMMIT = f"git switch -qc feat; {EDIT}; git add -A; git commit -qm x"


@pytest.mark.parametrize(
    "turns",
    [
        [EDIT, "git stash -qu", "git stash pop -q"],
        [EDIT, "git stash -qu"],
        [EDIT, "git stash -q", "git stash apply -q", "sed -i s/agent/again/ a"],
        [EDIT, "git stash -qu", "git stash drop -q"],
        [f"{EDIT}; git stash -qu", "git stash pop -q"],
        [f"{EDIT}; git stash -qu; git stash pop -q"],
        [EDIT, "git stash -qu", "git stash pop -q; sed -i s/^9$/more/ a"],
        [COMMIT, "git switch -q main", "git switch -q feat"],
        [COMMIT, "git switch -q main"],
        [f"{COMMIT}; git switch -q main", "git merge -q feat"],
        [COMMIT, "git reset -q --hard HEAD~", "git reset -q --hard HEAD@{1}"],
        ["mv notes notes.bak", "mv notes.bak notes"],
    ],
    ids=" / ".join,
)
def test_there_and_back_cancels_out_and_earlier_work_is_as_it_was(lined, turns):
    lined.write({"a": edited(n30="mine"), "notes": "mine"})
    before = lined.tree()
    for script in turns:
        lined.agent("fix", script)

    roll_back(lined, "fix")

    assert lined.tree() == before


def test_a_persons_pop_of_the_sessions_stash_leaves_only_the_edit_to_undo(lined):
    lined.write({"a": edited(n30="mine")})
    lined.agent("fix", "sed -i s/^3$/agent/ a")
    lined.agent("fix", "git stash -q")
    lined.sh("git stash pop -q; sed -i s/mine/mine-again/ a")

    roll_back(lined, "fix")

    assert lined.read("a") == edited(n30="mine-again")


def test_half_of_a_move_out_and_back_is_a_conflict_that_names_the_other_half(repo):
    repo.write({"notes": "mine"})
    before = repo.tree()
    repo.agent("fix", "mv notes notes.bak")
    repo.agent("fix", "mv notes.bak notes")

    assert (
        "turn 2 changed it again" in roll_back(repo, "fix", "--turn", "1", status=1)["conflicts"][0]["reason"]
    )
    roll_back(repo, "fix")

    assert repo.tree() == before


@pytest.mark.parametrize("by_session", [False, True])
@pytest.mark.parametrize(
    "scripts",
    [
        ("mkdir d; echo x > d/one", "echo x > d/two", "sed -i s/^3$/x/ a"),
        ("echo x > f", "rm f", "echo x > f"),
        ("sed -i s/^3$/x/ a", "sed -i s/^x$/3/ a", "sed -i s/^20$/y/ a"),
    ],
    ids=["directory", "file", "line"],
)
@pytest.mark.slow
def test_rollbacks_in_any_order_give_the_same_tree_or_a_conflict(lined, scripts, by_session):
    before = lined.tree()
    names = [[f"s{turn}"] if by_session else ["fix", "--turn", str(turn)] for turn in (1, 2, 3)]
    for name, script in zip(names, scripts, strict=True):
        lined.agent(name[0], script)
    for number, order in enumerate(itertools.permutations(names)):
        copy = Clone(shutil.copytree(lined.root, lined.root.with_name(f"copy{number}"), symlinks=True))
        has_conflict = sum(len(roll_back(copy, *name, status=None)["conflicts"]) for name in order)
        for name in reversed(names) if has_conflict else ():
            roll_back(copy, *name)

        assert copy.tree() == before, order


def test_a_file_that_went_through_git_is_still_the_sessions(repo):
    repo.agent("fix", "echo x > new; chmod 600 new")
    repo.sh("git switch -qc feat; git add -A; git commit -qm x; git switch -q main")
    repo.sh("git -c core.autocrlf switch -q feat")

    roll_back(repo, "fix")

    assert not repo.exists("new")


def test_a_conflict_shows_its_lines_and_force_overwrites_only_those(lined):
    lined.agent("fix", "sed -i s/^10$/agent/ a")
    lined.write({"a": edited(n10="mine", n39="mine too")})
    assert "-mine\n    +10\n" in lined.dsh("rollback", "fix", "--yes", status=1).out

    report = roll_back(lined, "fix", "--force")

    assert lined.read("a") == edited(n39="mine too")
    assert report["overwritten"] == {"a": ["@@ -10,1 +10,1 @@", "-mine", "+10"]}


def test_the_lines_of_a_conflict_are_redacted(lined):
    lined.agent("fix", "sed -i s/^10$/agent/ a")
    lined.write({"a": edited(n10=(secret := token()))})

    shown = lined.dsh("rollback", "fix", "-n", status=1).text

    assert "REDACTED" in shown and not recoverable(secret, shown)


def test_diff_is_the_sessions_present_effect(lined):
    for line in (3, 20, 30):
        lined.agent("fix", f"sed -i s/^{line}$/agent{line}/ a")

    roll_back(lined, "fix", "--turn", "3")

    patch = lined.dsh("diff", "fix").out
    assert "+agent3\n" in patch and "+agent20" in patch and "agent30" not in patch


def test_undoing_in_the_wrong_order_names_the_right_one_even_with_force(lined):
    lined.agent("older", "sed -i s/^3$/first/ a")
    lined.agent("newer", "sed -i s/first/second/ a")
    lined.dsh("delete", "older", "newer", "--yes")
    lined.dsh("restore", "older", "newer")

    for force in ((), ("--force",)):
        (conflict,) = roll_back(lined, "newer", "--undo", *force, status=1)["conflicts"]
        assert "undo the one of older first" in conflict["reason"] and lined.read("a") == LINES
    for name in ("older", "newer"):
        roll_back(lined, name, "--undo")

    assert lined.read("a") == edited(n3="second")
    assert "rolled back" not in lined.dsh("changes", "older").out + lined.dsh("changes", "newer").out


def test_a_change_that_the_person_makes_again_after_a_rollback_is_asked_about(lined):
    lined.agent("fix", "sed -i s/^3$/agent/ a")
    roll_back(lined, "fix")
    lined.write({"a": edited(n3="agent")})

    lined.dsh("purge", "fix", "--yes", status=1)
    lined.dsh("purge", "fix", "--yes", "--uncertain", "keep")

    assert lined.read("a") == edited(n3="agent")


def test_a_persons_stash_that_a_session_dropped_is_named_and_outlives_a_purge(lined):
    lined.sh("echo mine >> a; git stash -q")
    lined.agent("fix", "git stash drop -q")

    assert "git stash apply" in lined.dsh("purge", "fix", "--yes").out and lined.read("a") == LINES
    lined.dsh("recover", "a", "--yes")

    assert lined.read("a") == LINES + "mine\n"


def test_the_plan_says_where_the_index_or_the_stash_still_holds_a_change(lined):
    lined.agent("fix", "echo x >> a; echo x >> README")
    lined.sh("git stash -q -- a; git add README")

    assert roll_back(lined, "fix")["notes_codes"] == ["still-staged", "also-in-stash"]


def test_a_change_that_another_sessions_removal_hides_does_not_count_as_undone(repo):
    repo.agent("one", "echo agent > f")
    repo.sh("echo mine >> f")
    repo.agent("two", "rm f")

    assert "session two" in roll_back(repo, "one", status=1)["conflicts"][0]["reason"]
