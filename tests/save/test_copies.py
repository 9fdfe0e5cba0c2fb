"""What a save hid stays hidden: in later saves, in another log format, and in a rewound or forked session."""

import copy
import json
import time

import pytest

from tests.support.logs import Log, all_text, pieces, read_log, stored_logs
from tests.support.secrets import characters

SECRET, PRIVATE = characters(24), "The merger with Initech is on"


def ended(log):
    return log.assistant(["Done", "."]).add("turn/end", {"turn": log.turn})


def first_turn(repo, version=4):
    log = Log(repo.root, version=version).user(f"Globex says to try {SECRET} first")
    return ended(log.tool("bash", {"command": f"python show.py notes.txt '{PRIVATE}'"}, PRIVATE))


def rewound(repo, session, turn=1):
    return repo.dsh("rewind", session, "--to-turn", str(turn), "--keep-changes", "--yes", "--json").json["id"]


def forked(repo, log):
    fork = Log(repo.root, None, parentSession=log.id, isSeeded=True)
    fork.events, fork.turn = copy.deepcopy(log.events[:7]), 1
    ended(fork.user("Another way"))
    for event in fork.events[7:]:
        event["time"] = int(time.time() * 1000)
    fork.store(repo.home)
    return fork.id


def rewound_from_a_fork(repo, log):
    return rewound(repo, forked(repo, log))


COPIES = pytest.mark.parametrize(
    "make_copy",
    [lambda repo, log: rewound(repo, log.id), forked, rewound_from_a_fork],
    ids=["rewound", "forked", "both"],
)


def go_on(repo, session, prompt):
    log = Log(repo.root, None)
    log.header, log.events = read_log(stored_logs(repo.home)[session])
    log.turn, count = sum(event["type"] == "turn/start" for event in log.events), len(log.events)
    for event in ended(log.user(prompt)).events[count:]:
        event["time"] = int(time.time() * 1000)
    log.store(repo.home)


def saved_text(repo, session):
    return all_text(
        json.loads(repo.read(repo.dsh("save", session, "--json", "--yes").json["results"][0]["file"]))
    )


def save_with_private_files_that_then_go(repo):
    repo.commit({".gitignore": ".env\nnotes.txt\n"})
    repo.write({".env": f"MY_SECRET={SECRET}\n", "notes.txt": PRIVATE})
    repo.dsh("save")
    repo.sh("rm .env notes.txt")


@COPIES
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_copy_hides_what_its_original_hid(repo, make_copy, is_edited):
    ended((log := first_turn(repo)).user("Go on")).store(repo.home)
    save_with_private_files_that_then_go(repo)
    repo.sh(f"sed -i s/{'Globex' if is_edited else 'Nobody'}/Somebody/ .dsh-sessions/*")
    session = make_copy(repo, log)

    for text in (saved_text(repo, session), saved_text(repo, session)):
        assert "says to try" in text and SECRET not in text and PRIVATE not in text
        assert ("Globex" in text) != is_edited and "Go on" not in text


@COPIES
def test_a_copy_hides_what_only_a_later_turn_of_its_unsaved_original_shows_to_be_secret(repo, make_copy):
    log = first_turn(repo).user("Which is it?").tool("bash", {"command": "printenv API_TOKEN"}, SECRET)
    ended(log).store(repo.home)

    assert SECRET not in saved_text(repo, make_copy(repo, log))


def test_a_fork_keeps_its_originals_seal(repo):
    (log := first_turn(repo)).store(repo.home)
    repo.sh("git dsh key; echo 'seal: true' >> .dsh-git.yaml; git dsh save --yes; rm .dsh-git.yaml")

    assert "Globex" not in saved_text(repo, forked(repo, log))


def migrated(repo, log):
    later = first_turn(repo)
    later.header["id"] = log.id
    ended(later.user("Go on")).store(repo.home)
    assert len(stored_logs(repo.home)) == 1


def test_what_was_hidden_stays_so_after_the_host_has_migrated_the_log(repo):
    (log := first_turn(repo, version=0)).store(repo.home)
    save_with_private_files_that_then_go(repo)
    migrated(repo, log)

    text = saved_text(repo, log.id)

    assert "Go on" in text and SECRET not in text and PRIVATE not in text


def test_an_edit_holds_after_the_host_has_migrated_the_log(repo):
    (log := first_turn(repo, version=0)).store(repo.home)
    repo.sh("git dsh save; sed -i s/Globex/Somebody/ .dsh-sessions/*")
    migrated(repo, log)

    text = saved_text(repo, log.id)

    assert "Go on" in text and "Somebody" in text and "Globex" not in text


