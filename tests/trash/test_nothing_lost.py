"""A removal finishes only when nothing is in doubt, and the store keeps a way back for 30 days."""

import hashlib
import json
import os

import pytest

from dsh_git.worker.calls import Calls
from tests.support.clones import Clone
from tests.support.logs import Log


@pytest.mark.parametrize("later", ["", "sed -i s/one/agent/ a; git commit -qam x"])
def test_an_edit_that_a_session_discarded_is_not_committed_work(repo, later):
    repo.agent("fix", "true")
    repo.commit({"a": "one\n\n\ntwo\n"})
    repo.write({"a": "one\n\n\nmine\n"})
    repo.agent("fix", "git checkout -- a")
    repo.agent("fix", later)

    repo.dsh("purge", "fix", "--yes")

    assert repo.read("a") == ("agent" if later else "one") + "\n\n\nmine\n"


def test_a_committed_revert_stays(repo):
    repo.agent("fix", "true")
    repo.commit({"README": "changed\n", "added": "x"})
    repo.agent("fix", "git revert --no-edit HEAD")

    repo.dsh("delete", "fix", "--yes")

    assert repo.git("status", "--short") == ""


def test_work_that_is_committed_on_another_branch_does_not_block_a_purge(repo):
    repo.sh("git switch -qc feat")
    repo.commit({"a": "one\n"})
    repo.agent("fix", "echo two > a; git commit -qam x")
    repo.git("switch", "-q", "main")

    repo.dsh("purge", "fix", "--yes")

    assert not repo.exists("a")


def test_a_second_delete_rolls_back_what_came_after_the_first(repo):
    repo.write({"notes": "precious"})
    repo.agent("s", writes={"kept": "x"})
    repo.dsh("delete", "s", "--yes", "--keep-changes")
    repo.agent("s", "rm notes")

    repo.dsh("delete", "s", "--yes")
    repo.dsh("purge", "s", "--yes")

    assert repo.read("notes") == "precious" and repo.exists("kept")


def tool_call(clone, monkeypatch, session, cwd, name):
    monkeypatch.setenv("DSH_HOME", str(clone.home))
    request = {
        "session": session,
        "agent": session,
        "call": name,
        "tool": "write",
        "turn": 1,
        "environment": {},
    }
    (calls := Calls()).before(
        request := request | {"args": {"file_path": name}, "home": str(cwd), "cwd": str(cwd)}
    )
    clone.write({cwd / name: "x"})
    calls.after(request)


def logs_of(clone):
    return list(clone.home.glob("sessions/*/*/*"))


def test_a_purge_finds_the_log_of_a_session_that_ran_above_the_repository(repo, monkeypatch):
    repo.dsh("install")
    (log := Log(repo.root.parent).user("Hello")).store(repo.home)
    tool_call(repo, monkeypatch, log.id, repo.root.parent, "app/new")

    repo.dsh("purge", log.id, "--yes")

    assert not logs_of(repo) and not repo.exists("new")


def test_after_a_rename_tracking_goes_on_and_a_purge_finds_the_logs(repo, monkeypatch):
    repo.dsh("install")
    tracked, idle = repo.session(), repo.session()
    tool_call(repo, monkeypatch, tracked.id, repo.root, "before")
    moved = Clone(repo.root.rename(repo.root.with_name("renamed")))
    tool_call(moved, monkeypatch, "later", moved.root, "after")

    moved.dsh("purge", tracked.id, idle.id, "--yes")
    moved.dsh("rollback", "later", "--yes")

    assert not logs_of(moved) and moved.git("status", "--short") == ""


def test_a_purge_that_has_not_found_the_log_has_not_purged_it(repo, monkeypatch):
    repo.dsh("install")
    tool_call(repo, monkeypatch, "elsewhere", repo.root, "new")

    done = repo.dsh("purge", "elsewhere", "--yes", status=1)

    assert "Purged" not in done.out and "DSH_HOME" in done.out
    repo.dsh("purge", "elsewhere", "--yes", "--force")


