"""Going back to a turn, with the files and the conversation together."""

import json

import pytest

from tests.support.crashes import checkpoint
from tests.support.logs import Log, read_log, stored_logs
from tests.support.running import KILLED
from tests.support.secrets import token
from tests.support.working import Worked, sessions_on


@pytest.fixture
def log(repo):
    repo.commit({"a": "zero\n"})
    log = Log(repo.root)
    for word in ("one", "two", "three"):
        log.user(f"Say {word} to Globex").tool("bash", {"command": word}, "").add(
            "turn/end", {"turn": log.turn}
        )
        repo.agent(log.id, writes={"a": f"{word}\n", word: ""})
    log.store(repo.home)
    return log


def copies(repo, log):
    return [json.dumps(read_log(path)) for name, path in stored_logs(repo.home).items() if name != log.id]


def test_a_rewind_shows_its_plan_asks_and_can_have_its_files_back(repo, log):
    assert "2     Say two" in repo.dsh("changes", log.id).out
    assert "three" in repo.on_terminal("rewind", log.id, "--to-turn", "1", typed="n\n").out
    assert (repo.read("a"), copies(repo, log)) == ("three\n", [])

    repo.on_terminal("rewind", log.id, "--to-turn", "1", typed="y\n")

    (copy,) = copies(repo, log)
    assert repo.read("a") == "one\n" and "Say one" in copy and "Say two" not in copy
    assert "rewind" in repo.dsh("recover").out
    repo.dsh("rollback", "--undo", "--yes")
    assert repo.read("a") == "three\n"


def test_nothing_changes_if_the_files_cannot_all_be_rolled_back(repo, log):
    repo.write({"a": "mine\n"})
    before = repo.tree()

    assert "Not rewound" in repo.dsh("rewind", log.id, "--to-turn", "1", "--yes", status=1).out

    assert (repo.tree(), copies(repo, log)) == (before, [])
    repo.dsh("rewind", log.id, "--to-turn", "1", "--yes", "--keep-changes")
    assert repo.tree() == before and "may still be in the files" in copies(repo, log)[0]


def test_a_session_with_no_journal_needs_keep_changes_and_a_turn_must_be_an_earlier_one(repo, log):
    repo.sh("rm -r .git/dsh")

    assert "--keep-changes" in repo.dsh("rewind", log.id, "--to-turn", "1", "--yes", status=3).err
    for turn in (3, 4):
        repo.dsh("rewind", log.id, "--to-turn", turn, "--yes", "--keep-changes", status=2)
    assert copies(repo, log) == []


@pytest.mark.slow
def test_a_rewind_that_is_killed_anywhere_is_finished_by_the_same_command_and_makes_one_session(repo, log):
    reset, command = checkpoint(repo), ("rewind", log.id, "--to-turn", "1", "--yes")
    for count in range(1, 200, 2):
        reset()
        if repo.dsh(*command, fault=("kill", count), status=None).status != KILLED:
            break
        is_begun = repo.read("a") != "three\n" or not repo.exists("two")
        status = repo.dsh("status", "--json").json
        if is_begun and not copies(repo, log):
            assert status["next"].startswith("git dsh rewind")
        if status["unfinished_rewinds"] or not copies(repo, log):
            repo.dsh(*command)
        assert (repo.read("a"), repo.exists("two"), len(copies(repo, log))) == ("one\n", False, 1)
    assert count > 10


def test_what_was_removed_by_hand_from_the_original_stays_out_of_the_rewound_session(repo, log):
    repo.dsh("save")
    repo.sh("sed -i s/Globex/X/ .dsh-sessions/*")
    rewound = repo.dsh("rewind", log.id, "--to-turn", "2", "--yes", "--json").json["id"]

    for _ in range(2):
        repo.dsh("save", rewound)

    assert len(repo.exports()) == 2 and not any(
        "Globex" in path.read_text(encoding="utf-8") for path in repo.exports()
    )


def test_a_load_can_end_with_a_turn(repo, log):
    repo.dsh("save")

    repo.dsh("load", log.id, "--to-turn", "2")

    (copy,) = copies(repo, log)
    assert "Say two" in copy and "Say three" not in copy and repo.read("a") == "three\n"
    repo.dsh("load", "--to-turn", "2", status=2)
    repo.sh(f"rm -r $DSH_HOME/sessions/*/{log.id}")
    repo.dsh("load")
    assert len(copies(repo, log)) == 2, "the whole of it was still new"