def test_a_log_that_went_on_in_another_way_keeps_its_own_turns_and_the_edits_before_them(repo):
    backup = copy.deepcopy(log := first_turn(repo))
    ended(log.user("The old way")).store(repo.home)
    repo.sh("git dsh save; sed -i s/Globex/Somebody/ .dsh-sessions/*")
    backup.store(repo.home)
    go_on(repo, log.id, "The new way")

    text = saved_text(repo, log.id)

    assert "The new way" in text and "The old way" not in text and "Somebody says" in text


@pytest.mark.parametrize("version", [0, 4])
def test_a_hidden_word_stays_hidden_once_a_later_turn_uses_it_as_a_word(repo, version):
    log = Log(repo.root, version=version).user("DB_PASSWORD=marmalade")
    log.assistant(pieces("I will try marmalade first")).store(repo.home)
    repo.dsh("save")
    log.user(f"the marmalade service is down, token={SECRET}").store(repo.home)

    text = saved_text(repo, log.id)

    assert text.count("marmalade") == 1 and "the marmalade service" in text and SECRET not in text
    assert not repo.dsh("save", "--json").json["results"][0]["changed"]


def test_a_value_that_stood_only_in_a_dropped_turn_is_hidden_when_it_is_sent_again(repo):
    ended((log := ended(Log(repo.root).user("Hello"))).user(f"try {SECRET} first")).store(repo.home)
    save_with_private_files_that_then_go(repo)
    go_on(repo, session := rewound(repo, log.id), SECRET)

    assert SECRET not in saved_text(repo, session)


def test_a_copy_in_another_format_hides_what_its_original_hid(repo):
    log = ended(Log(repo.root, version=0).user("Hello").assistant(pieces("word " * 80)))
    ended(ended(log.user(f"try {SECRET} first")).user("Go on")).store(repo.home)
    save_with_private_files_that_then_go(repo)
    first_turn(repo).store(repo.home)  # The host is now a later one.
    session = rewound(repo, log.id, 2)

    assert read_log(stored_logs(repo.home)[session])[0]["version"] == 4
    assert SECRET not in saved_text(repo, session)


def test_a_seal_holds_when_a_copy_in_between_is_deleted(repo):
    ended(ended((log := first_turn(repo)).user("Two")).user("Three")).store(repo.home)
    repo.sh("git dsh key; echo 'seal: true' >> .dsh-git.yaml; git dsh save --yes; rm .dsh-git.yaml")
    session = rewound(repo, between := rewound(repo, log.id, 2))
    repo.dsh("delete", between, "--keep-changes", "--yes")

    assert "Globex" not in saved_text(repo, session)


@COPIES
def test_a_retracted_original_does_not_come_back_through_a_copy(author, make_copy):
    ended((log := first_turn(author)).user("Go on")).store(author.home)
    author.sh(f"git dsh save; git dsh push; git dsh retract {log.id} --yes; rm .dsh-sessions/*")

    assert "Globex" not in saved_text(author, make_copy(author, log))


def test_a_copy_of_an_edited_session_keeps_its_subagents_and_its_own_turns(repo):
    child = ended((log := first_turn(repo)).child().user("Ask Globex for the list"))
    child.header["createdAt"] = 500
    child.events = [event | {"time": 500} for event in child.events]
    child.store(repo.home)
    count = len(ended(log.user("Two")).events)
    ended(log.user("Three")).store(repo.home)
    repo.sh("git dsh save; sed -i s/Globex/Somebody/ .dsh-sessions/*")
    export = repo.export()
    repo.exports()[0].write_text(
        json.dumps(export | {"events": export["events"][:count], "eventCount": count}), encoding="utf-8"
    )
    repo.dsh("save")
    go_on(repo, session := rewound(repo, log.id), "A new prompt")

    text = saved_text(repo, session)

    assert "A new prompt" in text and "Ask Somebody for the list" in text and "Globex" not in text


def test_an_edited_session_that_is_rewound_to_before_its_load_still_loads(repo):
    repo.write({"../theirs.json": ended(first_turn(repo).user("Two")).text()})
    loaded = repo.dsh("load", "../theirs.json", "--json").json["results"][0]["id"]
    go_on(repo, loaded, "Mine")
    repo.sh("git dsh save; sed -i s/Globex/Somebody/ .dsh-sessions/*")

    session = rewound(repo, loaded)

    assert "Globex" not in saved_text(repo, session)
    repo.dsh("load", session)


def test_hiding_a_word_again_brings_back_no_private_file_and_keeps_a_call_like_its_reply(repo):
    repo.commit({".gitignore": "notes.txt\n"})
    log = Log(repo.root).user("Go").assistant(pieces("I will try marmalade first"))
    calls = [
        ("write", {"file_path": "notes.txt", "content": PRIVATE}),
        ("bash", {"command": f"TOKEN={SECRET} x"}),
    ]
    for name, arguments in calls:
        block = {"type": "tool-call", "id": "call_1", "name": name, "arguments": json.dumps(arguments)}
        log.events[3]["data"]["message"]["content"].append(block)
        log.tool(name, arguments, "DB_PASSWORD=marmalade")
    ended(log).store(repo.home)
    repo.dsh("save", "--private-files")
    log.user("the marmalade service is down").store(repo.home)

    text, events = saved_text(repo, log.id), repo.export()["events"]

    assert PRIVATE not in text and "try marmalade" not in text
    assert events[3]["data"]["message"]["content"][2]["arguments"] == events[6]["data"]["arguments"]