@pytest.mark.parametrize("redirection", [">>", ">"])
def test_a_damaged_journal_is_no_proof_that_there_was_no_log_to_purge(repo, monkeypatch, redirection):
    repo.dsh("install")
    tool_call(repo, monkeypatch, "elsewhere", repo.root, "new")
    repo.sh(f"for j in .git/dsh/journals/*; do echo junk {redirection} $j; done")

    done = repo.dsh("purge", "elsewhere", "--yes", "--keep-changes", status=1)

    assert "Purged" not in done.out and "DSH_HOME" in done.out
    repo.dsh("purge", "elsewhere", "--yes", "--keep-changes", "--force")


def test_a_purge_removes_spilled_output_and_names_a_schedule(repo, tmp_path):
    log = repo.session()
    spill = f"tmp/dsh-spill-x/session-{hashlib.sha256(log.id.encode()).hexdigest()[:12]}/out"
    repo.write({tmp_path / spill: "text", tmp_path / "tmp/dsh-spill-x/session-0/out": "another's"})
    repo.write({repo.home / "storages/schedule.json": json.dumps({"sessionId": log.id})})

    done = repo.dsh("purge", log.id, "--yes", env={"TMPDIR": str(tmp_path / "tmp")})

    assert os.listdir(tmp_path / "tmp/dsh-spill-x") == ["session-0"] and "schedule.json" in done.err


def test_a_write_to_a_tilde_path_is_tracked_where_the_host_puts_it(repo, monkeypatch):
    repo.dsh("install")
    tool_call(repo, monkeypatch, "s", repo.root, "~/x")

    repo.dsh("rollback", "s", "--yes")

    assert not repo.exists("~")


def test_what_a_purge_removed_and_what_its_session_destroyed_outlive_gc_for_30_days(repo):
    repo.write({"notes": "precious"})
    repo.agent("kept", "rm notes")
    repo.agent("undone", writes={"made": "agent's"})
    assert "notes" in repo.dsh("purge", "kept", "--yes", "--keep-changes").out
    assert "made" in repo.dsh("purge", "undone", "--yes").out.partition("Copies that")[2]
    repo.age_store(29)
    repo.dsh("gc")

    repo.dsh("recover", "notes", "made", "--yes")

    assert (repo.read("notes"), repo.read("made")) == ("precious", "agent's")


@pytest.mark.parametrize(("days", "options"), [(31, ()), (0, ("--prune=now", "--yes"))])
def test_copies_go_when_they_are_old_or_when_asked(repo, days, options):
    repo.write({"notes": "precious"})
    repo.agent("fix", "rm notes; echo x > made")
    repo.dsh("rollback", "fix", "--yes", "--", "made")
    repo.dsh("purge", "fix", "--yes", "--keep-changes")
    repo.age_store(days)

    repo.dsh("gc", *options)

    assert repo.dsh("recover", "--json").json["copies"] == []


@pytest.mark.parametrize(("options", "status"), [((), 0), (("--prune=now", "--yes"), 3)])
def test_the_copies_of_a_purge_outlive_damage_to_their_record_until_they_are_pruned(repo, options, status):
    repo.write({"notes": "precious"})
    repo.agent("fix", "rm notes")
    repo.dsh("purge", "fix", "--yes", "--keep-changes")
    (record,) = repo.root.glob(".git/dsh/kept/*.json")
    backup = record.read_bytes()
    record.write_bytes(bytes(len(backup)))

    assert record.name in repo.dsh("status", status=None).text
    repo.dsh("gc", *options)

    record.write_bytes(backup)
    repo.dsh("recover", "notes", "--yes", status=status)
    assert repo.exists("notes") == (status == 0)


