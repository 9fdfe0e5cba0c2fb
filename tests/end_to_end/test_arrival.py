"""Any session arrives whole: from a newer DSH, from the middle of a turn, or as DSH's own log file."""

import json
import shutil

import pytest

from tests.support.conversations import SESSION, resume_twice
from tests.support.hosts import Sdk
from tests.support.logs import Log, read_log, stored_logs
from tests.support.model import Reply, bash, call


def load(clone, name):
    (loaded,) = clone.dsh("load", name, "--json").json["results"]
    return loaded, read_log(stored_logs(clone.home)[loaded["id"]])[1]


@pytest.mark.parametrize("flags", [{}, {"ignorable": True}])
def test_an_event_of_a_newer_host_carries_nothing_across(newest, repo, model, flags):
    with Sdk(newest, repo, model) as host:
        host.prompt(SESSION, "FIRST")
    repo.dsh("save")
    export = repo.export()
    moved = {"type": "workspace-root/change", "time": 1, "data": {"root": "/somewhere/else"}, **flags}
    export["events"].append(moved | {"seq": len(export["events"])})
    export["eventCount"] += 1
    repo.write({"newer.json": json.dumps(export)})

    loaded, events = load(repo, "newer.json")

    assert "/somewhere/else" not in json.dumps(events)
    assert ("unknown-events-left-out" in loaded["notices_codes"]) == (not flags)
    resume_twice(newest, repo, model, loaded["id"])
    assert "FIRST" in model.last_history


def test_a_session_that_saved_itself_ends_cleanly(release, repo, model):
    repo.dsh("install")
    both = [bash("git dsh save").calls[0], bash("true").calls[0]]
    model.script = {"SAVE": [Reply("Saving.", both, "Two calls.")]}
    with Sdk(release, repo, model) as host:
        host.prompt(SESSION, "SAVE this session")
    assert "turn/end" not in [event["type"] for event in repo.export()["events"]]

    loaded, events = load(repo, SESSION)

    assert [event["data"]["reason"] for event in events if event["type"] == "turn/end"] == [
        {"kind": "completed"}
    ]
    resume_twice(release, repo, model, loaded["id"])
    assert "SAVE this session" in model.last_history


@pytest.mark.parametrize("is_alone", [False, True])
def test_one_of_the_hosts_own_log_files_is_loaded(newest, author, model, is_alone):
    ask = call("subagent", description="Ask", prompt="CHILD look", run_in_background=False)
    model.script = {"FIRST": [ask], "CHILD": [Reply("The report.")]}
    with Sdk(newest, author, model) as host:
        host.prompt(SESSION, "FIRST")
    teammate = author.clone_as("teammate")
    path = stored_logs(author.home)[SESSION]
    if is_alone:
        path = shutil.copy(path, teammate.user_home / "from a colleague.jsonl.zstd")

    loaded, events = load(teammate, path)

    assert (loaded["subagents"], loaded["cwd"]) == (int(not is_alone), str(teammate.root))
    assert "danger-full-access" not in [event["data"].get("mode") for event in events]
    assert teammate.git("status", "--short") == ""
    resume_twice(newest, teammate, model, loaded["id"])
    assert "CHILD look" in model.last_history


def test_a_log_whose_end_is_damaged_keeps_its_title(repo):
    path = Log(repo.root).user("Hello").store(repo.home)
    path.write_bytes(path.read_bytes() + b"not a frame")

    (row,) = repo.dsh("sessions", "--json").json["sessions"]

    assert row["title"] == "Fix the login bug" and row["problem"]
    assert "no session" not in repo.dsh("save", "login", status=None).err


def test_blank_sessions_and_those_that_only_read_are_no_unsaved_work(repo):
    repo.dsh("install")
    worked = repo.session(title="Worked")
    repo.agent(worked.id, "touch made")
    repo.agent(repo.session(title="Ran a command").id, "ls")
    repo.session(title="Only talked")
    Log(repo.root, None).add("sandbox/mode", {"mode": "read-only"}).store(repo.home)

    assert repo.dsh("status", "--json").json["unsaved"] == [worked.id]
    assert repo.dsh("save", "--json").json["results"][0]["title"] == "Only talked"
