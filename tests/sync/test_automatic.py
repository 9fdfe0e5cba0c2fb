"""After `install --auto`, a push shares the turns behind its commits, and no more."""

import errno
import json

import pytest

from dsh_git import files
from dsh_git.project import Project
from dsh_git.sessions import Catalog
from dsh_git.sync import automatic
from tests.support.clones import Clone
from tests.support.commands import is_blamed, linked
from tests.support.logs import Log
from tests.support.secrets import token
from tests.support.working import Worked, sessions_on

LINES = "".join(f"line_{number} = {number}\n" for number in range(30))


@pytest.fixture
def auto(author):
    author.commit({"a": LINES, "b": LINES})
    author.git("push", "-q")
    author.dsh("install", "--no-host", "--auto")
    return author


@pytest.fixture
def session(auto):
    worked = Worked(auto)
    worked.turn("FIRST", "sed -i 's/line_2 = 2/retries = count(3)/' a")
    return worked


def push(clone, before="git commit -qam Work", options=""):
    return clone.sh(f"{before}; git push -q {options}").err


def test_a_push_shares_the_turns_behind_it_and_a_commit_holds_no_export(auto, session):
    session.turn(f"SECOND with {token()}", "echo 'timeout = seconds(5)' >> b")
    session.turn("THIRD drafts a letter", "echo 'Dear Globex' > letter.txt")

    assert auto.sh("git commit -qam Work").text == ""
    assert 'would share "Fix the login", turns 1-2' in auto.dsh("push", "-n").out
    assert 'would share "Fix the login", turns 1-2' in auto.dsh("status").out
    auto.git("push", "--dry-run")
    assert not sessions_on(auto)

    assert push(auto, ":") == 'dsh-git: shared "Fix the login", turns 1-2; redacted: github-pat (1)\n'

    assert "Done with SECOND" in sessions_on(auto)
    assert not any(word in sessions_on(auto) for word in ("THIRD", "Globex", "letter"))
    assert auto.git("show", "--name-only", "--format=").split() == ["a", "b"] and not auto.exports()
    assert '"Fix the login"' in auto.clone_as("teammate").dsh("load").out


def test_a_push_with_no_session_behind_it_is_silent(auto, session):
    assert push(auto, "echo mine >> b; git commit -qm Mine b") == ""
    assert "FIRST" not in sessions_on(auto)


def test_status_and_install_say_plainly_that_it_is_on(author):
    assert "Automatic sharing: off" in author.dsh("status").out
    assert "publishes the sessions" in author.dsh("install", "--no-host", "--auto").out.splitlines()[-1]
    assert "publishes the sessions" in author.dsh("status").out


@pytest.mark.parametrize(
    ("set_aside", "bring"),
    [
        ("git switch -qc hole; git commit -qam Hole; git switch -q main", "git push -q origin hole"),
        ("git stash -q", "git stash pop -q; git commit -qam Hole; git push -q"),
        ("git add b", "git commit -qam Hole; git push -q"),
        (":", "git commit -qam Hole; git push -q"),
        (":", "git checkout b; git commit -q --allow-empty -m Later; git push -q"),
    ],
    ids=["branch", "stash", "staged", "uncommitted", "thrown-away"],
)
def test_sharing_ends_before_a_change_that_is_not_pushed_until_it_is(auto, session, set_aside, bring):
    auto.git("commit", "-qam", "First")
    session.turn("HOLE", "sed -i 's/line_9 = 9/check_the_signature()/' b")
    auto.sh(set_aside)
    session.turn("TYPO", "sed -i 's/line_20 = 20/spelled = rightly()/' a")

    (line,) = push(auto, "git commit -qm Typo a").splitlines()

    assert (
        "turn 1;" in line and "turn 2 has a change to b" in line and f"push --save {session.id[-8:]}" in line
    )
    assert not any(word in sessions_on(auto) for word in ("HOLE", "signature", "TYPO"))
    assert "turns 1-3" in auto.sh(bring).err and "Done with TYPO" in sessions_on(auto)