def test_gc_keeps_the_journals_while_a_removals_record_is_damaged(repo):
    repo.write({"notes": "precious" * 1000})
    repo.agent(repo.session(id="fix").id, "rm notes")
    repo.dsh("delete", "fix", "--yes", "--keep-changes")
    repo.write({".dsh-git.yaml": "max_store_size: 1\n"})
    (record,) = repo.root.glob(".git/dsh/removals/*.json")
    record.write_bytes(b"{")
    repo.age_store(31)

    assert repo.dsh("gc", "--json").json["sessions_dropped"] == []


def test_pruning_now_destroys_no_copy_unasked(repo):
    repo.write({"notes": "precious"})
    repo.agent("fix", "rm notes")
    repo.dsh("purge", "fix", "--yes", "--keep-changes")

    assert "--yes" in repo.dsh("gc", "--prune=now", status=3).err
    assert repo.on_terminal("gc", "--prune=now", typed="n\n").status == 3
    assert repo.dsh("recover", "--json").json["copies"]

    assert repo.on_terminal("gc", "--prune=now", typed="y\n").status == 0
    assert repo.dsh("recover", "--json").json["copies"] == []


@pytest.fixture
def full(repo):
    repo.commit({".dsh-git.yaml": "max_store_size: 1500 KiB\n"})
    repo.agent("light", "mkdir empty")
    for number in range(10):
        repo.write({"../noise": os.urandom(200_000)})
        assert "warning" not in repo.agent(f"s{number}", "cp ../noise blob").err
    return repo


def test_over_the_limit_nothing_young_goes_and_tracking_goes_on(full):
    assert full.dsh("gc", "--json").json["sessions_dropped"] == []
    full.write({"../noise": os.urandom(2_000_000)})
    full.agent("large", "cp ../noise large")

    assert "Over the limit" in full.dsh("status").out
    full.dsh("rollback", "large", "--yes")
    assert not full.exists("large")


def test_old_journals_go_oldest_first_and_only_if_that_helps(full):
    full.age_store(31)

    done = full.dsh("gc", "--json").json

    assert done["after"] <= 1500 * 1024 and done["sessions_dropped"][0] == "s0"
    assert not {"light", "s9"} & set(done["sessions_dropped"])


def test_a_stale_pack_is_freed_before_any_journal(repo):
    repo.commit({".dsh-git.yaml": "max_store_size: 1 MiB\n", "large": os.urandom(2_000_000)})
    repo.sh("git rm -q large; git commit -qm x; git gc -q")
    repo.agent("fix", writes={"a": "x"})
    repo.agent("fix", "rm a")
    repo.sh("git commit -q --allow-empty -m x; git gc -q")
    repo.age_store(31)

    for options in (["-n"], []):
        done = repo.dsh("gc", "--json", *options).json
        assert done["before"] > 2_000_000 > 500_000 > done["after"] and done["sessions_dropped"] == []


@pytest.mark.parametrize(
    "mishap",
    ["git worktree remove --force ../linked", "for j in .git/dsh/journals/*; do echo junk >> $j; done"],
)
def test_a_purge_keeps_copies_even_if_the_worktree_is_gone_or_the_journal_damaged(repo, mishap):
    repo.sh("git worktree add -q ../linked; echo precious > ../linked/notes; git dsh install --no-host")
    repo.dsh("track", "fix", "--", "rm", "notes", cwd="../linked")
    repo.sh(mishap)

    repo.dsh("purge", "fix", "--yes", "--keep-changes")
    place = "../linked" if repo.exists("../linked") else "."
    repo.dsh("recover", "notes", "--yes", cwd=place)

    assert repo.read(f"{place}/notes") == "precious\n"


@pytest.mark.parametrize("is_packed", [False, True])
def test_gc_keeps_contents_that_git_has_since_pruned(repo, is_packed):
    repo.commit({"notes": "only copy\n"})
    if is_packed:
        repo.git("gc", "-q")
    repo.agent("fix", "rm notes")
    repo.sh("git reset -q HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now")
    assert "only copy" not in repo.objects()

    repo.dsh("gc")
    repo.dsh("rollback", "fix", "--yes")

    assert repo.read("notes") == "only copy\n"
