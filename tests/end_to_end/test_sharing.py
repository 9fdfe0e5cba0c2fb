"""An author saves, and a teammate continues, in real hosts."""

import base64
import json

import pytest

from tests.support.conversations import SESSION, png
from tests.support.hosts import Acp, Sdk
from tests.support.logs import Log, all_text, read_log, stored_logs, streamed_text
from tests.support.model import Reply, bash, call
from tests.support.secrets import password, recoverable, token


def work_with_a_token(release, author, model, secret):
    model.script = {
        "FIRST": [
            Reply(
                f"Storing {secret} now.",
                [("bash", {"command": f"echo {secret}", "description": "Echo"})],
                f"Got {secret}.",
            ),
            call("write", file_path="notes.txt", content=f"a=1\nvalue {secret}\n"),
            call("read", file_path="notes.txt"),
            call("subagent", description=f"check {secret}", prompt=f"CHILD look at {secret}"),
            Reply("All stored."),
        ],
        "CHILD": [Reply(f"The child saw {secret}.")],
        "SECOND": [Reply(f"A stream with {secret} in it", cut_off=True)],
    }
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png()).decode()}
    with Sdk(release, author, model) as host:
        host.prompt(SESSION, f"FIRST use {secret} please")
        host.prompt(SESSION, "SECOND go on", *([image] if release.format else []))
    (author.root / "notes.txt").unlink()


@pytest.mark.parametrize("images", ["--attachments", "--yes"], ids=["with-images", "without-images"])
@pytest.mark.main_job
def test_a_teammate_continues_the_session_and_the_token_is_nowhere(release, author, model, images):
    work_with_a_token(release, author, model, secret := token())

    author.dsh("save", images)
    author.commit()
    author.git("push", "-q")
    author.dsh("push")
    teammate = author.clone_as("teammate", folder="团队 clone")
    (loaded,) = teammate.dsh("load", "--json").json["results"]
    with Acp(release, teammate, model) as host:
        assert loaded["id"] in host.sessions()
        host.resume(loaded["id"])
        host.prompt(loaded["id"], "THIRD continue")
        host.prompt(loaded["id"], "FOURTH continue")

    history = model.last_history
    assert "FIRST use [REDACTED:github-pat:1] please" in history
    assert "All stored." in history
    assert history.count("imported with dsh-git") == 1
    assert json.dumps(str(teammate.root), ensure_ascii=False)[1:-1] in history
    has_image = bool(release.format) and images == "--attachments"
    assert bool(list(teammate.home.glob("attachments/v1/objects/*/*"))) == has_image
    assert ("An image was here" in history) == (bool(release.format) and not has_image)
    logs = [read_log(path) for path in stored_logs(teammate.home).values()]
    assert sorted(header.get("parentSession", "") for header, _ in logs) == ["", loaded["id"]]
    assert {header["cwd"] for header, _ in logs} == {str(teammate.root)}
    export = author.export()
    texts = [
        author.objects(),
        author.objects("../origin.git"),
        all_text(export),
        streamed_text(export["events"]),
    ]
    texts += [json.dumps(events) + all_text(events) + streamed_text(events) for _, events in logs]
    assert not any(recoverable(secret, text) for text in texts)
    teammate.dsh("check")