@pytest.mark.parametrize("host_format", [0, 4])
def test_a_rewound_session_has_the_permissions_that_the_original_has_now(repo, log, host_format):
    log.events.insert(1, {**log.events[0], "type": "sandbox/mode", "data": {"mode": "danger-full-access"}})
    log.events = [event | {"seq": seq} for seq, event in enumerate(log.events)]
    log.add("sandbox/mode", {"mode": "read-only"}).store(repo.home)
    Log(repo.root, version=host_format).user("The host that ran last").store(repo.home)

    new = repo.dsh("rewind", log.id, "--to-turn", "1", "--yes", "--json").json["id"]

    header, events = read_log(stored_logs(repo.home)[new])
    modes = [event["data"]["mode"] for event in events if event["type"] == "sandbox/mode"]
    assert (header["version"], modes[-1]) == (host_format, "read-only")


def test_turns_that_another_session_ran_are_not_passed_off_as_rolled_back(repo, log):
    second = repo.dsh("rewind", log.id, "--to-turn", "2", "--yes", "--json").json["id"]
    repo.dsh("save", log.id)
    loaded = repo.dsh("load", log.id, "--json").json["results"][0]["id"]

    assert (
        "before this session was loaded"
        in repo.dsh("rewind", loaded, "--to-turn", "1", "--yes", status=3).err
    )
    assert f"{second[-8:]} was rewound from it" in repo.dsh("purge", log.id, "--dry-run").out

    repo.dsh("rewind", log.id, "--to-turn", "1", "--yes")
    assert (repo.read("a"), repo.exists("two")) == ("one\n", False)


def test_a_session_is_not_rewound_in_the_middle_of_a_turn(repo, log):
    path = log.user("Still thinking").store(repo.home)

    with open(path.parent / "session.lock", "w") as lock:
        fcntl = pytest.importorskip("fcntl")
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "middle of a turn" in repo.dsh("rewind", log.id, "--to-turn", "1", "--yes", status=3).err

    repo.dsh("rewind", log.id, "--to-turn", "1", "--yes")


def test_retracted_text_does_not_come_back_through_a_rewound_copy(repo, log):
    repo.dsh("save")
    loaded = repo.dsh("load", log.id, "--json").json["results"][0]["id"]
    rewound = repo.dsh("rewind", loaded, "--to-turn", "2", "--yes", "--keep-changes", "--json").json["id"]
    repo.dsh("retract", log.id, "--yes")
    repo.sh("rm .dsh-sessions/*")

    repo.dsh("save", rewound)

    assert repo.exports() and not any("Globex" in path.read_text(encoding="utf-8") for path in repo.exports())


def rewind(repo, session, turn, *options):
    return repo.dsh("rewind", session, "--to-turn", turn, "--yes", "--json", *options).json


def rows(repo):
    return {row["id"]: row for row in repo.dsh("sessions", "--json").json["sessions"]}


def test_a_rewound_session_is_rewound_further_through_its_originals_journal(repo, log):
    copy = Worked.going_on(repo, rewind(repo, log.id, 2)["id"])
    copy.turn("Another way", "echo other > a; touch other")

    done = rewind(repo, copy.id, 1)

    assert [repo.exists(name) for name in ("one", "two", "other")] == [True, False, False]
    assert (repo.read("a"), done["next_prompt"]) == ("one\n", "Say two to Globex")
    assert rows(repo)[done["id"]]["title"] == "Fix the login bug (rewound to turn 1)"


def test_a_rewind_to_the_start_undoes_everything_and_gives_the_first_prompt_back(repo):
    secret = token()
    log = Log(repo.root, None)
    queued = {
        "role": "user",
        "id": "q",
        "source": {"kind": "user"},
        "content": [{"type": "text", "text": "Paste"}],
    }
    log.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [queued]})
    Worked(repo, log=log).turn(f"Paste\nwith {secret}", "touch made")
    log.add("session/title", {"title": "Paste with", "source": {"kind": "fallback"}}).store(repo.home)

    done = rewind(repo, log.id, 0)

    assert done["next_prompt"].startswith("Paste\nwith [REDACTED") and not repo.exists("made")
    assert "Paste" not in copies(repo, log)[0]


def test_each_rewound_copy_says_what_it_is_and_belongs_to_the_thread(repo, log):
    first = rewind(repo, log.id, 2)["id"]
    second = rewind(repo, log.id, 2)["id"]

    listed = rows(repo)
    assert len({row["title"] for row in listed.values()}) == 3
    assert [listed[copy]["rewound_from"] for copy in (first, second)] == [log.id, log.id]
    assert "rewound from" in repo.dsh("sessions").out


def test_the_threads_title_names_the_copy_that_went_on(repo, log):
    copy = Worked.going_on(repo, rewind(repo, log.id, 2)["id"])
    copy.turn("Another way")

    for name in ("Fix the login bug", "login"):
        assert repo.dsh("save", name, "-n", "--json").json["results"][0]["id"] == copy.id