@pytest.fixture
def hole_pushed(auto, session):
    """The second of three turns is on a branch of its own, which was pushed without the session."""
    auto.git("commit", "-qam", "First")
    session.turn("HOLE", "sed -i 's/line_9 = 9/check_the_signature()/' b")
    auto.sh("git switch -qc hole; git commit -qam Hole; git switch -q main")
    auto.git("push", "-q", "--no-verify", "origin", "hole")
    session.turn("TYPO", "sed -i 's/line_20 = 20/spelled = rightly()/' a")


@pytest.mark.parametrize(
    "lose_the_branch",
    [
        "git -C ../origin.git branch -D hole",
        "git -C ../origin.git branch -f hole main",
        "git init -q --bare ../public.git; git remote set-url origin ../public.git",
    ],
    ids=["deleted", "rewritten", "another-url"],
)
def test_a_stale_tracking_ref_does_not_count_as_pushed(auto, hole_pushed, lose_the_branch):
    auto.sh(lose_the_branch)

    assert "turn 2 has a change to b" in push(auto)

    assert "HOLE" not in auto.objects(auto.git("remote", "get-url", "origin"))


@pytest.mark.parametrize(
    "move",
    [
        "git init -q --bare ../new.git; git remote set-url origin ../new.git",
        "git remote rename origin new; git commit -qam Work; git push -q; git config dsh.remote new",
    ],
    ids=["another-url", "renamed"],
)
def test_sharing_goes_on_after_the_remote_has_changed(auto, session, move):
    push(auto)
    session.turn("SECOND", "echo 'timeout = seconds(5)' >> b")
    auto.sh(move)

    told = push(auto, "git commit -q --allow-empty -am More")

    assert told == 'dsh-git: shared "Fix the login", turns 1-2\n'


def test_a_save_that_never_had_a_file_goes_to_a_new_remote_unasked(auto, session):
    push(auto)
    auto.sh("git init -q --bare ../new.git; git remote set-url origin ../new.git")

    auto.dsh("push")

    assert "FIRST" in sessions_on(auto, "../new.git")


def test_turns_that_were_sent_to_one_remote_do_not_follow_a_push_to_the_next(auto, session):
    session.turn("LETTER", "echo 'Dear Globex' > letter.txt")
    auto.dsh("push", "--save", session.id, "--yes")
    auto.sh("git init -q --bare ../new.git; git remote set-url origin ../new.git")

    assert "did not share" in push(auto) and "LETTER" not in auto.objects("../new.git")


def test_a_pushed_branch_counts_though_this_clone_does_not_track_it(auto, hole_pushed):
    auto.git("branch", "-rd", "origin/hole")

    assert "turns 1-3" in push(auto)


def test_a_branch_that_a_teammate_has_moved_on_still_counts_as_pushed(auto, hole_pushed):
    auto.clone_as("teammate").sh("git switch -q hole; git commit -q --allow-empty -m More; git push -q")

    assert "turns 1-3" in push(auto)


@pytest.mark.parametrize(
    ("then", "unreadable", "turns"),
    [(":", "b", 1), ("git mv b c", "c", 1), ("git commit -qm Hole b", "b", 3)],
    ids=["uncommitted", "moved", "committed"],
)
def test_a_file_that_cannot_be_read_may_still_have_its_change(
    auto, session, monkeypatch, then, unreadable, turns
):
    def open_regular(path, *mode, open_regular=files.open_regular):
        if path.name == unreadable:
            raise PermissionError(errno.EACCES, "Permission denied")
        return open_regular(path, *mode)

    auto.git("commit", "-qam", "First")
    session.turn("HOLE", "sed -i 's/line_9 = 9/check_the_signature()/' b")
    session.turn("TYPO", "sed -i 's/line_20 = 20/spelled = rightly()/' a")
    auto.sh(f"{then}; git commit -qm Typo a")
    for name in ("HOME", "DSH_HOME"):
        monkeypatch.setenv(name, auto.env[name])
    monkeypatch.setattr(files, "open_regular", open_regular)

    (row,) = automatic.forecast(Catalog(Project.at(auto.root)))

    assert row.turns == turns


@pytest.mark.parametrize(
    ("then", "turns"), [(":", "turn 1"), ("git stash -q", "turn 1"), ("git add big", "turns 1-3")]
)
def test_a_file_too_large_to_compare_holds_its_turn_back_until_it_is_pushed(auto, session, then, turns):
    auto.commit({"big": b"row\n" * 4_300_000})
    session.turn("HOLE", "echo 'check_the_signature()' >> big")
    auto.sh(then)
    session.turn("TYPO", "sed -i 's/line_20 = 20/spelled = rightly()/' a")

    assert f'shared "Fix the login", {turns}' in push(auto, "git add a; git commit -qm Typo")