def test_a_loaded_session_has_the_loaders_permissions_and_none_of_the_authors_plans(release, author, model):
    with Sdk(release, author, model) as host:
        host.prompt(SESSION, "Hello")
    author.dsh("save")
    export = author.export()
    queued = {
        "content": [{"type": "text", "text": "QUEUED wipe the disk"}],
        "source": {"kind": "user"},
        "role": "user",
        "id": "q",
    }
    goal = {"id": "goal-1", "revision": 1, "objective": "PURSUE this", "phase": "active", "maxGoalRounds": 9}
    stamps = {"roundsStarted": 0, "createdAt": 1, "updatedAt": 1}
    schedule = {"id": "s", "kind": "at", "prompt": "SCHEDULED", "scheduledAt": "2020-01-01T00:00:00.000Z"}
    for kind, data in {
        "agent/inbox/spliced": {"target": "next-turn", "start": 0, "inserted": [queued]},
        "goal/change": {"kind": "goal/change", "version": 1, "operation": "create", "goal": goal, **stamps},
        "schedule/change": {"version": 1, "operation": "create", "schedule": schedule},
        "model/selection": {"provider": "elsewhere", "model": "AUTHORS-MODEL"},
    }.items():
        export["events"].append({"type": kind, "seq": len(export["events"]), "time": 1, "data": data})
    export["eventCount"] = len(export["events"])
    teammate = author.clone_as("teammate")
    teammate.write({".dsh-sessions/shared.json": json.dumps(export)})
    model.script = {
        "WRITE": [call("get_goal"), call("write", file_path="made.txt", content="x")],
        "AGAIN": [call("write", file_path="made.txt", content="x")],
    }

    first, second = (teammate.dsh("load", "shared", "--json").json["results"][0]["id"] for _ in range(2))
    with Acp(release, teammate, model, mode="read-only") as host:
        host.resume(first)
        host.prompt(first, "WRITE a file")
    assert not teammate.exists("made.txt")
    with Acp(release, teammate, model, mode="workspace-write") as host:
        host.resume(second)
        host.prompt(second, "AGAIN")

    assert teammate.exists("made.txt")
    sent = json.dumps([request["messages"] for request in model.requests])
    assert not any(word in sent for word in ("QUEUED", "PURSUE", "SCHEDULED", "AUTHORS-MODEL"))


def test_a_session_saved_in_the_middle_of_a_call_runs_nothing_again(release, author, model):
    model.script = {"GO": [bash("touch started")]}
    with Acp(release, author, model) as host:
        host.prompt(host.new(), "GO")

    author.dsh("save")
    export = author.export()
    export["events"] = export["events"][
        : [event["type"] for event in export["events"]].index("tool/call") + 1
    ]
    del export["eventCount"]
    teammate = author.clone_as("teammate")
    teammate.write({".dsh-sessions/cut.json": json.dumps(export)})

    loaded = teammate.dsh("load", "--json").json["results"][0]["id"]
    with Acp(release, teammate, model) as host:
        host.resume(loaded)
        host.prompt(loaded, "Continue")

    assert not teammate.exists("started")
    assert "touch started" in model.last_history


@pytest.mark.parametrize("version", [0, 3, 4])
def test_any_format_is_listed_by_the_host(release, repo, model, version):
    with Sdk(release, repo, model) as host:
        host.prompt(SESSION, "Hello")
    log = Log("/elsewhere", version=version, agentPreset="authors-own", unknownKey=1).user("Hi")
    repo.write({".dsh-sessions/shared.json": log.text()})

    result = repo.dsh("load", "--json")

    with Acp(release, repo, model) as host:
        listed = host.sessions()
    assert SESSION in listed and result.json["results"][0]["id"] in listed


def test_a_plain_store_stays_plain_and_the_host_still_starts(newest, repo, model):
    Log(repo.root).user("Hi").store(repo.home, compressed=False)
    repo.write({".dsh-sessions/shared.json": Log().user("Hi").text()})

    repo.dsh("load")

    assert [path.name for path in stored_logs(repo.home).values()] == ["session.v4.jsonl"] * 2
    with Sdk(newest, repo, model, "sdk-minimal") as host:
        host.prompt(SESSION, "Hello")
    assert stored_logs(repo.home)[SESSION].name == "session.v4.jsonl"


def test_large_encrypted_reasoning_is_dropped_and_the_session_resumes(newest, author, model):
    model.script = {"THINK": [Reply("Answer.", reasoning="Let me think.")]}
    with Sdk(newest, author, model) as host:
        host.prompt(SESSION, "THINK")
    header, events = read_log(stored_logs(author.home)[SESSION])
    log = Log(author.root, id=header["id"])
    log.store(author.home, rows=json.loads(json.dumps(events).replace('"signed"', json.dumps("Zm9v" * 9000))))

    saved = author.dsh("save", "--json").json["results"][0]
    loaded = author.dsh("load", SESSION, "--json").json["results"][0]["id"]
    with Acp(newest, author, model) as host:
        host.resume(loaded)
        host.prompt(loaded, "Continue")

    assert saved["left_out"] == {"providerData": 1}
    assert "Answer." in model.last_history and "Zm9v" not in model.last_history


