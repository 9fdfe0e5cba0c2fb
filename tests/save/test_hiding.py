"""What a save has hidden stays hidden: in later saves, on other branches, in new clones and on the remote."""

import json

import pytest

from tests.support.logs import Log, all_text, pieces
from tests.support.secrets import characters

VALUE = characters(20) + "7Q"  # Nothing tells that it is a secret, until something names it.
RULE = "rules:\n  - kind: ticket\n    pattern: 'TCK-[0-9]{6}'\n"


def remote_text(clone):
    """All that has ever reached the remote, with the pieces of each stream joined."""
    objects = clone.objects("../origin.git")
    names = clone.git("cat-file", "--batch-all-objects", "--batch-check", cwd="../origin.git").splitlines()
    blobs = [
        clone.git("cat-file", "blob", row.split()[0], cwd="../origin.git") for row in names if " blob " in row
    ]
    return objects + all_text([json.loads(blob) for blob in blobs if blob.startswith("{")])


def turn(log, clone, prompt, answer="Done"):
    log.user(prompt).assistant(pieces(answer, 3)).add("turn/end", {"turn": log.turn})
    log.store(clone.home)
    return log


def saved_state(clone):
    (row,) = clone.dsh("sessions", "--json").json["sessions"]
    return row["saved"]


def test_a_secret_that_a_later_turn_names_leaves_in_no_save(author):
    log = author.session(f"Try {VALUE}")
    author.dsh("save")
    turn(log, author, f"DB_PASSWORD={VALUE}")

    author.dsh("save")
    author.dsh("push")

    assert VALUE not in remote_text(author)
    assert author.git("rev-list", "--count", f"refs/dsh/sessions/{log.id}", cwd="../origin.git") == "1"


def test_a_secret_that_is_named_after_it_was_pushed_is_reported(author):
    log = author.session(f"Try {VALUE}")
    author.sh("git dsh save; git dsh push")
    turn(log, author, f"DB_PASSWORD={VALUE}")

    told = author.dsh("save").text
    author.dsh("push")

    assert "otate" in told and f"git dsh retract --keep {log.id}" in told
    assert "retract" in author.dsh("check", "--refs", status=1).text
    author.dsh("retract", log.id, "--keep", "--yes")
    author.dsh("check", "--refs")


@pytest.mark.parametrize("version", [0, 4])
@pytest.mark.parametrize("how", ["by hand", "by option"])
def test_a_name_goes_from_streams_titles_subagents_the_file_name_and_patches(author, version, how):
    log = turn(Log(author.root, "Write to Zorblax", version), author, "Ask Zorblax", "I asked ZORBLAX today")
    log.child().user("Find zorblax").store(author.home)
    author.agent(log.id, "echo 'owner = Zorblax' >> README")
    author.dsh("save")

    if how == "by hand":
        author.sh("sed -i 's/Ask Zorblax/Ask someone/' .dsh-sessions/*")
    author.dsh("save", *["--hide", "Zorblax"] * (how == "by option"))
    turn(log, author, "And Zorblax again")
    author.dsh("save")
    author.dsh("push")

    assert "zorblax" not in (remote_text(author) + author.exports()[0].name).lower()
    assert "And [REDACTED:hidden:1] again" in remote_text(author)


def test_an_older_branch_brings_nothing_back(repo):
    log = repo.session("Ask Zorblax")
    repo.dsh("save")
    repo.commit()
    repo.git("branch", "older")
    repo.sh("sed -i s/Zorblax/someone/ .dsh-sessions/*")
    repo.dsh("save")
    repo.commit()
    repo.git("switch", "-q", "older")

    turn(log, repo, "More")
    repo.dsh("save")

    assert "Ask someone" in all_text(repo.export()) and "Zorblax" not in all_text(repo.export())


def test_afresh_asks_before_it_brings_back_a_removal_and_never_brings_back_a_secret(repo):
    repo.write({".git/info/exclude": ".env\n", ".env": f"API_SECRET={VALUE}\n"})
    repo.session(f"Ask Zorblax for {VALUE}")
    repo.dsh("save", "--hide", "Zorblax")
    repo.sh("rm .env")

    assert "would bring back" in repo.dsh("save", "--afresh", status=3).err
    assert "Zorblax" not in all_text(repo.export())
    assert "brought back" in repo.dsh("save", "--afresh", "--yes").out

    assert "Ask Zorblax for [REDACTED:" in all_text(repo.export())