def test_a_file_that_is_renamed_before_its_first_commit_keeps_its_link(auto):
    session = Worked(auto)
    session.turn("NEW", "echo 'retries = count(3)' > draft.py")

    assert 'shared "Fix the login", turn 1' in push(
        auto, "mv draft.py retry.py; git add .; git commit -qm New"
    )

    assert is_blamed(auto, session.id, "retry.py:1") and list(linked(auto)) == [session.id]


def test_a_new_file_has_its_patch_though_its_branch_is_not_checked_out(auto):
    session = Worked(auto)
    auto.git("switch", "-qc", "budget")
    session.turn("NEW", "echo 'limit = euros(300)' > budget.py; echo 'Dear Globex' > letter.txt")

    push(auto, "git add budget.py; git commit -qm New; rm letter.txt; git switch -q main", "origin budget")

    assert "+limit = euros(300)" in sessions_on(auto) and "+Dear Globex" not in sessions_on(auto)


def test_a_push_says_when_the_remote_had_the_turns_already(auto, session):
    push(auto, "git switch -qc fix; git commit -qam Fix", "origin fix")

    said = push(auto, "git switch -q main; git merge -q --squash fix; git commit -qm Squashed")

    assert said == 'dsh-git: already shared "Fix the login", turn 1\n'


def test_a_dry_run_knows_that_a_shared_session_has_no_file_yet(auto, session):
    push(auto)

    assert auto.dsh("save", "-n", "--json").json["results"][0]["changed"]


def test_a_declined_hunk_keeps_its_turn_here(auto):
    session = Worked(auto)
    session.turn("BOTH", "sed -i 's/line_2 = 2/wanted = here(1)/; s/line_25 = 25/declined = here(2)/' a")

    told = push(auto, "printf 'y\\nn\\n' | git add -p > /dev/null; git commit -qm Half")

    assert "did not share" in told and "declined" not in sessions_on(auto)
    assert linked(auto) == {session.id: [auto.git("rev-parse", "HEAD")]}
    assert "turn 1" in push(auto) and "declined" in sessions_on(auto)


def test_a_rewind_says_once_that_the_remote_already_has_the_dropped_turns(auto, session):
    session.turn("PASTE by mistake", "echo 'pasted = by_mistake()' >> b")
    push(auto)

    planned = auto.dsh("rewind", session.id, "--to-turn", 1, "-n")

    assert f"git dsh retract {session.id[-8:]}" in planned.err
    session.rewind(1).turn("INSTEAD", "echo 'better = idea(2)' >> b")
    (line,) = push(auto).splitlines()
    assert line.startswith("dsh-git: shared") and "turns 1-2" in line


def test_a_rewind_of_turns_that_never_left_says_nothing_of_the_remote(auto, session):
    push(auto)
    session.turn("PASTE by mistake", "echo 'pasted = by_mistake()' >> b")

    assert "remote" not in auto.dsh("rewind", session.id, "--to-turn", 1, "--yes").text


def test_a_teammate_is_told_what_a_dry_run_and_a_clone_with_no_install_leave_out(auto, session):
    push(auto)
    teammate = auto.clone_as("teammate")

    assert "git dsh fetch" in teammate.dsh("load", "-n").err
    assert "git dsh install" in teammate.dsh("load").err
    teammate.dsh("install", "--no-host")
    assert "git dsh install" not in teammate.dsh("load", session.id).err
    copy = teammate.continues(session.id, "More")
    assert f"changes of {session.id[-8:]}" in teammate.dsh("changes", copy.id).err


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_turn_that_was_rewound_away_never_leaves(auto, session, goes_on):
    session.turn("PASTE by mistake", "echo 'pasted = by_mistake()' >> b")
    copy = session.rewind(1)
    if goes_on:
        copy.turn("INSTEAD", "echo 'better = idea(2)' >> b")
    else:
        auto.dsh("purge", copy.id, "--yes", "--keep-changes")
        session.turn("LATER in the original", "echo 'later = idea(3)' >> b")

    push(auto)

    shared = copy if goes_on else session
    assert auto.git("ls-remote", "origin", "refs/dsh/*").split()[1:] == [f"refs/dsh/sessions/{shared.id}"]
    assert "Done with FIRST" in sessions_on(auto) and "mistake" not in sessions_on(auto)
    (teammate := auto.clone_as("teammate")).dsh("fetch")
    assert is_blamed(teammate, shared.id, "a:3")