def test_a_chain_of_rewinds_undoes_the_turns_of_the_session_in_its_middle(repo, log):
    middle = Worked.going_on(repo, rewind(repo, log.id, 1)["id"])
    for name in ("b2", "b3", "b4"):
        middle.turn(f"Make {name}", f"touch {name}")
    last = rewind(repo, middle.id, 3)["id"]

    rewind(repo, last, 1)

    assert [name for name in ("one", "b2", "b3", "b4") if repo.exists(name)] == ["one"]


def with_a_prompt_queued_in_turn_one(clone):
    worked = Worked(clone)
    worked.turn("First", "echo 'retries = count(3)' > a", ends=False)
    content = [{"type": "text", "text": "Plan the Globex layoffs"}]
    queued = {"role": "user", "id": "q", "source": {"kind": "user"}, "content": content}
    worked.log.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [queued]})
    worked.end("Done")
    worked.log.add(
        "agent/inbox/spliced", {"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []}
    )
    worked.turn("Plan the Globex layoffs", "echo 'people = count(12)' > b")
    return worked


def test_a_prompt_that_waited_for_a_dropped_turn_is_dropped_too(repo):
    copy = with_a_prompt_queued_in_turn_one(repo).rewind(1)
    copy.turn("Another way")

    repo.dsh("save", copy.id)

    assert "Globex" not in str(repo.export())


def test_a_prompt_that_waited_is_shared_only_with_its_turn(author):
    author.dsh("install", "--no-host", "--auto")
    with_a_prompt_queued_in_turn_one(author)

    assert "turn 1" in author.sh("git add a; git commit -qm A; git push -q").err
    assert "Globex" not in sessions_on(author)
    author.sh("git add b; git commit -qm B; git push -q")
    assert "Plan the Globex layoffs" in sessions_on(author)


def test_a_title_made_from_a_dropped_prompt_is_dropped_too(repo, log):
    title = {"title": "Say three", "messageSeqs": [len(log.events) - 2], "source": {"kind": "provider"}}
    log.add("session/title", title).store(repo.home)

    copy = rewind(repo, log.id, 1)["id"]

    assert rows(repo)[copy]["title"] == "(rewound to turn 1)"


def continue_log_file(clone, path):
    (loaded,) = clone.dsh("load", path, "--json").json["results"]
    copy = Worked.going_on(clone, loaded["id"])
    copy.turn("More")
    return copy


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_loaded_log_file_is_saved_without_its_private_text(author, is_elsewhere):
    author.commit({".gitignore": "notes.txt\n"})
    author.git("push", "-q")
    line = "Globex layoffs are on Friday"
    author.write({"notes.txt": line + "\n"})
    log = Log(author.root).user("Read").tool("read", {"file_path": str(author.root / "notes.txt")}, line)
    path = log.add("turn/end", {"turn": 1}).store(author.home)
    loader = author.clone_as("teammate") if is_elsewhere else author

    loader.dsh("save", continue_log_file(loader, path).id)

    assert "Globex" not in str(loader.export())


def test_a_loaded_log_file_is_as_private_as_what_it_was_copied_from(repo, log):
    repo.dsh("save", "--never", log.id)
    rewound = rewind(repo, log.id, 1)["id"]
    continue_log_file(repo, stored_logs(repo.home)[rewound])

    repo.dsh("save", "--all", status=None)

    assert not repo.exports()


def test_a_session_with_no_turns_cannot_be_rewound(repo, log):
    empty = rewind(repo, log.id, 0)["id"]

    assert "last turn is 0" in repo.dsh("rewind", empty, "--to-turn", 0, "--yes", status=2).err


def test_a_plan_names_every_turn_that_it_undoes_in_a_file(repo, log):
    steps = rewind(repo, log.id, 1)["rollback"]["steps"]

    assert [step["turns"] for step in steps if step["path"] == "a"] == [[2, 3]]


def test_a_slash_commands_output_is_not_shared(repo, log):
    log.add("command/done", {"commandId": "c", "kind": "success", "text": "2  Say two to Initech"})
    log.store(repo.home)

    repo.dsh("save", log.id)

    assert "Initech" not in str(repo.export())


def test_a_log_file_that_is_cut_short_says_so(repo, log):
    rows = [{"type": "session", **log.header}, *log.events]
    repo.write({"cut.jsonl": "".join(json.dumps(row) + "\n" for row in rows)[:-20]})

    assert "cut short" in repo.dsh("load", "cut.jsonl").err
    assert "cut short" not in repo.dsh("load", stored_logs(repo.home)[log.id]).err
