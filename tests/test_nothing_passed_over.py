"""What cannot be read, or asked, is named. It never passes for "nothing there"."""

import json
import time

import pytest

from dsh_git.worker.calls import Calls
from tests.support.clones import Clone
from tests.support.commands import roll_back
from tests.support.hosts import Acp
from tests.support.logs import Log
from tests.support.model import call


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


@pytest.fixture
def tracked(repo):
    """A session with one tracked turn."""
    log = Log(repo.root).user("One")
    repo.agent(log.id, writes={"early": "x"})
    return log


def add_call(repo, log, tool, arguments, *, error=None):
    """Add a call to the log's last turn, made just now, with its result."""
    log.tool(tool, arguments, "Output", **({"error": {"code": error}} if error else {}))
    call, result = log.events[-2:]
    call["time"] = result["time"] = int(time.time() * 1000)
    result["sourceEventSeqs"] = [call["seq"]]
    result["data"]["message"]["isError"] = error is not None
    log.store(repo.home)


@pytest.mark.parametrize(
    ("tool", "arguments", "error", "gaps"),
    [
        ("bash", {"command": "echo x > late; sleep 999"}, "ABORTED", [2]),
        ("bash", {"command": "echo x > late; sleep 999"}, "", [2]),
        ("bash", {"command": "echo x > late"}, "ABORTED_BEFORE_DISPATCH", []),
        ("run_code", {"code": "await tools.write(late); fail()"}, "CODE_RUN_FAILED", [2]),
        ("bash", {"command": "echo x > late"}, "UNKNOWN_TOOL", []),
        ("bash", {"command": "echo x > late"}, "INVALID_ARGS", []),
        ("edit", {"file_path": "late"}, "", []),
        ("bash", {"command": "make"}, None, [2]),
        ("bash", {"command": "python -m unittest"}, None, [2]),
        ("bash", {"command": "git status; cat README | wc -l"}, None, []),
        ("write", {"file_path": "../second/late"}, None, [2]),
        ("bash", {"command": "cd ../second && echo x > late"}, None, [2]),
        ("write", {"file_path": "../elsewhere"}, None, []),
    ],
)
def test_an_untracked_turn_is_a_gap_if_its_call_may_have_written(repo, tracked, tool, arguments, error, gaps):
    repo.git("worktree", "add", "-q", "../second")
    add_call(repo, tracked.user("Two"), tool, arguments, error=error)

    assert [gap["turn"] for gap in roll_back(repo, tracked.id, status=len(gaps))["gaps"]] == gaps


@pytest.mark.parametrize(
    ("moved_to", "path", "gaps"), [("app/src", "../late", [2]), ("elsewhere", "late", [])]
)
def test_an_untracked_call_is_judged_where_the_session_had_moved(repo, tracked, moved_to, path, gaps):
    directory = repo.root.parent / moved_to.replace("app", repo.root.name)
    directory.mkdir()
    tracked.user("Two").add("working-directory/change", {"cwd": str(directory)})
    add_call(repo, tracked, "write", {"file_path": path})

    assert [gap["turn"] for gap in roll_back(repo, tracked.id, status=len(gaps))["gaps"]] == gaps


def track_write(repo, log, path, *, turn, cwd=None):
    """Track a `write` as the plugin has it done, and add it to the log."""
    add_call(repo, log, "write", {"file_path": path})
    cwd = cwd or repo.root
    request = {
        "session": log.header.get("parentSession", log.id),
        "agent": log.id,
        "turn": turn,
        "call": log.events[-2]["data"]["callId"],
        "tool": "write",
        "args": {"file_path": path},
        "home": str(cwd),
        "cwd": str(cwd),
        "environment": {},
    }
    calls = Calls()
    calls.before(request)
    (cwd / path).write_text("x")
    calls.after(request)


@pytest.fixture
def hosted(repo, monkeypatch):
    """A session in an installed repository, whose first turn has a call that the host had tracked."""
    monkeypatch.setenv("DSH_HOME", str(repo.home))
    log = Log(repo.root).user("One")
    log.store(repo.home)
    repo.dsh("install")
    track_write(repo, log, "early", turn=1)
    return log


@pytest.mark.parametrize("turn", [1, 2])
@pytest.mark.parametrize(("error", "has_run"), [(None, True), ("ABORTED", True), ("", False)])
def test_once_a_session_is_tracked_only_a_call_that_has_run_is_a_gap(repo, hosted, turn, error, has_run):
    if turn == 2:
        hosted.user("Two")
    add_call(repo, hosted, "bash", {"command": "echo x > late"}, error=error)

    report = roll_back(repo, hosted.id, status=int(has_run))

    assert [gap["turn"] for gap in report["gaps"]] == [turn] * has_run


