"""A session goes from any host to any other, and back to any turn."""

import json
import os
import re
import shutil

import pytest

from tests.conftest import RELEASES
from tests.support.clones import Clone
from tests.support.conversations import (
    SESSION,
    assert_in_order_and_paired,
    compacted,
    load,
    resume_twice,
    work,
)
from tests.support.hosts import Acp, Sdk, wait_until
from tests.support.logs import Log, read_log, stored_logs
from tests.support.model import bash, call
from tests.support.node_host import Web

STORY = ["FIRST", "Looking.", "app", "not found", "CHILD", "Answered.", "SECOND", "THIRD", "Third answer."]


@pytest.mark.parametrize("loaders", RELEASES, ids=lambda release: f"to-{release.version}")
def test_a_session_continues_on_any_host_and_comes_back(release, loaders, author, model):
    work(release, author, model)
    author.dsh("save", "--attachments")
    author.dsh("push")
    teammate = author.clone_as("teammate")
    with Acp(loaders, teammate, model):  # It has run here once, and has no session yet.
        pass

    loaded = load(teammate, SESSION)

    model.script = {"FIFTH": [call("write", file_path="forbidden", content="x")]}
    resume_twice(loaders, teammate, model, loaded["id"], mode="read-only")
    assert_in_order_and_paired(model, [*STORY, "FOURTH", "FIFTH"])
    assert not teammate.exists("forbidden") and "format-assumed" not in json.dumps(loaded)
    assert {read_log(path)[0]["version"] for path in stored_logs(teammate.home).values()} == {loaders.format}
    assert len(stored_logs(teammate.home)) == 2
    assert ('"image' in json.dumps(read_log(stored_logs(teammate.home)[loaded["id"]]))) >= bool(
        release.format and loaders.format
    )

    teammate.dsh("save", loaded["id"])
    teammate.dsh("push")
    with Acp(release, author, model) as host:
        host.resume(back := load(author, loaded["id"])["id"])
        host.prompt(back, "SIXTH")
    assert_in_order_and_paired(model, [*STORY, "FIFTH", "SIXTH"])


@pytest.mark.parametrize(
    "old", [release for release in RELEASES if release.format < 4], ids=lambda old: old.version
)
def test_every_kind_of_log_that_we_write_in_an_old_format_migrates(
    old, newest, under_node, repo, model, tmp_path
):
    other = Clone(tmp_path / "other", "other")
    other.sh("git init -q; echo app > README")
    work(newest, other, model)
    other.dsh("save", "--attachments")
    repo.dsh("install")
    work(old, repo, model)
    with Acp(old, repo, model) as host:
        model.script = {"MAKE": [bash("touch made")]}
        host.prompt(told := host.new(), "ONE")
        host.prompt(told, "MAKE")
        rewound = repo.dsh("rewind", told, "--to-turn", "1", "--yes", "--json").json["id"]
        host.prompt(told, "Now you are told of the rollback")
    repo.dsh("save", SESSION)
    kept, rebuilt = load(repo, SESSION)["id"], load(repo, *other.exports())["id"]
    assert "rolled back" in model.last_history

    with Acp(under_node, repo, model) as host:
        for session in (told, rewound, kept, rebuilt):
            host.resume(session)
            host.prompt(session, "AFTER the upgrade")
            assert stored_logs(repo.home)[session].with_name("session.v4.jsonl.zstd").exists()
    assert_in_order_and_paired(model, [*STORY, "AFTER"])


def test_a_notice_of_an_earlier_release_is_mended_in_ones_own_log_and_in_an_export(repo):
    note = {"role": "user", "id": "n", "source": {"kind": "plugin:dsh-git"}, "content": []}
    log = Log(repo.root, version=0).user("Hi").add("user/message", note, surfaceOp="append")
    path = log.store(repo.home)
    repo.write({"../theirs.json": log.text()})

    assert "again in a few minutes" in repo.dsh("install").err
    os.utime(path, (1, 1))
    repo.dsh("install")
    load(repo, "../theirs.json")

    assert not any("plugin:dsh-git" in str(read_log(path)) for path in stored_logs(repo.home).values())
    assert len(read_log(path)[1]) == len(log.events)


def test_a_compacted_session_stays_compacted_in_another_format(release, repo, model):
    repo.dsh("save", compacted(release, repo, model))
    loaders = RELEASES[RELEASES.index(release) - 1]
    shutil.rmtree(repo.home)

    loaded = load(repo, *repo.exports(), "--format", loaders.format)

    resume_twice(loaders, repo, model, loaded["id"])
    assert_in_order_and_paired(model, ["SUMMARY", "KEPT", "LAST", "FIFTH"])
    assert "OLD" not in model.last_history and "old output" not in model.last_history