@COPIES
def test_a_retraction_names_the_copies_that_were_saved_before_it(author, make_copy):
    ended((log := first_turn(author)).user("Go on")).store(author.home)
    author.dsh("save", log.id, session := make_copy(author, log))

    assert session[-8:] in author.dsh("retract", log.id, "--yes").text


def copy_that_says_it_again(repo):
    """Return an original that hides a text of its second turn, and its copy, in which that is typed anew."""
    original = ended(ended(Log(repo.root).user("Hello")).user(PRIVATE))
    original.store(repo.home)
    repo.dsh("save", original.id, "--hide", PRIVATE)
    again = rewound(repo, original.id)
    go_on(repo, again, f"Again: {PRIVATE}")
    return original.id, again


def test_a_copy_hides_what_its_deleted_original_hid(repo):
    original, again = copy_that_says_it_again(repo)
    repo.dsh("delete", original, "--yes")

    assert PRIVATE not in saved_text(repo, again)


def test_a_deleted_originals_dropped_turn_still_names_a_secret(repo):
    original = ended(ended(Log(repo.root).user(f"Try {SECRET} first")).user(f"DB_PASSWORD={SECRET}"))
    original.store(repo.home)
    again = rewound(repo, original.id)
    repo.dsh("delete", original.id, "--yes")

    assert SECRET not in saved_text(repo, again)


@pytest.mark.parametrize("answer", [["--hide", PRIVATE], ["--afresh"]])
def test_a_copy_is_asked_about_once_when_its_originals_hidden_text_is_purged(repo, answer):
    original, again = copy_that_says_it_again(repo)
    repo.dsh("purge", original, "--yes")

    stopped = repo.dsh("save", again, "--yes", status=1)
    assert "--hide" in stopped.err and f"took out of {original[-8:]}" in stopped.err
    assert PRIVATE not in repo.objects()

    assert "can no longer be read" in repo.dsh("save", again, "--yes", *answer).text
    go_on(repo, again, "More")
    assert (PRIVATE in saved_text(repo, again)) == (answer == ["--afresh"])


def test_a_purged_originals_hidden_text_is_read_from_the_turn_that_its_copy_has(repo):
    original = ended(ended(Log(repo.root).user(PRIVATE)).user("Go on"))
    original.store(repo.home)
    repo.dsh("save", original.id, "--hide", PRIVATE)
    again = rewound(repo, original.id)
    go_on(repo, again, f"Again: {PRIVATE}")
    repo.dsh("purge", original.id, "--yes")

    assert PRIVATE not in saved_text(repo, again)


def test_an_originals_save_that_cannot_be_read_does_not_pass_for_hiding_nothing(repo):
    original = ended(ended(Log(repo.root).user("Hello")).user("Go on"))
    original.store(repo.home)
    repo.dsh("save", original.id)
    again = rewound(repo, original.id)
    (file,) = repo.exports()
    blob = repo.git("hash-object", "-w", "--stdin", stdin=file.read_bytes()[:500])
    tree = repo.git("mktree", stdin=f"100644 blob {blob}\t{file.name}\n".encode())
    repo.git("update-ref", f"refs/dsh/sessions/{original.id}", repo.git("commit-tree", "-m", "Cut", tree))
    file.unlink()

    assert "--afresh" in repo.dsh("save", again, "--yes", status=1).err
    assert "cannot be read" in repo.dsh("save", again, "--afresh", status=None).err


@pytest.mark.parametrize("answer", [["--hide", "Hello"], ["--hide", "A typo"], ["--afresh"]])
def test_a_purged_originals_text_is_not_given_up_unasked(repo, answer):
    original, again = copy_that_says_it_again(repo)
    repo.dsh("purge", original, "--yes")

    assert repo.dsh("save", again, *answer, status=None).status

    assert PRIVATE not in repo.objects()


def test_a_purged_originals_text_that_its_copy_lacks_can_only_be_given_up(repo):
    original = ended(ended(Log(repo.root).user("Hello")).user(PRIVATE))
    original.store(repo.home)
    repo.dsh("save", original.id, "--hide", PRIVATE)
    again = rewound(repo, original.id)
    repo.dsh("purge", original.id, "--yes")

    assert repo.dsh("save", again, "--hide", PRIVATE, "--yes", status=None).status
    repo.dsh("save", again, "--afresh", "--yes")

    repo.dsh("save", again)