@pytest.mark.parametrize(
    ("agents", "persons"),
    [
        (
            "import os\nimport sys\n\ndef abandoned():\n    return os.environ['X']\n",
            "import os\nimport sys\nmine()\n",
        ),
        ("#!/bin/sh\nrun_the_agents_idea\nfi\n", "#!/bin/sh\nmy_own\nfi\n"),
        ("def main():\n    abandoned()\n    return 0\n", "def main():\n    mine()\n    return 0\n"),
    ],
)
def test_stock_lines_do_not_publish_work_that_was_thrown_away(auto, agents, persons):
    session = Worked(auto)
    auto.write({"../theirs": agents})
    session.turn("ABANDONED", "cp ../theirs tool; touch __init__.py")
    auto.write({"tool": persons})

    assert push(auto, "git add -A; git commit -qm Mine") == "" and "ABANDONED" not in sessions_on(auto)
    assert not is_blamed(auto, session.id, "tool:1")


def test_a_persons_own_version_of_the_same_line_publishes_nothing(auto, session):
    session.turn("REMOVE", "sed -i /line_20/d b")
    auto.sh("git checkout -q .; sed -i 's/line_2 = 2/mine = 1/' a; sed -i 's/line_20 = 20/mine = 2/' b")

    assert push(auto) == "" and not linked(auto)


def test_work_that_was_rolled_back_is_not_behind_a_commit(auto, session):
    auto.dsh("rollback", session.id, "--yes")

    assert push(auto, "echo mine >> a; git commit -qam Mine") == ""


@pytest.mark.parametrize(
    "formatted",
    [
        'result = fetch("the address", retries=3, timeout=5);\n',
        'result = fetch(\n    "the address",\n    retries=3,\n    timeout=5,\n)\n',
        "\tresult=fetch('the address',retries=3,timeout=5)\r\n",
    ],
    ids=["respaced", "wrapped", "crlf"],
)
def test_a_formatter_breaks_no_link(auto, formatted):
    session = Worked(auto)
    session.turn("FETCH", """echo "result=fetch( 'the address',retries=3,timeout=5 )" >> a""")
    auto.write({"a": LINES + formatted})

    assert "turn 1" in push(auto)

    (teammate := auto.clone_as("teammate")).dsh("fetch")
    assert is_blamed(teammate, session.id, "a:31") and not is_blamed(teammate, session.id, "a:30")


@pytest.mark.parametrize(
    "script", ["git rm -q b", "sed -i /line_7/d b", "printf '\\0\\1\\2' > new.bin", "git mv b c"]
)
def test_a_change_that_adds_no_line_is_shared_too(auto, script):
    Worked(auto).turn("ONLY", script)

    assert "turn 1" in push(auto, "git add -A; git commit -qm Work")


def test_a_teammate_has_the_link_where_the_patch_is_withheld_and_after_a_squash(auto):
    auto.commit({"a": "# 中文注释\n".encode("gbk") + LINES.encode()})
    auto.sh("git push -q; git switch -qc feature")
    session = Worked(auto)
    session.turn("GBK", "sed -i 's/line_2 = 2/n = 7/' a")
    push(auto, options="origin feature")
    teammate = auto.clone_as("teammate")

    teammate.sh("git merge -q --squash origin/feature; git commit -qm Squashed; git dsh fetch")

    assert is_blamed(teammate, session.id, "a:4") and not is_blamed(teammate, session.id, "a:5")
    assert linked(teammate) == {session.id: [teammate.git("rev-parse", "HEAD")]}
    teammate.dsh("check", "--refs")


