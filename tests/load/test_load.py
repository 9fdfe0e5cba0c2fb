import json

from tests.support.crashes import checkpoint, interrupt
from tests.support.logs import Log, read_log, stored_logs
from tests.support.running import KILLED
from tests.support.secrets import recoverable, token


def share(repo, log, name="a", **fields):
    repo.write({f".dsh-sessions/{name}.json": log.text(**fields)})


def loaded(repo, *args, **options):
    return [one["source"] for one in repo.dsh("load", "--json", *args, **options).json["results"]]


def test_a_bare_load_takes_what_is_new_or_has_grown_and_a_name_always_gives_a_copy(repo):
    repo.session()
    repo.dsh("save")
    share(repo, log := Log().user("Hi"))

    assert loaded(repo, "-n") == loaded(repo) == [log.id]
    assert loaded(repo) == []
    share(repo, log.user("More"))
    assert loaded(repo) == loaded(repo, "a.json") == [log.id]
    assert len(stored_logs(repo.home)) == 4


def test_a_bare_load_stops_at_twenty_and_says_how_many_remain(repo):
    for number in range(23):
        share(repo, Log(createdAt=1000 + number, id=f"s{number}").user("Hi"), f"n{number}")

    first = repo.dsh("load", "--json").json

    assert first["remaining"] == 3 and first["results"][0]["source"] == "s22"
    assert loaded(repo) == ["s2", "s1", "s0"]


def test_directories_and_ids_are_mapped_into_this_clone(repo):
    repo.sh("mkdir -p src/deep; ln -s / out")
    log = Log("C:\\work\\app\\src", parentSession="absent", isSeeded=True).user("Hi")
    child = log.child().user("Look")
    for cwd in ("C:\\work\\app\\src\\deep", "C:\\work\\app\\out", "C:\\work\\app\\..", "/etc"):
        log.add("working-directory/change", {"cwd": cwd})
    log.add("subagent/catalog", {"childId": child.id})
    children = [{"session": child.header, "events": child.events}]
    share(repo, log, dshGit={"version": 1, "directory": "src", "baseCommit": "a" * 40}, children=children)

    result = repo.dsh("load", "--json").json["results"][0]

    logs = stored_logs(repo.home)
    header, events = read_log(logs.pop(result["id"]))
    assert header["cwd"] == str(repo.root / "src") and header["isSeeded"] and "parentSession" not in header
    assert [event["data"]["cwd"] for event in events[3:7]] == [
        str(repo.root / "src/deep"),
        *[str(repo.root)] * 3,
    ]
    assert [events[7]["data"]["childId"]] == list(logs)
    assert any("base commit aaaaaaaaaaaa" in notice for notice in result["notices"])


def test_a_loaded_session_saved_again_says_what_it_continues(repo):
    share(repo, log := Log().user("Hi"))
    copy = repo.dsh("load", "--json").json["results"][0]["id"]

    repo.dsh("save", copy)

    assert log.id[-8:] in repo.dsh("show", copy).out


def test_an_interrupted_load_never_shows_a_partial_session(repo):
    log = Log().user("Hi")
    child = log.child().user("Look")
    share(repo, log, children=[{"session": child.header, "events": child.events}])

    for count in range(1, 100):
        repo.sh("rm -rf $DSH_HOME")
        status = repo.dsh("load", fault=("kill", count), status=None).status
        visible = [read_log(path)[0] for path in stored_logs(repo.home).values()]
        assert len(visible) == 2 or all("origin" in header for header in visible)
        if status != KILLED:
            break
    assert count > 8 and status == 0 and len(visible) == 2


def test_a_full_disk_leaves_no_folder_in_the_store(repo):
    share(repo, Log().user("Hi"))
    reset = checkpoint(repo)
    half_built = interrupt(repo, "load", leaving=lambda: list(repo.home.glob("sessions/*/*/*")), reset=reset)
    reset()

    assert "No space left" in repo.dsh("load", fault=("full", half_built), status=3).err
    assert not list(repo.home.glob("sessions/*"))


def test_browsing_an_unredacted_export_shows_no_secret_and_no_control_character(repo):
    prompt = f"\x1b[2J use {token()}"
    log = (
        Log(title=prompt[:40], version=0)
        .user(prompt)
        .tool("bash", {"command": "ls"}, "a\x07b")
        .assistant(["Done"])
    )
    share(repo, log, f"session-use-{token()[:28].lower().replace('_', '-')}-12345678")

    texts = [
        repo.dsh(*args).text
        for args in (["list"], ["show", log.id, "--transcript"], ["show", log.id, "--markdown"], ["load"])
    ]

    assert "bash (1)" in texts[1] and "Done" in texts[1] and "\\x1b[2J" in texts[1]
    assert not any(recoverable(token(), text) or "\x1b" in text or "\x07" in text for text in texts)


def test_the_sidebars_registry_gets_a_loaded_session_once(repo):
    registry = {
        "unit": {"name": "workspace", "version": 2},
        "global": {"initialized": True, "workspaceIds": []},
    }
    (path := repo.home / "storages" / "workspace.json").parent.mkdir(parents=True)
    path.write_text(json.dumps({**registry, "tables": {"workspaces": {}}}), encoding="utf-8")
    share(repo, Log().user("Hi"))

    copies = [repo.dsh("load", "a.json", "--json").json["results"][0]["id"] for _ in range(2)]

    (workspace,) = json.loads(path.read_text(encoding="utf-8"))["tables"]["workspaces"].values()
    assert (workspace["path"], workspace["sessionIds"]) == (str(repo.root), copies[::-1])
    path.write_text("{", encoding="utf-8")
    assert "reload DSH" in repo.dsh("load", "a.json").err


def test_personal_instructions_in_an_export_never_reach_the_loader(repo):
    source = {"kind": "agent-instructions", "changes": [{"path": "~/.dsh/AGENTS.md"}]}
    message = {
        "content": [{"type": "text", "text": "private rules"}],
        "source": source,
        "role": "user",
        "id": "1",
    }
    repo.write(
        {"../theirs.json": Log().user("Hello").add("user/message", message, surfaceOp="append").text()}
    )

    repo.dsh("load", "../theirs.json")

    (path,) = stored_logs(repo.home).values()
    assert "private rules" not in str(read_log(path)) and "were left out" in str(read_log(path))


def test_a_load_says_what_it_assumed_when_nothing_tells_the_hosts_format(repo):
    share(repo, Log(version=3).user("Hi"))

    assert (
        "--format" in repo.dsh("load").err
        and "--format" not in repo.dsh("load", "a.json", "--format", "0").err
    )

    assert sorted(read_log(path)[0]["version"] for path in stored_logs(repo.home).values()) == [0, 3]


def test_an_uploaded_file_becomes_a_note_and_format_2_is_read(repo):
    upload = {
        "type": "file",
        "attachment": {"attachmentId": "sha256:" + "a" * 64, "name": "plan.pdf", "bytes": 1},
    }
    log = Log(version=2).user("Hi").assistant(["Hello"])
    log.events[2]["data"]["content"].append(upload)
    share(repo, log)

    repo.dsh("load")

    ((header, events),) = map(read_log, stored_logs(repo.home).values())
    assert (
        header["version"] == 4 and "uploaded file plan.pdf was here" in str(events) and "Hello" in str(events)
    )