def test_a_subagents_call_may_begin_in_the_turn_after_it_is_logged(repo, hosted):
    track_write(repo, hosted.child().user("Write it"), "late", turn=2)

    assert roll_back(repo, hosted.id)["gaps"] == [] and not repo.exists("late")


def test_a_session_above_two_repositories_is_tracked_in_a_worktree_of_one(repo, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(repo.home))
    repo.commit()
    repo.git("worktree", "add", "-q", "../hotfix")
    repo.sh("git dsh install; git init -q ../api; cd ../api; git dsh install")
    log = Log(repo.root.parent).user("One")

    track_write(repo, log, "hotfix/late", turn=1, cwd=repo.root.parent)

    roll_back(repo, log.id)
    assert not repo.exists("../hotfix/late")


def test_a_teammate_is_told_of_an_untracked_turn_though_the_private_journal_is_gone(author):
    log = Log(author.root).user("One")
    add_call(author, log, "write", {"file_path": "early"})
    author.agent(log.id, writes={"early": "x"})
    author.commit()
    author.dsh("push", "--save", log.id, "--yes")
    author.sh("rm -r .git/dsh/journals")
    add_call(author, log.user("Two"), "write", {"file_path": "late"})
    author.sh("git push -q")
    author.dsh("push", "--save", log.id, "--yes")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")

    assert [gap["turn"] for gap in roll_back(teammate, log.id, status=1)["gaps"]] == [2]


def test_force_accepts_an_untracked_turn_and_still_names_it(repo, log):
    assert "--force" in repo.dsh("rollback", log.id, "--yes", status=1).err

    assert "turn 2" in repo.dsh("rollback", log.id, "--yes", "--force").out


def test_an_untracked_turn_that_is_selected_is_not_said_to_have_changed_nothing(repo, log):
    report = roll_back(repo, log.id, "--since-turn", 2, status=1)

    assert [gap["turn"] for gap in report["gaps"]] == [2] and repo.exists("early")


def test_a_log_that_could_not_be_read_stands_for_every_later_turn_after_a_delete(repo, log):
    log.user("Three").store(repo.home, compressed=False, rows=log.events[:1] + log.events[2:])
    repo.dsh("delete", log.id, "--yes", "--keep-changes")

    assert [gap["turn"] for gap in roll_back(repo, log.id, "--turn", 3, status=1)["gaps"]] == [3]


def test_a_subagents_damaged_log_is_no_gap_where_every_turn_was_tracked(repo, tracked):
    tracked.store(repo.home)
    subagent = tracked.child().user("Look")
    subagent.store(repo.home, rows=subagent.events[1:])

    assert roll_back(repo, tracked.id)["gaps"] == []


def test_a_turn_that_only_read_needs_no_journal_to_be_rewound(repo):
    log = Log(repo.root).user("One").assistant(["Done"]).add("turn/end", {"turn": 1}).user("Two")
    add_call(repo, log, "bash", {"command": "cat README"})
    log.add("turn/end", {"turn": 2}).store(repo.home)

    repo.dsh("rewind", log.id, "--to-turn", 1, "--yes")


def test_a_write_from_another_directory_needs_a_journal_to_be_rewound(repo):
    repo.write({"src/a": "x"})
    log = Log(repo.root).user("One").assistant(["Done"]).add("turn/end", {"turn": 1}).user("Two")
    log.add("working-directory/change", {"cwd": str(repo.root / "src")})
    add_call(repo, log, "write", {"file_path": "../late"})
    log.add("turn/end", {"turn": 2}).store(repo.home)

    assert "no journal" in repo.dsh("rewind", log.id, "--to-turn", 1, "--yes", status=3).err


def test_a_teammates_rollback_names_the_turns_that_the_author_did_not_track(author, log):
    author.git("add", "early", "late")
    author.git("commit", "-qm", "Work")
    author.git("push", "-q")
    author.dsh("push", "--save", log.id, "--yes")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")

    assert [gap["turn"] for gap in roll_back(teammate, log.id, status=1)["gaps"]] == [2]


