import itertools
import json
import os
import shutil

import pytest

from dsh_git.compression import zstd
from dsh_git.platforms import remove_tree
from tests.support.hosts import wait_until
from tests.support.logs import Log, holders_of, stored_logs
from tests.support.running import KILLED


def tracked_session(repo):
    log = repo.session("a memorable phrase", title="memorable title")
    log.child().user("a memorable phrase").store(repo.home)
    repo.write({repo.home / f"storages/session_projcache/sessions/{log.id}.json": "a memorable phrase"})
    repo.agent(log.id, writes={"README": "changed\n", "new": "x"})
    return log.id


def counts(repo):
    return list(repo.dsh("sessions", "--json").json["counts"].values())


def test_delete_rolls_back_and_restore_brings_the_logs_back_whole(repo):
    session = tracked_session(repo)
    logs = {name: path.read_bytes() for name, path in stored_logs(repo.home).items()}
    repo.write({"by-hand": "x"})

    assert "--yes" in repo.dsh("delete", session, status=3).err
    repo.dsh("delete", "memorable", "--yes")
    assert (counts(repo), stored_logs(repo.home), repo.git("status", "--porcelain")) == (
        [0, 0, 1],
        {},
        "?? by-hand",
    )

    assert "rollback --undo" in repo.dsh("restore", "memorable").err
    assert {name: path.read_bytes() for name, path in stored_logs(repo.home).items()} == logs
    repo.dsh("rollback", "--undo", session, "--yes")
    assert counts(repo) == [1, 0, 0] and repo.exists("new")


@pytest.mark.parametrize(
    ("options", "left"), [([], "??"), (["--committed"], " M"), (["--keep-changes"], "kept")]
)
def test_tidying_does_not_revert_committed_work(repo, options, left):
    session = tracked_session(repo)
    repo.git("commit", "-qam", "Finished")
    repo.agent(session, "printf '\\n\\nuncommitted\\n' >> README")

    repo.dsh("delete", session, "--yes", *options)

    expected = {
        "??": ("changed\n", False),
        " M": ("app\n", False),
        "kept": ("changed\n\n\nuncommitted\n", True),
    }
    assert (repo.read("README"), repo.exists("new")) == expected[left]


def test_with_a_conflict_the_journal_stays_for_a_retry(repo):
    session = tracked_session(repo)
    repo.write({"README": "mine\n"})

    repo.dsh("purge", session, "--yes", status=1)
    (state,) = repo.dsh("status", "--json").json["clean_ups"]
    assert (state["state"], state["conflicts"], repo.read("README")) == (
        "rollback_failed",
        ["README"],
        "mine\n",
    )

    repo.dsh(*state["retry"].split()[2:], "--yes", "--force")
    assert repo.read("README") == "app\n" and not list(repo.root.glob(".git/dsh/journals/*"))
    repo.dsh("rollback", "--undo", "--yes")
    assert repo.read("README") == "mine\n"


@pytest.mark.parametrize("through_trash", [False, True])
def test_purge_leaves_no_phrase_and_nothing_revives_the_session(repo, through_trash):
    session = tracked_session(repo)
    repo.sh("git dsh sessions; git dsh save")
    if through_trash:
        repo.dsh("delete", session, "--yes")

    assert "retract" in repo.dsh("purge", session, "--yes").err

    assert holders_of(b"memorable", repo.home, repo.root / ".git/dsh") == [] and counts(repo) == [0, 0, 0]
    assert "Nothing new" in repo.dsh("load").out
    assert "purged" in repo.dsh("restore", session, status=3).err + repo.dsh("track", session, status=3).err


@pytest.mark.parametrize("command", ["delete", "purge", "restore"])
@pytest.mark.slow
def test_a_kill_at_any_durable_write_is_finished_by_the_next_run(repo, command):
    session = tracked_session(repo)
    arguments = [command, session, *(["--yes"] if command != "restore" else [])]
    if command == "restore":
        repo.dsh("delete", session, "--yes")
    pristine = shutil.copytree(repo.root.parent, repo.root.parent.with_name(f"{repo.root.parent.name}-copy"))
    for count in itertools.count(1):
        remove_tree(repo.root.parent)
        shutil.copytree(pristine, repo.root.parent)
        if (status := repo.dsh(*arguments, fault=("kill", count), status=None).status) != KILLED:
            break
        assert session not in stored_logs(repo.home) or len(stored_logs(repo.home)) == 2
        repo.dsh(*arguments, status=None if command == "restore" else 0)

        assert (
            repo.git("status", "--porcelain") == "" and repo.dsh("status", "--json").json["clean_ups"] == []
        )
        if command == "delete":
            assert stored_logs(repo.home) == {}
            repo.dsh("restore", session)
        if command == "purge":
            assert holders_of(b"memorable", repo.home, repo.root / ".git/dsh") == []
        assert len(stored_logs(repo.home)) == (0 if command == "purge" else 2)
    assert count > 15 and status == 0