def test_a_push_in_mid_turn_is_completed_by_the_next(auto):
    session = Worked(auto)

    assert (
        "turn 1"
        in session.turn("SHIP", "echo 'shipped = True' >> a; git commit -qam A; git push -q", ends=False).err
    )
    session.end("THE SUMMARY")
    assert "would share" in auto.dsh("status").out
    assert "turn 1" in push(auto, "git commit -q --allow-empty -m Later")

    assert "THE SUMMARY" in sessions_on(auto) and "+shipped" in sessions_on(auto)
    assert push(auto, "git commit -q --allow-empty -m Again") == ""


def test_a_prompt_that_was_queued_during_the_last_shared_turn_stays(auto):
    session = Worked(auto)
    session.turn("FIRST", "echo 'first = change(1)' >> a", ends=False)
    queued = {
        "role": "user",
        "id": "q",
        "source": {"kind": "user"},
        "content": [{"type": "text", "text": "QUEUED"}],
    }
    session.log.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [queued]})
    session.end("Done")

    push(auto)

    assert "FIRST" in sessions_on(auto) and "QUEUED" not in sessions_on(auto)


def test_an_untracked_file_that_it_read_is_private_and_one_that_it_made_is_not(auto):
    auto.write({"notes.txt": "Globex owes us money\n"})
    session = Worked(auto)
    session.turn(
        "READ",
        "echo 'its own scratch' > made.txt",
        tool=("read", {"file_path": "notes.txt"}, "Globex owes us money"),
    )
    session.turn(
        "EDIT", "echo 'edited = True' >> a", tool=("read", {"file_path": "made.txt"}, "its own scratch")
    )

    push(auto)

    assert "Globex" not in sessions_on(auto) and "its own scratch" in sessions_on(auto)


def test_its_authors_own_save_goes_only_with_its_file(auto, session):
    session.turn("A LATER QUESTION")
    auto.dsh("save")

    assert f"git dsh push {session.id[-8:]}" in push(auto) and "FIRST" not in sessions_on(auto)

    assert "turns 1-2" in push(auto, "git add -A; git commit -qm Session")
    assert session.id in auto.git("ls-remote", "origin")


def test_a_private_session_and_its_copies_stay_until_a_save_names_it(auto, session):
    assert "private" in auto.dsh("save", "--never").out
    session.turn("SECOND")
    copy = session.rewind(1)
    copy.turn("COPY", "echo 'copied = True' >> b")

    assert "marked private" in push(auto)
    auto.dsh("save", "--all")
    assert "marked private" in auto.dsh("save", status=3).err
    assert "--yes" in auto.dsh("save", copy.id, status=3).err
    assert not auto.exports() and "FIRST" not in sessions_on(auto)

    auto.dsh("save", copy.id, "--yes")
    rows = auto.dsh("sessions", "--json").json["sessions"]
    assert {row["id"]: row["is_private"] for row in rows} == {copy.id: False, session.id: True}


def test_no_push_takes_a_save_from_before_the_private_mark(auto, session):
    auto.dsh("save")
    assert ".json" in auto.dsh("save", "--never").err

    auto.dsh("push")
    auto.sh("git push origin 'refs/dsh/sessions/*:refs/dsh/sessions/*'", status=1)
    auto.sh("git add -A; git commit -qm All; git push", status=1)

    assert "FIRST" not in sessions_on(auto)


def test_a_retracted_session_stays_here(auto, session):
    push(auto)
    auto.dsh("retract", session.id, "--yes")
    session.turn("SECOND", "echo 'second = change(2)' >> b")

    assert "retracted" in push(auto) and "SECOND" not in sessions_on(auto)


def test_push_save_shows_asks_and_sends_every_turn_with_no_file(auto, session):
    session.turn("A LATER QUESTION")

    assert "Would save" in auto.dsh("push", "--save", session.id, status=3).out
    assert not auto.git("for-each-ref", "refs/dsh")
    assert "turns 1-2" in auto.dsh("push", "--save", session.id, "--yes").out

    assert "LATER QUESTION" in sessions_on(auto) and not auto.exports()
    assert "turns 1-2" in push(auto)


def test_a_push_to_another_remote_sends_nothing_and_names_the_setting(auto, session):
    auto.sh(
        "git clone -q --bare ../origin.git ../fork.git; git remote add fork ../fork.git; git fetch -q fork"
    )

    assert "git config dsh.remote" in push(auto, options="fork main")

    assert "FIRST" not in sessions_on(auto) + sessions_on(auto, "../fork.git")