def test_a_rule_holds_in_a_new_clone_whose_policy_lacks_it(author):
    author.write({".dsh-git.yaml": RULE})
    log = author.session("See TCK-123456")
    author.sh("git dsh save; git dsh push")
    laptop = author.clone_as("author", folder="laptop")

    laptop.dsh("fetch")
    turn(log, author, "And TCK-654321")
    laptop.dsh("save", log.id)

    assert "TCK-6" not in all_text(laptop.export()) and "And [REDACTED:ticket:2]" in all_text(laptop.export())


def test_a_file_that_is_ignored_after_the_save_is_withheld_from_the_push(author):
    author.write({"draft.txt": "Dear Zorblax, hello\n"})
    log = author.session().tool("read", {"file_path": "draft.txt"}, "1: Dear Zorblax, hello")
    log.store(author.home)
    author.dsh("save")
    assert "Zorblax" in all_text(author.export())

    author.write({".gitignore": "draft.txt\n"})
    author.dsh("push")

    assert "Zorblax" not in remote_text(author) + all_text(author.export())


def test_a_loaded_copy_of_a_sealed_session_stays_sealed_once_the_policy_stops_sealing(author):
    author.write({".dsh-git.yaml": "seal: true\n"})
    author.dsh("key")
    log = author.session("Launch on Friday")
    author.sh("git dsh save --yes; git dsh push; rm -r .dsh-sessions")
    copy = author.continues(log.id, "Or Monday")
    author.sh("rm .dsh-git.yaml")

    author.dsh("save", copy.id, "--yes")
    author.dsh("push")

    assert "ciphertext" in author.export()
    assert "Friday" not in remote_text(author) and "Monday" not in remote_text(author)


@pytest.mark.parametrize("version", [0, 4])
def test_a_hidden_turn_leaves_no_call_no_patch_and_no_subagent(author, version):
    log = turn(Log(author.root, version=version), author, "First")
    author.agent(log.id, "echo kept >> README")
    log.user("About Zorblax").tool("bash", {"command": "look Zorblax"}, "Zorblax is here")
    log.assistant(pieces("Zorblax was found")).add("turn/end", {"turn": 2})
    author.agent(log.id, "echo Zorblax >> README")
    turn(log, author, "Third")

    author.dsh("save", "--hide-turn", "2")
    turn(log, author, "Fourth")
    author.sh("git dsh save; git dsh push")

    assert "Zorblax" not in remote_text(author)
    assert all(word in remote_text(author) for word in ("First", "+kept", "Third", "Fourth"))
    assert not [event for event in author.export()["events"] if event["type"].startswith("tool/")]


def test_the_state_is_true_after_the_last_turns_are_cut_off_and_after_a_retraction(author):
    log = turn(turn(Log(author.root), author, "First"), author, "Second")
    author.dsh("save")
    export = author.export()
    kept = [event["seq"] for event in export["events"] if event["type"] == "turn/start"][1]
    author.exports()[0].write_text(
        json.dumps(export | {"events": export["events"][:kept], "eventCount": kept})
    )

    author.dsh("save")
    assert saved_state(author) == "yes" and "Second" not in all_text(author.export())
    author.dsh("push")
    author.dsh("retract", log.id, "--yes")
    assert saved_state(author) == "retracted"


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--hide", "Nobody"], "nowhere"), (["--hide", " "], "nowhere"), (["--hide-turn", "7"], "turn 7")],
)
def test_hiding_what_is_not_there_is_refused_and_saves_nothing(repo, options, cause):
    repo.session()

    result = repo.dsh("save", *options, status=None)

    assert result.status != 0 and cause in result.err and not repo.exports()


def test_an_outgoing_commit_with_an_earlier_file_is_stopped(author):
    author.dsh("install", "--no-host")
    author.session("Ask Zorblax")
    author.dsh("save")
    author.commit()
    author.dsh("save", "--hide", "Zorblax")
    author.commit()

    assert "hid" in author.run("git", "push", status=1).err
    author.sh("git reset -q --soft origin/main; git commit -qm Both; git push -q")

    assert "Zorblax" not in remote_text(author)