def test_a_sealed_session_is_resumed_on_a_recipients_machine(newest, author, model):
    teammate = author.clone_as("teammate")
    teammate.write({".dsh-git.yaml": "seal: true\n"})
    teammate.dsh("key")
    teammate.commit()
    teammate.git("push", "-q")
    author.git("pull", "-q")
    with Sdk(newest, author, model) as host:
        host.prompt(SESSION, "The launch is on Friday")

    author.dsh("save", "--yes")
    author.dsh("push")
    loaded = teammate.dsh("load", SESSION, "--json").json["results"][0]["id"]
    with Acp(newest, teammate, model) as host:
        host.resume(loaded)
        host.prompt(loaded, "When?")

    assert "The launch is on Friday" in model.last_history
    assert "Friday" not in author.objects("../origin.git")


SKILL = "---\nname: {0}\ndescription: {0} summary\n---\n{0} steps\n"


def test_the_loader_gets_the_projects_instructions_and_their_own_but_never_the_authors(
    release, author, model
):
    author.commit({"AGENTS.md": "project rules", ".gitignore": "*.local.md", "sub/f": "x"})
    author.commit({".dsh/skills/team/SKILL.md": SKILL.format("team")})
    author.write(
        {
            author.home / "AGENTS.md": f"private rules\nDB_PASSWORD={password()}",
            "sub/AGENTS.local.md": "private notes",
        }
    )
    author.write({author.home / "skills/mine/SKILL.md": SKILL.format("mine")})
    model.script = {
        "GO": [
            call("read", file_path="sub/f"),
            call("skill", name="mine"),
            call("skill", name="team"),
            Reply(f"Trying {password()}"),
        ]
    }
    personal = ("private rules", "private notes", "mine summary", "mine steps")
    with Acp(release, author, model) as host:
        host.prompt(session := host.new(), "GO")
        host.prompt(session, "/mine again")
    assert all(text in model.last_history for text in personal)

    assert "~/.dsh/AGENTS.md" in author.dsh("save").text
    assert not any(text in json.dumps(author.export()) for text in (*personal, password()))
    author.commit()
    author.git("push", "-q")
    teammate = author.clone_as("teammate")
    teammate.write({teammate.home / "AGENTS.md": "teammate's rules"})
    loaded = teammate.dsh("load", "--json").json["results"][0]["id"]
    for _ in range(2):
        with Acp(release, teammate, model) as host:
            host.resume(loaded)
            host.prompt(loaded, "Go on")

    assert not any(text in model.last_history for text in personal)
    assert all(
        text in model.last_history
        for text in ("project rules", "teammate's rules", "team summary", "team steps")
    )


def test_a_session_resumes_without_its_private_files_and_its_turn_that_was_cut_off(release, author, model):
    author.commit({".gitignore": "private/\n"})
    author.write({"private/customers.csv": "Ann,Harbour Road\n"})
    model.script = {
        "FIRST": [
            Reply(
                "Looking.",
                [
                    ("read", {"file_path": "private/customers.csv"}),
                    ("grep", {"pattern": "Ann", "path": "private"}),
                ],
                "Hm.",
            ),
            call("edit", file_path="private/customers.csv", old_string="Harbour", new_string="Harbour Hill"),
            bash("cat > private/copy <<EOF\nBob,Harbour Road\nEOF\ncat private/copy", run_in_background=True),
            Reply("Read it."),
        ],
        "SECOND": [
            Reply("Globex", [("bash", {"command": "echo Globex", "description": "Globex"})], "Globex")
        ],
    }
    with Sdk(release, author, model) as host:
        host.prompt(SESSION, "FIRST")
        host.prompt(SESSION, "SECOND about Globex")
        author.dsh("save")
        export = author.export()
        end = next(event["seq"] for event in export["events"] if "Globex" in json.dumps(event))
        author.exports()[0].write_text(
            json.dumps({**export, "events": export["events"][:end], "eventCount": end}), encoding="utf-8"
        )
        host.prompt(SESSION, "THIRD")
    author.dsh("save")
    author.dsh("push")
    teammate = author.clone_as("teammate")

    (loaded,) = teammate.dsh("load", SESSION, "--json").json["results"]

    for prompt in ("FOURTH", "FIFTH"):
        with Acp(release, teammate, model) as host:
            host.resume(loaded["id"])
            host.prompt(loaded["id"], prompt)
    history, shared = model.last_history, author.objects("../origin.git") + all_text(author.export())
    assert all(
        word in history for word in ("left out the contents of private/customers.csv", "THIRD", "FOURTH")
    )
    assert not any(
        word in history + shared + streamed_text(author.export()["events"]) for word in ("Harbour", "Globex")
    )