def test_a_rewind_goes_back_across_a_compaction(release, repo, model):
    repo.dsh("install")
    session = compacted(release, repo, model)

    rewound = repo.dsh("rewind", session, "--to-turn", "2", "--yes", "--json").json["id"]

    resume_twice(release, repo, model, rewound)
    assert_in_order_and_paired(model, ["OLD", "old output", "ALSO", "rewound this session", "FIFTH"])
    assert not re.search("SUMMARY|KEPT|LAST", model.last_history) and not repo.exists("made")


def test_a_rewound_copy_of_an_edited_session_is_saved_with_those_edits_and_resumes(release, repo, model):
    delegate = call("subagent", description="Do", prompt="CHILD ask Globex", run_in_background=False)
    model.script = {"FIRST": [delegate]}
    with Acp(release, repo, model) as host:
        session = host.new()
        for prompt in ("FIRST call Globex", "SECOND"):
            host.prompt(session, prompt)
    repo.sh("git dsh save; sed -i s/Globex/Somebody/g .dsh-sessions/*")
    rewound = repo.dsh("rewind", session, "--to-turn", "1", "--keep-changes", "--yes", "--json").json["id"]

    (saved,) = repo.dsh("save", rewound, "--json").json["results"]

    assert saved["subagents"] == 1 and not re.search("Globex|SECOND", repo.read(saved["file"]))
    resume_twice(release, repo, model, repo.dsh("load", saved["file"], "--json").json["results"][0]["id"])
    assert "FIRST call Somebody" in model.last_history


def test_a_rewind_keeps_the_earlier_turns_subagents_and_files_and_the_original(release, repo, model):
    repo.dsh("install")
    model.script = {
        word: [call("subagent", description="Do", prompt=f"{name.upper()} go", run_in_background=False)]
        for word, name in (("FIRST", "early"), ("SECOND", "late"))
    } | {"EARLY": [bash("touch early")], "LATE": [bash("touch late")]}
    with Acp(release, repo, model) as host:
        session = host.new()
        for prompt, name in (("FIRST", "early"), ("SECOND", "late")):
            host.prompt(session, prompt)
            wait_until(lambda name=name: repo.exists(name) and not model.script[name.upper()])
            wait_until(lambda: repo.dsh("rollback", session, "-n", status=None).status == 0)
    turn = next(
        int(turn)
        for turn, text in repo.dsh("changes", session, "--json").json["prompts"].items()
        if text == "SECOND"
    )
    before = set(stored_logs(repo.home))

    rewound = repo.dsh("rewind", session, "--to-turn", turn - 1, "--yes", "--json").json["id"]

    assert repo.exists("early") and not repo.exists("late")
    assert len(set(stored_logs(repo.home)) - before) == 2 and before < set(stored_logs(repo.home))
    resume_twice(release, repo, model, rewound)
    assert "FIRST" in model.last_history and "SECOND" not in model.last_history


def test_a_session_runs_on_the_loaders_model_whatever_the_author_used(release, repo, model):
    with Sdk(release, repo, model) as host:
        host.prompt(SESSION, "Hello")
    repo.dsh("save")
    (path,) = repo.exports()
    path.write_text(
        re.sub("deepseek-(v4-)?flash", "their-model", path.read_text(encoding="utf-8")).replace(
            "deepseek-official", "theirs"
        ),
        encoding="utf-8",
    )

    resume_twice(release, repo, model, load(repo, path)["id"])

    assert model.requests[-1]["model"].startswith("deepseek") and "FIFTH" in model.last_history


@pytest.mark.parametrize(
    ("patch", "root", "installs"),
    [
        ("cordis.patch.yml", "!!js dshHomePath('moved', 'here')", False),
        ("profiles/acp/cordis.patch.yml", "{home}/moved/here", False),
        ("cordis.patch.yml", "!!js process.env.DSH_HOME + '/moved/here'", True),
    ],
    ids=["in the home", "in a profile", "computed"],
)
def test_a_moved_sessions_root_is_used(newest, repo, model, patch, root, installs):
    with Acp(newest, repo, model):
        pass
    row = f"- id: session-persistence-jsonl\n  config:\n    root: {root.format(home=repo.home)}\n"
    repo.write({repo.home / patch: row})
    repo.dsh("install", *["--no-host"] * (not installs))
    with Acp(newest, repo, model) as host:
        host.prompt(session := host.new(), "Hello")

    repo.dsh("save", session)

    resume_twice(newest, repo, model, load(repo, session)["id"])
    assert "Hello" in model.last_history and not list(repo.home.glob("sessions/*"))