def test_a_loaded_copy_that_wrote_untracked_does_not_roll_its_original_back(author, tracked):
    tracked.store(author.home)
    author.commit()
    author.git("push", "-q")
    author.dsh("push", "--save", tracked.id, "--yes")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")
    copy = teammate.continues(tracked.id, "Two")
    add_call(teammate, copy, "write", {"file_path": "late"})

    refused = teammate.dsh("rollback", copy.id, "--yes", status=3)

    assert teammate.exists("early") and f"git dsh rollback {tracked.id[-8:]}" in refused.err


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("write", {"file_path": "/theirs/app/x"}), ("bash", {"command": "cd /theirs/app; echo x > x"})],
)
def test_a_rewind_past_a_load_counts_writes_at_the_authors_own_paths(author, tool, arguments):
    log = Log(author.root).user("One").assistant(["Done"]).add("turn/end", {"turn": 1}).user("Two")
    add_call(author, log, tool, arguments)
    log.add("turn/end", {"turn": 2}).store(author.home)
    author.dsh("push", "--save", log.id, "--yes")
    teammate = author.clone_as("teammate")
    teammate.dsh("fetch")
    (copy,) = teammate.dsh("load", log.id, "--json").json["results"]

    teammate.dsh("rewind", copy["id"], "--to-turn", 1, "--yes", status=3)


def test_a_turn_that_only_the_last_saves_journal_has_is_no_gap(author, monkeypatch):
    log = Log(author.root).user("One")
    add_call(author, log, "write", {"file_path": "early"})
    author.agent(log.id, writes={"early": "x"})
    author.dsh("save", log.id)
    author.sh("rm -r .git/dsh/journals")
    log.user("Two").store(author.home)
    author.dsh("install")
    monkeypatch.setenv("DSH_HOME", str(author.home))
    request = {"session": log.id, "agent": log.id, "turn": 2, "call": "c", "tool": "write", "environment": {}}
    Calls().before(
        request | {"args": {"file_path": "late"}, "home": str(author.root), "cwd": str(author.root)}
    )

    author.dsh("save", log.id)

    assert "gaps" not in json.loads(author.git("show", f"refs/dsh/sessions/{log.id}:journal.json"))


@pytest.mark.parametrize("arguments", [{"file_path": "a\ud800"}, {"command": "cat a\ud800 > b\ud800"}])
def test_half_a_character_in_a_calls_path_stops_neither_a_rollback_nor_a_save(repo, tracked, arguments):
    add_call(repo, tracked.user("Two"), "bash" if "command" in arguments else "write", arguments)

    repo.dsh("save", tracked.id)

    assert [gap["turn"] for gap in roll_back(repo, tracked.id, status=1)["gaps"]] == [2]


@pytest.fixture
def installed_in_mid_turn(repo, newest, model):
    """A real session that writes a file, is then tracked, and writes another in the same turn."""
    other = Clone(repo.root.parent / "other")
    other.git("init", "-q")
    other.dsh("install")
    model.script = {
        "GO": [
            call("write", file_path="before", content="x"),
            call("bash", command="git dsh install", description="Install"),
            call("write", file_path="after", content="x"),
        ]
    }
    with Acp(newest, repo, model) as host:
        session = host.new()
        host.prompt(session, "GO")
    return session


def test_a_turn_that_was_tracked_only_from_its_middle_is_a_gap(repo, installed_in_mid_turn):
    report = roll_back(repo, installed_in_mid_turn, status=1)

    assert [gap["turn"] for gap in report["gaps"]] == [1] and not repo.exists("after")


def test_a_rollback_says_when_it_could_not_look_at_the_log(repo, installed_in_mid_turn):
    elsewhere = {"DSH_HOME": str(repo.root.parent / "elsewhere")}

    assert "DSH_HOME" in repo.dsh("rollback", installed_in_mid_turn, "--yes", env=elsewhere).out


@pytest.mark.parametrize(
    ("stop", "go_on", "left"),
    [
        ("git dsh uninstall", "true", ["untracked", "last"]),
        ("git dsh uninstall", "git dsh install", ["untracked"]),
        ("echo 'tracking: false' > .dsh-git.yaml", "rm .dsh-git.yaml", ["untracked"]),
    ],
)
def test_a_turn_in_which_a_person_stopped_tracking_is_a_gap(repo, newest, model, stop, go_on, left):
    repo.dsh("install")
    model.script = {
        "GO": [
            call("write", file_path="first", content="x"),
            lambda: repo.sh(stop),
            call("write", file_path="untracked", content="x"),
            lambda: repo.sh(go_on),
            call("write", file_path="last", content="x"),
        ]
    }
    other = Clone(repo.root.parent / "other")  # It keeps the plugin installed.
    other.git("init", "-q")
    other.dsh("install")
    with Acp(newest, repo, model) as host:
        session = host.new()
        host.prompt(session, "GO")

    report = roll_back(repo, session, status=1)

    assert [gap["turn"] for gap in report["gaps"]] == [1]
    assert [name for name in ("first", "untracked", "last") if repo.exists(name)] == left