def test_a_remote_that_refuses_our_refs_is_named_and_the_branch_is_pushed(auto, session):
    auto.write({"../origin.git/hooks/update": "#!/bin/sh\ncase $1 in refs/dsh/*) exit 1;; esac\n"})
    auto.sh("chmod +x ../origin.git/hooks/update")

    (line,) = push(auto).splitlines()

    assert "origin refused" in line and "commit the file" in line
    assert not auto.git("rev-list", "origin/main..") and not auto.git("for-each-ref", "refs/dsh")
    assert "turn 1" in push(auto, "rm ../origin.git/hooks/update; git commit -q --allow-empty -m Later")


def test_a_push_that_lacks_dshs_home_says_so_and_the_next_one_shares(auto, session):
    assert "set DSH_HOME" in push(auto, "git commit -qam Work; export DSH_HOME=$PWD/../elsewhere")
    assert "FIRST" not in sessions_on(auto)

    assert "turn 1" in push(auto, "git commit -q --allow-empty -m Later")


def test_a_mark_that_an_agent_could_write_does_not_turn_it_on(author):
    Worked(author).turn("FIRST", "echo 'changed = True' >> README; touch .git/dsh/auto")

    push(author)

    assert "FIRST" not in sessions_on(author)


def test_without_auto_nothing_is_saved_or_sent_and_a_push_gives_one_hint(auto, session):
    auto.dsh("install", "--no-host", "--no-auto")
    assert push(auto) == ""
    auto.dsh("save")

    assert push(auto, "git add -A; git commit -qm Session").count("git dsh push") == 1

    assert session.id not in auto.git("ls-remote", "origin")


def test_a_push_that_git_will_reject_sends_no_session(auto, session):
    auto.clone_as("teammate").sh("echo x > theirs; git add -A; git commit -qm Theirs; git push -q")

    auto.sh("git commit -qam Work; git push", status=1)

    assert "FIRST" not in sessions_on(auto)
    assert "turn 1" in push(auto, "git pull -q --rebase")


def test_a_range_check_covers_the_saves_behind_it(auto, session):
    session.turn("The ticket is TCK-123456", "echo 'second = change(2)' >> b")
    push(auto)
    runner = auto.clone_as("runner")
    runner.sh("git fetch -q origin '+refs/dsh/sessions/*:refs/dsh/sessions/*'")
    runner.commit({".dsh-git.yaml": "rules: [{kind: ticket, pattern: 'TCK-[0-9]{6}'}]\n"})

    assert "ticket" in runner.dsh("check", "--range", "HEAD~2..HEAD", status=1).out
    runner.dsh("check", "--range", "HEAD~..HEAD")


def test_install_says_when_it_finds_no_dsh(repo):
    assert "found no DSH" in repo.dsh("install").err
    repo.session()
    assert "found no DSH" not in repo.dsh("install").err


def test_a_bare_save_takes_this_worktrees_session(repo):
    own = repo.session()
    repo.git("worktree", "add", "-q", "../other")
    Log(repo.root.parent / "other").user("Newer").store(repo.home)

    assert repo.dsh("save", "--json").json["results"][0]["id"] == own.id


HOLE = "def check_signature(request):\n    expected = sign(request.body, request.user)\n    return expected"


@pytest.mark.parametrize(
    "then",
    [
        "git mv b auth",
        "git mv b auth; git stash -q",
        "git switch -qc hole; git mv b auth; git commit -qm Hole auth b; git switch -q main",
        "sed -i 's/check_signature/verify/; s/expected/wanted/' b",
    ],
    ids=["renamed", "renamed-and-stashed", "renamed-on-a-branch", "reworked"],
)
def test_a_change_that_a_person_has_moved_or_reworked_is_still_held_back(auto, then):
    session = Worked(auto)
    session.turn("HOLE", f"echo '{HOLE}' >> b")
    auto.sh(then)
    session.turn("TYPO", "sed -i 's/line_20 = 20/spelled = rightly()/' a")

    assert "turn 1 has a change" in push(auto, "git commit -qm Typo a") and "HOLE" not in sessions_on(auto)