def test_a_loaded_session_is_never_removed(repo):
    session = tracked_session(repo)
    with open(stored_logs(repo.home)[session].with_name("session.lock"), "w") as lock:
        fcntl = pytest.importorskip("fcntl")
        fcntl.flock(lock, fcntl.LOCK_EX)

        assert "live" in repo.dsh("sessions").out
        assert "loaded" in repo.dsh("delete", session, "--yes", status=3).err

    assert repo.exists("new") and counts(repo) == [1, 0, 0]


def test_a_log_without_a_lock_is_judged_by_its_age(repo):
    log = repo.session(version=0)
    assert "has no lock" in repo.dsh("delete", log.id, "--yes", status=3).err

    os.utime(stored_logs(repo.home)[log.id], (1, 1))

    assert "no journal" in repo.dsh("delete", log.id, "--yes").out


def test_nothing_outside_the_sessions_folder_is_deleted_whatever_its_id(repo):
    bystander, log = repo.session(), Log(repo.root, "Hostile")
    path = log.store(repo.home)
    path.write_bytes(
        zstd.compress(
            json.dumps({"type": "session", **log.header, "id": "../../../precious"}).encode() + b"\n"
        )
    )
    repo.write({repo.home / "precious.json": "x", repo.home / "precious/a": "x"})
    path.with_name("link").symlink_to(repo.home / "precious")

    repo.dsh("purge", "../../../precious", "--yes")

    assert list(stored_logs(repo.home)) == [bystander.id] and len(list(repo.home.glob("precious*"))) == 2
    assert (repo.home / "precious/a").exists()


def test_archiving_without_a_host_edits_the_registry(repo):
    first, second = repo.session(), repo.session()

    assert len(repo.dsh("archive", first.id, "missing", second.id, "--json", status=1).json["results"]) == 2
    repo.dsh("unarchive", first.id)

    assert [row["id"] for row in repo.dsh("sessions", "--archived", "--json").json["sessions"]] == [second.id]


def test_open_takes_only_paths_in_the_worktree_and_uses_no_shell(repo):
    repo.agent("fix", writes={"$(touch planted) x": ""})
    repo.write({"../bin/zed": '#!/bin/sh\nprintf %s "$1" > "$0.tmp"; mv "$0.tmp" "$0.opened"\n'})
    repo.sh("chmod +x ../bin/zed; ln -s /etc out")
    env = {"PATH": f"{repo.root.parent / 'bin'}:{repo.env['PATH']}"}

    assert "zed" in repo.dsh("open", "--list-apps", env=env).out
    repo.dsh("open", "fix", "$(touch planted) x", "--app", "zed", env=env)
    for path in ("..", "out/passwd", ".git/config"):
        repo.dsh("open", "fix", path, "--app", "zed", env=env, status=2)

    repo.sh("printf '#!/bin/sh\\nexit 4' > ../bin/kate; chmod +x ../bin/kate")
    assert "opened nothing" in repo.dsh("open", "fix", "--app", "kate", env=env, status=3).err
    wait_until(lambda: repo.exists("../bin/zed.opened"))
    assert repo.read("../bin/zed.opened") == str(repo.root / "$(touch planted) x") and not repo.exists(
        "planted"
    )


def test_a_batch_is_planned_as_it_will_run_newest_first(repo):
    repo.agent("older", "mkdir d; echo one > d/new")
    repo.agent("newer", "echo two >> d/new; touch d/other")

    plans = repo.dsh("delete", "older", "newer", "-n", "--json").json["results"]
    done = repo.dsh("delete", "older", "newer", "--yes", "--json").json["results"]

    assert [one["rollback"]["id"] for one in plans] == [one["rollback"]["id"] for one in done]
    assert not repo.exists("d")


def test_work_committed_in_a_nested_repository_or_as_a_mode_stays(repo):
    repo.sh("git clone -q . nested")
    repo.agent(
        "fix", "chmod +x README; echo x > nested/README; echo x > nested/new; touch nested/uncommitted"
    )
    repo.sh("git commit -qam Mode; git -C nested add README new; git -C nested commit -qm Work")

    repo.dsh("delete", "fix", "--yes")

    assert repo.git("status", "--porcelain", "-uno") == repo.git("status", "--porcelain", cwd="nested") == ""


@pytest.mark.slow
def test_a_session_that_went_on_after_a_killed_delete_loses_nothing(repo):
    went_on = 0
    for count in itertools.count(1):
        log = repo.session()
        if (
            status := repo.dsh("delete", log.id, "--yes", fault=("kill", count), status=None).status
        ) != KILLED:
            break
        if log.id in stored_logs(repo.home):
            went_on += 1
            grown = log.user("One more thing").store(repo.home).read_bytes()
            repo.dsh("delete", log.id, "--yes")
            repo.dsh("restore", log.id)
            assert stored_logs(repo.home)[log.id].read_bytes() == grown
    assert count > 10 and status == 0 and went_on