def test_the_slash_commands_save_load_and_rewind(under_node, repo, model):
    repo.dsh("install")
    model.script = {"SECOND": [bash("touch made")]}
    with Web(under_node, repo, model) as host:
        session = host.call("session/create", request={"cwd": str(repo.root)})["sessionId"]
        for prompt in ("FIRST", "SECOND"):
            host.prompt(session, prompt, model)

        assert ".dsh-sessions/" in host.command(session, "/dsh-save")["text"] and repo.exports()
        assert "Loaded" in host.command(session, f"/dsh-load {session}")["text"] and len(host.sessions()) == 2
        assert "2  SECOND" in host.command(session, "/dsh-rewind")["text"]
        assert host.command(session, "/dsh-rewind 9")["kind"] == "error"
        plan = host.command(session, "/dsh-rewind 1 confirm")["text"]  # No plan has been shown yet.
        assert "made" in plan and "/dsh-rewind 1 confirm" in plan and repo.exists("made")
        (rewound,) = re.findall(r"session-[\w-]+", host.command(session, "/dsh-rewind 1 confirm")["text"])

        assert not repo.exists("made") and rewound in (repo.home / "storages/workspace.json").read_text(
            encoding="utf-8"
        )
        host.prompt(rewound, "THIRD", model)
    assert "FIRST" in model.last_history and "SECOND" not in model.last_history
    assert not any(
        "rewind" in tool["name"] or "rollback" in tool["name"] for tool in model.requests[-1]["tools"]
    )


def test_a_users_fork_continues_and_a_host_under_node_is_noticed(under_node, newest, repo, model):
    with Web(under_node, repo, model) as host:
        session = host.call("session/create", request={"cwd": str(repo.root)})["sessionId"]
        host.prompt(session, "FIRST", model)
        fork = host.call("session/fork", request={"sessionId": session})["sessionId"]
        host.prompt(fork, "SECOND", model)
        assert "plugin" in repo.dsh("archive", fork, status=3).err
    repo.dsh("save", fork)

    resume_twice(newest, repo, model, load(repo, fork)["id"])

    assert_in_order_and_paired(model, ["FIRST", "SECOND", "FIFTH"])


def test_parallel_calls_that_share_an_id_are_told_apart_for_a_later_host(repo, model, newest):
    log = Log(repo.root, version=0).user("FIRST")
    calls = [{"type": "tool-call", "id": "same", "name": "read", "arguments": "{}"}] * 2
    message = {"role": "assistant", "source": {"kind": "model"}, "content": calls}
    log.add("assistant/message", {"turn": 1, "step": 1, "message": message}, surfaceOp="append")
    for text in ("ONE", "TWO"):
        result = {"type": "tool-result", "toolCallId": "same", "content": [{"type": "text", "text": text}]}
        message = {"role": "user", "source": {"kind": "tool", "callId": "same"}, "content": [result]}
        log.add("tool/result", {"turn": 1, "step": 1, "message": message}, surfaceOp="append")
    repo.write({".dsh-sessions/a.dsh-session.json": log.text()})
    model.script = {}

    session = repo.dsh("load", "--format", "4", "--json").json["results"][0]["id"]

    resume_twice(newest, repo, model, session)
    assert_in_order_and_paired(model, ["FIRST", "ONE", "TWO", "FOURTH"])


def test_a_subagent_that_could_be_continued_loads_as_a_finished_one(release, repo, model):
    model.script = {"FIRST": [call("subagent", description="Ask", prompt="CHILD look")]}
    with Acp(release, repo, model) as host:
        host.prompt(host.new(), "FIRST")
        wait_until(
            lambda: any("CHILD look" in json.dumps(one["messages"][-3:]) for one in model.requests[1:])
        )
    repo.dsh("save")
    assert "continuable" in repo.exports()[0].read_text(encoding="utf-8")

    session = repo.dsh("load", repo.exports()[0], "--json").json["results"][0]["id"]

    resume_twice(release, repo, model, session)
    assert_in_order_and_paired(model, ["FIRST", "take no more messages", "FIFTH"])