def test_a_stock_line_does_not_publish_a_later_turn_that_was_thrown_away(auto, session):
    push(auto)
    session.turn("ABANDONED", "sed -i '1i import os' b; echo 'abandoned = idea(1)' > c")

    push(auto, "rm c; git commit -qam Mine")

    assert "ABANDONED" not in sessions_on(auto)


def test_a_rebase_over_a_teammates_rename_keeps_the_link(auto, session):
    auto.clone_as("teammate").sh("git mv a renamed; git commit -qm Rename; git push -q")

    assert "turn 1" in push(auto, "git commit -qam Work; git pull -q --rebase")
    assert is_blamed(auto, session.id, "renamed:3")


def test_a_session_that_resolves_a_merge_is_shared(auto):
    auto.sh("git switch -qc other; echo 'theirs = 1' >> a; git commit -qam Theirs; git switch -q main")
    auto.sh("echo 'ours = 1' >> a; git commit -qam Ours; git merge other", status=1)
    session = Worked(auto)
    session.turn("RESOLVE", "git show HEAD:a > a; echo 'both = resolved(1, 2)' >> a")

    assert "turn 1" in push(auto, "git commit -qam Merge")


def test_one_rejected_branch_does_not_keep_anothers_session_here(auto, session):
    auto.clone_as("teammate").sh("echo x > theirs; git add -A; git commit -qm Theirs; git push -q")

    auto.sh("git commit -q --allow-empty -m Mine; git switch -qc feature; git commit -qam Work")
    auto.sh("git push origin main feature", status=1)

    assert "FIRST" in sessions_on(auto)


def test_a_session_is_shared_after_its_worktree_is_removed(auto):
    auto.git("worktree", "add", "-q", "../side")
    side = Clone(auto.root.parent / "side")
    read = ("read", {"file_path": "a"}, "1: line_0 = 0")
    Worked(side).turn("ASIDE", "echo 'aside = change(1)' >> a", tool=read)
    side.git("commit", "-qam", "Aside")

    assert "turn 1" in push(auto, "git merge -q side; git worktree remove ../side")
    assert "1: line_0 = 0" in sessions_on(auto)


def test_following_the_advice_for_a_fork_sends_the_session(auto, session):
    auto.sh(
        "git clone -q --bare ../origin.git ../fork.git; git remote add fork ../fork.git; git fetch -q fork"
    )
    push(auto, options="fork main")

    assert "turn 1" in push(auto, "git config dsh.remote fork", "fork main")
    assert auto.read(".git/dsh/cut-short.json").count("session-") == 0


def test_a_journal_that_cannot_be_read_gets_a_line(auto, session):
    auto.sh("for journal in .git/dsh/journals/*; do sed -i '1s/^/x/' $journal; done")

    assert "could not tell" in push(auto)


def test_a_hook_against_large_files_lets_the_commit_of_a_long_session_through(author):
    too_large = "sh -c '! find \"$@\" -size +20k | grep .' --"
    hook = {"id": "large", "name": "large files", "entry": too_large, "language": "system"}
    author.commit({".pre-commit-config.yaml": json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]})})
    author.sh("pre-commit install; git dsh install --no-host --auto")
    Worked(author).turn("A long talk. " * 5000, "echo 'retries = count(3)' >> README")

    told = push(author)
    assert "shared" in told and "shared no session" not in told

    author.write({"large": "x" * 50_000})
    author.sh("git add large; git commit -qm Large", status=1)


def test_a_file_that_it_made_in_another_worktree_does_not_publish_its_namesake_here(auto):
    auto.git("worktree", "add", "-q", "../wt")
    auto.write({"notes.txt": "Globex owes us money\n"})
    session = Worked(auto)
    read = ("read", {"file_path": "notes.txt"}, "Globex owes us money")
    session.turn("READ", "echo x > ../wt/notes.txt; echo 'edited = True' >> a", tool=read)

    push(auto)

    assert "READ" in sessions_on(auto) and "Globex" not in sessions_on(auto)


def test_a_running_calls_change_in_another_worktree_holds_its_turn_back(auto, session):
    auto.git("worktree", "add", "-q", "../wt")
    push(auto)
    work = "echo 'hole = mended(1)' >> ../wt/b; echo 'typo = fixed(2)' >> a; git commit -qm A a; git push -q"

    session.turn("SECOND", work, ends=False)

    assert "SECOND" not in sessions_on(auto)
